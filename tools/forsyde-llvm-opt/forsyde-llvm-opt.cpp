//===- forsyde-llvm-opt.cpp - LLVM's opt with our passes ------------------===//

#include "forsyde/LLVMPasses/Passes.h"

#include <functional>

/// LLVM ships the whole of `opt` as a library, but no header for it.
extern "C" int
optMain(int argc, char **argv,
        llvm::ArrayRef<std::function<void(llvm::PassBuilder &)>> callbacks);

int main(int argc, char **argv) {
  return optMain(argc, argv, {forsyde::registerLLVMPasses});
}
