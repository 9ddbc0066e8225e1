"""forsyde check passes a right implementation, and fails a wrong one."""

import os
import re
import shutil

import numpy as np
import pytest
from graphs import Graph
from harness import EXAMPLES, make_noise

# The command runs each target in a child process.
pytestmark = pytest.mark.unwatched

EXACT = "bit for bit"
ROUNDED = "within each process's rounding"


def check(forsyde, model, *flags, target="cpu", **options):
    name = forsyde.write("model.graphml", model)
    return forsyde("check", name, f"--target={target}", *flags, **options).stderr


def sabotage(forsyde, source, only_first=False):
    """An environment whose `cc` links compiled models with other C functions.

    The reference is not linked by `cc`, and so keeps the right ones.
    """
    forsyde.write("wrong.c", f"#pragma GCC visibility push(hidden)\n{source}\n")
    script = f"""#!/bin/sh
    {shutil.which("cc")} -fno-builtin -w "$@" wrong.c -lm || exit
    {": > wrong.c" if only_first else ""}
    """
    (forsyde.folder / forsyde.write("cc", script)).chmod(0o755)
    return {"PATH": f"{forsyde.folder}{os.pathsep}{os.environ['PATH']}"}


@pytest.mark.parametrize(
    "command",
    [
        "bank/bank --set sections=bank/octaves.npy --ticks=40",
        "bfs/bfs --set N=10 -i edges=bfs/edges.npy",
        "blur/blur --set H=9 --set W=11 --ticks=2",
        "colour-channel/colour-channel --set H=9 --set W=11 --ticks=2",
        "diffusion/diffusion --set H=5 --set W=7 --ticks=2",
        "fir/fir --ticks=99",
        "fir/history --set taps=fir/lowpass.npy --ticks=99",
        "floyd-warshall/floyd-warshall -i lengths=floyd-warshall/roads.npy",
        "histogram/histogram --set H=19 --set W=21 --ticks=2",
        "linescan/linescan -i line=linescan/web.npy --ticks=20",
        "mandelbrot/mandelbrot --set H=9 --set W=11 --ticks=2",
        "sobel/sobel --set H=9 --set W=11 --ticks=3",
        "vector-add/vector-add --set N=5",
        "voronoi/voronoi --set H=9 --set W=11 --ticks=2",
    ],
    ids=lambda command: command.split()[0],
)
def test_examples(forsyde, target, command):
    model, *flags = command.split()
    flags = [
        flag.replace("=", f"={EXAMPLES}/") if "/" in flag else flag for flag in flags
    ]
    result = forsyde(
        "check", EXAMPLES / f"{model}.graphml", f"--target={target}", *flags
    )
    assert f"the {target.upper()} agrees with the reference" in result.stderr


# A positive difference that is wrong for one input. Its `long double` form comes from
# the C library, where it can be replaced.
HEAD = "long double fdiml(long double a, long double b)"
WRONG_FDIM = HEAD + " { return a == 7 ? 5.5f : a > b ? a - b : 0; }"
FDIM = "float f(float x) { return fdiml(x, 1); }"
TWICE = "float f(float x) { return 2 * x; }"


def check_sabotaged(forsyde, model, **options):
    x = np.ones((9, 2, 3), np.float32)
    x[6, 1, 2] = x[8, 0, 0] = 7
    flags = ["-i", f"x={forsyde.write('x.npy', x)}"]
    env = sabotage(forsyde, WRONG_FDIM, **options)
    return check(forsyde, model, *flags, env=env, status=1)


def make_chain():
    part = Graph()
    part.output("b", part.lanes("2 3", FDIM, part.input("a"), name="less"))
    g = Graph()
    less = g.nest(
        "Composite", part, {"a": g.input("x", "float", "2 3")}, "b", name="in"
    )
    g.output("y", g.lanes("6", TWICE, less, name="twice"))
    return g


def test_names_the_first_wrong_process(forsyde):
    assert re.search(
        r"model.graphml:\d+:\d+: error: process 'in.less', tick 6, lane 5 \(1, 2\): "
        r"the CPU gives 5.5 and the reference 6\n",
        check_sabotaged(forsyde, make_chain()),
    )


def test_fault_that_goes_when_signals_are_exposed(forsyde):
    text = check_sabotaged(forsyde, make_chain(), only_first=True)
    assert "process 'twice', tick 6, lane 5: the CPU gives 11" in text
    assert "this is output 'y'" in text


def test_wrong_process_in_a_loop(forsyde):
    body = Graph()
    body.output("w", body.lanes("6", FDIM, body.input("v"), name="less"), feeds="v")
    g = Graph()
    x = g.lanes("6", "float f(float x) { return x + 2; }", g.input("x", "float", "2 3"))
    g.output("y", g.nest("iterateSY", body, {"v": x}, "w", count=4))
    assert "less', tick 6, iteration 2, lane 5: the" in check_sabotaged(forsyde, g)


def test_crash_of_the_implementation(forsyde):
    env = sabotage(forsyde, HEAD + " { __builtin_trap(); }")
    text = check(forsyde, make_chain(), "--ticks=2", env=env, status=1)
    assert "crashes (Illegal instruction) on the CPU, but not in the reference" in text


def make_chaos():
    """Feedback that soon makes any error as large as the signal."""
    step = "float f(float s, float x) { return 5 * sinf(3 * s + x); }"
    g = Graph()
    y = g.lanes("64", step, g.later("z"), g.input("x", "float", "64"), name="chaos")
    g.node("delaySY", y, name="z", initial_value="0")
    g.output("y", y)
    return g


def test_feedback_does_not_amplify_rounding(forsyde, target):
    text = check(forsyde, make_chaos(), "--ticks=60", "--fast-math", target=target)
    assert ROUNDED in text


def test_math_functions_have_no_freedom(forsyde, target):
    assert EXACT in check(forsyde, make_chaos(), "--ticks=60", target=target)


def test_one_wrong_bit(forsyde):
    env = sabotage(forsyde, HEAD + " { return a > b ? (a - b) * (1 + 0x1p-23) : 0; }")
    flags = ["-i", f"x={forsyde.write('x.npy', np.full((1, 2, 3), 2, np.float32))}"]
    text = check(forsyde, make_chain(), *flags, env=env, status=1)
    assert "tick 0, lane 0 (0, 0): the CPU gives 1.0000001 and the reference 1" in text


def test_regrouped_folds(forsyde, target):
    add = "float f(float a, float b) { return a + b; }"
    g = Graph()
    x = g.input("x", "float", "2 1500")
    bins = g.lanes("3000", "int f(float x) { return x > 0; }", x)
    zeros = g.node("constantSY", initial_value="{0, 0}", outs=[{"type": "float"}])
    g.output("sums", g.apply("reduceSY", add, x, associative="true"))
    g.output("running", g.apply("prefixSY", add, x, associative="true"))
    g.output("sides", g.apply("scatterSY", add, zeros, bins, x, associative="true"))
    # Magnitudes so mixed that some sums lose all their digits.
    data = make_noise((2, 2, 1500)) * np.exp2(20 * make_noise((2, 2, 1500), seed=1))
    flags = ["-i", f"x={forsyde.write('x.npy', data)}"]
    assert ROUNDED in check(forsyde, g, *flags, target=target)


def test_fast_math(forsyde, target):
    g = Graph()
    function = "float f(float x) { return (x * x - 0.3f) / 7 + x / 3; }"
    g.output("y", g.lanes("50", function, g.input("x", "float", "50")))
    assert ROUNDED in check(forsyde, g, "--fast-math", "--ticks=3", target=target)


def make_talkers():
    def talk(name):
        return f"""int f(int x) {{
          static int calls;
          printf("{name} %d\\n", ++calls);
          return x + rand() % 9;
        }}"""

    g = Graph(c_prelude="#include <stdio.h>\n#include <stdlib.h>")
    x = g.input("x", "int", "2")
    g.output("y", g.lanes("2", talk("late"), g.later("early")))
    g.output("z", g.lanes("2", talk("other"), x))
    g.lanes("2", talk("early"), x, name="early")
    return g


def test_each_run_has_its_own_effects(forsyde):
    model = forsyde.write("model.graphml", make_talkers())
    result = forsyde("check", model, "--target=cpu", "--ticks=7")
    assert EXACT in result.stderr
    assert result.stdout == ""


def test_printed_text_is_compared(forsyde):
    env = sabotage(forsyde, "int printf(const char *format, ...) { return 0; }")
    text = check(forsyde, make_talkers(), "--ticks=2", env=env, status=1)
    assert "line 1 of what the model prints, the CPU has '' and the reference" in text


def test_inputs(forsyde):
    g = Graph()
    divide = "int f(int a, int b) { return a / b; }"
    g.output("y", g.map(divide, g.input("a"), g.input("b")))
    first = check(forsyde, g, status=1)
    assert "divides by zero" in first
    assert check(forsyde, g, status=1) == first

    flags = ["-i", "b=" + forsyde.write("b.csv", "1\n2\n3\n")]
    assert f"over 3 ticks, {EXACT}" in check(forsyde, g, *flags)
    assert "--ticks asks for 4" in check(forsyde, g, *flags, "--ticks=4", status=1)
    assert "has no input 'c'" in check(forsyde, g, "-i", "c=b.csv", status=2)
