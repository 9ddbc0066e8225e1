//===- Symbols.h - Names for the buffers and kernels of a plan --*- C++ -*-===//

#ifndef FORSYDE_DIALECT_PLAN_IR_SYMBOLS_H
#define FORSYDE_DIALECT_PLAN_IR_SYMBOLS_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "llvm/ADT/StringSet.h"

namespace forsyde::plan {

/// Makes distinct C identifiers that look like the names in a model.
class Namespace {
public:
  void reserve(llvm::StringRef name) { taken.insert(name); }
  std::string claim(const llvm::Twine &name);

private:
  llvm::StringSet<> taken;
  llvm::StringMap<unsigned> lastSuffix;
};

/// A module's symbols, to which buffers and kernels can be added.
class Symbols : public mlir::SymbolTable {
public:
  explicit Symbols(mlir::ModuleOp module);

  const Namespace &getNames() const { return names; }
  std::string claim(const llvm::Twine &name) { return names.claim(name); }
  /// Adds a buffer after all others.
  BufferOp addBuffer(mlir::Location loc, const llvm::Twine &name,
                     BufferKind kind, SignalType type,
                     mlir::DenseElementsAttr initial = {});
  BufferOp getBuffer(mlir::Attribute reference) const {
    return lookup<BufferOp>(
        llvm::cast<mlir::FlatSymbolRefAttr>(reference).getAttr());
  }

private:
  Namespace names;
  mlir::Block::iterator afterBuffers;
};

/// Erases the scratch, constants and counters that no kernel or step names.
void eraseUnusedBuffers(mlir::ModuleOp module);

} // namespace forsyde::plan

#endif // FORSYDE_DIALECT_PLAN_IR_SYMBOLS_H
