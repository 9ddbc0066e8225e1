"""Flat streams of any length, and the models of bench/rates at odd sizes."""

import itertools
import re
import sys

import cv2
import forsyde as fs
import numpy as np
import pytest
from harness import ROOT, make_noise
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

sys.path.append(str(ROOT / "bench"))
from feedback.receiver import make_broadcast
from natural.pyramid import blend
from rates import models


def run_in_pieces(instance, x, cuts):
    ends = itertools.pairwise([0, *cuts, len(x)])
    return np.concatenate([instance(x[begin:end]) for begin, end in ends])


def test_the_example_of_the_docs(capsys):
    example = re.search(
        r"```python\n(.*?)```", (ROOT / "docs/rates.md").read_text(), re.S
    )[1]
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"# (\[.*\])", example)


def test_receiver(target):
    x = make_broadcast(60_000).ravel()[:-13]
    receiver = models.build_receiver().compile(target=target)
    whole = receiver(x)
    # The first samples are the angles of almost nothing.
    assert_allclose(whole[40:], models.receive_in_scipy(x)[40:], atol=1e-4)
    receiver.reset()
    assert_array_equal(run_in_pieces(receiver, x, [1, 1, 39, 41, 997, 50_001]), whole)


def test_resampler(target):
    taps = signal.firwin(models.UP * models.PHASE_TAPS, 1 / models.UP).astype("f4")
    x = make_noise(5003)
    resampler = models.build_resampler(taps).compile(target=target)
    y = run_in_pieces(resampler, x, [146, 148, 1000])
    expected = signal.upfirdn(taps, x, models.UP, models.DOWN)
    assert_allclose(y, expected[: len(x) // models.DOWN * models.UP], atol=1e-6)


def test_pyramid(target):
    a, b, m = (make_noise((37, 51), seed=seed) for seed in range(3))
    shapes = {}

    def down(x):
        half = cv2.pyrDown(x)
        shapes[half.shape] = x.shape
        return half

    def up(x):
        height, width = shapes[x.shape]
        return cv2.pyrUp(x)[:height, :width]

    y = models.build_pyramid().compile(target=target)(a=a, b=b, m=m)
    assert_allclose(y, blend(down, up, a, b, m), atol=1e-5)


@pytest.mark.parametrize("delay", [1, 2, 7])
def test_a_cycle_whose_lanes_share_data(target, delay):
    """An adaptive filter, three times a period."""
    net = fs.Network()
    x, new = net.input("x", "unsigned").history(4), net.feedback()
    w = net.delaySY(1, new, count=delay).reshape(4)
    times = "unsigned f(unsigned w, int k, const unsigned x[4]) { return w * x[k]; }"
    past = net.mapSY(
        "void f(const unsigned *x, unsigned y[4]) { memcpy(y, x, 16); }", x
    )
    products = net.parallelmapSY(times, w, net.indexSY(4), past.whole(), lanes=4)
    y = net.reduceSY("unsigned f(unsigned a, unsigned b) { return a + b; }", products)
    adapt = """
    void f(const unsigned w[4], const unsigned x[4], unsigned y, unsigned v[4]) {
      for (int k = 0; k < 4; k++) v[k] = w[k] + (y >> 1) * x[k] + 1;
    }"""
    new.close(net.mapSY(adapt, w, x, y))
    last = "unsigned f(const unsigned y[3]) { return y[0] ^ y[2]; }"
    net.output("y", net.actorSDF(last, y, consumes=3))

    x, weights, y = make_noise(60, np.uint32), [np.ones(4, np.uint32)] * delay, []
    for seen in np.lib.stride_tricks.sliding_window_view(np.pad(x, (3, 0)), 4):
        y.append(seen @ weights[-delay])
        weights.append(weights[-delay] + np.uint32(y[-1] >> 1) * seen + np.uint32(1))
    result = run_in_pieces(net.compile(target=target), x, [4, 20])
    assert_array_equal(result, np.bitwise_xor(y[::3], y[2::3]))


def test_taps_from_a_parameter_have_no_rate():
    net = fs.Network()
    taps = net.parameter("h", np.int32([1, 10]))[::-1]
    dot = "int f(const int x[2], const int h[2]) { return x[0] * h[0] + x[1] * h[1]; }"
    net.output("y", net.actorSDF(dot, net.input("x"), taps, consumes=2))
    assert net.compile(target="cpu")([1, 2, 3, 4]).tolist() == [12, 34]


def make_pairs():
    net = fs.Network()
    function = "int f(const int a[2], const int b[3]) { return a[1] * 100 + b[2]; }"
    x = net.actorSDF(function, net.input("a"), net.input("b"), consumes=(2, 3))
    net.output("y", x)
    return net.compile(target="cpu")


def test_one_input_runs_ahead():
    pairs = make_pairs()
    assert [port.rate for port in pairs.inputs.values()] == [2, 3]
    assert pairs(a=[1, 2, 3, 4, 5, 6, 7], b=[1, 2]).tolist() == []
    assert pairs(a=np.int32([]), b=[3, 4, 5, 6, 7]).tolist() == [203, 406]
    assert pairs(a=[8], b=[8, 9, 10, 11, 12, 13]).tolist() == [609, 812]
    pairs.reset()
    assert pairs(a=[1, 2], b=[1, 2, 3]).tolist() == [203]


def test_a_refused_call_keeps_the_waiting_tokens():
    pairs, y = make_pairs(), np.zeros(2, np.int32)
    pairs(a=[1], b=[1])
    with pytest.raises(ValueError, match="gets 1 tokens, but its array has 2"):
        pairs.run({"a": [9], "b": [9, 9]}, out={"y": y})
    pairs.run({"a": [2, 3, 4], "b": [2, 3, 4, 5, 6]}, out={"y": y})
    assert y.tolist() == [203, 406]


def test_inconsistent_rates():
    net = fs.Network()
    x = net.input("x", "int")
    half = net.actorSDF("int half(const int x[2]) { return x[0]; }", x, consumes=2)
    net.output("y", net.mapSY("int add(int a, int b) { return a + b; }", x, half))
    with pytest.raises(fs.ModelError, match="inconsistent rates on .*add"):
        net.compile()
