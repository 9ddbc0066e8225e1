"""Transforms the kernels of compose.mlir in every order, and runs the results."""

import ctypes
import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np

PASSES = [
    "--plan-tile",
    "--plan-peel-edges",
    "--plan-group-items",
    "--plan-promote=to=shared --plan-promote=to=registers",
]
LOWER = "--convert-plan-to-cpu --forsyde-lower-functions --reconcile-unrealized-casts"
# What the stub expects of an object without GPU kernels or static variables.
SYMBOLS = """
const char forsyde_1m_ptx[] = "";
const ForSyDeStatic forsyde_1m_statics[1] = {{0}};
"""
TICKS = 3


def pipe(text, command, *more):
    return subprocess.check_output([*command.split(), *more], input=text, text=True)


def expect(x):
    def g(a, b):
        return a + 3 * b

    line = np.pad(x, [(0, 0), (1, 2)], "edge")
    image = x.reshape(TICKS, 126, 201)
    wide = np.pad(image, [(0, 0), (0, 0), (1, 1)], "edge")
    rows = np.pad(g(wide[..., :-2], wide[..., 2:]), [(0, 0), (1, 1), (0, 0)], "reflect")
    return {
        "line": g(line[:, :-3], line[:, 3:]),
        "image": g(rows[:, :-2], rows[:, 2:]),
        "turned": image.transpose(0, 2, 1),
        "picked": g(x[:, ::7], x[:, 6::7]),
        "sums": 3 * x[:, 3::7].cumsum(axis=0),
    }


def build(plan, stem, cc, runtime):
    """Builds a library whose CPU runs the kernels that were shaped for a GPU."""
    plan = plan.replace(" device ", " ").replace(" gpu ", " cpu ")
    code = pipe(pipe(plan, f"forsyde-opt {LOWER}"), "mlir-translate --mlir-to-llvmir")
    pipe(code, "llc -O0 -relocation-model=pic -filetype=obj -o", f"{stem}.o")
    stub = pipe(plan, "forsyde-translate --forsyde-to-stub") + SYMBOLS
    Path(f"{stem}.c").write_text(stub, "utf-8")
    inputs = [f"{stem}.c", f"{stem}.o", runtime, "-lm", "-ldl", "-pthread"]
    subprocess.check_call([cc, "-shared", "-fPIC", *inputs, "-o", f"{stem}.so"])
    return ctypes.CDLL(f"{stem}.so")


def check(library, order):
    x = np.random.default_rng(0).integers(1000, size=(TICKS, 25326), dtype=np.int32)
    expected = expect(x)
    outputs = {name: np.full(y.shape, -1, np.int32) for name, y in expected.items()}
    model = ctypes.c_void_p()
    assert library.m_create(ctypes.byref(model), None) == 0
    arrays = [array.ctypes for array in (x, *outputs.values())]
    assert library.m_run(model, ctypes.c_int64(TICKS), *arrays) == 0
    library.m_destroy(model)
    for name, y in expected.items():
        np.testing.assert_array_equal(outputs[name], y, f"{name} after {order}")


def main(source, temporary, cc, build_folder):
    runtime = Path(build_folder, "lib/forsyde/libforsyde_runtime.a")
    text = Path(source).read_text("utf-8")
    orders = map(" ".join, itertools.permutations(PASSES))
    plans = {pipe(text, f"forsyde-opt {order}"): order for order in orders}
    for number, (plan, order) in enumerate(plans.items()):
        assert "gpu.func" in pipe(plan, "forsyde-opt --convert-plan-to-gpu")
        check(build(plan, f"{temporary}.{number}", cc, runtime), order)


if __name__ == "__main__":
    main(*sys.argv[1:])
