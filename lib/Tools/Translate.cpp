//===- Translate.cpp - The forsyde-translate program ----------------------===//

#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "forsyde/Import/GraphML/ImportGraphML.h"
#include "forsyde/Import/SystemC/ImportSystemC.h"
#include "forsyde/Pipelines/Lowering.h"
#include "forsyde/Pipelines/Planning.h"
#include "forsyde/Pipelines/Registration.h"
#include "forsyde/Target/PTX/PTX.h"
#include "forsyde/Target/Source/Source.h"
#include "forsyde/Target/Stub/Stub.h"
#include "forsyde/Tools/Tools.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Tools/mlir-translate/MlirTranslateMain.h"
#include "mlir/Tools/mlir-translate/Translation.h"

using namespace mlir;
using namespace forsyde;

/// Registers a translation that starts from the plan of its input, which is
/// either a network or already a plan.
static void registerFromPlan(StringRef name, StringRef description,
                             LogicalResult (*translate)(ModuleOp,
                                                        raw_ostream &),
                             bool forSource = false) {
  TranslateFromMLIRRegistration registration(
      name, description,
      [translate, forSource](ModuleOp module, raw_ostream &os) {
        PassManager pm(module.getContext());
        if (module.getOps<plan::ProgramOp>().empty())
          buildPlanningPipeline(pm, {/*gpu=*/true, forSource});
        return failed(pm.run(module)) ? failure() : translate(module, os);
      },
      registerDialects);
}

static LogicalResult printPTX(ModuleOp plan, raw_ostream &os) {
  PassManager pm(plan.getContext());
  buildPlanToNVVMPipeline(pm);
  if (failed(pm.run(plan)))
    return failure();
  FailureOr<std::string> ptx = translateToPTX(plan);
  if (failed(ptx))
    return failure();
  os << *ptx;
  return success();
}

template <SourceLanguage Language>
static LogicalResult printSource(ModuleOp plan, raw_ostream &os) {
  SourceOptions options;
  options.language = Language;
  return translateToSource(plan, options, os);
}

int forsyde::runTranslate(int argc, char **argv) {
  registerImportGraphMLTranslation();
  registerImportSystemCTranslation();
  registerFromPlan("forsyde-to-stub", "Write a network's host stub in C",
                   translateToStub);
  registerFromPlan("forsyde-to-header", "Write the header of a network's C API",
                   translateToHeader);
  registerFromPlan("forsyde-to-c", "Write a network as one file of C",
                   printSource<SourceLanguage::C>, /*forSource=*/true);
  registerFromPlan("forsyde-to-cuda", "Write a network as one file of CUDA",
                   printSource<SourceLanguage::CUDA>, /*forSource=*/true);
  registerFromPlan("forsyde-to-ptx", "Compile a network's kernels to PTX",
                   printPTX);
  return failed(mlirTranslateMain(argc, argv, "ForSyDe translator\n")) ? 1 : 0;
}
