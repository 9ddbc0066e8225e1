"""Emitted C, C++ and CUDA give the bits of the compiled library.

Unless a test says so, nothing is built with the flags that the file recommends.
"""

import ctypes
import re
import shutil

import numpy as np
import pytest
from Dataflow.dataflow import Export
from graphs import Graph
from harness import find_cuda_tool
from library import CALLS, PRELUDE, TYPES, Function, assert_same_bits
from Source import emitted

pytestmark = pytest.mark.unwatched

STRICT = ["-Wall", "-Wextra", "-Werror", "-fPIC"]
LANES = 4096


@pytest.fixture(
    params=[
        "cc",
        "cc -march=native",
        "clang",
        "c++ -xc++",
        "nvcc",
        pytest.param("gpu", marks=pytest.mark.gpu),
    ]
)
def compare(request, forsyde):
    """Checks that a model as f2cc writes it gives what `forsyde run` gives.

    A case is the body of a function from `a`, `b`, `c` and `d` to `y` and `z`,
    after any text that ends in `@`. `nvcc` runs the file's device code on the host.
    """
    way = request.param
    is_cuda = way in ("nvcc", "gpu")
    command = [*way.split(), *STRICT]
    if is_cuda:
        command = [find_cuda_tool("nvcc") or "nvcc", "-Werror=all-warnings"]
        command += ["-Xcompiler", ",".join(STRICT)]
    if not shutil.which(command[0]):
        pytest.skip(f"unsupported: there is no {command[0]}")

    def execute(graph, x, count):
        file = "model.cu" if is_cuda else "model.c"
        f2cc = forsyde.program.with_name("f2cc")
        model = forsyde.write("model.graphml", graph)
        messages = forsyde.execute(
            f2cc, "-tp", "CUDA" if is_cuda else "C", model
        ).stderr
        assert "warning" not in messages
        text = (forsyde.folder / file).read_text()
        library = forsyde.folder / f"lib{next(emitted.NUMBERS)}.so"
        emitted.build(forsyde, *command, "-O2", file, "-shared", "-o", library, "-lm")
        assert not find_system_calls(forsyde, library)
        if "__global__" in text and way == "nvcc":
            return text, None
        outputs = np.ones((count, LANES, 2), x.dtype)
        pointers = [ctypes.c_void_p(row.ctypes.data) for row in (*x, *outputs)]
        ctypes.CDLL(str(library)).executeModel(*pointers)
        return text, outputs

    def check(cases, element, x, prelude=""):
        graph = make_graph(cases, element, prelude)
        inputs = {name: row[None] for name, row in zip("abcd", x, strict=True)}
        expected = forsyde.run(graph, inputs, target="cpu")
        text, outputs = execute(graph, x, len(cases))
        assert ("__global__" in text) == is_cuda
        if outputs is None:
            # Only a product that is marked as rounded is safe from being fused.
            forsyde.execute(command[0], "-ptx", "model.cu")
            ptx = (forsyde.folder / "model.ptx").read_text()
            assert ".entry" in ptx and not re.findall(r"\bmul\.f(32|64)\b", ptx)
            graph = make_graph(cases, element, prelude, effect="(void)clock();")
            _, outputs = execute(graph, x, len(cases))
        for case, y, tokens in zip(cases, outputs, expected.values(), strict=True):
            for part in 0, 1:
                assert_same_bits(y[:, part], tokens.reshape(-1, 2)[:, part], x, case)

    return check


def make_graph(cases, element, prelude="", effect=""):
    g = Graph(c_prelude=prelude + ("#include <time.h>\n" if effect else ""))
    inputs = [g.input(name, element, str(LANES)) for name in "abcd"]
    for k, case in enumerate(cases):
        head, _, body = case.rpartition("@")
        parameters = ", ".join(f"{element} {name}" for name in "abcd")
        function = (
            f"{head}\nvoid f({parameters}, {element} out[2]) {{ {effect}"
            f" {element} y = 0, z = 0; {body}\nout[0] = y; out[1] = z; }}"
        )
        g.output(f"y{k:02}", g.lanes(str(LANES), function, *inputs))
    return g


def find_system_calls(forsyde, library):
    """Those of the system's functions that the math library has too."""
    symbols = forsyde.execute("nm", "--undefined-only", library).stdout
    exact = "ceil copysign fabs floor fma fmax fmin nearbyint rint round sqrt trunc"
    ours = {name + f for name in CALLS if name not in exact.split() for f in ("", "f")}
    return ours & set(re.findall(r"\w+", symbols))


def draw(element):
    """Half of the lanes hold zeros, infinities, NaN and the ends of ranges."""
    function = Function("cpow", element)
    edges = np.random.default_rng(0).permutation(function.list_edges(), axis=1)
    return np.hstack([function.draw(LANES // 2), edges[:, : LANES // 2]])


@pytest.mark.parametrize("element", TYPES)
def test_every_function(compare, element):
    cases = [Function(name, element).spell(element).split(";", 1)[1] for name in CALLS]
    compare(cases, element, draw(element), PRELUDE)


def test_every_way_to_call(compare):
    math, generic = "#include <math.h>\n", "#include <tgmath.h>\n"
    cases = [
        "y = sinf(a); z = rsqrtf(b) + rsqrt(c);",
        math + "@y = sin(a) - sinf(a); z = pow(a, 3) + ldexp(1, b > 0) + exp(c > 0);",
        math + "#define WAVE(name, x) name##f(2 * x)\n#define LOG logf\n@"
        "y = WAVE(cos, a); z = LOG(b) + isnan(tanf(c));",
        "y = __builtin_expf(a); z = __builtin_atan2(a, b) + __builtin_fmodf(c, d);",
        # A compiler that knew these names would compute the results itself.
        math + "@y = erfcf(1.5f) + tanhf(0.7f); z = tgammaf(4.3f) + lgamma(2.7);",
        math + "static float apply(float (*g)(float), float x) { return g(x); }@"
        "y = apply(tanhf, a); z = apply(&cbrtf, b);",
        generic + "#define GAUSS(x) exp(-pow(x, 2))\n@"
        "y = sin(cos(a)) + GAUSS(b); z = fmax(sqrt(c > 0), hypot(a, (double)d));",
        generic + "@float complex w = exp(a + b * I); int e; y = fabs(w) + carg(a);"
        " z = creal(conj(sqrt(w))) + cimag(b) + creal(conj(c)) + frexp(d, &e);",
        generic + "static float next(float *s) { return *s += 1; }@"
        "y = atan2(next(&a), next(&a)); z = sizeof(log(a)) + sizeof(log(1));",
        generic + "@__typeof__(exp(a)) t[2] = {[1] = cos(a), [0] = isnan(log(b))};"
        " y = t[0] + t[1]; z = isinf(sinh(c) * d) + (sin)(c) + creal(pow(a * I, 2));",
        "typedef struct { float exp; } S;@S log = {a}; y = log.exp; z = exp2f(b);",
        math + "@y = isinf(a) + 4 * isinf((double)b) + 16 * isinf(-INFINITY);"
        " z = (c == c) * signbit(c) + (d == d) * 2 * signbit((double)d) + 4 * isnan(a)"
        " + 8 * isfinite(b) + 16 * __builtin_isinf(a) + (isinf(b) ? 32 : 0);",
    ]
    compare(cases, "float", draw("float"))


def test_a_models_own_function_keeps_its_name(compare):
    own = (
        "float sinf(float x) { return x + 1; } float rsqrtf(float x) { return 2 * x; }"
    )
    cases = [
        own + "@y = sinf(a); z = rsqrtf(b);",
        "float rsqrtf(float);@y = sinf(a); z = rsqrtf(b);",
        "static float expf(float x) { return -x; }@y = expf(a); z = __builtin_expf(b);",
    ]
    compare(cases, "float", draw("float"))


COMPLEX = """#include <complex.h>
#include <stdbool.h>
#define REAL float
typedef REAL complex Sample;
typedef struct { char tag; complex double wide; float _Complex narrow[2]; } Record;
static const Sample roots[] = {1, I, -1 - 0.5f * I, CMPLXF(-0.f, 2), (1 + 2 * I) / 3};
#define PUT(w) { complex float const put = (w); y = crealf(put); z = cimag(put); }
#define START Sample p = CMPLXF(a, b), q = CMPLXF(c, d); (void)q
"""


def test_complex_numbers(compare):
    values = "p+q p-q p*q p/q p+c c+p p-c c-p p*c c*p p/c c/p -p +p ~p p*2 2-p p/2 3/p"
    values += " p*0.1 p+0.1 a+b*I p*2.5i p*1.5if p*(double)c/q conjf(p)*conj(q)"
    values += " p*0.1i p*2i p/(3-4i)"
    cases = [f"START; PUT({value});" for value in values.split()]
    cases += [
        "START; p += q; p *= q; p -= c; p /= q; p *= 3; PUT(p);",
        "START; p *= 0.1; p += CMPLX(c, 0.1); double complex w = p; w /= q; PUT(w);",
        "START; PUT(a > 0 ? p : b > 0 ? 0.1 * q : c > 0 ? 1 : d);",
        "START; bool is = p; y = (p == q) + 2 * (p != a) + 4 * !p + 8 * is;"
        " if (p && (q || a > 0)) z = p == 0.5;",
        "START; y = p * q; z = (double)q + (int)(Sample)(a > 0);",
        "START; Sample *at = &q; __real__ p = __imag__ *at; __imag__ p += 1;"
        " y = __real__(p * q); z = __imag__ p + __builtin_cimagf(q);",
        "START; Record r = {.narrow = {p, 2}, .wide = q}, s = {0}; s = r;"
        " PUT(s.wide * s.narrow[0] + s.narrow[1] + sizeof r);",
        "START; static const double complex k = 0.1 / (3 + I);"
        " PUT(p * roots[(a > 0) + 2 * (b > 0) + (c > 0)] + k);",
        "static Sample next(Sample *s) { return *s *= I; }@"
        "START; PUT(next(&p) - next(&p) * cexpf(c) + cabs(q));",
    ]
    compare(cases, "float", draw("float"), COMPLEX)


def test_complex_numbers_that_stay_on_the_host(forsyde):
    case = "START; long double complex w = CMPLXL(a, b); PUT(w + cexpf(p * q));"
    graph = make_graph([case], "float", COMPLEX)
    _, command = emitted.emit(forsyde, graph, "cuda")
    assert "runs on the host, because it uses" in forsyde.stderr
    emitted.build(forsyde, *command)


def test_complex_tokens(forsyde, target):
    g = Graph(c_prelude="#include <complex.h>")
    x = g.input("x", "float complex", "256")
    turn = "double _Complex f(float complex x) { return x * CMPLX(0, 2); }"
    g.output("y", g.lanes("256", turn, x))
    x = np.arange(3 * 512, dtype=np.float32).view(np.complex64)
    y = np.empty(len(x), np.complex128)
    instance = emitted.Instance(emitted.load(forsyde, g, target))
    assert "host" not in forsyde.stderr
    assert instance.call("run", 3, x, y) == 0, instance.error
    instance.call("destroy")
    assert (y == x * 2j).all()


def test_cmplx(compare, forsyde):
    start = "#include <complex.h>\n"
    parts = " y = creal(w); z = cimag(w);"
    cases = [
        start + "@float complex w = CMPLXF(a, b);" + parts,
        start
        + "#include <math.h>\nconst double complex w = CMPLX(3, INFINITY);@"
        + parts,
        start
        + "#define CMPLX(x, y) (y + 0 * I)\n@float complex w = CMPLX(a, 5);"
        + parts,
        start + "#ifndef CMPLXF\n#define CMPLXF(x, y) 6\n#endif\n@"
        "float complex w = CMPLXF(a, b);" + parts,
        start + "static float complex CMPLXF(int x) { return x * I; }@"
        "float complex w = CMPLXF(7);" + parts,
    ]
    x = draw("float")
    x[:2, 0] = -0.0, np.inf
    inputs = {name: row[None] for name, row in zip("abcd", x, strict=True)}
    outputs = forsyde.run(make_graph(cases, "float"), inputs, target="cpu")
    firsts = np.array([y.ravel()[:2] for y in outputs.values()])
    expected = np.float32([[-0.0, np.inf], [3, np.inf], [5, 0], [6, 0], [0, 7]])
    assert firsts.tobytes() == expected.tobytes()
    compare(cases, "float", x)


@pytest.mark.parametrize("language", ["c", "cuda"])
def test_a_file_has_only_what_it_calls(forsyde, language):
    text, _ = emitted.emit(forsyde, make_graph(["y = sqrtf(a);"], "float"), language)
    assert "forsyde_math" not in text and "forsyde_complex" not in text
    text, _ = emitted.emit(forsyde, make_graph(["y = tanhf(a);"], "float"), language)
    names = {name + suffix for name in CALLS for suffix in ("", "f")}
    assert names & set(re.findall(r"forsyde_math_(\w+)", text)) == {"tanhf", "expf"}


@pytest.mark.parametrize("compiler", ["cc", "clang"])
def test_two_models_link(forsyde, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"unsupported: there is no {compiler}")
    model = forsyde.write("m.graphml", make_graph(["y = sinf(a);"], "float"))
    for name in "one", "two":
        forsyde("compile", model, f"--name={name}", "--emit=c", "-o", f"{name}.c")
    emitted.build(forsyde, compiler, *STRICT, "one.c", "two.c", "-shared", "-o", "m.so")
    assert "sinf" not in forsyde.execute("nm", "-D", "m.so").stdout


@pytest.mark.parametrize("compiler", ["cc", "clang"])
def test_a_loose_flag_costs_only_the_last_bits(forsyde, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"unsupported: there is no {compiler}")
    emitted.emit(forsyde, make_graph(["y = exp2f(a); z = cosf(b);"], "float"), "c")
    flags = ["-O2", "-ffast-math", "-fno-finite-math-only", "-fPIC", "-c"]
    emitted.build(forsyde, compiler, *flags, "model.c")
    emitted.build(forsyde, compiler, "-shared", "model.o", "-o", "loose.so", "-lm")
    instance = emitted.Instance(ctypes.CDLL(str(forsyde.folder / "loose.so")))
    x, y = np.linspace(0, 9, LANES, dtype=np.float32), np.empty((LANES, 2), np.float32)
    assert instance.call("run", 1, x, x, x, x, y) == 0
    instance.call("destroy")
    np.testing.assert_allclose(y.T, [np.exp2(x), np.cos(x)], rtol=1e-5, atol=1e-6)


def test_fast_math(forsyde, target):
    cases = [
        "y = sinf(a); z = rsqrtf(b);",
        "y = cabsf(cexpf(CMPLXF(a, b))); z = exp(b);",
    ]
    graph = make_graph(cases, "float", "#include <complex.h>\n#include <math.h>")
    a, b = np.random.default_rng(0).uniform(0.5, 2, (2, 3, LANES)).astype(np.float32)
    inputs = {"a": a, "b": b, "c": a, "d": b}
    outputs = emitted.run(forsyde, graph, inputs, target, "--fast-math")
    expected = [np.sin(a), b**-0.5], [np.exp(a), np.exp(b)]
    for y, parts in zip(outputs.values(), expected, strict=True):
        np.testing.assert_allclose(y.ravel(), np.stack(parts, -1).ravel(), rtol=1e-4)


def test_fast_math_builds_as_cuda(forsyde):
    graph = make_graph(["START; PUT(p * cexpf(q) + rsqrtf(a));"], "float", COMPLEX)
    emitted.build(forsyde, *emitted.emit(forsyde, graph, "cuda", "--fast-math")[1])
    assert "host" not in forsyde.stderr


WAVES = """#include <forsyde.hpp>
#include <math.h>
using namespace ForSyDe;
const float gain = std::erfc(1.5f);
void count(abst_ext<int> &next, const abst_ext<int> &n) {
  next = n.unsafe_from_abst_ext() + 1;
}
void show(const abst_ext<int> &n) {
  float x = 0.37f * n.unsafe_from_abst_ext(), sine, cosine;
  sincosf(x, &sine, &cosine);
  std::complex<float> z(x, 1 / x), w = std::exp(z) + std::sqrt(z) + std::polar(2.f, x);
  std::complex<double> v = std::log(std::complex<double>(z));
  printf("%a %a %a %a ", std::tan(x), tanh(double(x)), cbrtf(x), std::pow(x, 7));
  printf("%a %a %a %a ", sine, gain, std::abs(z), std::arg(z));
  printf("%a %a %a\\n", w.real(), w.imag(), v.real());
}
"""


def test_forsyde_systemc(forsyde):
    m = Export(moc="sy")
    m.leaf("n", "source", [], ["int"], _func="count", init_val="1", take="80")
    m.leaf("show", "sink", ["int"], [], _func="show")
    m.connect("n", "show.in0")
    forsyde.write("waves.hpp", WAVES)
    forsyde("compile", forsyde.write("top.xml", m), "--emit=mlir", "-o", "top.mlir")
    expected = forsyde("run", "top.mlir", "--target=cpu").stdout
    assert len(expected.splitlines()) == 80
    forsyde("compile", "top.mlir", "--emit=c", "-o", "top.cpp")
    with (forsyde.folder / "top.cpp").open("a") as source:
        source.write(
            "int main() { top_model *m; top_create(&m, nullptr); top_run(m, 80); }\n"
        )
    for compiler in filter(shutil.which, ["c++", "clang++"]):
        flags = ["-std=gnu++17", "-O1", *STRICT]
        emitted.build(forsyde, compiler, *flags, "top.cpp", "-o", "top")
        assert not find_system_calls(forsyde, "top")
        assert forsyde.execute("./top").stdout == expected
