//===- Network.h - A ForSyDe-SystemC model, flattened -----------*- C++ -*-===//
//
// What the exported XML says, with the hierarchy resolved and the structure
// checked. Types, values and function names are still the file's text.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_NETWORK_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_NETWORK_H

#include "forsyde/Import/SystemC/ImportSystemC.h"
#include "mlir/IR/Diagnostics.h"
#include <deque>
#include <optional>

namespace forsyde::systemc {

struct Process;

/// Of a leaf process, or of the outermost network.
struct Port {
  /// As in "process 'filter1.add1', port 'iport1'".
  std::string describe() const;
  /// As in "filter1.add1.iport1".
  std::string getPath() const;
  mlir::InFlightDiagnostic emitError() const;

  std::string name;
  mlir::LocationAttr loc;
  /// Null for a port of the network.
  const Process *process = nullptr;
  /// The position among the inputs, or among the outputs, of its owner.
  unsigned index = 0;
  bool isInput = false;
  /// The token's payload: a built-in, registered or mangled name.
  std::string type;
  /// The size of a token, which only f2cc's files state.
  std::optional<int64_t> bytes;
  /// The tokens of one firing, at least 1. Always 1 in a synchronous model.
  int64_t rate = 1;
  /// Of a process's input or the network's output, and then never null: the
  /// process's output or the network's input that writes it.
  const Port *source = nullptr;
};

/// Of a process constructor.
struct Argument {
  std::string name;
  std::string value;
  mlir::LocationAttr loc;
};

/// A constructor, less its prefix `s` and its number of inputs.
enum class Kind : uint8_t {
  Comb, // Also `comb2` to `comb4`.
  CombX,
  CombN,
  CombMN,
  DpMap,
  DpReduce,
  DpScan,
  Moore,
  Mealy,
  Fill,
  Hold,
  Group,
  Zip,
  ZipX,
  ZipN,
  Unzip,
  UnzipX,
  UnzipN,
  Delay,
  DelayN,
  Constant,
  Source,
  VSource,
  FileSource,
  Sink,
  FileSink,
  Fanout,
};

/// A leaf. It has the ports and all the arguments that its kind needs.
struct Process {
  /// As in "process 'filter1.add1'".
  std::string describe() const { return "process '" + name + "'"; }
  mlir::InFlightDiagnostic emitError() const;
  /// Null if there is none.
  const Argument *getArgument(llvm::StringRef key) const;
  /// The tokens that it emits before it reads any.
  int64_t getInitialTokens() const {
    return kind == Kind::Delay || kind == Kind::DelayN ? count
                                                       : kind == Kind::Moore;
  }

  /// The instance names from the outermost network down, joined by dots.
  std::string name;
  mlir::LocationAttr loc;
  /// The position in Network::processes.
  unsigned index = 0;
  Kind kind = Kind::Comb;
  /// As the file spells it.
  std::string constructor;
  /// Whether functions see bare values and not `abst_ext`s, as in all of SDF.
  bool isStrict = false;
  /// In the order of the function's parameters.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  llvm::SmallVector<Argument, 2> arguments;
  /// The argument `n`, `samples` or `take` (0 for no end); 1 for a `delay`.
  int64_t count = 0;
  /// How often it fires in a period. Always 1 in a synchronous model.
  int64_t firings = 1;
};

/// A composite process.
struct Instance {
  /// As that of a leaf.
  std::string name;
  /// The stem of its file.
  std::string component;
  mlir::LocationAttr loc;
  /// Its leaves, at any depth, as a range of Network::processes.
  size_t begin = 0, end = 0;
};

/// A strongly connected component.
struct Cluster {
  /// In the order of their first firings.
  llvm::SmallVector<const Process *, 1> processes;
  bool isCyclic = false;
};

enum class MoC : uint8_t { SY, SDF };

/// Its ports point at each other, so it cannot be copied.
struct Network {
  Network() = default;
  Network(const Network &) = delete;
  Network &operator=(const Network &) = delete;

  std::string name;
  mlir::LocationAttr loc;
  MoC moc = MoC::SY;
  /// Whether the XML is that of f2cc 0.2pa. There, `plus_func` means function
  /// `plus` of `plus_func.hpp`, and a `comb` has any number of inputs.
  bool isF2cc = false;
  /// Whether the ports of leaves lack a `moc`, as those of the 2016 branch do.
  bool isBefore2022 = false;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// In the order of the files, each composite replaced by its processes.
  std::deque<Process> processes;
  std::vector<Instance> instances;
  /// Each comes after those that it reads from.
  std::vector<Cluster> clusters;
  /// Every file that was read.
  std::vector<std::string> files;
};

/// Reads the network in `contents`, and its components from beside `file`.
/// An output may have any number of readers. A network that is read has
/// consistent rates and cannot deadlock. `hasSwappedRates` is the user's word
/// on any SDF `combMN` whose lists of rates could be read either way.
mlir::LogicalResult readNetwork(llvm::StringRef contents, mlir::StringAttr file,
                                Network &network,
                                std::optional<bool> hasSwappedRates = {});

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_NETWORK_H
