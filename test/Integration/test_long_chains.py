"""Chains so long that the compiler cuts their kernel into several functions."""

import numpy as np
from graphs import Graph
from harness import make_noise

MIX = """void mix(const uint32_t *a, uint32_t *b) {
  b[0] = a[1] * 3 + a[0];
  b[1] = a[0] ^ (a[1] >> 5);
}"""


def test_pieces_pass_on_their_tokens(run):
    g = Graph()
    first = signal = g.input("x", "uint32_t", 2)
    expected = x = make_noise((300, 2), np.uint32)
    for _ in range(2100):
        signal = g.map(MIX, signal.via(array_size=2), outs=[{"array_size": 2}])
        a, b = expected.T
        expected = np.stack([b * 3 + a, a ^ (b >> 5)], -1)
    plus = "uint32_t plus(uint32_t a, uint32_t b) { return a + b; }"
    g.output("y", g.lanes(2, plus, signal, first))
    np.testing.assert_array_equal(run(g, {"x": x})["y"], expected + x)
