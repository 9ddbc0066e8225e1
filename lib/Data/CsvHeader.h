//===- CsvHeader.h - What the top of a table says of its columns -*- C++
//-*-===//

#ifndef FORSYDE_LIB_DATA_CSVHEADER_H
#define FORSYDE_LIB_DATA_CSVHEADER_H

#include "CsvRows.h"

namespace forsyde::data {

/// Opens a table and reads its first row of numbers, if it has one. Refuses a
/// table whose top could be taken for what it is not.
llvm::Expected<CsvRows> openTable(llvm::StringRef path,
                                  llvm::StringRef description);

/// Puts the numbers of a struct in the order in which the header names them.
/// Refuses a header that names them only in part.
llvm::Error orderByHeader(const CsvRows &rows, std::vector<Scalar> &scalars);

} // namespace forsyde::data

#endif // FORSYDE_LIB_DATA_CSVHEADER_H
