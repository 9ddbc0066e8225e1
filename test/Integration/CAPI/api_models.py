"""The models that the programs in this folder call.

Run as a script, saves them in a folder, so that a linter can get their headers.
"""

import sys
from pathlib import Path

from graphs import Graph

# Odd, and more than a launch takes under the shortest time limit.
LANES = 100_003
BODY = "typedef struct { char class; float at[2]; double mass; } Body;"


def meter():
    g = Graph()
    x = g.input("x", "uint8_t", LANES)
    before = g.node("delaySY", x, initial_value=9)
    gain = g.node("Parameter", name="gain", initial_value=2)
    change = "int16_t f(uint8_t x, uint8_t was, int gain) { return gain * (x - was); }"
    g.output("change", g.lanes(LANES, change, x, before, gain.via(access="whole")))
    add = "int add(int sum, uint8_t x) { return sum + x; }"
    g.output("total", g.apply("scanlSY", add, x, num_processes=LANES, initial_value=5))
    return g


def mover():
    g = Graph(c_prelude=BODY)
    move = """Body move(Body b, Body by) {
      return (Body){b.class + by.class, {b.at[0] + by.at[0], b.at[1] + by.at[1]},
                    b.mass * by.mass};
    }"""
    g.output("moved", g.map(move, g.input("body"), g.node("Parameter", name="shift")))
    return g


def chain(*functions):
    g = Graph()
    signal = g.input("x")
    for function in functions:
        signal = g.map(function, signal)
    g.output("y", signal)
    return g


def vast():
    g = Graph()
    x = g.input("x", "int", 2**37).via(access="whole")
    lane = g.node("indexSY", shape=1024)
    read = "int f(const int *x, int lane) { return x[lane] + 1; }"
    g.output("y", g.lanes(1024, read, x, lane))
    return g


MODELS = {
    "meter": meter(),
    "mover": mover(),
    "step": chain("uint8_t f(uint8_t x) { return x + 1; }"),
    "ticket": chain(
        "int twice(int x) { return 2 * x; }",
        "int add(int x) { static int sum = 100; return sum += x; }",
    ),
    "tiny": chain("float half(float x) { return x * 0.5f; }"),
    "vast": vast(),
}

if __name__ == "__main__":
    for name, graph in MODELS.items():
        Path(sys.argv[1], f"{name}.graphml").write_text(str(graph))
