//===- Samples.h - Sound and radio samples as tokens ------------*- C++ -*-===//
//
// A *sample* has one real or complex number for each channel. A token is one or
// several whole samples. Numbers are scaled so that the full scales of the
// file's type and the port's agree.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_DATA_SAMPLES_H
#define FORSYDE_LIB_DATA_SAMPLES_H

#include "ByteStream.h"

#include <algorithm>
#include <cmath>

namespace forsyde::data {

/// The integer nearest to `number` times `fullScale`, clipped to that scale. A
/// NaN is silence.
inline double quantize(double number, double fullScale) {
  return std::rint(std::clamp(std::isnan(number) ? 0 : number * fullScale,
                              -fullScale, fullScale - 1));
}

/// How a file stores a sample.
struct SampleType {
  /// Takes SigMF's names, such as `ci16_le`, and those without a byte order.
  static std::optional<SampleType> parse(llvm::StringRef name);
  /// SigMF's name, if it has one.
  std::string str() const;
  /// The real numbers of a sample.
  int64_t getNumbers() const { return channels * (isComplex ? 2 : 1); }
  FileShape getShape() const;

  Element number;
  bool isComplex = false;
  bool isBigEndian = false;
  /// 0 if it is up to the port.
  int64_t channels = 1;
};

/// The samples that a port's tokens are, in the port's own type.
llvm::Expected<SampleType> getSampleType(const Destination &destination,
                                         const Port &port);

/// The tokens of a port that a stream of samples fills.
class SampleReader : public StreamReader {
public:
  /// The samples are all that is left of the stream.
  SampleReader(ByteStream bytes, SampleType type, double rate);

  FileShape getShape() const override { return type.getShape(); }
  /// A token must be whole samples.
  llvm::Error adopt(const Port &port) override;
  int64_t getNumTicks() const override;
  Pace getPace() const override;
  int64_t getNumReady() const override;
  llvm::Expected<int64_t> readUpTo(char *tokens, int64_t ticks) override;
  std::optional<Element> stopScaling() override;
  llvm::Error skip(int64_t ticks) override;

protected:
  /// Reads the bytes of whole samples of `type`, and fewer only at the end.
  virtual llvm::Expected<int64_t> readBytes(char *bytes, int64_t count) {
    return stream.read(bytes, count);
  }

  SampleType type;
  /// The numbers of the whole stream, if that is known.
  std::optional<int64_t> length;

private:
  double rate;
  Element portNumber;
  int64_t tokenNumbers = 1;
  std::vector<char> scratch;
};

/// Writes a port's numbers as `type`.
class SampleWriter : public Writer {
public:
  SampleWriter(ByteStream stream, const Port &port, SampleType type);

  llvm::Error write(const char *tokens, int64_t ticks) override;
  llvm::Error finish() override { return stream.close(); }

protected:
  virtual llvm::Error writeBytes(llvm::StringRef bytes) {
    return stream.write(bytes);
  }

  ByteStream stream;
  SampleType type;

private:
  Element portNumber;
  int64_t tokenNumbers;
  std::vector<char> scratch;
};

/// The samples a second of an output, or 0 if nothing tells.
double getSampleRate(const Destination &destination, const Port &port,
                     const SampleType &type);
/// Asks for --rate.
llvm::Error refuseNoRate(llvm::StringRef path, const Port &port);

} // namespace forsyde::data

#endif // FORSYDE_LIB_DATA_SAMPLES_H
