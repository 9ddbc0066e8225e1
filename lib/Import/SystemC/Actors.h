//===- Actors.h - One firing of each SDF actor, in C++ ----------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_ACTORS_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_ACTORS_H

#include "Frontend.h"

namespace forsyde::systemc {

inline bool isDelay(const Process &process) {
  return process.kind == Kind::Delay || process.kind == Kind::DelayN;
}

/// How the tokens that one port writes reach their readers.
struct Channel {
  enum Form : uint8_t {
    /// As they are.
    Plain,
    /// The vectors of a zip, whose lengths are its rates, as arrays.
    Packed,
    /// Tokens that own memory, in a queue for each reader. The signal has a
    /// byte for each, which only keeps the firings in order.
    Queued,
  };

  Form form = Plain;
  /// What functions see, and what the signal carries.
  const TokenType *type = nullptr, *carrier = nullptr;
  /// Of Queued.
  llvm::SmallVector<std::string, 0> queues = {};
};

struct Actor {
  const Callee *callee = nullptr;
  /// Its `init_val` or `in_vec`.
  const Constant *constant = nullptr;
  const Adapter *probe = nullptr;
  /// Whether its firings must all be made, in order and on the CPU.
  bool hasEffects = false;
  /// Whether a firing needs `old0`, ...: the outputs of the one before, or
  /// null.
  bool needsOutputs = false;
  /// Whether a firing needs `firing`: how many there have been.
  bool needsCount = false;
};

class Actors {
public:
  Actors(const Network &network, Frontend &frontend)
      : network(network), frontend(frontend), actors(network.processes.size()) {
  }

  /// Finds the types, functions and values, and what the functions do.
  mlir::LogicalResult analyze();

  const Actor &operator[](const Process &process) const {
    return actors[process.index];
  }
  /// What a signal carries for so many firings at `port`.
  Tokens getTokens(const Port &port, int64_t firings = 1) const {
    return {getChannel(port).carrier, firings * port.rate};
  }
  llvm::SmallVector<Tokens> getTokens(llvm::ArrayRef<Port> ports) const;
  const Channel &getChannel(const Port &port) const {
    return channels.at(port.source ? port.source : &port);
  }

  /// The statements of a firing of anything but a delay, over `in0`, ... and
  /// `out0`, ... To be called once for each process.
  std::string writeFiring(const Process &process) {
    return writeFiring(process, /*isProbe=*/false);
  }

private:
  mlir::LogicalResult findChannels();
  /// Gives packed form to the output of `zip`, if it can have it.
  mlir::LogicalResult pack(const Process &zip);
  mlir::LogicalResult addQueue(const Port &input);
  mlir::LogicalResult resolve(const Process &process);

  std::string writeFiring(const Process &process, bool isProbe);
  std::string writeComb(const Process &process, bool isProbe);
  /// Sets `sequel` to anything that happens after the tokens have left.
  std::string writeAction(const Process &process, bool isProbe,
                          std::string &sequel);
  /// Expressions for the vector of a firing's tokens, and for its only token.
  std::string readVector(const Port &input);
  std::string readToken(const Port &input);
  /// Likewise, statements that emit them.
  std::string emitVector(const Port &output, const llvm::Twine &vector);
  std::string emitToken(const Port &output, const llvm::Twine &token);

  const Network &network;
  Frontend &frontend;
  std::vector<Actor> actors;
  /// By the port that writes.
  llvm::DenseMap<const Port *, Channel> channels;
  llvm::DenseMap<const Port *, llvm::SmallVector<const Port *, 1>> readers;
  /// By the port that reads.
  llvm::DenseMap<const Port *, std::string> queues;
};

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_ACTORS_H
