"""Windows over enlarged images, and every other lane of a window, against NumPy."""

import numpy as np
import pytest
from compiled import Case
from graphs import Graph
from harness import make_noise
from windows import slide

BLUR = """int f(const int p[25]) {
  int s = 0;
  for (int k = 0; k < 25; k++) s += p[k] * (k + 1);
  return s;
}"""
ROWS = "plan-group-items:min-threads=1"


def blur(x):
    return sum(p * (k + 1) for k, p in enumerate(slide(x, (5, 5), "mirror")))


@pytest.mark.parametrize(("height", "width"), [(42, 264), (38, 262)])
def test_zeros_between_the_pixels(build, target, height, width):
    stuff = f"""int f(const int *p, int y, int x) {{
      return (x | y) & 1 ? 0 : p[y / 2 * {width // 2} + x / 2];
    }}"""
    g, lanes = Graph(), f"{height} {width}"
    small = g.input("x", "int", height * width // 4).via(access="whole")
    place = g.node("indexSY", shape=lanes, outs=[{}, {}])
    large = g.lanes(lanes, stuff, small, *place)
    g.output("y", g.lanes(lanes, BLUR, large.via(window="5 5", border="mirror")))
    x = make_noise((2, height // 2, width // 2), np.int32)
    large = np.zeros((2, height, width), np.int32)
    large[:, ::2, ::2] = x
    library = build(Case(g, {"x": x}, {"y": blur(large)}), ROWS)
    if target == "gpu":
        # The 16 items of a group call the producer once for each of 8 x 8 places.
        (kernel,) = library.get_kernels()
        assert kernel.split("} main {")[1].count("plan.call") == 16 + 64
    library.run_in_every_way(1, 1)


@pytest.mark.parametrize(("height", "width"), [(41, 136), (37, 135)])
def test_every_other_pixel(build, target, height, width):
    g, lanes = Graph(), f"{2 * height} {2 * width}"
    x = g.input("x", "int", lanes).via(window="5 5", border="mirror")
    blocks = g.lanes(lanes, BLUR, x).via(shape=f"{height} 2 {width} 2", axes="0 * 1 *")
    first = "int f(const int p[4]) { return p[0]; }"
    g.output("y", g.lanes(f"{height} {width}", first, blocks))
    x = make_noise((2, 2 * height, 2 * width), np.int32)
    library = build(Case(g, {"x": x}, {"y": blur(x)[:, ::2, ::2].copy()}), ROWS)
    if target == "gpu":
        library.expect(r"plan\.copy wide .* <11xi32>")
    library.run_in_every_way(1, 1)
