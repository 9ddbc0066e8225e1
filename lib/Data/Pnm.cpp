//===- Pnm.cpp - PBM, PGM, PPM and PAM ------------------------------------===//
//
// A file starts with `P` and a digit. P1, P2 and P3 are a bitmap, a grey and a
// colour image in decimal text, and P4, P5 and P6 the same in binary. Their
// headers go on with the width, the height and, unless it is a bitmap, the
// value of white. P7 is binary too, and its header has a keyword on each line.
//
//===----------------------------------------------------------------------===//

#include "ImageCodecs.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/MemoryBuffer.h"

#include <array>

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
using llvm::Twine;

/// PAM's names for pixels of one to four channels.
static constexpr std::array<llvm::StringLiteral, 4> kTupleTypes = {
    "GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA"};

static bool isLineEnd(char c) { return c == '\r' || c == '\n'; }

namespace {
class PnmParser {
public:
  PnmParser(const PortFile &file, StringRef bytes) : file(file), rest(bytes) {}

  Error parseHeader();
  /// Reads the samples, and makes sure that nothing follows them.
  Error parseRaster();

  Image image;

private:
  Error fail(const Twine &problem) const {
    return file.fail("cannot read the file as PNM: " + problem);
  }
  Error failAsTruncated() const { return fail("it is truncated"); }
  bool isBitmap() const { return format == '1' || format == '4'; }

  void skipSpaceAndComments();
  template <typename T>
  Error parseNumber(StringRef what, int64_t least, int64_t most, T &value);
  Error parseKeywords();
  Error parsePlainRaster();
  Error parseBinaryRaster();

  const PortFile &file;
  StringRef rest;
  /// The digit after the `P`.
  char format = 0;
};
} // namespace

void PnmParser::skipSpaceAndComments() {
  for (rest = rest.ltrim(); rest.starts_with("#");)
    rest = rest.drop_until(isLineEnd).ltrim();
}

template <typename T>
Error PnmParser::parseNumber(StringRef what, int64_t least, int64_t most,
                             T &value) {
  skipSpaceAndComments();
  if (rest.empty())
    return failAsTruncated();
  int64_t number = 0;
  if (rest.consumeInteger(10, number) || number < least || number > most)
    return fail(what + " must be an integer from " + Twine(least) + " to " +
                Twine(most));
  value = static_cast<T>(number);
  return Error::success();
}

Error PnmParser::parseKeywords() {
  std::string type;
  auto parseValue = [&](StringRef keyword) -> Error {
    if (keyword == "WIDTH")
      return parseNumber(keyword, 1, INT32_MAX, image.columns);
    if (keyword == "HEIGHT")
      return parseNumber(keyword, 1, INT32_MAX, image.rows);
    if (keyword == "DEPTH")
      return parseNumber(keyword, 1, kTupleTypes.size(), image.channels);
    if (keyword == "MAXVAL")
      return parseNumber(keyword, 1, UINT16_MAX, image.white);
    if (keyword != "TUPLTYPE")
      return rest.empty() ? failAsTruncated()
                          : fail("the header has an unknown keyword");
    StringRef line = rest.take_until(isLineEnd);
    rest = rest.drop_front(line.size());
    type += (type.empty() ? "" : " ") + line.trim().str();
    return Error::success();
  };
  image.white = 0;
  for (skipSpaceAndComments(); !rest.consume_front("ENDHDR");
       skipSpaceAndComments()) {
    StringRef keyword = rest.take_until(llvm::isSpace);
    rest = rest.drop_front(keyword.size());
    if (Error error = parseValue(keyword))
      return error;
  }
  rest = rest.ltrim(" \t\r");
  if (!image.columns || !image.rows || !image.channels || !image.white)
    return fail("the header needs WIDTH, HEIGHT, DEPTH and MAXVAL");

  // Unlike PBM, PAM's black and white is grey whose white is 1.
  StringRef alpha = type;
  std::string known =
      alpha.consume_front("BLACKANDWHITE") ? ("GRAYSCALE" + alpha).str() : type;
  if (!type.empty() && known != kTupleTypes[image.channels - 1])
    image.foreignType = type;
  return Error::success();
}

Error PnmParser::parseHeader() {
  if (!rest.consume_front("P") || rest.empty() || rest[0] < '1' ||
      rest[0] > '7')
    return fail("it does not start with one of P1 to P7");
  format = rest[0];
  rest = rest.drop_front();
  if (format == '7')
    return parseKeywords();
  image.channels = format == '3' || format == '6' ? 3 : 1;
  image.white = 1;
  if (Error error = parseNumber("the width", 1, INT32_MAX, image.columns))
    return error;
  if (Error error = parseNumber("the height", 1, INT32_MAX, image.rows))
    return error;
  return isBitmap()
             ? Error::success()
             : parseNumber("the value of white", 1, UINT16_MAX, image.white);
}

Error PnmParser::parsePlainRaster() {
  for (int64_t y = 0; y < image.rows; ++y) {
    for (int64_t i = 0; i < image.columns * image.channels; ++i) {
      uint16_t &sample = image.samples.emplace_back();
      // A bitmap's digits need no space between them, and 1 is black.
      skipSpaceAndComments();
      if (isBitmap() && rest.consume_front("0"))
        sample = 1;
      else if (isBitmap() && rest.consume_front("1"))
        sample = 0;
      else if (Error error = parseNumber("a sample", 0, image.white, sample))
        return error;
    }
  }
  skipSpaceAndComments();
  return Error::success();
}

Error PnmParser::parseBinaryRaster() {
  // Just one character ends the header, since a sample may look like a space.
  if (rest.starts_with("#"))
    rest = rest.drop_until(isLineEnd);
  if (!rest.empty() && !llvm::isSpace(rest[0]))
    return fail("the header does not end in white space");
  bool hasCRLF = rest.starts_with("\r\n");
  bool hasTrailingSpace = rest.starts_with(" \n");
  rest = rest.substr(1);

  bool isWide = image.white > 255;
  int64_t length = image.columns * image.channels;
  size_t rowBytes =
      isBitmap() ? llvm::divideCeil(length, 8) : length * (isWide ? 2 : 1);
  if (rest.size() / rowBytes < static_cast<size_t>(image.rows))
    return failAsTruncated();
  image.samples.reserve(image.rows * length);
  for (int64_t y = 0; y < image.rows; ++y, rest = rest.drop_front(rowBytes)) {
    const unsigned char *row = rest.bytes_begin();
    for (int64_t i = 0; i < length; ++i)
      image.samples.push_back(isBitmap() ? ~row[i / 8] >> (7 - i % 8) & 1
                              : isWide   ? row[2 * i] << 8 | row[2 * i + 1]
                                         : row[i]);
  }
  if (hasCRLF && !rest.empty())
    return fail("its line ends were changed to CR LF, as if it were text");
  if (hasTrailingSpace && !rest.empty() && rest.ltrim().empty())
    return fail("it has extra white space before or after its samples");
  if (*llvm::max_element(image.samples) > image.white)
    return fail("a sample is above the value of white, " + Twine(image.white));
  return Error::success();
}

Error PnmParser::parseRaster() {
  if (Error error = format <= '3' ? parsePlainRaster() : parseBinaryRaster())
    return error;
  rest = rest.ltrim();
  if (rest.empty())
    return Error::success();
  if (rest.size() > 1 && rest[0] == 'P' && llvm::isDigit(rest[1]))
    return refuseFrames(file);
  return fail("it is longer than its header says");
}

Expected<Image> forsyde::data::decodePnm(PortFile &file, bool withSamples) {
  auto buffer = llvm::MemoryBuffer::getFile(file.getPath(), /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
  if (!buffer)
    return file.fail("cannot read the file: " + buffer.getError().message());
  PnmParser parser(file, (*buffer)->getBuffer());
  if (Error error = parser.parseHeader())
    return error;
  if (withSamples)
    if (Error error = parser.parseRaster())
      return error;
  return std::move(parser.image);
}

Error forsyde::data::encodePnm(PortFile &file, const Image &image) {
  std::string bytes;
  if (StringRef(file.getPath()).ends_with_insensitive(".pam"))
    bytes = llvm::formatv(
        "P7\nWIDTH {}\nHEIGHT {}\nDEPTH {}\nMAXVAL {}\nTUPLTYPE {}\nENDHDR\n",
        image.columns, image.rows, image.channels, image.white,
        kTupleTypes[image.channels - 1]);
  else
    bytes = llvm::formatv("P{}\n{} {}\n{}\n", image.channels == 1 ? 5 : 6,
                          image.columns, image.rows, image.white);
  for (uint16_t sample : image.samples) {
    if (image.white > 255)
      bytes += static_cast<char>(sample >> 8);
    bytes += static_cast<char>(sample);
  }
  if (Error error = file.write(bytes))
    return error;
  return file.close();
}
