"""--specialize: the same results from other code."""

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise

POLYNOMIAL = """
float f(float x, const float *c, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++)
    sum = sum * x + c[i];
  return n > 2000 ? sqrtf(sum) : sum;
}"""


def with_table(function, size):
    """Each lane of y is function(x, c, n), of the parameters c and n."""
    g = Graph()
    c = g.node("Parameter", name="c", outs=[{"type": "float", "shape": size}])
    n = g.node("Parameter", name="n", initial_value=3, outs=[{"type": "int"}])
    whole = (signal.via(access="whole") for signal in (c, n))
    g.output("y", g.lanes("259", function, g.input("x", "float", "259"), *whole))
    return g


def emit(forsyde, kind, function, size, n, flag="--specialize"):
    model = forsyde.write("model.graphml", with_table(function, size))
    table = forsyde.write("c.npy", np.arange(size, dtype="f4") + np.float32(0.25))
    settings = ["--set", f"c={table}", "--set", f"n={n}"]
    return forsyde("compile", model, f"--emit={kind}", *settings, flag).stdout


@pytest.mark.parametrize(
    ("size", "n", "flag"),
    [
        (9, 7, "--specialize"),
        (9, 0, "--specialize"),
        (9, 7, "--specialize=c"),
        (1500, 1500, "--specialize=n,c"),
        (20000, 5, "--specialize"),
    ],
)
def test_results(run, size, n, flag):
    x, c = make_noise((2, 259)), make_noise(size, seed=1)
    y = run(with_table(POLYNOMIAL, size), {"x": x}, None, flag, c=c, n=n)["y"]
    expected = np.zeros_like(x)
    for coefficient in c[:n]:
        expected = expected * x + coefficient
    np.testing.assert_array_equal(y, expected)


def test_every_use_of_a_parameter(run):
    """By lane, through a window and a delay, in a fold, and as an output."""
    g = Graph()
    c = g.node("Parameter", name="c", outs=[{"type": "int", "shape": "3000"}])
    old = g.node("delaySY", c, initial_value=1)
    step = "int f(int x, int old, const int *w) { return x * old + w[0] - w[2]; }"
    x = g.input("x", "int", "3000")
    y = g.lanes("3000", step, x, old, c.via(window="3", border="wrap"))
    add = "int add(int a, int b) { return a + b; }"
    g.output("y", y)
    g.output("sum", g.apply("reduceSY", add, c, associative="true"))
    g.output("copy", c)
    x, c = make_noise((2, 3000), np.int32), make_noise(3000, np.int32, seed=1)
    result = run(g, {"x": x}, None, "--specialize", c=c)
    old = np.stack([np.ones_like(c), c])
    np.testing.assert_array_equal(result["y"], x * old + np.roll(c, 1) - np.roll(c, -1))
    np.testing.assert_array_equal(result["sum"], [c.sum(dtype=np.int32)] * 2)
    np.testing.assert_array_equal(result["copy"], [c, c])


def test_math_functions_keep_their_bits(run):
    g = Graph()
    c = g.node("Parameter", name="c", outs=[{"type": "float", "shape": "6"}])
    function = """
    void f(float x, const float *c, float y[16]) {
      for (int i = 0; i < 5; i++)
        y[i] = tanhf(c[i]), y[5 + i] = expf(c[i]), y[10 + i] = coshf(c[i]);
      y[15] = powf(x, c[5]);
    }"""
    g.output("y", g.lanes("4096", function, g.input("x"), c.via(access="whole")))
    inputs = {"x": abs(make_noise((1, 4096)))}
    c = np.float32([0.3, 0.7, -1.1, 0.9, 2.3, -1])
    general, special = (
        run(g, inputs, None, *flags, c=c)["y"] for flags in ([], ["--specialize"])
    )
    np.testing.assert_array_equal(special, general)
    np.testing.assert_allclose(general.flat[:5], np.tanh(c[:5]), rtol=1e-6)


def test_loops_unroll_and_branches_fold(forsyde):
    ptx = emit(forsyde, "ptx", POLYNOMIAL, 100, 100)
    assert f"0f{np.float32(99.25).view('u4'):08X}" in ptx
    assert "__forsyde_constant" not in ptx
    assert "sqrt" not in ptx
    assert "sqrt" in emit(forsyde, "ptx", POLYNOMIAL, 100, 100, "--specialize=c")
    llvm = emit(forsyde, "llvm", POLYNOMIAL, 9, 7)
    assert "float 6.250000e+00" in llvm
    assert "float 7.250000e+00" not in llvm
    assert "@__forsyde_constant" not in llvm


def test_a_long_loop_stays_and_reads_constant_memory(forsyde):
    ptx = emit(forsyde, "ptx", POLYNOMIAL, 8000, 8000)
    assert "ld.const" in ptx
    assert ptx.count("mul.rn.f32") < 100


def test_a_lookup_by_each_thread_reads_global_memory(forsyde):
    lookup = "float f(float x, const float *c, int n) { return c[(int)x & n]; }"
    ptx = emit(forsyde, "ptx", lookup, 256, 255)
    assert "__forsyde_constant_c" in ptx
    assert ".const" not in ptx


def test_a_saved_model_stays_specialised(forsyde):
    saved = forsyde.write("saved.mlir", emit(forsyde, "mlir", POLYNOMIAL, 4, 2))
    forsyde("compile", saved, "--emit=stub", "-o", "stub.c")
    assert "saved_set_" not in (forsyde.folder / "saved.h").read_text()
    x = make_noise((1, 259))
    y = forsyde.run(saved, {"x": x}, ["y"])["y"]
    np.testing.assert_array_equal(y, x / 4 + np.float32(1.25))


def test_the_other_parameters_keep_their_setters(forsyde):
    model = forsyde.write("m.graphml", with_table(POLYNOMIAL, 4))
    forsyde("compile", model, "--specialize=n", "--emit=c", "-o", "m.c")
    header = (forsyde.folder / "m.h").read_text()
    assert "m_set_c" in header
    assert "m_set_n" not in header


def test_check_and_explain(forsyde):
    model = forsyde.write("m.graphml", with_table(POLYNOMIAL, 4))
    flags = ["--set", "c=1,2,3,4", "--target=cpu"]
    checked = forsyde("check", model, *flags, "--specialize", "--ticks=3")
    assert "bit for bit" in checked.stderr
    assert forsyde("explain", model, *flags, "--specialize").stdout


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--specialize", "to take defaults, write --specialize=NAME"),
        ("--specialize=", "needs the name of a parameter"),
        ("--specialize=c,x", "has no parameter 'x'; it has 'c', 'n'"),
    ],
)
def test_refusals(forsyde, flag, message):
    model = forsyde.write("m.graphml", with_table(POLYNOMIAL, 4))
    assert message in forsyde.refuse("compile", model, flag, status=2)
