"""Large tokens and local arrays are each item's own, and need little stack."""

import sys

import numpy as np
import pytest
from graphs import Graph
from numpy.testing import assert_array_equal

U = np.uint32
# Every thread has this much stack, in bytes.
STACK = 64 * 1024
CALLER = f"""
import ctypes, sys, threading
import numpy as np

library, model = ctypes.CDLL("./libmodel.so"), ctypes.c_void_p()
x = np.load("x.npy")
y = np.zeros_like(x)

def run():
    # A forsyde_options: its size, the CPU, no device, and three threads.
    options = (ctypes.c_int32 * 8)(32, 1, 0, 3)
    assert library.model_create(ctypes.byref(model), options) == 0
    pointers = (ctypes.c_void_p(array.ctypes.data) for array in (x, y))
    assert library.model_run(model, ctypes.c_int64(len(x)), *pointers) == 0
    np.save("y.npy", y)

threading.stack_size({STACK})
threading.Thread(target=run).start()
"""


@pytest.mark.parametrize("size", [256, 257, 8192, 8193, 50_000])
def test_a_fused_token_is_not_shared(run, size):
    g = Graph()
    spread = f"""void f(float x, float t[{size}]) {{
      float v = 0;
      for (int k = 0; k < {size}; k++) t[k] = v = (v * 0.5f + x) * 0.75f;
    }}"""
    gather = f"""float f(const float t[{size}]) {{
      float s = 0;
      for (int k = 0; k < {size}; k++) s += t[k] * t[k];
      return s;
    }}"""
    g.output("y", g.map(gather, g.map(spread, g.input("x"))))
    x = np.arange(100, dtype=np.float32)
    v, total = np.zeros((2, 100), np.float32)
    for _ in range(size):
        v = (v * np.float32(0.5) + x) * np.float32(0.75)
        total += v * v
    assert_array_equal(run(g, {"x": x})["y"].ravel(), total)


PRELUDE = """
enum { N = 40000 };
typedef struct { unsigned v[N]; } Big;
static void fill(unsigned *v, unsigned n, unsigned x) {
  for (unsigned k = 0; k < n; k++) v[k] = k * k + x;
}
static unsigned probe(const unsigned *v, unsigned n, unsigned x) {
  return v[x % n] + v[n - 1];
}
#define USE(n, x) ({ unsigned v[n]; fill(v, n, x); probe(v, n, x); })
__attribute__((noinline)) unsigned apart(unsigned x) { return USE(N, x); }
__attribute__((noinline)) unsigned spoil(Big b, unsigned x) {
  b.v[x % N] += 1;
  return probe(b.v, N, x);
}
unsigned descend(unsigned depth, unsigned x) {
  unsigned v[N];
  fill(v, N, x + depth);
  return (depth ? 3 * descend(depth - 1, x) : 0) + probe(v, N, x + depth);
}
"""
N = 40000


def use(n, x):
    n = np.asarray(n, U)
    return (x % n) ** 2 + (n - U(1)) ** 2 + 2 * x


BODIES = {
    "fixed": ("return USE(N, x);", lambda x: use(N, x)),
    "in turn": (
        "return USE(N, x) + 3 * USE(N / 2, x + 1);",
        lambda x: use(N, x) + 3 * use(N // 2, x + 1),
    ),
    "aligned": (
        "_Alignas(256) unsigned v[N]; fill(v, N, x); volatile size_t at = (size_t)v;"
        "return probe(v, N, x) + at % 256;",
        lambda x: use(N, x),
    ),
    "not inlined": ("return apart(x);", lambda x: use(N, x)),
    "by value": (
        "Big b; fill(b.v, N, x); unsigned r = spoil(b, x); return r + b.v[x % N];",
        lambda x: use(N, x) + 1 + x * x + x,
    ),
    "recursive": (
        "return descend(2, x);",
        lambda x: 9 * use(N, x) + 3 * use(N, x + 1) + use(N, x + 2),
    ),
    "variable": (
        "unsigned n = 1 + x * x * x / 8, w[n], s = 0; fill(w, n, 5);"
        "for (unsigned k = 0; k < 3; k++) s += USE(n + k, x);"
        "return s + w[n - 1];",
        lambda x: (
            sum(use(1 + x**3 // 8 + k, x) for k in range(3)) + (x**3 // 8) ** 2 + 5
        ),
    ),
    "alloca": (
        "unsigned s = 0; for (int k = 0; k < 300; k++) {"
        "unsigned *v = __builtin_alloca(1000); fill(v, 250, x); s += probe(v, 250, x);"
        "} return s;",
        lambda x: 300 * use(250, x),
    ),
}


def make_model(body):
    g = Graph(c_prelude=PRELUDE)
    g.output("y", g.map(f"unsigned f(unsigned x) {{ {body} }}", g.input("x")))
    return g


def run_on_small_stacks(forsyde, model, x):
    forsyde("compile", model, "--target=cpu", "--name=model")
    forsyde.write("x.npy", x)
    caller = forsyde.write("caller.py", CALLER)
    forsyde.execute(sys.executable, caller, env={"OMP_STACKSIZE": f"{STACK}B"})
    return np.load(forsyde.folder / "y.npy")


@pytest.mark.parametrize("name", BODIES)
def test_locals_of_c(forsyde, name):
    body, expected = BODIES[name]
    model = forsyde.write("m.graphml", make_model(body))
    # Enough ticks for several threads.
    x = np.arange(1000, dtype=U) % 100
    assert_array_equal(run_on_small_stacks(forsyde, model, x), expected(x))


@pytest.mark.parametrize("name", ["in turn", "by value", "variable"])
def test_the_reference_needs_little_stack_too(forsyde, name):
    g = make_model(BODIES[name][0])
    model = forsyde.write("m.graphml", str(g).replace("40000", "3000000"))
    x = forsyde.write("x.npy", U([3, 260]))
    verdict = forsyde("check", model, "--target=cpu", "-i", f"x={x}")
    assert "bit for bit" in verdict.stdout + verdict.stderr


IN_MLIR = """
!s = !forsyde.signal<i32>
func.func @f(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 200000 : index
  %v = memref.alloca() : memref<200000xi32>
  scf.for %k = %c0 to %n step %c1 {
    %i = arith.index_cast %k : index to i32
    %product = arith.muli %i, %x : i32
    memref.store %product, %v[%k] : memref<200000xi32>
  }
  %at = arith.index_cast %x : i32 to index
  %y = memref.load %v[%at] : memref<200000xi32>
  return %y : i32
}
forsyde.network @m(%in0: !s) -> !s {
  %y = forsyde.mapSY "p" (%in0) : (!s) -> !s {
  ^bb0(%x: i32):
    %r = forsyde.call @f(%x) : (i32) -> i32
    forsyde.yield %r : i32
  }
  forsyde.output %y : !s
}
"""


def test_locals_of_mlir(forsyde):
    model = forsyde.write("m.mlir", IN_MLIR)
    x = np.arange(50, dtype=np.int32)
    assert_array_equal(run_on_small_stacks(forsyde, model, x), x * x)
    # A GPU grants a thread at most 512 KiB.
    assert ".entry" not in forsyde("compile", model, "--emit=ptx").stdout
