//===- Opt.cpp - The forsyde-opt program ----------------------------------===//

#include "forsyde/Pipelines/Registration.h"
#include "forsyde/Tools/Tools.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int forsyde::runOpt(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registerDialects(registry);
  registerPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "ForSyDe optimizer\n", registry));
}
