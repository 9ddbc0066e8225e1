"""Every way of computing a function gives the bits of vector code on the CPU."""

import re
import shutil

import numpy as np
import pytest
from forsyde import Network
from graphs import Graph
from library import (
    CALLS,
    PRELUDE,
    ROUNDED,
    TYPES,
    Function,
    assert_same_bits,
    draw_bits,
    make_network,
)

pytestmark = [pytest.mark.usefixtures("compiler"), pytest.mark.unwatched]

# With the slow paths of sin, tan, fmod and rsqrt.
SOME = ["sin", "tan", "exp", "log", "pow", "fmod", "rsqrt", "cabs"]


def compare_targets(function, batches):
    on_cpu, on_gpu = function.compile("cpu"), function.compile("gpu")
    for x in batches:
        for actual, expected in zip(on_gpu(x), on_cpu(x), strict=True):
            assert_same_bits(actual, expected, x, function.name)


@pytest.mark.gpu
@pytest.mark.large
@pytest.mark.parametrize("element", TYPES)
@pytest.mark.parametrize("name", CALLS)
def test_the_gpu_on_many_arguments(name, element):
    """2^26 from all bit patterns, and 2^20 of ordinary sizes."""
    function, random = Function(name, element), np.random.default_rng(0)
    shape = len(function.arguments), 2**22
    compare_targets(function, [function.draw(2**20), function.list_edges()])
    compare_targets(
        function, (draw_bits(random, function.dtype, shape) for _ in range(16))
    )


def draw_for(functions, count):
    x = [Function("atan2", functions[0].element).list_edges()[:, ::37]]
    x += [Function("cpow", functions[0].element).draw(count)[:2]]
    return dict(zip("ab", np.concatenate(x, axis=1), strict=True))


@pytest.mark.parametrize("element", TYPES)
def test_the_reference(forsyde, target, element):
    """The reference is scalar code, which LLVM does not optimise."""
    functions = [
        Function(name, element) for name in CALLS if name not in ("fma", "cpow")
    ]
    make_network(functions).save(forsyde.folder / "model.graphml")
    command = ["check", "model.graphml", f"--target={target}"]
    for name, x in draw_for(functions, 1000).items():
        command += ["-i", f"{name}={forsyde.write(f'{name}.npy', x)}"]
    result = forsyde(*command)
    assert "bit for bit" in result.stdout + result.stderr


@pytest.mark.parametrize("element", TYPES)
def test_the_kernels_assemble_without_a_toolkit(forsyde, element):
    functions = [Function(name, element) for name in CALLS]
    make_network(functions).save(forsyde.folder / "model.graphml")
    command = ["compile", "model.graphml", "--emit=ptx"]
    ptx = forsyde(*command, env={"CUDA_HOME": "/nowhere"}).stdout
    # An exact division or root starts from an estimate, which it then corrects.
    ptx = re.sub(r"(rcp|rsqrt)\.approx(\.ftz)?\.f32", "", ptx)
    assert not re.search(r"approx|ftz|\.extern|(add|sub|mul)\.f(32|64)", ptx)
    assert forsyde.assemble("model.graphml") >= 1


CALLER = """
#include "model.h"
#include <stdio.h>
int main(void) {
  static REAL x[2][COUNT], y[FUNCTIONS][COUNT];
  void *arguments[2 + FUNCTIONS] = {x[0], x[1]};
  for (int k = 0; k < FUNCTIONS; k++) arguments[2 + k] = y[k];
  forsyde_instance *model;
  int64_t done;
  return !fread(x, sizeof x, 1, fopen("x.bin", "rb")) ||
         model_table()->create(&model, NULL) ||
         model_table()->run(model, COUNT, arguments, &done) ||
         !fwrite(y, sizeof y, 1, fopen("y.bin", "wb"));
}"""


@pytest.mark.parametrize("element", TYPES)
def test_each_processor(forsyde, element):
    """A library's versions, of which the baseline has no fma instruction."""
    if not shutil.which("qemu-x86_64"):
        pytest.skip("unsupported: there is no qemu-x86_64")
    functions = [Function(name, element) for name in sorted(SOME)]
    x = draw_for(functions, 1000)
    rows = np.stack(list(x.values()))
    forsyde.write("x.bin", rows.tobytes())
    make_network(functions).save(forsyde.folder / "model.graphml")
    forsyde("compile", "model.graphml", "--target=cpu")
    macros = [
        f"-DREAL={element}",
        f"-DCOUNT={len(x['a'])}",
        f"-DFUNCTIONS={len(functions)}",
    ]
    forsyde.execute("cc", *macros, forsyde.write("caller.c", CALLER), "./libmodel.so")
    expected = [function.compile("cpu")(rows)[0] for function in functions]
    for emulator in [
        [],
        ["qemu-x86_64", "-cpu", "Haswell"],
        ["qemu-x86_64", "-cpu", "qemu64"],
    ]:
        forsyde.execute(*emulator, "./a.out")
        y = np.fromfile(forsyde.folder / "y.bin", rows.dtype).reshape(
            len(functions), -1
        )
        for function, actual, wanted in zip(functions, y, expected, strict=True):
            assert_same_bits(actual, wanted, rows, function.name)


def find_kernels(code):
    """The bodies of a library's one kernel, by the suffixes of its versions."""
    return dict(
        re.findall(r"^define [^\n]*\.loops(\.\w+)?\((.*?)^}", code, re.M | re.S)
    )


@pytest.mark.parametrize("element", TYPES)
@pytest.mark.parametrize("name", SOME)
def test_calls_become_vector_code(forsyde, name, element):
    make_network([Function(name, element)]).save(forsyde.folder / "model.graphml")
    code = forsyde("compile", "model.graphml", "--target=cpu", "--emit=llvm").stdout
    kernels = find_kernels(code)
    assert re.search(rf"= f(mul|add) <(4|8|16) x {element}>", kernels[".avx2"])
    # The baseline would call the C library for each fma.
    assert not re.search(r"llvm\.fma", kernels.get("", ""))


@pytest.mark.parametrize("element", TYPES)
def test_calls_in_a_loop_that_each_lane_leaves_by_itself(target, element):
    suffix = "f" * (element == "float")
    net = Network("model")
    text = f"""{element} f({element} x) {{
      for (int n = 0; n < 3 && x < 1e30f; n++) x = sin{suffix}(x) * 4e12f;
      return x;
    }}"""
    net.output("y", net.mapSY(text, net.input("x")))
    sine = Function("sin", element)
    x = expected = sine.draw(1000)[0]
    for _ in range(3):
        following = sine.compile("cpu")([expected])[0] * np.float32(4e12)
        expected = np.where(expected < np.float32(1e30), following, expected)
    assert_same_bits(net.compile(target=target)(x), expected, [x], "f")


@pytest.mark.parametrize("how", ["literals", "specialised"])
@pytest.mark.parametrize("element", TYPES)
def test_constants(target, element, how):
    names = ["sin", "exp10", "tanh", "log10", "erfc", "tgamma", "cbrt", "pow", "atan2"]
    functions = [Function(name, element) for name in names]
    x = np.random.default_rng(0).uniform(0.1, 9, (2, 12)).astype(TYPES[element])
    x[:, :3] = [[2, 10, 1e20], [2.5, 2, 0.5]]
    lines = []
    for k, function in enumerate(functions):
        for i, pair in enumerate(x.T.tolist()):
            a, b = (
                map(float.hex, pair)
                if how == "literals"
                else (f"x[{i}]", f"x[{12 + i}]")
            )
            call = function.spell(element)
            lines.append(
                f"{{ {element} a = {a}, b = {b}; {call} r[{12 * k + i}] = y; }}"
            )
    net = Network("model", prelude=PRELUDE)
    text = (
        f"void f(const {element} *x, {element} r[{len(lines)}]) {{ {' '.join(lines)} }}"
    )
    net.output("y", net.mapSY(text, net.parameter("x", x.ravel())))
    y = (
        net.compile(target=target, specialize=["x"])
        .run({}, ticks=1)["y"]
        .reshape(-1, 12)
    )
    for function, actual in zip(functions, y, strict=True):
        assert_same_bits(actual, function.compile("cpu")(x)[0], x, function.name)


@pytest.mark.parametrize("element", TYPES)
def test_constant_exponents(target, element):
    function, exponents = Function("pow", element), [0, 0.5, 1, 2, 3, -1, -2, 2.2]
    x = np.append(Function("exp", element).list_edges(), function.draw(2000)[0])
    net = Network("model")
    a, name = net.input("a"), "pow" + "f" * (element == "float")
    for k, y in enumerate(exponents):
        text = f"{element} f({element} a) {{ return {name}(a, {y}); }}"
        net.output(f"y{k}", net.mapSY(text, a))
    general = function.compile("cpu")
    for y, actual in zip(
        exponents, net.compile(target=target)(x).values(), strict=True
    ):
        assert_same_bits(actual, general([x, np.full_like(x, y)])[0], [x], f"^{y}")


def test_constants_are_folded(forsyde):
    g = Graph()
    g.output("y", g.map("float f(float x) { return x * sinf(0.5f); }", g.input("x")))
    model = forsyde.write("model.graphml", g)
    sine = np.sin(0.5).astype(np.float32).view(np.uint32)
    assert f"0f{sine:08X}" in forsyde("compile", model, "--emit=ptx").stdout
    code = forsyde("compile", model, "--emit=llvm").stdout
    assert "llvm.fma" not in find_kernels(code)[".avx2"]


MLIR = """
func.func private @f(%x: f32, %y: memref<{count}xf32>) {{
  {body}
  return
}}
forsyde.network @model(%x: !forsyde.signal<f32>) -> !forsyde.signal<{count}xf32> {{
  %y = forsyde.parallelmapSY "f" [1] (%x) [#forsyde.lane]
      : (!forsyde.signal<f32>) -> !forsyde.signal<{count}xf32> {{
  ^bb0(%a: f32):
    %b = forsyde.call @f(%a) : (f32) -> tensor<{count}xf32>
    forsyde.yield %b : tensor<{count}xf32>
  }}
  forsyde.output %y : !forsyde.signal<{count}xf32>
}}
"""


def test_functions_in_mlir(forsyde, target):
    names = [n for n in ROUNDED if len(Function(n, "float").arguments) == 1]
    names = sorted(set(names) - {"exp10", "lgamma", "tgamma", "sincos"})
    x = np.random.default_rng(0).uniform(0.1, 0.9, 200).astype(np.float32)
    lines = [f"%constant = arith.constant {x[0].item()!r} : f32"]
    for k, name in enumerate(names):
        for j, argument in enumerate(["%x", "%constant"], 2 * k):
            lines += [f"%y{j} = math.{name} {argument} : f32"]
            lines += [f"%at{j} = arith.constant {j} : index"]
            lines += [f"memref.store %y{j}, %y[%at{j}] : memref<{2 * len(names)}xf32>"]
    model = MLIR.format(body="\n  ".join(lines), count=2 * len(names))
    model = forsyde.write("model.mlir", model)
    y = forsyde.run(model, {"in0": x}, ["out0"], target=target)["out0"]
    for k, name in enumerate(names):
        expected = Function(name, "float").compile("cpu")([x])[0]
        assert_same_bits(y[:, 2 * k].copy(), expected, [x], name)
        assert_same_bits(y[:1, 2 * k + 1].copy(), expected[:1], [x], name)
    result = forsyde("check", model, f"--target={target}", "-i", "in0=in0.in.npy")
    assert "bit for bit" in result.stdout + result.stderr


def test_a_models_own_functions_keep_their_names(run):
    g = Graph()
    x = g.input("x")
    own = """static float rsqrtf(float x) { return x + 1; }
             float f(float x) { return rsqrtf(x); }"""
    g.output("own", g.map(own, x))
    g.output("ours", g.map("float f(float x) { return rsqrtf(x); }", x))
    helper = "float forsyde_expf(float x) { return x > 0 ? forsyde_expf(-x) : x; }"
    g.output(
        "both",
        g.map(helper + "float f(float x) { return forsyde_expf(x) + expf(x - 4); }", x),
    )
    y = run(g, {"x": np.float32([4])})
    assert {name: v.item() for name, v in y.items()} == {
        "own": 5,
        "ours": 0.5,
        "both": -3,
    }


def test_a_prototype_must_have_the_right_type(forsyde):
    def make_model(prototype, name):
        g = Graph()
        text = f"{prototype} float f(float x) {{ return {name}(x); }}"
        g.output("y", g.map(text, g.input("x")))
        return forsyde.write("m.graphml", g)

    for name, message in ("rsqrt", "is declared but"), ("exp", "has the type"):
        wrong = make_model(f"float {name}(float);", name)
        assert f"'{name}' {message}" in forsyde.refuse("compile", wrong)
    x = {"x": np.float32([4])}
    right = make_model("float rsqrtf(float);", "rsqrtf")
    assert forsyde.run(right, x, ["y"])["y"] == 0.5
    assert forsyde.run(make_model("", "exp10f"), x, ["y"])["y"] == 10000


def test_more_calls_than_are_inlined(target):
    terms = " + ".join(f"sinf(x * {k})" for k in range(1, 101))
    net = Network("model")
    net.output(
        "y", net.mapSY(f"float f(float x) {{ return {terms}; }}", net.input("x"))
    )
    sine = Function("sin", "float").compile("cpu")
    x = np.linspace(-2000, 2000, 99, dtype=np.float32)
    expected = sum(sine([x * np.float32(k)])[0] for k in range(1, 101))
    assert_same_bits(net.compile(target=target)(x), expected, [x], "f")


def test_signgam_is_refused(forsyde):
    g = Graph(c_prelude="#include <math.h>")
    text = "double f(double x) { double y = lgamma(x); return y * signgam; }"
    g.output("y", g.map(text, g.input("x")))
    assert "call lgamma_r" in forsyde.refuse("compile", forsyde.write("m.graphml", g))
