//===- DataFuzzer.cpp - Any bytes as a data file --------------------------===//

#include "forsyde/Data/DataFile.h"
#include "forsyde/Data/StagedFiles.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/Path.h"

using namespace forsyde::data;
using llvm::StringRef;

constexpr int64_t kMaxTokenBytes = 1 << 16;
constexpr int64_t kMaxTicks = 64;

static StringRef getExtension(StringRef bytes) {
  if (bytes.starts_with("\x93N"))
    return "npy";
  if (bytes.starts_with("\x89P"))
    return "png";
  if (bytes.starts_with("\xFF\xD8"))
    return "jpg";
  if (bytes.starts_with("RIFF"))
    return "wav";
  if (bytes.starts_with("YUV"))
    return "y4m";
  if (bytes.starts_with("{"))
    return "sigmf-meta";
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
  StagedFiles files;
  llvm::Expected<std::unique_ptr<Reader>> reader =
      cantFail(openSource(path, "", "input", files))->openReader(port);
  if (!reader)
    return llvm::consumeError(reader.takeError());
  int64_t ticks = std::min((*reader)->getNumTicks(), kMaxTicks);
  std::vector<char> tokens(ticks * bytes);
  llvm::consumeError((*reader)->readUpTo(tokens.data(), ticks).takeError());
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
  // A description of samples also serves as those.
  llvm::SmallString<64> samples = path;
  llvm::sys::path::replace_extension(samples, "sigmf-data");
  llvm::FileRemover samplesRemover(samples);
  std::ignore = llvm::sys::fs::create_hard_link(path, samples);
  StagedFiles files;
  auto source = llvm::expectedToOptional(openSource(path, "", "input", files));
  if (!source)
    return 0;
  llvm::Expected<FileShape> file = (*source)->getShape();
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
