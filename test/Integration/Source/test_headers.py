"""A guarded header gives each function what it would give a C file of its own."""

import emitted
import numpy as np
import pytest
from graphs import Graph

X = {"x": np.int32([1, 1, 1])}
HEADERS = {
    "scale.h": """#ifndef SCALE_H
#define SCALE_H
#ifndef GAIN
#define GAIN 7
#endif
struct Gain { char bytes[GAIN]; };
static inline int scale(int x) { return x * (int)sizeof(struct Gain); }
#endif""",
    "outer.h": '#pragma once\n#include "scale.h"\n',
    "two.h": "#pragma once\n#define GAIN 2\n",
    "three.h": "#pragma once\n#define GAIN 3\n",
    "by.h": "#pragma once\nstatic inline int scale(int x) { return x * gain; }",
    "mode.h": """#pragma once
#ifdef FAST
#define scale(x) (2 * (x))
#else
#define scale(x) (3 * (x))
#endif""",
    "counter.h": "#pragma once\ntypedef int Count;\nstatic Count calls;\n",
}
# The start of each text, and the factor that its `scale` has.
CASES = {
    "macro": {
        '#define GAIN 2\n#include "scale.h"': 2,
        '#define GAIN 3\n#include "scale.h"\n#include "scale.h"': 3,
    },
    "default first": {
        '#include "outer.h"': 7,
        '#define GAIN 3\n#include "outer.h"': 3,
        '#include "scale.h"': 7,
    },
    "another header": {
        '#include "two.h"\n#include "scale.h"': 2,
        '#include "three.h"\n#include "scale.h"': 3,
    },
    "constant": {
        'static const int gain = 2;\n#include "by.h"': 2,
        'enum { gain = 3 };\n#include "by.h"': 3,
    },
    "condition": {'#define FAST\n#include "mode.h"': 2, '#include "mode.h"': 3},
    "left behind": {
        '#include "two.h"\n#define scale(x) (GAIN * x)': 2,
        "#include <math.h>\n#ifndef GAIN\n#define GAIN 5\n#endif\n"
        "#define scale(x) (GAIN * x)": 5,
    },
}


@pytest.fixture(autouse=True)
def headers(forsyde):
    for name, text in HEADERS.items():
        forsyde.write(name, text)


def make_model(starts):
    g = Graph()
    x = g.input("x", "int")
    for k, start in enumerate(starts):
        g.output(f"y{k}", g.map(f"{start}\nint f(int x) {{ return scale(x); }}", x))
    return g


def get_firsts(outputs):
    return [y.flat[0] for y in outputs.values()]


@pytest.mark.parametrize("case", CASES)
def test_each_text_has_its_reading(forsyde, case):
    model, factors = make_model(CASES[case]), list(CASES[case].values())
    assert get_firsts(forsyde.run(model, X)) == factors
    assert "warning" not in forsyde.stderr
    assert get_firsts(emitted.run(forsyde, model, X, "cpu")) == factors


def test_saved_model_as_source(forsyde):
    forsyde.write("m.graphml", make_model(CASES["default first"]))
    forsyde("compile", "m.graphml", "--emit=mlir", "-o", "m.mlir")
    assert get_firsts(emitted.run(forsyde, "m.mlir", X, "cpu")) == [7, 3, 7]
    emitted.build(forsyde, *emitted.emit(forsyde, "m.mlir", "cuda")[1])


def test_equal_readings_are_shared(forsyde):
    g = Graph()
    x = g.input("x", "Count")
    start = '#define OWN %d\n#include "counter.h"\n'
    x = g.map(start % 1 + "int f(int x) { return calls += OWN * x; }", x)
    x = g.map(start % 10 + "int f(int x) { return calls += OWN; }", x)
    g.output("y", g.map("#include <math.h>\nCount f(Count x) { return x; }", x))
    assert forsyde.run(g, X)["y"].tolist() == [11, 22, 33]


def test_generic_math_stays_with_its_text(forsyde):
    g = Graph()
    x = g.input("x")
    for name in "tgmath", "math":
        function = "int f(int x) { return sizeof(sqrt((float)x)); }"
        g.output(name, g.map(f"#include <{name}.h>\n{function}", x))
    assert get_firsts(forsyde.run(g, X)) == [4, 8]


def test_saved_model_keeps_its_macros(forsyde):
    g = Graph()
    text = "#ifndef GAIN\n#define GAIN 1\n#endif\nint f(int x) { return GAIN * x; }"
    g.output("y", g.map(text, g.input("x")))
    model = forsyde.write("m.graphml", g)
    forsyde("compile", model, "-DGAIN=7", "--emit=mlir", "-o", "m.mlir")
    for flags in [], ["-DGAIN=7"]:
        assert emitted.run(forsyde, "m.mlir", X, "cpu", *flags)["y"].tolist() == [7] * 3
