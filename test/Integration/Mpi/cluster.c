// Stands in for Open MPI as the first of two ranks, and for the file system.
// The test defines LOCAL_RANKS, the ranks on this machine, and FILE_SYSTEM.

#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

// NOLINTBEGIN(readability-identifier-naming)
char ompi_mpi_comm_world, ompi_mpi_byte, ompi_mpi_op_bor, ompi_mpi_info_null;

int MPI_Init_thread(void) { return 0; }
int MPI_Finalize(void) { return 0; }
int MPI_Comm_split_type(void) { return 0; }
int MPI_Bcast(void) { return 0; }
int MPI_Ibarrier(void) { return 0; }
int MPI_Abort(void *ranks, int status) { _exit(status); }
int MPI_Comm_rank(void *ranks, int *rank) { return *rank = 0; }

int MPI_Comm_size(void *ranks, int *size) {
  *size = ranks == &ompi_mpi_comm_world ? 2 : LOCAL_RANKS;
  return 0;
}

int MPI_Allreduce(const void *own, void *result, int count) {
  memcpy(result, own, count);
  return 0;
}

int MPI_Test(void *request, int *isDone) {
  *isDone = 1;
  return 0;
}
// NOLINTEND(readability-identifier-naming)

int statfs(const char *path, struct statfs *system) {
  *system = (struct statfs){.f_type = FILE_SYSTEM};
  return 0;
}
