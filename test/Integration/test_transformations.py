"""Tiles, groups, promotion and peeled edges against NumPy, each at its corners.

Every test also finds its transformation in the plan, since the sizes are only just
large enough. Cases share a model, and differ in their lanes to keep their kernels.
"""

import re

import numpy as np
import pytest
from compiled import PLAIN, Library
from harness import Forsyde, skip_without_ranks
from sums import Model

# Stores whatever is read twice, and then takes any tile that is legal.
TILES = "plan-fuse:max-waste=0", "plan-tile:max-time-ratio=100"
ROUNDS = "plan-unroll-loops:max-time-ratio=100", "plan-unroll-loops:max-iterations=3"
ROWS = ("plan-group-items:min-threads=1",)


def has_boxes(count):
    """A pattern for a kernel with so many loops over a tile, or more."""
    return rf"(?s)plan\.shared(.*? box \[){{{count}}}"


def add_chain(m, x, *windows, **keys):
    """A map, and then one for each window and border."""
    x = m.map(x, **keys)
    for window in windows:
        window, border = window.rsplit(maxsplit=1)
        x = m.map(x.window(window, border), **keys)
    return x


# Producers that are computed per tile.

CHAINS = {
    "borders": [
        ((131, 197), "3 3 clamp", "3 3 clamp"),
        ((70, 101), "3 3 wrap", "-2:0 0:1 wrap"),
        ((127, 99), "5 1 mirror", "3 5 zero"),
        ((66, 193), "3 1 wrap", "1 3 mirror"),
        ((65, 97), "1 3 wrap", "3 1 zero"),
    ],
    "lopsided": [
        ((67, 100), "1:3 -3:-1 mirror", "-3:-1 2:4 clamp"),
        ((68, 103), "1:3 -3:-2 wrap", "-4:-2 1:2 wrap"),
        ((69, 107), "2:4 1:2 zero", "-2:0 -2:-1 zero"),
        ((71, 109), "-4:-2 -5:-3 clamp"),
        ((73, 98), "2:4 3:5 mirror"),
    ],
    "wide": [
        ((129, 195), "5 7 mirror"),
        ((66, 99), "7 5 wrap"),
        ((67, 98), "3 11 zero"),
        ((6151,), "-33:1 clamp"),
    ],
    "rows": [
        ((18433,), "5 mirror", "-3:0 zero"),
        ((6203,), "0:2 wrap", "-7:-4 wrap"),
        ((2, 6145), "1 3 wrap", "1 3 wrap"),
        ((2101, 3), "3 1 mirror", "3 1 clamp"),
    ],
    "planes": [
        ((130, 67, 3), "3 3 1 mirror", "3 3 1 zero"),
        ((66, 53, 2), "3 3 1 wrap"),
        ((2, 65, 98), "1 3 3 wrap", "1 3 3 wrap"),
        ((4, 66, 97), "-1:0 3 1 zero"),
        ((65, 35, 3), "3 3 1 clamp"),
    ],
}


@pytest.mark.parametrize("name", CHAINS)
def test_chains_of_windows(build, name):
    m = Model(ticks=2)
    for lanes, *windows in CHAINS[name]:
        m.output(add_chain(m, m.input(lanes), *windows))
    library = build(m, *TILES)
    library.run(2, "--launch-limit=1")
    for y, (_, *windows) in zip(m.outputs, CHAINS[name], strict=True):
        library.expect(has_boxes(1 + len(windows)), [y])


def test_arrays_and_records_in_a_tile(build):
    m = Model(ticks=2)
    for k, (element, piece) in enumerate(
        [("u2", 2), ("u1x3", 1), ("u8", 1), ("u4x2", 1)]
    ):
        x = m.input((66 + k, 101), element, piece)
        border = "wrap" if k % 2 else "zero"
        m.output(add_chain(m, x, f"3 0:1 {border}", f"1 3 {border}", piece=piece))
    library = build(m, *TILES)
    library.run_in_every_way()
    library.expect(has_boxes(3))


def test_diamonds_and_several_results(build):
    m = Model(ticks=2)
    for k, border in enumerate(["mirror", "wrap"]):
        top = m.map(m.input((70 + k, 199)))
        left = m.map(top.window("-3:0 1", border), to="u2")
        right = m.map(top.window("1 0:2", border), top, to="u1")
        reads = left.window("1 3", border), right.window("3 1", border), top
        m.output(m.map(*reads, to="u4"))

        x = m.input((66 + k, 100))
        a, b, c = m.map(x.window("3 3", "zero"), to=["u4", "u1", "u4"])
        d = m.map(a.window("3 1", border), b.window("1 -2:0", border))
        m.output(m.map(d.window("0:1 0:1", border), c, x))
    library = build(m, *TILES)
    library.run(2)
    library.expect(has_boxes(3))


def test_what_a_tile_cannot_hold(build):
    """A wrap and a clamp on one axis, an output, and a reader outside the tile."""
    m = Model(ticks=2)
    m.output(add_chain(m, m.input((66, 99)), "3 3 wrap", "3 3 clamp", "3 3 zero"))
    middle = add_chain(m, m.input((67, 99)), "3 3 mirror")
    m.output(middle)
    m.output(add_chain(m, middle, "3 3 clamp"))
    shared = add_chain(m, m.input((68, 99)), "3 3 wrap")
    m.output(add_chain(m, shared.window("3 3", "wrap"), "3 3 wrap"))
    m.output(m.map(shared.transpose(1, 0)))
    library = build(m, *TILES)
    library.run(2)
    library.expect(has_boxes(2), ["y0", "y1", "y3"])


def test_tiles_in_loops(build):
    m = Model(ticks=3)

    def smooth(m, u):
        return [add_chain(m, u, "3 1 mirror", "1 3 zero")]

    def wave(m, now, old, k):
        return m.map(now.window("-1:0 0:1", "wrap"), old, k), now

    m.output(*m.iterate(4, smooth, m.input((66, 99)), stops=True))
    m.output(*m.iterate(7, smooth, m.input((67, 101), "u2")))
    for y in m.iterate(10, wave, *(m.input((65, 97), t) for t in ("u4", "u4", "u1"))):
        m.output(y)
    x = m.input((68, 98))

    def heat(m, past):
        """A tile cannot both read the last tick's result and write this one's."""
        y = m.map(m.map(past.window("3 1"), x).window("3 3", "zero"))
        m.output(y)
        return m.map(y.window("0:1 0:1"))

    m.feed_back(heat, x)
    library = build(m, *TILES, *ROUNDS)
    library.run(1, 2, "--launch-limit=1")
    kernels = [k for k in library.get_kernels() if re.search(has_boxes(2), k)]
    for lanes in "66x99", "68x98":
        assert any(lanes in k for k in kernels)
    assert any("67x101" in k and "iterations = 3" in k for k in kernels)


def make_histories():
    m = Model(ticks=9001)
    for lanes, element, depth in ((1,), "u4", 9), ((3,), "u2", 33), ((2, 5), "u1", 4):
        m.output(m.map(m.map(m.input(lanes, element)).history(depth)))
    x = m.map(m.input((2,)))
    m.output(m.map(m.map(x.history(3), to="u8").history(5), m.delay(x, 2)))
    return m


def test_maps_before_histories(build):
    """Calls are shorter than a history, or end anywhere in a chunk."""
    library = build(make_histories(), *TILES)
    library.run_in_every_way(1, 2, 0, 5, 31, 4097, 1, 4096, 768)
    library.expect(r"(?s)plan\.shared.*plan\.chunks", ["y0", "y1", "y2"])


# Tiles that only move data.


@pytest.mark.parametrize(
    "cases",
    [
        [((65 + k, 131), t, 1, (1, 0)) for k, t in enumerate(["u1", "u2", "u4", "u8"])],
        [
            ((67, 70), "u1x3", 1, (1, 0)),
            ((129, 33), "u8x2", 1, (1, 0)),
            ((66, 71), "u2", 3, (1, 0)),
            ((3, 1501), "u4", 1, (1, 0)),
            ((2503, 2), "u1", 1, (1, 0)),
        ],
        [
            ((5, 13 + k, 71), "u2", 1, axes)
            for k, axes in enumerate([(0, 2, 1), (2, 1, 0), (1, 2, 0), (2, 0, 1)])
        ],
    ],
    ids=["sizes", "records-and-short-axes", "three-axes"],
)
def test_transposes(build, target, cases):
    m = Model(ticks=2)
    for lanes, element, piece, axes in cases:
        turned = m.input(lanes, element, piece).transpose(*axes)
        m.output(m.map(turned, m.input(turned.lanes), piece=piece))
    library = build(m)
    library.run_in_every_way()
    library.expect(has_boxes(2) if target == "gpu" else r" box \[")


def test_staged_records(build, target):
    m = Model(ticks=5)
    for lanes, element, piece, result, length in [
        ((301,), "u1", 7, "u1", 5),
        ((7, 11), "u1x7", 1, "u2x5", 2),
        ((129,), "u4", 16, "u1", 1),
        ((67,), "u1", 1, "u8x3", 4),
        ((1,), "u2x5", 5, "u4", 13),
    ]:
        m.output(m.map(m.input(lanes, element, piece), to=result, piece=length))
    for lanes, element, piece in ((259,), "u4", 9), ((3, 23), "u4x5", 1):
        x = m.input(lanes, element, piece)
        m.output(m.feed_back(lambda m, past, x=x, n=piece: m.map(x, past, piece=n), x))
    x = m.input((71,), "u2", 7)
    m.output(m.map(x, m.delay(x), m.parameter((71,), "u2", 7), piece=7))
    library = build(m)
    library.run_in_every_way(2, 3)
    if target == "gpu":
        library.expect(has_boxes(2))


# Groups of items.

GROUPS = {
    "rows": [
        ((37, 257), "u4", "3 3 clamp"),
        ((35, 134), "u4", "5 -2:0 zero"),
        ((19, 531), "u1", "3 3 mirror"),
        ((34, 263), "u2", "0:1 0:3 wrap"),
        ((18, 67), "u8", "3 3 clamp"),
        ((35, 91, 3), "u2", "3 3 1 mirror"),
        ((4, 19, 133), "u4", "3 3 3 zero"),
    ],
    "narrow": [
        ((67, 1), "u1", "3 3 mirror"),
        ((65, 2), "u2", "3 3 wrap"),
        ((41, 3), "u1", "3 3 clamp"),
        ((23, 5), "u4", "3 0:3 zero"),
        ((9, 19), "u1", "1 3 mirror"),
        ((5, 4, 7), "u2", "3 3 3 clamp"),
        ((3, 515), "u4", "1 -5:-2 wrap"),
        ((1021,), "u1", "0:2 zero"),
    ],
}


def make_groups(name):
    m = Model(ticks=3)
    for lanes, element, window in GROUPS[name]:
        m.output(m.map(m.input(lanes, element).window(*window.rsplit(maxsplit=1))))
    return m


@pytest.mark.parametrize("name", GROUPS)
def test_groups_of_windows(build, target, name):
    library = build(make_groups(name), *ROWS)
    library.run_in_every_way(1, 2)
    library.expect("before = ")
    if target == "gpu":
        library.expect(r"group \[[\d, ]*[24], \d+\]" if name == "rows" else "group")


def test_groups_in_parts_of_tokens(build, target):
    """Parts start at any alignment, and a parameter starts anew at each tick."""
    m = Model(ticks=7)
    for k, element in enumerate(["u1", "u4"]):
        shapes = (67 + k,), (19 + k, 133), (70 + k,)
        a, b, c = m.unzip(m.input((sum(map(np.prod, shapes)),), element), *shapes)
        a = m.map(a, m.parameter(a.lanes, element))
        m.output(m.zip(m.map(c, m.delay(c, 2)), m.map(b.window("3 3")), a))
    m.output(m.map(m.input((101,), "u1", 3), m.parameter((101,), "u2"), piece=3))
    m.output(m.map(m.input((5, 33), "u2").history(3), m.parameter((5, 33), "u1")))
    library = build(m, *ROWS, "plan-merge-kernels:max-kernels=1")
    library.run_in_every_way(1, 2, 4)
    if target == "gpu":
        library.expect("group")
        library.expect("copy wide", ["y1", "y2", "y3"])


def test_groups_of_ticks(build):
    m = Model(ticks=41)
    for lanes, element, read in [
        ((67,), "u1", lambda x: x),
        ((130,), "u4", lambda x: x.history(3)),
        ((5, 17), "u2", lambda x: m.delay(x, 2)),
        ((71,), "u8", lambda x: x),
    ]:
        x = m.input(lanes, element)
        reads = read(x), m.parameter(lanes, element)
        m.output(m.feed_back(lambda m, past, xs=reads: m.map(past, *xs), x))
    library = build(m)
    library.run_in_every_way(1, 3, 37)
    library.expect(r"group \[(?!1\b)")


# Division among devices or ranks.


@pytest.mark.threaded
def test_tiles_divided_by_lanes(build, target):
    skip_without_ranks(target)
    m = Model(ticks=1)
    m.output(add_chain(m, m.input((701, 97), "u2"), "-3:1 1 mirror", "3 3 zero"))
    m.output(add_chain(m, m.input((70001,), "u1"), "2:5 clamp"))
    m.output(m.map(m.input((1003,), "u1", 7), piece=5))
    m.output(m.map(m.input((67, 133)).window("3 3")))
    x = m.input((2003,), "u4", 5)
    m.output(m.feed_back(lambda m, past: m.map(x, past, piece=5), x))
    library = build(m, *TILES, *ROWS)
    library.divide("lanes")
    library.expect(
        has_boxes(2), m.outputs.keys() - {"y3"} if target == "gpu" else ["y0"]
    )
    halos = re.search(rf"on +{target} .*?halos = {{(.*?)}}", library.plan)[1]
    assert halos.count("=") == len(library.get_kernels())


@pytest.mark.threaded
def test_chunks_divided_by_ticks(build, target):
    skip_without_ranks(target)
    build(make_histories(), *TILES).divide("ticks")


# Launches and state.


@pytest.mark.gpu
@pytest.mark.threaded
def test_tiles_in_slices(forsyde, request):
    """Copies overlap with slices of a launch, which have to fill the GPU."""
    m = Model(ticks=5 if "emulator" in request.fixturenames else 120)
    m.output(add_chain(m, m.input((201, 197), "u8"), "-2:1 1 wrap"))
    m.output(m.map(m.input((199, 203), "u8").transpose(1, 0)))
    m.output(m.map(m.input((7001,), "u8", 7), piece=7))
    library = Library(forsyde, "gpu", m).compile(*TILES)
    library.expect(has_boxes(2))
    # The false start launches each kernel too.
    launches = int(library.run(m.ticks, "--threads=8"))
    assert launches >= 3 * len(library.get_kernels())


@pytest.mark.gpu
def test_state_moves_between_programs_that_differ(forsyde):
    m = Model(ticks=23)
    m.output(m.map(m.map(m.input((70,))).history(5)))
    x = m.map(m.input((9, 17), "u2"))
    m.output(m.map(x.window("3 3"), m.delay(x, 3)))
    x = m.map(m.map(m.input((67,), "u1")).history(4))
    m.output(m.map(m.feed_back(lambda m, past: m.map(x, past), x).window("5")))
    library = Library(forsyde, "gpu", m).compile()
    for targets in "cpu,gpu", "gpu,cpu":
        library.run(1, 2, 7, 1, 3, 9, target=targets)
    stored = [
        sum(kernel.count("plan.forall") for kernel in library.get_kernels(target))
        for target in ("cpu", "gpu")
    ]
    assert stored[0] > stored[1]


# The options and the order of the passes.


@pytest.mark.parametrize("command", ["compile", "run", "check"])
@pytest.mark.parametrize(
    ("option", "why"),
    [
        ("plan-fold:max-waste=1", "the planner has no pass 'plan-fold'"),
        ("plan-fuse:waste=1", "no such option waste"),
        ("plan-fuse:max-waste=much", "'much'"),
    ],
)
def test_wrong_options(forsyde, command, option, why):
    m = Model(ticks=1)
    m.output(m.map(m.parameter((3,))))
    model = forsyde.write("model.graphml", m.graph)
    message = forsyde.refuse(command, model, f"--pass-option={option}", status=2)
    assert f"error: --pass-option={option}: " in message and why in message


PASSES = {
    "tile": "plan-tile{max-time-ratio=100}",
    "shared": "plan-promote{to=shared}",
    "peel": "plan-peel-edges",
    "group": "plan-group-items{min-threads=1}",
    "registers": "plan-promote{to=registers}",
}
BEFORE = """forsyde-wrap-functions,forsyde-summarize-functions,convert-forsyde-to-plan,
    plan-add-gpu-program,plan-place,
    plan-fuse{max-waste=0},plan-assign-buffers,plan-build-kernels,cse"""


def translate(forsyde, kind):
    tool = forsyde.program.with_name("forsyde-translate")
    return forsyde.execute(tool, f"--forsyde-to-{kind}", "plan.mlir", env=PLAIN).stdout


def link_for_gpu(forsyde):
    """The plan's stub and PTX, with zeros in place of all that is the CPU's."""
    stub, ptx = translate(forsyde, "stub"), translate(forsyde, "ptx")
    rest = ""
    for name in re.findall(r"^extern .* (forsyde_\w+)\W*;", stub, re.M):
        text = ptx if name.endswith("_ptx") else "\0" * 64
        rest += (
            f"_Alignas(8) const char {name}[] = {{{str([*text.encode(), 0])[1:-1]}}};"
        )
    runtime = forsyde.program.resolve().parents[1] / "lib/forsyde/libforsyde_runtime.a"
    return forsyde.write("stub.c", stub), forsyde.write("rest.c", rest), runtime


@pytest.mark.parametrize(
    "order",
    [
        "registers group peel shared tile",
        "peel group tile shared registers",
        "tile group shared peel registers",
        "group registers tile peel shared group",
    ],
)
def test_other_orders_of_the_passes(forsyde, target, order):
    m = Model(ticks=2)
    m.output(add_chain(m, m.input((130, 196), "u2"), "3 1 mirror", "1 3 zero"))
    m.output(m.map(m.input((68, 72), "u2").transpose(1, 0)))
    m.output(m.map(m.input((301,), "u1", 7), m.input((301,), "u2"), to="u2"))
    m.output(m.map(m.input((19, 133)).window("3 3")))
    m.output(m.map(m.map(m.input((3,))).history(4)))
    library = Library(forsyde, target, m)
    forsyde("compile", *library.flags, "--emit=mlir", "-o", "model.mlir", env=PLAIN)
    passes = ",".join([BEFORE, *map(PASSES.get, order.split()), "plan-partition"])
    tool = forsyde.program.with_name("forsyde-opt")
    pipeline = f"--pass-pipeline=builtin.module({passes})"
    library.plan = forsyde.execute(tool, pipeline, "model.mlir", env=PLAIN).stdout
    forsyde.write("plan.mlir", library.plan)
    library.expect(has_boxes(3), ["y0"])

    if target == "gpu":
        library.expect("group", ["y3"])
        files = link_for_gpu(forsyde)
    else:
        files = [forsyde.write("model.c", translate(forsyde, "c"))]
    link = "cc", "-fPIC", "-shared", *files, "-o", "libmodel.so", "-lm", "-pthread"
    Forsyde(forsyde.program, forsyde.folder).execute(*link, env=PLAIN)
    library.run(2)
