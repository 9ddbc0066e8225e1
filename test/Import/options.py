# RUN: %python %s | FileCheck %s
# ruff: noqa: E501
"""What a model takes from the command line: sizes, data shapes, -I and -D."""

import numpy as np
from graphml import FOLDER, edges, node, run, sink, source, write


def solve(label, shape, data, *options, sizes="H=7 W=8"):
    """Prints the values of H and W, given an input file of the shape `data`."""
    model = write(
        label,
        source(type="int", shape=shape),
        sink("copy"),
        node("k", "constantSY", "out", initial_value="{H, W}"),
        sink(type="int"),
        edges("x>copy k>y"),
        sizes=sizes,
    )
    np.save(FOLDER / "x.npy", np.zeros(data, np.int32))
    files = ["-i", f"x={FOLDER}/x.npy", "-o", f"y={FOLDER}/y.npy"]
    (FOLDER / "y.npy").unlink(missing_ok=True)
    run(label, "forsyde", "run", model, "--target=cpu", *files, *options)
    if (FOLDER / "y.npy").exists():
        print("sizes:", *np.load(FOLDER / "y.npy").ravel()[:2])


# CHECK-LABEL: == one_token: 0
# CHECK: sizes: 2 5
solve("one_token", "H W 3", (2, 5, 3))

# CHECK-LABEL: == ticks: 0
# CHECK: sizes: 3 4
solve("ticks", "2*H+1 W*W", (9, 7, 16))

# CHECK-LABEL: == set_wins: 0
# CHECK: sizes: 3 2
solve("set_wins", "H*W", (6,), "--set", "H=3")

# CHECK-LABEL: == last_default_first: 0
# CHECK: sizes: 2 8
solve("last_default_first", "H+W", (10,))

# CHECK-LABEL: == default_follows_data: 0
# CHECK: sizes: 5 10
solve("default_follows_data", "H", (5,), sizes="H=2 W=2*H")

# CHECK-LABEL: == no_solution: 1
# CHECK-NEXT: error: process 'x', port 'out': data of shape (7) does not fit the shape '2*H'
# CHECK-SAME: for any value of 'H'
solve("no_solution", "2*H", (7,))

# CHECK-LABEL: == many_solutions: 1
# CHECK-NEXT: error: {{.*}} shape (2, 3) does not fit the shape 'H W 3' in just one way
solve("many_solutions", "H W 3", (2, 3), sizes="H W")

# CHECK-LABEL: == preprocessor: 0
# CHECK: llvm.mlir.constant(42 : i32)
# CHECK: @chosen
(FOLDER / "a dir").mkdir()
(FOLDER / "a dir/six.h").write_text("enum { SIX = 6 };\n")
FUNCTION = "#include <six.h>\nint f(void) { return SIX * K; }"
MODEL = write("m", node("m", "mapSY", "out", f=FUNCTION), sink(), edges("m>y"))
OPTIONS = ["-I", FOLDER / "a dir", "-DK=7", "--name=chosen", "--emit=mlir", "-o", "-"]
run("preprocessor", "forsyde", "compile", MODEL, *OPTIONS)
