//===- SigMF.cpp - Radio samples beside their description -----------------===//
//
// NAME.sigmf-data has bare samples, and NAME.sigmf-meta their type and rate as
// JSON. Either name stands for both.
//
//===----------------------------------------------------------------------===//

#include "Formats.h"
#include "Samples.h"
#include "forsyde/Data/StagedFiles.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
using llvm::Twine;
namespace json = llvm::json;

static std::string getPath(StringRef path, StringRef kind) {
  return (path.rsplit('.').first + ".sigmf-" + kind).str();
}

/// Whether the samples are not all of the file beside the description.
static bool isNonConforming(const json::Object &root,
                            const json::Object &global) {
  auto hasHeader = [](const json::Value &capture) {
    const json::Object *fields = capture.getAsObject();
    return fields && fields->getNumber("core:header_bytes").value_or(0) != 0;
  };
  const json::Array *captures = root.getArray("captures");
  return global.get("core:dataset") ||
         global.getNumber("core:trailing_bytes").value_or(0) != 0 ||
         (captures && llvm::any_of(*captures, hasHeader));
}

/// LLVM's parser recurses, and has no limit of its own.
static bool isTooDeep(StringRef text) {
  constexpr int64_t kMaxDepth = 256;
  int64_t depth = 0;
  bool isInString = false;
  for (size_t at = 0; at < text.size() && depth <= kMaxDepth; ++at) {
    char c = text[at];
    at += c == '\\';
    isInString ^= c == '"';
    if (!isInString)
      depth += (c == '[' || c == '{') - (c == ']' || c == '}');
  }
  return depth > kMaxDepth;
}

static Expected<std::unique_ptr<Source>> openSigMF(ByteStream named,
                                                   StringRef /*format*/) {
  const std::string &path = named.getName(),
                    &description = named.getDescription();
  std::string meta = getPath(path, "meta");
  auto fail = [&](const Twine &problem) {
    return makeFileError(meta, description + ": " + problem);
  };
  auto buffer = llvm::MemoryBuffer::getFile(meta);
  if (!buffer)
    return fail("cannot open the file: " + buffer.getError().message());
  StringRef text = (*buffer)->getBuffer();
  text.consume_front("\xEF\xBB\xBF");
  if (isTooDeep(text))
    return fail("the JSON is nested too deeply");
  Expected<json::Value> root = json::parse(text);
  if (!root)
    return fail("the file is not JSON in UTF-8: " +
                llvm::toString(root.takeError()));
  const json::Object *all = root->getAsObject();
  const json::Object *global = all ? all->getObject("global") : nullptr;
  if (!global)
    return fail("the file has no object 'global'");

  StringRef name = global->getString("core:datatype").value_or("");
  std::optional<SampleType> type = SampleType::parse(name);
  if (!type)
    return fail("core:datatype must be a type such as cf32_le, not '" + name +
                "'");
  if (global->get("core:num_channels"))
    type->channels = global->getInteger("core:num_channels").value_or(0);
  if (type->channels < 1 || type->channels > INT32_MAX)
    return fail("core:num_channels must be a positive integer");
  double rate = global->getNumber("core:sample_rate").value_or(0);
  if (global->get("core:sample_rate") && !(rate > 0))
    return fail("core:sample_rate must be a positive number");
  if (isNonConforming(*all, *global))
    return fail("the dataset has another name, or bytes that are no samples; "
                "save it as a conforming recording");
  Expected<ByteStream> stream =
      ByteStream::open(getPath(path, "data"), description);
  if (!stream)
    return stream.takeError();
  return openSamples(std::move(*stream), *type, rate);
}

static Expected<std::unique_ptr<Writer>>
createSigMF(const Destination &destination, const Port &port,
            StagedFiles &files) {
  Expected<SampleType> type = getSampleType(destination, port);
  if (!type)
    return type.takeError();
  if (type->str().empty())
    type->number.bytes = sizeof(float);
  json::Object global{{"core:datatype", type->str()},
                      {"core:num_channels", type->channels},
                      {"core:version", "1.0.0"}};
  if (double rate = getSampleRate(destination, port, *type); rate > 0)
    global["core:sample_rate"] = rate;
  json::Value meta = json::Object{
      {"global", std::move(global)},
      {"captures", json::Array{json::Object{{"core:sample_start", 0}}}},
      {"annotations", json::Array()}};
  if (Error error = files.add(getPath(destination.path, "meta"),
                              llvm::formatv("{0:2}\n", meta).str()))
    return error;
  Expected<ByteStream> stream = ByteStream::create(
      getPath(destination.path, "data"), port.description, files);
  if (!stream)
    return stream.takeError();
  return std::make_unique<SampleWriter>(std::move(*stream), port, *type);
}

const StreamFormat forsyde::data::kSigMFFormat = {openSigMF, createSigMF};
