"""The command line and Python read an array in the same way, or both refuse it."""

import math
from dataclasses import dataclass, field

import forsyde as fs
import numpy as np
import pytest
from numpy.testing import assert_array_equal

PRELUDE = """
typedef struct { uint8_t r, g, b; } Pixel;
typedef struct { float x, y; } Point;
typedef struct { uint8_t a, b; int16_t n; } Mixed;
"""


@dataclass
class Case:
    """`expected` is the ticks and a token's axes, or a part of the message."""

    port: str | None
    array: tuple
    expected: tuple | str
    sizes: str = ""
    settings: dict = field(default_factory=dict)
    element: str = "int"
    dtype: str = "i4"
    has_state: bool = False


TWO_WAYS = "may be one token or 4 ticks"
COLOUR = "may be 6 ticks or one image with channels"
CASES = {
    "ticks": Case("2 3", (5, 2, 3), (5, 2, 3)),
    "no ticks": Case("2 3", (0, 2, 3), (0, 2, 3)),
    "one token": Case("2 3", (2, 3), (1, 2, 3)),
    "flat rows": Case("2 3", (5, 6), (5, 2, 3)),
    "flat port": Case("6", (5, 2, 3), (5, 6)),
    "flat without ticks": Case("2 3", (6,), "shape"),
    "transposed": Case("2 3", (3, 2), "shape"),
    "transposed ticks": Case("2 3", (5, 3, 2), "shape"),
    "column": Case("4", (4, 1), (1, 4)),
    "column of scalars": Case(None, (4, 1), (4,)),
    "row of scalars": Case(None, (1, 4), "shape"),
    "channel left out": Case("2 3 1", (5, 2, 3), (5, 2, 3, 1)),
    "other type": Case("2", (5, 2), "astype", dtype="i8"),
    "other byte order": Case("2", (5, 2), (5, 2), dtype=">i4"),
    # Sizes that the array settles.
    "vector": Case("N", (4,), (1, 4), "N"),
    "vector over a default": Case("N", (4,), (1, 4), "N=100"),
    "matrix": Case("H W", (5, 6), (1, 5, 6), "H=2 W=3"),
    "mono": Case("CH", (4,), TWO_WAYS, "CH=1"),
    "mono for stereo": Case("CH", (4,), TWO_WAYS, "CH=2", has_state=True),
    "one stereo token": Case("CH", (2,), (1, 2), "CH=2", has_state=True),
    "mono as set": Case("CH", (4,), (4,), "CH=1", {"CH": 1}),
    "channels as set": Case("CH", (4,), (1, 4), "CH=1", {"CH": 4}),
    "mono with its axis": Case("CH", (4, 1), (4,), "CH=2", has_state=True),
    "stereo": Case("CH", (4, 2), (4, 2), "CH=1"),
    "mono blocks": Case("CH N", (4, 8), TWO_WAYS, "CH=1 N"),
    "grey film for channels": Case("H W C", (4, 6, 5), TWO_WAYS, "H W C=1"),
    "colour for grey": Case("H W", (6, 5, 3), COLOUR, "H W"),
    "alpha for grey": Case("H W", (6, 5, 4), COLOUR, "H=9 W=9"),
    "one channel for grey": Case("H W", (6, 5, 1), COLOUR, "H W"),
    "narrow as set": Case("H W", (6, 5, 3), (6, 5, 3), "H W", {"W": 3}),
    "narrow by default": Case("H W", (6, 5, 3), (6, 5, 3), "H W=3"),
    "narrow as stated": Case("H 3", (6, 5, 3), (6, 5, 3), "H"),
    "film": Case("H W", (3, 6, 5), (3, 6, 5), "H W"),
    # A struct may be a last axis.
    "pixels": Case("H W", (6, 5, 3), (1, 6, 5), "H W", {}, "Pixel", "u1"),
    "points": Case("3", (5, 3, 2), (5, 3), element="Point", dtype=">f4"),
    "flat points": Case("3", (5, 6), (5, 3), element="Point", dtype="f4"),
    "mono points": Case("CH", (4, 2), TWO_WAYS, "CH=1", {}, "Point", "f4"),
    "bytes": Case("H W", (6, 5, 4), (1, 6, 5), "H W", {}, "Mixed", "u1"),
}


def make_wire(case):
    net = fs.Network(sizes=case.sizes, prelude=PRELUDE)
    x = net.input("x", case.element, case.port)
    net.output("y", x)
    if case.has_state:
        net.output("last", net.delaySY(0, x))
    return net


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_input(forsyde, case):
    x = np.arange(math.prod(case.array)).astype(case.dtype).reshape(case.array)
    net = make_wire(case)
    net.save(model := forsyde.folder / "m.graphml")

    def call():
        instance = net.compile(case.settings, target="cpu")
        return instance.run({"x": x})["y"], instance.outputs["y"].shape

    if isinstance(case.expected, str):
        flags = ["--target=cpu", "-i", f"x={forsyde.write('x.npy', x)}"]
        assert case.expected in forsyde.refuse("run", model, *flags)
        with pytest.raises((fs.ModelError, TypeError, ValueError), match=case.expected):
            call()
        return
    written = forsyde.run(model, {"x": x}, ["y"], **case.settings)["y"]
    returned, token = call()
    assert written.shape == case.expected
    assert (returned.size // math.prod(token), *token) == case.expected
    numbers = x.astype(x.dtype.newbyteorder("=")).tobytes()
    assert written.tobytes() == returned.tobytes() == numbers


@pytest.mark.parametrize(
    "shape, fits", [((1, 2, 3), True), ((1, 6), True), ((3, 2), False), ((2, 6), False)]
)
def test_parameter(forsyde, shape, fits):
    net = fs.Network()
    net.output("y", net.parameter("p", 0, "int", "2 3"))
    net.save(model := forsyde.folder / "m.graphml")
    instance = net.compile(target="cpu")
    p = np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
    if fits:
        instance.set(p=p)
        for y in instance(), forsyde.run(model, {}, ["y"], p=p)["y"][0]:
            assert y.tolist() == [[0, 1, 2], [3, 4, 5]]
    else:
        assert "'p'" in forsyde.refuse(
            "run", model, "--set", f"p={forsyde.write('p.npy', p)}"
        )
        with pytest.raises(ValueError, match="'p' needs the shape"):
            instance.set(p=p)


def test_another_port_settles_the_doubt():
    net = fs.Network(sizes="CH=1")
    x, gain = net.input("x", "int", "CH"), net.parameter("gain", None, "int", "CH")
    scale = "int f(int x, int gain) { return gain * x; }"
    net.output("y", net.parallelmapSY(scale, x, gain, lanes="CH"))
    assert net.compile({"gain": [1, 2, 3]})([5, 5, 5]).tolist() == [5, 10, 15]
    assert net.compile({"gain": [2]})([1, 2, 3]).tolist() == [2, 4, 6]


def test_axis_of_ticks_settles_the_doubt():
    net = fs.Network(sizes="N")
    a, b = net.input("a", "int", "N"), net.input("b", "int", "N")
    add = "int f(int sum, int a, int b) { return sum + a + b; }"
    net.output("y", net.scanlSY(add, 0, a, b, lanes="N"))
    assert net.compile()(a=[1, 2, 3], b=[[0], [0], [0]]).tolist() == [1, 3, 6]


def test_list_is_never_a_header():
    net = fs.Network()
    net.output("y", net.parameter("p", 0, "float", "2 2"))
    assert net.compile({"p": [[0, 1], [0.5, 2]]})().tolist() == [[0, 1], [0.5, 2]]


def test_earlier_sizes_do_not_change_the_reading():
    net = fs.Network(sizes="H W")
    net.output("y", net.input("x", "int", "H W"))
    wire = net.compile(target="cpu")
    for shape in (2, 3), (5, 6), (1, 6), (7, 6):
        x = np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
        assert_array_equal(wire(x), x, strict=True)

    net = fs.Network(sizes="H W")
    net.output("y", net.parameter("p", None, "int", "H W"))
    matrix = net.compile({"p": np.int32([[1, 2, 3]])}, target="cpu")
    matrix.set(p=np.int32([[4], [5], [6]]))
    assert matrix().tolist() == [[4], [5], [6]]


def test_flat_rows_keep_the_state_beside_an_open_size():
    net = fs.Network(sizes="N")
    net.output("last", net.delaySY(0, net.input("x", "int", "2 3")))
    net.output("z", net.input("other", "int", "N"))
    model = net.compile(target="cpu")
    x = np.arange(24, dtype=np.int32).reshape(4, 2, 3)
    other = np.zeros((2, 5), np.int32)
    model(x=x[:2], other=other)
    assert_array_equal(model(x=x[2:].reshape(2, 6), other=other)["last"], x[1:3])


def test_check_reads_a_list_as_a_call_does():
    net = fs.Network(sizes="N")
    net.output("y", net.input("x", "short", "N"))
    assert "over 1 tick," in net.check(inputs={"x": [1, 2, 3]}, target="cpu")
    assert "over 3 ticks," in net.check(inputs={"x": [[1], [2], [3]]}, target="cpu")
