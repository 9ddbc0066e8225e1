"""A value that is certain to be read unset is refused, and no other."""

import numpy as np
import pytest
from graphs import Graph

PRELUDE = """
typedef struct { int a, b; } P;
static P fill(P p, int a) { p.a = a; return p; }
static void set(int *to, int a) { *to = a; }
static int unused(void) { int n; return n; }
static int count(const int *x) { int n; while (*x++ != 5) n++; return n; }
#define EACH for (int k = 0; k < 4; k++)
"""


def spell(body):
    if "y" in body:
        return f"void f(const int x[4], int y[1]) {{ {body} }}"
    return f"int f(const int x[4]) {{ {body} }}"


def make_model(body):
    g = Graph(c_prelude=PRELUDE)
    g.output("y", g.map(spell(body), g.input("x")))
    return g


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("int s; EACH s += x[k]; return s;", "s"),
        ("int s; EACH s = s + x[k]; return s;", "s"),
        ("int m; EACH if (x[k] > m) m = x[k]; return m;", "m"),
        ("int s; if (*x) { s = 1; return s; } return s;", "s"),
        ("int t = 0; EACH { int a, s; a = s + 1; t += s = a; } return t;", "s"),
        ("int bins[2]; EACH bins[x[k] & 1]++; return *bins;", "bins"),
        ("P p[2]; EACH p[1].a += x[k]; return p[1].a;", "p"),
        ("return count(x);", "n"),
        ("EACH *y += x[k];", "y"),
        ("y[0] = y[0] / 2 + *x;", "y"),
    ],
)
def test_read_unset(forsyde, body, name):
    model = make_model(body)
    message = forsyde.refuse("compile", forsyde.write("m.graphml", model))
    assert f"'{name}' is read before anything sets it" in message
    line, column = map(int, message.split(":")[1:3])
    assert str(model).split("\n")[line - 1][column - 1 :].lstrip("*").startswith(name)


def test_no_result(forsyde):
    model = forsyde.write("m.graphml", make_model("x[0] + x[1];"))
    assert "'f' never sets its result" in forsyde.refuse("compile", model)


def test_set_in_time(forsyde):
    bodies = {
        "int m; EACH if (k == 0 || x[k] > m) m = x[k]; return m;": 7,
        "int s; EACH s = k ? s + x[k] : x[0]; return s;": 17,
        "int s; set(&s, x[1]); return s;": 7,
        "int a[2], *p = a; *p = 4; return a[0];": 4,
        "int a[2][2]; set(a[1], 6); return a[1][0];": 6,
        "P p; p = fill(p, x[2]); return p.a;": 2,
        "int s; (void)s; return sizeof s;": 4,
        "int s; if (0) return s; return 1;": 1,
        "static int calls; return ++calls;": 1,
        "float _Complex z; __real__ z = 2; __imag__ z = 3; return __imag__ z;": 3,
        "switch (*x) { int s; case 3: s = 8; return s; } return 0;": 8,
        "*y = 0; EACH *y += x[k];": 17,
        "set(y, 2); y[0]++;": 3,
        "*y++ = 5; y[-1]++;": 6,
    }
    g = Graph(c_prelude=PRELUDE)
    x = g.input("x")
    for k, body in enumerate(bodies):
        g.output(f"y{k}", g.map(spell(body), x))
    outputs = forsyde.run(g, {"x": np.int32([3, 7, 2, 5])})
    assert [y.item() for y in outputs.values()] == list(bodies.values())
