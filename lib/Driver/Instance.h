//===- Instance.h - A compiled model in this process ------------*- C++ -*-===//

#ifndef FORSYDE_LIB_DRIVER_INSTANCE_H
#define FORSYDE_LIB_DRIVER_INSTANCE_H

#include "Commands.h"
#include "forsyde/Data/Port.h"
#include "forsyde/Runtime/Parts.h"

namespace forsyde::driver {

/// Whether PTX could be of any use on this machine.
bool hasCudaDriver();

/// Compiles a model to a temporary library for this machine, or copies that
/// from the cache, and returns its path.
llvm::Expected<std::string> buildLibrary(Model &model, forsyde_target target,
                                         data::StagedFiles &files);

/// An instance of a compiled model, through its untyped table.
class Instance {
public:
  Instance() = default;
  Instance(const Instance &) = delete;
  Instance &operator=(const Instance &) = delete;
  ~Instance() {
    if (instance)
      table->destroy(instance);
  }

  /// `name` is the NAME of the library's C API.
  llvm::Error create(const std::string &library, const std::string &name,
                     const forsyde_options &options);
  llvm::Error create(const std::string &library, const std::string &name,
                     forsyde_target target) {
    forsyde_options options = FORSYDE_OPTIONS_INIT;
    options.target = target;
    return create(library, name, options);
  }
  llvm::Error set(llvm::StringRef parameter, const void *value);
  /// If `done` takes the number of ticks that ran, the model's end is no error.
  llvm::Error run(int64_t ticks, void *const *arguments,
                  int64_t *done = nullptr);

  /// Has `run` do only one of `count` parts of a stream of `ticks`.
  ForSyDePart takePart(int64_t ticks, int index, int count);
  /// What that part reads or writes of an argument.
  data::Band getBand(size_t argument) const;
  /// Gives that part its state, from the inputs of its overlap.
  llvm::Error prime(void *const *arguments) {
    return check(getParts().prime(instance, part, arguments));
  }

  bool hasLaunched() const { return table->launches(instance) != 0; }
  /// Where the ticks so far have run, and how they were divided.
  std::string getPlace() const;
  /// Whether the last failure was for want of the target.
  bool isUnavailable() const { return status == FORSYDE_UNAVAILABLE; }
  void printProfile(llvm::raw_ostream &os) const;

private:
  llvm::Error check(forsyde_status result);
  const ForSyDePartTable &getParts() const {
    return *static_cast<const ForSyDePartTable *>(table->internal);
  }

  const forsyde_table *table = nullptr;
  forsyde_instance *instance = nullptr;
  forsyde_status status = FORSYDE_OK;
  /// It has no `count` unless one was taken.
  ForSyDePart part{};
  /// How the longest call was divided.
  std::string division;
  int64_t longestCall = 0;
};

} // namespace forsyde::driver

#endif // FORSYDE_LIB_DRIVER_INSTANCE_H
