"""_Float16, against NumPy's float16."""

import numpy as np
from graphs import Graph, wire
from harness import make_noise
from numpy.testing import assert_array_equal

FUNCTION = """_Float16 f(_Float16 a, _Float16 b, double c) {
  _Float16 s = a * b + a;
  return s / b - (_Float16)c;
}"""


def test_an_expression_is_rounded_once(forsyde, run):
    g = Graph()
    y = g.lanes(1001, FUNCTION, g.input("a"), g.input("b"), g.input("c"))
    g.output("y", y)
    add = "_Float16 add(_Float16 a, _Float16 b) { return a + b; }"
    g.output("sums", g.apply("prefixSY", add, y))
    a = np.float16(make_noise((2, 1001)) ** 7)
    b, c = np.float16(make_noise((2, 1001), seed=1) + 2), make_noise((2, 1001), "f8")
    s = np.float16(np.float32(a) * np.float32(b) + np.float32(a))
    y = np.float16(np.float32(s) / np.float32(b) - np.float32(np.float16(c)))
    outputs = run(g, {"a": a, "b": b, "c": c})
    assert "runs on the CPU" not in forsyde.stderr
    assert_array_equal(outputs["y"], y, strict=True)
    assert_array_equal(outputs["sums"], np.add.accumulate(y, axis=1))
    forsyde("check", "model.graphml")


def test_tables_keep_every_number(forsyde):
    x = np.arange(0x7C01, dtype=np.uint16).view(np.float16)
    model = forsyde.write("model.graphml", wire("_Float16"))
    forsyde("run", model, "-i", f"x={forsyde.write('x.npy', x)}", "-o", "y=y.csv")
    assert_array_equal(np.float16(np.loadtxt(forsyde.folder / "y.csv")), x)
    assert_array_equal(forsyde.run(model, {"x": "y.csv"}, ["y"])["y"], x, strict=True)
    assert "nvcc has no '_Float16'" in forsyde.refuse("compile", model, "--emit=cuda")
