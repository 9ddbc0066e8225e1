# RUN: %python %s | FileCheck %s
# ruff: noqa: E501
"""The work and the code of functions. Each figure is counted from the source."""

from summaries import in_c, in_mlir

# An element of a matrix product: a product and a sum for each of K steps.
# CHECK-COUNT-2: K=64: <work = 128, code = 2, open = false, reads = [256, 256, 0]>
# CHECK-COUNT-2: K=4096: <work = 8192, code = 2, open = false, reads = [16384, 16384, 0]>
for size in (64, 4096):
    in_c(
        f"K={size}",
        f"""float f(const float a[{size}], const float b[{size}]) {{
          float sum = 0;
          for (int k = 0; k < {size}; k++) sum += a[k] * b[k];
          return sum;
        }}""",
        inputs=2,
    )
    row = f"memref<{size}xf32>"
    in_mlir(
        f"K={size}",
        f"""func.func @f(%a: {row}, %b: {row}) -> f32 {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %end = arith.constant {size} : index
          %zero = arith.constant 0.0 : f32
          %total = scf.for %k = %c0 to %end step %c1 iter_args(%sum = %zero) -> f32 {{
            %x = memref.load %a[%k] : {row}
            %y = memref.load %b[%k] : {row}
            %product = arith.mulf %x, %y : f32
            %next = arith.addf %sum, %product : f32
            scf.yield %next : f32
          }}
          return %total : f32
        }}""",
        [f"tensor<{size}xf32>"] * 2,
        "f32",
    )

# 5 x 7 sums. C's subscripts are addresses and MLIR's are arithmetic; both are free.
# CHECK-COUNT-2: nested: <work = 35, code = 1, open = false, reads = [140, 0]>
in_c(
    "nested",
    """float f(const float p[5][7]) {
      float sum = 0;
      for (int i = 0; i < 5; i++) for (int j = 0; j < 7; j++) sum += p[i][j];
      return sum;
    }""",
)
in_mlir(
    "nested",
    """func.func @f(%p: memref<5x7xf32>) -> f32 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c5 = arith.constant 5 : index
      %c7 = arith.constant 7 : index
      %zero = arith.constant 0.0 : f32
      %total = scf.for %i = %c0 to %c5 step %c1 iter_args(%outer = %zero) -> f32 {
        %row = scf.for %j = %c0 to %c7 step %c1 iter_args(%sum = %outer) -> f32 {
          %x = memref.load %p[%i, %j] : memref<5x7xf32>
          %next = arith.addf %sum, %x : f32
          scf.yield %next : f32
        }
        scf.yield %row : f32
      }
      return %total : f32
    }""",
    ["tensor<35xf32>"],
    "f32",
)

# The helper squares its argument n times: 10 + 300 products, and one sum.
# CHECK-COUNT-2: helper: <work = 311, code = 3, open = false, reads = [4, 0]>
in_c(
    "helper",
    "float f(float x) { return power(x, 10) + power(x, 300); }",
    prelude="""__attribute__((noinline)) float power(float x, int n) {
      for (int k = 0; k < n; k++) x *= x;
      return x;
    }""",
)
in_mlir(
    "helper",
    """func.func private @power(%x: f32, %n: index) -> f32 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %last = scf.for %k = %c0 to %n step %c1 iter_args(%y = %x) -> f32 {
        %next = arith.mulf %y, %y : f32
        scf.yield %next : f32
      }
      return %last : f32
    }
    func.func @f(%x: f32) -> f32 {
      %few = arith.constant 10 : index
      %many = arith.constant 300 : index
      %a = call @power(%x, %few) : (f32, index) -> f32
      %b = call @power(%x, %many) : (f32, index) -> f32
      %sum = arith.addf %a, %b : f32
      return %sum : f32
    }""",
    ["f32"],
    "f32",
)

# A square root is one operation, and an exponential some dozens.
# CHECK-COUNT-2: sqrt: <work = 1, code = 1, open = false,
# CHECK: exp: <work = [[EXP:[1-4][0-9]]], code = [[EXP]], open = false,
# CHECK: exp: <work = [[EXP]], code = [[EXP]], open = false,
for name in ("sqrt", "exp"):
    in_c(name, f"float f(float x) {{ return {name}f(x); }}")
    body = f"%y = math.{name} %x : f32\n return %y : f32"
    in_mlir(name, f"func.func @f(%x: f32) -> f32 {{ {body} }}", ["f32"], "f32")


def show(label, statements):
    in_c(label, f"float f(float x, int n) {{ {statements} return x; }}", inputs=2)


# CHECK: do: <work = 10, code = 1, open = false,
show("do", "int k = 0; do x *= x; while (++k < 10);")
# The counter takes the values 99, 96, ... 0.
# CHECK: down: <work = 34, code = 1, open = false,
show("down", "for (int k = 99; k >= 0; k -= 3) x *= x;")
# 0 + 1 + ... + 100 = 5050, whichever end moves.
# CHECK-COUNT-2: triangle: <work = 5050, code = 1, open = false,
show("triangle", "for (int i = 0; i <= 100; i++) for (int j = 0; j < i; j++) x *= x;")
show("triangle", "for (int i = 0; i <= 100; i++) for (int j = i; j < 100; j++) x *= x;")
# The loops of an FFT: 10 stages of 512 products. Their counters add a little.
# CHECK: stages: <work = 51{{[2-9][0-9]}}, code = {{[0-9]}}, open = false,
show(
    "stages",
    """for (int size = 2; size <= 1024; size *= 2)
      for (int i = 0; i < 1024; i += size) for (int j = 0; j < size / 2; j++) x *= x;""",
)

# The test, and then the longer alternative.
# CHECK: branch: <work = 201, code = 4, open = false,
show(
    "branch",
    """if (n) for (int k = 0; k < 150; k++) x *= x;
    else for (int k = 0; k < 100; k++) x = x * x + 1;""",
)
# A loop that only moves data counts one for each trip.
# CHECK: reverse: <work = 500, code = 0, open = false, reads = [2000, 0]>
in_c(
    "reverse",
    "void f(const int a[500], int b[500]) { for (int k = 0; k < 500; k++) b[k] = a[499 - k]; }",
)

# Without a bound a loop has 32 trips. That a counter fits an int is no bound.
# CHECK: unbounded: <work = 64, code = 2, open = true,
# CHECK: counted by data: <work = 32, code = 1, open = true,
show("unbounded", "while (x < 9) x *= x;")
show("counted by data", "for (int k = 0; k < n; k++) x *= x;")
# These test and multiply. sqrt(32 * 800) = 160, and the guess stops at 1024.
# CHECK: bound 8: <work = 16, code = 2, open = true,
# CHECK: bound 800: <work = 320, code = 2, open = true,
# CHECK: bound 100000000: <work = 2048, code = 2, open = true,
# CHECK: bound 2147483647: <work = 64, code = 2, open = true,
for bound in (8, 800, 10**8, 2**31 - 1):
    show(
        f"bound {bound}",
        f"for (int k = 0; k < {bound}; k++) {{ x *= x; if (x > 9) break; }}",
    )
# 32 trips, times sqrt(32) = 6, times sqrt(sqrt(32)) = 2.
# CHECK: nested guesses: <work = 384, code = 1, open = true,
show(
    "nested guesses",
    "".join(f"for (int {k} = 0; {k} < n; {k}++)" for k in "ijk") + "x *= x;",
)
# A failing assertion is no way out of a loop. Each trip tests and multiplies.
# CHECK: assert: <work = 200, code = {{[0-9]+}}, open = false,
in_c(
    "assert",
    "float f(float x) { for (int k = 0; k < 100; k++) { assert(x > 0); x *= x; } return x; }",
    prelude="#include <assert.h>",
)

# Three loops of 2 * 10^9 trips would overflow.
# CHECK: huge: <work = 1000000000000000, code = 1, open = false,
show(
    "huge",
    "".join(f"for (int {k} = 0; {k} < 2000000000; {k}++)" for k in "ijk") + "x *= x;",
)
# Each helper calls the one before it twice, so there are 2^40 products.
# CHECK: doubling: <work = 1099511627776, code = 1099511627776, open = false,
helpers = ["float h0(float x) { return x * x; }"]
helpers += [f"float h{k + 1}(float x) {{ return h{k}(h{k}(x)); }}" for k in range(40)]
in_c(
    "doubling",
    "float f(float x) { return h40(x); }",
    prelude="\n".join(f"__attribute__((noinline)) {helper}" for helper in helpers),
)

# CHECK: goto: <work = {{[0-9]+}}, code = {{[0-9]+}}, open = true,
show("goto", "if (n) goto b; a: x = sinf(x); b: x = cosf(x); if (x < 0.7f) goto a;")
# CHECK: endless: <work = {{[0-9]+}}, code = {{[0-9]+}}, open = true,
show("endless", "if (n) for (;;) {}")
# CHECK: recursive: <work = {{[0-9]+}}, code = {{[0-9]+}}, open = true,
in_c("recursive", "int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }")
