//===- Driver.h - The forsyde program ---------------------------*- C++ -*-===//

#ifndef FORSYDE_DRIVER_DRIVER_H
#define FORSYDE_DRIVER_DRIVER_H

namespace forsyde {

/// Runs `forsyde compile` or `forsyde run`. Returns 0 when done, 1 for a
/// refused model or bad data, and 2 for wrong usage.
int runDriver(int argc, char **argv);

} // namespace forsyde

#endif // FORSYDE_DRIVER_DRIVER_H
