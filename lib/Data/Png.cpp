//===- Png.cpp - PNG, through libpng --------------------------------------===//

#include "ImageCodecs.h"
#include "LongJump.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Errno.h"

#include <png.h>

#include <array>

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;

[[noreturn]] static void onPngError(png_structp /*png*/, const char *message) {
  abandon(message);
}

static void onPngWarning(png_structp /*png*/, const char * /*message*/) {}

/// libpng knows nothing of animation, and would give just the first frame. It
/// keeps only the chunk that counts the frames, as `readPng` asks.
static bool isAnimated(png_structp png, png_infop info) {
  png_unknown_chunkp control = nullptr;
  return png_get_unknown_chunks(png, info, &control) > 0 &&
         control->size >= 4 && png_get_uint_32(control->data) > 1;
}

static bool startsWithPng(std::FILE *file) {
  std::array<png_byte, 8> start{};
  return std::fread(start.data(), start.size(), 1, file) == 1 &&
         png_sig_cmp(start.data(), 0, start.size()) == 0;
}

static bool readPng(std::FILE *file, Image &image, bool withSamples,
                    bool &hasFrames) {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr,
                                           onPngError, onPngWarning);
  png_infop info = png_create_info_struct(png);
  llvm::scope_exit destroy(
      [&] { png_destroy_read_struct(&png, &info, nullptr); });
  return !attempt([&] {
    png_init_io(png, file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS,
                                reinterpret_cast<png_const_bytep>("acTL"), 1);
    // Expanding resolves palettes, transparency and samples under 8 bits.
    if (withSamples) {
      png_read_png(png, info, PNG_TRANSFORM_EXPAND, nullptr);
    } else {
      png_read_info(png, info);
      png_set_expand(png);
      png_read_update_info(png, info);
    }
    bool isWide = png_get_bit_depth(png, info) == 16;
    image.rows = png_get_image_height(png, info);
    image.columns = png_get_image_width(png, info);
    image.channels = png_get_channels(png, info);
    image.white = isWide ? 65535 : 255;
    hasFrames = isAnimated(png, info) || (withSamples && startsWithPng(file));
    if (!withSamples)
      return;
    image.samples.reserve(image.rows * image.columns * image.channels);
    for (png_bytep row : llvm::ArrayRef(png_get_rows(png, info), image.rows))
      for (int64_t i = 0; i < image.columns * image.channels; ++i)
        image.samples.push_back(isWide ? row[2 * i] << 8 | row[2 * i + 1]
                                       : row[i]);
  });
}

static bool writePng(std::FILE *file, const Image &image) {
  constexpr std::array kColorTypes = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA,
                                      PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr,
                                            onPngError, onPngWarning);
  png_infop info = png_create_info_struct(png);
  llvm::scope_exit destroy([&] { png_destroy_write_struct(&png, &info); });
  std::vector<png_byte> row;
  return !attempt([&] {
    bool isWide = image.white > 255;
    png_init_io(png, file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, info, image.columns, image.rows, isWide ? 16 : 8,
                 kColorTypes[image.channels - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    int64_t length = image.columns * image.channels;
    for (int64_t y = 0; y < image.rows; ++y) {
      row.clear();
      for (uint16_t value :
           llvm::ArrayRef(&image.samples[y * length], length)) {
        if (isWide)
          row.push_back(value >> 8);
        row.push_back(value & 255);
      }
      png_write_row(png, row.data());
    }
    png_write_end(png, info);
  });
}

Expected<Image> forsyde::data::decodePng(PortFile &file, bool withSamples) {
  Image image;
  bool hasFrames = false;
  if (!readPng(file.get(), image, withSamples, hasFrames))
    return file.fail("cannot read the file as PNG: " + (std::feof(file.get())
                                                            ? "it is truncated"
                                                            : libraryMessage));
  if (hasFrames)
    return refuseFrames(file);
  return image;
}

Error forsyde::data::encodePng(PortFile &file, const Image &image) {
  if (writePng(file.get(), image))
    return file.close();
  return file.fail("cannot write the image: " + (std::ferror(file.get())
                                                     ? llvm::sys::StrError()
                                                     : libraryMessage));
}
