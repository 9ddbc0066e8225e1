"""Holds each target to docs/numbers.md, for every function that a GPU can call.

The reference is the C library, through ctypes: its `long double` form for a
function with an error, which is other code and has eleven more bits.
"""

import ctypes
import re

import numpy as np
import pytest
from graphs import Graph
from harness import ROOT

LIBM = ctypes.CDLL("libm.so.6")
TICKS = 512
TYPES = {
    "float": (np.float32, ctypes.c_float, "f"),
    "double": (np.float64, ctypes.c_double, ""),
}

# A signature is the result, then the parameters: x is the floating type, i an
# int, l a long, v nothing, and a capital a pointer to a further result.
SIGNATURES = {
    "xx": "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp10 exp2 "
    "expm1 fabs floor lgamma log log10 log1p log2 logb nearbyint rint round roundeven "
    "sin sinh sqrt tan tanh tgamma trunc",
    "xxx": "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder",
    "xxxx": "fma",
    "xxi": "ldexp scalbn",
    "ix": "ilogb",
    "lx": "llrint llround lrint lround",
    "xxI": "frexp",
    "xxX": "modf",
    "xxxI": "remquo",
    "vxXX": "sincos",
}
FUNCTIONS = {name: s for s, names in SIGNATURES.items() for name in names.split()}
GNU_EXTENSIONS = {"exp10", "roundeven", "sincos"}

DOMAINS = {
    **dict.fromkeys(["acos", "asin", "atanh"], (-1, 1)),
    **dict.fromkeys(["log", "log10", "log2", "pow", "sqrt"], (0, 20)),
    **dict.fromkeys(["lgamma", "tgamma"], (0, 30)),
    **dict.fromkeys(["cos", "sin", "sincos", "tan"], (-1e6, 1e6)),
    "acosh": (1, 100),
    "erfc": (-3, 9),
    "log1p": (-1, 10),
}


def documented_errors(target, element):
    column = ["cpu", "gpu"].index(target) * 2 + list(TYPES).index(element)
    page = (ROOT / "docs/numbers.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| ([\d |]+) \|$", page, re.MULTILINE)
    return {name: int(errors.split("|")[column]) for name, errors in rows}


def count_results(signature):
    return (signature[0] != "v") + sum(map(str.isupper, signature))


def make_model(element):
    """Takes three arguments for each function, and gives two results."""
    suffix = TYPES[element][2]
    count = len(FUNCTIONS)
    lines = [f"void f(const {element} x[{3 * count}], {element} y[{2 * count}]) {{"]
    for k, (name, signature) in enumerate(FUNCTIONS.items()):
        arguments, results = [], []
        lines.append(f"  {{ int I2 = 0, I1 = 0; {element} X1 = 0, X2 = 0, r = 0;")
        for position, kind in enumerate(signature[1:]):
            if kind.isupper():
                results.append(f"{kind}{position}")
                arguments.append(f"&{results[-1]}")
            else:
                arguments.append(f"x[{3 * k + position}]")
        call = f"{name}{suffix}({', '.join(arguments)})"
        if name in GNU_EXTENSIONS:
            call = f"__builtin_{call}"
        if signature[0] != "v":
            call, results = f"r = {call}", ["r", *results]
        first, second = [*results, "0"][:2]
        if name == "remquo":
            second += " % 8"
        lines.append(f"    {call}; y[{2 * k}] = {first}; y[{2 * k + 1}] = {second}; }}")
    lines.append("}")

    graph = Graph(c_prelude="#include <math.h>")
    x = graph.input("x", element, 3 * count)
    graph.output("y", graph.map("\n".join(lines), x))
    return graph


def make_arguments(name, dtype, is_exact):
    random = np.random.default_rng(list(name.encode()))
    values = random.uniform(*DOMAINS.get(name, (-20, 20)), (TICKS, 3))
    # Half of the arguments are small, where cancellation shows.
    if name != "acosh":
        values[::2] *= 10 ** random.uniform(-7, 0, (TICKS // 2, 3))
    if is_exact:
        limits = np.finfo(dtype)
        edges = [0.5, 1.5, 2.5, 0.5 - limits.epsneg / 2, 2**23 - 0.5, 1]
        edges += [limits.smallest_subnormal, limits.tiny / 3]
        if FUNCTIONS[name][0] == "x":
            edges += [1 / limits.eps + 1, limits.max, limits.max / 3]
        if name not in ("fmax", "fmin", "ilogb"):
            edges += [0.0]
        edges = np.concatenate([edges, np.negative(edges)])
        values[: TICKS // 2] = random.choice(edges, (TICKS // 2, 3))
    if FUNCTIONS[name] == "xxi":
        values[:, 1] = random.integers(-160, 160, TICKS)
    return values.astype(dtype)


def call_libm(name, real, suffix, arguments):
    signature = FUNCTIONS[name]
    types = {"x": real, "i": ctypes.c_int, "l": ctypes.c_long, "v": None}
    function = LIBM[name + suffix]
    function.restype = types[signature[0]]
    for row in arguments.tolist():
        passed, results = [], []
        for kind, value in zip(signature[1:], row, strict=False):
            if kind.isupper():
                results.append(types[kind.lower()]())
                passed.append(ctypes.byref(results[-1]))
            else:
                passed.append(types[kind](int(value) if kind == "i" else value))
        returned = function(*passed)
        results = [returned] * (signature[0] != "v") + [r.value for r in results]
        if name == "remquo":
            results[1] = int(np.fmod(results[1], 8))
        yield results


def distance(first, second):
    """How many representable numbers apart; the two zeros are one apart."""

    def rank(values):
        bits = values.view(f"i{values.itemsize}")
        magnitude = np.iinfo(bits.dtype).max
        return np.where(bits < 0, bits ^ magnitude, bits).astype(object)

    both_nan = np.isnan(first) & np.isnan(second)
    return np.where(both_nan, 0, abs(rank(first) - rank(second)))


def test_every_function_is_tested_and_documented():
    table = (ROOT / "lib/Support/MathFunctions.cpp").read_text()
    names = set(re.findall(r'\{"(\w+)", "\w*", MathFunction::', table))
    assert names == set(FUNCTIONS)
    assert names <= set(re.findall(r"`(\w+)`", (ROOT / "docs/numbers.md").read_text()))


@pytest.mark.parametrize("element", TYPES)
def test_functions_stay_within_their_errors(run, target, element):
    dtype, real, suffix = TYPES[element]
    errors = documented_errors(target, element)
    x = np.stack([make_arguments(f, dtype, f not in errors) for f in FUNCTIONS], axis=1)
    y = run(make_model(element), {"x": x.reshape(TICKS, -1)})["y"]
    y = y.reshape(TICKS, len(FUNCTIONS), 2)

    faults = []
    for k, (name, signature) in enumerate(FUNCTIONS.items()):
        form = (ctypes.c_longdouble, "l") if name in errors else (real, suffix)
        with np.errstate(over="ignore"):
            expected = np.array(list(call_libm(name, *form, x[:, k]))).astype(dtype)
        actual = y[:, k, : count_results(signature)]
        apart = distance(actual, expected).max(axis=1)
        if name == "remquo":
            # The quotient is unspecified where there is no remainder.
            apart[np.isnan(expected[:, 0]) & np.isnan(actual[:, 0])] = 0
        if apart[worst := apart.argmax()] > errors.get(name, 0):
            faults.append(
                f"{name}{x[worst, k].tolist()} = {actual[worst].tolist()}, "
                f"not {expected[worst].tolist()}: {apart[worst]} ulp"
            )
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("element", TYPES)
def test_functions_have_a_gpu_form(forsyde, element):
    assert forsyde.assemble(make_model(element)) == 1


def arithmetic(element, expressions):
    assignments = " ".join(f"y[{k}] = {e};" for k, e in enumerate(expressions))
    function = f"""#include <tgmath.h>
        void f(const {element} x[3], {element} y[{len(expressions)}]) {{
          {element} a = x[0], b = x[1], c = x[2]; {assignments}
        }}"""
    graph = Graph()
    graph.output("y", graph.map(function, graph.input("x", element, 3)))
    return graph


@pytest.mark.parametrize("element", TYPES)
def test_arithmetic_is_exact(run, element):
    dtype = TYPES[element][0]
    x = np.random.default_rng(1).uniform(0.1, 9, (4096, 3)).astype(dtype)
    x[::4, 0] *= np.finfo(dtype).tiny / 16
    expressions = ["a * b + c", "a + b - b", "a * b", "a / b", "1 / b", "c / sqrt(a)"]
    y = run(arithmetic(element, expressions), {"x": x})["y"]

    a, b, c = x.T
    expected = [a * b + c, a + b - b, a * b, a / b, 1 / b, c / np.sqrt(a)]
    assert y.tobytes() == np.stack(expected, axis=1).tobytes()


def test_signed_overflow_wraps(run):
    x = np.array([[2**31 - 1, 2**30, 0], [1, 2, 0]], np.int32)
    y = run(arithmetic("int", ["a + 1 > a", "b * 4 / 4"]), {"x": x})["y"]
    assert y.tolist() == [[0, 0], [1, 2]]


def test_fast_math_stays_close_and_keeps_infinities(run):
    x = np.random.default_rng(2).uniform(0.1, 3, (256, 3)).astype(np.float32)
    x[0, 2] = np.inf
    model = arithmetic("float", ["a * b + c", "sin(a) / sqrt(b)", "isinf(c) != 0"])
    y = run(model, {"x": x}, None, "--fast-math")["y"]

    a, b, c = x.T.astype(np.float64)
    expected = np.stack([a * b + c, np.sin(a) / np.sqrt(b), np.isinf(c)], axis=1)
    np.testing.assert_allclose(y, expected, rtol=1e-5, atol=1e-5)
