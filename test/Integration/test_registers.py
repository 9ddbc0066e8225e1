"""What a GPU thread keeps in registers, and how widely it moves complex numbers."""

import functools

import numpy as np
from graphs import Graph
from harness import make_noise

HADAMARD = functools.reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 6)
WALSH = """
void walsh(const int *x, int *y) {
  int a[64];
  for (int i = 0; i < 64; i++)
    a[i] = x[i];
  for (int span = 1; span < 64; span *= 2)
    for (int i = 0; i < 32; i++) {
      int low = 2 * i - i % span, high = low + span, sum = a[low] + a[high];
      a[high] = a[low] - a[high];
      a[low] = sum;
    }
  for (int i = 0; i < 64; i++)
    y[i] = a[i];
}"""


def get_ptx(forsyde, graph):
    return forsyde("compile", forsyde.write("m.graphml", graph), "--emit=ptx").stdout


def make_walsh():
    g = Graph()
    x = g.input("x", "int", "100 64")
    g.output("y", g.lanes("100", WALSH, x, outs=[{"array_size": 64}]))
    return g


def test_unrolled_transform(run):
    x = make_noise((3, 100, 64), np.int16).astype(np.int32)
    np.testing.assert_array_equal(run(make_walsh(), {"x": x})["y"], x @ HADAMARD)


def test_arrays_stay_in_registers(forsyde):
    assert ".local" not in get_ptx(forsyde, make_walsh())


def test_only_own_buffers_are_taken_as_aligned(forsyde):
    def loads(kind):
        g = Graph()
        table = g.node(kind, name="t", outs=[{"type": "float _Complex", "shape": 9}])
        look_up = "float _Complex f(int i, const float _Complex *t) { return t[i]; }"
        i = g.input("i", "int", "100")
        g.output("y", g.lanes("100", look_up, i, table.via(access="whole")))
        ptx = get_ptx(forsyde, g)
        return {w for w in ("b64", "v2.b32") if f"ld.global.nc.{w}" in ptx}

    assert loads("Parameter")
    assert not loads("InPort")
