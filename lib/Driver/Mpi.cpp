//===- Mpi.cpp - This process as a rank of an MPI job ---------------------===//

#include "Mpi.h"

#include "forsyde/Data/DataFile.h"
#include "forsyde/Runtime/Processors.h"
#include "forsyde/Support/SharedLibrary.h"
#include "llvm/Support/Signals.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <linux/magic.h>
#include <sched.h>
#include <sys/vfs.h>
#include <thread>

using namespace forsyde::driver;

/// The name that Open MPI's library has had since version 3.
static constexpr const char *kLibrary = "libmpi.so.40";
/// MPI_THREAD_FUNNELED and MPI_COMM_TYPE_SHARED.
static constexpr int kFunneled = 1, kSameMachine = 0;

namespace {
/// Open MPI's handles are the addresses of its objects.
using Handle = void *;

struct Library {
  Handle world, byte, bitwiseOr, noInfo;
  int (*init)(int *argc, char ***argv, int wanted, int *provided);
  int (*finalize)();
  int (*abort)(Handle ranks, int status);
  int (*getRank)(Handle ranks, int *rank);
  int (*getSize)(Handle ranks, int *size);
  int (*split)(Handle ranks, int by, int key, Handle info, Handle *result);
  int (*broadcast)(void *data, int count, Handle type, int root, Handle ranks);
  int (*reduce)(const void *own, void *result, int count, Handle type,
                Handle operation, Handle ranks);
  int (*beginBarrier)(Handle ranks, Handle *request);
  int (*test)(Handle *request, int *isDone, void *status);

  bool load();
};
} // namespace

static Library mpi;
static bool isInJob = false;

bool Library::load() {
  // Its plug-ins look for its symbols.
  forsyde::SharedLibrary find(kLibrary, RTLD_GLOBAL);
  return find(world, "ompi_mpi_comm_world") && find(byte, "ompi_mpi_byte") &&
         find(bitwiseOr, "ompi_mpi_op_bor") &&
         find(noInfo, "ompi_mpi_info_null") && find(init, "MPI_Init_thread") &&
         find(finalize, "MPI_Finalize") && find(abort, "MPI_Abort") &&
         find(getRank, "MPI_Comm_rank") && find(getSize, "MPI_Comm_size") &&
         find(split, "MPI_Comm_split_type") && find(broadcast, "MPI_Bcast") &&
         find(reduce, "MPI_Allreduce") && find(beginBarrier, "MPI_Ibarrier") &&
         find(test, "MPI_Test");
}

/// Runs at exit, and so after the error has been printed. Not every launcher
/// would end the other ranks by itself.
static void abortJob(int status, void *) {
  if (!isInJob)
    return;
  llvm::sys::RunInterruptHandlers();
  std::fflush(nullptr);
  mpi.abort(mpi.world, status == 0 ? 1 : status);
}

/// A variable by which another launcher shows that this process is one of
/// several, as NAME=VALUE. Empty if there is none.
static std::string findOtherLauncher() {
  // Open MPI's own may run within a step of Slurm's.
  if (std::getenv("OMPI_COMM_WORLD_SIZE"))
    return "";
  // Sizes and then ranks, each with the value that a lone process has. Intel
  // MPI and MVAPICH use MPICH's Hydra, which sets the PMI_ and MPI_ ones.
  static constexpr std::pair<const char *, long> kSigns[] = {
      {"PMI_SIZE", 1},
      {"MPI_LOCALNRANKS", 1},
      {"MV2_COMM_WORLD_SIZE", 1},
      {"SLURM_STEP_NUM_TASKS", 1},
      {"PMI_ID", 0},
      {"PMIX_RANK", 0},
      {"PALS_RANKID", 0},
      {"ALPS_APP_PE", 0}};
  for (auto [name, alone] : kSigns)
    if (const char *value = std::getenv(name);
        value && std::strtol(value, nullptr, 10) > alone)
      return std::string(name) + "=" + value;
  return "";
}

llvm::Expected<MpiJob> MpiJob::join() {
  if (!mpi.load())
    return llvm::createStringError("--mpi needs Open MPI: " +
                                   llvm::Twine(dlerror()));
  // Starting MPI sets some of the variables.
  std::string launcher = findOtherLauncher();
  int provided = 0;
  mpi.init(nullptr, nullptr, kFunneled, &provided);
  isInJob = true;
  on_exit(abortJob, nullptr);
  MpiJob job;
  mpi.getRank(mpi.world, &job.rank);
  mpi.getSize(mpi.world, &job.size);
  // Under a launcher that it cannot talk to, Open MPI makes each process a job
  // of its own. Each would do all the work, and write the same files.
  if (job.size == 1 && !launcher.empty()) {
    job.leave();
    return llvm::createStringError(
        "this process is one of several (" + launcher +
        "), but Open MPI cannot reach the others through their launcher; start "
        "the job with Open MPI's mpirun, or with srun --mpi=pmix");
  }
  job.lookAround();
  return job;
}

void MpiJob::lookAround() {
  Handle machine = nullptr;
  mpi.split(mpi.world, kSameMachine, rank, mpi.noInfo, &machine);
  mpi.getRank(machine, &localRank);
  mpi.getSize(machine, &localSize);
  // A launcher may bind each rank to a core, to a socket or to nothing.
  cpu_set_t own{}, all{};
  sched_getaffinity(0, sizeof(own), &own);
  mpi.reduce(&own, &all, sizeof(own), mpi.byte, mpi.bitwiseOr, machine);
  int shared = std::min(CPU_COUNT(&all), forsydeReadCpuQuota(""));
  numProcessors = std::max(std::min(CPU_COUNT(&own), shared / localSize), 1);
}

/// The name of the file's file system, if that writes back whole pages from
/// each machine's own cache, and so may undo another machine's bytes.
static const char *findIncoherentFileSystem(const std::string &path) {
  struct statfs system{};
  if (statfs(path.c_str(), &system) != 0)
    return nullptr;
  // Older kernels' headers lack the numbers that are spelled out.
  switch (static_cast<uint32_t>(system.f_type)) {
  case NFS_SUPER_MAGIC:
    return "NFS";
  case SMB_SUPER_MAGIC:
  case 0xFF534D42:
  case 0xFE534D42:
    return "SMB";
  case AFS_SUPER_MAGIC:
  case AFS_FS_MAGIC:
    return "AFS";
  case V9FS_MAGIC:
    return "9P";
  case 0x65735546:
    return "a FUSE file system";
  default:
    return nullptr;
  }
}

llvm::Error MpiJob::checkShareable(llvm::StringRef path,
                                   const std::string &staged) const {
  // The ranks of one machine share its cache.
  const char *name = findIncoherentFileSystem(staged);
  if (localSize == size || !name)
    return llvm::Error::success();
  return data::makeFileError(
      path, "ranks on several machines cannot share a file on " +
                llvm::Twine(name) +
                ", where they would overwrite each other's bytes; write to a "
                "parallel file system such as Lustre, or keep the ranks on "
                "one machine");
}

void MpiJob::leave() {
  waitForAll();
  isInJob = false;
  mpi.finalize();
}

void MpiJob::waitForAll() {
  // MPI_Barrier would spin, on a processor that a busy rank could use.
  Handle request = nullptr;
  mpi.beginBarrier(mpi.world, &request);
  int isDone = 0;
  while (mpi.test(&request, &isDone, nullptr) == 0 && !isDone)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

std::string MpiJob::broadcast(std::string text) {
  int length = static_cast<int>(text.size());
  mpi.broadcast(&length, sizeof(length), mpi.byte, 0, mpi.world);
  text.resize(length);
  mpi.broadcast(text.data(), length, mpi.byte, 0, mpi.world);
  return text;
}
