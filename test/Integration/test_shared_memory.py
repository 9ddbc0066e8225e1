"""Kernels that fill a workgroup's shared memory must not exceed it."""

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise
from numpy.testing import assert_array_equal

TYPES = {"uint8_t": "u1", "uint16_t": "u2", "unsigned": "u4", "uint64_t": "u8"}
LANES, ROUNDS = 30011, 12
FIELDS = [
    ("unsigned", "uint8_t"),
    ("uint8_t", "uint16_t", "uint16_t"),
    ("uint64_t", "uint8_t"),
    ("unsigned", "uint16_t", "uint8_t"),
]


def make_stencil(elements):
    g, body = Graph(), Graph()
    for k, t in enumerate(elements):
        window = body.input(f"x{k}", t, LANES).via(window="3", border="wrap")
        text = f"{t} f(const {t} w[3]) {{ return w[0] + w[1] - w[2]; }}"
        body.output(f"y{k}", body.lanes(LANES, text, window), feeds=f"x{k}")
    inputs = {f"x{k}": g.input(f"x{k}", t, LANES) for k, t in enumerate(elements)}
    for k, y in enumerate(
        g.nest("iterateSY", body, inputs, body.outputs, count=ROUNDS)
    ):
        g.output(f"y{k}", y)
    return g


@pytest.mark.parametrize("elements", FIELDS)
def test_padded_tiles_assemble(forsyde, elements):
    assert forsyde.assemble(make_stencil(elements))
    assert ".shared" in (forsyde.folder / "model.ptx").read_text()


def test_padded_tiles_run(run):
    inputs = {f"x{k}": make_noise(LANES, TYPES[t]) for k, t in enumerate(FIELDS[0])}
    results = run(make_stencil(FIELDS[0]), inputs)
    for x, y in zip(inputs.values(), results.values(), strict=True):
        for _ in range(ROUNDS):
            x = np.roll(x, 1) + x - np.roll(x, -1)
        assert_array_equal(y.ravel(), x)


@pytest.mark.parametrize(
    ("kind", "size"),
    [("reduceSY", 39), ("reduceSY", 40), *(("prefixSY", n) for n in (7, 8, 19, 20))],
)
def test_the_largest_folds_in_tiles_assemble(forsyde, kind, size):
    """A long row has many levels, and a prefix keeps a run of each."""
    g = Graph(c_prelude=f"typedef struct {{ uint8_t v[{size}]; }} E;")
    text = "E f(E a, E b) { a.v[0] ^= b.v[0]; return a; }"
    g.output("y", g.apply(kind, text, g.input("x", "E", 2**34), associative="true"))
    assert forsyde.assemble(g)
    assert ".shared" in (forsyde.folder / "model.ptx").read_text()
