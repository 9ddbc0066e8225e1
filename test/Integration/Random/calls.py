"""Statements that add the bits of a math function's result to the hash `h`.

NumPy rounds these functions in its own way. So their values come from the library's
source as GCC compiles it, with no part of the compiler in between. ../Math holds
that source to mpmath.
"""

import ctypes
import functools
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

LIBRARY = Path(__file__).resolve().parents[3] / "lib/Math/Library"
UNARY = """acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 lgamma
    log log10 log1p log2 rsqrt sin sinh tan tanh tgamma"""
# How many real numbers each takes.
CALLS = dict.fromkeys(UNARY.split(), 1)
CALLS |= dict.fromkeys(
    ["atan2", "cabs", "carg", "fmod", "hypot", "pow", "remainder"], 2
)
# One argument in eight is large enough for the slow reductions.
SCALES = [1 / 128, 1 / 128, 1 / 128, 1 / 16, 1 / 16, 0.375, 0.375, 2.0**36 + 2.0**20]


@functools.cache
def load_library(name):
    source, flags = (LIBRARY / "Library.c").read_text(), []
    if name == "float":
        natives = re.findall(
            r"#define (\w+)f __builtin", (LIBRARY / "Prelude.h").read_text()
        )
        macros = "".join(f"#undef {n}\n#define {n} __builtin_{n}f\n" for n in natives)
        source = source.replace('#include "Double.h"', macros + '#include "Double.h"')
        source, flags = (
            source.replace('"Double', '"Float'),
            ["-fsingle-precision-constant"],
        )
    with tempfile.TemporaryDirectory() as folder:
        command = [
            "gcc",
            "-xc",
            "-",
            "-I",
            LIBRARY,
            "-fno-builtin",
            "-ffp-contract=off",
        ]
        command += [*flags, "-shared", "-fPIC", "-Wl,-Bsymbolic", "-lm"]
        subprocess.run(
            [*command, "-o", f"{folder}/math.so"], input=source.encode(), check=True
        )
        return ctypes.CDLL(f"{folder}/math.so")


@functools.cache
def tabulate(name, element):
    """The folded bits of the result for each of the 2,048 values of `h >> 8`."""
    real = np.ctypeslib.as_ctypes_type(element.dtype)
    function = load_library(element.name)[name]
    function.restype = real

    class Complex(ctypes.Structure):
        _fields_ = [("re", real), ("im", real)]

    results = np.zeros(2048, element.dtype)
    for k in range(len(results)):
        x = (k % 256 - 100) * SCALES[k >> 8]
        arguments = [real(x), real(k % 16 * 0.25 - 1)][: CALLS[name]]
        is_complex = name in ("cabs", "carg")
        results[k] = function(*([Complex(*arguments)] if is_complex else arguments))
    results[np.isnan(results)] = 0
    return results.view(np.uint32).reshape(2048, -1).sum(axis=1, dtype=np.uint32)


def make_statement(name, element):
    """Returns the statement in C, and as a function on NumPy's arrays."""
    real, suffix = element.name, "f" * (element.name == "float")
    arguments = ", ".join("xy"[: CALLS[name]])
    if name in ("cabs", "carg"):
        arguments = f"__builtin_complex({arguments})"
    text = (
        f"{{ static const {real} s[] = {{{str(SCALES)[1:-1]}}}; "
        f"{real} x = ((int)(h >> 8 & 255) - 100) * s[h >> 16 & 7], "
        "y = (h >> 8 & 15) * 0.25f - 1; "
        f"union {{ {real} r; uint32_t w[2]; }} u = {{.w = {{0, 0}}}}; "
        f"x = {name}{suffix}({arguments}); u.r = x == x ? x : 0; "
        "h += u.w[0] + u.w[1]; }"
    )
    return (
        text,
        lambda h: h + tabulate(name, element)[h >> np.uint32(8) & np.uint32(2047)],
    )
