//===- Run.cpp - forsyde run ----------------------------------------------===//
//
// Compiles a model to a temporary library, and streams the data files through
// it: in this process alone, or as one rank of an MPI job.
//
//===----------------------------------------------------------------------===//

#include "Mpi.h"
#include "Streams.h"
#include "forsyde/Data/StagedFiles.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

using namespace forsyde;
using namespace forsyde::driver;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
using llvm::Twine;

namespace {
class Run {
public:
  Run(const ModelOptions &modelOptions, const RunOptions &options)
      : options(options), model(modelOptions), streams(model, options) {
    settings.target = modelOptions.target;
    settings.profile = options.profile;
  }

  Error runAlone();
  Error runAsRank(MpiJob &job);

private:
  Error open();
  Error instantiate();
  Error prepareRank(const MpiJob &job);
  Error openSharedOutputs(MpiJob &job, const ForSyDePart &part);
  void report();

  const RunOptions &options;
  forsyde_options settings = FORSYDE_OPTIONS_INIT;
  Model model;
  data::StagedFiles files;
  Streams streams;
  Instance instance;
};
} // namespace

Error Run::open() {
  if (Error error = model.load(&options.inputs))
    return error;
  return streams.openReaders();
}

Error Run::instantiate() {
  Expected<std::string> library = buildLibrary(model, settings.target, files);
  if (!library)
    return library.takeError();
  if (streams.getNumTicks() != kEndless)
    settings.expected_ticks = streams.getNumTicks();
  if (Error error =
          instance.create(*library, model.getOptions().name, settings))
    return error;
  for (const auto &[name, token] : model.getParameters())
    if (Error error = instance.set(name, token.data()))
      return error;
  return Error::success();
}

void Run::report() {
  llvm::errs() << "forsyde: ran " << countTicks(streams.getNumTicks()) << " on "
               << instance.getPlace() << '\n';
  streams.reportLeftovers();
  if (options.profile)
    instance.printProfile(llvm::errs());
}

Error Run::runAlone() {
  if (Error error = open())
    return error;
  if (Error error = streams.openWriters(
          [&](const data::Destination &destination, const NamedPort &port,
              size_t) { return data::openWriter(destination, port, files); }))
    return error;
  settings.devices = options.devices.data();
  settings.num_devices = static_cast<int64_t>(options.devices.size());
  if (Error error = instantiate())
    return error;
  if (Error error = streams.pump(instance))
    return error;
  if (Error error = streams.finishWriters())
    return error;
  if (Error error = files.commit())
    return error;
  if (!streams.isUnheard())
    report();
  return Error::success();
}

//===----------------------------------------------------------------------===//
// MPI
//===----------------------------------------------------------------------===//

Error Run::prepareRank(const MpiJob &job) {
  for (const auto &[port, path] : options.outputs)
    if (!llvm::sys::path::extension(path).equals_insensitive(".npy") ||
        model.getOptions().formats.count(port))
      return refuse("ranks can share only .npy files, so --mpi cannot write '" +
                    path + "'");
  if (Error error = open())
    return error;
  if (options.outputs.empty() && !model.getOutputs().empty())
    return refuse("--mpi prints no outputs; name their .npy files with -o");

  // Each rank has an equal share, so all take the same kind of target.
  if (!options.devices.empty()) {
    settings.target = FORSYDE_TARGET_GPU;
    settings.device = options.devices[job.localRank % options.devices.size()];
  } else if (settings.target == FORSYDE_TARGET_AUTO) {
    settings.target = FORSYDE_TARGET_CPU;
  }
  if (!llvm::sys::Process::GetEnv("OMP_NUM_THREADS"))
    settings.threads = job.numProcessors;
  return instantiate();
}

/// The first rank stages the files, and tells the others their names.
Error Run::openSharedOutputs(MpiJob &job, const ForSyDePart &part) {
  return streams.openWriters(
      [&](const data::Destination &destination, const NamedPort &port,
          size_t argument) -> Expected<std::unique_ptr<data::Writer>> {
        StringRef path = destination.path;
        std::string staged;
        if (job.rank == 0)
          if (Error error = files.add(path).moveInto(staged))
            return error;
        staged = job.broadcast(staged);
        if (job.rank != 0)
          files.adopt(staged);
        if (part.count > 1)
          if (Error error = job.checkShareable(path, staged))
            return error;
        return data::openSharedWriter(path, port, destination.ticks,
                                      {staged, part.tickBegin * port.rate,
                                       instance.getBand(argument),
                                       /*writesHeader=*/job.rank == 0});
      });
}

Error Run::runAsRank(MpiJob &job) {
  // One rank of each machine goes first. A mistake is then reported once, and
  // the others find the library in the cache.
  for (bool isFirstTurn : {true, false}) {
    if (isFirstTurn == (job.localRank == 0))
      if (Error error = prepareRank(job))
        return error;
    job.waitForAll();
  }
  std::string ticks = countTicks(streams.getNumTicks());
  if (std::string first = job.broadcast(ticks); first != ticks)
    return llvm::createStringError("rank " + Twine(job.rank) + " finds " +
                                   ticks + ", but rank 0 finds " + first);

  ForSyDePart part =
      instance.takePart(streams.getNumTicks(), job.rank, job.size);
  if (Error error = openSharedOutputs(job, part))
    return error;
  if (Error error = streams.enterPart(instance, part))
    return error;
  if (Error error = streams.pump(instance, /*showsProgress=*/job.rank == 0))
    return error;
  // A file gets its header, and then its name, once all of its data is there.
  if (job.rank != 0)
    if (Error error = streams.finishWriters())
      return error;
  job.waitForAll();
  if (job.rank == 0) {
    if (Error error = streams.finishWriters())
      return error;
    if (Error error = files.commit())
      return error;
    report();
  }
  job.leave();
  return Error::success();
}

Error forsyde::driver::run(const ModelOptions &modelOptions,
                           const RunOptions &options) {
  Run run(modelOptions, options);
  if (!options.mpi)
    return run.runAlone();
  Expected<MpiJob> job = MpiJob::join();
  return job ? run.runAsRank(*job) : job.takeError();
}
