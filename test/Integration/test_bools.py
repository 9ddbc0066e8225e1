"""Any byte but zero is a true bool, as it is for NumPy."""

import ctypes

import numpy as np
import pytest
from graphs import Graph
from numpy.testing import assert_array_equal

BYTES = np.arange(256, dtype=np.uint8)
FLAGS = np.dtype([("n", "i2"), ("on", "?"), ("more", "?", 3)], align=True)
PRELUDE = "typedef struct { short n; bool on, more[3]; } Flags;"


@pytest.fixture
def call(forsyde, target):
    """Runs one tick through the C API, where nothing can tidy the bytes first."""

    def call(model, *arrays):
        forsyde("compile", model, f"--target={target}", "--name=m", "-o", "libm_.so")
        library, m = ctypes.CDLL(str(forsyde.folder / "libm_.so")), ctypes.c_void_p()
        # A forsyde_options: its size and the target.
        options = (ctypes.c_int32 * 8)(32, {"cpu": 1, "gpu": 2}[target])
        assert library.m_create(ctypes.byref(m), options) == 0
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in arrays]
        assert library.m_run(m, ctypes.c_int64(1), *pointers) == 0
        library.m_destroy(m)

    return call


def check(forsyde, target, model, **inputs):
    flags = [f"--target={target}"]
    for name, array in inputs.items():
        flags += ["-i", f"{name}={forsyde.write(name + '.npy', array)}"]
    verdict = forsyde("check", model, *flags)
    assert "bit for bit" in verdict.stdout + verdict.stderr


@pytest.mark.unwatched
def test_in_c(forsyde, target, call):
    g = Graph(c_prelude=PRELUDE)
    a, b = g.input("a", "bool", 256), g.input("b", "Flags", 256)
    scalar = "int f(bool x) { return x + 2 * !x + 4 * (x == true) + (x ? 8 : 16); }"
    g.output("y0", g.lanes(256, scalar, a))
    count = """int f(const bool x[256]) {
      int n = 0;
      for (int k = 0; k < 256; k++) n += x[k];
      return n;
    }"""
    g.output("y1", g.map(count, a))
    fields = "int f(Flags x) { return x.on + 2 * x.more[x.n % 3] + 4 * !x.more[2]; }"
    g.output("y2", g.lanes(256, fields, b))
    differ = "bool f(bool p, bool q) { return p != q; }"
    g.output("y3", g.apply("reduceSY", differ, a, associative="true"))
    ones = g.node("constantSY", initial_value=1, outs=[{"type": "int", "shape": 256}])
    add = "int f(int p, int q) { return p + q; }"
    g.output("y4", g.apply("scatterSY", add, a, ones, outs=[{"shape": 3}]))

    records = np.zeros(256, FLAGS)
    records["n"] = BYTES
    raw = records.view(np.uint8).reshape(256, -1)
    raw[:, 2:6] = np.outer(BYTES, np.uint8([1, 2, 4, 8]))
    on, more = raw[:, 2] != 0, raw[:, 3:6] != 0
    y = [np.zeros(n, t) for n, t in zip((256, 1, 256, 1, 3), "iii?i", strict=True)]
    call(forsyde.write("m.graphml", g), BYTES, records, *y)
    assert_array_equal(y[0], np.where(BYTES, 13, 18))
    assert y[1] == 255
    assert_array_equal(y[2], on + 2 * more[BYTES, BYTES % 3] + 4 * ~more[:, 2])
    assert y[3].view(np.uint8) == 1
    assert_array_equal(y[4], [1, 255, 0])
    check(forsyde, target, "m.graphml", a=BYTES.view(bool), b=records)


@pytest.mark.unwatched
@pytest.mark.parametrize("byte", [2, 128, 255])
def test_stop(forsyde, call, byte):
    body = Graph()
    step = "int f(int v) { return v + 1; }"
    body.output("w", body.map(step, body.input("v")), feeds="v")
    body.output("stop", body.input("flag", "bool"))
    g = Graph()
    inputs = {"flag": g.input("a", "bool"), "v": g.input("b", "int")}
    g.output("y", g.nest("iterateSY", body, inputs, "w", count=5))
    y = np.zeros(1, np.int32)
    call(forsyde.write("m.graphml", g), np.uint8([byte]), np.int32([10]), y)
    assert y == 11


IN_MLIR = """
!bits = !forsyde.signal<256xi1>
!ints = !forsyde.signal<256xi32>
func.func @f(%own: i1, %all: memref<256xi1>) -> i32 {
  %c2 = arith.constant 2 : index
  %other = memref.load %all[%c2] : memref<256xi1>
  %p = arith.extui %own : i1 to i32
  %q = arith.extui %other : i1 to i32
  %y = arith.addi %p, %q : i32
  return %y : i32
}
forsyde.network @m(%in0: !bits) -> !ints {
  %y = forsyde.parallelmapSY "p" [256] (%in0, %in0) [#forsyde.lane, #forsyde.whole]
      : (!bits, !bits) -> !ints {
  ^bb0(%own: i1, %all: tensor<256xi1>):
    %r = forsyde.call @f(%own, %all) : (i1, tensor<256xi1>) -> i32
    forsyde.yield %r : i32
  }
  forsyde.output %y : !ints
}
"""


@pytest.mark.unwatched
def test_in_mlir(forsyde, target, call):
    y = np.zeros(256, np.int32)
    call(forsyde.write("m.mlir", IN_MLIR), BYTES, y)
    assert_array_equal(y, np.where(BYTES, 2, 1))
    check(forsyde, target, "m.mlir", in0=BYTES.view(bool))


def test_a_parameter(run):
    g = Graph()
    mask = g.node("Parameter", name="mask", outs=[{"type": "bool", "shape": 256}])
    g.output("y", g.lanes(256, "int f(bool x) { return 3 * x; }", mask))
    y = run(g, mask=BYTES.view(bool))["y"]
    assert_array_equal(y.ravel(), np.where(BYTES, 3, 0))
