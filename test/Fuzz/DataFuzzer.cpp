//===- DataFuzzer.cpp - Any bytes as a .npy, .csv or image file -----------===//

#include "forsyde/Data/DataFile.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MathExtras.h"

using namespace forsyde::data;
using llvm::StringRef;

constexpr int64_t kMaxTokenBytes = 1 << 16;
constexpr int64_t kMaxTicks = 64;

static StringRef getExtension(StringRef bytes) {
  if (bytes.starts_with("\x93N"))
    return "npy";
  if (bytes.starts_with("\x89P"))
    return "png";
  return bytes.starts_with("P") ? "pnm" : "csv";
}

static void readTicks(StringRef path, const Port &port) {
  int64_t bytes = port.element.bytes;
  for (int64_t axis : port.shape)
    if (llvm::MulOverflow(bytes, axis, bytes))
      return;
  if (bytes > kMaxTokenBytes)
    return;
  llvm::consumeError(readToken(path, port).takeError());
  llvm::Expected<std::unique_ptr<Reader>> reader = openReader(path, port);
  if (!reader)
    return llvm::consumeError(reader.takeError());
  int64_t ticks = std::min((*reader)->getNumTicks(), kMaxTicks);
  std::vector<char> tokens(ticks * bytes);
  llvm::consumeError((*reader)->read(tokens.data(), ticks));
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  StringRef bytes(data, size);
  llvm::SmallString<64> path;
  int descriptor = -1;
  cantFail(llvm::errorCodeToError(llvm::sys::fs::createTemporaryFile(
      "fuzz", getExtension(bytes), descriptor, path)));
  llvm::FileRemover remover(path);
  llvm::raw_fd_ostream(descriptor, /*shouldClose=*/true) << bytes;
  llvm::Expected<FileShape> file = readShape(path, "input");
  if (!file) {
    llvm::consumeError(file.takeError());
    return 0;
  }

  const Element byte{Element::Unsigned, 1, {}}, real{Element::Float, 4, {}};
  const Element point{
      Element::Record, 8, {{"x", real, 0, {}}, {"y", byte, 4, {2}}}};
  const Element elements[] = {file->element,
                              byte,
                              real,
                              point,
                              {Element::Bool, 1, {}},
                              {Element::Signed, 8, {}},
                              {Element::Unsigned, 2, {}}};
  // The shapes that a model would take from this file.
  llvm::ArrayRef<int64_t> axes = file->shape;
  size_t one = axes.empty() ? 0 : 1;
  const Shape shapes[] = {axes, axes.drop_front(one), axes.drop_back(one)};
  // The length picks the port, so that most mutations stay with theirs.
  const Element &element = elements[size % std::size(elements)];
  if (element.bytes != 0)
    readTicks(path, {"input", element, shapes[size % std::size(shapes)]});
  if (file->element.bytes != 0)
    readTicks(path, {"input", file->element, shapes[1]});
  return 0;
}
