//===- Intake.h - The inputs of a run, a block at a time --------*- C++ -*-===//

#ifndef FORSYDE_LIB_DRIVER_INTAKE_H
#define FORSYDE_LIB_DRIVER_INTAKE_H

#include "Model.h"

namespace forsyde::driver {

/// Memory for some ticks of each input, and then of each output.
struct Block {
  llvm::Error allocate(const Model &model, int64_t ticks);

  std::vector<void *> arguments;

private:
  std::vector<std::unique_ptr<void, llvm::FreeDeleter>> buffers;
};

/// Refers to nothing else, since a thread that waits for a pipe may outlive the
/// run.
class Intake {
public:
  Intake(std::vector<NamedPort> ports,
         std::vector<std::unique_ptr<data::Reader>> readers);

  /// The ticks of a second, or 0 if neither the data nor `rates` tell. The
  /// rate of a plain array counts its tokens if the run `makesVideo`, and
  /// otherwise its samples.
  llvm::Expected<double> getTickRate(const std::map<std::string, double> &rates,
                                     bool makesVideo) const;
  int64_t getMaxChannels() const;
  bool isLive() const;

  /// Moves an input to the first token of a part of the run.
  llvm::Error skip(size_t input, int64_t ticks, const data::Band &band);
  /// Reads up to `ticks`. Of a live input it takes what has come, but waits for
  /// one tick. Returns 0 only once an input has ended.
  llvm::Expected<int64_t> fill(Block &block, int64_t ticks);

  /// Looks at what follows the ticks that have run, in streams that are files.
  llvm::Error probeEnds(Block &block);
  /// Says what was wrong with the inputs' ends, and what did not run.
  void reportEnds(int64_t ticksRun) const;

private:
  struct Input {
    NamedPort port;
    std::unique_ptr<data::Reader> reader;
    int64_t tokensRead = 0;
    bool hasEnded = false;
  };
  /// Returns the whole ticks that there were.
  static llvm::Expected<int64_t> read(Input &input, void *tokens,
                                      int64_t ticks);

  std::vector<Input> inputs;
};

/// Tells the user if `reader` has come to an end that is damaged.
void warnOfFlaw(const NamedPort &port, const data::Reader &reader,
                int64_t tokensRead);

} // namespace forsyde::driver

#endif // FORSYDE_LIB_DRIVER_INTAKE_H
