"""Each example in docs/dialect.md parses and verifies."""

# RUN: %python %s %{source}/docs/dialect.md | forsyde-opt --split-input-file \
# RUN:   | FileCheck %s
# CHECK: forsyde.network @odometer
# CHECK: !forsyde.record<"Point"
# CHECK: forsyde.scatterSY "count"

import re
import sys
from pathlib import Path

CALLEES = """
func.func private @twice(f32) -> f32
func.func private @norm(memref<3xf32>) -> f32
func.func private @mean(memref<6xf32>) -> f32
func.func private @add(i32, i32) -> i32
forsyde.network private @filter(%x: !forsyde.signal<f32>) -> !forsyde.signal<f32> {
  forsyde.output %x : !forsyde.signal<f32>
}
"""


def complete(example):
    """Surrounds a lone type, attribute or op with what it refers to."""
    if "forsyde.network" in example:
        return example
    if example.startswith("#"):
        return f"module attributes {{t.all = [{', '.join(example.splitlines())}]}} {{}}"
    if example.startswith("!"):
        types = re.sub(r"\n(?=!)", ", ", example)
        return f"func.func private @types({types})"

    operands = re.search(r"\((%.*?)\)", example)
    names = operands[1].split(", ") if operands else []
    types = re.findall(r"!forsyde.signal<\w+>", example) or ["tensor<3xf32>"]
    arguments = ", ".join(f"{n}: {t}" for n, t in zip(names, types, strict=False))
    if example.startswith("%y = forsyde.call"):
        return f"{CALLEES} func.func @f({arguments}) {{ {example} return }}"
    return f"{CALLEES} forsyde.network @n({arguments}) {{ {example} forsyde.output }}"


page = Path(sys.argv[1]).read_text("utf-8")
examples = re.findall(r"```mlir\n(.*?)\n```", page, re.DOTALL)
print("\n// -----\n".join(map(complete, examples)))
