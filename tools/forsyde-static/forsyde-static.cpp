//===- forsyde-static.cpp - All the programs in one file ------------------===//
//
// A program with LLVM inside is large, so the package has just this one, and
// links to it under the other names.
//
//===----------------------------------------------------------------------===//

#include "forsyde/Driver/Driver.h"
#include "forsyde/Tools/Tools.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"

/// Debian's Clang refers to Polly, but ships no archive of it.
[[gnu::weak]] llvm::PassPluginLibraryInfo getPollyPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "none", "0", [](llvm::PassBuilder &) {}};
}

int main(int argc, char **argv) {
  llvm::StringRef name = llvm::sys::path::filename(argv[0]);
  if (name == "f2cc")
    return forsyde::runF2cc(argc, argv);
  if (name == "forsyde-lsp-server")
    return forsyde::runLspServer(argc, argv);
  if (name == "forsyde-opt")
    return forsyde::runOpt(argc, argv);
  if (name == "forsyde-translate")
    return forsyde::runTranslate(argc, argv);
  llvm::InitLLVM init(argc, argv);
  return forsyde::runDriver(argc, argv);
}
