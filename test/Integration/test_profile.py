"""forsyde run --profile."""

import re

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise

ROW = re.compile(r" *([\d.]+) +(\d+) +([\d.]+) +([\d.]+)  (.+)")


def test_rows_count_launches_and_bytes(forsyde, run, target):
    g = Graph()
    x = g.input("x", "float", 50_000)
    widen = "double f(float x) { return x; }"
    g.output(
        "y", g.apply("ParallelMapSY", widen, x, name="widen", num_processes=50_000)
    )
    data = make_noise((4, 50_000))
    np.testing.assert_array_equal(run(g, {"x": data}, ["y"], "--profile")["y"], data)

    rows = [ROW.fullmatch(line).groups() for line in forsyde.stderr.splitlines()[2:]]
    expected = {f"kernel 'widen' on the {target.upper()}": 2.4}
    if target == "gpu":
        expected |= {"copy 'x' to the GPU": 0.8, "copy 'y' to the CPU": 1.6}
    assert {what: float(megabytes) for _, _, megabytes, _, what in rows} == expected
    for ms, count, megabytes, rate, _ in rows:
        assert int(count) == 1
        # Both figures are rounded.
        slack = 0.0005 * float(rate) + 0.05 * float(ms) + 1e-4
        assert float(ms) * float(rate) == pytest.approx(float(megabytes), abs=slack)
