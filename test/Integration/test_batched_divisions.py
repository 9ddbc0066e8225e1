"""Divisions and square roots that a GPU runs in batches still round correctly."""

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise

f32 = np.float32
DIVIDE = """void f(float a, float b, float y[3]) {
  y[0] = a / b; y[1] = 1 / a; y[2] = sqrtf(b);
}"""
PULL = """float pull(float me, const float all[N]) {
  float sum = 0;
  for (int j = 0; j < N; j++) sum += 1 / sqrtf(fabsf(all[j] - me));
  return sum;
}"""


def check_division(run, a, b):
    g = Graph()
    g.output("y", g.lanes(a.size, DIVIDE, g.input("a"), g.input("b")))
    result = run(g, {"a": a[None], "b": b[None]})["y"].reshape(-1, 3)
    with np.errstate(all="ignore"):
        expected = np.stack([a / b, 1 / a, np.sqrt(b)], 1)
    np.testing.assert_array_equal(result, expected)
    numbers = ~np.isnan(expected)
    assert (np.signbit(result) == np.signbit(expected))[numbers].all()


def test_moderate_operands(run):
    a, b = (make_noise(4001, seed=seed) for seed in (1, 2))
    scales = f32(2) ** (np.arange(4001) // 64 - 31).astype(f32)
    check_division(run, a * scales, abs(b) / scales)


def test_extreme_operands(run):
    sizes = [0, 1e-45, 1e-38, 2**-61, 2**-60, 1, 3, 2**60, 2**61, 3e38, np.inf, np.nan]
    values = np.concatenate([f32(sizes), -f32(sizes)])
    check_division(run, np.repeat(values, 24), np.tile(values, 24))


@pytest.mark.large
def test_every_significand(run):
    """The hardware's estimates differ from the emulator's, so run this on a GPU."""
    b = (np.arange(1 << 24, dtype=np.uint32) + f32(1).view(np.uint32)).view(f32)
    check_division(run, b[::-1].copy(), b)


def make_pull(count):
    g = Graph(c_prelude=f"enum {{ N = {count} }};")
    others = g.input("all", "float", count).via(access="whole")
    g.output("y", g.lanes(45, PULL, g.input("me"), others))
    return g


def test_steps_of_a_loop(run):
    me, others = make_noise((2, 45)), make_noise((2, 203), seed=1)
    me[0, 7], me[1, 40], others[1, 100] = others[0, 50], 0, 1e-30
    with np.errstate(divide="ignore"):
        terms = 1 / np.sqrt(abs(others[:, None] - me[..., None]))
    result = run(make_pull(203), {"me": me, "all": others})["y"]
    np.testing.assert_array_equal(result, np.cumsum(terms, -1, dtype=f32)[..., -1])


@pytest.mark.parametrize("flags", [[], ["--fast-math"]])
def test_eight_steps_have_no_branch_between_them(forsyde, flags):
    model = forsyde.write("m.graphml", make_pull(200))
    ptx = forsyde("compile", model, "--emit=ptx", *flags).stdout
    assert max(part.count("rsqrt.approx") for part in ptx.split("bra")) >= 8
    assert ("rcp." in ptx) == (not flags)
