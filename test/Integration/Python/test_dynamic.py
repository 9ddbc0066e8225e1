"""One compiled model for every value of its dynamic sizes."""

import forsyde as fs
import numpy as np
import pytest
from harness import make_noise
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.unwatched

# Less than a window, a vector and a tile, and several of each with and without a rest.
SHAPES = [(1, 1), (1, 7), (5, 1), (2, 3), (16, 64), (67, 101), (130, 256), (3, 9001)]
PADDING = {"clamp": "edge", "zero": "constant", "wrap": "wrap", "mirror": "reflect"}
ADD = "uint32_t add(uint32_t a, uint32_t b) { return a + b; }"
WEIGH = """uint32_t weigh(const uint32_t p[15]) {
  uint32_t sum = 0;
  for (int k = 0; k < 15; k++) sum += (2 * k + 3) * p[k];
  return sum;
}"""


def start(element=np.uint32, shape="H W", sizes="H W"):
    net = fs.Network("model", sizes=sizes)
    return net, net.input("x", element, shape)


@pytest.fixture
def compile_once(target, monkeypatch):
    """Compiles a model, and then takes the compiler away."""

    def compile_once(net, settings=None, dynamic="H W"):
        model = net.compile(settings, target=target, dynamic=dynamic)
        assert list(model.sizes) == dynamic.split()
        monkeypatch.setenv("FORSYDE_COMPILER", "/nonexistent")
        return model

    return compile_once


def weigh(x, border):
    padded = np.pad(x, [(1, 1), (2, 2)], PADDING[border])
    windows = sliding_window_view(padded, (3, 5)).reshape(*x.shape, 15)
    return windows @ np.arange(3, 33, 2, np.uint32)


@pytest.mark.parametrize("border", PADDING)
def test_windows(compile_once, border):
    net, y = start()
    for _ in range(2):
        y = net.parallelmapSY(WEIGH, y.window("3 5", border), lanes="H W")
    net.output("y", y)
    model = compile_once(net)
    for shape in SHAPES:
        x = make_noise(shape, "u4")
        assert_array_equal(model(x), weigh(weigh(x, border), border))
        assert model.sizes == dict(zip("HW", shape, strict=True))


@pytest.mark.parametrize("associative", [False, True])
def test_folds(compile_once, associative):
    net, x = start()
    for axis in 0, 1:
        how = {"axis": axis, "associative": associative}
        net.output(f"sum{axis}", net.reduceSY(ADD, x, **how))
        net.output(f"sums{axis}", net.prefixSY(ADD, x, **how))
    model = compile_once(net)
    for shape in [*SHAPES, (1, 300_001), (5000, 3)]:
        x = make_noise((2, *shape), "u4")
        y = model.run({"x": x})
        for axis in 0, 1:
            sums = np.cumsum(x, axis + 1, np.uint32)
            assert_array_equal(y[f"sums{axis}"], sums)
            assert_array_equal(y[f"sum{axis}"], sums.take(-1, axis + 1))


def test_sums_of_floats_have_the_bits_of_a_static_model(target, compile_once):
    net, x = start(np.float32)
    add = ADD.replace("uint32_t", "float")
    net.output("sum", net.reduceSY(add, x, associative=True))
    net.output("sums", net.prefixSY(add, x, associative=True))
    inputs = [{"x": make_noise(shape)} for shape in [(3, 50), (2, 5000), (1, 70001)]]
    expected = [net.compile(target=target).run(x) for x in inputs]
    model = compile_once(net)
    for x, outputs in zip(inputs, expected, strict=True):
        for name, y in model.run(x).items():
            assert_array_equal(y, outputs[name])


@pytest.mark.parametrize(
    ("usual", "dynamic"),
    [(5000, "H W"), (8192, "H W"), (300, "H W"), (12, "H W"), (5000, "H"), (64, "H")],
)
def test_rows_that_share_a_slab(compile_once, usual, dynamic):
    """Rows may be shorter than the slab's, or so long that other kernels run."""
    net, x = start()
    larger = "uint32_t larger(uint32_t a, uint32_t b) { return a > b ? a : b; }"
    mix = """uint32_t mix(uint32_t x, uint32_t m) {
      for (int k = 0; k < 6; k++) x = (x ^ m) * 3 + (x >> 5);
      return x;
    }"""
    top = net.reduceSY(larger, x, associative=True)
    e = net.parallelmapSY(mix, x, top.axes("0"), lanes="H W")
    total = net.reduceSY(ADD, e, associative=True)
    net.output("y", net.parallelmapSY(ADD, e, total.axes("0"), lanes="H W"))
    sizes = {"H": 1000, "W": usual}
    assert " in 1 kernel" in net.explain(sizes, dynamic=dynamic)
    model = compile_once(net, sizes, dynamic)
    widths = [usual, 1, 32, 33, usual + 1, usual - 1, 4100, 3 * usual, usual // 2]
    for height, width in enumerate(widths if "W" in dynamic else [usual] * 5):
        x = e = make_noise((2, 1 + height**2, width), "u4")
        for _ in range(6):
            e = (e ^ x.max(2, keepdims=True)) * np.uint32(3) + (e >> np.uint32(5))
        assert_array_equal(model(x), e + e.sum(2, np.uint32, keepdims=True))


def test_functions_see_the_sizes(compile_once):
    net, x = start(sizes="H W LAST=H*W-1")
    turn = """uint32_t turn(const uint32_t x[H][W], int i, int j) {
      return x[H - 1 - i][W - 1 - j] + LAST;
    }"""
    net.output(
        "y", net.parallelmapSY(turn, x.whole(), *net.indexSY("H W"), lanes="H W")
    )
    model = compile_once(net)
    for shape in SHAPES:
        x = make_noise(shape, "u4")
        assert_array_equal(model(x), x[::-1, ::-1] + np.uint32(x.size - 1))


def test_strides_slices_and_transposes(compile_once):
    net, x = start()
    same = "uint32_t same(uint32_t x) { return x; }"
    net.output("half", x[::2, ::2])
    net.output("twice", x.repeat("2 2"))
    net.output("turned", net.parallelmapSY(same, x.axes("1 0"), lanes="W H"))
    model = compile_once(net)
    for shape in SHAPES:
        x = make_noise(shape, "u4")
        y = model.run({"x": x})
        assert_array_equal(y["half"], x[::2, ::2])
        assert_array_equal(y["twice"], x.repeat(2, 0).repeat(2, 1))
        assert_array_equal(y["turned"], x.T)


def test_blocks(compile_once):
    net, x = start(np.complex64, "H 16", sizes="H")
    net.output("y", fs.dsp.fft(x))
    model = compile_once(net, dynamic="H")
    for rows in 1, 9, 1000:
        x = make_noise((rows, 32)).view(np.complex64)
        np.testing.assert_allclose(model(x), np.fft.fft(x), atol=1e-4)


def test_halving_twice_is_taking_a_quarter(compile_once):
    net, x = start(shape="N", sizes="N")
    net.output("y", net.parallelmapSY(ADD, x[::2][::2], x[::4], lanes="(N+3)/4"))
    model = compile_once(net, dynamic="N")
    for count in range(1, 10):
        x = make_noise(count, "u4")
        assert_array_equal(model(x), 2 * x[::4])


def test_histogram(compile_once):
    net, x = start(shape="N", sizes="N BINS")
    find = "int find(uint32_t x) { return x % (BINS + 1); }"
    at = net.parallelmapSY(find, x, lanes="N")
    net.output(
        "y", net.scatterSY(ADD, at, x, shape="BINS", initial=0, associative=True)
    )
    model = compile_once(net, dynamic="N BINS")
    for count, bins in (1, 1), (1000, 7), (70001, 3000), (5, 100):
        x, expected = make_noise(count, "u4"), np.zeros(bins + 1, np.uint32)
        np.add.at(expected, x % (bins + 1), x)
        model.set(BINS=bins)
        assert_array_equal(model(x), expected[:-1])


def make_bank():
    net, x = start(shape="N", sizes="N")
    gain = net.parameter("gain", 3, np.uint32, "N")
    step = "uint32_t step(uint32_t s, uint32_t x, uint32_t g) { return s * g + x; }"
    net.output("y", net.scanlSY(step, 5, x, gain, lanes="N"))
    return net


def run_bank(x, gain=3):
    states = [np.full(x.shape[1], 5, np.uint32)]
    for row in x:
        states.append(states[-1] * np.uint32(gain) + row)
    return states[1:]


def test_state_starts_afresh_and_parameters_follow(compile_once):
    model = compile_once(make_bank(), dynamic="N")
    for count in 1, 4096, 33:
        x = make_noise((40, count), "u4")
        model.reset()
        assert_array_equal([*model(x[:7]), *model(x[7:])], run_bank(x))
    for count in 1000, 2, 5000:
        x, gain = make_noise((40, count), "u4"), make_noise(count, "u4", seed=1)
        model.reset()
        model.set(gain=gain)
        assert_array_equal(model(x), run_bank(x, gain))
    model.set(gain=7)
    for count in 1, 50:
        x = make_noise((3, count), "u4")
        model.reset()
        assert_array_equal(model(x), run_bank(x, 7))


def test_a_refused_size_changes_nothing(compile_once):
    model, x = compile_once(make_bank(), dynamic="N"), make_noise((9, 10), "u4")
    first = model(x[:4])
    with pytest.raises(ValueError, match=r"call reset\(\) first"):
        model(make_noise((2, 11), "u4"))
    assert_array_equal([*first, *model(x[4:])], run_bank(x))
    model.reset()
    with pytest.raises(ValueError, match="the size 'N' must be from 1"):
        model.set(N=0)
    assert model.sizes == {"N": 10}
    assert_array_equal(model(x), run_bank(x))


@pytest.mark.parametrize(
    "use",
    [
        lambda net, x: net.parallelmapSY(WEIGH, x.window("N"), lanes="N"),
        lambda net, x: net.delaySY(0, x, count="N"),
        lambda net, x: net.zipSY(x, x),
        lambda net, x: net.delaySY("{1, 2, 3}", x),
        lambda net, x: x[::-1],
    ],
)
def test_uses_that_need_a_constant(use):
    net, x = start(shape="N", sizes="N=15")
    net.output("y", use(net, x))
    with pytest.raises(
        fs.ModelError, match=r"(?s)test_dynamic.py:\d+.*(dynamic|constant) size"
    ):
        net.explain(dynamic="N")


def test_an_unknown_name():
    with pytest.raises(TypeError, match="no size 'M'"):
        make_bank().compile({"N": 4}, dynamic="M")


def test_check_and_explain(target):
    net = make_bank()
    assert "bit for bit" in net.check({"N": 37}, target=target, dynamic="N")
    assert "N = 37" in net.explain({"N": 37}, dynamic="N")
