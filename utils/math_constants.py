#!/usr/bin/env python3
"""Derives the constants and polynomials of the math library, with mpmath.

usage: utils/math_constants.py lib/Math/Library

Each polynomial minimises a weighted error on Chebyshev nodes, by Lawson's
iteration. Its coefficients are then rounded one at a time, lowest first, and the
others fitted again, so that they make up for the rounding.
"""

import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpmath import mp

mp.prec = 400
Number = Any
Function = Callable[[Number], Number]
NODES = 240
LAWSON_ROUNDS = 12


@dataclass(frozen=True)
class Format:
    name: str
    precision: int
    bias: int

    def round(self, value: Number) -> Number:
        with mp.workprec(self.precision):
            return +mp.mpf(value)

    def split(self, value: Number, parts: int) -> list[Number]:
        """Returns numbers of this format whose sum approaches the value."""
        head = self.round(value)
        return [head, *self.split(value - head, parts - 1)] if parts > 1 else [head]

    def choose(self, for_float: Number, for_double: Number) -> Number:
        return for_float if self.name == "float" else for_double


@dataclass(frozen=True)
class Polynomial:
    name: str
    meaning: str
    function: Function
    #: How much an error in the polynomial counts in the library's result.
    weight: Function
    interval: tuple[Number, Number]
    terms: int
    #: How many of the lowest coefficients are pairs of numbers.
    pairs: int = 0


def fit(polynomial: Polynomial, form: Format) -> tuple[list[Number], Number]:
    """Returns the coefficients, lowest first, and the largest weighted error."""
    low, high = map(mp.mpf, polynomial.interval)
    angles = (mp.pi * (k + 0.5) / NODES for k in range(NODES))
    nodes = [(low + high + (high - low) * mp.cos(a)) / 2 for a in angles]
    values = [polynomial.function(x) for x in nodes]
    weights = [abs(polynomial.weight(x)) for x in nodes]
    terms = polynomial.terms
    powers = [[x**k for x in nodes] for k in range(2 * terms)]

    def solve(emphasis: list[Number], fixed: list[Number]) -> list[Number]:
        scales = [e * w * w for e, w in zip(emphasis, weights, strict=True)]
        targets = [s * v for s, v in zip(scales, values, strict=True)]
        moments = [mp.fdot(scales, power) for power in powers]
        free = range(len(fixed), terms)
        matrix = mp.matrix([[moments[i + j] for j in free] for i in free])
        sums = [
            mp.fdot(targets, powers[i]) - mp.fdot(fixed, moments[i : i + len(fixed)])
            for i in free
        ]
        return [*fixed, *mp.lu_solve(matrix, mp.matrix(sums))]

    def measure(coefficients: list[Number]) -> list[Number]:
        return [
            abs(w * (mp.polyval(coefficients[::-1], x) - v))
            for x, v, w in zip(nodes, values, weights, strict=True)
        ]

    emphasis = [mp.one] * NODES
    for _ in range(LAWSON_ROUNDS):
        errors = measure(solve(emphasis, []))
        worst = max(errors)
        emphasis = [
            e * (d / worst + 0.01) for e, d in zip(emphasis, errors, strict=True)
        ]
    rounded: list[Number] = []
    for k in range(terms):
        exact = solve(emphasis, rounded)[k]
        rounded.append(sum(form.split(exact, 2 if k < polynomial.pairs else 1)))
    return rounded, max(measure(rounded))


def of_root(function: Function) -> Function:
    """Makes a function of x into one of x squared."""
    return lambda square: function(mp.sqrt(square))


def list_exponential(form: Format) -> Iterator[Polynomial]:
    # Rounding may take a reduced argument a little beyond its interval.
    r = mp.ln2 / 2 * 1.001
    yield Polynomial(
        "expSeries",
        "(exp(x) - 1 - x) / x^2",
        lambda x: (mp.exp(x) - 1 - x) / x**2,
        lambda x: x**2 / (1 if x < 0 else 2),
        (-r, r),
        form.choose(5, 10),
    )
    yield Polynomial(
        "expm1Series",
        "(exp(x) - 1 - x - x^2 / 2) / x^3",
        lambda x: (mp.exp(x) - 1 - x - x**2 / 2) / x**3,
        lambda x: x**3 / mp.expm1(x),
        (-r, r),
        form.choose(5, 10),
    )
    yield Polynomial(
        "sinhSeries",
        "(sinh(r) - r) / r^3, where x = r^2",
        of_root(lambda r: (mp.sinh(r) - r) / r**3),
        lambda x: x,
        (0, r * r),
        form.choose(3, 5),
    )
    yield Polynomial(
        "coshSeries",
        "(cosh(r) - 1) / r^2, where x = r^2",
        of_root(lambda r: (mp.cosh(r) - 1) / r**2),
        lambda x: x,
        (0, r * r),
        form.choose(3, 6),
    )
    yield Polynomial(
        "tanhSeries",
        "(tanh(r) - r) / r^3, where x = r^2",
        of_root(lambda r: (mp.tanh(r) - r) / r**3),
        lambda x: x,
        (0, 0.625**2),
        form.choose(5, 11),
    )


def list_logarithmic(form: Format) -> Iterator[Polynomial]:
    s = 3 - 2 * mp.sqrt(2)
    if form.name == "float":
        yield Polynomial(
            "logSeries",
            "(log(1 + x) - x + x^2 / 2) / x^3",
            lambda x: (mp.log1p(x) - x + x**2 / 2) / x**3,
            lambda x: x**3 / mp.log1p(x),
            (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1),
            8,
        )
    else:
        yield Polynomial(
            "logSeries",
            "(2 atanh(s) - 2 s) / s^3, where x = s^2",
            of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3),
            lambda x: x / 2,
            (0, s * s),
            7,
        )
    yield Polynomial(
        "reciprocalSeries",
        "1 / (2 + x)",
        lambda x: 1 / (2 + x),
        lambda x: 2 + x,
        (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1),
        5,
    )
    yield Polynomial(
        "preciseLogSeries",
        "(2 atanh(s) - 2 s - 2 s^3 / 3) / s^5, where x = s^2",
        of_root(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5),
        lambda x: x * x / 2,
        (0, s * s),
        form.choose(3, 7),
    )


def list_trigonometric(form: Format) -> Iterator[Polynomial]:
    r = mp.pi / 4 * form.choose(1.02, 1.001)
    yield Polynomial(
        "sinSeries",
        "(sin(r) - r) / r^3, where x = r^2",
        of_root(lambda r: (mp.sin(r) - r) / r**3),
        lambda x: x,
        (0, r * r),
        form.choose(3, 6),
    )
    yield Polynomial(
        "cosSeries",
        "(cos(r) - 1 + r^2 / 2) / r^4, where x = r^2",
        of_root(lambda r: (mp.cos(r) - 1 + r**2 / 2) / r**4),
        lambda x: x * x,
        (0, r * r),
        form.choose(3, 6),
    )
    yield Polynomial(
        "asinSeries",
        "(asin(r) - r) / r^3, where x = r^2",
        of_root(lambda r: (mp.asin(r) - r) / r**3),
        lambda x: x,
        (0, 0.25),
        form.choose(5, 12),
    )
    yield Polynomial(
        "atanSeries",
        "(atan(r) - r) / r^3, where x = r^2",
        of_root(lambda r: (mp.atan(r) - r) / r**3),
        of_root(lambda r: r**3 / mp.atan(r)),
        (0, 1),
        form.choose(8, 20),
    )


def list_special(form: Format) -> Iterator[Polynomial]:
    def scale_erfc(q: Number) -> Number:
        a = 3 * (1 + q) / (1 - q)
        return (1 + 2 * a) * mp.exp(a * a) * mp.erfc(a) - 1

    def correct_stirling(inverse: Number) -> Number:
        a = 1 / inverse
        return a * (mp.loggamma(a) - (a - 0.5) * mp.log(a) + a - mp.log(2 * mp.pi) / 2)

    yield Polynomial(
        "erfSeries",
        "erf(r) / r - 1, where x = r^2",
        of_root(lambda r: mp.erf(r) / r - 1),
        lambda x: 1,
        (0, 1),
        form.choose(7, 13),
    )
    yield Polynomial(
        "logErfcSeries",
        "log(erfc(1 + x))",
        lambda x: mp.log(mp.erfc(1 + x)),
        lambda x: mp.erfc(1 + x),
        (0, form.choose(3, 5)),
        form.choose(7, 18),
    )
    limit = form.choose(11, 28)
    yield Polynomial(
        "erfcSeries",
        "(1 + 2 a) exp(a^2) erfc(a) - 1, where x = (a - 3) / (a + 3)",
        scale_erfc,
        lambda x: 1,
        (-1, mp.mpf(limit - 3) / (limit + 3)),
        form.choose(11, 23),
    )
    yield Polynomial(
        "stirlingSeries",
        "a times what Stirling's formula lacks of lgamma(a), where x = 1 / a^2",
        of_root(correct_stirling),
        mp.sqrt,
        (0, mp.mpf(1) / 400),
        form.choose(2, 5),
    )
    for name, terms, pairs in [
        ("reciprocalGammaSeries", form.choose(9, 17), 3),
        ("preciseReciprocalGammaSeries", form.choose(14, 26), form.choose(9, 18)),
    ]:
        yield Polynomial(
            name,
            "(1 / gamma(1 + x) - 1) / x",
            lambda x: (mp.rgamma(1 + x) - 1) / x,
            lambda x: 1,
            (-0.5, 0.5),
            terms,
            pairs,
        )


def spell(value: Number) -> str:
    return re.sub(r"\.?0*p", "p", float(value).hex())


def print_polynomial(polynomial: Polynomial, form: Format) -> Iterator[str]:
    coefficients, error = fit(polynomial, form)
    low, high = (mp.nstr(mp.mpf(end), 3) for end in polynomial.interval)
    yield f"// Approximates {polynomial.meaning}."
    bits = float(mp.log(error, 2))
    yield f"// From {low} to {high}, its weighted error is 2^{bits:.1f}."
    yield f"{'Pair' if polynomial.pairs else 'real'} {polynomial.name}(real x) {{"
    highest, *plain = reversed(coefficients[polynomial.pairs :])
    yield f"  real p = {spell(highest)};"
    for coefficient in plain:
        yield f"  p = fma(p, x, {spell(coefficient)});"
    if polynomial.pairs:
        yield "  Pair q = makePair(p, 0);"
    for coefficient in reversed(coefficients[: polynomial.pairs]):
        head, tail = map(spell, form.split(coefficient, 2))
        yield f"  q = multiplyAndAdd(q, x, {head}, {tail});"
    yield f"  return {'q' if polynomial.pairs else 'p'};\n}}\n"


def print_constants(form: Format) -> Iterator[str]:
    constants = {
        "Ln2": (mp.ln2, 2),
        "Ln10": (mp.ln10, 2),
        "Log2E": (1 / mp.ln2, 2),
        "Log10E": (1 / mp.ln10, 2),
        "Log10Of2": (mp.ln2 / mp.ln10, 2),
        "HalfPi": (mp.pi / 2, 3),
        "TwoOverPi": (2 / mp.pi, 1),
        "LogRootTwoPi": (mp.log(2 * mp.pi) / 2, 2),
        "RootHalf": (mp.sqrt(0.5), 1),
        "TwoThirds": (mp.mpf(2) / 3, 2),
    }
    for name, (value, parts) in constants.items():
        suffixes = ["", "Low", "Lowest"]
        for suffix, part in zip(suffixes, form.split(value, parts), strict=False):
            yield f"static const real k{name}{suffix} = {spell(part)};"

    words = (form.bias - form.precision) // 64 + 5
    with mp.workprec(64 * words + 64):
        bits = int(mp.ldexp(2 / mp.pi, 64 * words))
    yield "\n// The bits of 2 / pi, 64 at a time. Word 0 lies before the binary point."
    yield "uint64_t getTwoOverPiWord(int index) {"
    yield "  static const uint64_t words[] = {"
    digits = [f"0x{bits >> 64 * k & 2**64 - 1:016x}" for k in range(words, -1, -1)]
    for k in range(0, len(digits), 3):
        yield f"      {', '.join(digits[k : k + 3])},"
    yield "  };\n  return words[index];\n}\n"


def print_file(form: Format) -> Iterator[str]:
    yield f"// The constants for `{form.name}`. Generated by utils/math_constants.py."
    yield "// A name that ends in Low is what rounding took from the one above it.\n"
    yield from print_constants(form)
    for group in (list_exponential, list_logarithmic, list_trigonometric, list_special):
        for polynomial in group(form):
            yield from print_polynomial(polynomial, form)


def main(folder: Path) -> None:
    for form in (Format("float", 24, 127), Format("double", 53, 1023)):
        text = "\n".join(print_file(form)).rstrip() + "\n"
        (folder / f"{form.name.title()}Constants.inc").write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
