//===- Sound.cpp - WAV and FLAC -------------------------------------------===//

#include "Sound.h"
#include "forsyde/Support/SharedLibrary.h"

using namespace forsyde::data;

SoundLibrary forsyde::data::sndfile;

bool SoundLibrary::load() {
  forsyde::SharedLibrary find("libsndfile.so.1");
  return find(open, "sf_open_fd") && find(close, "sf_close") &&
         find(read, "sf_read_double") && find(write, "sf_write_int") &&
         find(command, "sf_command") && find(getError, "sf_error") &&
         find(describeError, "sf_strerror");
}

llvm::Expected<SoundHandle>
forsyde::data::openSoundHandle(const ByteStream &stream, int mode,
                               SoundLibrary::Info &info) {
  if (!sndfile.load())
    return stream.fail("sound files need libsndfile; install the package "
                       "libsndfile1, or libsndfile on other systems than "
                       "Debian and Ubuntu");
  SoundHandle file(sndfile.open(stream.getDescriptor(), mode, &info, 0),
                   sndfile.close);
  if (!file)
    return stream.fail(llvm::Twine("cannot ") +
                       (mode == SoundLibrary::kRead ? "read" : "write") +
                       " the file as sound: " + sndfile.describeError(nullptr));
  return file;
}

const StreamFormat forsyde::data::kSoundFormat = {openSound, createSound};
