"""A function's C keeps its meaning, whichever compiler builds the emitted file.

Nothing here is built with the flags that the file recommends.
"""

import ctypes
import itertools
import shutil

import emitted
import numpy as np
import pytest
from graphs import Graph
from harness import find_cuda_tool, make_noise

pytestmark = pytest.mark.unwatched

LEAST, MOST = -(2**31), 2**31 - 1
VALUES = [LEAST, LEAST + 1, -7, -1, 0, 1, 3, MOST]
A, B = np.int32(list(itertools.product(VALUES, repeat=2))).T.copy()


@pytest.fixture(
    params=["cc", "clang", "c++", "nvcc", pytest.param("gpu", marks=pytest.mark.gpu)]
)
def evaluate(request, forsyde):
    """Runs one tick of a graph as f2cc writes it. `nvcc` only builds it."""
    way = request.param
    isa = "-march=native"
    command = {
        "cc": ["cc", isa, "-fPIC", "-fopenmp-simd"],
        "clang": ["clang", isa, "-fPIC"],
        "c++": ["c++", isa, "-fPIC", "-xc++"],
    }.get(way, [find_cuda_tool("nvcc") or "nvcc", "-Xcompiler", f"-fPIC,{isa}"])
    if not shutil.which(command[0]):
        pytest.skip(f"unsupported: there is no {command[0]}")

    def check(graph, inputs, expected, on_host=False):
        """The inputs and the expected outputs are in the order of their names."""
        language = "CUDA" if way in ("nvcc", "gpu") else "C"
        file = "model.cu" if language == "CUDA" else "model.c"
        f2cc = forsyde.program.with_name("f2cc")
        forsyde.execute(f2cc, "-tp", language, forsyde.write("model.graphml", graph))
        if language == "CUDA":
            assert ("__global__" in (forsyde.folder / file).read_text()) != on_host
        library = forsyde.folder / f"lib{next(emitted.NUMBERS)}.so"
        forsyde.execute(*command, "-O2", file, "-shared", "-o", library, "-lm")
        if way == "nvcc":
            assert "executeModel" in forsyde.execute("nm", "-D", library).stdout
            return
        outputs = [np.ones_like(tokens) for tokens in expected.values()]
        pointers = [ctypes.c_void_p(x.ctypes.data) for x in (*inputs, *outputs)]
        ctypes.CDLL(str(library)).executeModel(*pointers)
        wrong = {
            name: (output.tolist(), tokens.tolist())
            for (name, tokens), output in zip(expected.items(), outputs, strict=True)
            if output.tobytes() != tokens.tobytes()
        }
        assert not wrong

    return check


def make_graph(element, functions, prelude):
    g = Graph(c_prelude=prelude)
    a, b = g.input("a", element, "64"), g.input("b", element, "64")
    for k, text in enumerate(functions):
        head, _, body = text.rpartition("@")
        function = f"{head}\n{element} f({element} a, {element} b) {{ {body}\n}}"
        g.output(f"y{k:02}", g.lanes("64", function, a, b))
    return g


def wrap(x, bits=32):
    return (x + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else 0


def remainder(a, b):
    return a - b * quotient(a, b) if b else 0


def u(x):
    return x % 2**32


PRELUDE = """
typedef enum { NORTH, EAST, SOUTH, WEST } Dir;
typedef struct { int a; Dir d; float c[2]; struct { int x, y; } in; } Box;
static int next(int *s) { return *s = *s / 2 + 5; }
static int pair(int x, int y) { return 16 * (x & 15) + (y & 15); }
#define DIV(x, y) ((x) / (y))
#define TWICE(x) ((x) + (x))
#define SAME(x) x
"""


def step(s):
    return quotient(s, 2) + 5


# Each is the body of `int f(int a, int b)`, perhaps after a text that ends in @.
ENUMS_AND_TYPES = {
    "Dir d = a & 3; return (d - 1) % 4 + 4 * (d - 1 > 0);": (
        lambda a, b: (a - 1) % 4 + 4 * (a & 3 != 1)
    ),
    "Dir d = a; return d > WEST ? d >> 1 : -1;": (
        lambda a, b: u(a) >> 1 if u(a) > 3 else -1
    ),
    "return (a < EAST) + 2 * (NORTH - WEST < 0) + 4 * (TWICE(-EAST) < 0);": (
        lambda a, b: (a < 1) + 6
    ),
    "enum { U, V } e = a ? U : V; e -= 2; return e / 2;": (
        lambda a, b: u((a == 0) - 2) // 2
    ),
    "enum S { M = -1, P = 1 }; @enum S s = a; s++; return s < M;": (
        lambda a, b: wrap(a + 1) < -1
    ),
    "enum __attribute__((packed)) S { K }; @enum S s = a; return s - sizeof s;": (
        lambda a, b: a % 256 - 1
    ),
    "enum B { BIG = 0x80000000u, ONE = 1 }; @enum B e = ONE;"
    " return (ONE - 2 > 0) + e;": lambda a, b: 2,
    "enum K { X = 1, Y = (X - 2 < 0) + 4 }; @return Y;": lambda a, b: 5,
    "struct { Dir d : 2; unsigned long w : 40; } s = {a, 0};"
    " return (s.d - 1 < 0) + ((s.w - 1) >> 62 << 1);": lambda a, b: (a & 3 == 0) + 6,
    "enum { Z = 9 }; @struct { enum { Z = 2 } k; } s = {Z}; return s.k + Z;": (
        lambda a, b: 4
    ),
    "Dir d[2] = {a, b}; int i = 0; d[i++] |= 4; Dir old = d[i--]--;"
    " return d[0] ^ d[1] ^ old ^ i;": lambda a, b: (a | 4) ^ (b - 1) ^ b,
    "__typeof__(a < b) x = 300; typeof('a') y = 400; return x + y;": lambda a, b: 700,
    "char c = a; __auto_type x = b ? c : c; __auto_type y = !a;"
    " __auto_type z = EAST; x = 500; y += 7; z -= 2; return x + y + (z < 0);": (
        lambda a, b: 508 + (a == 0)
    ),
    "#define SIZE(x) sizeof(x)\n#define LESS sizeof(a < b)\n@char t[3];"
    " return SIZE(true) + LESS + sizeof(a, t) + sizeof(a ? t : t) + sizeof t;": (
        lambda a, b: 11 + 2 * ctypes.sizeof(ctypes.c_void_p)
    ),
    "enum { BYTES = sizeof 'a' }; typedef char T[sizeof(1 < 2)]; struct E {}; @"
    "return 100 * BYTES + 10 * sizeof(T) + sizeof(struct E);": lambda a, b: 440,
    "bool x = a, y = a; x++; y--; return 2 * x + y;": lambda a, b: 2 + (a == 0),
    "static const int t[4] = {[2] = 7}; Box p = {.in.y = b, .c[1] = 2, .a = a};"
    " return t[a & 3] + p.d + (int)p.c[1] + p.in.x + (p.in.y ^ p.a);": (
        lambda a, b: 7 * (a & 3 == 2) + 2 + (a ^ b)
    ),
    "#define BOX(n) {.d = n, .a = 1}\n@Box p = BOX(a & 1); return p.a + p.d;": (
        lambda a, b: 1 + (a & 1)
    ),
    "#ifndef __CUDACC__\n#define __device__\n#endif\n"
    "#if defined __cplusplus\n#define K 1\n#elif __clang__\n#define K 2\n#else\n"
    "#define K 3\n#endif\n__device__ static int k(void) { return K; }@return k();": (
        lambda a, b: 2
    ),
}

OVERFLOW = {
    "int x = a; x--; return x < a;": lambda a, b: a != LEAST,
    "int x = a; return ++x > a;": lambda a, b: a != MOST,
    "long x = (long)a << 32, y = x; y--; return y < x;": lambda a, b: a != LEAST,
    "return a < 0 && -a < 0;": lambda a, b: a == LEAST,
    "return (a << 1) / 2;": lambda a, b: wrap(2 * a) // 2,
    "int x = a; x <<= 2; x /= 4; return x;": lambda a, b: wrap(4 * a) // 4,
    "short s = 1; s += a; signed char c = 3; c *= b; return s + c;": (
        lambda a, b: wrap(1 + a, 16) + wrap(3 * b, 8)
    ),
    "unsigned short s = a; s *= s; return s;": lambda a, b: a * a % 2**16,
    "int n = 0; for (int i = a; i <= b && n < 4; i++) n += i < a ? 10 : 1;"
    " return n;": lambda a, b: 0 if a > b else 11 if a == MOST else min(b - a + 1, 4),
    "return TWICE(a) / 2;": lambda a, b: wrap(2 * a) // 2,
    "#define GROWS(x) (x + 1 > x)\n@return GROWS(a) + 2 * (SAME(b - 1) < b);": (
        lambda a, b: (a != MOST) + 2 * (b != LEAST)
    ),
    "static const int t[] = {5, 6, 7}; return a == b + 2 ? t[a - b] : 0;": (
        lambda a, b: 7 * (a == wrap(b + 2))
    ),
}

DIVISION = {
    "return a / b;": quotient,
    "return(a)%b;": remainder,
    "return (unsigned)a / b + a % (unsigned)b;": (
        lambda a, b: quotient(u(a), u(b)) + remainder(u(a), u(b))
    ),
    "long long x = (long long)a << 32; return x / b >> 32;": (
        lambda a, b: quotient(a << 32, b) >> 32
    ),
    "int x = a, y = a; x /= b; y %= b; return x ^ y;": (
        lambda a, b: quotient(a, b) ^ remainder(a, b)
    ),
    "signed char t[2] = {a, 1}; int i = 0; t[i++] /= b; return t[0] + t[i];": (
        lambda a, b: wrap(quotient(wrap(a, 8), b), 8) + 1
    ),
    "struct { int x : 5; } s = {a}; s.x %= b; return s.x;": (
        lambda a, b: remainder(wrap(a, 5), b)
    ),
    "return DIV(DIV(a, b), SAME(b)) + a / -1 + a / 7;": (
        lambda a, b: quotient(wrap(quotient(a, b)), b) - a + quotient(a, 7)
    ),
    "enum { N = 0 }; static const int t[N ? 8 / N : 6 / 2] = {9 / -1};"
    " switch (a) { case 6 / 2: return t[0]; } return sizeof t;": (
        lambda a, b: -9 if a == 3 else 12
    ),
    "#include <math.h>\n@return isnan((float)(a / b)) + !isinf(1.f * DIV(a, b));": (
        lambda a, b: 1
    ),
}

ORDER = {
    "return pair(next(&a), next(&a));": (
        lambda a, b: 16 * (step(a) & 15) + (step(step(a)) & 15)
    ),
    "return a - next(&a);": lambda a, b: a - step(a),
    "return next(&a) / next(&a);": lambda a, b: quotient(step(a), step(step(a))),
    "a /= next(&a); return a;": lambda a, b: quotient(step(a), step(a)),
}


def test_integers(evaluate):
    cases = ENUMS_AND_TYPES | OVERFLOW | DIVISION | ORDER
    expected = {
        text: np.int32([wrap(int(y)) for y in map(function, A.tolist(), B.tolist())])
        for text, function in cases.items()
    }
    evaluate(make_graph("int", cases, PRELUDE), [A, B], expected)


def test_reals(evaluate):
    a, b = make_noise((2, 64))
    one, tiny = np.float32(1), np.float32(2**-147)
    total = np.zeros_like(a)
    for i in range(1, 200):
        total += a / np.float32(i)
    loop = "float s = 0;\n%s\nfor (int i = 1; i < 200; i++) s += a / i; return s;"
    cases = {
        "return a * b + a;": a * b + a,
        "a *= b; return a - b;": a * b - b,
        "#define MAD(x, y) (x * y + 1)\n@return MAD(a, b);": a * b + one,
        "double x = a / 3.0; return (x * x - (float)(x * x)) * 1e9;": np.float32(
            ((x := np.float64(a) / 3) * x - np.float32(x * x)) * 1e9
        ),
        "return a * 0x1p-147f / 2 + 0x1p-149f;": a * tiny / 2 + tiny / 4,
        "#pragma STDC FP_CONTRACT ON\n@return a * b + b;": a * b + b,
        "\n#pragma clang fp reassociate(on)\nreturn a + b - b;": a + b - b,
        '__attribute__((noinline, optimize("fast-math")))'
        " static float g(float a, float b) { return a + b - a; }@return g(a, b);": (
            a + b - a
        ),
        '#pragma GCC optimize("fast-math")\n@return b + a - b;': b + a - b,
        loop % "#pragma clang loop vectorize(enable)": total,
        loop % "#pragma omp simd reduction(+ : s)": total,
        "#define DO(x) _Pragma(#x)\n@"
        + loop % "DO(clang loop vectorize_width(8))": total,
        loop % '_Pragma("clang loop interleave_count(4) vectorize(enable)")': total,
        "#include <tgmath.h>\n#define LENGTH(x, y) sqrt(x * x + y * y)\n@"
        "return LENGTH(a, b) * fabs(a * b + 1);": (
            np.sqrt(a * a + b * b) * abs(a * b + one)
        ),
    }
    evaluate(make_graph("float", cases, None), [a, b], cases)


def test_complex_arithmetic(evaluate):
    a, b = make_noise((2, 64))
    # Smith's method for (a + i) / (b + ai).
    r, q = a / b, b / a
    smith = np.where(abs(b) > abs(a), (a + r) / (b + r * a), (a * q + 1) / (a + q * b))
    start = (
        "#include <complex.h>\n#define TURN(z) ((z) * I)\n@"
        "float complex x = a + I, y = b + a * I;"
    )
    cases = {
        start + "return crealf(x / y);": smith,
        start + "x *= y; return cimagf(TURN(x));": a * b - a,
    }
    evaluate(make_graph("float", cases, None), [a, b], cases)


def test_what_stays_on_the_host(evaluate):
    a, b = make_noise((2, 64))
    cases = {
        "#include <ctype.h>\nextern int g(int); int g(int x) { return x; }@"
        "int zero = a; return b + toupper(g(7) / zero);": b,
        "#include <assert.h>\n@int zero = a;"
        " assert(DIV(7, zero) + 7 % zero == 0); return b;": b,
    }
    evaluate(make_graph("float", cases, PRELUDE), [a, b], cases, on_host=True)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("const int *t = (const int[]){a, b}; return t[a & 1];", "give it a variable"),
        ("static char t[9]; @struct t { int x; }; return sizeof(t);", "rename one"),
        ("int k = a;\n#define k (k / b)\nreturn k;", "contains its own name"),
        (
            "struct { int x : 9; } s[1] = {{a}}; int i = 0; return s[i++].x /= b;",
            "a statement of its own",
        ),
    ],
    ids=["literal", "tag", "macro", "bit-field"],
)
def test_what_cannot_be_kept_is_refused(forsyde, body, reason):
    model = forsyde.write("m.graphml", make_graph("int", [body], None))
    message = forsyde.refuse("compile", model, "--emit=cuda")
    assert message.startswith("m.graphml:") and reason in message


def test_what_only_cxx_lacks_still_builds_as_c(forsyde):
    body = "return _Generic(a, int: 1, default: 2);"
    model = forsyde.write("m.graphml", make_graph("int", [body], None))
    forsyde.execute(forsyde.program.with_name("f2cc"), "-tp", "C", model)
    forsyde.execute("cc", "-c", "m.c")
    result = forsyde.execute("c++", "-xc++", "-c", "m.c", status=1)
    assert "C++ has no _Generic" in result.stderr
