# RUN: %python %s | FileCheck %s
"""The bytes that a function may read through each argument."""

from summaries import in_c, in_mlir

# Three elements of 64 MB.
# CHECK-COUNT-2: three: {{.*}} reads = [12, 4, 0]>
in_c(
    "three",
    "float f(const float p[1 << 24], int k) { return p[0] + p[k] + p[k / 2]; }",
    inputs=2,
)
in_mlir(
    "three",
    """func.func @f(%p: memref<16777216xf32>, %k: i32) -> f32 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %i = arith.index_cast %k : i32 to index
      %j = arith.shrui %i, %c1 : index
      %x = memref.load %p[%c0] : memref<16777216xf32>
      %y = memref.load %p[%i] : memref<16777216xf32>
      %z = memref.load %p[%j] : memref<16777216xf32>
      %xy = arith.addf %x, %y : f32
      %sum = arith.addf %xy, %z : f32
      return %sum : f32
    }""",
    ["tensor<16777216xf32>", "i32"],
    "f32",
)

# A small table gives the loop its bound. A large one is not even translated.
# CHECK: tables: <work = 12, code = 2, open = false, reads = [24, 0]>
in_mlir(
    "tables",
    """memref.global "private" constant @sizes : memref<2xindex> = dense<[9, 6]>
    memref.global "private" constant @weights : memref<1000xf32> = dense<2.0>
    func.func @f(%p: memref<9xf32>) -> f32 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %zero = arith.constant 0.0 : f32
      %sizes = memref.get_global @sizes : memref<2xindex>
      %weights = memref.get_global @weights : memref<1000xf32>
      %end = memref.load %sizes[%c1] : memref<2xindex>
      %total = scf.for %k = %c0 to %end step %c1 iter_args(%sum = %zero) -> f32 {
        %x = memref.load %p[%k] : memref<9xf32>
        %w = memref.load %weights[%k] : memref<1000xf32>
        %product = arith.mulf %x, %w : f32
        %next = arith.addf %sum, %product : f32
        scf.yield %next : f32
      }
      return %total : f32
    }""",
    ["tensor<9xf32>"],
    "f32",
)


def show(label, statements, prelude=""):
    head = "float f(const float p[1000], int n)"
    in_c(label, f"{head} {{ float x = 0; {statements} return x; }}", 2, prelude)


# CHECK: unused: {{.*}} reads = [0, 4, 0]>
show("unused", "x = n;")
# CHECK: row: {{.*}} reads = [40, 4, 0]>
show("row", "for (int k = 0; k < 10; k++) x += p[10 * n + k];")
# CHECK: same element: {{.*}} reads = [4, 4, 0]>
show("same element", "for (int k = 0; k < n; k++) x += p[3];")
# CHECK: pointer: {{.*}} reads = [400, 0, 0]>
show("pointer", "for (const float *q = p; q != p + 100; q++) x += *q;")
# A search may go to its bound, though its work is guessed to be less.
# CHECK: search: {{.*}} reads = [3200, 4, 0]>
show("search", "for (int k = 0; k < 800; k++) if (p[k] > n) return k;")
# CHECK: copy: {{.*}} reads = [200, 4, 0]>
show("copy", "float t[50]; __builtin_memcpy(t, p + n, 200); t[n] = 1; x = t[n / 2];")

# CHECK: unbounded: {{.*}} reads = [-1, 4, 0]>
show("unbounded", "for (int k = 0; k < n; k++) x += p[k];")
# CHECK: passed on: {{.*}} reads = [-1, 0, 0]>
show("passed on", "x = strtof((const char *)p, 0);", prelude="#include <stdlib.h>")
# CHECK: stored: {{.*}} reads = [-1, 0, 0]>
show("stored", "const float *volatile q = p; x = q[1];")
