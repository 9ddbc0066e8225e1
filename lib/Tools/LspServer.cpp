//===- LspServer.cpp - The forsyde-lsp-server program ---------------------===//

#include "forsyde/Pipelines/Registration.h"
#include "forsyde/Tools/Tools.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"

int forsyde::runLspServer(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registerDialects(registry);
  return failed(mlir::MlirLspServerMain(argc, argv, registry)) ? 1 : 0;
}
