"""No pragma or flag in a function changes how its floats are rounded."""

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise
from numpy.testing import assert_array_equal

F = np.float32
LOOP_PRAGMAS = [
    "vectorize(enable)",
    "vectorize(assume_safety)",
    "vectorize_width(8)",
    "interleave(enable)",
    "vectorize_predicate(enable)",
    "unroll_count(2) vectorize(enable)",
]
FLOAT_PRAGMAS = [
    "STDC FP_CONTRACT ON",
    "clang fp contract(fast)",
    "clang fp reassociate(on)",
    "clang fp reciprocal(on)",
    "float_control(precise, off)",
]


def add_series(x, end):
    total = np.zeros_like(x)
    for k in range(1, end):
        total += x / F(k)
    return total


def test_loop_pragmas(run):
    g = Graph()
    for k, pragma in enumerate(LOOP_PRAGMAS):
        text = f"""float f(float x) {{
          float total = 0;
          #pragma clang loop {pragma}
          for (int k = 1; k < {500 + k}; k++) total += x / k;
          return total;
        }}"""
        g.output(f"y{k}", g.map(text, g.input(f"x{k}")))
    # Too few ticks for a vector, so that LLVM sees each loop as it was written.
    x = make_noise(3)
    results = run(g, {f"x{k}": x for k in range(len(LOOP_PRAGMAS))})
    for k, (pragma, result) in enumerate(
        zip(LOOP_PRAGMAS, results.values(), strict=True)
    ):
        assert_array_equal(result.ravel(), add_series(x, 500 + k), pragma)


def compute(a, b):
    return (a * b + a + F(1000) - F(1000)) / F(3) + (a * a - b)


@pytest.mark.unwatched
def test_floating_point_pragmas(forsyde, run, target):
    g = Graph()
    ports = g.input("a"), g.input("b")
    for k, pragma in enumerate(FLOAT_PRAGMAS):
        text = f"""float f(float a, float b) {{
          #pragma {pragma}
          return (a * b + a + 1000 - 1000) / 3 + (a * a - b);
        }}"""
        g.output(f"y{k}", g.map(text, *ports))
    a, b = make_noise((2, 300))
    results = run(g, {"a": a, "b": b})
    for pragma, result in zip(FLOAT_PRAGMAS, results.values(), strict=True):
        assert_array_equal(result.ravel(), compute(a, b), pragma)
    verdict = forsyde("check", "model.graphml", f"--target={target}")
    assert "bit for bit" in verdict.stdout + verdict.stderr


# What such pragmas have left in files that hold compiled C.
SAVED = """
!s = !forsyde.signal<f32>
#hint = #llvm.loop_annotation<vectorize = <disable = false>>
llvm.func @f(%in: !llvm.ptr, %sum: !llvm.ptr, %square: !llvm.ptr) {
  %x = llvm.load %in : !llvm.ptr -> f32
  %zero = llvm.mlir.constant(0.0 : f32) : f32
  %one = llvm.mlir.constant(1 : i32) : i32
  %end = llvm.mlir.constant(500 : i32) : i32
  llvm.br ^loop(%one, %zero : i32, f32)
^loop(%k: i32, %total: f32):
  %divisor = llvm.sitofp %k : i32 to f32
  %term = llvm.fdiv %x, %divisor : f32
  %new = llvm.fadd %total, %term {fastmathFlags = #llvm.fastmath<fast>} : f32
  %next = llvm.add %k, %one : i32
  %goes = llvm.icmp "slt" %next, %end : i32
  llvm.cond_br %goes, ^loop(%next, %new : i32, f32), ^done {loop_annotation = #hint}
^done:
  llvm.store %new, %sum : f32, !llvm.ptr
  %fused = llvm.intr.fmuladd(%x, %x, %x) : (f32, f32, f32) -> f32
  llvm.store %fused, %square : f32, !llvm.ptr
  llvm.return
}
forsyde.network @m(%in0: !s) -> (!s, !s) {
  %y, %z = forsyde.mapSY "p" (%in0) : (!s) -> (!s, !s) {
  ^bb0(%x: f32):
    %a, %b = forsyde.call @f(%x) : (f32) -> (f32, f32)
    forsyde.yield %a, %b : f32, f32
  }
  forsyde.output %y, %z : !s, !s
}
"""


@pytest.mark.unwatched
def test_hints_and_flags_in_mlir(forsyde, run, target):
    x = make_noise(3)
    results = run(forsyde.write("m.mlir", SAVED), {"in0": x}, ["out0", "out1"])
    assert_array_equal(results["out0"].ravel(), add_series(x, 500))
    assert_array_equal(results["out1"].ravel(), x * x + x)
    verdict = forsyde("check", "m.mlir", f"--target={target}")
    assert "bit for bit" in verdict.stdout + verdict.stderr
