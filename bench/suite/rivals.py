"""The kinds of program that a model is compared with."""

import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from common import BENCH, call
from numpy.typing import NDArray

from .devices import Array, Cpu, Gpu
from .options import Options

Call = Callable[[], Array]


@dataclass(frozen=True)
class Setting:
    """Where, and on what, a workload's versions run."""

    options: Options
    device: Cpu
    sizes: dict[str, int]
    host_inputs: dict[str, NDArray[Any]]
    inputs: dict[str, Array]


class Rival(ABC):
    name: str
    # A slow rival runs only if the sizes are small, or if there is no other.
    is_slow = False

    @abstractmethod
    def is_available(self, options: Options) -> bool: ...

    @abstractmethod
    def prepare(self, setting: Setting) -> Call:
        """Compiles what it must. The call allocates its output, as a model's does."""


@dataclass
class Library(Rival):
    """On the CPU: a function of a module and the inputs."""

    name: str
    module: str
    function: Callable[..., Array]
    is_slow: bool = False

    def is_available(self, options: Options) -> bool:
        package = self.module.partition(".")[0]
        return not options.on_gpu and find_spec(package) is not None

    def prepare(self, setting: Setting) -> Call:
        return partial(self.function, import_module(self.module), **setting.inputs)


@dataclass
class Jax(Rival):
    """A function of the module `jax` and the inputs, which XLA compiles."""

    function: Callable[..., Array]
    name: str = "JAX"

    def is_available(self, options: Options) -> bool:
        return (options.jax or not options.on_gpu) and find_spec("jax") is not None

    def prepare(self, setting: Setting) -> Call:
        jax = import_module("jax")
        inputs = {k: jax.numpy.asarray(x) for k, x in setting.host_inputs.items()}
        traced = jax.jit(lambda arrays: self.function(jax, **arrays)).lower(inputs)
        return partial(traced.compile(), inputs)


@dataclass
class Halide(Rival):
    """On the CPU: gives the last `Func`, for an output that is like the inputs."""

    define: Callable[..., Any]
    scheduler: str
    parameters: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.name = f"Halide {self.scheduler}"

    def is_available(self, options: Options) -> bool:
        return not options.on_gpu and find_spec("halide") is not None

    def prepare(self, setting: Setting) -> Call:
        hl = import_module("halide")
        plugin = f"libautoschedule_{self.scheduler.lower()}.so"
        hl.load_plugin(str(next(Path(hl.__path__[0]).rglob(plugin))))
        first = next(iter(setting.inputs.values()))
        bounds = [(0, extent) for extent in reversed(first.shape)]
        images = {name: hl.ImageParam(hl.Float(32), 2, name) for name in setting.inputs}
        for name, image in images.items():
            image.set(hl.Buffer(setting.inputs[name]))
            image.set_estimates(bounds)
        output = self.define(hl, *reversed(first.shape), **images)
        output.set_estimates(bounds)

        pipeline, target = hl.Pipeline(output), hl.get_jit_target_from_environment()
        threads = {"parallelism": str(len(os.sched_getaffinity(0)))}
        parameters = hl.AutoschedulerParams(self.scheduler, threads | self.parameters)
        pipeline.apply_autoscheduler(target, parameters)
        pipeline.compile_jit(target)

        def run() -> Array:
            result = np.empty_like(first)
            pipeline.realize(hl.Buffer(result), target)
            return result

        return run


class Kernels:
    """The kernels of one .cu file, and CuPy."""

    def __init__(self, cupy: Any, cubin: Path) -> None:
        self.cupy = cupy
        self.find = cache(cupy.RawModule(path=str(cubin)).get_function)

    def launch(
        self, name: str, grid: tuple[int, ...], block: tuple[int, ...], *arguments: Any
    ) -> Array:
        """Returns the last argument, which is the output. An `int` is C's."""
        converted = (np.int32(a) if isinstance(a, int) else a for a in arguments)
        self.find(name)(grid, block, tuple(converted))
        return arguments[-1]


@dataclass
class CuPy(Rival):
    """On a GPU: a function that makes the call, of the module and the inputs."""

    name: str
    bind: Callable[..., Call]

    def is_available(self, options: Options) -> bool:
        return options.on_gpu

    def prepare(self, setting: Setting) -> Call:
        return self.bind(import_module("cupy"), **setting.inputs)


@dataclass
class Cuda(Rival):
    """On a GPU: a file, and a function of its `Kernels` and the inputs."""

    source: str
    function: Callable[..., Array]
    # The file gets these and the workload's sizes as macros.
    macros: dict[str, int | str] = field(default_factory=dict)
    name: str = "CUDA"

    def is_available(self, options: Options) -> bool:
        return options.on_gpu

    def build(self, options: Options, sizes: dict[str, int], arch: str) -> Path:
        """With nvcc's defaults, so that multiplications fuse with additions."""
        folder = Path(tempfile.mkdtemp())
        # nvcc's -D cannot take a list, since it splits at commas.
        lines = (f"#define {k} {v}\n" for k, v in (sizes | self.macros).items())
        (folder / "sizes.h").write_text("".join(lines))
        call(
            *(options.nvcc, "-cubin", "-std=c++17", f"-arch={arch}", "-I", folder),
            *(BENCH / self.source, "-o", folder / "kernels.cubin"),
        )
        return folder / "kernels.cubin"

    def prepare(self, setting: Setting) -> Call:
        gpu, arch = setting.device, setting.options.arch
        assert isinstance(gpu, Gpu)
        if arch == "native":
            arch = f"sm_{gpu.card.compute_capability}"
        kernels = Kernels(gpu.cupy, self.build(setting.options, setting.sizes, arch))
        return partial(self.function, kernels, **setting.inputs)


def spell_floats(numbers: NDArray[Any]) -> str:
    """An initialiser of C."""
    return "{" + ", ".join(f"{number:.9e}f" for number in numbers.ravel()) + "}"
