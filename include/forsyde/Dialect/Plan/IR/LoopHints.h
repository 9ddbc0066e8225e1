//===- LoopHints.h - What LLVM is told about a kernel's loops ---*- C++ -*-===//

#ifndef FORSYDE_DIALECT_PLAN_IR_LOOPHINTS_H
#define FORSYDE_DIALECT_PLAN_IR_LOOPHINTS_H

#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/IR/Operation.h"

namespace forsyde::plan {

/// Annotates an `scf.for`. A rare loop is not worth the time that unrolling and
/// vectorising would take.
inline void
setLoopHints(mlir::Operation *loop, bool isRare,
             llvm::ArrayRef<mlir::LLVM::AccessGroupAttr> parallelAccesses) {
  mlir::MLIRContext *context = loop->getContext();
  auto disableNonforced =
      isRare ? mlir::BoolAttr::get(context, true) : mlir::BoolAttr();
  loop->setAttr("loop_annotation",
                mlir::LLVM::LoopAnnotationAttr::get(
                    context, disableNonforced, {}, {}, {}, {}, {}, {}, {}, {},
                    {}, {}, {}, {}, {}, parallelAccesses));
}

} // namespace forsyde::plan

#endif // FORSYDE_DIALECT_PLAN_IR_LOOPHINTS_H
