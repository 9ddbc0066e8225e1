"""Holds each function to the error that docs/numbers.md gives for it.

The C library's wider form judges many arguments quickly. mpmath then judges the worst
of those, the hard cases and a sample, with as many bits as they need.
"""

import re

import numpy as np
import pytest
from harness import ROOT
from library import CALLS, ERRORS, EXACT, ROUNDED, TYPES, Function
from mpmath import mp

pytestmark = [pytest.mark.usefixtures("compiler"), pytest.mark.unwatched]

IN_MPMATH = {
    "cabs": abs,
    "carg": mp.arg,
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "exp10": lambda x: 10**x,
    "exp2": lambda x: 2**x,
    "lgamma": lambda x: mp.loggamma(x).real,
    "log2": lambda x: mp.log(x, 2),
    "pow": mp.power,
    "rsqrt": lambda x: 1 / mp.sqrt(x),
    "sincos": lambda x: mp.mpc(mp.sin(x), mp.cos(x)),
    "tgamma": mp.gamma,
}


def find_last_finite_lgamma(dtype):
    largest = mp.mpf(float(np.finfo(dtype).max))
    with mp.workprec(200):
        share = mp.findroot(lambda s: mp.loggamma(s * largest) / largest - 1, 0.01)
    return share * largest


def list_hard_cases(function):
    """The numbers around each zero, where all but the last bits cancel, or overflow."""
    if function.name == "lgamma":
        with mp.workprec(200):
            centres = [1, 2, -2.4570247382208006, -2.7476826467274126]
            centres += [
                mp.findroot(
                    lambda x: abs(mp.rgamma(x)) - 1,
                    (-n + side / mp.factorial(n) / 2, -n + side * 2 / mp.factorial(n)),
                    solver="anderson",
                )
                for n in range(3, 20)
                for side in (-1, 1)
                if (n, side) != (3, 1)
            ]
            centres += [find_last_finite_lgamma(function.dtype)]
    elif function.name == "tgamma":
        centres = [find_last_finite_lgamma(function.dtype), 35.0401, 171.6243769563027]
    elif function.name in ("sin", "cos", "sincos", "tan"):
        # For each exponent, continued fractions find a number near a multiple of pi/2.
        info, centres = np.finfo(function.dtype), []
        with mp.workprec(info.maxexp + 200):
            for exponent in range(-info.nmant, info.maxexp - info.nmant):
                rest, previous, whole = mp.frac(mp.ldexp(2 / mp.pi, exponent)), 0, 1
                while (following := int(1 / rest) * whole + previous) < 2 / info.eps:
                    rest, previous, whole = mp.frac(1 / rest), whole, following
                centres.append(mp.ldexp(whole, exponent))
        return np.array([centres], float).astype(function.dtype)
    else:
        return np.empty((len(function.arguments), 0), function.dtype)
    centres = np.array(centres, float).astype(function.dtype)
    steps = np.arange(-4, 5, dtype=f"i{centres.itemsize}")
    return (
        (centres.view(steps.dtype)[:, None] + steps).reshape(1, -1).view(centres.dtype)
    )


def measure_with_mpmath(function, arguments, results):
    """Returns 0 at a pole, a zero or a cut, whose signs mpmath does not know."""
    if not all(np.isfinite(v) and v != 0 for v in [*arguments, *results]):
        return 0
    name, info = function.name, np.finfo(function.dtype)
    is_complex = "Z(" in CALLS[name]
    compute = IN_MPMATH.get(name) or getattr(mp, name[is_complex:])
    # One part of a complex result may be far smaller than the other.
    spread = sum(abs(np.frexp(v)[1]) for v in arguments) if is_complex else 0
    with mp.workprec(200 + 3 * int(spread)):
        values = [mp.mpf(float(v)) for v in arguments]
        exact = mp.mpc(compute(mp.mpc(*values)) if is_complex else compute(*values))
        return max(
            mp.ldexp(
                abs(float(ours) - part),
                info.nmant + 1 - max(mp.frexp(part)[1], info.minexp + 1),
            )
            for ours, part in zip(results, (exact.real, exact.imag), strict=False)
        )


def check(function, batches, target, folder, sampled=0):
    """Returns the largest error, which must not exceed the documented one."""
    evaluate, judge = function.compile(target), function.compile_judge(folder)
    worst = (0, [], [])
    for x in batches:
        x = np.ascontiguousarray(x)
        results = np.array(evaluate(x))
        errors = judge(x, results)
        chosen = [errors.argmax(), *range(min(sampled, len(errors)))]
        for i in chosen:
            error = float(errors[i])
            if function.name in ROUNDED:
                error = max(
                    error, measure_with_mpmath(function, x[:, i], results[:, i])
                )
            worst = max(worst, (float(error), x[:, i].tolist(), results[:, i].tolist()))
    error, arguments, results = worst
    print(f"measured {function.name} {function.element} {error:.3f} at {arguments}")
    assert error <= ERRORS.get((function.name, function.element), 0), (
        f"{function.name}{arguments} is {results}, off by {error:.3f} ulp"
    )


def test_every_function_is_tested_and_documented():
    table = (ROOT / "lib/Math/Functions.cpp").read_text()
    names = set(re.findall(r'\{"(\w+)", "\w*", MathFunction::', table))
    assert names == set(CALLS)
    assert names <= set(re.findall(r"`(\w+)`", (ROOT / "docs/numbers.md").read_text()))
    assert {*ROUNDED, "cpow"} == set(re.findall(r'"(\w+)", "\w*", \w+::Rounded', table))


@pytest.mark.parametrize("element", TYPES)
@pytest.mark.parametrize("name", ROUNDED + EXACT)
def test_error(name, element, target, tmp_path):
    function = Function(name, element)
    x = [list_hard_cases(function), function.draw(50_000), function.list_edges()]
    sampled = x[0].shape[1] + 100
    check(function, [np.concatenate(x, axis=1)], target, tmp_path, sampled)


@pytest.mark.large
@pytest.mark.parametrize("element", TYPES)
@pytest.mark.parametrize("name", ROUNDED)
def test_error_on_many_arguments(name, element, tmp_path):
    """Every argument, if there is one and it is a `float`; otherwise 2^24."""
    function = Function(name, element)
    if element == "float" and len(function.arguments) == 1:
        bits = np.arange(2**22, dtype=np.uint32)[None]
        batches = ((bits + np.uint32(k << 22)).view(np.float32) for k in range(2**10))
    else:
        batches = (function.draw(2**18, seed) for seed in range(2**6))
    check(function, batches, "cpu", tmp_path)


@pytest.mark.parametrize("element", TYPES)
def test_error_of_cpow(element, target):
    function = Function("cpow", element)
    x = np.random.default_rng(0).uniform(-4, 4, (4, 500)).astype(function.dtype)
    x[:, :3] = np.array([[0, 0, 2, 0], [0, 0, 0, 0], [np.nan, 1, 0, 0]]).T
    y = np.array(function.compile(target)(x))
    assert y[:, :3].T.tolist() == [[0, 0], [1, 0], [1, 0]]
    with mp.workprec(200):
        for a, b, c, d, real, imaginary in np.vstack([x, y]).T[3:].tolist():
            exponent = mp.mpc(c, d) * mp.log(mp.mpc(a, b))
            error = abs(mp.mpc(real, imaginary) / mp.exp(exponent) - 1)
            assert error <= 2 * (1 + abs(exponent)) * np.finfo(function.dtype).eps


@pytest.mark.parametrize("element", TYPES)
def test_round_numbers_come_out_exactly(element):
    def compute(name, *x):
        x = np.array(np.broadcast_arrays(*x), TYPES[element])
        return Function(name, element).compile("cpu")(x)[0].tolist()

    n = np.arange(11)
    assert compute("pow", 10, n) == compute("exp10", n) == (10**n).tolist()
    assert compute("pow", -3, n) == ((-3) ** n).tolist()
    powers = [(a, k, a**k) for k in range(3, 25) for a in range(int(2 ** (24 / k)))]
    bases, exponents, results = map(list, zip(*powers, strict=True))
    assert compute("pow", bases, exponents) == results
    assert compute("exp2", n - 5) == (2.0 ** (n - 5)).tolist()
    assert compute("log10", 10**n) == compute("log2", 2**n) == n.tolist()
    assert compute("cbrt", n**3) == n.tolist()
    assert compute("rsqrt", 4**n) == (0.5**n).tolist()
    assert compute("hypot", 3 * n, 4 * n) == (5 * n).tolist()
    assert compute("tgamma", n + 2) == np.cumprod(n + 1).tolist()
    # Programs get pi in each of these ways.
    pi = TYPES[element](np.pi).item()
    assert compute("atan", [1]) == [pi / 4]
    assert compute("acos", [-1, 0]) == [pi, pi / 2]
    assert compute("asin", [1]) == [pi / 2]
    quarters = [TYPES[element](k * np.pi / 4).item() for k in (1, 2, 3, 4)]
    assert compute("atan2", [1, 1, 1, 0], [1, 0, -1, -1]) == quarters
    assert compute("sin", [pi / 2]) == compute("cos", [0]) == [1]
