"""Builds the CUDA driver in Emulator/, which runs kernels on the CPU."""

import fcntl
import functools
import os
import subprocess

from harness import ROOT

SOURCES = ROOT / "test/Integration/Emulator"
FOLDER = ROOT / "build/emulator"
# That of a process in which the emulator or AddressSanitizer found a fault.
FAULT_STATUS = 99
# GCC brings its AddressSanitizer along, so no further package is needed.
COMPILER = "g++"
# No memory of the device lies on the stack, and guarding that is slow.
FLAGS = """-std=gnu++17 -O2 -g1 -Wall -Werror -flto=auto -fno-exceptions
    -ffp-contract=off -fsanitize=address --param=asan-stack=0
    -shared -fPIC -fvisibility=hidden -Wl,-soname,libcuda.so.1"""


def build():
    """Does nothing if the driver is newer than its sources."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    driver, files = FOLDER / "libcuda.so.1", sorted(SOURCES.glob("*.cpp"))
    inputs = [*files, *SOURCES.glob("*.h"), ROOT / "lib/Runtime/Cuda/Cuda.h", __file__]
    with (FOLDER / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        newest = max(map(os.path.getmtime, inputs))
        if driver.exists() and driver.stat().st_mtime > newest:
            return
        includes = [f"-isystem{ROOT / path}" for path in ("include", "lib/Runtime")]
        command = [COMPILER, *FLAGS.split(), *includes, *files, "-o", "new.so"]
        subprocess.run(command, cwd=FOLDER, check=True)
        (FOLDER / "new.so").replace(driver)


@functools.cache
def get_environment():
    """The variables under which a new process takes the emulator for its GPU."""
    build()
    query = [COMPILER, "-print-file-name=libasan.so"]
    paths = [str(FOLDER), os.environ.get("LD_LIBRARY_PATH")]
    return {
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, paths)),
        # AddressSanitizer must be the first library of a process.
        "LD_PRELOAD": subprocess.check_output(query, text=True).strip(),
        # Python and the C compiler inherit this, and both leak. Recording the
        # stack of each allocation would make compiling a model much slower.
        "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0:quarantine_size_mb=16"
        f":allocator_may_return_null=1:exitcode={FAULT_STATUS}",
    }


@functools.cache
def has_own_sanitizer(program):
    """Clang's AddressSanitizer cannot share a process with that of GCC."""
    symbols = subprocess.check_output(["nm", "--dynamic", program], text=True)
    return "__asan_init" in symbols
