"""--mpi under other launchers, and on file systems that machines share."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from graphs import Graph
from harness import MPIRUN

needs_mpi = pytest.mark.skipif(
    not shutil.which("mpirun"), reason="unsupported: there is no mpirun"
)
# A process that has no launcher stays on this machine, and starts no daemon.
ALONE = {
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self",
    "LSAN_OPTIONS": "detect_leaks=0",
}
X = np.arange(100, dtype=np.int32)
NFS, CIFS, LUSTRE = 0x6969, 0xFF534D42, 0x0BD00BD0


@pytest.fixture
def job(forsyde):
    g = Graph()
    g.output("y", g.map("int f(int x) { return 3 * x; }", g.input("x")))
    model, x = forsyde.write("m.graphml", g), forsyde.write("x.npy", X)
    return "run", "--mpi", model, "-i", f"x={x}", "-o", "y=y.npy"


def read_output(forsyde):
    return np.load(forsyde.folder / "y.npy").tolist()


@needs_mpi
@pytest.mark.parametrize(
    "variable", ["PMI_SIZE=2", "MV2_COMM_WORLD_SIZE=3", "SLURM_STEP_NUM_TASKS=16"]
)
def test_another_launcher_is_refused(forsyde, job, variable):
    message = forsyde.refuse(*job, env=ALONE | dict([variable.split("=")]))
    assert f"one of several ({variable})" in message
    assert "Open MPI's mpirun" in message


@needs_mpi
def test_one_task_of_another_launcher(forsyde, job):
    forsyde(*job, env=ALONE | {"PMI_SIZE": "1", "SLURM_NTASKS": "8"})
    assert read_output(forsyde) == (3 * X).tolist()


@needs_mpi
def test_mpirun_within_a_step_of_slurm(forsyde, job):
    command = *MPIRUN, "-x", "SLURM_STEP_NUM_TASKS=4", "-n", 1, forsyde.program
    forsyde.execute(*command, *job)
    assert read_output(forsyde) == (3 * X).tolist()


def make_cluster(forsyde, local_ranks, file_system):
    source, library = (
        Path(__file__).parent / "cluster.c",
        forsyde.folder / "libmpi.so.40",
    )
    flags = f"-DLOCAL_RANKS={local_ranks}", f"-DFILE_SYSTEM={file_system}"
    soname = f"-Wl,-soname,{library.name}"
    forsyde.execute("cc", "-shared", "-fPIC", soname, *flags, source, "-o", library)
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


@pytest.mark.parametrize(("file_system", "name"), [(NFS, "NFS"), (CIFS, "SMB")])
def test_machines_cannot_share_cached_pages(forsyde, job, file_system, name):
    forsyde.write("y.npy", b"the last result")
    message = forsyde.refuse(*job, env=make_cluster(forsyde, 1, file_system))
    assert "y.npy" in message
    assert f"several machines cannot share a file on {name}" in message


@pytest.mark.parametrize(("local_ranks", "file_system"), [(2, NFS), (1, LUSTRE)])
def test_files_that_ranks_can_share(forsyde, job, local_ranks, file_system):
    """The second rank does not exist, so the file ends after the first half."""
    forsyde(*job, env=make_cluster(forsyde, local_ranks, file_system))
    assert (forsyde.folder / "y.npy").read_bytes().endswith((3 * X[:50]).tobytes())
