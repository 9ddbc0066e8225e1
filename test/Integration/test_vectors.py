"""Holds the CPU's vector code to the bits of the same C, built by cc at -O0."""

import ctypes
import platform
import re
import shutil

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise

PRELUDE = """
static const int kSteps[8] = {3, -1, 4, 1, -5, 9, 2, 6};
static inline float spin(float x) {
  return ((x * 0.5f + 0.3f) * x * 0.25f - 0.4f) * x * 0.5f + 0.7f;
}
"""

# Each takes a random number, its lane, and 256 floats that all lanes share.
FUNCTIONS = {
    "escape": (
        "int8_t",
        """float c = x / 100.0f, z = 0; int n = 0;
        while (n < 100 && z * z < 4) { z = z * z + c; n++; }
        return n;""",
    ),
    "leave": (
        "uint16_t",
        """float z = (x & 255) / 256.0f;
        for (int i = 0; i < (x >> 8 & 15); i++) {
          if ((x >> i & 3) == 0) continue;
          for (int j = i; j < lane % 40; j++) {
            z = spin(spin(spin(z)) - 0.01f * j);
            if (z > 0.62f) break;
            if (z < 0.5f) goto out;
            if (i + j == 37) return 7;
          }
          z -= 0.25f;
        }
        z += 1;
      out:
        return (int)(z * 9999);""",
    ),
    "choose": (
        "uint8_t",
        """float z = 0;
        for (int i = 0; i < x % 32; i++) {
          switch ((x + i) & 7) {
          case 0: z += 0.25f; // falls through
          case 3: z -= 0.125f; break;
          case 5: case 6: continue;
          default: z = -z;
          }
          z = spin(spin(spin(spin(z))));
        }
        return (int)(z * 99999);""",
    ),
    # Lanes that have finished hold zeros, and the smallest int beside -1.
    "divide": (
        "int32_t",
        """int a = lane % 5 ? x : INT32_MIN, b = lane % 9 - 1; unsigned sum = 0;
        float z = 0;
        if (b != -1)
          for (b *= 1 + (x >> 12); b != 0;) {
            int rest = a % b;
            sum = sum / (unsigned)b + a;
            z = spin(spin(spin(z)));
            a = b; b = rest;
          }
        return a + sum + (int)(z * 9999);""",
    ),
    "wide": (
        "uint64_t",
        """uint64_t sum = x; double z = lane;
        while (x & 31) {
          x ^= x << 13; x ^= x >> 7; x ^= x << 17;
          sum += x;
          z = (((z * 0.5 + 1) * 0.75 + 2) * 0.25 + 3) * 0.125 + z * 0.5;
        }
        if (x & 96) sum %= x & 96;
        return sum + (int)(z * 1000);""",
    ),
    # The indices of the lanes that are masked off point far outside.
    "look_up": (
        "int16_t",
        """int at = lane % 3 ? x & 7 : x * 65536, n = 0; float z = 0;
        float step = at >= 0 && at < 8 ? kSteps[at] / 64.0f : 0.1f;
        int far = (int)(table[0] * 1e9f) | 1 << 20;
        if (x == 12345 && lane == 12345) z = table[far] + 1 / (far & 1);
        for (; n < (x & 63); n++) z = spin(spin(z + table[n] * step));
        return n + (int)(z * 9999);""",
    ),
    "keep_array": (
        "uint32_t",
        """float recent[64] = {0}, z = (x & 1023) / 1024.0f;
        for (int i = 0; i < lane % 100; i++) {
          z = spin(spin(spin(z - recent[(i + 61) & 63])));
          recent[i & 63] = z;
        }
        return (int)(recent[x >> 26] * 1e6f);""",
    ),
    "count": (
        "int64_t",
        """float least = 9; int nearest = 0;
        for (int i = 0; i < 256; i++) {
          float distance = fabsf(table[i] - (int8_t)x / 128.0f);
          if (distance < least) { least = distance; nearest = i; }
        }
        return x + nearest;""",
    ),
}
TICKS = 3


def get_lanes(name):
    """Unequal, so that each function has a kernel; no multiple of a vector."""
    return 101 + 6 * list(FUNCTIONS).index(name)


def define(name):
    element, body = FUNCTIONS[name]
    return f"{element} {name}({element} x, int lane, const float table[256]) {{{body}}}"


def make_model(names):
    g = Graph(c_prelude=PRELUDE)
    table = g.input("table", "float", 256).via(access="whole")
    for name in names:
        lanes = get_lanes(name)
        x, lane = g.input(f"x_{name}"), g.node("indexSY", shape=lanes)
        g.output(f"y_{name}", g.lanes(lanes, define(name), x, lane, table, name=name))
    return g


def load_c(forsyde, source):
    forsyde.write("plain.c", "#include <math.h>\n#include <stdint.h>\n" + source)
    flags = ["-fwrapv", "-ffp-contract=off", "-shared", "-fPIC"]
    forsyde.execute("cc", *flags, "plain.c", "-o", "plain.so")
    return ctypes.CDLL(str(forsyde.folder / "plain.so"))


def test_lanes_that_go_their_own_ways(forsyde):
    plain = load_c(forsyde, PRELUDE + "\n".join(map(define, FUNCTIONS)))
    inputs = {"table": make_noise((TICKS, 256))}
    for name, (element, _) in FUNCTIONS.items():
        dtype = np.dtype(element.removesuffix("_t"))
        inputs[f"x_{name}"] = make_noise((TICKS, get_lanes(name)), dtype)
    results = forsyde.run(make_model(FUNCTIONS), inputs)
    for name in FUNCTIONS:
        x, function = inputs[f"x_{name}"], plain[name]
        function.restype = np.ctypeslib.as_ctypes_type(x.dtype)
        function.argtypes = [function.restype, ctypes.c_int, ctypes.c_void_p]
        expected = [
            [function(value, lane, table.ctypes.data) for lane, value in enumerate(row)]
            for row, table in zip(x, inputs["table"], strict=True)
        ]
        assert results[f"y_{name}"].tolist() == expected, name


x86_only = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="unsupported: the host is not x86-64"
)


@x86_only
def test_those_lanes_do_run_side_by_side(forsyde):
    model = forsyde.write("model.graphml", make_model(FUNCTIONS))
    code = forsyde("compile", model, "--target=cpu", "--emit=llvm").stdout
    for name in FUNCTIONS:
        for version in ["avx2", "avx512"]:
            start = rf"^define [^\n]*_{name}(_\d+)?\.loops\.{version}\("
            body = re.search(start + ".*?^}", code, re.M | re.S)[0]
            assert "\nlanes" in body, (name, version)


CALLER = r"""
#include "model.h"
#include <stdio.h>
int main(void) {
  float table[256] = {0};
  int8_t x[101], y[101];
  for (int i = 0; i < 101; ++i)
    x[i] = 127 - 2 * i;
  model_model *model;
  if (model_create(&model, NULL) || model_run(model, 1, table, x, y))
    return 1;
  for (int i = 0; i < 101; ++i)
    printf("%d\n", y[i]);
}
"""


@x86_only
def test_only_its_own_version_has_an_extension(forsyde):
    model = forsyde.write("model.graphml", make_model(["escape"]))
    forsyde("compile", model, "--target=cpu")
    listing = forsyde.execute("objdump", "-d", "--no-show-raw-insn", "libmodel.so")
    functions = re.findall(r"<(\S+)>:\n(.*?)\n\n", listing.stdout, re.S)

    def get_users(pattern):
        return {n.split(".")[-1] for n, code in functions if re.search(pattern, code)}

    assert get_users(r"%zmm|%k\d") == {"avx512"}
    assert get_users(r"\tv[a-z]") == {"avx2", "avx512"}


@x86_only
def test_a_library_runs_on_other_processors(forsyde):
    if not shutil.which("qemu-x86_64"):
        pytest.skip("unsupported: there is no qemu-x86_64")
    model = forsyde.write("model.graphml", make_model(["escape"]))
    forsyde("compile", model, "--target=cpu")
    caller = forsyde.write("caller.c", CALLER)
    forsyde.execute("cc", caller, "./libmodel.so", "-o", "caller")
    escape = load_c(forsyde, define("escape")).escape
    escape.restype = ctypes.c_int8
    expected = [str(escape(127 - 2 * i, i, None)) for i in range(101)]
    # SSE2, AVX, AVX2 that the operating system cannot use, and AVX2.
    for processor in ["qemu64", "SandyBridge", "Haswell,-xsave", "Haswell"]:
        result = forsyde.execute("qemu-x86_64", "-cpu", processor, "./caller")
        assert result.stdout.split() == expected, processor


@pytest.mark.parametrize("shape", [(40, 37), (9, 1500), (4, 9000)])
def test_a_window_over_maps_of_two_signals(forsyde, target, shape):
    """The maps' results slide along in one line, or in one for each row."""
    sizes = " ".join(map(str, shape))
    g = Graph()
    a, b = g.input("a", "uint8_t", sizes), g.input("b", "int16_t", sizes)
    mixed = g.lanes(sizes, "int mix(uint8_t a, int16_t b) { return 3 * a - b; }", a, b)
    halved = g.lanes(sizes, "int halve(int x) { return x >> 1; }", mixed)
    weigh = """int weigh(const int p[9]) {
      int sum = 0;
      for (int i = 0; i < 9; i++) sum += (i + 1) * p[i];
      return sum;
    }"""
    g.output("y", g.lanes(sizes, weigh, halved.via(window="3 3")))
    a, b = make_noise((2, *shape), np.uint8), make_noise((2, *shape), np.int16)
    padded = np.pad((3 * a.astype(int) - b) >> 1, [(0, 0), (1, 1), (1, 1)], "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))
    expected = (windows * np.arange(1, 10).reshape(3, 3)).sum((3, 4))
    result = forsyde.run(g, {"a": a, "b": b}, target=target)["y"]
    np.testing.assert_array_equal(result, expected)


def test_sums_at_the_edge_of_sixteen_bits(forsyde, target):
    """The first of each pair fits 16 bits at every step; the second just fails."""
    function = """
    #define MIN(a, b) ((a) < (b) ? (a) : (b))
    void f(const uint8_t p[2], uint8_t y[6]) {
      y[0] = MIN(abs(p[0] * 128 - p[1]), 255);
      y[1] = MIN(abs(p[0] * 129 - p[1]), 255);
      y[2] = (p[0] * 256 + p[1]) >> 9;
      y[3] = (p[0] * 257 + p[1]) >> 9;
      y[4] = ((int8_t)p[0] * 255 - p[1] / 2) >> 9;
      y[5] = ((int8_t)p[0] * 255 - p[1]) >> 9;
    }"""
    g = Graph()
    g.output("y", g.lanes(65536, function, g.input("p")))
    p = np.indices((256, 256)).reshape(2, -1)
    (a, b), signed = p, p[0].astype(np.int8).astype(int)
    expected = [np.minimum(abs(a * k - b), 255) for k in (128, 129)]
    expected += [(a * k + b) >> 9 for k in (256, 257)]
    expected += [(signed * 255 - b // k) >> 9 for k in (2, 1)]
    result = forsyde.run(g, {"p": p.T.astype(np.uint8)[None]}, target=target)["y"]
    np.testing.assert_array_equal(
        result.reshape(-1, 6), np.stack(expected, 1).astype(np.uint8)
    )
