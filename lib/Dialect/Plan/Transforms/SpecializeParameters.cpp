//===- SpecializeParameters.cpp - Parameters that become constants --------===//

#include "forsyde/Dialect/ForSyDe/IR/Specialization.h"
#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"

namespace forsyde::plan {
#define GEN_PASS_DEF_SPECIALIZEPARAMETERS
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// No loop over a larger token would be unrolled, and no constant memory would
/// hold it, so it is not worth its text in the PTX.
constexpr int64_t kMaxEmbeddedBytes = 65536;

namespace {
struct SpecializeParameters
    : plan::impl::SpecializeParametersBase<SpecializeParameters> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto names = module->getAttrOfType<ArrayAttr>(kSpecializedAttrName);
    if (!names)
      return;
    for (auto buffer : module.getOps<BufferOp>()) {
      if (buffer.getKind() != BufferKind::Parameter ||
          !llvm::is_contained(
              names,
              StringAttr::get(&getContext(), buffer.getPortAttr().getName())))
        continue;
      buffer.setKind(BufferKind::Constant);
      buffer.removePortAttr();
      if (Extent bytes = buffer.getType().getTokenBytes();
          bytes.isConstant() && bytes <= kMaxEmbeddedBytes)
        buffer->setAttr(kSpecializedAttrName, UnitAttr::get(&getContext()));
    }
  }
};
} // namespace
