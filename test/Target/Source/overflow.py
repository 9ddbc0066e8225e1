"""Not every compiler has -fwrapv, so code that could tell computes without a sign.

RUN: %python %s %t.graphml sums && forsyde compile %t.graphml --emit=cuda \
RUN:   | FileCheck %s --check-prefix=SUMS
RUN: %python %s %t.graphml pixels && forsyde compile %t.graphml --emit=cuda \
RUN:   | FileCheck %s --check-prefix=PIXELS
RUN: %python %s %t.graphml halves && forsyde compile %t.graphml --emit=cuda \
RUN:   | FileCheck %s --check-prefix=HALVES
RUN: forsyde compile %t.graphml --emit=c | FileCheck %s --check-prefix=C

SUMS:   __device__ int f(int x) { return 3 * x + 1; }
PIXELS: __device__ int f(uint8_t x) { int y = x * x; return (y + 1) / 2; }
HALVES: __device__ int f(int x) { return ((int)((unsigned int)x * x + 1)) / 2; }
C:      static int f(int x) { return ((int)((unsigned int)x * x + 1)) / 2; }
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "Integration"))
from graphs import Graph

FUNCTIONS = {
    "sums": "int f(int x) { return 3 * x + 1; }",
    "pixels": "int f(uint8_t x) { int y = x * x; return (y + 1) / 2; }",
    "halves": "int f(int x) { return (x * x + 1) / 2; }",
}
graph = Graph()
graph.output("y", graph.lanes("1024", FUNCTIONS[sys.argv[2]], graph.input("x")))
Path(sys.argv[1]).write_text(str(graph))
