//===- CsvRows.cpp - The cells of a table in text -------------------------===//

#include "CsvRows.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Regex.h"

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
using llvm::Twine;

static bool isLineEnd(char c) { return c == '\r' || c == '\n'; }

static void skipLine(StringRef &text) {
  text = text.drop_until(isLineEnd);
  text.consume_front("\r");
  text.consume_front("\n");
}

Expected<CsvRows> CsvRows::open(StringRef path, StringRef description) {
  Expected<PortFile> file =
      PortFile::open(path, description, /*mayBeEmpty=*/true);
  if (!file)
    return file.takeError();
  CsvRows rows(std::move(*file));
  // A large file is mapped, so it need not fit in memory.
  auto buffer = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
  if (!buffer)
    return rows.file.fail("cannot read the file: " +
                          buffer.getError().message());
  rows.buffer = std::move(*buffer);
  llvm::ArrayRef bytes(rows.buffer->getBufferStart(),
                       rows.buffer->getBufferSize());
  if (std::string utf8; llvm::hasUTF16ByteOrderMark(bytes) &&
                        llvm::convertUTF16ToUTF8String(bytes, utf8))
    rows.buffer = llvm::MemoryBuffer::getMemBufferCopy(utf8);
  rows.text = rows.buffer->getBuffer();
  rows.text.consume_front("\xEF\xBB\xBF");
  if (rows.text.contains('\0'))
    return rows.file.fail("the file is neither UTF-8 text nor UTF-16 with a "
                          "byte-order mark; save it as CSV in UTF-8");
  rows.findSeparator();
  return rows;
}

/// Takes the first separator that divides the first row of numbers. Commas and
/// spaces come last, since they also occur in and around the numbers.
void CsvRows::findSeparator() {
  for (char candidate : StringRef(";|\t, ")) {
    separator = candidate;
    rewind();
    bool isPadding = llvm::isSpace(separator);
    bool divides =
        !llvm::errorToBool(next()) &&
        (row.size() > 1 || (endsInSeparator && !isPadding)) &&
        llvm::none_of(row, [](const Cell &cell) {
          return cell.text.starts_with(",") || cell.text.ends_with(",");
        });
    // Without numbers, only the header can tell.
    divides |= row.empty() && header.size() > 1 && separator != ' ';
    rewind();
    if (divides)
      return;
  }
  separator = ',';
}

void CsvRows::rewind() {
  rest = text;
  // Excel's hint says no more than the numbers do.
  if (rest.ltrim('"').starts_with("sep="))
    skipLine(rest);
  header.clear();
  isFirstRow = true;
}

Error CsvRows::fail(const char *at, const Twine &problem) const {
  StringRef before = StringRef(text).take_front(at - text.begin());
  size_t line =
      1 + before.count('\n') + before.count('\r') - before.count("\r\n");
  size_t column = before.size() - before.find_last_of("\r\n");
  return file.fail(problem, ":" + Twine(line) + ":" + Twine(column));
}

Error CsvRows::scanCell() {
  auto isEnd = [&](char c) { return c == separator || isLineEnd(c); };
  auto isPadding = [&](char c) {
    return c == ' ' || (c == '\t' && separator != '\t');
  };
  rest = rest.drop_while(isPadding);
  const char *start = rest.data();
  if (!rest.consume_front("\"")) {
    StringRef cell = rest.take_until(isEnd);
    rest = rest.drop_front(cell.size());
    row.push_back({cell.trim(), start});
    return Error::success();
  }
  // A doubled quotation mark stands for itself, which only a name can need.
  do {
    rest = rest.drop_until([](char c) { return c == '"'; });
    if (!rest.consume_front("\""))
      return fail(start, "a quotation mark is not closed");
  } while (rest.consume_front("\""));
  row.push_back({StringRef(start + 1, rest.data() - start - 2).trim(), start});
  rest = rest.drop_while([&](char c) { return isPadding(c) && !isEnd(c); });
  if (!rest.empty() && !isEnd(rest.front()))
    return fail(start, "a quotation mark is misplaced");
  return Error::success();
}

Error CsvRows::scanRow() {
  row.clear();
  do {
    if (Error error = scanCell())
      return error;
  } while (rest.consume_front(StringRef(&separator, 1)));
  skipLine(rest);
  endsInSeparator =
      row.size() > 1 && row.back().text.empty() && separator != ' ';
  while (!row.empty() && row.back().text.empty())
    row.pop_back();
  return Error::success();
}

/// A spreadsheet's errors, such as `#N/A`, are values and not comments.
static bool startsWithComment(StringRef text) {
  text = text.ltrim(" \t");
  return text.consume_front("#") && (text.empty() || llvm::isSpace(text[0]));
}

/// Whether a cell starts as text does, as opposed to a value, good or bad.
static bool startsWithWord(const Cell &cell) {
  StringRef text = cell.text;
  return !text.empty() &&
         (llvm::isAlpha(text[0]) || text[0] == '_' ||
          !llvm::isASCII(text[0])) &&
         (llvm::any_of(text, llvm::isAlpha) ||
          llvm::none_of(text, llvm::isDigit)) &&
         !llvm::Regex("^(nan|inf|infinity|true|false|na|n/a|null|none)"
                      "([^a-z0-9_]|$)",
                      llvm::Regex::IgnoreCase)
              .match(text);
}

/// Whether a cell names a column. A remark such as `about 1.5` does not.
static bool isName(const Cell &cell) {
  return startsWithWord(cell) && !llvm::Regex("[0-9]\\.[0-9]").match(cell.text);
}

/// Moves from the top of the file to its header, if a title stands above that.
/// A title is rows of text that are narrower than the header, or that an empty
/// row sets off. Anything else might be the header itself, above a row of units
/// or of bad values.
Error CsvRows::skipTitle() {
  constexpr int kMaxTitleRows = 100;
  StringRef found = rest;
  size_t titleWidth = 0;
  bool isSetOff = false;
  for (int rows = 0; !rest.empty() && rows < kMaxTitleRows; ++rows) {
    StringRef start = rest;
    if (startsWithComment(rest)) {
      skipLine(rest);
      continue;
    }
    if (Error error = scanRow())
      return error;
    if (!row.empty() && !startsWithWord(row[0]))
      break;
    if (titleWidth > 0 && !row.empty() && llvm::all_of(row, isName) &&
        (row.size() > titleWidth ||
         (isSetOff && (row.size() == 1 || titleWidth != row.size()))))
      found = start;
    isSetOff = row.empty();
    titleWidth = std::max(titleWidth, row.size());
  }
  rest = found;
  return Error::success();
}

/// numpy.savetxt writes the header as a comment, just above the numbers.
void CsvRows::readHeaderFrom(StringRef comment) {
  llvm::SmallVector<StringRef> names;
  comment.take_until(isLineEnd).ltrim(" \t#").split(names, separator, -1,
                                                    /*KeepEmpty=*/false);
  if (names.size() < 2 || names.size() != row.size())
    return;
  for (StringRef name : names)
    header.push_back({name.trim(), name.begin()});
}

Error CsvRows::next() {
  if (isFirstRow)
    if (Error error = skipTitle())
      return error;
  const char *gap = nullptr;
  StringRef comment;
  while (!rest.empty()) {
    const char *start = rest.data();
    if (startsWithComment(rest)) {
      comment = rest;
      skipLine(rest);
      continue;
    }
    if (Error error = scanRow())
      return error;
    if (row.empty()) {
      if (!gap && (!isFirstRow || *start == '"'))
        gap = start;
      continue;
    }
    if (std::exchange(isFirstRow, false)) {
      if (llvm::all_of(row, isName)) {
        header = row;
        continue;
      }
      readHeaderFrom(comment);
    }
    // Skipping it might shift the rest of the signal by a tick.
    if (gap && row.size() == 1)
      return fail(gap, "a value is missing; in a single column, an empty line "
                       "is an empty cell");
    return Error::success();
  }
  row.clear();
  endsInSeparator = false;
  return Error::success();
}
