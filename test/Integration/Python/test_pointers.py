"""Specialising a model whose `static` variables hold pointers."""

import forsyde as fs
import pytest

# Each gives 10, 20, 30 and then 10 again, and is back at its start after three ticks.
CYCLES = {
    "variable": """int f(int gain) {
      static int ring[3], *at = ring;
      *at = gain * 10 * (at - ring + 1);
      int y = *at;
      if (++at == ring + 3) at = ring;
      return y;
    }""",
    "constant": """int f(int gain) {
      static const int table[] = {10, 20, 30}, *at = table;
      int y = gain * *at;
      if (++at == table + 3) at = table;
      return y;
    }""",
    "packed": """int f(int gain) {
      static const char table[] = {10, 20, 30};
      static struct __attribute__((packed)) { char c; const char *at; } s = {1, table};
      int y = gain * *s.at;
      if (++s.at == table + 3) s.at = table;
      return y;
    }""",
    "function": """int f(int gain) {
      static int (*next)(void) = a;
      int y = gain * next();
      next = next == a ? b : next == b ? c : a;
      return y;
    }""",
}


@pytest.mark.parametrize("kind", CYCLES)
def test_results_are_kept_or_the_move_is_refused(kind):
    net = fs.Network(
        prelude="int a(void) { return 10; } int b(void) { return 20; }"
        "int c(void) { return 30; }"
    )
    net.output("y", net.mapSY(CYCLES[kind], net.parameter("gain", 1)))
    model = net.compile()
    assert model() == 10
    with pytest.raises(ValueError, match="static variable may point into the old"):
        model.specialize(gain=2)
    assert model.run(ticks=2)["y"].tolist() == [20, 30]
    model.specialize(gain=2)
    assert model.run(ticks=7)["y"].tolist() == [20, 40, 60, 20, 40, 60, 20]
    with pytest.raises(ValueError, match="after a reset"):
        model.set(gain=3)
    model.reset()
    model.set(gain=3)
    assert model.run(ticks=4)["y"].tolist() == [30, 60, 90, 30]


def make_heap_cycle(start):
    """The place in the cycle is on the heap. LLVM would make a small block static."""
    net = fs.Network(prelude="#include <stdlib.h>\n#include <string.h>")
    cycle = f"""int f(int gain) {{
      static const int table[] = {{10, 20, 30}};
      static struct {{ const int *at; int copy[1000]; }} *s;
      if (!s) {{
        s = malloc(sizeof *s);
        memcpy(s->copy, table, sizeof table);
        s->at = {start};
      }}
      int y = gain * *s->at;
      if (++s->at == {start} + 3) s->at = {start};
      return y;
    }}"""
    net.output("y", net.mapSY(cycle, net.parameter("gain", 1)))
    return net.compile()


def test_a_pointer_from_the_heap_is_refused():
    model = make_heap_cycle("table")
    assert model() == 10
    with pytest.raises(ValueError, match="may point into the old"):
        model.specialize(gain=2)
    assert model.run(ticks=4)["y"].tolist() == [20, 30, 10, 20]


def test_a_heap_that_keeps_to_itself_moves():
    model = make_heap_cycle("s->copy")
    assert model() == 10
    model.specialize(gain=2)
    assert model.run(ticks=4)["y"].tolist() == [40, 60, 20, 40]
