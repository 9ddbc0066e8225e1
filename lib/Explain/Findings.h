//===- Findings.h - What became of each process -----------------*- C++ -*-===//

#ifndef FORSYDE_LIB_EXPLAIN_FINDINGS_H
#define FORSYDE_LIB_EXPLAIN_FINDINGS_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "llvm/ADT/MapVector.h"
#include <deque>

namespace forsyde::explanation {

struct Kernel;

/// A process or a port of the flattened network.
struct Process {
  enum class Role : uint8_t { Port, Wire, Function };

  std::string id;
  /// As a model spells it.
  llvm::StringRef type;
  Role role;
  /// Its place in the network.
  size_t number;
  llvm::SmallVector<Process *, 1> readers = {};
  /// The first of those that canonicalization merged it with.
  Process *leader = nullptr;
  llvm::SmallVector<const Kernel *, 1> kernels = {};
};

using Processes = llvm::SmallVector<Process *>;

struct Kernel {
  plan::KernelOp op;
  plan::LaunchOp launch;
  /// The kernel that takes most of its ticks, which may do so in segments.
  plan::KernelOp usual;
  bool onDevice;
  Processes processes;
  std::string whyHost = {};
  std::string whyUntiled = {};
  std::string whyInOrder = {};
  /// The processes whose results it stores for other kernels, by reason.
  llvm::MapVector<llvm::StringRef, Processes> whyStored = {};
};

struct Findings {
  mlir::ModuleOp plan;
  std::deque<Process> processes;
  /// In the order of the program.
  std::deque<Kernel> kernels;
  /// The one for the GPU, if there is any.
  plan::ProgramOp program = {};
  /// Of an SDF model; see kPeriodAttrName.
  mlir::DictionaryAttr period = {};
};

/// The ids, or some of them and a count if there are more than `limit`.
std::string listProcesses(llvm::ArrayRef<Process *> processes, size_t limit);

std::string writeReport(Findings &findings, bool cpuOnly);
std::string drawGraph(Findings &findings);

} // namespace forsyde::explanation

#endif // FORSYDE_LIB_EXPLAIN_FINDINGS_H
