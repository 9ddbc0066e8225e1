//===- Streams.cpp - Data files through an instance -----------------------===//

#include "Streams.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/Process.h"

#include <chrono>
#include <csignal>
#include <cstdio>
#include <future>
#include <numeric>
#include <thread>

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

/// A live input has no end of its own, so Ctrl-C ends it and the outputs are
/// finished. A second signal has its usual effect.
class Interruption {
public:
  explicit Interruption(bool isWanted) : isEnabled(isWanted) {
    struct sigaction action = {};
    action.sa_handler = [](int) {
      hasCome = true;
      restore();
    };
    action.sa_flags = SA_RESTART;
    for (size_t i = 0; isEnabled && i < kSignals.size(); ++i)
      sigaction(kSignals[i], &action, &usual[i]);
  }
  Interruption(const Interruption &) = delete;
  Interruption &operator=(const Interruption &) = delete;
  ~Interruption() {
    if (isEnabled)
      restore();
  }

  static inline std::atomic<bool> hasCome = false;

private:
  static void restore() {
    for (size_t i = 0; i < kSignals.size(); ++i)
      sigaction(kSignals[i], &usual[i], nullptr);
  }

  static constexpr std::array kSignals = {SIGINT, SIGTERM};
  static inline std::array<struct sigaction, kSignals.size()> usual;
  bool isEnabled;
};

/// The filling of a block by another thread. Nothing can wake that from a pipe,
/// so it owns what it uses and may be left behind.
class Reading {
public:
  Reading(const std::shared_ptr<Intake> &intake,
          const std::shared_ptr<Block> &block, int64_t ticks)
      : outcome(std::make_shared<Outcome>()) {
    std::packaged_task<void()> task([=, outcome = outcome] {
      outcome->error = llvm::joinErrors(
          std::move(outcome->error),
          intake->fill(*block, ticks).moveInto(outcome->ticks));
    });
    done = task.get_future();
    std::thread(std::move(task)).detach();
  }

  /// Gives 0 ticks at the end, or once the block is no longer wanted.
  Expected<int64_t> wait(const std::atomic<bool> &hasStopped) {
    while (!Interruption::hasCome && !hasStopped)
      if (done.wait_for(50ms) == std::future_status::ready)
        return outcome->error ? Expected<int64_t>(std::move(outcome->error))
                              : outcome->ticks;
    return 0;
  }

private:
  struct Outcome {
    ~Outcome() { llvm::consumeError(std::move(error)); }
    Error error = Error::success();
    int64_t ticks = 0;
  };
  std::shared_ptr<Outcome> outcome;
  std::future<void> done;
};
} // namespace

//===----------------------------------------------------------------------===//
// Opening
//===----------------------------------------------------------------------===//

template <typename T>
static T lookUp(const std::map<std::string, T> &map, const std::string &name) {
  auto found = map.find(name);
  return found == map.end() ? T() : found->second;
}

Error Streams::openReaders() {
  if (Error error = checkNames(options.outputs, getNames(outputs), "output"))
    return error;
  Expected<InputFiles> given = openInputs(model, options);
  if (!given)
    return given.takeError();
  if (Error error = model.scaleSamples(given->readers))
    return error;
  intake = std::make_shared<Intake>(inputs, std::move(given->readers));
  if (options.mpi && (intake->isLive() || given->ticks == kEndless))
    return refuse("--mpi needs files that state their length, and no pipes");
  std::optional<int64_t> length = model.getLength();
  numTicks = given->ticks.value_or(length.value_or(1));
  ownTicks = numTicks = std::min(numTicks, length.value_or(kEndless));
  if (numTicks == kEndless && !given->ticks && !options.outputs.empty())
    return refuse("only running the model tells how many ticks it has; give "
                  "--ticks to write files");
  bool makesVideo = llvm::any_of(options.outputs, [&](const auto &output) {
    return data::getFormat(output.second, lookUp(model.getOptions().formats,
                                                 output.first)) == "y4m";
  });
  return intake->getTickRate(options.rates, makesVideo).moveInto(tickRate);
}

Error Streams::openWriters(
    llvm::function_ref<Expected<std::unique_ptr<data::Writer>>(
        const data::Destination &, const NamedPort &, size_t)>
        open) {
  for (auto [i, port] : llvm::enumerate(outputs)) {
    std::unique_ptr<data::Writer> &writer = writers.emplace_back();
    if (!options.outputs.count(port.name))
      continue;
    data::Destination destination = {
        options.outputs.at(port.name),
        lookUp(model.getOptions().formats, port.name),
        llvm::checkedMul(numTicks, port.rate).value_or(kEndless),
        tickRate * double(port.rate),
        lookUp(options.rates, port.name),
        intake->getMaxChannels()};
    if (Error error =
            open(destination, port, inputs.size() + i).moveInto(writer))
      return error;
  }
  return Error::success();
}

Error Streams::enterPart(Instance &instance, const ForSyDePart &part) {
  ownTicks = part.tickEnd - part.tickBegin;
  if (ownTicks == 0)
    return Error::success();
  for (size_t i = 0; i < inputs.size(); ++i)
    if (Error error =
            intake->skip(i, part.tickBegin - part.overlap, instance.getBand(i)))
      return error;
  if (part.overlap == 0)
    return Error::success();
  Block block;
  if (Error error = block.allocate(model, part.overlap))
    return error;
  if (Error error = intake->fill(block, part.overlap).takeError())
    return error;
  return instance.prime(block.arguments.data());
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

Error Streams::print(const Block &block, int64_t ticks) {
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
                         getOutput(block, i) + (token * port.getTokenBytes()));
    llvm::outs() << '\n';
  }
  return flushStandardOutput();
}

/// The other outputs still get this block, and are then finished.
Error Streams::noteClosedPipe(Error error) {
  return llvm::handleErrors(std::move(error), [&](const data::ClosedPipe &) {
    hasClosedPipe = true;
  });
}

/// One program may read several of the outputs in step, so each has a thread.
Error Streams::write(const Block &block, int64_t ticks) {
  std::vector<std::future<Error>> all;
  for (size_t i = 0; i < writers.size(); ++i)
    if (writers[i])
      all.push_back(std::async(
          all.empty() ? std::launch::deferred : std::launch::async, [&, i] {
            return writers[i]->write(getOutput(block, i),
                                     ticks * outputs[i].rate);
          }));
  Error errors = Error::success();
  for (std::future<Error> &one : all)
    errors = llvm::joinErrors(std::move(errors), noteClosedPipe(one.get()));
  return errors;
}

Error Streams::finishWriters() {
  for (const std::unique_ptr<data::Writer> &writer : writers)
    if (writer)
      if (Error error = writer->finish())
        return error;
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Running
//===----------------------------------------------------------------------===//

int64_t Streams::getBlockTicks() const {
  constexpr int64_t kBlockBytes = 4 << 20;
  int64_t tickBytes = 1;
  for (const NamedPort &port : llvm::concat<const NamedPort>(inputs, outputs))
    tickBytes += port.getTickBytes();
  int64_t ticks = kBlockBytes / tickBytes;
  // Each device needs a block of its own, of a few ticks to divide by.
  if (auto devices = static_cast<int64_t>(options.devices.size());
      devices > 1 && !options.mpi)
    ticks = devices * std::max<int64_t>(2 * ticks, 4);
  return std::max<int64_t>(std::min({ownTicks, ticks, options.chunk}), 1);
}

Error Streams::endEarly(int64_t ticks, bool hasModelEnded) {
  numTicks = ticks;
  if (hasModelEnded && !options.outputs.empty())
    return llvm::createStringError(
        "the model ended after " + countTicks(ticks) +
        "; give --ticks=" + Twine(ticks) + " to write its files");
  if (options.mpi && !hasModelEnded)
    return llvm::createStringError("an input ends sooner than its header says");
  return Error::success();
}

Error Streams::pump(Instance &instance, bool showsProgress) {
  llvm::setBugReportMsg("forsyde: error: the model crashed while it ran; "
                        "forsyde check can say where\n");
  // A model without outputs is there for what it prints.
  bool writesToTerminal =
      options.outputs.empty() && llvm::outs().is_displayed();
  Progress progress(ownTicks,
                    showsProgress && !writesToTerminal && ownTicks != kEndless);
  Interruption interruption(intake->isLive());
  int64_t capacity = getBlockTicks();
  // Blocks grow while they are quick, so that slow ticks show progress too.
  int64_t size = std::min(capacity, std::max<int64_t>(ownTicks / 100, 16));
  auto block = std::make_shared<Block>(), other = std::make_shared<Block>();
  if (Error error = block->allocate(model, capacity))
    return error;
  if (ownTicks > 1)
    if (Error error = other->allocate(model, capacity))
      return error;

  // An idle input must not hold up the end of a run whose output has failed.
  std::atomic<bool> hasStopped = false;
  std::future<Error> writing;
  auto awaitWriting = [&] {
    return writing.valid() ? writing.get() : Error::success();
  };
  int64_t done = 0, ticks = 0, ran = 0;
  std::optional<Reading> reading;
  if (ownTicks != 0)
    reading.emplace(intake, block, std::min(size, ownTicks));
  while (reading && ran == ticks) {
    if (Error error = reading->wait(hasStopped).moveInto(ticks))
      return llvm::joinErrors(awaitWriting(), std::move(error));
    reading.reset();
    if ((ran = ticks) == 0)
      break;
    if (int64_t left = ownTicks - done - ticks; left != 0)
      reading.emplace(intake, other, std::min(size, left));

    Clock::time_point start = Clock::now();
    Error failure = instance.run(ticks, block->arguments.data(), &ran);
    // What ran before a failure is still worth seeing.
    if (Error error =
            llvm::joinErrors(isPrinting() ? print(*block, ran) : awaitWriting(),
                             std::move(failure)))
      return error;
    if (hasClosedPipe)
      break;
    if (!options.outputs.empty())
      writing = std::async(std::launch::async, [&, block, ran] {
        Error error = write(*block, ran);
        hasStopped = error || hasClosedPipe;
        return error;
      });
    if (Clock::now() - start < 250ms)
      size = std::min(capacity, 4 * size);
    progress.update(done += ran);
    if (reading)
      std::swap(block, other);
  }
  if (Error error = awaitWriting())
    return error;
  hasReadAll = (!options.ticks || done < ownTicks) && !Interruption::hasCome &&
               !hasClosedPipe && ran == ticks &&
               done < model.getLength().value_or(kEndless);
  if (done < ownTicks)
    if (Error error = endEarly(done, /*hasModelEnded=*/ran < ticks))
      return error;
  return hasReadAll && !options.mpi ? intake->probeEnds(*block)
                                    : Error::success();
}

void Streams::reportLeftovers() const {
  if (hasReadAll)
    intake->reportEnds(numTicks);
}
