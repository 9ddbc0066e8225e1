"""Each process's placement, block and memory takes effect, or is refused."""

import re

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise
from numpy.testing import assert_array_equal

LANES = 20000
TRIPLE = "unsigned f(unsigned a) { return 3 * a; }"
ADD = "unsigned f(unsigned a, unsigned b) { return a + b; }"
# It keeps its reader on the CPU.
ON_HOST = "unsigned f(unsigned a) { return a * 1.5L; }"


def get_ptx(forsyde, g):
    return forsyde("compile", forsyde.write("m.graphml", g), "--emit=ptx").stdout


def list_blocks(forsyde, g):
    return sorted(map(int, re.findall(r"\.maxntid (\d+)", get_ptx(forsyde, g))))


def start():
    g = Graph()
    return g, g.input("x", "unsigned", LANES)


def test_a_chain_keeps_both_blocks(forsyde):
    g, x = start()
    g.output("y", g.lanes(LANES, TRIPLE, g.lanes(LANES, TRIPLE, x, block=64), block=96))
    assert list_blocks(forsyde, g) == [64, 96]


def test_siblings_keep_both_blocks(forsyde):
    g, x = start()
    g.output("y", g.lanes(LANES, TRIPLE, x, block=64))
    g.output("z", g.lanes(LANES, TRIPLE, x, block=96))
    assert list_blocks(forsyde, g) == [64, 96]


def test_overrides_that_agree_still_fuse(forsyde):
    g, x = start()
    first = g.lanes(LANES, TRIPLE, x, block=64)
    g.output("y", g.lanes(LANES, TRIPLE, first, memory="shared"))
    assert list_blocks(forsyde, g) == [64]


def test_a_chain_keeps_both_memories(forsyde):
    g, x = start()
    first = g.lanes(LANES, TRIPLE, x, memory="shared")
    g.output("y", g.lanes(LANES, TRIPLE, first, memory="global"))
    kernels = get_ptx(forsyde, g).split(".entry")[1:]
    assert sorted("st.shared" in kernel for kernel in kernels) == [False, True]


def test_a_tuned_process_does_not_follow_its_reader_to_the_cpu(forsyde):
    g, x = start()
    g.output("y", g.lanes(LANES, ON_HOST, g.lanes(LANES, TRIPLE, x, block=64)))
    assert list_blocks(forsyde, g) == [64]


def make_cycle(first, second):
    g, x = start()
    state = g.node("delaySY", g.later("last"), initial_value=0)
    tripled = g.lanes(LANES, TRIPLE, state, name="first", **first)
    g.output("y", g.lanes(LANES, ADD, tripled, x, name="last", **second))
    return g


def test_a_cycle_keeps_both_blocks(forsyde, run):
    g = make_cycle({"block": 64}, {"block": 96})
    assert {64, 96} <= set(list_blocks(forsyde, g))
    x = make_noise((3, LANES), np.uint32)
    expected = [x[0], 3 * x[0] + x[1], 9 * x[0] + 3 * x[1] + x[2]]
    assert_array_equal(run(g, {"x": x})["y"], expected)


def test_the_block_of_a_cycle_survives_its_reader(forsyde):
    g = make_cycle({"block": 96}, {})
    g.output("z", g.lanes(LANES, TRIPLE, g.later("last"), block=32))
    assert list_blocks(forsyde, g) == [32, 96]


@pytest.mark.parametrize("block", [32, 160])
def test_folds_in_tiles(forsyde, run, block):
    keys = {"block": block}
    g, x = start()
    for kind in "reduce", "prefix":
        g.output(kind, g.apply(f"{kind}SY", ADD, x, associative="true", **keys))
    bins = g.lanes(LANES, "int f(unsigned a) { return a % 2000; }", x)
    outs = [{"shape": 2000}]
    g.output(
        "bins",
        g.apply("scatterSY", ADD, bins, x, associative="true", outs=outs, **keys),
    )
    assert set(list_blocks(forsyde, g)) == {block}
    data = make_noise(LANES, np.uint32)
    results, sums = run(g, {"x": data}), np.zeros(2000, np.uint32)
    np.add.at(sums, data % 2000, data)
    assert_array_equal(results["prefix"].ravel(), data.cumsum(dtype=np.uint32))
    assert results["reduce"].ravel() == data.sum(dtype=np.uint32)
    assert_array_equal(results["bins"].ravel(), sums)


def test_a_map_keeps_its_block_before_a_fold(forsyde):
    g, x = start()
    tripled = g.lanes(LANES, TRIPLE, x, block=96)
    g.output("y", g.apply("reduceSY", ADD, tripled, associative="true"))
    assert 96 in list_blocks(forsyde, g)


def test_a_fold_can_do_without_shared_memory(forsyde):
    g, x = start()
    g.output("y", g.apply("prefixSY", ADD, x, associative="true", memory="global"))
    code = get_ptx(forsyde, g)
    assert ".entry" in code and ".shared" not in code


def make_loop(window):
    g, x = start()
    body = Graph()
    text = "unsigned f(const unsigned *a) { return a[0] + 1; }"
    read = body.input("v", "unsigned", LANES).via(window=window)
    first = body.lanes(LANES, text, read, name="first", placement="gpu")
    body.output("w", body.lanes(LANES, TRIPLE, first, placement="cpu"), feeds="v")
    g.output("y", g.nest("iterateSY", body, {"v": x}, "w", count=12))
    return g


@pytest.mark.parametrize(
    "g",
    [
        make_cycle({"placement": "gpu"}, {"placement": "cpu"}),
        make_loop(None),
        make_loop("3"),
    ],
    ids=["cycle", "loop", "stencil"],
)
def test_placements_that_contradict_each_other(forsyde, g):
    message = forsyde.refuse("compile", forsyde.write("m.graphml", g))
    assert re.search(r"m.graphml:\d+:\d+: error: process '\S*first' is placed", message)


def test_a_placement_that_no_gpu_can_follow(forsyde):
    g = Graph()
    keys = {"placement": "gpu"}
    spread = "void f(int a, int t[9000]) { for (int k = 0; k < 9000; k++) t[k] = a; }"
    wide = g.map(spread, g.input("x"), **keys)
    g.output("y", g.map("int f(const int t[9000]) { return t[t[0]]; }", wide, **keys))
    message = forsyde.refuse("compile", forsyde.write("m.graphml", g))
    assert re.search(r"m.graphml:\d+:\d+: error: .* is placed on the GPU", message)
