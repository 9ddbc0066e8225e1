//===- CsvHeader.cpp - What the top of a table says of its columns --------===//

#include "CsvHeader.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
using llvm::Twine;

//===----------------------------------------------------------------------===//
// Where the numbers start
//===----------------------------------------------------------------------===//

static Error checkFirstRow(const CsvRows &rows) {
  const Cell &first = rows.row.front();
  if (first.text.empty() && rows.header.empty())
    return rows.fail(first.start,
                     "a value is missing; if this is the header of an index "
                     "column, as pandas writes one, save with index=False");
  // Otherwise the decimal commas of a single column might pass for separators.
  if (!rows.header.empty() && rows.header.size() != rows.row.size())
    return rows.fail(
        rows.header[0].start,
        "the header has " + Twine(rows.header.size()) +
            (rows.header.size() == 1 ? " name" : " names") +
            ", but the next row has " + Twine(rows.row.size()) + " values" +
            (rows.header.size() == 1
                 ? "; a title that has no header below it must start with "
                   "'# ', and a single column needs decimal points"
                 : ""));
  return Error::success();
}

/// pandas calls unnamed columns 0, 1, 2 and so on, and gives each of its floats
/// a decimal mark. Leaves `rows` anywhere.
static Error refuseNumberedColumns(CsvRows &rows) {
  if (!rows.header.empty() || rows.row.size() < 2)
    return Error::success();
  for (auto [i, cell] : llvm::enumerate(rows.row))
    if (cell.text != llvm::utostr(i))
      return Error::success();
  const char *start = rows.row[0].start;
  do {
    if (Error error = rows.next())
      return error;
  } while (!rows.row.empty() && llvm::none_of(rows.row, [](const Cell &cell) {
    return cell.text.find_first_of(".,") != StringRef::npos;
  }));
  if (rows.row.empty())
    return Error::success();
  return rows.fail(start, "this row may be a tick, or the header that pandas "
                          "gives to unnamed columns; save with header=False, "
                          "or write 0.0 for 0 if it is a tick");
}

Expected<CsvRows> forsyde::data::openTable(StringRef path,
                                           StringRef description) {
  Expected<CsvRows> rows = CsvRows::open(path, description);
  if (!rows)
    return rows;
  if (Error error = rows->next())
    return error;
  if (rows->row.empty())
    return rows;
  if (Error error = checkFirstRow(*rows))
    return error;
  if (Error error = refuseNumberedColumns(*rows))
    return error;
  rows->rewind();
  if (Error error = rows->next())
    return error;
  return rows;
}

//===----------------------------------------------------------------------===//
// The fields of a struct
//===----------------------------------------------------------------------===//

static std::string getName(const Cell &cell) {
  return llvm::json::isUTF8(cell.text) ? cell.text.str()
                                       : convertLatin1ToUTF8(cell.text);
}

/// The number that has just this name. Case matters only among equals.
static const Scalar *findScalar(llvm::ArrayRef<Scalar> scalars,
                                StringRef name) {
  const Scalar *found = nullptr;
  for (const Scalar &scalar : scalars)
    if (name == scalar.path || (!found && name.equals_insensitive(scalar.path)))
      found = &scalar;
  return found;
}

/// Whether a field's own name is among the words of a column's, as that of
/// `at.lat` is in `Lat (deg)`.
static bool mentions(StringRef name, const Scalar &scalar) {
  StringRef field = scalar.path;
  field = field.substr(field.rfind('.') + 1);
  auto isBoundary = [&](size_t at) {
    return at >= name.size() ||
           (llvm::isASCII(name[at]) && !llvm::isAlnum(name[at]));
  };
  for (size_t at = name.find_insensitive(field); at != StringRef::npos;
       at = name.find_insensitive(field, at + 1))
    if ((at == 0 || isBoundary(at - 1)) && isBoundary(at + field.size()))
      return true;
  return false;
}

Error forsyde::data::orderByHeader(const CsvRows &rows,
                                   std::vector<Scalar> &scalars) {
  if (rows.header.empty() || scalars.size() < 2 ||
      rows.header.size() % scalars.size() != 0)
    return Error::success();
  std::vector<Scalar> named;
  for (const Cell &cell :
       llvm::ArrayRef(rows.header).take_front(scalars.size()))
    if (const Scalar *scalar = findScalar(scalars, getName(cell)))
      named.push_back(*scalar);
  auto getPath = [](const Scalar &scalar) { return StringRef(scalar.path); };
  auto refuse = [&](const Cell &cell, const Twine &problem) {
    return rows.fail(cell.start,
                     problem + "; call the columns " +
                         llvm::join(llvm::map_range(scalars, getPath), ", ") +
                         ", in any order");
  };
  if (!named.empty()) {
    for (const Scalar &scalar : scalars)
      if (!llvm::is_contained(llvm::map_range(named, getPath), scalar.path))
        return refuse(rows.header[0], "the header names the field '" +
                                          named[0].path + "', but not '" +
                                          scalar.path + "'");
    scalars = named;
  }

  // Any other name leaves the order as it is, and so must not contradict it.
  for (auto [i, cell] : llvm::enumerate(rows.header)) {
    std::string name = getName(cell);
    const Scalar &own = scalars[i % scalars.size()];
    if (mentions(name, own))
      continue;
    for (const Scalar &other : scalars)
      if (mentions(name, other))
        return refuse(cell, "the column '" + name + "' would fill the field '" +
                                own.path + "', not '" + other.path + "'");
  }
  return Error::success();
}
