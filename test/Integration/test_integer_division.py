"""A quotient or remainder by zero is 0, and the least integer divided by -1 wraps."""

import itertools
import re

import numpy as np
import pytest
from Dataflow.dataflow import Export
from graphs import Graph
from numpy.testing import assert_array_equal

WIDTHS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def truncate(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def make_pairs(dtype):
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    values = [0, 1, 2, 7, high, high - 1] + ([-1, -2, -7, low] if low else [3, 5, 8, 9])
    return np.array(list(itertools.product(values, values)), dtype).T.copy()


def apply(function, a, b):
    """Python's own integers, wrapped, with 0 for a zero divisor."""
    pairs = zip(a.tolist(), b.tolist(), strict=True)
    exact = [function(x, y) % 2**64 if y else 0 for x, y in pairs]
    return np.array(exact, np.uint64).astype(a.dtype)


def remainder(a, b):
    return a - truncate(a, b) * b


def test_every_width(run):
    g, inputs, expected = Graph(), {}, {}
    for t in WIDTHS:
        a, b = inputs[f"a_{t}"], inputs[f"b_{t}"] = make_pairs(t)
        ports = [g.input(f"{name}_{t}", f"{t}_t", 100) for name in "ab"]
        for name, sign, function in ("q", "/", truncate), ("r", "%", remainder):
            text = f"{t}_t f({t}_t a, {t}_t b) {{ return a {sign} b; }}"
            g.output(f"{name}_{t}", g.lanes(100, text, *ports))
            expected[f"{name}_{t}"] = apply(function, a, b)
    for name, result in run(g, inputs).items():
        assert_array_equal(result.ravel(), expected[name], name)


# LLVM would take each of these as proof that the divisor is not 0 or -1.
TEMPTING = {
    "a / a": lambda a, b: int(a != 0),
    "a / (b > 0)": lambda a, b: a * (b > 0),
    "a / (b > 0 ? 7 : 0)": lambda a, b: truncate(a, 7) * (b > 0),
    "a % (b > 0 ? 7 : 0)": lambda a, b: remainder(a, 7) * (b > 0),
    "a / 0 + a % 0 + 5": lambda a, b: 5,
    "a + 7 / 0 + 7 % (N - 3)": lambda a, b: a,
    "(a & 1) + INT32_MIN / -1 + INT32_MIN % -1": lambda a, b: (a & 1) - 2**31,
    "a / -1 < 0": lambda a, b: a > 0 or a == -(2**31),
    "({ int zero = 0, seven = 7; seven / zero + 3; })": lambda a, b: 3,
    "div(a, b).quot + 3 * div(a, b).rem": lambda a, b: (
        b and truncate(a, b) + 3 * remainder(a, b)
    ),
    "ldiv(a, b).quot + 3 * ldiv(a, b).rem": lambda a, b: (
        b and truncate(a, b) + 3 * remainder(a, b)
    ),
    "(int)((__int128)a / b)": lambda a, b: b and truncate(a, b),
    "({ typedef int V __attribute__((vector_size(16))); "
    "V q = (V){a, a, b, a} / (V){b, 1, a, b}; q[0] + q[3] - q[0]; })": (
        lambda a, b: b and truncate(a, b)
    ),
    # A loop of its own brings in the masked vectors.
    "({ int s = 0; for (int k = 0; k < 40; k++) s += (a ^ k) / b; s; })": (
        lambda a, b: b and sum(truncate(a ^ k, b) for k in range(40))
    ),
}


@pytest.mark.parametrize("is_saved", [False, True])
def test_the_optimiser_assumes_nothing(forsyde, run, is_saved):
    g = model = Graph(sizes="N=3", c_prelude="#include <stdlib.h>")
    ports = [g.input(name, "int", 100) for name in "ab"]
    for k, text in enumerate(TEMPTING):
        function = f"int f(int a, int b) {{ return {text}; }}"
        g.output(f"y{k}", g.lanes(100, function, *ports))
    if is_saved:
        model = "m.mlir"
        forsyde("compile", forsyde.write("m.graphml", g), "--emit=mlir", "-o", model)
    a, b = make_pairs("int32")
    results = run(model, {"a": a, "b": b}, g.outputs)
    for k, (text, function) in enumerate(TEMPTING.items()):
        exact = np.int64(list(map(function, a.tolist(), b.tolist())))
        assert_array_equal(results[f"y{k}"].ravel(), exact.astype(np.int32), text)


OPS = {
    "arith.divsi": ("int16", truncate),
    "arith.remsi": ("int16", remainder),
    "arith.floordivsi": ("int16", lambda a, b: a // b),
    "arith.ceildivsi": ("int16", lambda a, b: -(-a // b)),
    "arith.divui": ("uint16", truncate),
    "arith.remui": ("uint16", remainder),
    "arith.ceildivui": ("uint16", lambda a, b: -(-a // b)),
}


def test_functions_in_mlir(forsyde, run):
    def spell(pattern, separator=", "):
        return separator.join(pattern.format(k=k, op=op) for k, op in enumerate(OPS))

    model = f"""
    !s = !forsyde.signal<100xi16>
    func.func @f(%a: i16, %b: i16) -> ({spell("i16")}) {{
      {spell("%y{k} = {op} %a, %b : i16", " ")}
      return {spell("%y{k}")} : {spell("i16")}
    }}
    forsyde.network @m(%in0: !s, %in1: !s) -> ({spell("!s")}) {{
      {spell("%z{k}")} = forsyde.parallelmapSY "p" [100] (%in0, %in1)
          [#forsyde.lane, #forsyde.lane] : (!s, !s) -> ({spell("!s")}) {{
      ^bb0(%a: i16, %b: i16):
        {spell("%y{k}")} = forsyde.call @f(%a, %b) : (i16, i16) -> ({spell("i16")})
        forsyde.yield {spell("%y{k}")} : {spell("i16")}
      }}
      forsyde.output {spell("%z{k}")} : {spell("!s")}
    }}"""
    a, b = make_pairs("int16")
    names = spell("out{k}").split(", ")
    results = run(forsyde.write("m.mlir", model), {"in0": a, "in1": b}, names)
    for name, (op, (dtype, function)) in zip(names, OPS.items(), strict=True):
        expected = apply(function, a.view(dtype), b.view(dtype))
        assert_array_equal(results[name].ravel().view(dtype), expected, op)


def test_cxx_and_its_check(forsyde):
    m = Export("top", "sy").leaf("p", "scomb2", 2, 1, _func="p_func")
    m.expose("a", "p.in0").expose("b", "p.in1").expose("y", "p.out0")
    forsyde.write(
        "p.hpp",
        "#include <forsyde.hpp>\n"
        "void p_func(int &y, const int &a, const int &b) {"
        "  y = a / b + a / a + 7 / 0;"
        "}\n",
    )
    forsyde("compile", forsyde.write("top.xml", m), "--emit=mlir", "-o", "top.mlir")
    a, b = make_pairs("int32")
    y = forsyde.run("top.mlir", {"a": a, "b": b}, ["y"])["y"]
    assert_array_equal(y.ravel(), apply(truncate, a, b) + (a != 0))
    inputs = ["-i", "a=a.in.npy", "-i", "b=b.in.npy", "--target=cpu"]
    assert "divides by zero" in forsyde("check", "top.mlir", *inputs, status=1).stderr


def test_a_saved_guard_raises_no_alarm(forsyde):
    g = Graph()
    text = "int f(int a, int b) { return b ? a / b : 1; }"
    g.output("y", g.map(text, g.input("a"), g.input("b")))
    forsyde("compile", forsyde.write("m.graphml", g), "--emit=mlir", "-o", "m.mlir")
    result = forsyde("check", "m.mlir", "--target=cpu")
    assert "bit for bit" in result.stdout + result.stderr


def test_a_constant_divisor_needs_no_guard(forsyde):
    g = Graph()
    text = "int f(int a) { int seven = 7; return a / seven; }"
    g.output("y", g.map(text, g.input("a")))
    code = forsyde("compile", forsyde.write("m.graphml", g), "--emit=llvm").stdout
    assert re.search(r"sdiv i32 %\d+, 7$", code, re.MULTILINE)
