//===- Streams.cpp - Data files through an instance -----------------------===//

#include "Streams.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/Process.h"

#include <chrono>
#include <cstdio>
#include <numeric>

using namespace forsyde;
using namespace forsyde::driver;
using namespace std::chrono_literals;
using llvm::Error;
using llvm::Expected;
using llvm::Twine;
using Clock = std::chrono::steady_clock;

std::string forsyde::driver::countTicks(int64_t ticks) {
  return llvm::itostr(ticks) + (ticks == 1 ? " tick" : " ticks");
}

Expected<InputFiles> forsyde::driver::openInputs(const Model &model,
                                                 const RunOptions &options) {
  InputFiles files;
  const NamedPort *first = nullptr;
  bool hasRates = model.hasRates();
  for (const NamedPort &port : model.getInputs()) {
    std::unique_ptr<data::Reader> &reader = files.readers.emplace_back();
    auto file = options.inputs.find(port.name);
    if (file == options.inputs.end())
      continue;
    const std::string &path = file->second;
    if (Error error = data::openReader(path, port).moveInto(reader))
      return error;
    int64_t ticks = reader->getNumTicks() / port.rate;
    std::string has = port.description + " has " + countTicks(ticks);
    if (port.rate != 1)
      has += " of " + llvm::itostr(port.rate) + " tokens";
    if (first && ticks != files.ticks && !hasRates)
      return data::makeFileError(path,
                                 has + ", but " + first->description + " has " +
                                     Twine(files.ticks.value_or(0)) + " in " +
                                     options.inputs.at(first->name));
    if (options.ticks > ticks)
      return data::makeFileError(path, has + ", but --ticks asks for " +
                                           Twine(options.ticks.value_or(0)));
    files.ticks = std::min(ticks, files.ticks.value_or(ticks));
    first = first ? first : &port;
  }
  if (options.ticks)
    files.ticks = options.ticks;
  return files;
}

namespace {
/// A line on a terminal that a long run keeps up to date.
class Progress {
public:
  Progress(int64_t total, bool isWanted)
      : total(total),
        isEnabled(isWanted && llvm::sys::Process::StandardErrIsDisplayed()) {}
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress() {
    if (isShown)
      llvm::errs() << "\r\033[K";
  }

  void update(int64_t done) {
    if (!isEnabled || Clock::now() < due)
      return;
    due = Clock::now() + 100ms;
    isShown = true;
    double share = static_cast<double>(done) / static_cast<double>(total);
    llvm::errs() << "\rforsyde: " << static_cast<int>(100 * share) << "% of "
                 << countTicks(total);
  }

private:
  int64_t total;
  bool isEnabled;
  bool isShown = false;
  Clock::time_point due = Clock::now() + 500ms;
};
} // namespace

Error Streams::openReaders() {
  if (Error error = checkNames(options.outputs, getNames(outputs), "output"))
    return error;
  Expected<InputFiles> given = openInputs(model, options);
  if (!given)
    return given.takeError();
  readers = std::move(given->readers);
  std::optional<int64_t> length = model.getLength();
  numTicks = given->ticks.value_or(length.value_or(1));
  ownTicks = numTicks = std::min(numTicks, length.value_or(kEndless));
  if (numTicks == kEndless && !options.outputs.empty())
    return refuse("only running the model tells how many ticks it has; give "
                  "--ticks to write files");
  return Error::success();
}

Error Streams::openWriters(
    llvm::function_ref<Expected<std::unique_ptr<data::Writer>>(
        llvm::StringRef, const NamedPort &, size_t)>
        open) {
  for (auto [i, port] : llvm::enumerate(outputs)) {
    std::unique_ptr<data::Writer> &writer = writers.emplace_back();
    auto file = options.outputs.find(port.name);
    if (file != options.outputs.end())
      if (Error error =
              open(file->second, port, inputs.size() + i).moveInto(writer))
        return error;
  }
  return Error::success();
}

Expected<int64_t> Streams::allocate(int64_t minTicks) {
  constexpr int64_t kBlockBytes = 16 << 20;
  int64_t tickBytes = 1;
  for (const NamedPort &port : llvm::concat<const NamedPort>(inputs, outputs))
    tickBytes += port.getTickBytes();
  int64_t ticks = kBlockBytes / tickBytes;
  // Each device needs a block of its own, of a few ticks to divide by.
  if (auto devices = static_cast<int64_t>(options.devices.size());
      devices > 1 && !options.mpi)
    ticks = devices * std::max<int64_t>(ticks, 4);
  ticks = std::max(std::min(ownTicks, ticks), minTicks);
  buffers.clear();
  arguments.clear();
  for (const NamedPort &port : llvm::concat<const NamedPort>(inputs, outputs)) {
    int64_t bytes = std::max<int64_t>(ticks * port.getTickBytes(), 1);
    buffers.emplace_back(std::calloc(bytes, 1));
    arguments.push_back(buffers.back().get());
    if (!arguments.back())
      return llvm::createStringError("out of memory: " + port.description +
                                     " needs " + Twine(bytes) + " bytes");
  }
  return ticks;
}

Error Streams::printBlock(int64_t ticks) {
  // What the model's own functions have printed comes first.
  std::fflush(stdout);
  // A line has a token of each output, or as few as their rates allow.
  int64_t lines = 0;
  for (const NamedPort &port : outputs)
    lines = std::gcd(lines, port.rate);
  for (int64_t line = 0; line < ticks * lines; ++line) {
    llvm::ListSeparator comma(",");
    for (auto [i, port] : llvm::enumerate(outputs))
      for (int64_t count = port.rate / lines, token = line * count;
           token < (line + 1) * count; ++token)
        data::printToken(llvm::outs() << comma, port,
                         getOutputBuffer(i) + (token * port.getTokenBytes()));
    llvm::outs() << '\n';
  }
  return flushStandardOutput();
}

Error Streams::readBlock(int64_t ticks) {
  for (auto [i, reader] : llvm::enumerate(readers))
    if (Error error = reader->read(static_cast<char *>(arguments[i]),
                                   ticks * inputs[i].rate))
      return error;
  return Error::success();
}

Error Streams::enterPart(Instance &instance, const ForSyDePart &part) {
  ownTicks = part.tickEnd - part.tickBegin;
  if (ownTicks == 0)
    return Error::success();
  for (auto [i, reader] : llvm::enumerate(readers)) {
    reader->narrow(instance.getBand(i));
    if (Error error =
            reader->skip((part.tickBegin - part.overlap) * inputs[i].rate))
      return error;
  }
  if (part.overlap == 0)
    return Error::success();
  if (Error error = allocate(part.overlap).takeError())
    return error;
  if (Error error = readBlock(part.overlap))
    return error;
  return instance.prime(arguments.data());
}

Expected<int64_t> Streams::runBlock(Instance &instance, int64_t ticks) {
  if (Error error = readBlock(ticks))
    return error;
  int64_t done = 0;
  // What ran before a failure is still worth seeing.
  Error failure = instance.run(ticks, arguments.data(), &done);
  if (Error error =
          llvm::joinErrors(isPrinting() ? printBlock(done) : Error::success(),
                           std::move(failure)))
    return error;
  for (auto [i, writer] : llvm::enumerate(writers))
    if (writer)
      if (Error error =
              writer->write(getOutputBuffer(i), done * outputs[i].rate))
        return error;
  return done;
}

Error Streams::pump(Instance &instance, bool showsProgress) {
  llvm::setBugReportMsg("forsyde: error: the model crashed while it ran; "
                        "forsyde check can say where\n");
  Expected<int64_t> capacity = allocate(1);
  if (!capacity)
    return capacity.takeError();
  // A model without outputs is there for what it prints.
  bool writesToTerminal =
      options.outputs.empty() && llvm::outs().is_displayed();
  Progress progress(ownTicks,
                    showsProgress && !writesToTerminal && ownTicks != kEndless);
  // Blocks grow while they are quick, so that slow ticks show progress too.
  int64_t block = std::min(*capacity, std::max<int64_t>(ownTicks / 100, 16));
  for (int64_t done = 0; done < ownTicks;) {
    int64_t ticks = std::min(block, ownTicks - done);
    Clock::time_point start = Clock::now();
    Expected<int64_t> ran = runBlock(instance, ticks);
    if (!ran)
      return ran.takeError();
    if (*ran < ticks) {
      numTicks = done + *ran;
      if (options.outputs.empty())
        break;
      return llvm::createStringError(
          "the model ended after " + countTicks(numTicks) +
          "; give --ticks=" + Twine(numTicks) + " to write its files");
    }
    if (Clock::now() - start < 250ms)
      block = std::min(*capacity, 4 * block);
    progress.update(done += ticks);
  }
  return Error::success();
}

void Streams::reportLeftovers() const {
  if (options.ticks || !model.hasRates())
    return;
  for (auto [port, reader] : llvm::zip_equal(inputs, readers)) {
    int64_t left = reader->getNumTicks() - (numTicks * port.rate);
    if (left == 0)
      continue;
    llvm::errs() << "forsyde: " << port.description << " has " << left
                 << (left == 1 ? " token" : " tokens") << " left, ";
    if (left < port.rate)
      llvm::errs() << "short of a period's " << port.rate << '\n';
    else
      llvm::errs() << "since another input has ended\n";
  }
}

Error Streams::finishWriters() {
  for (const std::unique_ptr<data::Writer> &writer : writers)
    if (writer)
      if (Error error = writer->finish())
        return error;
  return Error::success();
}
