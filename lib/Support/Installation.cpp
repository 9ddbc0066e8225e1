//===- Installation.cpp - Files that the compiler needs -------------------===//

#include "forsyde/Support/Installation.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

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

std::string forsyde::getRuntimeArchive() {
  return getResource("libforsyde_runtime.a");
}

static SmallVector<std::string> getToolkitCandidates() {
  if (auto home = sys::Process::GetEnv("CUDA_HOME"); home && !home->empty())
    return {*home};
  // The second is where pip puts NVIDIA's wheels, as seen from ours.
  SmallVector<std::string> toolkits = {getResource("cuda"),
                                       getResource("../../../nvidia/cu13")};
  SmallString<128> nvcc;
  if (ErrorOr<std::string> found = sys::findProgramByName("nvcc");
      found && !sys::fs::real_path(*found, nvcc))
    toolkits.push_back(getPrefix(nvcc));
  toolkits.append({"/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"});
  return toolkits;
}

std::optional<std::string> forsyde::findLibdevice() {
  for (const std::string &toolkit : getToolkitCandidates()) {
    std::string path = toolkit + "/nvvm/libdevice/libdevice.10.bc";
    if (sys::fs::exists(path))
      return path;
  }
  return std::nullopt;
}
