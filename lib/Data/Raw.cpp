//===- Raw.cpp - Tokens and samples without a header ----------------------===//

#include "Formats.h"
#include "Samples.h"

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

static const Element kByte = {Element::Unsigned, 1, {}};

/// A port whose tokens are the bytes of another's.
static Port getBytes(const Port &port) {
  return {port.description, kByte, {port.getTokenBytes(), 1}};
}

namespace {
/// Reads any token as so many samples of one byte, which need no scaling.
class TokenReader : public SampleReader {
public:
  explicit TokenReader(ByteStream bytes)
      : SampleReader(std::move(bytes), SampleType{kByte}, /*rate=*/0) {}

  FileShape getShape() const override { return {FileShape::Samples, {0}, {}}; }
  Error adopt(const Port &port) override {
    return SampleReader::adopt(getBytes(port));
  }
  Pace getPace() const override {
    Pace pace = SampleReader::getPace();
    pace.samples = 0;
    return pace;
  }
  std::string getFlaw() const override {
    return flaw.empty() ? "" : "it ends within a token";
  }
};
} // namespace

std::unique_ptr<Source> forsyde::data::openSamples(ByteStream stream,
                                                   const SampleType &type,
                                                   double rate) {
  return makeSource(
      std::make_unique<SampleReader>(std::move(stream), type, rate));
}

static Expected<std::unique_ptr<Source>> openRaw(ByteStream stream,
                                                 StringRef format) {
  std::optional<SampleType> type = SampleType::parse(format);
  if (!type)
    return makeSource(std::make_unique<TokenReader>(std::move(stream)));
  type->channels = 0;
  return openSamples(std::move(stream), *type, /*rate=*/0);
}

static Expected<std::unique_ptr<Writer>>
createRaw(const Destination &destination, const Port &port,
          StagedFiles &files) {
  std::optional<SampleType> type = SampleType::parse(destination.format);
  if (type) {
    Expected<SampleType> own = getSampleType(destination, port);
    if (!own)
      return own.takeError();
    if (type->isComplex && own->getNumbers() % 2 != 0)
      return makeFileError(destination.path,
                           port.description + ": " + destination.format +
                               " is complex, but the port has " +
                               port.element.str());
  }
  Expected<ByteStream> stream =
      ByteStream::create(destination.path, port.description, files);
  if (!stream)
    return stream.takeError();
  return std::make_unique<SampleWriter>(std::move(*stream),
                                        type ? port : getBytes(port),
                                        type.value_or(SampleType{kByte}));
}

const StreamFormat forsyde::data::kRawFormat = {openRaw, createRaw};
