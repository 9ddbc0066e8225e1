//===- Machine.h - Runs a network a process at a time -----------*- C++ -*-===//

#ifndef FORSYDE_LIB_REFERENCE_MACHINE_H
#define FORSYDE_LIB_REFERENCE_MACHINE_H

#include "Functions.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"

#include <deque>

namespace forsyde::reference {

struct Process;

/// The tokens that wait for a process.
struct Queue {
  void push(const char *tokens, int64_t count);
  void pop(char *token);

  int64_t tokenBytes = 0, size = 0;
  std::deque<char> bytes;
};

/// A signal, with what its producer's last firing has given it.
struct Signal : Token {
  /// Null for an input of the network or of a loop's body.
  Process *producer = nullptr;
  /// In dataflow: how often it is written in a period, and who waits for it.
  int64_t firings = 1;
  llvm::SmallVector<Queue *, 0> readers = {};
};

/// A network or a loop's body, with a process for each one in each instance.
struct Graph {
  std::vector<Signal *> inputs, outputs;
  /// The processes' results, in the order of `exposeSignals`.
  std::vector<Signal *> signals;
  /// In the order in which they run.
  std::vector<Process *> processes;
};

/// The region of a map or a fold.
struct Body {
  struct Call {
    CompiledCall compiled;
    /// Its arguments then its results, as indices into `tokens`.
    llvm::SmallVector<unsigned> tokens;
    size_t numInputs;
  };

  const Token &getResult(size_t index) const { return tokens[results[index]]; }

  /// The region's arguments, then the results of each call.
  std::vector<Token> tokens;
  std::vector<Call> calls;
  llvm::SmallVector<unsigned> results;
};

struct Process {
  mlir::Operation *op = nullptr;
  /// With the names of the instances around it: `left.gain`.
  std::string name;
  int64_t number = 0;
  /// Where its results start among the signals of its graph.
  size_t firstSignal = 0;
  bool hasEffects = false;
  llvm::SmallVector<Signal *> inputs, outputs;
  /// How often it has fired so far.
  int64_t fired = 0;

  /// In dataflow, `inputs` are its own, and are filled from a queue for each of
  /// the `sources`. Otherwise only a delay has a queue.
  llvm::SmallVector<Signal *, 0> sources;
  std::vector<Queue> queues;
  /// As in dataflow::Actor.
  int64_t firings = 1;
  bool isConstant = false;

  /// A map's lanes, if it has several.
  ShapeRef shape;
  int64_t numLanes = 1;
  Body body;
  /// For each input, the tokens that an access to earlier ticks has kept. A
  /// fold over ticks has two: those of its earlier runs and of the present one.
  llvm::SmallVector<char *> past;
  /// Of a fold over ticks: the first inputs of its first few elements.
  std::vector<std::vector<char>> samples;
  std::unique_ptr<Graph> loop;
};

/// Some elements back to back, which a fold takes from left to right.
using Row = std::vector<char>;

/// Methods that fail have either reported why, or left that to `takeFault`.
class Machine {
public:
  /// Sees a graph before its processes run, and each process after it has.
  struct Observer {
    virtual ~Observer() = default;
    virtual mlir::LogicalResult start(Graph &graph) { return mlir::success(); }
    virtual mlir::LogicalResult finish(Process &process) {
      return mlir::success();
    }
    /// The observer of the bodies of this one's loops.
    virtual Observer &getInner() { return *this; }
  };

  Machine(mlir::ModuleOp module, Functions functions, Monitor &monitor,
          Position &position);

  Graph &getTop() { return top; }
  const std::deque<Process> &getProcesses() const { return processes; }

  mlir::LogicalResult run(int64_t ticks, Streams inputs, Streams outputs,
                          Observer &observer);
  /// `inner` sees the body.
  mlir::LogicalResult runLoop(Process &loop, Observer &inner);
  /// Leaves the lane's results in the map's body.
  mlir::LogicalResult runLane(Process &map, int64_t lane);
  /// `result` may be either operand.
  mlir::LogicalResult apply(Process &fold, const char *left, const char *right,
                            char *result);
  /// The rows of a fold's input. A scatter has one for each element, and a
  /// fold over ticks has its samples.
  static std::vector<Row> getRows(const Process &fold);

  /// Why a function has failed, if that is what the last failure was.
  std::optional<Fault> takeFault() { return std::exchange(fault, {}); }

private:
  struct Scope;

  Token allocate(SignalType type, int64_t copies = 1);
  Signal *addSignal(mlir::Value value, Process *producer);
  Graph build(mlir::Block &block, const std::string &prefix);
  void addProcesses(Scope &scope, const std::string &prefix, Graph &graph,
                    std::vector<std::pair<Process *, Scope *>> &added);
  void prepare(Process &process, const std::string &prefix);
  Body buildBody(mlir::Block &block);

  mlir::LogicalResult runGraph(Graph &graph, Observer &observer);
  mlir::LogicalResult fire(Process &process, Observer &observer);
  mlir::LogicalResult runProcess(Process &process, Observer &observer);
  mlir::LogicalResult runBody(Body &body);
  mlir::LogicalResult runMap(Process &map);
  static void gather(Process &map, unsigned input, int64_t lane);

  // In Folds.cpp.
  mlir::LogicalResult runRows(Process &fold);
  mlir::LogicalResult runOverTicks(Process &fold);
  mlir::LogicalResult runScatter(Process &scatter);

  // In Firings.cpp.
  void addQueues();
  mlir::LogicalResult runPeriod(Streams inputs, Streams outputs,
                                Observer &observer);

  mlir::SymbolTable symbols;
  Functions functions;
  Monitor &monitor;
  Position &position;
  std::optional<Fault> fault;

  llvm::BumpPtrAllocator memory;
  llvm::DenseMap<mlir::Type, std::unique_ptr<Layout>> layouts;
  std::deque<Signal> signals;
  std::deque<Process> processes;
  Graph top;
  bool hasRates;
};

using Coordinates = llvm::SmallVector<int64_t, 4>;
/// The row-major coordinates of `lane`.
Coordinates getCoordinates(ShapeRef shape, int64_t lane);

/// The number in its token of element `k` of a row, if rows have `length`
/// elements that lie as far apart as those of `fold`.
int64_t locateInRow(const Process &fold, int64_t length, int64_t row,
                    int64_t k);

/// The value of a number, which a `long double` holds exactly.
long double readScalar(const data::Scalar &scalar, const char *element);

} // namespace forsyde::reference

#endif // FORSYDE_LIB_REFERENCE_MACHINE_H
