//===- JIT.cpp - Code that runs inside the compiler -----------------------===//

#include "forsyde/Support/JIT.h"
#include "llvm/Support/DynamicLibrary.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;

Expected<std::unique_ptr<orc::LLJIT>> forsyde::createJIT(bool withCXX) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  InitializeNativeTargetAsmParser();
  // A statically linked program has not loaded the compiler's helpers.
  sys::DynamicLibrary::LoadLibraryPermanently("libgcc_s.so.1");
  if (withCXX)
    sys::DynamicLibrary::LoadLibraryPermanently("libstdc++.so.6");
  orc::JITTargetMachineBuilder machine{Triple(sys::getProcessTriple())};
  machine.setCodeGenOptLevel(CodeGenOptLevel::None);
  machine.getOptions().AllowFPOpFusion = FPOpFusion::Strict;
  return orc::LLJITBuilder()
      .setJITTargetMachineBuilder(std::move(machine))
      .setPlatformSetUp(orc::setUpInactivePlatform)
      .create();
}
