//===- Streams.h - Data files through an instance ---------------*- C++ -*-===//

#ifndef FORSYDE_LIB_DRIVER_STREAMS_H
#define FORSYDE_LIB_DRIVER_STREAMS_H

#include "Instance.h"
#include "Intake.h"

namespace forsyde::driver {

/// The length of a run that only the model or a pipe can end.
constexpr int64_t kEndless = data::kUnknownLength;

/// The data files of a run. While one block of ticks runs, other threads read
/// the next and write the one before.
class Streams {
public:
  Streams(Model &model, const RunOptions &options)
      : model(model), inputs(model.getInputs()), outputs(model.getOutputs()),
        options(options) {}

  /// Opens the inputs, which bounds the number of ticks.
  llvm::Error openReaders();
  /// Opens each output that has a file.
  llvm::Error openWriters(
      llvm::function_ref<llvm::Expected<std::unique_ptr<data::Writer>>(
          const data::Destination &, const NamedPort &port, size_t argument)>
          open);

  /// Moves the readers to a part of the run, and gives the instance its state.
  llvm::Error enterPart(Instance &instance, const ForSyDePart &part);
  /// Runs all the ticks, or those of that part.
  llvm::Error pump(Instance &instance, bool showsProgress = true);
  llvm::Error finishWriters();
  /// Says what of the inputs did not run, if the run was to take them all.
  void reportLeftovers() const;

  /// After `pump`, those that ran.
  int64_t getNumTicks() const { return numTicks; }
  /// Whether the run ended since nobody reads its only output any more.
  bool isUnheard() const {
    return hasClosedPipe && options.outputs.size() == 1;
  }

private:
  int64_t getBlockTicks() const;
  llvm::Error write(const Block &block, int64_t ticks);
  llvm::Error print(const Block &block, int64_t ticks);
  llvm::Error noteClosedPipe(llvm::Error error);
  /// Follows a run of fewer ticks than were planned.
  llvm::Error endEarly(int64_t ticks, bool hasModelEnded);
  bool isPrinting() const {
    return options.outputs.empty() && !outputs.empty();
  }
  char *getOutput(const Block &block, size_t index) const {
    return static_cast<char *>(block.arguments[inputs.size() + index]);
  }

  Model &model;
  const std::vector<NamedPort> &inputs, &outputs;
  const RunOptions &options;
  int64_t numTicks = 1;
  /// How many of them are this process's.
  int64_t ownTicks = 1;
  double tickRate = 0;
  std::shared_ptr<Intake> intake;
  /// Null for an output that has no file.
  std::vector<std::unique_ptr<data::Writer>> writers;
  bool hasClosedPipe = false;
  /// Whether the inputs were read as far as they go together.
  bool hasReadAll = false;
};

} // namespace forsyde::driver

#endif // FORSYDE_LIB_DRIVER_STREAMS_H
