//===- Code.h - The LLVM IR of a model's C++ --------------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_CODE_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_CODE_H

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Module.h"
#include <vector>

namespace forsyde::systemc {

/// From libstdc++ 13 on, <iostream> has this for the sake of static linking.
constexpr llvm::StringLiteral kStreamsAssembly =
    ".globl _ZSt21ios_base_library_initv";

/// The symbols that `root` names, directly or not, and itself. It does not look
/// inside `opaque`.
llvm::SetVector<llvm::GlobalValue *>
getReached(llvm::GlobalValue *root, const llvm::Function *opaque = nullptr);

/// Makes all but `roots` private, and runs what it can of the constructors of
/// variables. The rest become the function `forsyde_construct`, since each
/// instance has variables of its own. Then erases what is unused.
void closeModule(llvm::Module &module, llvm::ArrayRef<std::string> roots);

/// The image in memory of a variable, if it is known after closeModule.
std::optional<std::vector<char>> getImage(const llvm::GlobalVariable &variable);

/// Turns the contents of global vectors that keep their size into variables.
/// Returns whether there were any.
bool makeTables(llvm::Module &module);

/// Has an adapter construct the variables, if it uses any but has no guard. Its
/// probe may have found them constant, not seeing the function that changes
/// them.
void constructBefore(llvm::Function &adapter);

/// Inlines the standard library, and moves bounded memory that does not escape
/// from the heap to the stack. Leaves only positions in the user's files.
void simplify(llvm::Module &module,
              llvm::function_ref<bool(llvm::StringRef)> isUserFile);

/// Whether `probe` may read, or leave in an output, bytes that a call of
/// `forsyde_unwritten` has marked with one of `masks`.
bool readsUnwritten(llvm::Function &probe,
                    llvm::ArrayRef<llvm::BitVector> masks);

/// Whether `adapter` may write through one of its first `numInputs` arguments.
/// A library's function is trusted not to.
bool writesInput(llvm::Function &adapter, size_t numInputs);

/// Whether some tokens could make `function` crash or never return.
bool mayTrap(llvm::Function &function);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_CODE_H
