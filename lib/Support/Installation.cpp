//===- Installation.cpp - Files that the compiler needs -------------------===//

#include "forsyde/Support/Installation.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;

/// The directory that holds the `bin` in which `program` lies.
static std::string getPrefix(StringRef program) {
  return sys::path::parent_path(sys::path::parent_path(program)).str();
}

static std::string getResource(StringRef name) {
  return getPrefix(sys::fs::getMainExecutable("", nullptr)) + "/lib/forsyde/" +
         name.str();
}

std::string forsyde::getClangResourceDir() { return getResource("clang"); }

std::string forsyde::getBlocksDir() { return getResource("blocks"); }

std::string forsyde::getRuntimeArchive() {
  return getResource("libforsyde_runtime.a");
}
