//===- Drawing.cpp - The picture of forsyde explain -----------------------===//
//
// A box stands for one process while the network is small. In a larger one it
// stands for the processes that were merged, or else for all of one type in one
// kernel, or else for all of one type, so that the picture stays legible.
//
//===----------------------------------------------------------------------===//

#include "Findings.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::explanation;

constexpr size_t kMaxBoxes = 64;
constexpr size_t kMaxListed = 3;

namespace {
enum class Detail : uint8_t { Process, Merged, Kernel, Type };
using Boxes = llvm::MapVector<std::pair<const void *, StringRef>, Processes>;
} // namespace

static const Kernel *getKernel(const Process &process) {
  return process.kernels.empty() ? nullptr : process.kernels.front();
}

static Boxes makeBoxes(Findings &findings, Detail detail) {
  Boxes boxes;
  for (Process &process : findings.processes) {
    const void *key = nullptr;
    if (detail == Detail::Process)
      key = &process;
    else if (detail == Detail::Merged)
      key = process.leader ? process.leader : &process;
    else if (detail == Detail::Kernel)
      key = getKernel(process);
    boxes[{key, process.type}].push_back(&process);
  }
  return boxes;
}

/// A string in which Graphviz finds no escape or entity of the user's.
static std::string quote(const Twine &text) {
  std::string quoted = "\"";
  for (char c : text.str()) {
    if (c == '"' || c == '\\')
      quoted += {'\\', c};
    else if (c == '&')
      quoted += "&amp;";
    else
      quoted += c;
  }
  return quoted + '"';
}

static void drawBox(raw_ostream &os, const Processes &box, size_t numKernels) {
  const Process &first = *box.front();
  std::string label = listProcesses(box, kMaxListed);
  if (first.role != Process::Role::Port)
    label += ("\n" + first.type).str();
  if (numKernels > 1)
    label += "\nin " + std::to_string(numKernels) + " kernels";
  os << "  n" << first.number << " [label=" << quote(label);
  if (first.role == Process::Role::Port)
    os << ", shape=ellipse";
  if (box.size() > 1)
    os << ", shape=box3d";
  os << "];\n";
}

std::string explanation::drawGraph(Findings &findings) {
  Boxes boxes;
  for (Detail detail :
       {Detail::Process, Detail::Merged, Detail::Kernel, Detail::Type}) {
    boxes = makeBoxes(findings, detail);
    if (boxes.size() <= kMaxBoxes)
      break;
  }

  std::string text;
  llvm::raw_string_ostream os(text);
  os << "digraph {\n  graph [fontname=Helvetica, labeljust=l];\n"
        "  node [fontname=Helvetica, shape=box, style=filled, "
        "fillcolor=white];\n";
  std::vector<size_t> boxOf(findings.processes.size());
  llvm::MapVector<const Kernel *, SmallVector<size_t>> clusters;
  for (const Processes &box : llvm::make_second_range(boxes)) {
    llvm::SetVector<const Kernel *> kernels;
    for (Process *process : box) {
      boxOf[process->number] = box.front()->number;
      kernels.insert_range(process->kernels);
    }
    drawBox(os, box, kernels.size());
    if (!kernels.empty())
      clusters[kernels.front()].push_back(box.front()->number);
  }

  for (auto &[kernel, members] : clusters) {
    StringRef name = plan::KernelOp(kernel->op).getDisplayName();
    os << "  subgraph cluster_" << name << " {\n    label="
       << quote(name + (kernel->onDevice ? " (GPU)" : " (CPU)"))
       << ";\n    style=\"rounded,filled\";\n    fillcolor="
       << (kernel->onDevice ? "\"#d9edd0\"" : "\"#d6e4f5\"") << ";\n";
    for (size_t member : members)
      os << "    n" << member << ";\n";
    os << "  }\n";
  }

  llvm::SetVector<std::pair<size_t, size_t>> edges;
  for (Process &process : findings.processes)
    for (Process *reader : process.readers)
      if (reader == &process || boxOf[process.number] != boxOf[reader->number])
        edges.insert({boxOf[process.number], boxOf[reader->number]});
  for (auto [from, to] : edges)
    os << "  n" << from << " -> n" << to << ";\n";
  os << "}\n";
  return text;
}
