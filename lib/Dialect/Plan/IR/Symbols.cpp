//===- Symbols.cpp - Names for the buffers and kernels of a plan ----------===//

#include "forsyde/Dialect/Plan/IR/Symbols.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

std::string Namespace::claim(const Twine &name) {
  constexpr size_t kMaxLength = 56;
  std::string stem = name.str().substr(0, kMaxLength);
  std::replace_if(
      stem.begin(), stem.end(), [](char c) { return !llvm::isAlnum(c); }, '_');
  if (stem.empty() || llvm::isDigit(stem.front()))
    stem.insert(0, "_");
  std::string symbol = stem;
  while (!taken.insert(symbol).second)
    symbol = stem + "_" + std::to_string(++lastSuffix[stem]);
  return symbol;
}

Symbols::Symbols(ModuleOp module) : SymbolTable(module) {
  for (auto symbol : module.getOps<SymbolOpInterface>())
    names.reserve(symbol.getName());
  afterBuffers =
      llvm::find_if(*module.getBody(), llvm::IsaPred<KernelOp, ProgramOp>);
}

BufferOp Symbols::addBuffer(Location loc, const Twine &name, BufferKind kind,
                            SignalType type, DenseElementsAttr initial) {
  OpBuilder b(cast<ModuleOp>(getOp()).getBody(), afterBuffers);
  auto buffer = BufferOp::create(b, loc, claim(name), kind, type, PortAttr(),
                                 initial, FlatSymbolRefAttr());
  insert(buffer);
  return buffer;
}

void plan::eraseUnusedBuffers(ModuleOp module) {
  DenseSet<StringAttr> used;
  auto note = [&](Operation *op) {
    op->getAttrDictionary().walk(
        [&](FlatSymbolRefAttr name) { used.insert(name.getAttr()); });
  };
  for (KernelOp kernel : module.getOps<KernelOp>())
    for (FlatSymbolRefAttr name : kernel.getBuffers())
      used.insert(name.getAttr());
  for (ProgramOp program : module.getOps<ProgramOp>())
    program.getBody()->walk(note);
  for (auto buffer : llvm::make_early_inc_range(module.getOps<BufferOp>()))
    if (!used.contains(buffer.getSymNameAttr()) &&
        llvm::is_contained(
            {BufferKind::Scratch, BufferKind::Constant, BufferKind::Counter},
            buffer.getKind()))
      buffer.erase();
}

/// The name's length keeps two models' symbols apart whatever follows it.
static std::string getModelSymbol(StringRef model, const Twine &what) {
  return ("forsyde_" + Twine(model.size()) + model + "_" + what).str();
}

std::string plan::getKernelSymbol(StringRef model, StringRef kernel) {
  return getModelSymbol(model, "kernel_" + kernel);
}

std::string plan::getPTXSymbol(StringRef model) {
  return getModelSymbol(model, "ptx");
}

std::string plan::getStaticsSymbol(StringRef model) {
  return getModelSymbol(model, "statics");
}
