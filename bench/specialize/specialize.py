"""The ray tracer on a GPU, general and specialised to its scene."""

import ctypes
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import BENCH, Tools, call, format_table
from numpy.typing import NDArray

MODEL = BENCH.parent / "examples/raytracer/raytracer.graphml"
HEIGHT, WIDTH, FRAMES, RUNS = 1080, 1920, 4, 11
GPU = 2

VEC = np.dtype([(axis, "f4") for axis in "xyz"])
SPHERE = np.dtype(
    [("centre", VEC), ("radius", "f4"), ("colour", VEC), ("mirror", "f4")]
)
SCENE = np.dtype(
    [(name, "i4") for name in ("sphere_count", "light_count", "reflections")]
    + [("spheres", SPHERE, 100), ("lights", [("position", VEC), ("colour", VEC)], 4)]
)


def make_scene(count: int, on_floor: bool) -> NDArray[Any]:
    """Spheres of three sizes on the floor, or of any size at any height."""
    random = np.random.default_rng(count)
    scene = np.zeros(1, SCENE)
    scene["sphere_count"], scene["light_count"], scene["reflections"] = count, 3, 3
    spheres = scene["spheres"][0].view("f4").reshape(-1, 8)[:count]
    spheres[:] = random.uniform(
        [-7, 0.4, -4, 0.15, 0, 0, 0, 0.05], [7, 4, 10, 0.4, 1, 1, 1, 0.5], spheres.shape
    )
    if on_floor:
        spheres[:, 1] = spheres[:, 3] = random.choice([0.15, 0.25, 0.4], count)
    lights = scene["lights"][0].view("f4").reshape(-1, 6)
    lights[:3, :3], lights[:3, 3:] = [[-7, 9, -7], [9, 7, -5], [2, 11, 6]], 0.35
    return scene


SCENES = {
    "The example's 20 spheres": None,
    "100 spheres of three sizes on the floor": make_scene(100, on_floor=True),
    "100 spheres anywhere": make_scene(100, on_floor=False),
}


def clock(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def make_strings(*texts: str) -> ctypes.Array[ctypes.c_char_p]:
    return (ctypes.c_char_p * (len(texts) + 1))(*map(str.encode, texts))


class Tracer:
    """The model in the run-time library, with its arguments on the device."""

    def __init__(self, forsyde: Path) -> None:
        self.library = ctypes.CDLL(f"{forsyde.parents[1]}/lib/libforsyde_jit.so.0")
        self.library.forsyde_jit_error.restype = ctypes.c_char_p
        self.jit = ctypes.c_void_p()
        options = (ctypes.c_int32 * 8)(32, GPU)
        flags = make_strings(f"--set=H={HEIGHT}", f"--set=W={WIDTH}")
        create = self.library.forsyde_jit_create
        self.check(create(ctypes.byref(self.jit), bytes(MODEL), flags, options))

        self.driver = ctypes.CDLL("libcuda.so.1")
        context = ctypes.c_void_p()
        self.cuda("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.cuda("cuCtxSetCurrent", context)
        cameras = np.tile(np.array([0, 3, -9, 0, 0.8, 0, 1.7], "f4"), (FRAMES, 1))
        cameras[:, 0] = np.linspace(-2, 2, FRAMES)
        self.poison = np.full((FRAMES, HEIGHT, WIDTH, 3), 0xA5, np.uint8)
        self.cameras, self.images = ctypes.c_void_p(), ctypes.c_void_p()
        for pointer, array in (self.cameras, cameras), (self.images, self.poison):
            self.cuda(
                "cuMemAlloc_v2", ctypes.byref(pointer), ctypes.c_size_t(array.nbytes)
            )
            self.upload(pointer, array)

    def check(self, status: int) -> None:
        if status:
            sys.exit(self.library.forsyde_jit_error(self.jit).decode())

    def call(self, name: str, *arguments: object) -> None:
        self.check(getattr(self.library, f"forsyde_jit_{name}")(self.jit, *arguments))

    def cuda(self, name: str, *arguments: object) -> None:
        if status := getattr(self.driver, name)(*arguments):
            sys.exit(f"error: {name} returned {status}")

    def upload(self, pointer: ctypes.c_void_p, array: NDArray[Any]) -> None:
        size = ctypes.c_size_t(array.nbytes)
        self.cuda("cuMemcpyHtoD_v2", pointer, array.ctypes, size)

    def render(self) -> tuple[float, NDArray[np.uint8]]:
        """Returns the milliseconds of a frame, and the frames."""
        self.upload(self.images, self.poison)
        arguments = (ctypes.c_void_p * 2)(self.cameras, self.images)
        run = partial(self.call, "run", ctypes.c_int64(FRAMES), arguments, None)
        seconds = [clock(run) for _ in range(RUNS + 3)][3:]
        images = np.empty_like(self.poison)
        size = ctypes.c_size_t(images.nbytes)
        self.cuda("cuMemcpyDtoH_v2", images.ctypes, self.images, size)
        return 1000 * statistics.median(seconds) / FRAMES, images


def time_compiler(forsyde: Path, scene: NDArray[Any] | None, folder: Path) -> float:
    """From the GraphML to a library for both targets, without the cache."""
    command: list[str | Path] = [forsyde, "library", MODEL, "--target=gpu"]
    command += [f"--set=H={HEIGHT}", f"--set=W={WIDTH}", "--specialize=scene"]
    if scene is not None:
        np.save(folder / "scene.npy", scene[0])
        command.append(f"--set=scene={folder / 'scene.npy'}")
    command += ["-o", folder / "model.so"]
    uncached = os.environ | {"FORSYDE_CACHE_SIZE": "0"}
    return clock(partial(subprocess.run, command, check=True, env=uncached))


def compare(folder: Path) -> str:
    forsyde = (folder / "forsyde").resolve()
    os.environ["FORSYDE_CACHE_DIR"] = str(folder / "cache")
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    tracer = Tracer(forsyde)
    rows = []
    for title, scene in SCENES.items():
        tracer.call("specialize", None)
        if scene is not None:
            tracer.call("set", b"scene", scene.ctypes, ctypes.c_int64(scene.nbytes))
        general, expected = tracer.render()
        switch = clock(partial(tracer.call, "specialize", make_strings("scene")))
        special, actual = tracer.render()
        if not np.array_equal(actual, expected) or expected[0, ::4, ::4].std() < 10:
            sys.exit(f"error: {title}: the pictures differ, or are blank")
        compiling = time_compiler(forsyde, scene, folder)
        figures = [f"{general:.3f}", f"{special:.3f}", f"{general / special:.2f}x"]
        rows.append([title, *figures, f"{compiling:.2f}", f"{switch:.2f}"])
    columns = ["Scene", "General, ms", "Specialised, ms", "Speed-up"]
    return format_table([*columns, "Compiling, s", "With the driver's share, s"], rows)


def build(tools: Tools, folder: Path) -> None:
    """Compiling is part of what is measured."""
    (folder / "forsyde").symlink_to(tools.forsyde)


def measure(folder: Path) -> str:
    """In a process of its own, since the driver reads its environment only once."""
    return call("env", "-C", BENCH, sys.executable, "-m", __name__, folder)


if __name__ == "__main__":
    print(compare(Path(sys.argv[1])), end="")
