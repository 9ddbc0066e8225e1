"""Builds the versions of a model, and calls them through their C functions."""

import ctypes
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from common import call
from forsyde._library import _COptions
from numpy.typing import NDArray
from suite.devices import Array, Cpu
from suite.timing import TARGETS

from .models import Model

HERE = Path(__file__).resolve().parent
GCC = ["gcc", "-O3", "-march=native", "-ffp-contract=off", "-shared", "-fPIC"]
# These leave every feedback to take its ticks in order.
IN_ORDER = [
    "--pass-option=forsyde-solve-feedback:max-lanes=0",
    "--pass-option=plan-segment-feedback:max-lanes=0",
]


def build(model: Model, forsyde: Path, target: str, folder: Path) -> None:
    folder.mkdir()
    model.network.save(folder / "model.graphml")
    for name, flags in ("ours", []), ("in_order", IN_ORDER):
        flags = [*flags, "--target=cpu"] if target == "cpu" else flags
        library = folder / f"{name}.so"
        call(forsyde, "compile", folder / "model.graphml", *flags, "-o", library)
    if model.loop:
        macros = (f"-D{key}={value}" for key, value in model.macros.items())
        call(*GCC, *macros, HERE / "loops.c", "-o", folder / "loops.so")
    is_in_faust = model.loop in ("sos", "agc", "envelope")
    if is_in_faust and model.macros.get("CHANNELS", 1) == 1 and shutil.which("faust"):
        arguments = f"(({model.macros['SECTIONS']}))" if model.macros else ""
        source = f'import("models.lib"); process = {model.loop}{arguments};'
        (folder / "model.dsp").write_text(source)
        call(
            *("faust", "-lang", "c", "-I", HERE, folder / "model.dsp"),
            *("-o", folder / "generated.c"),
        )
        call(*GCC, "-I", folder, HERE / "faust.c", "-o", folder / "faust.so")


def bind_loop(
    library: Path, name: str, x: NDArray[Any], y: NDArray[Any]
) -> Callable[[], NDArray[Any]]:
    function = ctypes.CDLL(str(library))[name]
    arguments = ctypes.c_int64(len(x)), x.ctypes, y.ctypes

    def run() -> NDArray[Any]:
        function(*arguments)
        return y

    return run


class Running:
    """An instance of a compiled model, whose every call goes from `x` to `y`."""

    def __init__(
        self, library: Path, device: Cpu, x: Array, y: Array, threads: int = 0
    ) -> None:
        self.library, self.y = ctypes.CDLL(str(library)), y
        self.handle = ctypes.c_void_p()
        size, target = ctypes.sizeof(_COptions), TARGETS[device.target]
        options = _COptions(size=size, target=target, threads=threads)
        self.check(
            self.library.model_create(*map(ctypes.byref, (self.handle, options)))
        )
        addresses = (ctypes.c_void_p(device.get_address(array)) for array in (x, y))
        self.arguments = self.handle, ctypes.c_int64(len(x)), *addresses

    def check(self, status: int) -> None:
        if status != 0:
            self.library.model_error.restype = ctypes.c_char_p
            raise RuntimeError(self.library.model_error(self.handle).decode())

    def __call__(self) -> Array:
        self.check(self.library.model_run(*self.arguments))
        return self.y

    def restart(self) -> Array:
        """The output from the initial state, with what the runtime has learnt."""
        self.check(self.library.model_reset(self.handle))
        self.y.fill(0)
        return self()

    def __enter__(self) -> "Running":
        return self

    def __exit__(self, *_: object) -> None:
        self.library.model_destroy(self.handle)
