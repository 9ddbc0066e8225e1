//===- Streams.h - Data files through an instance ---------------*- C++ -*-===//

#ifndef FORSYDE_LIB_DRIVER_STREAMS_H
#define FORSYDE_LIB_DRIVER_STREAMS_H

#include "Instance.h"
#include "Model.h"

namespace forsyde::driver {

/// The length of a run that only the model can end.
constexpr int64_t kEndless = INT64_MAX;

/// The data files of a run, and the memory between them and the model.
class Streams {
public:
  Streams(const Model &model, const RunOptions &options)
      : model(model), inputs(model.getInputs()), outputs(model.getOutputs()),
        options(options) {}

  /// Opens the inputs, which settles the number of ticks.
  llvm::Error openReaders();
  /// Opens each output that has a file.
  llvm::Error
  openWriters(llvm::function_ref<llvm::Expected<std::unique_ptr<data::Writer>>(
                  llvm::StringRef path, const NamedPort &port, size_t argument)>
                  open);

  /// Moves the readers to a part of the run, and gives the instance its state.
  llvm::Error enterPart(Instance &instance, const ForSyDePart &part);
  /// Runs all the ticks, or those of that part.
  llvm::Error pump(Instance &instance, bool showsProgress = true);
  llvm::Error finishWriters();
  /// Says how many tokens of each input were too few for another period.
  void reportLeftovers() const;

  /// After `pump`, fewer if the model has ended.
  int64_t getNumTicks() const { return numTicks; }

private:
  /// Returns the number of ticks that the buffers hold.
  llvm::Expected<int64_t> allocate(int64_t minTicks);
  llvm::Error readBlock(int64_t ticks);
  /// Returns the number of ticks that ran.
  llvm::Expected<int64_t> runBlock(Instance &instance, int64_t ticks);
  llvm::Error printBlock(int64_t ticks);
  bool isPrinting() const {
    return options.outputs.empty() && !outputs.empty();
  }
  char *getOutputBuffer(size_t index) const {
    return static_cast<char *>(arguments[inputs.size() + index]);
  }

  const Model &model;
  const std::vector<NamedPort> &inputs, &outputs;
  const RunOptions &options;
  int64_t numTicks = 1;
  /// How many of them are this process's.
  int64_t ownTicks = 1;
  std::vector<std::unique_ptr<data::Reader>> readers;
  /// Null for an output that has no file.
  std::vector<std::unique_ptr<data::Writer>> writers;
  std::vector<std::unique_ptr<void, llvm::FreeDeleter>> buffers;
  std::vector<void *> arguments;
};

} // namespace forsyde::driver

#endif // FORSYDE_LIB_DRIVER_STREAMS_H
