//===- Recurrences.h - How each number of a state goes on -------*- C++ -*-===//

#ifndef FORSYDE_LIB_ANALYSIS_RECURRENCES_H
#define FORSYDE_LIB_ANALYSIS_RECURRENCES_H

#include "llvm/ADT/SmallBitVector.h"
#include "llvm/Analysis/IVDescriptors.h"

namespace llvm {
class CallInst;
class IRBuilderBase;
} // namespace llvm

namespace forsyde::analysis {

/// How the next value of a number follows from the state and the inputs.
struct Recurrence {
  enum class Kind : uint8_t {
    /// In no way that is known.
    Opaque,
    /// It stays as it is.
    Held,
    /// It depends on no part of the state.
    Replaced,
    /// It is its own value, combined by `op` with something of the inputs.
    Folded,
    /// It is `(own + step) % modulus`, if `0 <= own < modulus`.
    Modular,
  };

  /// The value that `op` leaves any other as it is.
  llvm::APInt getIdentity(unsigned bits) const;
  llvm::Value *combine(llvm::IRBuilderBase &b, llvm::Value *lhs,
                       llvm::Value *rhs) const;

  Kind kind = Kind::Opaque;
  llvm::RecurKind op = llvm::RecurKind::Add;
  int64_t step = 0, modulus = 0;
  /// The arguments that the next value depends on.
  llvm::SmallBitVector arguments = {};
};

/// `next` is a call in a simplified function, and takes the next value of each
/// number. The function takes their present values as integers, and then
/// pointers to inputs that it only reads.
llvm::SmallVector<Recurrence> findRecurrences(llvm::CallInst &next);

} // namespace forsyde::analysis

#endif // FORSYDE_LIB_ANALYSIS_RECURRENCES_H
