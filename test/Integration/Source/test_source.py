"""Emitted C runs on the target `cpu`, and emitted CUDA on `gpu`."""

import functools
import math
from pathlib import Path

import emitted
import numpy as np
import pytest
import test_numbers
import test_semantics
import test_tiles
from graphs import Graph, wire
from harness import ROOT, make_noise
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.unwatched

FUNCTIONS = str(Path(__file__).with_name("functions.mlir"))


@pytest.fixture
def run(forsyde, monkeypatch, target):
    """Takes the place of `forsyde run`, so that the other tests' models serve."""

    def run_emitted(model, inputs, outputs=None, *flags, target):
        return emitted.run(forsyde, model, inputs, target, *flags)

    monkeypatch.setattr(forsyde, "run", run_emitted)
    return functools.partial(run_emitted, target=target)


@test_semantics.each_family
def test_every_process(run, build):
    graph = Graph()
    inputs, expected = build(graph)
    for name, tokens in run(graph, inputs).items():
        assert_array_equal(np.ravel(tokens), np.ravel(expected[name]), name)


def test_arithmetic(run):
    test_numbers.test_arithmetic_is_exact(run, "float")
    test_numbers.test_signed_overflow_wraps(run)


def test_tiled_folds(forsyde, run, target):
    test_tiles.test_grouping(forsyde, target, "float", np.float32, 2, 33 * 4096 + 7)


@pytest.mark.parametrize("count", [4001, 30001], ids=["sparse", "crowded"])
def test_tiled_scatter(forsyde, run, target, count):
    test_tiles.test_scatter_into_many_bins(forsyde, target, "int32_t", np.int32, count)


def test_functions_in_mlir(run):
    a = np.int32([12, -7, 2**31 - 1, 0, 96])
    b = np.int32([18, 2, -5, 3, -36])
    x = make_noise((5, 4))
    outputs = run(FUNCTIONS, {"a": a, "b": b, "x": x})

    def integers(a, b):
        u, v = a % 2**32, b % 2**32
        return [
            *(math.gcd(u, v), -(a < 2**31 - 1), a // b, -(-a // b), u * v >> 32),
            *((a * a + 16) % 32 - 16, 32 - u.bit_length()),
            (u & -u).bit_length() - 1 if u else 32,
            *(min(u, v), [1, 9][a & 1], u.bit_length(), np.float32(b).view(np.int32)),
        ]

    expected = np.int64(list(map(integers, a.tolist(), b.tolist())))
    assert_array_equal(outputs["integers"], expected.astype(np.int32))
    total = sum((column * column for column in x.T), np.float32(0.1))
    assert_array_equal(outputs["length"], np.sqrt(total))
    assert_array_equal(outputs["most"], np.maximum(x.max(axis=1), np.float32(0.1)))


# What C allows and C++ does not, or means otherwise, and what each gives for 3.
DIALECT = {
    "int f(const int *restrict x) { return *x + 1; }": 4,
    "int f(const int x[static 1]) { const void *p = x; const int *q = p;"
    " return *q * 2; }": 6,
    "int f(int x) { float tenth = x / 30.0f;"
    " return sqrt(tenth) * 1e9 - 316227000; }": 768,
    "int f(int x) { return abs(x - 5.5f) * 10; }": 20,
    "int f(int new) { Pair class = {.b = new, .a = 1};"
    " return class.a * 10 + class.b; }": 13,
    "static const int t[5] = {[3] = 7, [1] = 2};"
    " int f(int x) { return t[x] + t[1] + t[4]; }": 9,
    "static const int t[] = {5, 6, 7, 8}; static int min(int x) { return t[x]; }"
    " int f(int x) { return min(x); }": 8,
    "int f(int x) { uint8_t bytes[] = {x + 254, 2.5}; return bytes[0] + bytes[1]; }": 3,
    "enum Kind { A, B }; int f(int x) { register enum Kind k = x & 1;"
    " _Bool b = k; return b; }": 1,
    "#define SCALE 5\n#define M_PI 3\nint f(int x) { return x * SCALE * M_PI; }": 45,
    "#define SCALE 7\nint div(int x) { int EOF = x; return EOF * SCALE; }": 21,
    '#include "own.h"\nint f(int x) { return twice(x) + OFFSET; }': 106,
    "int f(int x) { return primes[x] + __builtin_popcount(x); }": 9,
    "int f(int x) { static int calls; return primes[x] + calls++ * 0; }": 7,
    "int f(int x) { int n = x * 0x40000000; n += x; n++; return n / 2; }": -(2**29) + 2,
    "#include <complex.h>\nint f(int x) { float complex z = x + 2 * I;"
    " return crealf(z * z); }": 5,
    "int f(int x) { union { float f; int i; } v = {.f = x}; return v.i >> 20; }": 1028,
    "typedef struct { int a; struct { int f; } in; } Box;\n#define GET(s, m) s.m\n"
    "int f(int x) { Box b = {1, {x}}; return GET(b.in, f) + offsetof(Box, in.f); }": 7,
    "#define DEFINE(n) static int times##n(int x) { return x * n; }\n"
    "DEFINE(2) int f(int x) { return times2(x); }": 6,
    "#define DEFINE(n) static int times##n(int x) { return x * n + 1; }\n"
    "DEFINE(2) int f(int x) { return times2(x); }": 7,
    "typedef enum { P = 1, Q = 2, R = 4 } Set; int f(int x) { Set s = P; s |= x & 2;"
    " int n = 0; for (Set k = P; k < R; k++) n += k;"
    " enum { U, V, W } u = V; n += 10 * u++; return 100 * s + n * u; }": 332,
    "enum Count { NONE, MOST = 7 }; int f(int x) { enum Count c = x; int n = 0;"
    " if (x) c++; for (; (c--);) n++; c = 2; return 10 * n + ({ c++; }); }": 42,
    "int f(int x) { return sizeof(x < 1) + sizeof 'a' + sizeof((char)x); }": 9,
    'int f(int x) { _Static_assert(1, ""); _Alignas(8) int a = _Alignof(double);'
    " __auto_type half = x / 2.0; return a * half; }": 12,
}


@pytest.fixture
def dialect(forsyde):
    """The model and its flags. Ids are hostile, and the functions side by side."""
    forsyde.write("own.h", "#pragma once\ninline int twice(int x) { return 2 * x; }")
    g = Graph(
        c_prelude="typedef struct { int a, b; } Pair;\n"
        "const int primes[] = {2, 3, 5, 7};\n#define ticks )"
    )
    x = g.input('x */ "\\', "int", "64")
    names = ["errno", "int", "*/ #error\n", "threadIdx", "a b", "a-b", "é", "m"]
    for k, function in enumerate(DIALECT):
        name = names[k] if k < len(names) else None
        # Other lanes keep what runs on the host out of the others' kernel.
        if "calls" in function:
            source, lanes = g.node("constantSY", initial_value="{3, 3}"), 2
        else:
            source, lanes = x, 64
        g.output(f"y{k:02}", g.lanes(lanes, function, source, name=name))
    return g, "-DOFFSET=100"


def test_c_keeps_its_meaning(run, dialect):
    outputs = run(dialect[0], {'x */ "\\': np.full((2, 64), 3)}, None, dialect[1])
    assert [np.unique(y).tolist() for y in outputs.values()] == [
        [value] for value in DIALECT.values()
    ]


def test_c_compiles_as_cuda(forsyde, dialect):
    text, command = emitted.emit(forsyde, dialect[0], "cuda", dialect[1])
    assert "__global__" in text
    emitted.build(forsyde, *command)


def test_every_fast_path_compiles_as_cuda(forsyde):
    g = Graph()
    x = g.input("x", "float", "256 1024")
    plus = "float f(float a, float b) { return a + b; }"
    ends = "float f(const float w[%d]) { return w[0] + w[%d]; }"
    g.output("records", g.lanes("4096", ends % (64, 63), x))
    g.output("stencil", g.lanes("256 1024", ends % (9, 8), x.via(window="3 3")))
    g.output("prefix", g.apply("prefixSY", plus, x, associative="true"))
    g.output("bank", g.lanes("262144", plus, x, g.later("memory"), name="sum"))
    g.node("delaySY", g.later("sum"), name="memory", initial_value=0)
    text, command = emitted.emit(forsyde, g, "cuda")
    assert "__shared__" in text and "int4" in text
    emitted.build(forsyde, *command)


def test_what_cxx_lacks_is_refused(forsyde):
    g = Graph()
    function = "int f(int x) { return _Generic(x, int: 1, default: 2); }"
    g.output("y", g.map(function, g.input("x")))
    message = forsyde.refuse("compile", forsyde.write("m.graphml", g), "--emit=cuda")
    assert message.startswith("m.graphml:") and "have no _Generic" in message


def test_instances_keep_their_own_state(forsyde, target):
    g = Graph()
    gain = g.node("Parameter", name="gain", initial_value=2)
    count = "int f(int x, int gain) { static int n = 5; return x * gain + n++; }"
    counted = g.map(count, g.input("x"), gain)
    g.output("y", g.node("delaySY", counted, initial_value=-1))
    library = emitted.load(forsyde, g, target)
    first, second = emitted.Instance(library), emitted.Instance(library)
    x = {"x": np.int32([10, 20, 30])}

    assert first.run(x)["y"].tolist() == [-1, 25, 46]
    assert second.call("set_gain", np.int32([1])) == 0
    assert second.run(x)["y"].tolist() == [-1, 15, 26]
    assert first.call("run", 3, x["x"], x["x"]) == 1
    assert first.error == "the output 'y' overlaps the input 'x'"
    assert first.call("run", 1, None, x["x"]) == first.call("run", -1, None, None) == 1
    assert first.run(x)["y"].tolist() == [67, 28, 49]
    assert second.call("reset") == 0
    assert second.run(x)["y"].tolist() == [-1, 15, 26]


def test_the_output_is_always_the_same(forsyde):
    model = ROOT / "bench/sobel/sobel.graphml"
    texts = {forsyde("compile", model, "--emit=cuda").stdout for _ in range(3)}
    assert len(texts) == 1


def test_long_doubles_are_copied_whole(forsyde, target):
    x = np.arange(6000, dtype=np.longdouble).reshape(-1, 100) / 3
    y = emitted.run(forsyde, wire("long double", 100), {"x": x}, target)["y"]
    assert_array_equal(y, x)


def test_functions_see_dynamic_sizes(forsyde, target):
    graph = Graph(sizes="H W", dynamic_sizes="H W")
    x = graph.input("x", "int", "H W")
    turn = (
        "int f(const int x[H * W], int i, int j) { return x[(H - 1 - i) * W + j] + W; }"
    )
    rows, columns = graph.node("indexSY", shape="H W", outs=[{}, {}])
    graph.output("y", graph.lanes("H W", turn, x.via(access="whole"), rows, columns))
    instance = emitted.Instance(emitted.load(forsyde, graph, target))
    for shape in (3, 5), (1, 1), (70, 33):
        assert instance.call("resize", *shape) == 0
        assert instance.call("resize", 0, 1) != 0 and "'H'" in instance.error
        x, y = (
            np.arange(np.prod(shape), dtype="i4").reshape(shape),
            np.ones(shape, "i4"),
        )
        assert instance.call("run", 1, x, y) == 0
        assert_array_equal(y, x[::-1] + shape[1])
    instance.call("destroy")
