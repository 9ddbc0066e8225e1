"""Configures lit. CMake passes in its paths through lit.site.cfg.py."""

# lit defines `config` before it runs this file.
# ruff: noqa: F821

import ctypes
import os
import shlex
from pathlib import Path

import lit.formats


def has_gpu() -> bool:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    return (
        driver.cuInit(0) == 0
        and driver.cuDeviceGetCount(ctypes.byref(count)) == 0
        and count.value > 0
    )


source_dir = Path(config.forsyde_source_dir)
binary_dir = Path(config.forsyde_binary_dir)

config.name = "forsyde"
config.test_format = lit.formats.ShTest()
config.test_source_root = str(source_dir / "test")
config.test_exec_root = str(binary_dir / "test")
config.suffixes = [".c", ".graphml", ".ll", ".mlir", ".py", ".test"]
# pytest runs Integration, which must also work where there is no LLVM.
config.excludes = ["Fuzz", "Inputs", "Integration", "lit.cfg.py"]

config.substitutions += [
    ("%python", shlex.quote(config.python)),
    ("%cc", shlex.quote(config.cc)),
    ("%{source}", str(source_dir)),
    ("%{build}", str(binary_dir)),
]

path = [str(binary_dir / "bin"), config.llvm_tools_dir]
toolkit = Path(config.cuda_toolkit)
if toolkit.is_absolute():
    path.append(str(toolkit / "bin"))
    config.environment["CUDA_HOME"] = str(toolkit)
    config.substitutions.append(("%ptxas", shlex.quote(str(toolkit / "bin/ptxas"))))
    if (toolkit / "bin/ptxas").exists():
        config.available_features.add("ptxas")
config.environment["PATH"] = os.pathsep.join([*path, config.environment["PATH"]])

config.environment["FORSYDE_CACHE_DIR"] = str(binary_dir / "test/cache")

if has_gpu():
    config.available_features.add("gpu")
if "CUDA_VISIBLE_DEVICES" in os.environ:
    config.environment["CUDA_VISIBLE_DEVICES"] = os.environ["CUDA_VISIBLE_DEVICES"]
