//===- NpyHeader.h - What a .npy file says of its array ---------*- C++ -*-===//
//
// A file is a magic string, a version, a Python dictionary that gives the type,
// order and shape of an array, and then the array's memory.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_DATA_NPYHEADER_H
#define FORSYDE_LIB_DATA_NPYHEADER_H

#include "Formats.h"

namespace forsyde::data {

struct NpyHeader {
  /// A complex number is a record of `re` and `im`.
  Element element;
  bool isComplex = false;
  /// The offset and size of each number whose bytes are in reverse order.
  std::vector<std::pair<int64_t, int64_t>> swaps;
  bool isFortran = false;
  Shape shape;
  int64_t dataOffset = 0;
};

/// Also checks that the rest of the file is as long as the header says.
llvm::Expected<NpyHeader> readNpyHeader(PortFile &file);

/// All that comes before `ticks` tokens of the port.
/// It is padded to `minBytes`, so that it can replace a longer one.
std::string spellNpyHeader(const Port &port, int64_t ticks,
                           size_t minBytes = 0);

} // namespace forsyde::data

#endif // FORSYDE_LIB_DATA_NPYHEADER_H
