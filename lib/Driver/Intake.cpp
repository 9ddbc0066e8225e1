//===- Intake.cpp - The inputs of a run, a block at a time ----------------===//

#include "Intake.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"

#include <cmath>

using namespace forsyde;
using namespace forsyde::driver;
using llvm::Error;
using llvm::Expected;
using llvm::Twine;

Expected<InputFiles> forsyde::driver::openInputs(Model &model,
                                                 const RunOptions &options) {
  if (Error error = model.openSources(options.inputs))
    return error;
  InputFiles files;
  // The first input whose length the others must have too.
  const NamedPort *first = nullptr;
  int64_t firstTicks = 0;
  for (const NamedPort &port : model.getInputs()) {
    std::unique_ptr<data::Reader> &reader = files.readers.emplace_back();
    auto file = options.inputs.find(port.name);
    if (file == options.inputs.end())
      continue;
    const std::string &path = file->second;
    if (Error error =
            model.getSource(port.name).openReader(port).moveInto(reader))
      return error;
    int64_t ticks = reader->getNumTicks();
    if (ticks != data::kUnknownLength)
      ticks /= port.rate;
    std::string has = port.description + " has " + countTicks(ticks);
    if (port.rate != 1)
      has += " of " + llvm::itostr(port.rate) + " tokens";
    if (!model.hasRates() && !reader->getPace().isStream) {
      if (first && ticks != firstTicks)
        return data::makeFileError(path, has + ", but " + first->description +
                                             " has " + Twine(firstTicks) +
                                             " in " +
                                             options.inputs.at(first->name));
      first = first ? first : &port;
      firstTicks = ticks;
    }
    if (options.ticks > ticks)
      return data::makeFileError(path, has + ", but --ticks asks for " +
                                           Twine(options.ticks.value_or(0)));
    files.ticks = std::min(ticks, files.ticks.value_or(ticks));
  }
  if (options.ticks)
    files.ticks = options.ticks;
  return files;
}

Error Block::allocate(const Model &model, int64_t ticks) {
  for (const NamedPort &port :
       llvm::concat<const NamedPort>(model.getInputs(), model.getOutputs())) {
    int64_t bytes = std::max<int64_t>(ticks * port.getTickBytes(), 1);
    buffers.emplace_back(std::calloc(bytes, 1));
    arguments.push_back(buffers.back().get());
    if (!arguments.back())
      return llvm::createStringError("out of memory: " + port.description +
                                     " needs " + Twine(bytes) + " bytes");
  }
  return Error::success();
}

Intake::Intake(std::vector<NamedPort> ports,
               std::vector<std::unique_ptr<data::Reader>> readers) {
  for (auto [port, reader] : llvm::zip_equal(ports, readers))
    inputs.push_back({std::move(port), std::move(reader)});
}

Expected<double> Intake::getTickRate(const std::map<std::string, double> &rates,
                                     bool makesVideo) const {
  const Input *first = nullptr;
  double tickRate = 0;
  for (const Input &input : inputs) {
    data::Pace pace = input.reader->getPace();
    if (auto given = rates.find(input.port.name); given != rates.end())
      pace.rate = given->second;
    if (pace.rate == 0)
      continue;
    if (pace.samples == 0)
      pace.samples = makesVideo ? 1 : data::countSamples(input.port);
    double samples = double(pace.samples) * double(input.port.rate);
    if (first && std::abs((pace.rate / samples) - tickRate) > 1e-9 * tickRate)
      return llvm::createStringError(llvm::formatv(
          "{0} has the rate {1}, but beside {2} the model needs {3}; resample "
          "it, or overrule its rate with --rate",
          input.port.description, llvm::format("%.9g", pace.rate),
          first->port.description, llvm::format("%.9g", tickRate * samples)));
    first = first ? first : &input;
    tickRate = pace.rate / samples;
  }
  return tickRate;
}

int64_t Intake::getMaxChannels() const {
  int64_t channels = 1;
  for (const Input &input : inputs)
    channels = std::max(channels, input.reader->getPace().channels);
  return channels;
}

bool Intake::isLive() const {
  return llvm::any_of(inputs, [](const Input &input) {
    return input.reader->getPace().isLive;
  });
}

Error Intake::skip(size_t input, int64_t ticks, const data::Band &band) {
  inputs[input].reader->narrow(band);
  return inputs[input].reader->skip(ticks * inputs[input].port.rate);
}

Expected<int64_t> Intake::read(Input &input, void *tokens, int64_t ticks) {
  int64_t wanted = ticks * input.port.rate;
  Expected<int64_t> count =
      input.reader->readUpTo(static_cast<char *>(tokens), wanted);
  if (!count)
    return count;
  input.tokensRead += *count;
  input.hasEnded = *count < wanted;
  return *count / input.port.rate;
}

Expected<int64_t> Intake::fill(Block &block, int64_t ticks) {
  for (const Input &input : inputs)
    ticks =
        input.hasEnded
            ? 0
            : std::min(ticks,
                       std::max<int64_t>(
                           input.reader->getNumReady() / input.port.rate, 1));
  for (auto [input, tokens] : llvm::zip(inputs, block.arguments))
    if (ticks != 0)
      if (Error error = read(input, tokens, ticks).moveInto(ticks))
        return error;
  return ticks;
}

Error Intake::probeEnds(Block &block) {
  for (auto [input, tokens] : llvm::zip(inputs, block.arguments))
    if (data::Pace pace = input.reader->getPace();
        pace.isStream && !pace.isLive && !input.hasEnded)
      if (Error error = read(input, tokens, 1).takeError())
        return error;
  return Error::success();
}

void forsyde::driver::warnOfFlaw(const NamedPort &port,
                                 const data::Reader &reader,
                                 int64_t tokensRead) {
  if (std::string flaw = reader.getFlaw(); !flaw.empty())
    llvm::WithColor::warning(llvm::errs(), "forsyde")
        << port.description << " gave " << tokensRead
        << (tokensRead == 1 ? " token" : " tokens") << ", but " << flaw << '\n';
}

void Intake::reportEnds(int64_t ticksRun) const {
  for (const auto &[port, reader, tokensRead, hasEnded] : inputs) {
    warnOfFlaw(port, *reader, tokensRead);
    int64_t length = hasEnded ? tokensRead : reader->getNumTicks();
    int64_t left = length - (ticksRun * port.rate);
    if (left == 0 ||
        (length == data::kUnknownLength && reader->getNumReady() == 0 &&
         tokensRead == ticksRun * port.rate))
      continue;
    llvm::errs() << "forsyde: " << port.description;
    if (length == data::kUnknownLength)
      llvm::errs() << " was not read to its end\n";
    else if (left < port.rate)
      llvm::errs() << " has " << left << (left == 1 ? " token" : " tokens")
                   << " left, short of a period's " << port.rate << '\n';
    else
      llvm::errs() << " has " << left << (left == 1 ? " token" : " tokens")
                   << " left, since another input has ended\n";
  }
}
