"""The two places where a workload runs, behind one interface."""

import os
from importlib import import_module
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

# An array of NumPy's, CuPy's or JAX's.
Array = Any


class Cpu:
    target: Literal["cpu", "gpu"] = "cpu"

    def describe(self) -> str:
        return f"{len(os.sched_getaffinity(0))} CPU threads"

    def upload(self, array: NDArray[Any]) -> Array:
        return array

    def download(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def get_address(self, array: Array) -> int:
        return int(array.ctypes.data)

    def wait(self, result: Array = None) -> None:
        if hasattr(result, "block_until_ready"):
            result.block_until_ready()


class Gpu(Cpu):
    target = "gpu"

    def __init__(self) -> None:
        self.cupy = import_module("cupy")
        self.card = self.cupy.cuda.Device()
        # This starts the driver, which must not count as time to compile.
        self.card.synchronize()

    def describe(self) -> str:
        properties = self.cupy.cuda.runtime.getDeviceProperties(self.card.id)
        return str(properties["name"].decode())

    def upload(self, array: NDArray[Any]) -> Array:
        return self.cupy.asarray(array)

    def download(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.get() if hasattr(array, "get") else array)

    def get_address(self, array: Array) -> int:
        return int(array.data.ptr)

    def wait(self, result: Array = None) -> None:
        super().wait(result)
        self.card.synchronize()
