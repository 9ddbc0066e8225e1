"""The math library's functions, each as a model and as a call of the C library."""

import ctypes
import dataclasses
import re
import subprocess
from pathlib import Path

import forsyde
import numpy as np
from harness import ROOT

TYPES = {"float": np.float32, "double": np.float64}
# A call of `F`. The arguments are a, b, c and d, and the results y and z.
FORMS = {
    "y = F(a);": "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp "
    "exp10 exp2 expm1 fabs floor ilogb lgamma llrint llround log log10 log1p log2 logb "
    "lrint lround nearbyint rint round roundeven rsqrt sin sinh sqrt tan tanh tgamma "
    "trunc",
    "y = F(a, b);": "atan2 fdim fmod hypot nextafter pow remainder",
    # C leaves open the sign of a NaN, and that of the zero which these pick.
    "y = F(a, b == b ? b : 1);": "copysign",
    "y = F(a, b) + 0;": "fmax fmin",
    "y = F(a, b, c);": "fma",
    "y = F(a, fabs(b) < 4e3 ? (int)b : b < 0 ? INT_MIN : INT_MAX);": "ldexp scalbn",
    "int e = 0; y = F(a, &e); z = a - a == 0 ? e : 0;": "frexp",
    "y = F(a, &z);": "modf",
    "int q = 0; y = F(a, b, &q); z = y == y ? q % 8 : 0;": "remquo",
    "F(a, &y, &z);": "sincos",
    "y = F(Z(a, b));": "cabs carg",
    "C w = F(Z(a, b)); y = __real__ w; z = __imag__ w;": "cacos cacosh casin casinh "
    "catan catanh ccos ccosh cexp clog cproj csin csinh csqrt ctan ctanh",
    "C w = F(Z(a, b), Z(c, d)); y = __real__ w; z = __imag__ w;": "cpow",
}
CALLS = {name: form for form, names in FORMS.items() for name in names.split()}
PRELUDE = """#define _GNU_SOURCE
#include <complex.h>
#include <limits.h>
#include <math.h>
"""


def read_documented_errors():
    """Returns the table of docs/numbers.md by name and type."""
    page = (ROOT / "docs/numbers.md").read_text()
    rows = re.findall(r"\| ((?:`\w+` )+)\| ([\d.]+) \| ([\d.]+) (?=\|)", page)
    return {
        (name.strip("`"), element): float(error)
        for names, *errors in rows
        for name in names.split()
        for element, error in zip(TYPES, errors, strict=True)
    }


ERRORS = read_documented_errors()
# The error of cpow depends on its arguments, so it has a test of its own.
ROUNDED = [name for name in CALLS if (name, "float") in ERRORS]
EXACT = [name for name in CALLS if name not in [*ROUNDED, "cpow"]]


@dataclasses.dataclass
class Function:
    name: str
    element: str

    @property
    def dtype(self):
        return TYPES[self.element]

    @property
    def arguments(self):
        return sorted(set(re.findall(r"\b[abcd]\b", CALLS[self.name])))

    @property
    def results(self):
        return sorted(set(re.findall(r"\b[yz]\b", CALLS[self.name])))

    def spell(self, element):
        suffix = {"float": "f", "double": "", "long double": "l"}[element]
        text = re.sub(r"\bF\b", self.name + suffix, CALLS[self.name])
        text = re.sub(r"\bZ\b", "__builtin_complex", text)
        return f"{element} y = 0, z = 0; " + text.replace("C ", f"{element} complex ")

    def add_to(self, net, inputs):
        """Adds a process with the outputs NAME_y and perhaps NAME_z."""
        parameters = [f"{self.element} {name}" for name in self.arguments]
        parameters += [f"{self.element} *{name}_out" for name in self.results]
        stores = " ".join(f"*{name}_out = {name};" for name in self.results)
        text = (
            f"void f({', '.join(parameters)}) {{ {self.spell(self.element)} {stores} }}"
        )
        count = len(self.results)
        outputs = net.mapSY(text, *inputs[: len(self.arguments)], outputs=count)
        for name, signal in zip(
            self.results, [outputs] if count == 1 else outputs, strict=True
        ):
            net.output(f"{self.name}_{name}", signal.reshape(1))

    def compile(self, target):
        """Returns a function from the rows of arguments to the rows of results."""
        instance = make_network([self]).compile(target=target)

        def evaluate(x):
            return list(
                instance.run(dict(zip(self.arguments, x, strict=False))).values()
            )

        return evaluate

    def compile_judge(self, folder):
        """Returns a function that gives the C library's results and our errors.

        An exact function is compared with its own form there. Any other is compared
        with the next wider form, which has at least eleven more bits.
        """
        wider = {"float": "double", "double": "long double"}[self.element]
        wide = self.element if self.name in EXACT else wider
        path = folder / f"{self.name}-{self.element}.so"
        command = ["cc", "-O2", "-shared", "-fPIC", Path(__file__).with_name("judge.c")]
        command += [f"-DREAL={self.element}", f"-DWIDE={wide}"]
        command += [f"-DCALL={self.spell(wide)}", "-o", path, "-lm"]
        subprocess.run(command, check=True)
        library = ctypes.CDLL(str(path))

        def judge(x, results):
            errors = np.empty(len(x[0]), np.float32)
            rows = [*x, *[x[0]] * (4 - len(x)), *results, *[None] * (2 - len(results))]
            pointers = [None if row is None else row.ctypes.data for row in rows]
            library.judge(
                ctypes.c_int64(len(errors)),
                (ctypes.c_void_p * 6)(*pointers),
                ctypes.c_void_p(errors.ctypes.data),
            )
            return errors

        return judge

    def draw(self, count, seed=0):
        """Arguments of all sizes, crowded where the algorithms change."""
        random = np.random.default_rng([seed, *self.name.encode()])
        info = np.finfo(self.dtype)
        shape = len(self.arguments), count
        u = random.uniform(-1, 1, shape)
        kinds = [
            lambda: draw_bits(random, self.dtype, shape),
            lambda: np.exp2(20 * u - 10),
            lambda: np.exp2(22 * u + 22),
            lambda: 1 + u * np.exp2(-info.nmant * random.random(shape)),
            lambda: u,
            lambda: 4 * u,
            lambda: 40 * u,
            lambda: 0.9 * info.maxexp * u,
        ]
        x = np.choose(random.integers(len(kinds), size=shape), [k() for k in kinds])
        x *= random.choice([-1, 1], shape)
        with np.errstate(all="ignore"):
            if self.name == "pow":
                x[1, ::2] = (1.1 * info.maxexp * u[1] / np.log2(abs(x[0])))[::2]
            return x.astype(self.dtype)

    def list_edges(self):
        """Every combination of zeros, infinities, NaN and the ends of ranges."""
        info = np.finfo(self.dtype)
        edges = [0, 1, 0.5, 2, np.inf, np.nan, info.max, info.smallest_subnormal]
        if len(self.arguments) <= 2:
            edges += [1.5, 2.5, 3, 10, 0.625, 20, np.pi, np.pi / 2, 2**17, 2**40, 2**62]
            edges += [info.tiny, info.tiny / 3, info.max / 3, info.eps, 1 / info.eps]
            edges += np.log([info.max, info.tiny, info.smallest_subnormal]).tolist()
            edges += [
                info.maxexp,
                info.minexp - info.nmant,
                np.log(info.max) + np.log(2),
            ]
        edges = np.array(edges, self.dtype)
        if len(self.arguments) <= 2:
            with np.errstate(over="ignore"):
                ends = np.array([[-np.inf], [np.inf]], self.dtype)
                edges = np.append(edges, np.nextafter(edges, ends))
        grid = np.meshgrid(*[np.append(edges, -edges)] * len(self.arguments))
        return np.stack([axis.ravel() for axis in grid])


def draw_bits(random, dtype, shape):
    """Any bit pattern but that of a signalling NaN, which C leaves undefined."""
    size = np.dtype(dtype).itemsize
    x = random.integers(2 ** (8 * size), size=shape, dtype=f"u{size}").view(dtype)
    x[np.isnan(x)] = np.nan
    return x


def make_network(functions):
    """All the functions side by side, on the same arguments."""
    net = forsyde.Network("model", prelude=PRELUDE)
    names = max((function.arguments for function in functions), key=len)
    inputs = [net.input(name, functions[0].element) for name in names]
    for function in functions:
        function.add_to(net, inputs)
    return net


def assert_same_bits(actual, expected, x, name):
    """All NaNs count as one."""
    bits = f"u{expected.itemsize}"
    differs = actual.view(bits) != expected.view(bits)
    differs &= ~(np.isnan(actual) & np.isnan(expected))
    at = differs.argmax()
    assert not differs[at], (
        f"{name}{[row[at].item() for row in x]} is {actual[at]!r}, "
        f"not {expected[at]!r}, and {differs.sum() - 1} others differ"
    )
