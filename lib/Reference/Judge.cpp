//===- Judge.cpp - Tells a fault from rounding ----------------------------===//
//
// Where an implementation is free to round or to regroup, its result is judged
// by trials: the reference computes the same lane again, from the same inputs,
// using that freedom as far as it goes. A result passes if it is no more than
// twice as far from the reference as some trial is. The bound thus follows the
// function's own sensitivity, and owes nothing to how the planner groups.
//
//===----------------------------------------------------------------------===//

#include "Differences.h"
#include "Machine.h"
#include "llvm/Support/FormatVariadic.h"

#include <cstring>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::reference;

/// Most differences are explained by the first or second trial.
static constexpr unsigned kTrials = 256;

/// `count` elements of `token`, from `first`.
static Token slice(const Token &token, int64_t first, int64_t count) {
  return {token.data + first * token.layout->bytes, count, token.layout};
}

static bool isAssociative(const Process &process) {
  return process.op->hasAttr("associative") && !process.hasEffects;
}

//===----------------------------------------------------------------------===//
// The judge
//===----------------------------------------------------------------------===//

namespace {

class Judge : public Simulator {
public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the same trials each run.
  Judge(ModuleOp module, bool fastMath, Position &position)
      : module(module), fastMath(fastMath), position(position),
        monitor(UnknownLoc::get(module.getContext()), position) {}
  LogicalResult build();

  double getWork() const override { return getWork(machine->getTop()); }
  LogicalResult run(int64_t ticks, Streams inputs, Streams outputs) override;
  LogicalResult follow(int64_t ticks, Streams inputs, Streams outputs,
                       const Witness &witness) override;
  bool agree(int64_t ticks, Streams expected, Streams actual) override;
  LogicalResult compare(int64_t ticks, Streams expected, Streams actual,
                        StringRef name) override;
  void reportAtPosition(const Twine &problem) override {
    complain(monitor.getLoc(position.site)) << "its function " << problem;
  }

private:
  struct Prover;
  struct Follower;

  static double getWork(const Graph &graph);
  /// Starts an error about the process at the present position.
  InFlightDiagnostic complain(std::optional<Location> loc = std::nullopt);
  InFlightDiagnostic reportDifference(const Signal &signal,
                                      const char *expected, const char *actual,
                                      int64_t element,
                                      const data::Scalar &scalar,
                                      StringRef name);
  LogicalResult reportFault(LogicalResult result);

  /// Calls `compute`, which returns null on a fault, until its results have
  /// explained all the differences or more trials are in vain.
  void runTrials(Differences &differences, Freedom freedom,
                 function_ref<const char *()> compute);
  int64_t pick(int64_t end) {
    return std::uniform_int_distribution<int64_t>(0, end - 1)(random);
  }

  LogicalResult foldLeft(Process &fold, const Token &elements, char *total);
  LogicalResult regroup(Process &fold, const Token &row, bool keepsAll);
  LogicalResult proveAssociative(Process &fold, const Token &row, int triples);
  LogicalResult judge(Process &process, unsigned output, const char *actual,
                      StringRef name);
  Differences judgeLane(Process &map, unsigned output, int64_t lane,
                        const Token &expected, const char *actual);
  FailureOr<Differences> judgeRow(Process &fold, const Row &row,
                                  const Token &expected, const char *actual);

  ModuleOp module;
  bool fastMath;
  Position &position;
  Monitor monitor;
  std::unique_ptr<Machine> machine;
  std::minstd_rand random;
};

} // namespace

LogicalResult Judge::build() {
  FailureOr<Functions> functions = compileFunctions(module, monitor, fastMath);
  if (failed(functions))
    return failure();
  machine = std::make_unique<Machine>(module, std::move(*functions), monitor,
                                      position);
  return success();
}

std::unique_ptr<Simulator> Simulator::create(ModuleOp module, bool fastMath,
                                             Position &position) {
  auto judge = std::make_unique<Judge>(module, fastMath, position);
  return succeeded(judge->build()) ? std::move(judge) : nullptr;
}

double Judge::getWork(const Graph &graph) {
  double work = 0;
  for (const Signal *input : graph.inputs)
    work += double(input->firings) * double(input->size);
  for (const Process *process : graph.processes) {
    for (const Signal *output : process->outputs)
      work += double(output->firings) * double(output->size);
    // A limit from random data stays below this.
    constexpr uint64_t kUsualLimit = 1000;
    if (auto loop = dyn_cast<IterateOp>(process->op))
      work += double(loop.getLimit()
                         ? std::min<int64_t>(loop.getCount(), kUsualLimit)
                         : int64_t(loop.getCount())) *
              getWork(*process->loop);
  }
  return work;
}

void Judge::runTrials(Differences &differences, Freedom freedom,
                      function_ref<const char *()> compute) {
  for (unsigned trial = 0; trial != kTrials && !differences.empty(); ++trial) {
    monitor.startTrial(freedom, trial);
    const char *result = compute();
    machine->takeFault();
    if (monitor.hasOverflowed())
      differences.clear();
    else if (!monitor.hasPerturbed())
      break;
    else if (result)
      differences.explain(result);
  }
  monitor.startTrial(Freedom::None, 0);
}

//===----------------------------------------------------------------------===//
// Messages
//===----------------------------------------------------------------------===//

InFlightDiagnostic Judge::complain(std::optional<Location> loc) {
  if (machine->getProcesses().empty())
    return emitError(module.getLoc());
  const Process &process = machine->getProcesses()[position.process];
  InFlightDiagnostic error =
      emitError(loc && !isa<UnknownLoc>(*loc) ? *loc : process.op->getLoc());
  error << "process '" << process.name << "', tick " << position.tick;
  if (position.firing >= 0)
    error << ", firing " << position.firing;
  if (position.iteration >= 0)
    error << ", iteration " << position.iteration;
  if (position.lane >= 0)
    error << ", lane " << position.lane;
  if (position.lane >= 0 && process.shape.size() > 1) {
    Coordinates at = getCoordinates(process.shape, position.lane);
    error << " (" << ArrayRef(at) << ")";
  }
  error << ": ";
  return error;
}

LogicalResult Judge::reportFault(LogicalResult result) {
  if (std::optional<Fault> fault = machine->takeFault())
    return complain(fault->loc) << "its function " << fault->problem;
  return result;
}

InFlightDiagnostic Judge::reportDifference(const Signal &signal,
                                           const char *expected,
                                           const char *actual, int64_t element,
                                           const data::Scalar &scalar,
                                           StringRef name) {
  const Process &process = *signal.producer;
  // Each element of a token that no map has made counts as a lane.
  bool isMap = isa<ActorOp, MapOp, ParallelMapOp>(process.op);
  int64_t piece = isMap ? signal.size / process.numLanes : 1;
  bool hasLanes = isMap ? !process.shape.empty() : signal.size != 1;
  position.process = process.number;
  position.lane = hasLanes ? element / piece : -1;

  int64_t at = element * signal.layout->bytes;
  InFlightDiagnostic error = complain();
  error << name << " gives " << print(scalar, actual + at)
        << " and the reference " << print(scalar, expected + at);
  std::string part = signal.layout->describe(piece, element % piece, scalar);
  if (process.outputs.size() > 1)
    part += llvm::formatv("{0}output {1}", part.empty() ? "" : " of ",
                          llvm::find(process.outputs, &signal) -
                              process.outputs.begin() + 1);
  if (!part.empty())
    error << ", in " << part;
  return error;
}

//===----------------------------------------------------------------------===//
// Associativity
//===----------------------------------------------------------------------===//

LogicalResult Judge::foldLeft(Process &fold, const Token &elements,
                              char *total) {
  std::memcpy(total, elements.data, elements.layout->bytes);
  for (int64_t k = 1; k < elements.size; ++k)
    if (failed(machine->apply(fold, total, slice(elements, k, 1).data, total)))
      return failure();
  return success();
}

/// Tries `f(f(a, b), c) = f(a, f(b, c))` on values that a regrouping could
/// meet: the folds of three neighbouring stretches of `row`.
LogicalResult Judge::proveAssociative(Process &fold, const Token &row,
                                      int triples) {
  const Layout &layout = *row.layout;
  Row memory(5 * layout.bytes);
  std::array<char *, 5> values = {};
  for (auto [i, value] : llvm::enumerate(values))
    value = memory.data() + i * layout.bytes;
  char *a = values[0], *b = values[1], *c = values[2];
  char *left = values[3], *right = values[4];
  Row scratch(layout.bytes);
  auto group = [&](bool isLeft, char *result) {
    if (isLeft)
      return succeeded(machine->apply(fold, a, b, result)) &&
             succeeded(machine->apply(fold, result, c, result));
    return succeeded(machine->apply(fold, b, c, result)) &&
           succeeded(machine->apply(fold, a, result, result));
  };

  for (int triple = 0; triple != triples && row.size >= 3; ++triple) {
    int64_t longest = (row.size / 3) >> pick(llvm::Log2_64(row.size / 3) + 1);
    std::array<int64_t, 3> lengths = {1 + pick(longest), 1 + pick(longest),
                                      1 + pick(longest)};
    int64_t next = pick(row.size - llvm::sum_of(lengths) + 1);
    for (auto [length, value] : llvm::zip(lengths, values)) {
      if (failed(foldLeft(fold, slice(row, next, length), value)))
        return failure();
      next += length;
    }
    if (!group(true, left) || !group(false, right))
      return failure();

    // Either side may have rounded, so each is tried against the other.
    Differences differences({left, 1, &layout}, right);
    runTrials(differences, Freedom::Arithmetic, [&] {
      return group(true, scratch.data()) ? scratch.data() : nullptr;
    });
    differences.swapSides();
    runTrials(differences, Freedom::Arithmetic, [&] {
      return group(false, scratch.data()) ? scratch.data() : nullptr;
    });
    if (!differences.empty())
      return complain() << llvm::formatv(
                 "its function is not associative: f(f(a, b), c) = {0} but "
                 "f(a, f(b, c)) = {1}, for a = {2}, b = {3}, c = {4}",
                 print(layout, left), print(layout, right), print(layout, a),
                 print(layout, b), print(layout, c));
  }
  return success();
}

/// Tests each associative fold on samples of the rows that it has been given.
struct Judge::Prover : Machine::Observer {
  explicit Prover(Judge &judge) : judge(judge) {}

  LogicalResult finish(Process &fold) override {
    if (!isAssociative(fold))
      return success();
    // The first runs are sampled well, and later ones ever more rarely.
    int64_t run = ++runs[&fold];
    if (run > 16 && judge.pick(run) >= 16)
      return success();
    std::vector<Row> rows = Machine::getRows(fold);
    const Layout *layout = fold.outputs.front()->layout;
    auto getSize = [&](const Row &row) {
      return static_cast<int64_t>(row.size()) / layout->bytes;
    };
    llvm::erase_if(rows, [&](const Row &row) { return getSize(row) < 3; });
    std::shuffle(rows.begin(), rows.end(), judge.random);
    rows.resize(std::min<size_t>(rows.size(), 8));
    for (Row &row : rows)
      if (failed(judge.proveAssociative(fold,
                                        {row.data(), getSize(row), layout},
                                        static_cast<int>(16 / rows.size()))))
        return failure();
    return success();
  }

  Judge &judge;
  DenseMap<Process *, int64_t> runs;
};

LogicalResult Judge::run(int64_t ticks, Streams inputs, Streams outputs) {
  Prover prover(*this);
  return reportFault(machine->run(ticks, inputs, outputs, prover));
}

//===----------------------------------------------------------------------===//
// Following a witness
//===----------------------------------------------------------------------===//

Differences Judge::judgeLane(Process &map, unsigned output, int64_t lane,
                             const Token &expected, const char *actual) {
  Differences differences(expected, actual);
  runTrials(differences, fastMath ? Freedom::Arithmetic : Freedom::Signs,
            [&]() -> const char * {
              if (failed(machine->runLane(map, lane)))
                return nullptr;
              return map.body.getResult(output).data;
            });
  return differences;
}

/// Folds `row` in place, in random groups. Its last element becomes the total
/// and, if `keepsAll`, each other one the total so far.
LogicalResult Judge::regroup(Process &fold, const Token &row, bool keepsAll) {
  auto at = [&](int64_t index) { return slice(row, index, 1).data; };
  // Long runs round unlike a balanced tree, and a grouping may have either.
  if (!isAssociative(fold) || row.size <= 2 ||
      pick(2 * row.size) < row.size / 8 + 2) {
    for (int64_t k = 1; k < row.size; ++k)
      if (failed(machine->apply(fold, at(k - 1), at(k), at(k))))
        return failure();
    return success();
  }
  int64_t cut = 1 + pick(row.size - 1);
  if (failed(regroup(fold, slice(row, 0, cut), keepsAll)) ||
      failed(regroup(fold, slice(row, cut, row.size - cut), keepsAll)))
    return failure();
  for (int64_t k = keepsAll ? cut : row.size - 1; k != row.size; ++k)
    if (failed(machine->apply(fold, at(cut - 1), at(k), at(k))))
      return failure();
  return success();
}

FailureOr<Differences> Judge::judgeRow(Process &fold, const Row &row,
                                       const Token &expected,
                                       const char *actual) {
  Differences differences(expected, actual);
  if (differences.empty())
    return differences;
  Row copy = row;
  Token trial{copy.data(),
              static_cast<int64_t>(row.size()) / expected.layout->bytes,
              expected.layout};
  bool isFree = isAssociative(fold) || fastMath;
  // A false claim would pass for rounding below.
  if (isAssociative(fold) && failed(proveAssociative(fold, trial, 8)))
    return failure();
  runTrials(differences, isFree ? Freedom::Arithmetic : Freedom::Signs,
            [&]() -> const char * {
              llvm::copy(row, trial.data);
              if (failed(regroup(fold, trial, isa<PrefixOp>(fold.op))))
                return nullptr;
              return slice(trial, trial.size - expected.size, 1).data;
            });
  // Before blaming the implementation, look much harder.
  llvm::copy(row, trial.data);
  if (!differences.empty() && isAssociative(fold) &&
      failed(proveAssociative(fold, trial, 1024)))
    return failure();
  return differences;
}

LogicalResult Judge::judge(Process &process, unsigned output,
                           const char *actual, StringRef name) {
  const Signal &signal = *process.outputs[output];
  if (Differences(signal, actual).empty())
    return success();
  // No trial may repeat an effect or advance a state, and a loop's body has
  // been judged by itself.
  bool canRetry =
      !process.hasEffects && !process.loop && !isa<AccumulateOp>(process.op);
  if (fastMath && !canRetry)
    return success();
  bool isMap = canRetry && isa<ActorOp, MapOp, ParallelMapOp>(process.op);
  bool isFold = canRetry && isa<ReduceOp, PrefixOp, ScatterOp>(process.op);
  std::vector<Row> rows;
  if (isFold)
    rows = Machine::getRows(process);
  int64_t numPieces = isMap    ? process.numLanes
                      : isFold ? static_cast<int64_t>(rows.size())
                               : 1;

  int64_t size = signal.size / numPieces;
  for (int64_t piece = 0; piece != numPieces; ++piece) {
    // The elements of a fold's row may lie apart.
    auto locate = [&](int64_t k) {
      return locateInRow(process, size, piece, k);
    };
    Row wanted, found;
    int64_t bytes = signal.layout->bytes;
    for (int64_t k = 0; k != size; ++k) {
      llvm::append_range(wanted,
                         ArrayRef(signal.data + (locate(k) * bytes), bytes));
      llvm::append_range(found, ArrayRef(actual + (locate(k) * bytes), bytes));
    }
    Token expected{wanted.data(), size, signal.layout};
    const char *given = found.data();
    FailureOr<Differences> left =
        isMap    ? judgeLane(process, output, piece, expected, given)
        : isFold ? judgeRow(process, rows[piece], expected, given)
                 : Differences(expected, given);
    if (failed(left))
      return failure();
    if (!left->empty())
      return reportDifference(signal, signal.data, actual,
                              locate(left->getElement()), left->getScalar(),
                              name);
  }
  return success();
}

/// Follows the witness of the top network, or else that of a loop's body.
struct Judge::Follower : Machine::Observer {
  Follower(Judge &judge, const Witness &witness, Process *loop = nullptr)
      : judge(judge), witness(witness), loop(loop) {}

  LogicalResult start(Graph &graph) override {
    tokens.clear();
    if (!loop) {
      llvm::append_range(tokens, witness.signals);
      return success();
    }
    std::vector<char *> arguments;
    arguments.reserve(graph.inputs.size() + graph.signals.size());
    for (const Signal *input : graph.inputs)
      arguments.push_back(input->data);
    memory.Reset();
    for (const Signal *signal : graph.signals)
      tokens.push_back(
          static_cast<char *>(memory.Allocate(signal->getBytes() + 1, 256)));
    llvm::append_range(arguments, tokens);
    return witness.runBody(loop->op, arguments);
  }

  LogicalResult finish(Process &process) override {
    SmallVector<char *> given(
        ArrayRef(tokens).slice(process.firstSignal, process.outputs.size()));
    auto pairs = llvm::zip_equal(process.outputs, given);
    if (!loop)
      for (auto [signal, token] : pairs)
        token += process.fired * signal->getBytes();
    // The witness shows only the end of a loop, so its body needs another.
    if (process.loop && !process.hasEffects &&
        llvm::any_of(pairs, [](auto pair) {
          return !Differences(*std::get<0>(pair), std::get<1>(pair)).empty();
        })) {
      Follower inner(judge, witness, &process);
      if (failed(judge.machine->runLoop(process, inner)))
        return failure();
    }
    for (auto [output, token] : llvm::enumerate(given))
      if (failed(judge.judge(process, output, token, witness.name)))
        return failure();
    for (auto [signal, token] : pairs)
      std::memcpy(signal->data, token, signal->getBytes());
    return success();
  }

  Machine::Observer &getInner() override { return blind; }

  Judge &judge;
  const Witness &witness;
  Process *loop;
  Machine::Observer blind;
  llvm::BumpPtrAllocator memory;
  /// The witness's stream of each signal; in a loop, its one token.
  std::vector<char *> tokens;
};

LogicalResult Judge::follow(int64_t ticks, Streams inputs, Streams outputs,
                            const Witness &witness) {
  Follower follower(*this, witness);
  return reportFault(machine->run(ticks, inputs, outputs, follower));
}

//===----------------------------------------------------------------------===//
// Outputs
//===----------------------------------------------------------------------===//

bool Judge::agree(int64_t ticks, Streams expected, Streams actual) {
  for (auto [signal, wanted, given] :
       llvm::zip_equal(machine->getTop().outputs, expected, actual))
    for (int64_t at = 0; at != ticks * signal->firings * signal->getBytes();
         at += signal->getBytes())
      if (!Differences({wanted + at, signal->size, signal->layout}, given + at)
               .empty())
        return false;
  return true;
}

LogicalResult Judge::compare(int64_t ticks, Streams expected, Streams actual,
                             StringRef name) {
  NetworkOp network = *getTopNetwork(module);
  position = {};
  for (; position.tick != ticks; ++position.tick) {
    for (auto [i, signal] : llvm::enumerate(machine->getTop().outputs)) {
      int64_t start = position.tick * signal->firings * signal->getBytes();
      Differences found(
          {expected[i] + start, signal->firings * signal->size, signal->layout},
          actual[i] + start);
      if (found.empty())
        continue;
      int64_t firing = found.getElement() / signal->size;
      position.firing = signal->firings > 1 ? firing : -1;
      start += firing * signal->getBytes();
      StringRef port = network.getOutputPort(i).getName();
      if (!signal->producer)
        return emitError(network.getLoc())
               << "output '" << port << "', tick " << position.tick << ", lane "
               << found.getElement() << ": " << name
               << " does not give a copy of the input";
      return reportDifference(*signal, expected[i] + start, actual[i] + start,
                              found.getElement() % signal->size,
                              found.getScalar(), name)
             << "; this is output '" << port
             << "', and it is right when no signal is fused away";
    }
  }
  return success();
}
