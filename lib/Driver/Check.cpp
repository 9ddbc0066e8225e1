//===- Check.cpp - forsyde check ------------------------------------------===//
//
// Runs the reference, then each target. Equal bits settle the matter. Otherwise
// a second library that exposes every signal is run on that target, and the
// reference follows it process by process. That either finds the first fault,
// or yields the outputs that the first library must have after all.
//
// Every run is isolated, so a crash can be reported and effects start afresh.
//
//===----------------------------------------------------------------------===//

#include "Instance.h"
#include "Intake.h"
#include "Isolation.h"
#include "Model.h"
#include "forsyde/Data/DataFile.h"
#include "forsyde/Data/StagedFiles.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/ForSyDe/Transforms/Rates.h"
#include "forsyde/Reference/Reference.h"
#include "llvm/Support/WithColor.h"

#include <cstring>
#include <random>

using namespace forsyde;
using namespace forsyde::driver;
using namespace std::chrono_literals;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
using llvm::Twine;
using reference::Streams;
using Random = std::mt19937_64;

//===----------------------------------------------------------------------===//
// Chance
//===----------------------------------------------------------------------===//

// The standard fixes the generator's numbers, but not those of a distribution.

template <typename T>
static void store(char *address, T value) {
  std::memcpy(address, &value, sizeof(T));
}

/// Wide integers stay small, since they may well count a loop's rounds.
static void drawScalar(const data::Element &type, Random &random, char *to) {
  uint64_t bits = random();
  if (type.kind == data::Element::Float) {
    double value = static_cast<double>(static_cast<int64_t>(bits)) * 0x1p-63;
    if (type.bytes == sizeof(_Float16))
      store(to, static_cast<_Float16>(value));
    else if (type.bytes == sizeof(float))
      store(to, static_cast<float>(value));
    else if (type.bytes == sizeof(double))
      store(to, value);
    else
      store<long double>(to, value);
    return;
  }
  uint64_t limit = random() % 4 == 0 ? 2 : 1000;
  if (type.kind == data::Element::Bool)
    bits %= 2;
  else if (type.bytes > 2 || limit == 2)
    bits = type.kind == data::Element::Signed ? bits % (2 * limit + 1) - limit
                                              : bits % (limit + 1);
  std::memcpy(to, &bits, type.bytes);
}

static void drawTokens(const data::Port &port, int64_t ticks, Random &random,
                       char *to) {
  std::vector<data::Scalar> scalars = data::getScalars(port.element);
  for (char *end = to + ticks * port.getTokenBytes(); to != end;
       to += port.element.bytes)
    for (const data::Scalar &scalar : scalars)
      drawScalar(scalar.element, random, to + scalar.offset);
}

/// The lengths of the calls of a run: short and long, and at least two.
static std::vector<int64_t> drawCuts(int64_t ticks, Random &random) {
  std::vector<int64_t> lengths;
  for (int64_t left = ticks; left != 0; left -= lengths.back()) {
    uint64_t longest = std::max<int64_t>(std::min(left, ticks - 1), 1);
    if (random() % 2 == 0)
      longest >>= random() % (llvm::Log2_64(longest) + 1);
    lengths.push_back(static_cast<int64_t>(1 + random() % longest));
  }
  return lengths;
}

//===----------------------------------------------------------------------===//
// The check
//===----------------------------------------------------------------------===//

static Error toError(mlir::LogicalResult result) {
  return succeeded(result) ? Error::success()
                           : llvm::make_error<ReportedError>();
}

static StringRef getName(forsyde_target target) {
  return target == FORSYDE_TARGET_GPU ? "the GPU" : "the CPU";
}

namespace {

struct Library {
  std::string path;
  /// The bytes of a tick of each output.
  std::vector<int64_t> outputBytes;
};

/// What a run has made.
struct Trace {
  std::vector<char *> outputs;
  std::string printed;
};

/// What isolated runs tell this process, beside their outputs.
struct Shared {
  reference::Position position;
  bool isUnavailable = false;
  bool hasLaunched = false;
  int64_t ticksDone = 0;
};

class Check {
public:
  Check(const ModelOptions &modelOptions, const RunOptions &options)
      : modelOptions(modelOptions), options(options), model(modelOptions) {}

  Error run();

private:
  Error prepare();
  Error readInput(const NamedPort &port, data::Reader &reader);
  Error prepareInputs();
  Error findEnd();
  Expected<Library> build(mlir::OwningOpRef<mlir::ModuleOp> variant,
                          data::StagedFiles &staged);
  Error allocate(const Library &library, Trace &trace);

  /// Follows `witness`, unless that is null.
  Expected<Trace> simulate(const reference::Witness *witness);
  Expected<Trace> execute(const Library &library, forsyde_target target);
  Error stream(Instance &instance, const Library &library, const Trace &trace);
  Error checkTarget(forsyde_target target, const Trace &expected);
  /// The loop of `module` that stands for one of `plainModule`.
  mlir::Operation *findTwin(mlir::Operation *loop);
  Error investigate(forsyde_target target, const Trace &actual);
  Error comparePrinted(StringRef expected, StringRef actual, StringRef name);

  const ModelOptions &modelOptions;
  const RunOptions &options;
  Model model;
  /// The same network, for the compiler and for the reference.
  mlir::OwningOpRef<mlir::ModuleOp> module, plainModule;
  data::StagedFiles files;
  SharedMemory memory;
  Shared *shared = nullptr;
  std::unique_ptr<reference::Simulator> simulator;
  Library ordinary, exposed;

  int64_t ticks = 0;
  std::vector<char *> inputs;
  std::vector<int64_t> cuts;
  /// How long an implementation may take before it counts as stuck.
  std::chrono::seconds patience{};
};

} // namespace

Expected<Library> Check::build(mlir::OwningOpRef<mlir::ModuleOp> variant,
                               data::StagedFiles &staged) {
  Library library;
  mlir::FailureOr<Ports> ports = getPorts(*variant);
  if (failed(ports))
    return llvm::make_error<ReportedError>();
  for (auto [port, type] : ports->outputs)
    library.outputBytes.push_back(port.getRate() *
                                  type.getTokenBytes().getUsual());
  model.setModule(std::move(variant));
  if (Error error = buildLibrary(model, modelOptions.target, staged)
                        .moveInto(library.path))
    return error;
  return library;
}

/// Fills the last of `inputs`. A file that ends too soon shortens the check.
Error Check::readInput(const NamedPort &port, data::Reader &reader) {
  int64_t wanted = ticks * port.rate, count = 0, extra = 0;
  data::Pace pace = reader.getPace();
  if (options.ticks || !pace.isStream)
    return reader.read(inputs.back(), wanted);
  if (Error error = reader.readUpTo(inputs.back(), wanted).moveInto(count))
    return error;
  // What is wrong with a stream's end shows only beyond its last token.
  std::vector<char> spare(port.getTickBytes());
  if (count == wanted && !pace.isLive)
    if (Error error = reader.readUpTo(spare.data(), 1).moveInto(extra))
      return error;
  warnOfFlaw(port, reader, count + extra);
  if (count < std::min(wanted, port.rate))
    return refuse(port.description + " ends before the first tick");
  ticks = count / port.rate;
  return Error::success();
}

Error Check::prepareInputs() {
  Expected<InputFiles> given = openInputs(model, options);
  if (!given)
    return given.takeError();
  if (given->ticks == data::kUnknownLength)
    return refuse("an input's length is not known; give --ticks");
  // Enough to pass most models' delays and blocks, in about a second at most.
  double affordable = 4e6 / (simulator->getWork() + 1);
  ticks = given->ticks.value_or(
      static_cast<int64_t>(std::clamp(affordable, 2.0, 1000.0)));

  Random random; // NOLINT(bugprone-random-generator-seed): the same each run.
  for (auto [port, reader] :
       llvm::zip_equal(model.getInputs(), given->readers)) {
    if (Error error = memory.allocate(ticks, port.getTickBytes())
                          .moveInto(inputs.emplace_back()))
      return error;
    if (!reader)
      drawTokens(port, ticks * port.rate, random, inputs.back());
    else if (Error error = readInput(port, *reader))
      return error;
  }
  if (model.getLength())
    if (Error error = findEnd())
      return error;
  cuts = drawCuts(ticks, random);
  return Error::success();
}

/// The reference cannot tell when a model ends, so a first run does.
Error Check::findEnd() {
  Trace trace;
  if (Error error = allocate(ordinary, trace))
    return error;
  shared->ticksDone = ticks;
  Expected<Outcome> outcome = isolate([&] {
    Instance instance;
    if (Error error = instance.create(ordinary.path, modelOptions.name,
                                      FORSYDE_TARGET_CPU))
      return error;
    auto arguments =
        llvm::to_vector_of<void *>(llvm::concat<char *>(inputs, trace.outputs));
    return instance.run(ticks, arguments.data(), &shared->ticksDone);
  });
  ticks = shared->ticksDone;
  return outcome.takeError();
}

Error Check::prepare() {
  if (Error error = model.load(&options.inputs, /*needsAll=*/false))
    return error;
  if (Error error = model.adoptParameters())
    return error;
  module = model.getModule().clone();
  if (Error error = model.reloadPlain())
    return error;
  if (Error error = model.adoptParameters())
    return error;
  plainModule = model.getModule().clone();
  // The compiler goes first, since it is the one to refuse a model.
  if (Error error = build(module->clone(), files).moveInto(ordinary))
    return error;
  Expected<char *> room = memory.allocate(1, sizeof(Shared));
  if (!room)
    return room.takeError();
  shared = new (*room) Shared;
  simulator = reference::Simulator::create(*plainModule, modelOptions.fastMath,
                                           shared->position);
  return simulator ? prepareInputs() : toError(mlir::failure());
}

Error Check::allocate(const Library &library, Trace &trace) {
  for (int64_t bytes : library.outputBytes) {
    if (Error error = memory.allocate(ticks, bytes)
                          .moveInto(trace.outputs.emplace_back()))
      return error;
    // An implementation that skips a token must not be right by chance.
    std::memset(trace.outputs.back(), 0xA5, ticks * bytes);
  }
  return Error::success();
}

Expected<Trace> Check::simulate(const reference::Witness *witness) {
  Trace trace;
  if (Error error = allocate(ordinary, trace))
    return error;
  Expected<Outcome> outcome = isolate([&] {
    return toError(
        witness ? simulator->follow(ticks, inputs, trace.outputs, *witness)
                : simulator->run(ticks, inputs, trace.outputs));
  });
  if (!outcome)
    return outcome.takeError();
  if (!outcome->accident.empty()) {
    simulator->reportAtPosition(outcome->accident);
    return llvm::make_error<ReportedError>();
  }
  trace.printed = std::move(outcome->printed);
  return trace;
}

Error Check::stream(Instance &instance, const Library &library,
                    const Trace &trace) {
  int64_t done = 0;
  for (int64_t length : cuts) {
    std::vector<void *> arguments;
    for (auto [tokens, port] : llvm::zip_equal(inputs, model.getInputs()))
      arguments.push_back(tokens + done * port.getTickBytes());
    for (auto [tokens, bytes] :
         llvm::zip_equal(trace.outputs, library.outputBytes))
      arguments.push_back(tokens + done * bytes);
    if (Error error = instance.run(length, arguments.data()))
      return error;
    done += length;
  }
  return Error::success();
}

Expected<Trace> Check::execute(const Library &library, forsyde_target target) {
  Trace trace;
  if (Error error = allocate(library, trace))
    return error;
  auto work = [&] {
    Instance instance;
    Error error = instance.create(library.path, modelOptions.name, target);
    shared->isUnavailable = instance.isUnavailable();
    if (error || (error = stream(instance, library, trace)))
      return error;
    shared->hasLaunched = instance.hasLaunched();
    return error;
  };
  Expected<Outcome> outcome = isolate(work, patience);
  if (!outcome)
    return outcome.takeError();
  if (!outcome->accident.empty())
    return llvm::createStringError("the model " + outcome->accident + " on " +
                                   getName(target) +
                                   ", but not in the reference");
  trace.printed = std::move(outcome->printed);
  return trace;
}

Error Check::comparePrinted(StringRef expected, StringRef actual,
                            StringRef name) {
  if (expected == actual || modelOptions.fastMath)
    return Error::success();
  StringRef same = expected.take_front(llvm::mismatch(expected, actual).first -
                                       expected.begin());
  auto getLine = [start = same.rfind('\n') + 1](StringRef text) {
    return text.drop_front(start).split('\n').first;
  };
  return llvm::createStringError(
      "in line " + Twine(same.count('\n') + 1) + " of what the model prints, " +
      name + " has '" + getLine(actual) + "' and the reference '" +
      getLine(expected) + "'");
}

mlir::Operation *Check::findTwin(mlir::Operation *loop) {
  auto getLoops = [](mlir::ModuleOp root) {
    std::vector<mlir::Operation *> loops;
    root.walk([&](IterateOp op) { loops.push_back(op); });
    return loops;
  };
  std::vector<mlir::Operation *> plain = getLoops(*plainModule);
  return getLoops(*module)[llvm::find(plain, loop) - plain.begin()];
}

Error Check::investigate(forsyde_target target, const Trace &actual) {
  if (exposed.path.empty())
    if (Error error =
            build(reference::exposeSignals(*module, *getTopNetwork(*module)),
                  files)
                .moveInto(exposed))
      return error;
  Expected<Trace> inner = execute(exposed, target);
  if (!inner)
    return inner.takeError();

  // Only the isolated process fills this.
  std::map<mlir::Operation *, Instance> bodies;
  auto runBody = [&](mlir::Operation *loop, Streams arguments) -> Error {
    auto [body, isNew] = bodies.try_emplace(loop);
    if (isNew) {
      data::StagedFiles staged;
      Expected<Library> library =
          build(reference::exposeSignals(*module, findTwin(loop)), staged);
      if (!library)
        return library.takeError();
      if (Error error =
              body->second.create(library->path, modelOptions.name, target))
        return error;
    }
    return body->second.run(1, llvm::to_vector_of<void *>(arguments).data());
  };
  reference::Witness witness{
      getName(target).str(), inner->outputs,
      [&](mlir::Operation *loop, Streams arguments) -> mlir::LogicalResult {
        if (Error error = runBody(loop, arguments))
          return mlir::emitError(loop->getLoc())
                 << "cannot run the body of '" << getProcessId(loop)
                 << "' by itself: " << llvm::toString(std::move(error));
        return mlir::success();
      }};
  Expected<Trace> expected = simulate(&witness);
  if (!expected)
    return expected.takeError();
  // With fast math, fusion itself changes the rounding.
  if (!modelOptions.fastMath &&
      failed(simulator->compare(ticks, expected->outputs, actual.outputs,
                                witness.name)))
    return llvm::make_error<ReportedError>();
  return comparePrinted(expected->printed, actual.printed, witness.name);
}

Error Check::checkTarget(forsyde_target target, const Trace &expected) {
  auto skip = [](StringRef why) {
    llvm::errs() << "forsyde: the GPU is not checked: " << why << '\n';
    return Error::success();
  };
  bool isOptional =
      target == FORSYDE_TARGET_GPU && modelOptions.target != target;
  if (isOptional && !hasCudaDriver())
    return skip("there is no CUDA driver");
  Expected<Trace> actual = execute(ordinary, target);
  if (!actual && isOptional && shared->isUnavailable)
    return skip(llvm::toString(actual.takeError()));
  if (!actual)
    return actual.takeError();
  bool isIdle = target == FORSYDE_TARGET_GPU && !shared->hasLaunched;
  bool isExact = expected.printed == actual->printed &&
                 simulator->agree(ticks, expected.outputs, actual->outputs);
  if (!isExact)
    if (Error error = investigate(target, *actual))
      return error;
  llvm::errs() << "forsyde: " << getName(target)
               << " agrees with the reference over " << countTicks(ticks)
               << (isExact ? ", bit for bit"
                           : ", within each process's rounding")
               << (isIdle ? ", but had no kernel to run\n" : "\n");
  return Error::success();
}

Error Check::run() {
  if (Error error = prepare())
    return error;
  auto start = std::chrono::steady_clock::now();
  Expected<Trace> expected = simulate(nullptr);
  if (!expected) {
    if (options.inputs.size() != inputs.size())
      llvm::WithColor::note(llvm::errs(), "forsyde")
          << "the inputs were random; if the model is not meant for such, give "
             "its own with -i\n";
    return expected.takeError();
  }
  patience = 5min + std::chrono::ceil<std::chrono::seconds>(
                        100 * (std::chrono::steady_clock::now() - start));

  for (forsyde_target target : {FORSYDE_TARGET_CPU, FORSYDE_TARGET_GPU})
    if (llvm::is_contained({target, FORSYDE_TARGET_AUTO}, modelOptions.target))
      if (Error error = checkTarget(target, *expected))
        return error;
  return Error::success();
}

Error forsyde::driver::check(const ModelOptions &model,
                             const RunOptions &options) {
  return Check(model, options).run();
}
