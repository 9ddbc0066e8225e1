"""The workloads in JAX and torch.compile, with the models' order of operations.

`peers.py PEER WORKLOAD=LIBRARY...` compiles the workloads, prints an empty line and
waits for one. It then checks each against its model's library, and prints its time.
"""

import ctypes
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

Array = Any
Function = Callable[..., Any]
COUNT, SIDE = 2**28, 8192


class Jax:
    def __init__(self) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        self.jax, self.xp = import_module("jax"), import_module("jax.numpy")
        self.jax.config.update("jax_platforms", "cuda")
        self.compile, self.wait = self.jax.jit, self.jax.block_until_ready

    def noise(self, *shape: int) -> Array:
        return self.jax.random.uniform(self.jax.random.key(0), shape, minval=-1)

    def cast(self, x: Array, kind: str) -> Array:
        return x.astype(kind)

    def pad_start(self, x: Array, count: int) -> Array:
        return self.xp.pad(x, (count, 0))

    def pad_edges(self, x: Array) -> Array:
        return self.xp.pad(x, 1, "edge")

    def repeat(self, count: int, step: Function) -> Function:
        def run(state: Any) -> Any:
            return self.jax.lax.fori_loop(0, count, lambda _, s: step(s), state)

        return self.compile(run)  # type: ignore[no-any-return]

    def scan(self, step: Function) -> Function:
        def run(state: Any, x: Array) -> Array:
            return self.jax.lax.scan(step, state, x, unroll=16)[1]

        return self.compile(run)  # type: ignore[no-any-return]

    def record(self, run: Function) -> Function:
        return run

    def address(self, x: Array) -> int:
        return int(self.wait(x).unsafe_buffer_pointer())


class Torch:
    def __init__(self) -> None:
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        self.xp = import_module("torch")
        self.xp.set_default_device("cuda")

    def compile(self, function: Function) -> Any:
        return self.xp.compile(function, dynamic=False, fullgraph=True)

    def wait(self, _: Array) -> None:
        self.xp.cuda.synchronize()

    def noise(self, *shape: int) -> Array:
        return self.xp.empty(shape).uniform_(-1, 1)

    def cast(self, x: Array, kind: str) -> Array:
        return x.to(getattr(self.xp, kind))

    def pad_start(self, x: Array, count: int) -> Array:
        return self.xp.nn.functional.pad(x, (count, 0))

    def pad_edges(self, x: Array) -> Array:
        return self.xp.nn.functional.pad(x[None], (1, 1, 1, 1), "replicate")[0]

    def repeat(self, count: int, step: Function) -> Function:
        step = self.compile(step)

        def run(state: Any) -> Any:
            for _ in range(count):
                state = step(state)
            return state

        return run

    def scan(self, step: Function) -> Function:
        def take_ticks(state: Any, x: Array, y: Array) -> Any:
            outputs = []
            for token in x.unbind():
                state, output = step(state, token)
                outputs.append(output)
            y.copy_(self.xp.stack(outputs))
            return state

        take = self.compile(take_ticks)

        def run(state: Any, x: Array) -> Array:
            y = self.xp.empty_like(x)
            for inputs, outputs in zip(x.split(16), y.split(16), strict=True):
                state = take(state, inputs, outputs)
            return y

        return run

    def record(self, run: Function) -> Function:
        """Replays `run` as a CUDA graph, so that Python's time does not count."""
        graph = self.xp.cuda.CUDAGraph()
        with self.xp.cuda.graph(graph):
            output = run()

        def replay() -> Array:
            graph.replay()
            return output

        return replay

    def address(self, x: Array) -> int:
        self.wait(x)
        return int(x.data_ptr())


Peer = Jax | Torch


@dataclass
class Workload:
    inputs: list[Array]
    # Ways to compute the output, of which the fastest counts.
    versions: list[Function]
    ticks: int = 1
    coefficients: Array = None
    # The share of the outputs that fused multiply-adds may change visibly.
    unstable: float = 0


def chain(p: Peer) -> Workload:
    def run(x: Array) -> Array:
        return abs(((x * 1.5 + 0.25) ** 2).clip(max=2) - 1)

    return Workload([p.noise(COUNT)], [p.compile(run)])


def records(p: Peer) -> Workload:
    def run(x: Array) -> Array:
        total = x[:, 0]
        for k in range(1, 64):
            total = total * 0.5 + x[:, k]
        return total

    return Workload([p.noise(COUNT // 64, 64)], [p.compile(run)])


def fir(p: Peer) -> Workload:
    def run(x: Array) -> Array:
        x = p.pad_start(x, 15)
        return sum(x[15 - k : 15 - k + COUNT] * (1 / (k + 2)) for k in range(16))

    return Workload([p.noise(COUNT)], [p.compile(run)], ticks=COUNT)


def bank(p: Peer) -> Workload:
    lanes, ticks = 65536, 4096
    table = p.noise(lanes, 5) / 32 + p.xp.asarray([0.2, 0.4, 0.2, -0.5, 0.3])
    b0, b1, b2, a1, a2 = (table[:, k] + 0 for k in range(5))

    def step(state: tuple[Array, Array], x: Array) -> Any:
        y = b0 * x + state[0]
        return (b1 * x - a1 * y + state[1], b2 * x - a2 * y), y

    scan, start = p.scan(step), (p.xp.zeros(lanes), p.xp.zeros(lanes))
    return Workload([p.noise(ticks, lanes)], [lambda x: scan(start, x)], ticks, table)


def get_neighbours(p: Peer, x: Array) -> list[Array]:
    x = p.pad_edges(x)
    return [x[i : i + SIDE, j : j + SIDE] for i in range(3) for j in range(3)]


def sobel(p: Peer) -> Workload:
    def grey(image: Array) -> Array:
        r, g, b = (p.cast(image[..., k], "int32") for k in range(3))
        return p.cast((77 * r + 150 * g + 29 * b) >> 8, "uint8")

    def edges(x: Array) -> Array:
        n = [p.cast(neighbour, "int32") for neighbour in get_neighbours(p, x)]
        across = n[2] + 2 * n[5] + n[8] - n[0] - 2 * n[3] - n[6]
        down = n[6] + 2 * n[7] + n[8] - n[0] - 2 * n[1] - n[2]
        return p.cast((abs(across) + abs(down)).clip(max=255), "uint8")

    first, second = p.compile(grey), p.compile(edges)
    return Workload(
        [p.cast(abs(p.noise(SIDE, SIDE, 3)) * 255, "uint8")],
        [p.compile(lambda x: edges(grey(x))), lambda x: second(first(x))],
    )


def mandelbrot(p: Peer) -> Workload:
    """Twenty steps a kernel, and no exit: a point that has left stays outside."""
    side = 4096
    place = 3 * p.cast(p.xp.arange(side), "float32") / side
    re, im = place[None, :] - 2, place[:, None] - 1.5

    def step(state: tuple[Array, Array, Array]) -> Any:
        x, y, steps = state
        for _ in range(20):
            steps = steps + (x * x + y * y <= 4)
            x, y = x * x - y * y + re, 2 * x * y + im
        return x, y, steps

    x, y, steps = (p.xp.zeros((side, side)) for _ in range(3))
    start, run = (x, y, p.cast(steps, "int32")), p.repeat(50, step)
    return Workload([], [lambda: run(start)[2]], unstable=0.005)


def diffusion(p: Peer) -> Workload:
    def step(x: Array) -> Array:
        n = get_neighbours(p, x)
        return x + 0.2 * (n[1] + n[7] + n[3] + n[5] - 4 * x)

    return Workload([p.noise(SIDE, SIDE)], [p.repeat(100, step)])


PEERS: dict[str, Callable[[], Peer]] = {"JAX": Jax, "torch.compile": Torch}
WORKLOADS = {
    make.__name__: make
    for make in (chain, records, fir, bank, sobel, mandelbrot, diffusion)
}


def run_model(p: Peer, name: str, path: str, workload: Workload, output: Array) -> None:
    library, model = ctypes.CDLL(path), ctypes.c_void_p()

    def call(function: str, *arguments: Any, arrays: list[Array]) -> None:
        pointers = (ctypes.c_void_p(p.address(array)) for array in arrays)
        if library[f"{name}_{function}"](*arguments, *pointers) != 0:
            sys.exit(f"error: {name}_{function} failed")

    call("create", ctypes.byref(model), None, arrays=[])
    if workload.coefficients is not None:
        call("set_coefficients", model, arrays=[workload.coefficients])
    ticks = ctypes.c_int64(workload.ticks)
    call("run", model, ticks, arrays=[*workload.inputs, output])
    library[f"{name}_destroy"](model)


def measure(p: Peer, name: str, path: str, workload: Workload, run: Function) -> float:
    """The median time, in milliseconds, of a run among ten enqueued back to back."""
    actual = run()
    expected = p.xp.full_like(actual, 77)
    run_model(p, name, path, workload, expected)
    error = abs(p.cast(actual, "float32") - p.cast(expected, "float32"))
    if float(p.cast(~(error <= 1e-4), "float32").mean()) > workload.unstable:
        sys.exit(f"error: {name}: the peer's output differs from the model's")

    def time_batch() -> float:
        start = time.perf_counter()
        for _ in range(9):
            run()
        p.wait(run())
        return (time.perf_counter() - start) * 100

    return statistics.median(time_batch() for _ in range(3))


def main() -> None:
    p = PEERS[sys.argv[1]]()
    paths = dict(argument.split("=", 1) for argument in sys.argv[2:])
    workloads = {name: WORKLOADS[name](p) for name in paths}
    for workload in workloads.values():
        for version in workload.versions:
            p.wait(version(*workload.inputs))
    print(flush=True)
    if not sys.stdin.readline():
        return
    for name, workload in workloads.items():
        runs = (p.record(partial(v, *workload.inputs)) for v in workload.versions)
        best = min(measure(p, name, paths[name], workload, run) for run in runs)
        print(json.dumps({name: best}), flush=True)


if __name__ == "__main__":
    main()
