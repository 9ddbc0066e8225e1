"""Rows and states of hundreds of bytes for each lane, against NumPy."""

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise
from test_registers import get_ptx

SMOOTH = """void f(const float *x, float *y) {{
  y[0] = x[0];
  for (int i = 1; i < {0}; i++) y[i] = 0.5f * y[i - 1] + x[i];
}}"""


def make_rows(length):
    g = Graph()
    x = g.input("x", "float", f"70 {length}")
    g.output("y", g.lanes(70, SMOOTH.format(length), x, outs=[{"array_size": length}]))
    return g


@pytest.mark.parametrize("length", [300, 301])
def test_a_function_runs_along_its_row(build_graph, length):
    x = make_noise((2, 70, length))
    y = x.copy()
    for i in range(1, length):
        y[..., i] += np.float32(0.5) * y[..., i - 1]
    build_graph(make_rows(length), {"x": x}, y).run_in_every_way(1, 1)


def test_aligned_rows_move_in_vectors(forsyde):
    ptx = get_ptx(forsyde, make_rows(300))
    assert "ld.global.nc.v4" in ptx
    assert "st.global.v4" in ptx
    assert ".v4" not in get_ptx(forsyde, make_rows(301))


SHIFTS = {
    "loop": "for (int k = TAPS - 1; k > 0; k--) s.past[k] = s.past[k - 1]",
    "memmove": "memmove(s.past + 1, s.past, (TAPS - 1) * sizeof(int))",
}


def make_filter(taps, shift):
    prelude = f"""#include <string.h>
    #define TAPS {taps}
    typedef struct {{ int past[TAPS], sum; }} State;"""
    step = f"""State f(State s, int x) {{
      {SHIFTS[shift]};
      s.past[0] = x + (s.sum & 1);
      s.sum = 0;
      for (int k = 0; k < TAPS; k++) s.sum += s.past[k] * (k + 1);
      return s;
    }}"""
    g = Graph(c_prelude=prelude)
    x = g.input("x", "int", 70)
    state = g.apply("scanlSY", step, x, num_processes=70, initial_value="{0}")
    g.output("y", g.lanes(70, "int f(State s) { return s.sum; }", state))
    return g


@pytest.mark.parametrize(
    ("taps", "shift"), [(70, "loop"), (70, "memmove"), (150, "loop")]
)
def test_a_state_that_shifts(build_graph, taps, shift):
    x = make_noise((taps + 30, 70), np.int16).astype(np.int32)
    past, y = np.zeros((taps, 70), np.int32), np.zeros_like(x)
    for tick, token in enumerate(x):
        past = np.vstack([token + (y[tick - 1] & 1), past[:-1]])
        y[tick] = np.arange(1, taps + 1, dtype=np.int32) @ past
    build_graph(make_filter(taps, shift), {"x": x}, y).run_in_every_way(3, taps + 27)


@pytest.mark.parametrize("shift", SHIFTS)
def test_such_a_state_stays_in_registers(forsyde, shift):
    assert ".local" not in get_ptx(forsyde, make_filter(70, shift))


def test_a_larger_state_moves_in_words(forsyde):
    ptx = get_ptx(forsyde, make_filter(150, "loop"))
    assert "ld.local.b32" in ptx
    assert "ld.local.b8" not in ptx
