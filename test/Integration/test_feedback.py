"""Feedback that runs in parallel over time, against plain loops in C and NumPy."""

import ctypes
import re
import subprocess

import numpy as np
import pytest
from compiled import Case
from graphs import Graph
from harness import make_noise
from numpy.testing import assert_array_equal

SMOOTH = "float f(float s, float x) { return 0.9f * s + x; }"
SUM = "float f(float s, float x) { return s + x; }"
LONG = 2**20 + 77


def force(ticks=32, repairs=2):
    return f"plan-segment-feedback:force-ticks={ticks} force-repairs={repairs}"


def scan(function, element="float", lanes=None, initial=0, **keys):
    g = Graph(**keys)
    x = g.input("x", element, lanes)
    g.output(
        "y", g.apply("scanlSY", function, x, initial_value=initial, num_processes=lanes)
    )
    return g


def run_in_c(folder, function, x):
    """The states of `float f(float s, float x)`, from 0, in each column of `x`."""
    x = x.reshape(len(x), -1)
    (folder / "loop.c").write_text(f"""#include <math.h>
      static {function}
      void loop(long count, long lanes, const float *x, float *y) {{
        for (long i = 0; i < count; ++i) y[i] = f(i < lanes ? 0 : y[i - lanes], x[i]);
      }}""")
    command = "cc -O1 -ffp-contract=off -shared -fPIC loop.c -o loop.so"
    subprocess.run(command.split(), cwd=folder, check=True)
    y, sizes = np.empty_like(x), map(ctypes.c_long, (x.size, x.shape[1]))
    ctypes.CDLL(folder / "loop.so").loop(*sizes, x.ctypes, y.ctypes)
    return y


def read_profile(forsyde):
    """The launches, repairs and fallbacks of the kernel that runs the segments."""
    pattern = r"(\d+) \S* +[\d.]+ +[\d.]+  kernel '\w+_run' on the .PU(.*)"
    row = re.search(pattern, forsyde.stderr)
    counts = re.findall(r"\d+", row[2]) if row else []
    return int(row[1]) if row else 0, *map(int, counts or [0, 0])


@pytest.fixture
def follow(forsyde, run):
    """Checks a machine's bits, and returns its profile."""

    def check(function, x, *options):
        flags = ["--profile", *(f"--pass-option={option}" for option in options)]
        g = scan(function, lanes=x.shape[1] if x.ndim > 1 else None)
        y = run(g, {"x": x}, ["y"], *flags)["y"]
        assert_array_equal(y, run_in_c(forsyde.folder, function, x).reshape(y.shape))
        return read_profile(forsyde)

    return check


def explain(forsyde, graph):
    return forsyde("explain", forsyde.write("model.graphml", graph)).stdout


@pytest.mark.parametrize("shape", [LONG, (LONG // 2, 3)])
def test_a_stable_filter_is_guessed_unasked(follow, shape):
    """It may still fall back, if the machine is so busy that guessing is slower."""
    launches, repairs, _ = follow(SMOOTH, make_noise(shape))
    assert launches > 0
    assert repairs == 0


def test_a_sum_of_floats_is_soon_given_up(follow):
    launches, _, fallbacks = follow(SUM, make_noise(LONG))
    assert fallbacks > 0
    assert launches < 20


@pytest.mark.parametrize("lanes", [1, 2, 9, 40])
def test_pauses_are_repaired(follow, lanes):
    """In a pause the state is held, so that no warm-up can find it."""
    x = make_noise((3001, lanes))
    x[np.arange(3001) % 400 > 300] = 0
    hold = "float f(float s, float x) { return x == 0 ? s : x + s / 16; }"
    _, repairs, fallbacks = follow(hold, x, force(repairs=10))
    assert repairs > 0
    assert fallbacks == 0


@pytest.mark.parametrize("repairs", [0, 3])
def test_a_fallback_goes_on_from_the_true_state(follow, repairs):
    _, _, fallbacks = follow(SUM, make_noise(1500), force(64, repairs))
    assert fallbacks > 1


def test_zeros_of_different_signs_do_not_merge(forsyde, run):
    flip = "float f(float s, float x) { return x > 0 ? -s : s; }"
    x = make_noise(999) - np.float32(0.1)
    y = run(scan(flip), {"x": x}, ["y"], f"--pass-option={force(repairs=50)}")["y"]
    assert_array_equal(np.signbit(y), np.cumsum(x > 0) % 2 == 1)


def test_a_function_that_could_fault_sees_only_true_states(forsyde, build):
    """The state is a valid index only because the inputs undo each other."""
    walk = """int f(int s, int x) {
      static const int steps[2] = {0, 1};
      return steps[s] + x;
    }"""
    x = np.tile(np.int32([1, 0, 0, -1]), 200)
    g = scan(walk, "int")
    assert "in order   since a wrong state might make its function fault" in explain(
        forsyde, g
    )
    build(Case(g, {"x": x}, {"y": np.cumsum(x, dtype=np.int32)}), force()).run(800)


def test_a_reader_that_could_fault_stays_out_of_the_guesses(forsyde):
    g = Graph()
    s = g.apply("scanlSY", SMOOTH, g.input("x"), initial_value=0)
    look = "int look(float s) { static const int t[3] = {4, 5, 7}; return t[(int)s]; }"
    g.output("y", g.map(look, s))
    report = explain(forsyde, g)
    assert "in 2 kernels" in report
    assert "segments side by side" in report


TICKS = np.arange(5003)


@pytest.mark.parametrize(
    ("element", "initial", "step", "expected"),
    [
        ("uint32_t", 7, "s + 4000000007u", (7 + TICKS * 4000000007).astype("u4")),
        ("int8_t", 0, "s - 3", (-3 * TICKS).astype("i1")),
        ("int", 5, "(s + 1) % 12", ((5 + TICKS) % 12).astype("i4")),
        ("uint8_t", 150, "(s + 1) % 200", ((150 + TICKS) % 200).astype("u1")),
        ("uint16_t", 0, "(s + 4001) % 48000", (TICKS * 4001 % 48000).astype("u2")),
        (
            "uint16_t",
            47000,
            "++s == 48000 ? 0 : s",
            ((47000 + TICKS) % 48000).astype("u2"),
        ),
        (
            "int",
            0,
            "(s + 1000003) % 999999937",
            (TICKS * 1000003 % 999999937).astype("i4"),
        ),
        (
            "uint32_t",
            0,
            "(s + 1234567) & 0x7fffffff",
            (TICKS * 1234567 % 2**31).astype("u4"),
        ),
        (
            "uint64_t",
            0,
            "(s + 0x123456789ab) & 0xffffffffffff",
            (TICKS * 0x123456789AB % 2**48).astype("u8"),
        ),
        ("int64_t", 0, "s == 999 ? 0 : s + 1", TICKS % 1000),
        (
            "uint16_t",
            2,
            "s + 7 < 100 ? s + 7 : s - 93",
            ((2 + 7 * TICKS) % 100).astype("u2"),
        ),
    ],
)
def test_a_counter_has_a_closed_form(build, element, initial, step, expected):
    g = Graph()
    function = f"{element} f({element} s) {{ return {step}; }}"
    g.output("y", g.apply("sourceSY", function, initial_value=initial))
    library = build(Case(g, {}, {"y": expected}))
    assert "plan.carry" not in library.plan
    library.run_in_every_way(1, 70, 4932)


def test_a_counter_that_starts_beyond_its_modulus_keeps_its_order(build):
    g = Graph()
    function = "int f(int s) { return s == 9 ? 0 : s + 1; }"
    g.output("y", g.apply("sourceSY", function, initial_value=20))
    build(Case(g, {}, {"y": np.arange(20, 220, dtype=np.int32)})).run(3, 197)


def test_a_step_may_be_a_parameter(run):
    g = Graph()
    step = g.node(
        "Parameter", name="step", outs=[{"type": "uint32_t"}], initial_value=1
    )
    turn = "uint32_t f(uint32_t phase, uint32_t step) { return phase + step; }"
    g.output("y", g.apply("scanldSY", turn, step, initial_value=0))
    y = run(g, {}, ["y"], "--ticks=5003", step=np.array(3123456789, "u4"))["y"]
    assert_array_equal(y, (TICKS * 3123456789).astype("u4"))


@pytest.mark.parametrize("lanes", [1, 5])
@pytest.mark.parametrize(
    ("step", "operation"),
    [
        ("s + x", np.add),
        ("s * x", np.multiply),
        ("s ^ x", np.bitwise_xor),
        ("x > s ? x : s", np.maximum),
    ],
)
def test_integers_are_scanned(build, lanes, step, operation):
    x = make_noise((2500, lanes), np.int32) | 1
    g = scan(f"int f(int s, int x) {{ return {step}; }}", "int", lanes, initial=3)
    y = operation.accumulate(np.vstack([np.full_like(x[0], 3), x]), dtype=np.int32)[1:]
    library = build(Case(g, {"x": x}, {"y": y}), force())
    assert re.search(r"or <prepare(?!.*pending)", library.plan)
    library.run_in_every_way(1, 1200, 1299)


def test_integrators_in_a_row_are_scans_on_a_gpu_only(build, target):
    g = Graph(c_prelude="typedef struct { int a, b, c; } S;")
    step = "S f(S s, int x) { s.a += x; s.b += s.a; s.c += s.b; return s; }"
    s = g.apply("scanlSY", step, g.input("x"), initial_value=0)
    g.output("y", g.map("int last(S s) { return s.c; }", s))
    y = x = make_noise(2500, np.int32)
    for _ in range(3):
        y = np.cumsum(y, dtype=np.int32)
    library = build(Case(g, {"x": x}, {"y": y}), force())
    assert len(library.get_kernels("cpu")) == 1 < len(library.get_kernels("gpu"))
    library.run(1200, 7, 1293, target=f"{target},cpu")


def test_a_long_scan(run):
    x = make_noise(LONG, np.int16)
    g = scan("int64_t f(int64_t s, int16_t x) { return s + x * x; }", "int16_t")
    assert_array_equal(run(g, {"x": x})["y"], np.cumsum(x.astype(np.int64) ** 2))


def test_a_counter_and_a_total_do_not_keep_a_filter_from_merging(forsyde, run):
    g = Graph(c_prelude="typedef struct { float y; int ticks; int16_t total; } S;")
    function = """S f(S s, int16_t x) {
      return (S){s.y / 16 + (s.ticks & 3) + (s.total & 7), s.ticks + 1, s.total + x};
    }"""
    g.output("y", g.apply("scanlSY", function, g.input("x"), initial_value=0))
    x = make_noise(2000, np.int16)
    y = run(g, {"x": x}, ["y"], "--profile", f"--pass-option={force()}")["y"]
    assert "repairs" not in forsyde.stderr
    assert forsyde.stderr.count("_run'") == 2
    totals = np.cumsum(x, dtype=np.int16)
    drive = (np.arange(2000) & 3), np.append(0, totals[:-1] & 7)
    state, expected = np.float32(0), []
    for a, b in zip(*drive, strict=True):
        state = state / np.float32(16) + np.float32(a) + np.float32(b)
        expected.append(state)
    assert_array_equal(y["y"], expected)
    assert_array_equal(y["ticks"], np.arange(1, 2001))
    assert_array_equal(y["total"], totals)


def fold_in_runs(x):
    """The grouping of docs/numbers.md."""
    runs = [np.cumsum(x[first : first + 2048], 0) for first in range(0, len(x), 2048)]
    for before, run in zip(runs, runs[1:], strict=False):
        run += before[-1]
    return np.concatenate(runs)


def add_over_ticks(lanes, **keys):
    g = Graph()
    x = g.input("x", "float", lanes)
    g.output("y", g.apply("prefixSY", SUM, x, axis="ticks", **keys))
    return g


@pytest.mark.parametrize("lanes", [1, 3, 70])
def test_a_prefix_over_ticks_has_one_grouping(build, target, lanes):
    x = make_noise((13_000, lanes))
    case = Case(
        add_over_ticks(lanes, associative="true"), {"x": x}, {"y": fold_in_runs(x)}
    )
    library = build(case, force())
    library.run_in_every_way(5, 2043, 6200, 4752)
    library.run(3000, 7000, 3000, target=f"cpu,{target}")


def test_a_long_prefix_over_ticks(run):
    x = make_noise((LONG, 1))
    y = run(add_over_ticks(1, associative="true"), {"x": x})["y"]
    assert_array_equal(y.ravel(), fold_in_runs(x).ravel())


def test_without_associative_it_is_a_left_fold(build):
    x = make_noise((5000, 2))
    build(Case(add_over_ticks(2), {"x": x}, {"y": np.cumsum(x, 0)})).run(7, 4993)


def test_a_prefix_over_ticks_in_a_cycle(build):
    """y[t] is the sum of x[k] - y[k - 1] up to t, and so x[t]."""
    g = Graph()
    x, last = (
        g.input("x", "int", 100),
        g.node("delaySY", g.later("sum"), initial_value=0),
    )
    change = g.lanes(100, "int sub(int a, int b) { return a - b; }", x, last)
    add = "int add(int a, int b) { return a + b; }"
    g.output("y", g.apply("prefixSY", add, change, name="sum", axis="ticks"))
    x = make_noise((20, 100), np.int32)
    build(Case(g, {"x": x}, {"y": x})).run(1, 19)


def test_a_prefix_over_ticks_with_effects(forsyde):
    g = Graph()
    count = "int f(int a, int b) { static int calls; return a + b + ++calls; }"
    g.output(
        "y",
        g.apply(
            "prefixSY", count, g.input("x", "int", 2), axis="ticks", associative="true"
        ),
    )
    y = forsyde.run(g, {"x": np.zeros((4, 2), np.int32)})["y"]
    assert_array_equal(y, [[0, 0], [1, 2], [4, 6], [9, 12]])


def test_check_finds_a_false_claim_over_ticks(forsyde):
    g = Graph()
    g.output(
        "y",
        g.apply(
            "prefixSY",
            SMOOTH,
            g.input("x", "float", 1),
            axis="ticks",
            associative="true",
        ),
    )
    message = forsyde.refuse("check", forsyde.write("model.graphml", g), "--ticks=16")
    assert "its function is not associative" in message


def test_the_tick_goes_on_across_calls_and_targets(build, target):
    g = Graph()
    tick = g.node("tickSY")
    last = g.node("delaySY", tick, initial_value=-1)
    g.output(
        "y", g.map("int64_t f(int64_t t, int64_t u) { return 3 * t + u; }", tick, last)
    )
    library = build(Case(g, {}, {"y": 4 * TICKS - 1}))
    library.run_in_every_way(1, 2, 5000)
    library.run(1000, 3, 4000, target=f"cpu,{target}")


@pytest.mark.parametrize(
    ("axis", "message"), [("2", "there is no axis 2"), ("time", "not 'time'")]
)
def test_another_axis_is_refused(forsyde, axis, message):
    g = Graph()
    g.output("y", g.apply("prefixSY", SUM, g.input("x", "float", "2 3"), axis=axis))
    assert message in forsyde.refuse("explain", forsyde.write("model.graphml", g))
