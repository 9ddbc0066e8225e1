//===- Driver.cpp - The command line of the forsyde program ---------------===//

#include "forsyde/Driver/Driver.h"

#include "Commands.h"
#include "forsyde/Data/DataFile.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Option/ArgList.h"
#include "llvm/Option/OptTable.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/WithColor.h"

#include <csignal>
#include <cstdlib>

using namespace forsyde;
using namespace forsyde::driver;
using llvm::Error;
using llvm::StringRef;
using llvm::Twine;
using namespace llvm::opt;

// NOLINTBEGIN: TableGen chooses these names and types.
namespace {
enum OptionID {
  OPT_INVALID = 0,
#define OPTION(...) LLVM_MAKE_OPT_ID(__VA_ARGS__),
#include "Options.inc"
#undef OPTION
};

enum Command {
  ForCompile = DefaultVis << 1,
  ForRun = DefaultVis << 2,
  ForExplain = DefaultVis << 3,
  ForCheck = DefaultVis << 4,
  ForLibrary = DefaultVis << 5,
  ForOutline = DefaultVis << 6
};

#define OPTTABLE_STR_TABLE_CODE
#define OPTTABLE_PREFIXES_TABLE_CODE
#include "Options.inc"
#undef OPTTABLE_STR_TABLE_CODE
#undef OPTTABLE_PREFIXES_TABLE_CODE

constexpr OptTable::Info kOptions[] = {
#define OPTION(...) LLVM_CONSTRUCT_OPT_INFO(__VA_ARGS__),
#include "Options.inc"
#undef OPTION
};

struct OptionTable : GenericOptTable {
  OptionTable()
      : GenericOptTable(OptionStrTable, OptionPrefixesTable, kOptions) {}
};
} // namespace
// NOLINTEND

static constexpr llvm::StringLiteral kHelp =
    R"(Compiles ForSyDe process networks for GPUs and CPUs.

Usage: forsyde run MODEL [-i PORT=FILE]... [-o PORT=FILE]... [options]
       forsyde compile MODEL [-o OUT] [options]
       forsyde check MODEL [-i PORT=FILE]... [options]
       forsyde explain MODEL [--graph=FILE.svg] [options]

MODEL is a .graphml file, the top .xml file of a ForSyDe-SystemC export, or a
.mlir file in the forsyde dialect.

Options of run:
  -i PORT=FILE      Read an input from a file or a FIFO; - is standard input
  -o PORT=FILE      Write an output; without any -o, all are printed as CSV
                    Files are .npy, .csv, .png, .jpg, .pnm, .wav, .flac, .y4m,
                    .sigmf-meta, .raw, .cu8, .ci8, .ci16 or .cf32
  --format PORT=F   The format where no extension tells it, such as wav or cu8
  --rate PORT=HZ    The samples or frames a second, where no input tells them
  --chunk=N         Run at most N ticks between reading and writing
  --ticks=N         Run N ticks (default: all that the inputs have, or 1)
  --profile         Print the time and bandwidth of each kernel and copy
  --devices=0,1     Share the work among these GPUs
  --mpi             Share the work among the ranks that mpirun starts

Options of compile:
  -o OUT            Write OUT, and NAME.h beside a library, object or stub
                    (default: libNAME.so, NAME.o or standard output)
  --emit=KIND       shared (default), object, stub, ptx, cuda, c, llvm or mlir
  --name=NAME       The prefix of the C API (default: the model file's stem)
  --depfile=FILE    Write a rule for Make or Ninja with the files that OUT needs
  --mlir-print-ir-after-all
                    Print the IR after each pass to standard error
  --mlir-timing     Print the time of each pass and step to standard error

Options of check, which compares each target with a plain simulation:
  -i PORT=FILE      Read an input from a file (default: random values)
  --format PORT=F   As for run
  --ticks=N         Run N ticks (default: all that the inputs have, or up to 1000)

Options of explain:
  --graph=FILE      Draw the network and its kernels: .svg, .png, .pdf or .dot

Options of all:
  --target=TARGET   auto (default: whichever is faster), cpu or gpu
  --set NAME=VALUE  Set a size, or a parameter from numbers or a data file
  --specialize      Make constants of the parameters that --set gives
  --specialize=A,B  Make constants of these parameters, set or not
  --dynamic=H,W     Leave these sizes open until the model runs
  --fast-math       Allow regrouped, fused and approximate arithmetic
  --pass-option=PASS:OPTION=VALUE
                    Set a threshold of the planner
  -I DIR            Look for C headers in DIR
  -D MACRO[=VALUE]  Define a C macro
  --help            Print this text
  --version         Print the version

Options of all, for a ForSyDe-SystemC model:
  --bind PROCESS=FUNCTION  Replace a process's function; PROCESS may have a *
  --initial PROCESS=VALUE  Replace its initial value, with C++
)";

Error forsyde::driver::flushStandardOutput() {
  llvm::outs().flush();
  std::error_code error = llvm::outs().error();
  llvm::outs().clear_error();
  // A reader such as `head` may leave when it has seen enough.
  if (error == std::errc::broken_pipe)
    return llvm::make_error<ReportedError>();
  if (error)
    return llvm::createStringError("cannot write to standard output: " +
                                   error.message());
  return Error::success();
}

Error forsyde::driver::checkNames(const Bindings &bindings,
                                  const std::vector<std::string> &known,
                                  StringRef kind) {
  for (const std::string &name : llvm::make_first_range(bindings))
    if (!llvm::is_contained(known, name))
      return refuse("the model has no " + kind + " '" + name + "'" +
                    (known.empty()
                         ? ""
                         : "; it has '" + llvm::join(known, "', '") + "'"));
  return Error::success();
}

static Error parseBindings(const std::vector<std::string> &arguments,
                           StringRef form, Bindings &bindings) {
  for (StringRef argument : arguments) {
    auto [name, value] = argument.split('=');
    if (name.empty() || value.empty())
      return refuse("expected " + form + ", but got '" + argument + "'");
    if (!bindings.emplace(name, value).second)
      return refuse("'" + name + "' is given twice");
  }
  return Error::success();
}

static std::string makeIdentifier(StringRef text) {
  std::string result = text.empty() || llvm::isDigit(text[0]) ? "model_" : "";
  for (char c : text)
    result += llvm::isAlnum(c) ? c : '_';
  return result;
}

/// Leaves `value` as it is if the flag is absent.
template <typename T>
static Error parseChoice(const ArgList &flags, OptionID id,
                         llvm::ArrayRef<std::pair<StringRef, T>> choices,
                         T &value) {
  const Arg *flag = flags.getLastArg(id);
  if (!flag)
    return Error::success();
  for (const auto &[name, choice] : choices) {
    if (name == flag->getValue()) {
      value = choice;
      return Error::success();
    }
  }
  return refuse(flag->getSpelling().rtrim('=') + " must be one of " +
                llvm::join(llvm::make_first_range(choices), ", ") + ", not '" +
                flag->getValue() + "'");
}

static Error executeCompile(const ArgList &flags, ModelOptions &model) {
  StringRef name =
      flags.getLastArgValue(OPT_name, llvm::sys::path::stem(model.path));
  model.name = makeIdentifier(name);
  if (flags.hasArg(OPT_name) && model.name != name)
    return refuse("--name must be a C identifier, not '" + name + "'");
  model.printsIR = flags.hasArg(OPT_print_ir_after_all);
  model.printsTimes = flags.hasArg(OPT_timing);
  CompileOptions options;
  options.output = flags.getLastArgValue(OPT_output);
  options.depfile = flags.getLastArgValue(OPT_depfile);
  if (Error error = parseChoice<Emit>(flags, OPT_emit,
                                      {{"shared", Emit::Shared},
                                       {"object", Emit::Object},
                                       {"stub", Emit::Stub},
                                       {"ptx", Emit::PTX},
                                       {"cuda", Emit::CUDA},
                                       {"c", Emit::C},
                                       {"llvm", Emit::LLVM},
                                       {"mlir", Emit::MLIR}},
                                      options.emit))
    return error;
  return compile(model, options);
}

static Error parseDevices(StringRef text, std::vector<int32_t> &devices) {
  for (StringRef ordinal : llvm::split(text, ','))
    if (ordinal.getAsInteger(10, devices.emplace_back()) || devices.back() < 0)
      return refuse("--devices must list ordinals, as in 0,1, not '" + text +
                    "'");
  return Error::success();
}

/// A positive number, or a fraction as in 30000/1001.
static std::optional<double> parseRate(StringRef text) {
  double count = 0, seconds = 1;
  auto [above, below] = text.split('/');
  if (!llvm::to_float(above, count) ||
      (text.contains('/') && !llvm::to_float(below, seconds)))
    return std::nullopt;
  double rate = count / seconds;
  return rate >= 1e-5 && rate <= 1e13 ? std::optional(rate) : std::nullopt;
}

static Error parseStreams(const ArgList &flags, ModelOptions &model,
                          RunOptions &options) {
  // Were these links followed to a file, it would be replaced, not continued.
  for (auto &[name, path] : options.outputs)
    if (path == "/dev/stdout" || path == "/dev/fd/1")
      path = "-";
  for (auto &[name, path] : options.inputs)
    if (path == "/dev/stdin" || path == "/dev/fd/0")
      path = "-";
  Bindings rates;
  if (Error error = parseBindings(flags.getAllArgValues(OPT_format),
                                  "--format PORT=FORMAT", model.formats))
    return error;
  if (Error error = parseBindings(flags.getAllArgValues(OPT_rate),
                                  "--rate PORT=HZ", rates))
    return error;
  for (const auto &[name, value] :
       llvm::concat<Bindings::value_type>(model.formats, rates))
    if (!options.inputs.count(name) && !options.outputs.count(name))
      return refuse(Twine("'") + name + "=" + value +
                    "' names no port that has -i or -o");
  for (const std::string &format : llvm::make_second_range(model.formats))
    if (!data::isFormat(format))
      return refuse("--format must be raw, wav, flac, y4m, csv, npy or a type "
                    "of samples such as cu8, ci16 or rf32, not '" +
                    format + "'");
  for (const auto &[name, text] : rates)
    if ((options.rates[name] = parseRate(text).value_or(0)) == 0)
      return refuse("--rate must be a positive number such as 2.4e6, or a "
                    "fraction, not '" +
                    text + "'");
  for (const Bindings *files : {&options.inputs, &options.outputs})
    if (llvm::count(llvm::make_second_range(*files), "-") > 1)
      return refuse("only one input and one output can be -; use FIFOs for "
                    "the others");
  if (const Arg *flag = flags.getLastArg(OPT_chunk))
    if (!llvm::to_integer(flag->getValue(), options.chunk, 10) ||
        options.chunk < 1)
      return refuse(Twine("--chunk must be a positive count, not '") +
                    flag->getValue() + "'");
  return Error::success();
}

static Error executeRun(const ArgList &flags, Command command,
                        ModelOptions &model) {
  model.name = "model";
  RunOptions options;
  options.profile = flags.hasArg(OPT_profile);
  options.mpi = flags.hasArg(OPT_mpi);
  if (const Arg *flag = flags.getLastArg(OPT_devices))
    if (Error error = parseDevices(flag->getValue(), options.devices))
      return error;
  if (!options.devices.empty() && model.target == FORSYDE_TARGET_CPU)
    return refuse("--devices names GPUs, but --target=cpu uses none");
  if (Error error = parseBindings(flags.getAllArgValues(OPT_input),
                                  "-i PORT=FILE", options.inputs))
    return error;
  if (Error error = parseBindings(flags.getAllArgValues(OPT_output),
                                  "-o PORT=FILE", options.outputs))
    return error;
  if (Error error = parseStreams(flags, model, options))
    return error;
  if (flags.hasArg(OPT_ticks)) {
    StringRef text = flags.getLastArgValue(OPT_ticks);
    int64_t &ticks = options.ticks.emplace();
    if (text.getAsInteger(10, ticks) || ticks < 0)
      return refuse("--ticks must be a count, not '" + text + "'");
  }
  return command == ForCheck ? check(model, options) : run(model, options);
}

static Error executeLibrary(const ArgList &flags, ModelOptions &model) {
  model.name = "model";
  LibraryOptions options;
  options.output = flags.getLastArgValue(OPT_output);
  options.list = flags.getLastArgValue(OPT_parameter_list);
  options.network = flags.getLastArgValue(OPT_network);
  if (options.output.empty())
    return refuse("forsyde library needs an output file: -o OUT");
  if (Error error = parseBindings(flags.getAllArgValues(OPT_input),
                                  "-i PORT=FILE", options.inputs))
    return error;
  if (Error error = parseBindings(flags.getAllArgValues(OPT_image),
                                  "--image NAME=FILE", options.images))
    return error;
  return writeLibrary(model, options);
}

static Error parseModelOptions(const ArgList &flags, ModelOptions &model) {
  std::vector<std::string> paths = flags.getAllArgValues(OPT_INPUT);
  if (paths.empty())
    return refuse("no model is given; see forsyde --help");
  if (paths.size() > 1)
    return refuse("expected one model, but got '" +
                  llvm::join(paths, "' and '") + "'");
  model.path = paths.front();
  model.dynamic = flags.getAllArgValues(OPT_dynamic);
  model.fastMath = flags.hasArg(OPT_fast_math);
  model.specialized = flags.getAllArgValues(OPT_specialize_names);
  for (const Arg *flag : flags.filtered(OPT_specialize_names))
    if (flag->getNumValues() == 0)
      return refuse("--specialize= needs the name of a parameter");
  model.specializesSettings = flags.hasArg(OPT_specialize);
  model.includeDirs = flags.getAllArgValues(OPT_include_dir);
  model.passOptions = flags.getAllArgValues(OPT_pass_option);
  model.macros = flags.getAllArgValues(OPT_macro);
  if (Error error = parseBindings(flags.getAllArgValues(OPT_set),
                                  "--set NAME=VALUE", model.settings))
    return error;
  if (Error error = parseBindings(flags.getAllArgValues(OPT_bind),
                                  "--bind PROCESS=FUNCTION", model.functions))
    return error;
  if (Error error =
          parseBindings(flags.getAllArgValues(OPT_initial),
                        "--initial PROCESS=VALUE", model.initialValues))
    return error;
  return parseChoice<forsyde_target>(flags, OPT_target,
                                     {{"auto", FORSYDE_TARGET_AUTO},
                                      {"cpu", FORSYDE_TARGET_CPU},
                                      {"gpu", FORSYDE_TARGET_GPU}},
                                     model.target);
}

static Error execute(StringRef name, llvm::ArrayRef<const char *> arguments) {
  auto known = llvm::StringSwitch<std::optional<Command>>(name)
                   .Case("compile", ForCompile)
                   .Case("run", ForRun)
                   .Case("check", ForCheck)
                   .Case("explain", ForExplain)
                   .Case("library", ForLibrary)
                   .Case("outline", ForOutline)
                   .Default(std::nullopt);
  if (!known)
    return refuse(
        "expected the command compile, run, check or explain, but got '" +
        name + "'");
  Command command = *known;

  OptionTable table;
  unsigned missingAt = 0;
  unsigned numMissing = 0;
  InputArgList flags =
      table.ParseArgs(arguments, missingAt, numMissing, Visibility(command));
  if (numMissing != 0)
    return refuse(Twine(arguments[missingAt]) + " needs a value");
  if (const Arg *flag = flags.getLastArg(OPT_UNKNOWN)) {
    std::string nearest;
    bool isNear = table.findNearest(flag->getSpelling(), nearest,
                                    Visibility(command)) <= 2;
    return refuse("forsyde " + name + " has no option '" + flag->getSpelling() +
                  (isNear ? "'; did you mean '" + nearest + "'?" : "'"));
  }

  ModelOptions model;
  if (Error error = parseModelOptions(flags, model))
    return error;
  if (command == ForOutline)
    return printOutline(model.path);
  if (command == ForLibrary)
    return executeLibrary(flags, model);
  if (command == ForExplain) {
    model.name = "model";
    return explain(model, flags.getLastArgValue(OPT_graph));
  }
  return command == ForCompile ? executeCompile(flags, model)
                               : executeRun(flags, command, model);
}

/// Prints an error, if there is one, and returns the exit status.
static int report(Error error) {
  int status = error ? 1 : 0;
  auto print = [](StringRef location, StringRef message) {
    llvm::WithColor::error(llvm::errs(), location) << message << '\n';
  };
  llvm::handleAllErrors(
      std::move(error), [](const ReportedError &) {},
      [&](const data::FileError &e) { print(e.location, e.problem); },
      [&](const UsageError &e) {
        print("forsyde", e.getMessage());
        status = 2;
      },
      [&](const llvm::ErrorInfoBase &e) { print("forsyde", e.message()); });
  return status;
}

int forsyde::runDriver(int argc, char **argv) {
  llvm::SmallVector<StringRef> arguments(argv + 1, argv + argc);
  if (llvm::is_contained(arguments, "--help") ||
      llvm::is_contained(arguments, "-h")) {
    llvm::outs() << kHelp;
    return 0;
  }
  if (llvm::is_contained(arguments, "--version")) {
    llvm::outs() << "forsyde " FORSYDE_VERSION " (LLVM " LLVM_VERSION_STRING
                    ")\n";
    return 0;
  }
  if (arguments.empty()) {
    llvm::errs() << kHelp;
    return 2;
  }
  // Temporary files go even if a pipe closes or a model's function exits.
  std::signal(SIGPIPE, SIG_IGN);
  std::atexit(llvm::sys::RunInterruptHandlers);
  return report(execute(argv[1], {argv + 2, argv + argc}));
}
