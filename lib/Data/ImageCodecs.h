//===- ImageCodecs.h - An image in a PNG, JPEG or PNM file ------*- C++ -*-===//

#ifndef FORSYDE_LIB_DATA_IMAGECODECS_H
#define FORSYDE_LIB_DATA_IMAGECODECS_H

#include "Formats.h"

namespace forsyde::data {

struct Image {
  FileShape getShape() const {
    return {FileShape::Image, {rows, columns, channels}, {}};
  }

  int64_t rows = 0;
  int64_t columns = 0;
  /// Grey, grey and alpha, RGB or RGBA.
  int64_t channels = 0;
  /// The sample that stands for full intensity.
  uint32_t white = 255;
  /// Row-major, with the channels of a pixel together.
  std::vector<uint16_t> samples;
  /// What the file calls its channels if they are none of those, such as CMYK.
  std::string foreignType;
};

/// These read a file's only image, or all of it but the samples.
llvm::Expected<Image> decodePng(PortFile &file, bool withSamples);
llvm::Expected<Image> decodeJpeg(PortFile &file, bool withSamples);
llvm::Expected<Image> decodePnm(PortFile &file, bool withSamples);

/// These write an image whose white is 255 or 65535, and close the file.
llvm::Error encodePng(PortFile &file, const Image &image);
llvm::Error encodeJpeg(PortFile &file, const Image &image);
llvm::Error encodePnm(PortFile &file, const Image &image);

/// The image that a token is. It has no rows if the port has fewer than two
/// axes, and then no channels either unless its elements are pixels.
llvm::Expected<Image> getLayout(llvm::StringRef path, const Port &port);
/// Refuses an image whose size does not suit the port and its layout.
llvm::Error checkImage(llvm::StringRef path, const Port &port,
                       const Image &layout, const Image &image);
/// Converts an image to the depth and the channels of `layout`.
void storeImage(const Image &image, const Image &layout, char *token);

/// Refuses a file of several images, and says how to give them instead.
llvm::Error refuseFrames(const PortFile &file);

} // namespace forsyde::data

#endif // FORSYDE_LIB_DATA_IMAGECODECS_H
