//===- Jpeg.cpp - JPEG, through libjpeg-turbo -----------------------------===//

#include "ImageCodecs.h"
#include "LongJump.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/DataExtractor.h"

#include <array>
#include <jerror.h>
#include <jpeglib.h>

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

constexpr int kExifMarker = JPEG_APP0 + 1;

[[noreturn]] static void onJpegError(j_common_ptr codec) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  abandon(codec->err->msg_code == JWRN_JPEG_EOF ? "it is truncated"
                                                : message.data());
}

/// After most warnings, the library goes on with grey in place of lost pixels.
static void onJpegMessage(j_common_ptr codec, int level) {
  if (level < 0 && !llvm::is_contained({JWRN_EXTRANEOUS_DATA, JWRN_JFIF_MAJOR,
                                        JWRN_NOT_SEQUENTIAL},
                                       codec->err->msg_code))
    onJpegError(codec);
}

static jpeg_error_mgr *handleErrors(jpeg_error_mgr &errors) {
  jpeg_std_error(&errors);
  errors.error_exit = onJpegError;
  errors.emit_message = onJpegMessage;
  return &errors;
}

/// Exif's number from 1 to 8 for how the camera was held. Its data is a TIFF
/// file, whose first directory has entries of 12 bytes.
static unsigned readOrientation(jpeg_saved_marker_ptr marker) {
  constexpr uint16_t kOrientationTag = 0x112;
  for (; marker; marker = marker->next) {
    StringRef tiff(reinterpret_cast<const char *>(marker->data),
                   marker->data_length);
    if (!tiff.consume_front(StringRef("Exif\0\0", 6)))
      continue;
    // What lies beyond the data reads as zero.
    llvm::DataExtractor data(tiff, /*IsLittleEndian=*/tiff.starts_with("II"),
                             4);
    uint64_t at = 4;
    at = data.getU32(&at);
    for (unsigned count = data.getU16(&at); count > 0; --count, at += 12) {
      uint64_t tag = at, value = at + 8;
      if (data.getU16(&tag) == kOrientationTag)
        return data.getU16(&value);
    }
  }
  return 1;
}

/// Stores a row of the file where it lies in the upright image.
static void placeRow(llvm::ArrayRef<JSAMPLE> samples, int64_t row,
                     unsigned orientation, Image &image) {
  bool isTurned = orientation >= 5 && orientation <= 8;
  bool flipsX = llvm::is_contained({2, 3, 6, 7}, int(orientation));
  bool flipsY = llvm::is_contained({3, 4, 7, 8}, int(orientation));
  for (int64_t column = 0; !samples.empty(); ++column) {
    int64_t y = isTurned ? column : row, x = isTurned ? row : column;
    y = flipsY ? image.rows - 1 - y : y;
    x = flipsX ? image.columns - 1 - x : x;
    llvm::copy(samples.take_front(image.channels),
               &image.samples[((y * image.columns) + x) * image.channels]);
    samples = samples.drop_front(image.channels);
  }
}

Expected<Image> forsyde::data::decodeJpeg(PortFile &file, bool withSamples) {
  jpeg_decompress_struct codec = {};
  jpeg_error_mgr errors = {};
  codec.err = handleErrors(errors);
  llvm::scope_exit destroy([&] { jpeg_destroy_decompress(&codec); });
  Image image;
  std::vector<JSAMPLE> samples;
  std::optional<std::string> problem = attempt([&] {
    jpeg_create_decompress(&codec);
    jpeg_stdio_src(&codec, file.get());
    jpeg_save_markers(&codec, kExifMarker, UINT16_MAX);
    jpeg_read_header(&codec, TRUE);
    if (codec.num_components != 1 && codec.num_components != 3)
      abandon("it is neither grey nor RGB, but perhaps CMYK; convert it");
    unsigned orientation = readOrientation(codec.marker_list);
    image.rows = codec.image_height;
    image.columns = codec.image_width;
    image.channels = codec.num_components;
    if (orientation >= 5 && orientation <= 8)
      std::swap(image.rows, image.columns);
    if (!withSamples)
      return;
    jpeg_start_decompress(&codec);
    image.samples.resize(image.rows * image.columns * image.channels);
    samples.resize(codec.image_width * image.channels);
    for (int64_t row = 0; row < codec.image_height; ++row) {
      JSAMPROW start = samples.data();
      jpeg_read_scanlines(&codec, &start, 1);
      placeRow(samples, row, orientation, image);
    }
    jpeg_finish_decompress(&codec);
  });
  if (problem)
    return file.fail("cannot read the file as JPEG: " + *problem);
  return image;
}

Error forsyde::data::encodeJpeg(PortFile &file, const Image &image) {
  constexpr int kQuality = 95;
  jpeg_compress_struct codec = {};
  jpeg_error_mgr errors = {};
  codec.err = handleErrors(errors);
  llvm::scope_exit destroy([&] { jpeg_destroy_compress(&codec); });
  std::vector<JSAMPLE> samples(image.columns * image.channels);
  std::optional<std::string> problem = attempt([&] {
    jpeg_create_compress(&codec);
    jpeg_stdio_dest(&codec, file.get());
    codec.image_width = std::min<int64_t>(image.columns, INT32_MAX);
    codec.image_height = std::min<int64_t>(image.rows, INT32_MAX);
    codec.input_components = int(image.channels);
    codec.in_color_space = image.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&codec);
    jpeg_set_quality(&codec, kQuality, TRUE);
    jpeg_start_compress(&codec, TRUE);
    for (const uint16_t *from = image.samples.data();
         codec.next_scanline < codec.image_height;) {
      for (JSAMPLE &sample : samples)
        sample = (*from++ * 255 + image.white / 2) / image.white;
      JSAMPROW start = samples.data();
      jpeg_write_scanlines(&codec, &start, 1);
    }
    jpeg_finish_compress(&codec);
  });
  return problem ? file.fail("cannot write the image: " + *problem)
                 : file.close();
}
