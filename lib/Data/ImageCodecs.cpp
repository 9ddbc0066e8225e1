//===- ImageCodecs.cpp - PNG and PNM, through their libraries -------------===//
//
// Both libraries report an error by `longjmp`. So the functions that call them
// own nothing: what must be freed belongs to the caller of `attempt`.
//
//===----------------------------------------------------------------------===//

#include "ImageCodecs.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/Path.h"

#include <netpbm/pam.h>
#include <png.h>

#include <array>
#include <csetjmp>
#include <cstring>

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

// libnetpbm gives its handler no context.
static thread_local std::string libraryMessage;
static thread_local std::jmp_buf onLibraryError;

/// Returns whether `calls` ran to its end.
static bool attempt(llvm::function_ref<void()> calls) {
  pm_setusererrormsgfn([](const char *message) { libraryMessage = message; });
  pm_setjmpbuf(&onLibraryError);
  if (setjmp(onLibraryError) != 0) // NOLINT(modernize-avoid-setjmp-longjmp)
    return false;
  calls();
  return true;
}

[[noreturn]] static void onPngError(png_structp /*png*/, const char *message) {
  libraryMessage = message;
  std::longjmp(onLibraryError, 1); // NOLINT(modernize-avoid-setjmp-longjmp)
}

static void onPngWarning(png_structp /*png*/, const char * /*message*/) {}

static bool isPng(StringRef path) { return path.ends_with_insensitive(".png"); }

//===----------------------------------------------------------------------===//
// PNG
//===----------------------------------------------------------------------===//

static bool decodePng(std::FILE *file, Image &image, bool withSamples) {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr,
                                           onPngError, onPngWarning);
  png_infop info = png_create_info_struct(png);
  llvm::scope_exit destroy(
      [&] { png_destroy_read_struct(&png, &info, nullptr); });
  return attempt([&] {
    png_init_io(png, file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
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
    if (!withSamples)
      return;
    image.samples.reserve(image.rows * image.columns * image.channels);
    for (png_bytep row : llvm::ArrayRef(png_get_rows(png, info), image.rows))
      for (int64_t i = 0; i < image.columns * image.channels; ++i)
        image.samples.push_back(isWide ? row[2 * i] << 8 | row[2 * i + 1]
                                       : row[i]);
  });
}

static bool encodePng(std::FILE *file, const Image &image) {
  constexpr std::array kColorTypes = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA,
                                      PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr,
                                            onPngError, onPngWarning);
  png_infop info = png_create_info_struct(png);
  llvm::scope_exit destroy([&] { png_destroy_write_struct(&png, &info); });
  std::vector<png_byte> row;
  return attempt([&] {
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

//===----------------------------------------------------------------------===//
// PNM
//===----------------------------------------------------------------------===//

static bool decodePnm(std::FILE *file, Image &image, bool withSamples) {
  pam header{};
  tuple *row = nullptr;
  llvm::scope_exit destroy([&] { pnm_freepamrow(row); });
  return attempt([&] {
    pnm_readpaminit(file, &header, sizeof(header));
    image.rows = header.height;
    image.columns = header.width;
    image.channels = header.depth;
    image.white = header.maxval;
    if (!withSamples)
      return;
    row = pnm_allocpamrow(&header);
    for (int y = 0; y < header.height; ++y) {
      pnm_readpamrow(&header, row);
      for (tuple values : llvm::ArrayRef(row, header.width))
        llvm::append_range(image.samples, llvm::ArrayRef(values, header.depth));
    }
  });
}

static bool encodePnm(std::FILE *file, const Image &image, bool isPam) {
  constexpr std::array kTupleTypes = {"GRAYSCALE", "GRAYSCALE_ALPHA", "RGB",
                                      "RGB_ALPHA"};
  pam header{};
  header.size = header.len = sizeof(header);
  header.file = file;
  header.format = isPam                 ? PAM_FORMAT
                  : image.channels == 1 ? RPGM_FORMAT
                                        : RPPM_FORMAT;
  header.height = static_cast<int>(image.rows);
  header.width = static_cast<int>(image.columns);
  header.depth = image.channels;
  header.maxval = image.white;
  StringRef type = kTupleTypes[image.channels - 1];
  llvm::copy(type, header.tuple_type);

  tuple *row = nullptr;
  llvm::scope_exit destroy([&] { pnm_freepamrow(row); });
  return attempt([&] {
    pnm_writepaminit(&header);
    row = pnm_allocpamrow(&header);
    const uint16_t *next = image.samples.data();
    for (int y = 0; y < header.height; ++y) {
      for (int x = 0; x < header.width; ++x, next += header.depth)
        std::copy_n(next, header.depth, row[x]);
      pnm_writepamrow(&header, row);
    }
  });
}

//===----------------------------------------------------------------------===//
// Entry points
//===----------------------------------------------------------------------===//

Expected<Image> forsyde::data::decodeImage(PortFile &file, bool withSamples) {
  Image image;
  bool png = isPng(file.getPath());
  if (!(png ? decodePng : decodePnm)(file.get(), image, withSamples))
    return file.fail(
        llvm::Twine("cannot read the file as ") + (png ? "PNG: " : "PNM: ") +
        (std::feof(file.get()) ? "it is truncated" : libraryMessage.c_str()));
  if (image.channels > 4)
    return file.fail("the image has more than four channels");
  return image;
}

bool forsyde::data::canEncode(StringRef path, int64_t channels) {
  std::string extension = llvm::sys::path::extension(path).lower();
  return extension == ".png" || extension == ".pam" ||
         (channels == 1 && (extension == ".pnm" || extension == ".pgm")) ||
         (channels == 3 && (extension == ".pnm" || extension == ".ppm"));
}

Error forsyde::data::encodeImage(PortFile &file, const Image &image) {
  StringRef path = file.getPath();
  if (isPng(path)
          ? encodePng(file.get(), image)
          : encodePnm(file.get(), image, path.ends_with_insensitive(".pam")))
    return file.close();
  return file.fail("cannot write the image: " + (std::ferror(file.get())
                                                     ? llvm::sys::StrError()
                                                     : libraryMessage));
}
