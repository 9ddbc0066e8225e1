//===- Sound.h - WAV and FLAC -----------------------------------*- C++ -*-===//
//
// libsndfile is under the LGPL, so it is loaded when a file needs it.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_DATA_SOUND_H
#define FORSYDE_LIB_DATA_SOUND_H

#include "Formats.h"
#include "Samples.h"

namespace forsyde::data {

/// The parts of <sndfile.h> that are used here.
struct SoundLibrary {
  struct Info {
    int64_t frames;
    int rate, channels, format, sections, isSeekable;
  };
  static constexpr int kRead = 0x10, kWrite = 0x20;
  static constexpr int kGetLog = 0x1001, kWriteHeader = 0x1060;
  static constexpr int kWav = 0x10000, kWavEx = 0x130000, kFlac = 0x170000;
  static constexpr int kPcm16 = 2, kPcm24 = 3, kPcm32 = 4, kPcmU8 = 5,
                       kFloat = 6, kDouble = 7, kMuLaw = 0x10, kALaw = 0x11;
  static constexpr int kEncodingMask = 0xFFFF, kContainerMask = 0xFFF0000;

  void *(*open)(int descriptor, int mode, Info *info, int closesDescriptor);
  int (*close)(void *file);
  int64_t (*read)(void *file, double *numbers, int64_t count);
  int64_t (*write)(void *file, const int32_t *numbers, int64_t count);
  int (*command)(void *file, int command, void *data, int size);
  int (*getError)(void *file);
  const char *(*describeError)(void *file);

  bool load();
};

using SoundHandle = std::unique_ptr<void, int (*)(void *)>;

/// Usable once a handle has been opened.
extern SoundLibrary sndfile;
llvm::Expected<SoundHandle> openSoundHandle(const ByteStream &stream, int mode,
                                            SoundLibrary::Info &info);

/// What passes to and from the library.
inline const Element kSoundNumber = {Element::Float, sizeof(double), {}};

llvm::Expected<std::unique_ptr<Source>> openSound(ByteStream stream,
                                                  llvm::StringRef format);
llvm::Expected<std::unique_ptr<Writer>>
createSound(const Destination &destination, const Port &port,
            StagedFiles &files);

} // namespace forsyde::data

#endif // FORSYDE_LIB_DATA_SOUND_H
