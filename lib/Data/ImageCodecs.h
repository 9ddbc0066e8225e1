//===- ImageCodecs.h - PNG and PNM, through their libraries -----*- C++ -*-===//

#ifndef FORSYDE_LIB_DATA_IMAGECODECS_H
#define FORSYDE_LIB_DATA_IMAGECODECS_H

#include "Formats.h"

namespace forsyde::data {

struct Image {
  int64_t rows = 0;
  int64_t columns = 0;
  /// Grey, grey and alpha, RGB or RGBA.
  int64_t channels = 0;
  /// The sample that stands for full intensity.
  uint32_t white = 255;
  /// Row-major, with the channels of a pixel together.
  std::vector<uint16_t> samples;
};

/// Reads an image, or all of it but the samples.
llvm::Expected<Image> decodeImage(PortFile &file, bool withSamples);

/// Whether a file of this name can hold an image with so many channels.
bool canEncode(llvm::StringRef path, int64_t channels);
/// Writes an image whose white is 255 or 65535.
llvm::Error encodeImage(PortFile &file, const Image &image);

} // namespace forsyde::data

#endif // FORSYDE_LIB_DATA_IMAGECODECS_H
