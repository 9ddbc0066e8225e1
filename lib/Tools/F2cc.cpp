//===- F2cc.cpp - The command line of f2cc 0.1 ----------------------------===//
//
// docs/f2cc.md lists where it differs from the original.
//
//===----------------------------------------------------------------------===//

#include "forsyde/Data/DataFile.h"
#include "forsyde/Data/StagedFiles.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/ForSyDe/IR/Overrides.h"
#include "forsyde/Dialect/ForSyDe/Transforms/Passes.h"
#include "forsyde/Import/GraphML/ImportGraphML.h"
#include "forsyde/Pipelines/Planning.h"
#include "forsyde/Pipelines/Registration.h"
#include "forsyde/Target/Source/Source.h"
#include "forsyde/Tools/Tools.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Option/ArgList.h"
#include "llvm/Option/OptTable.h"
#include "llvm/Support/Chrono.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace forsyde;
using namespace llvm::opt;
using llvm::Error;

// NOLINTBEGIN: TableGen chooses these names and types.
namespace {
enum OptionID {
  OPT_INVALID = 0,
#define OPTION(...) LLVM_MAKE_OPT_ID(__VA_ARGS__),
#include "F2ccOptions.inc"
#undef OPTION
};

#define OPTTABLE_STR_TABLE_CODE
#define OPTTABLE_PREFIXES_TABLE_CODE
#include "F2ccOptions.inc"
#undef OPTTABLE_STR_TABLE_CODE
#undef OPTTABLE_PREFIXES_TABLE_CODE

constexpr OptTable::Info kOptions[] = {
#define OPTION(...) LLVM_CONSTRUCT_OPT_INFO(__VA_ARGS__),
#include "F2ccOptions.inc"
#undef OPTION
};

struct OptionTable : GenericOptTable {
  OptionTable()
      : GenericOptTable(OptionStrTable, OptionPrefixesTable, kOptions) {}
};
} // namespace
// NOLINTEND

static constexpr StringLiteral kHelp =
    R"(Writes a GraphML model as C or CUDA with the function executeModel.

Usage: f2cc [options] FILE

  -tp P, --target-platform=P   C or CUDA (default)
  -o F, --output-file=F        Default: FILE's stem with .c or .cu. The header,
                               F's stem with .h, goes to the current directory
  -no-pc, --no-process-coalescing
                               Give each stage of maps a kernel of its own
  -use-sm-i, --use-shared-memory-for-input
                               Read inputs through shared memory where they fit
  -lf F, --log-file=F          Default: output.log
  -ll L, --log-level=L         DEBUG, INFO (default), WARNING, ERROR or CRITICAL
  -v, --version                Print the version
  -h, --help                   Print this text
)";

namespace {

enum class Level : uint8_t { Info, Warning, Error };

struct Options {
  std::string model, output, header, log;
  Level level = Level::Info;
  SourceLanguage language = SourceLanguage::CUDA;
  bool splitSections = false;
  bool stageInputs = false;
};

/// Passes the messages that matter to standard error and the log file.
struct Log {
  void add(Level level, const Twine &lines) const {
    if (level < threshold)
      return;
    llvm::errs() << lines;
    llvm::sys::TimePoint<> now = std::chrono::system_clock::now();
    file << llvm::formatv("{0:%Y-%m-%d %H:%M:%S} ", now) << lines;
  }

  Level threshold;
  raw_ostream &file;
};

} // namespace

static Error parseOptions(const ArgList &flags, Options &options) {
  using llvm::createStringError;
  std::vector<std::string> paths = flags.getAllArgValues(OPT_INPUT);
  if (paths.size() != 1)
    return createStringError("expected one model file; see f2cc --help");
  options.model = paths.front();

  StringRef platform = flags.getLastArgValue(OPT_platform, "CUDA");
  bool isCUDA = platform.equals_insensitive("CUDA");
  if (!isCUDA && !platform.equals_insensitive("C"))
    return createStringError("the target platform must be C or CUDA, not '" +
                             platform + "'");
  options.language = isCUDA ? SourceLanguage::CUDA : SourceLanguage::C;
  options.splitSections = isCUDA && flags.hasArg(OPT_no_coalescing);
  options.stageInputs = isCUDA && flags.hasArg(OPT_shared_inputs);

  // f2cc takes the last level only in its misspelt form.
  StringRef word = flags.getLastArgValue(OPT_log_level, "INFO");
  auto level = llvm::StringSwitch<std::optional<Level>>(word)
                   .CasesLower({"debug", "info"}, Level::Info)
                   .CaseLower("warning", Level::Warning)
                   .CasesLower({"error", "critical", "crtical"}, Level::Error)
                   .Default(std::nullopt);
  if (!level)
    return createStringError("the log level must be DEBUG, INFO, WARNING, "
                             "ERROR or CRITICAL, not '" +
                             word + "'");
  options.level = *level;

  using llvm::sys::path::stem;
  options.output = flags.getLastArgValue(
      OPT_output, (stem(options.model) + (isCUDA ? ".cu" : ".c")).str());
  options.header = (stem(options.output) + ".h").str();
  options.log = flags.getLastArgValue(OPT_log_file, "output.log");
  for (const std::string &path : {options.output, options.header, options.log})
    if (llvm::sys::fs::equivalent(path, options.model))
      return createStringError("'" + path + "' would replace the model");
  return Error::success();
}

static LogicalResult makePlan(ModuleOp module, const Options &options) {
  if (options.stageInputs)
    module.walk([](Operation *op) {
      if (isa<MapOp, ParallelMapOp>(op) && !op->hasAttr(kMemoryAttrName))
        op->setAttr(kMemoryAttrName,
                    StringAttr::get(op->getContext(), "shared"));
    });
  PassManager pm(module.getContext());
  if (options.splitSections) {
    pm.addPass(createFlattenInstancesPass());
    pm.addPass(createCanonicalizerPass());
    pm.addPass(createSplitSectionsPass());
  }
  buildPlanningPipeline(pm, {/*gpu=*/true, /*forSource=*/true});
  return pm.run(module);
}

static LogicalResult translate(llvm::SourceMgr &sources, const Options &options,
                               const Log &log, raw_ostream &&code,
                               raw_ostream &&header) {
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  std::string message;
  llvm::raw_string_ostream os(message);
  SourceMgrDiagnosticHandler printer(sources, &context, os);
  ScopedDiagnosticHandler logger(&context, [&](Diagnostic &diagnostic) {
    printer.emitDiagnostic(diagnostic.getLocation(), diagnostic.str(),
                           diagnostic.getSeverity());
    for (Diagnostic &note : diagnostic.getNotes())
      printer.emitDiagnostic(note.getLocation(), note.str(),
                             note.getSeverity());
    DiagnosticSeverity severity = diagnostic.getSeverity();
    log.add(severity == DiagnosticSeverity::Error     ? Level::Error
            : severity == DiagnosticSeverity::Warning ? Level::Warning
                                                      : Level::Info,
            std::exchange(message, {}));
  });

  // Only `executeModel` is exported, so the file's name need not suit C.
  ImportOptions import;
  import.name = "model";
  SourceOptions source;
  source.language = options.language;
  source.executeModel = true;
  source.path = options.output;
  OwningOpRef<ModuleOp> module = importGraphML(sources, &context, import);
  return success(module && succeeded(makePlan(*module, options)) &&
                 succeeded(translateToSource(*module, source, code)) &&
                 succeeded(translateToExecuteModelHeader(*module, header)));
}

static Error writeFiles(const Options &options, StringRef code,
                        StringRef header) {
  // A model's own C header is likely to have just this name.
  auto old = llvm::MemoryBuffer::getFile(options.header);
  if (old && (*old)->getBufferSize() != 0 &&
      !(*old)->getBuffer().contains("executeModel"))
    return data::makeFileError(
        options.header, "the model's header would replace this file, which "
                        "f2cc did not write; choose another name with -o");
  data::StagedFiles files;
  if (Error error = files.add(options.output, code))
    return error;
  if (Error error = files.add(options.header, header))
    return error;
  return files.commit();
}

static LogicalResult compile(const Options &options, const Log &log) {
  auto fail = [&](const Twine &location, const Twine &problem) {
    log.add(Level::Error, location + ": error: " + problem + "\n");
    return failure();
  };
  auto buffer = llvm::MemoryBuffer::getFile(options.model);
  if (!buffer)
    return fail(options.model,
                "cannot open the model: " + buffer.getError().message());
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(*buffer), {});
  std::string code;
  std::string header;
  if (failed(translate(sources, options, log, llvm::raw_string_ostream(code),
                       llvm::raw_string_ostream(header))))
    return failure();

  LogicalResult result = success();
  llvm::handleAllErrors(writeFiles(options, code, header),
                        [&](const data::FileError &error) {
                          result = fail(error.location, error.problem);
                        });
  if (succeeded(result))
    log.add(Level::Info,
            "f2cc: wrote " + options.output + " and " + options.header + "\n");
  return result;
}

int forsyde::runF2cc(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  auto stop = [](int status, const Twine &problem) {
    llvm::errs() << "f2cc: error: " << problem << '\n';
    return status;
  };
  OptionTable table;
  unsigned missingAt = 0;
  unsigned numMissing = 0;
  InputArgList flags =
      table.ParseArgs({argv + 1, argv + argc}, missingAt, numMissing);
  if (flags.hasArg(OPT_help, OPT_version)) {
    llvm::outs() << (flags.hasArg(OPT_help) ? kHelp.data()
                                            : "f2cc (forsyde " FORSYDE_VERSION
                                              ")\n");
    return 0;
  }
  if (numMissing != 0)
    return stop(2, Twine(argv[1 + missingAt]) + " needs a value");
  if (const Arg *flag = flags.getLastArg(OPT_UNKNOWN))
    return stop(2, "there is no option '" + flag->getSpelling() +
                       "'; see f2cc --help");
  Options options;
  if (Error error = parseOptions(flags, options))
    return stop(2, llvm::toString(std::move(error)));

  std::error_code error;
  llvm::raw_fd_ostream file(options.log, error);
  if (!error) {
    LogicalResult result = compile(options, {options.level, file});
    file.flush();
    error = file.error();
    file.clear_error();
    if (!error)
      return failed(result) ? 1 : 0;
  }
  return stop(1, "cannot write '" + options.log + "': " + error.message());
}
