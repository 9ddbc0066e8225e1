//===- ByteStream.h - A file or a pipe, from start to end -------*- C++ -*-===//

#ifndef FORSYDE_LIB_DATA_BYTESTREAM_H
#define FORSYDE_LIB_DATA_BYTESTREAM_H

#include "forsyde/Data/DataFile.h"

namespace forsyde::data {

/// Has no buffer, so that nothing waits here on its way through a pipe. Its
/// errors name it and its port.
class ByteStream {
public:
  /// Does not wait for a FIFO's writer, who may be opening others first.
  static llvm::Expected<ByteStream> open(llvm::StringRef path,
                                         llvm::StringRef description);
  /// A pipe or a device is written at once, and a file is staged.
  static llvm::Expected<ByteStream>
  create(llvm::StringRef path, llvm::StringRef description, StagedFiles &files);
  ByteStream(ByteStream &&other) noexcept;
  ByteStream(const ByteStream &) = delete;
  ByteStream &operator=(const ByteStream &) = delete;
  ByteStream &operator=(ByteStream &&) = delete;
  ~ByteStream();

  const std::string &getName() const { return name; }
  const std::string &getDescription() const { return description; }
  int getDescriptor() const { return descriptor; }
  /// Whether it cannot be rewound, and may have to be waited for.
  bool isPipe() const { return pipe; }
  /// What can be read without waiting: of a file, all that is left.
  int64_t getReadyBytes() const;

  /// Waits for the first byte or the end, before others read the descriptor.
  void awaitWriter();
  /// Returns fewer than `count` only at the end.
  llvm::Expected<int64_t> read(char *bytes, int64_t count);
  /// Fails with ClosedPipe if nobody reads any more.
  llvm::Error write(llvm::StringRef bytes);
  /// Leaves a closed pipe for the first token to find, when the run can end.
  llvm::Error writeHeader(llvm::StringRef header) {
    return llvm::handleErrors(write(header), [](const ClosedPipe &) {});
  }
  /// Replaces the start of a file.
  llvm::Error rewrite(llvm::StringRef header);
  llvm::Error close();

  llvm::Error fail(const llvm::Twine &problem) const {
    return makeFileError(name, description + ": " + problem);
  }

private:
  ByteStream(llvm::StringRef name, llvm::StringRef description)
      : name(name), description(description) {}
  llvm::Error failToAccess(llvm::StringRef verb) const;
  void widenPipe() const;

  std::string name, description;
  int descriptor = -1;
  bool pipe = false, hasWriter = false;
};

/// A reader whose data may end anywhere.
class StreamReader : public Reader {
public:
  explicit StreamReader(ByteStream stream) : stream(std::move(stream)) {}

  /// What the header says of a token.
  virtual FileShape getShape() const = 0;
  /// Checks that the data can be the port's tokens. Must precede any reading.
  virtual llvm::Error adopt(const Port &port) = 0;
  llvm::Error read(char *tokens, int64_t ticks) final;
  std::string getFlaw() const override { return flaw; }

protected:
  ByteStream stream;
  std::string flaw;
};

/// Holds a reader, whose header has been read, until its port is known.
std::unique_ptr<Source> makeSource(std::unique_ptr<StreamReader> reader);

/// Whether `path` is `-`, a FIFO or a device.
bool isPipe(llvm::StringRef path);

} // namespace forsyde::data

#endif // FORSYDE_LIB_DATA_BYTESTREAM_H
