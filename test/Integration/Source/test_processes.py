"""An emitted file's instances across `fork`, and its states across libraries."""

import ctypes
import re
import shutil

import emitted
import numpy as np
import pytest
from graphs import Graph

pytestmark = pytest.mark.unwatched

WAITS = """#include <unistd.h>
int f(int x) {
  static int calls;
  char byte = 0;
  ++calls;
  if (x) { /* Tells the caller that the call has begun, and waits for it. */
    if (write(x, &byte, 1) != 1 || read(x, &byte, 1) != 1) return -1;
  }
  return calls;
}"""
FORKS = r"""
#include <sys/socket.h>
#include <sys/wait.h>
static model_model *busy, *idle;
static int ends[2];

static int count(model_model *m, int x) {
  int y;
  forsyde_status status = model_run(m, 1, &x, &y);
  return status == FORSYDE_OK ? y : status == FORSYDE_UNAVAILABLE ? -1 : -2;
}
static void *work(void *calls) {
  *(int *)calls = count(busy, ends[1]);
  return NULL;
}

int main(void) {
  pthread_t thread;
  int calls, status;
  char byte;
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) || model_create(&busy, NULL) ||
      model_create(&idle, NULL) || count(idle, 0) + count(idle, 0) != 3 ||
      pthread_create(&thread, NULL, work, &calls) || read(ends[0], &byte, 1) != 1)
    return 1;
  if (fork() == 0) {
    model_model *fresh;
    alarm(60);
    printf("%d ", count(busy, 0));
    model_destroy(busy);
    printf("%d ", count(idle, 0));
    printf("%d ", model_create(&fresh, NULL) ? -1 : count(fresh, 0));
    return 0;
  }
  if (wait(&status) < 0 || write(ends[0], &byte, 1) != 1 || pthread_join(thread, NULL))
    return 1;
  printf("%d %d", calls, count(busy, 0));
  return status != 0;
}
"""


def make_model(function):
    g = Graph()
    g.output("y", g.map(function, g.input("x")))
    return g


def test_fork_during_a_call(forsyde):
    text, command = emitted.emit(forsyde, make_model(WAITS), "c")
    forsyde.write("model.c", text + FORKS)
    command.remove("-c")
    emitted.build(forsyde, *command, "-pthread", "-o", "program")
    assert forsyde.execute("./program").stdout == "-1 3 1 1 2"


POINTS = """int f(int x) {
  static int cells[3] = {10, 20, 30}, *at = cells;
  at += x;
  return ++*at;
}"""
MOVES = """
int model_move(forsyde_instance *m, char *state, int64_t saves) {
  int64_t bytes = model_table()->state_bytes(m);
  return saves ? model_table()->save(m, state, bytes)
               : model_table()->load(m, state, bytes);
}
"""


def test_saved_pointers(forsyde):
    text, command = emitted.emit(forsyde, make_model(POINTS), "c")
    forsyde.write("model.c", text + MOVES)
    command.remove("-c")
    emitted.build(forsyde, *command, "-shared", "-o", "liba.so")
    shutil.copy(forsyde.folder / "liba.so", forsyde.folder / "libb.so")
    a, b = (ctypes.CDLL(str(forsyde.folder / f"lib{name}.so")) for name in "ab")
    b.model_error.restype = ctypes.c_char_p
    first, twin, other = map(emitted.Instance, (a, a, b))
    state = np.zeros(1024, np.uint8)

    def step(instance, x):
        y = np.zeros(1, np.int32)
        assert instance.call("run", 1, np.int32([x]), y) == 0
        return y[0]

    assert step(first, 0) == 11
    assert first.call("move", state, 1) == other.call("move", state, 0) == 0
    assert [step(other, 0), step(other, 0), step(first, 1)] == [12, 13, 21]
    assert first.call("move", state, 1) == twin.call("move", state, 0) == 0
    assert other.call("move", state, 0) != 0
    assert "keep an index in place of the pointer" in other.error
    assert [step(twin, 0), step(other, 0)] == [22, 14]


TWO_MODELS = r"""
#include <stdio.h>
#include "a.h"
#include "b.h"
int main(void) {
  a_model *a;
  b_model *b;
  int x[2] = {1, 1}, y[2], z[2];
  if (a_create(&a, NULL) || b_create(&b, NULL) || a_run(a, 2, x, y) ||
      b_run(b, 2, y, z))
    return 1;
  printf("%d %d", z[0], z[1]);
}
"""


def test_two_files_in_one_program(forsyde):
    """Each has its own copy of the runtime, which takes none of the users' names."""
    total = "int total(int x) { static int sum; return sum += x; }"
    model = forsyde.write("m.graphml", make_model(total))
    for name in "ab":
        forsyde("compile", model, f"--name={name}", "--emit=c", "-o", f"{name}.c")
    forsyde.write("main.c", TWO_MODELS)
    emitted.build(forsyde, "cc", "-c", "a.c", "b.c")
    emitted.build(forsyde, "cc", "a.o", "b.o", "main.c", "-o", "program")
    assert forsyde.execute("./program").stdout == "1 3"

    symbols = forsyde.execute("nm", "--defined-only", "-j", "a.o").stdout.split()
    # A dot marks a variable inside a function.
    allowed = re.compile(r"forsyde.*|a_.*|total|.*_kernel|.*\..*")
    assert "forsydeRunBlocks" in symbols
    assert not [symbol for symbol in symbols if not allowed.fullmatch(symbol)]
