//===- Instance.cpp - A compiled model in this process --------------------===//

#include "Instance.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <dlfcn.h>

using namespace forsyde;
using namespace forsyde::driver;
using llvm::Error;
using llvm::StringRef;
using llvm::Twine;

bool forsyde::driver::hasCudaDriver() {
  return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) != nullptr;
}

Error Instance::check(forsyde_status result) {
  status = result;
  if (status == FORSYDE_OK)
    return Error::success();
  return llvm::createStringError(Twine(table->error(instance)));
}

Error Instance::create(const std::string &library, const std::string &name,
                       const forsyde_options &options) {
  void *handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  void *getTable = handle ? dlsym(handle, (name + "_table").c_str()) : nullptr;
  if (!getTable)
    return llvm::createStringError("cannot load the compiled model: " +
                                   Twine(dlerror()));
  table = reinterpret_cast<const forsyde_table *(*)()>(getTable)();
  return check(table->create(&instance, &options));
}

Error Instance::set(StringRef parameter, const void *value) {
  llvm::json::Value ports = llvm::cantFail(llvm::json::parse(table->ports));
  const llvm::json::Array &all = *ports.getAsObject()->getArray("parameters");
  auto found = llvm::find_if(all, [&](const llvm::json::Value &port) {
    return port.getAsObject()->getString("name") == parameter;
  });
  // A specialised parameter has its value in the code.
  if (found == all.end())
    return Error::success();
  return check(
      table->set(instance, static_cast<int32_t>(found - all.begin()), value));
}

Error Instance::run(int64_t ticks, void *const *arguments, int64_t *done) {
  int64_t ran = 0;
  forsyde_status result =
      part.count == 0 ? table->run(instance, ticks, arguments, &ran)
                      : getParts().run(instance, part, ticks, arguments, &ran);
  if (ticks > longestCall) {
    longestCall = ticks;
    division = table->division(instance);
  }
  if (done)
    *done = ran;
  return done && result == FORSYDE_ENDED ? Error::success() : check(result);
}

ForSyDePart Instance::takePart(int64_t ticks, int index, int count) {
  return part = getParts().divide(instance, ticks, index, count);
}

data::Band Instance::getBand(size_t argument) const {
  ForSyDeBand band =
      getParts().getBand(instance, part, static_cast<int32_t>(argument));
  return {band.rowBytes, band.begin, band.end};
}

std::string Instance::getPlace() const {
  std::string place = "the CPU";
  if (hasLaunched())
    place = "the GPU (" + std::string(table->device(instance)) + ")";
  return division.empty() ? place : place + ", " + division;
}

void Instance::printProfile(llvm::raw_ostream &os) const {
  os << llvm::formatv("{0,12} {1,10} {2,12} {3,9}  {4}\n", "ms", "count", "MB",
                      "GB/s", "what");
  for (int32_t i = 0; const forsyde_activity *row = table->profile(instance, i);
       ++i) {
    auto bytes = static_cast<double>(row->bytes);
    os << llvm::formatv("{0,12:F3} {1,10} {2,12:F3} {3,9:F1}  ",
                        row->seconds * 1e3, row->count, bytes / 1e6,
                        row->seconds > 0 ? bytes / row->seconds / 1e9 : 0.0)
       << (row->is_copy ? "copy '" : "kernel '") << row->name
       << (row->is_copy ? "' to the " : "' on the ")
       << (row->target == FORSYDE_TARGET_GPU ? "GPU" : "CPU");
    if (row->repairs != 0 || row->fallbacks != 0)
      os << "; repairs: " << row->repairs << ", fallbacks: " << row->fallbacks;
    os << '\n';
  }
}
