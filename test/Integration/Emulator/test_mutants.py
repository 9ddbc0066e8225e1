"""The emulator finds faults that are planted in the compiler's own kernels."""

import re
import sys

import numpy as np
import pytest
from emulation import FAULT_STATUS
from graphs import Graph
from harness import STREAM, make_noise
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.usefixtures("emulator")

LANES, ROUNDS = 20480, 12
# The PTX lies in the library as text, so a change must keep its length.
OFF_BY_ONE = rb"mov\.u32\s+(%r\d+), %tid\.x;", rb"sub.u32 \1,%tid.x,1;"


def make_map():
    g, x = Graph(), make_noise((1, LANES), np.uint32)
    triple = "unsigned f(unsigned x) { return 3 * x; }"
    g.output("y", g.lanes(LANES, triple, g.input("x", "unsigned", LANES)))
    return g, x, 3 * x


def make_prefix():
    g, x = Graph(), make_noise((1, LANES), np.uint32)
    plus = "unsigned f(unsigned a, unsigned b) { return a + b; }"
    row = g.input("x", "unsigned", LANES)
    g.output("y", g.apply("prefixSY", plus, row, associative="true"))
    return g, x, x.cumsum(1, np.uint32)


def make_stencil():
    g, body = Graph(), Graph()
    window = body.input("x", "unsigned", LANES).via(window="3", border="wrap")
    text = "unsigned f(const unsigned w[3]) { return w[0] + w[1] - w[2]; }"
    body.output("y", body.lanes(LANES, text, window), feeds="x")
    inputs = {"x": g.input("x", "unsigned", LANES)}
    g.output("y", g.nest("iterateSY", body, inputs, body.outputs, count=ROUNDS))
    y = x = make_noise((1, LANES), np.uint32)
    for _ in range(ROUNDS):
        y = np.roll(y, 1) + y - np.roll(y, -1)
    return g, x, y


def run_mutant(forsyde, make_model, pattern, replacement, status=FAULT_STATUS):
    """Runs a library as it is and with its PTX changed. Returns the report."""
    graph, x, y = make_model()
    forsyde("compile", forsyde.write("model.graphml", graph), "--target=gpu")
    np.savez(forsyde.folder / "inputs.npz", x=x)
    np.savez(forsyde.folder / "expected.npz", y=y)
    stream = sys.executable, STREAM, "gpu", 1
    forsyde.execute(*stream)
    assert_array_equal(np.load(forsyde.folder / "outputs.npz")["y"], y)

    library = forsyde.folder / "libmodel.so"
    original = library.read_bytes()
    mutant = re.sub(
        pattern, lambda old: old.expand(replacement).ljust(len(old[0])), original
    )
    assert mutant != original and len(mutant) == len(original)
    library.write_bytes(mutant)
    return forsyde.execute(*stream, status=status).stderr


@pytest.mark.parametrize("make_model", [make_prefix, make_stencil])
def test_without_barriers(forsyde, make_model):
    report = run_mutant(forsyde, make_model, rb"bar\.sync\s+0;", b"")
    assert "race in shared memory" in report


@pytest.mark.parametrize("make_model", [make_prefix, make_stencil])
def test_with_an_index_off_by_one(forsyde, make_model):
    assert "out of bounds" in run_mutant(forsyde, make_model, *OFF_BY_ONE)


def test_an_index_that_stays_in_bounds_gives_wrong_values(forsyde):
    run_mutant(forsyde, make_map, *OFF_BY_ONE, status=0)
    assert (np.load(forsyde.folder / "outputs.npz")["y"] != make_map()[2]).any()
