"""forsyde check finds the mistakes of a model, and says where they are."""

import numpy as np
import pytest
from graphs import Graph

# Lane 2 of tick 1 is the first to have a 4, and lane 3 the first to have a 0.
X = np.array([[1, 2, 3, 1], [3, 2, 4, 0]], np.int32)


HEADERS = "#include <stdlib.h>\n#include <string.h>"


def check(forsyde, model, status=1, name="model.graphml", x=X):
    flags = ["--target=cpu", "-i", f"x={forsyde.write('x.npy', x)}"]
    text = forsyde("check", forsyde.write(name, model), *flags, status=status).stderr
    assert "Stack dump" not in text
    return text


def make_lanes(function, prelude=None, shape=None, **access):
    g = Graph(c_prelude=prelude)
    x = g.input("x", "int", "4").via(**access)
    g.output("y", g.lanes("4", function, x, name="p", outs=[{"shape": shape}]))
    return g


def locate(model, text):
    """The start of an error at the line of `model` that has `text`."""
    lines = str(model).splitlines()
    (number,) = (k for k, line in enumerate(lines, 1) if text in line)
    return f"model.graphml:{number}:"


@pytest.mark.parametrize(
    ("body", "lane", "problem"),
    [
        ("return 12 / x;", 3, "divides by zero"),
        ("return (x == 4 ? INT32_MIN : x) % (x > 3 ? 3 - x : x);", 2, "divides the"),
        ("return 1u << (8 * x);", 2, "shifts by a negative count, or by 32 or more"),
        ("return (uint8_t)(x * 64.f);", 2, "converts a floating-point number to an"),
        ("return __builtin_clz(x);", 3, "counts the leading or trailing zeros"),
        (
            "static const int t[4] = {5, 3, 9, 7}; return t[x];",
            2,
            "reads element 4 of 'f_t', which has 4",
        ),
        (
            "int a[4] = {0}; a[x] = 1; return a[x / 2];",
            2,
            "writes element 4 of a local variable, which has 4",
        ),
        (
            "int a[8]; for (int k = 0; k < 4; ++k) a[k] = k * k; return a[x];",
            2,
            "uses a value that it has not written",
        ),
        (
            "volatile int *p = calloc(4, 4); int y = p[x]; free((void *)p); return y;",
            2,
            "reads element 4 of a block of the heap, which has 4",
        ),
        ("int y; if (x) y = 1; return y;", 3, "uses a variable that it has not set"),
        ("int a[2] = {1, 2}; return x ? x : a[x + 2];", 3, "reads element 2 of a"),
        ("int a[2] = {0}; return memcmp(a + x - 1, a, 0);", 2, "passes on a pointer"),
        ("return x ? x : *(volatile int *)(long)(x + 8);", 3, "crashes (Segm"),
        ("if (!x) exit(3); return x;", 3, "ends the program with status 3"),
    ],
)
def test_undefined_behaviour(forsyde, body, lane, problem):
    model = make_lanes(f"int f(int x) {{\n{body} // here\n}}", HEADERS)
    text = check(forsyde, model)
    first = next(line for line in text.splitlines() if "error:" in line)
    assert first.startswith(locate(model, "// here"))
    assert f"process 'p', tick 1, lane {lane}: its function {problem}" in first


def test_pointer_to_a_local_that_has_ended(forsyde):
    helpers = """int *second(int *pair) { int own[2] = {1, 1}; return pair + own[0]; }
    int *make(int x) { int pair[2] = {x, x}; return second(pair); } // here"""
    model = make_lanes("int f(int x) { return x ? x : *make(x); }", helpers)
    text = check(forsyde, model)
    assert text.startswith(locate(model, "// here"))
    assert "tick 1, lane 3: its function returns a pointer to a local variable" in text


def test_guarded_operations_are_no_mistake(forsyde):
    function = """int f(int x) {
      struct { unsigned low : 3, high : 5; } bits[2];
      bits[x & 1].low = x;
      float level = x * 64.f;
      uint8_t clipped = level < 256 ? (uint8_t)level : 255;
      unsigned bit = x < 4 ? 1u << (8 * x) : 0;
      return clipped + bit + bits[x & 1].low + (INT32_MAX + x) + (x ? 12 / x : 0);
    }"""
    assert "bit for bit" in check(forsyde, make_lanes(function), status=0)
    # In a saved model, LLVM has come to compute both arms and then select.
    saved = forsyde("compile", "model.graphml", "--emit=mlir").stdout
    assert "bit for bit" in check(forsyde, saved, status=0, name="saved.mlir")


@pytest.mark.parametrize(
    ("function", "keys", "problem"),
    [
        (
            "int f(const int *w) { return w[w[1] - 1]; }",
            {"window": "3"},
            "tick 1, lane 2: its function reads element 3 of its input, which has 3",
        ),
        (
            "void f(int x, int *y) { y[0] = y[1] = y[2] = 0; y[x - 1] = x; }",
            {"shape": "12"},
            "tick 1, lane 2: its function writes element 3 of its output, which has 3",
        ),
        (
            "void f(int x, int *y) { y[0] = x; if (x) y[1] = x; }",
            {"shape": "8"},
            "tick 1, lane 3: its function leaves element 1 of its output unwritten",
        ),
        (
            "void f(int x, int *y) { y[0] = x; y[1] += x; }",
            {"shape": "8"},
            "tick 0, lane 0: its function uses a value that it has not written",
        ),
        (
            "P f(int x) { P p; p.tag = x; return p; }",
            {"prelude": "typedef struct { char tag; double rest[2]; } P;"},
            "tick 0, lane 0: its function leaves field 'rest[0]' of its output",
        ),
        (
            "V f(int x) { V v; v.x = v.z = x; if (x) v.y = x; return v; }",
            {"prelude": "typedef struct { float x, y, z; } V;"},
            "tick 1, lane 3: its function leaves field 'y' of its output unwritten",
        ),
    ],
)
def test_tokens(forsyde, function, keys, problem):
    model = make_lanes(function, **keys)
    text = check(forsyde, model)
    assert text.startswith(locate(model, " f("))
    assert f"process 'p', {problem}" in text


def test_padding_may_stay_unwritten(forsyde):
    prelude = "typedef struct { char tag; double rest[2]; } P;"
    function = "P f(int x) { P p; p.tag = p.rest[0] = p.rest[1] = x; return p; }"
    assert "bit for bit" in check(forsyde, make_lanes(function, prelude), status=0)


def test_unusual_but_sound_c(forsyde):
    prelude = """
    #include <complex.h>
    #include <math.h>
    #include <stdarg.h>
    #include <stdio.h>
    #include <stdlib.h>
    typedef struct { char tag; int count; } Small;
    typedef struct { int cells[9]; char end; } Large;
    static Small make(int x) { Small s; s.tag = 1; s.count = x; return s; }
    static int pick(Large a, Large b, Small s) { return a.cells[s.count] + b.cells[0]; }
    static int order(const void *a, const void *b) { return *(int *)a - *(int *)b; }
    static int span(const int *begin, const int *end) { return end[-1] - *begin; }
    static int add(int n, ...) {
      va_list rest; va_start(rest, n);
      int sum = 0;
      while (n--) sum += va_arg(rest, int);
      va_end(rest);
      return sum;
    }"""
    function = """int f(int x) {
      Large large;
      for (int k = 0; k <= x; ++k) large.cells[k] = k;
      int sum = pick(large, large, make(x)) + add(2, x, 5), exponent, best;
      for (int round = 1; round < 4; ++round) {
        int values[round + x];
        for (int k = 0; k < round + x; ++k) values[k] = k * 7 % 5;
        qsort(values, round + x, sizeof(int), order);
        sum += span(values, values + round + x);
        if (round == 1 || sum > best) best = sum;
      }
      char text[16];
      snprintf(text, sizeof text, "%d", x);
      frexp(x, &exponent);
      union { float f; unsigned u; } pun = {x};
      double complex z = (x + I) * (x - I);
      __int128 wide = ((__int128)x << 70) / (x + 1);
      return best + text[0] + exponent + pun.u + (int)creal(z) + (int)(wide >> 64) +
             (int)(x * 1.5L);
    }"""
    assert "bit for bit" in check(forsyde, make_lanes(function, prelude), status=0)


def test_endless_loop(forsyde):
    model = make_lanes("int f(int x) { volatile int n = x; for (;;) if (x) return n; }")
    assert "lane 3: its function has a loop that does not" in check(forsyde, model)


def test_endless_recursion(forsyde):
    function = "int f(int x) { return x == 1 ? 1 : f(x - 1) * 3 + x; }"
    assert "lane 3: its function crashes" in check(forsyde, make_lanes(function))


def test_inside_instance_and_loop(forsyde):
    body = Graph()
    divide = "int f(int v, int k) { return v + 12 / (2 - k); }"
    k = body.input("iteration").via(access="whole")
    body.output("w", body.lanes("4", divide, body.input("v"), k, name="p"), feeds="v")
    part = Graph()
    part.output("b", part.nest("iterateSY", body, {"v": part.input("a")}, "w", count=5))
    g = Graph()
    x = g.input("x", "int", "4")
    g.output("y", g.nest("Composite", part, {"a": x}, "b", name="left"))
    assert "p', tick 0, iteration 2, lane 0: its function divides" in check(forsyde, g)


def test_function_in_mlir(forsyde):
    model = """
    func.func @pick(%a: memref<4xi32>) -> i32 {
      %c2 = arith.constant 2 : index
      %n = memref.load %a[%c2] : memref<4xi32>
      %i = arith.index_cast %n : i32 to index
      %y = memref.load %a[%i] : memref<4xi32>
      return %y : i32
    }
    forsyde.network @m(%x: !forsyde.signal<4xi32> {forsyde.port = #forsyde.port<"x">})
        -> !forsyde.signal<i32> {
      %y = forsyde.mapSY "p" (%x) : (!forsyde.signal<4xi32>) -> !forsyde.signal<i32> {
      ^bb0(%a: tensor<4xi32>):
        %b = forsyde.call @pick(%a) : (tensor<4xi32>) -> i32
        forsyde.yield %b : i32
      }
      forsyde.output %y : !forsyde.signal<i32>
    }"""
    assert check(forsyde, model, name="m.mlir").startswith(
        "m.mlir:6:12: error: process 'p', tick 1: its function reads element 4 of"
    )


@pytest.mark.parametrize(
    ("kind", "function"),
    [
        ("reduceSY", "int f(int a, int b) { return a - b; }"),
        ("prefixSY", "float f(float a, float b) { return 0.999f * a + b; }"),
        ("scatterSY", "int f(int count, int unused) { return count + 1; }"),
    ],
)
def test_false_associative(forsyde, kind, function):
    g = Graph()
    element = function.split()[0]
    inputs = [g.input("x", element, "100")]
    if kind == "scatterSY":
        inputs = [g.input("base", element, "4"), g.input("at", "int", "100"), *inputs]
    g.output("y", g.apply(kind, function, *inputs, name="p", associative="true"))
    text = forsyde.refuse("check", forsyde.write("m.graphml", g), "--ticks=2")
    assert "process 'p', tick 0: its function is not associative: f(f(a, b), c)" in text
    assert "note: the inputs were random" in text
