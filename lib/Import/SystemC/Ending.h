//===- Ending.h - When a model's processes stop firing ----------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_ENDING_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_ENDING_H

#include "Network.h"

namespace forsyde::systemc {

/// The limit of a process that never stops.
constexpr int64_t kEndless = INT64_MAX;

struct Ending {
  /// The C++ that Headers/ending.hpp needs before it.
  std::string tables;
  /// The ticks after which the model ends, unless a function ends it sooner.
  int64_t ticks = kEndless;
  /// For each process, whether the model may go on after its inputs have ended.
  std::vector<bool> mayOverrun;
};

/// `limits` has, for each process, the firings after which it stops by itself,
/// and `mayStop` whether it can stop sooner.
Ending planEnding(const Network &network, std::vector<int64_t> limits,
                  const std::vector<bool> &mayStop, size_t numCounters);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_ENDING_H
