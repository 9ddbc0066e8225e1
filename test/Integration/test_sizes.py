"""Sizes at which indices, grids and tails tend to go wrong."""

import os
import subprocess

import numpy as np
import pytest
from graphs import Graph
from harness import EXAMPLES, make_noise
from numpy.lib.stride_tricks import sliding_window_view

EDGES = [0, 1, 65_535, 65_536, 65_537]
PLUS = "uint32_t f(uint32_t a, uint32_t b) { return a + b; }"


def make_volume_model():
    """A map, an index, a window, a delay, a scan and feedback over A by B by C."""
    g = Graph(sizes="A B C")
    x, lanes = g.input("x", "uint32_t", "A B C"), "A B C"
    place = """uint32_t f(uint32_t x, int a, int b, int c) {
      return x + 3 * a + 5 * b + 7 * c;
    }"""
    index = g.node("indexSY", shape=lanes, outs=[{}] * 3)
    g.output("placed", g.lanes(lanes, place, x, *index))
    corners = "uint32_t f(const uint32_t w[27]) { return w[0] - w[26]; }"
    g.output("corners", g.lanes(lanes, corners, x.via(window="3 3 3", border="wrap")))
    g.output("delayed", g.node("delaySY", x, initial_value=0))
    g.output("along", g.apply("prefixSY", PLUS, x, associative="true"))
    g.output("sums", g.apply("scanlSY", PLUS, x, initial_value=0, num_processes=lanes))
    return g


@pytest.mark.parametrize("size", EDGES)
@pytest.mark.parametrize("axis", range(4), ids=["ticks", "A", "B", "C"])
def test_each_axis(run, axis, size):
    shape = [2, 2, 3, 2]
    shape[axis] = size
    x = make_noise(shape, np.uint32)
    a, b, c = np.indices(shape[1:], np.uint32)
    expected = {
        "placed": x + 3 * a + 5 * b + 7 * c,
        "corners": np.roll(x, 1, (1, 2, 3)) - np.roll(x, -1, (1, 2, 3)),
        "delayed": np.concatenate([np.zeros_like(x[:1]), x[:-1]]),
        "along": x.cumsum(3, np.uint32),
        "sums": x.cumsum(0, np.uint32),
    }
    for name, y in run(make_volume_model(), {"x": x}).items():
        np.testing.assert_array_equal(y, expected[name], name)


def test_kernels_assemble(forsyde):
    assert forsyde.assemble(make_volume_model(), A=65_537, B=65_537, C=3) >= 1


@pytest.mark.parametrize("length", EDGES[1:])
def test_fold_lengths(run, length):
    g = Graph()
    x = g.input("x", shape=f"3 {length}")
    g.output("ordered", g.apply("reduceSY", PLUS, x))
    g.output("regrouped", g.apply("reduceSY", PLUS, x, associative="true"))
    values = make_noise((2, 3, length), np.uint32)
    for y in run(g, {"x": values}).values():
        np.testing.assert_array_equal(y, values.sum(2, np.uint32))


@pytest.mark.parametrize("shape", [(1, 1), (2, 3)], ids=str)
def test_window_larger_than_its_image(run, shape):
    g = Graph(sizes="H W")
    x = g.input("x", shape="H W")
    weigh = """uint32_t f(const uint32_t w[9 * 11]) {
      uint32_t sum = 0;
      for (int k = 0; k < 9 * 11; k++) sum += (k + 1) * w[k];
      return sum;
    }"""
    modes = {"clamp": "edge", "zero": "constant", "wrap": "wrap", "mirror": "reflect"}
    for border in modes:
        g.output(border, g.lanes("H W", weigh, x.via(window="9 11", border=border)))
    image = make_noise(shape, np.uint32)
    weights = np.arange(1, 100, dtype=np.uint32).reshape(9, 11)
    for border, y in run(g, {"x": image}).items():
        padded = np.pad(image, [(4, 4), (5, 5)], modes[border])
        products = sliding_window_view(padded, (9, 11)) * weights
        np.testing.assert_array_equal(y[0], products.sum((2, 3), np.uint32), border)


@pytest.mark.large
def test_token_past_two_to_the_31(forsyde, tmp_path, target):
    rows, columns = 32_771, 65_537
    g = Graph()
    lanes = f"{rows} {columns}"
    place = "uint8_t f(int row, int column) { return 3 * row + column; }"
    ramp = g.lanes(lanes, place, *g.node("indexSY", shape=lanes, outs=[{}] * 2))
    g.output("y", ramp)
    forsyde("run", forsyde.write("m.graphml", g), f"--target={target}", "-o", "y=y.npy")

    y = np.load(tmp_path / "y.npy", mmap_mode="r")[0]
    assert y.size > 2**31
    first = np.arange(columns).astype(np.uint8)
    assert all((y[row] == first + np.uint8(3 * row % 256)).all() for row in range(rows))
    (tmp_path / "y.npy").unlink()


@pytest.mark.large
@pytest.mark.unwatched
def test_memory_does_not_grow_with_ticks(forsyde, tmp_path, target):
    def measure_peak(ticks):
        # Mapping the file's pages here would count towards the child's peak.
        np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (ticks,))
        command = [forsyde.program, "run", EXAMPLES / "fir/fir.graphml"]
        command += [f"--target={target}", "-i", "x=x.npy", "-o", "y=y.npy"]
        # Or only one run would load the driver's PTX compiler.
        env = {**os.environ, "CUDA_CACHE_DISABLE": "1"}
        with subprocess.Popen(command, cwd=tmp_path, env=env) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        assert np.load(tmp_path / "y.npy", mmap_mode="r").shape == (ticks,)
        (tmp_path / "y.npy").unlink()
        return usage.ru_maxrss

    measure_peak(1)  # Compiles the model, which takes memory of its own.
    assert measure_peak(10**8) < 1.03 * measure_peak(10**7)


def test_pieces_too_large_for_the_stack(forsyde):
    """Fused maps pass them in memory that each thread has to itself."""
    size, lanes = 20_001, 64
    g = Graph()
    y = g.input("x", "int", f"{lanes} {size}")
    for k in range(3):
        turn = f"""void turn{k}(const int x[{size}], int y[{size}]) {{
            for (int i = 0; i < {size}; i++)
              y[i] = x[{size} - 1 - i] ^ (i + {k});
        }}"""
        y = g.lanes(lanes, turn, y)
    g.output("y", y)
    expected = x = make_noise((3, lanes, size), np.int32)
    for k in range(3):
        expected = expected[..., ::-1] ^ (np.arange(size, dtype=np.int32) + k)
    files = "-i", f"x={forsyde.write('x.npy', x)}", "-o", "y=y.npy"
    model = forsyde.write("m.graphml", g)
    forsyde("run", model, "--target=cpu", *files, env={"OMP_NUM_THREADS": "3"})
    y = np.load(forsyde.folder / "y.npy")
    np.testing.assert_array_equal(y.reshape(x.shape), expected)

    forsyde("compile", model, "--emit=c", "-o", "m.c")
    assert f"aligned_alloc(4, {4 * size})" in (forsyde.folder / "m.c").read_text()
    forsyde.execute("cc", "-Wall", "-Werror", "-fsyntax-only", "m.c")
