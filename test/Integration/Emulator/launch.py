"""usage: launch.py BLOCKS THREADS

Runs the entry `kernel` of kernel.ptx on the array in data.npy, and saves it again.
"""

import ctypes
import sys
from pathlib import Path

import numpy as np

cuda = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    if status := getattr(cuda, name)(*arguments):
        sys.exit(f"{name} failed with status {status}")


def create(name, *arguments):
    handle = ctypes.c_void_p()
    call(name, ctypes.byref(handle), *arguments)
    return handle


blocks, threads = map(int, sys.argv[1:])
data = np.load("data.npy")
host, size = ctypes.c_void_p(data.ctypes.data), ctypes.c_size_t(data.nbytes)
call("cuInit", 0)
context = create("cuDevicePrimaryCtxRetain", 0)
call("cuCtxPushCurrent_v2", context)
module = create("cuModuleLoadDataEx", Path("kernel.ptx").read_bytes(), 0, None, None)
kernel = create("cuModuleGetFunction", module, b"kernel")
device = create("cuMemAlloc_v2", size)
parameters = (ctypes.c_void_p * 1)(ctypes.addressof(device))
call("cuMemcpyHtoDAsync_v2", device, host, size, None)
call("cuLaunchKernel", kernel, blocks, 1, 1, threads, 1, 1, 0, None, parameters, None)
call("cuMemcpyDtoHAsync_v2", host, device, size, None)
call("cuStreamSynchronize", None)
np.save("data.npy", data)
