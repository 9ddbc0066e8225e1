//===- Csv.cpp - Tables of numbers, a row a tick --------------------------===//

#include "ByteStream.h"
#include "CsvHeader.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
using llvm::Twine;

//===----------------------------------------------------------------------===//
// Numbers
//===----------------------------------------------------------------------===//

static bool isHalf(const Element &scalar) {
  return scalar.kind == Element::Float && scalar.bytes == 2;
}

/// Calls `action` with a value of the C++ type of a scalar, or with a `float`
/// for a half.
template <typename Action>
static auto withType(const Element &scalar, Action action) {
  int64_t bytes = scalar.bytes;
  if (scalar.kind == Element::Float)
    return bytes <= 4 ? action(0.0F) : bytes == 8 ? action(0.0) : action(0.0L);
  if (scalar.kind == Element::Signed)
    return bytes == 1   ? action(int8_t{})
           : bytes == 2 ? action(int16_t{})
           : bytes == 4 ? action(int32_t{})
                        : action(int64_t{});
  return bytes == 1   ? action(uint8_t{})
         : bytes == 2 ? action(uint16_t{})
         : bytes == 4 ? action(uint32_t{})
                      : action(uint64_t{});
}

template <typename T>
static std::errc parseAll(StringRef text, T &value) {
  if (!text.starts_with("+-"))
    text.consume_front("+");
  auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return end == text.end() ? error : std::errc::invalid_argument;
}

/// Returns what is wrong with the text, or nothing.
template <typename T>
static StringRef parseNumber(StringRef text, T &value) {
  if (parseAll(text, value) == std::errc())
    return {};
  std::string pointed = text.str();
  llvm::replace(pointed, ',', '.');
  text = pointed;
  if (parseAll(text, value) == std::errc())
    return {};
  // This holds every 64-bit integer. It lets `3.0` and `1e3` be integers, and
  // lets a float round to zero.
  long double wide = 0;
  std::errc error = parseAll(text, wide);
  if (error == std::errc::invalid_argument)
    return "is not a number";
  if (std::is_integral_v<T> && wide != std::trunc(wide))
    return "is not an integer";
  if (error != std::errc() || wide < std::numeric_limits<T>::lowest() ||
      wide > std::numeric_limits<T>::max())
    return "is out of range";
  value = static_cast<T>(wide);
  return {};
}

/// Stores a number, or returns what is wrong with it.
static std::string parseScalar(StringRef text, const Element &scalar,
                               char *to) {
  StringRef problem;
  if (scalar.kind == Element::Bool) {
    uint8_t number = text.equals_insensitive("true");
    bool isWord = number || text.equals_insensitive("false");
    if (!isWord && (!parseNumber(text, number).empty() || number > 1))
      problem = "is not 0, 1, false or true";
    *to = static_cast<char>(number);
  } else if (isHalf(scalar)) {
    double wide = 0;
    problem = parseNumber(text, wide);
    auto half = static_cast<_Float16>(wide);
    if (std::isfinite(wide) && std::isinf(float(half)))
      problem = "is out of range";
    std::memcpy(to, &half, sizeof(half));
  } else {
    problem = withType(scalar, [&](auto value) {
      StringRef result = parseNumber(text, value);
      std::memcpy(to, &value, sizeof(value));
      return result;
    });
  }
  if (problem.empty())
    return {};
  if (text.empty())
    return "a value is missing";
  std::string message = "'";
  llvm::raw_string_ostream os(message);
  os.write_escaped(text.take_front(40), /*UseHexEscapes=*/true);
  os << "' " << problem << "; the port takes " << scalar.str();
  if (text.count(',') + text.count('.') > 1)
    os << ", written without thousands separators";
  return message;
}

static void printScalars(llvm::raw_ostream &os, const Port &port,
                         llvm::ArrayRef<Scalar> scalars, const char *token) {
  llvm::ListSeparator comma(",");
  for (int64_t i = 0, e = getNumElements(port.shape); i < e; ++i) {
    for (const Scalar &scalar : scalars) {
      // The shortest text that reads back as the same number.
      std::array<char, 64> text{};
      char *end = withType(scalar.element, [&](auto value) {
        const char *at = token + (i * port.element.bytes) + scalar.offset;
        if (_Float16 half = 0; isHalf(scalar.element)) {
          std::memcpy(&half, at, sizeof(half));
          value = static_cast<decltype(value)>(half);
        } else {
          std::memcpy(&value, at, sizeof(value));
        }
        return std::to_chars(text.begin(), text.end(), value).ptr;
      });
      os << comma << StringRef(text.data(), end - text.data());
    }
  }
}

void forsyde::data::printToken(llvm::raw_ostream &os, const Port &port,
                               const char *token) {
  printScalars(os, port, getScalars(port.element), token);
}

static std::string countValues(size_t count) {
  return llvm::utostr(count) + (count == 1 ? " value" : " values");
}

Expected<std::vector<char>> forsyde::data::parseToken(StringRef text,
                                                      const Port &port) {
  auto fail = [&](const Twine &problem) {
    return llvm::createStringError(port.description + ": " + problem);
  };
  llvm::SmallVector<StringRef> values;
  text.split(values, ',');
  std::vector<Scalar> scalars = getScalars(port.element);
  size_t count = scalars.size() * getNumElements(port.shape);
  // One element stands for all.
  if (values.size() != count && values.size() != scalars.size())
    return fail("a token has " + countValues(count) + ", but '" + text +
                "' has " + Twine(values.size()));
  std::vector<char> token(port.getTokenBytes());
  for (size_t i = 0; i != count; ++i) {
    const Scalar &scalar = scalars[i % scalars.size()];
    std::string problem = parseScalar(
        values[i % values.size()].trim(), scalar.element,
        &token[i / scalars.size() * port.element.bytes + scalar.offset]);
    if (!problem.empty())
      return fail(problem);
  }
  return token;
}

//===----------------------------------------------------------------------===//
// Decimal marks
//===----------------------------------------------------------------------===//

namespace {
/// Either a point or a comma may be a file's decimal mark, and the other may
/// then group thousands. A file must show which it means.
class DecimalMark {
public:
  explicit DecimalMark(const CsvRows &rows) : rows(rows) {}

  Error add(const Cell &cell);
  Error finish() const;

private:
  const CsvRows &rows;
  /// The first number with a mark.
  Cell first{};
  char mark = 0;
  bool isCertain = false;
};
} // namespace

Error DecimalMark::add(const Cell &cell) {
  size_t at = cell.text.find_if([](char c) { return c == '.' || c == ','; });
  if (at == StringRef::npos)
    return Error::success();
  if (!mark) {
    first = cell;
    mark = cell.text[at];
    // Spreadsheets separate by semicolons just where the mark is a comma.
    isCertain = (mark == ',') == (rows.getSeparator() == ';');
  }
  if (cell.text[at] != mark)
    return rows.fail(cell.start, "'" + cell.text + "' and the earlier '" +
                                     first.text +
                                     "' differ in their decimal mark; write "
                                     "numbers without thousands separators");
  StringRef whole = cell.text.take_front(at).ltrim("+-");
  StringRef fraction = cell.text.drop_front(at + 1);
  isCertain = isCertain || whole.empty() || whole.size() > 3 ||
              whole[0] == '0' || fraction.size() != 3 ||
              !llvm::all_of(fraction, llvm::isDigit);
  return Error::success();
}

Error DecimalMark::finish() const {
  if (!mark || isCertain)
    return Error::success();
  return rows.fail(first.start,
                   "'" + first.text +
                       "' may have a decimal mark or a thousands separator; "
                       "save the file with commas between its values, decimal "
                       "points and no thousands separators");
}

//===----------------------------------------------------------------------===//
// Reading and writing
//===----------------------------------------------------------------------===//

static Expected<FileShape> readCsvShape(StringRef path, StringRef description,
                                        bool isOneToken) {
  Expected<CsvRows> file = openTable(path, description);
  if (!file)
    return file.takeError();
  CsvRows &rows = *file;
  size_t columns = rows.row.empty() ? rows.header.size() : rows.row.size();
  Shape shape = {static_cast<int64_t>(columns)};
  bool mayLackColumn = rows.endsInSeparator && rows.header.empty();
  int64_t numRows = 0;
  for (; isOneToken && !rows.row.empty(); ++numRows)
    if (Error error = rows.next())
      return error;
  if (numRows > 1)
    shape.insert(shape.begin(), numRows);
  return FileShape{FileShape::Table, shape, {}, mayLackColumn};
}

/// Whether the first line is 0,1 and so on.
static bool isNumbering(StringRef text) {
  size_t count = 0;
  for (StringRef value : llvm::split(text.split('\n').first, ','))
    if (value != llvm::utostr(count++))
      return false;
  return count > 1;
}

namespace {
class CsvReader : public Reader {
public:
  CsvReader(CsvRows rows, const Port &port)
      : rows(std::move(rows)), port(port), scalars(getScalars(port.element)) {}

  /// Goes through the file once, to count and check its rows.
  Error check();
  int64_t getNumTicks() const override { return numTicks; }
  Error read(char *tokens, int64_t ticks) override;
  Error skip(int64_t ticks) override;

private:
  Error parseRow(char *token);

  CsvRows rows;
  Port port;
  /// In the order of the columns.
  std::vector<Scalar> scalars;
  int64_t numTicks = 0;
};

class CsvWriter : public Writer {
public:
  CsvWriter(ByteStream file, const Port &port)
      : file(std::move(file)), port(port), scalars(getScalars(port.element)) {}

  Error write(const char *tokens, int64_t ticks) override {
    std::string text;
    llvm::raw_string_ostream os(text);
    for (int64_t tick = 0; tick < ticks; ++tick) {
      printScalars(os, port, scalars, tokens + tick * port.getTokenBytes());
      os << '\n';
    }
    // A first row of 0,1,2 above fractions would pass for pandas' header.
    auto isFloat = [](const Scalar &s) {
      return s.element.kind == Element::Float;
    };
    if (!text.empty() && std::exchange(isAtTop, false) &&
        llvm::any_of(scalars, isFloat) && isNumbering(text))
      text.insert(1, ".0");
    return file.write(text);
  }
  Error finish() override { return file.close(); }

private:
  ByteStream file;
  Port port;
  std::vector<Scalar> scalars;
  bool isAtTop = true;
};
} // namespace

/// For a row that is refused, and may be text that was meant for people.
static StringRef suggestComment(const CsvRows &rows) {
  bool hasWord = llvm::any_of(rows.row, [](const Cell &cell) {
    return llvm::count_if(cell.text, llvm::isAlpha) > 2;
  });
  return hasWord ? "; if the row is a title or a remark, start it with '# '"
                 : "";
}

/// The likely cause of a row that lacks a token's `count` values, if any.
static StringRef suggestColumns(const CsvRows &rows, size_t count) {
  if (rows.header.size() == count + 1)
    return "; if a column is an index, a time or a remark, leave it out";
  if (count == 1 && rows.row.size() == 2 && rows.getSeparator() == ',')
    return "; a single column needs decimal points";
  return suggestComment(rows);
}

Error CsvReader::parseRow(char *token) {
  size_t count = scalars.size() * getNumElements(port.shape);
  if (rows.row.size() != count)
    return rows.fail(rows.row[0].start, "a token has " + countValues(count) +
                                            ", but this row has " +
                                            Twine(rows.row.size()) +
                                            suggestColumns(rows, count));
  for (auto [i, cell] : llvm::enumerate(rows.row)) {
    const Scalar &scalar = scalars[i % scalars.size()];
    std::string problem = parseScalar(
        cell.text, scalar.element,
        token + i / scalars.size() * port.element.bytes + scalar.offset);
    if (!problem.empty())
      return rows.fail(cell.start,
                       problem + (numTicks == 0 ? suggestComment(rows) : ""));
  }
  return Error::success();
}

Error CsvReader::check() {
  std::vector<char> token(port.getTokenBytes());
  DecimalMark mark(rows);
  if (Error error = orderByHeader(rows, scalars))
    return error;
  for (; !rows.row.empty(); ++numTicks) {
    if (Error error = parseRow(token.data()))
      return error;
    for (const Cell &cell : rows.row)
      if (Error error = mark.add(cell))
        return error;
    if (Error error = rows.next())
      return error;
  }
  rows.rewind();
  return mark.finish();
}

Error CsvReader::read(char *tokens, int64_t ticks) {
  for (int64_t tick = 0; tick < ticks; ++tick) {
    if (Error error = rows.next())
      return error;
    if (Error error = parseRow(tokens + tick * port.getTokenBytes()))
      return error;
  }
  return Error::success();
}

Error CsvReader::skip(int64_t ticks) {
  for (int64_t tick = 0; tick < ticks; ++tick)
    if (Error error = rows.next())
      return error;
  return Error::success();
}

static Expected<std::unique_ptr<Reader>> openCsvReader(StringRef path,
                                                       const Port &port) {
  Expected<CsvRows> file = openTable(path, port.description);
  if (!file)
    return file.takeError();
  auto reader = std::make_unique<CsvReader>(std::move(*file), port);
  if (Error error = reader->check())
    return error;
  return reader;
}

static Expected<std::unique_ptr<Writer>> openCsvWriter(StringRef path,
                                                       const Port &port,
                                                       int64_t /*ticks*/,
                                                       StagedFiles &files) {
  Expected<ByteStream> file = ByteStream::create(path, port.description, files);
  if (!file)
    return file.takeError();
  return std::make_unique<CsvWriter>(std::move(*file), port);
}

const Format forsyde::data::kCsvFormat = {readCsvShape, openCsvReader,
                                          openCsvWriter};
