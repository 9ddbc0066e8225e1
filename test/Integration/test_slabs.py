"""Kernels that take turns on a slab of rows, against NumPy."""

import numpy as np
import pytest
from harness import skip_without_ranks
from sums import Field, Model, spell

# Associative, but neither an atomic update nor blind to a repeated element.
COMBINE = "u4 f(u4 a, u4 b) { return a + b + 2 * a * b; }"
IS_MERGED = r"(?s)plan\.shared(.*? box \[){2}"


def scan(values):
    """COMBINE multiplies the numbers 2a + 1."""
    products = np.cumprod(2 * values.astype(np.uint64) + np.uint64(1), axis=-2)
    return (products >> np.uint64(1)).astype(np.uint32)


def fold(m, x):
    """Of each row."""
    signal = m.graph.apply("reduceSY", COMBINE, x.signal, associative="true")
    return Field(signal, "u4", scan(x.values)[..., -1, :])


def spread(totals, like):
    """Gives each lane the total of its row."""
    values = np.broadcast_to(totals.values[..., None, :], like.values.shape)
    axes = spell(range(len(totals.lanes)))
    return Field(totals.signal.via(axes=axes), "u4", values)


def flatten(x):
    values = x.values.reshape(len(x.values), 1, -1, 1)
    return Field(x.signal.via(shape=spell(values.shape[1:-1])), x.element, values)


def mix(m, x, other):
    """A map that is too long to be computed twice."""
    step = "x = (x ^ x >> 7) * 40503u + y;"
    code = f"u4 f(u4 x, u4 y) {{ {step * 6} return x; }}"
    values = x.values
    for _ in range(6):
        values = (values ^ values >> 7) * np.uint32(40503) + other.values
    signal = m.graph.lanes(spell(x.lanes), code, x.signal, other.signal)
    return Field(signal, "u4", values)


def normalize(m, x):
    """Like a softmax. Returns the result, and two signals on the way."""
    first = fold(m, x)
    mixed = mix(m, x, spread(first, x))
    return m.map(mixed, spread(fold(m, mixed), x)), mixed, first


@pytest.mark.parametrize(
    "lanes",
    [(3, 8192), (2, 5001), (7, 1000), (71, 101), (131, 64), (2, 3, 515), (5, 10)],
    ids=str,
)
def test_rows(build, lanes):
    m = Model(ticks=70 if lanes == (5, 10) else 3)
    m.output(normalize(m, m.input(lanes))[0])
    library = build(m)
    library.run_in_every_way(1, m.ticks - 1)
    assert len(library.get_kernels()) == 1
    assert library.get_kernels()[0].count("reads [@x0] writes [@y0]") == 1


def test_results_on_the_way_are_stored_too(build):
    m = Model(ticks=2)
    for signal in normalize(m, m.input((9, 1001))):
        m.output(signal)
    library = build(m)
    library.run_in_every_way()
    library.expect(IS_MERGED)


def test_rows_that_do_not_fit(build):
    m = Model(ticks=1)
    m.output(normalize(m, m.input((2, 70001)))[0])
    library = build(m)
    library.run(1)
    assert len(library.get_kernels()) > 2


def test_a_prefix_of_each_row(build):
    m = Model(ticks=2)
    x = m.input((11, 601))
    signal = m.graph.apply("prefixSY", COMBINE, x.signal, associative="true")
    sums = Field(signal, "u4", scan(x.values))
    m.output(m.map(sums, spread(fold(m, sums), x)))
    library = build(m)
    library.run_in_every_way()
    assert len(library.get_kernels()) == 1


def take_columns(m, x, side):
    """A map whose lanes each read a column and write a row."""
    square = x.values.reshape(m.ticks, side, side, -1)
    values = square.swapaxes(1, 2).reshape(m.ticks, side, -1)
    signal = x.signal.via(shape=f"{side} {side}", axes="* 0")
    return m.map(Field(signal, x.element, values), piece=side)


@pytest.mark.parametrize(("side", "element"), [(16, "u4x2"), (14, "u4"), (32, "u1")])
def test_stages_of_a_transform(build, side, element):
    m = Model(ticks=11)
    x = m.input((side * side // 2,), element)
    y = take_columns(m, take_columns(m, m.zip(m.delay(x, 2), x), side), side)
    m.output(y)
    library = build(m, "plan-fuse:max-waste=0")
    library.run_in_every_way(1, 7, 3)
    assert len(library.get_kernels()) == 1


def sweep(m, u):
    """A stencil, and the fold of what it changes."""
    v = m.map(u.window("3 3", "zero"))
    return v, fold(m, flatten(m.map(u, v)))


@pytest.mark.parametrize("lanes", [(21, 1024), (5, 4096), (77, 131)], ids=str)
def test_a_stencil_that_a_fold_reads(build, lanes):
    m = Model(ticks=2)
    for signal in sweep(m, m.input(lanes)):
        m.output(signal)
    library = build(m)
    library.run_in_every_way()
    library.expect(IS_MERGED, ["y0"])
    assert sum("@x0" in kernel for kernel in library.get_kernels()) == 1


@pytest.mark.parametrize("stops", [False, True])
@pytest.mark.parametrize("lanes", [(9, 600), (6, 12)], ids=str)
def test_in_a_loop(build, lanes, stops):
    m = Model(ticks=4)
    x = m.input(lanes)
    m.output(*m.iterate(3, lambda m, u: normalize(m, u)[:1], x, stops=stops))
    library = build(m)
    library.run_in_every_way()
    assert any(kernel.count(" box [") > 3 for kernel in library.get_kernels())


@pytest.mark.parametrize("lanes", [(48, 1000), (47, 1001)], ids=str)
def test_divided_by_rows(build, target, lanes):
    skip_without_ranks(target)
    m = Model(ticks=1)
    for signal in normalize(m, m.input(lanes))[::2]:
        m.output(signal)
    library = build(m)
    library.expect(IS_MERGED)
    library.divide("lanes")


def test_divided_by_ticks(build, target):
    skip_without_ranks(target)
    m = Model(ticks=40)
    x = m.input((128,))
    m.output(take_columns(m, take_columns(m, m.zip(m.delay(x, 2), x), 16), 16))
    library = build(m)
    library.expect(IS_MERGED)
    library.divide("ticks")
