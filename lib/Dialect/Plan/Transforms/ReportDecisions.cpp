//===- ReportDecisions.cpp - Remarks on what the planner could not do -----===//

#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "forsyde/Dialect/Plan/Transforms/Remarks.h"
#include "mlir/IR/Remarks.h"

namespace forsyde::plan {
#define GEN_PASS_DEF_REPORTDECISIONS
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

namespace {
struct ReportDecisions : plan::impl::ReportDecisionsBase<ReportDecisions> {
  void runOnOperation() override {
    FailureOr<ProgramOp> program = getProgram(getOperation());
    if (failed(program))
      return signalPassFailure();
    for (KernelOp kernel : getKernels(*program, SymbolTable(getOperation()))) {
      auto report = [&](StringRef name, Location loc, StringRef why) {
        remark::missed(loc, remark::RemarkOpts::name(name)
                                .category(kPlanRemarks)
                                .function(kernel.getSymName()))
            << remark::reason("{0}", why);
      };
      if (std::optional<StringRef> why = kernel.getWhyHost())
        report(kOnHostRemark, kernel.getLoc(), *why);
      if (auto why =
              kernel->getAttrOfType<StringAttr>(plan::kWhyUntiledAttrName))
        report(kNotTiledRemark, kernel.getLoc(), why);
      if (std::optional<StringRef> why = kernel.getWhyInOrder())
        report(kInOrderRemark, kernel.getLoc(), *why);
      if (ArrayAttr reasons = kernel.getWhyStoredAttr())
        for (auto reason : reasons.getAsRange<NameLoc>())
          report(kNotFusedRemark, reason.getChildLoc(), reason.getName());
    }
    markAllAnalysesPreserved();
  }
};
} // namespace
