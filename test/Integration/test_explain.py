"""forsyde explain."""

import re
import shutil
import xml.etree.ElementTree as ET

import pytest
from graphs import Graph
from harness import EXAMPLES, ROOT

TWICE = "float f(float x) { return 2 * x; }"
EXPENSIVE = "float f(float x) { while (x < 100) x = x * x + sinf(x) + 2; return x; }"
MEAN = "float f(const float *w) { return w[0] + w[4] + w[8]; }"
needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="unsupported: no dot")


def explain(forsyde, graph, *flags):
    """Returns the summary, and the lines of each kernel with single spaces."""
    text = forsyde("explain", forsyde.write("model.graphml", graph), *flags).stdout
    summary, *kernels = text.split("\nDivision")[0].split("\nKernel ")
    return summary, [re.sub(" +", " ", kernel).splitlines() for kernel in kernels]


def smoothing(function, name="first"):
    g = Graph()
    x = g.lanes("100 50", function, g.input("x"), name=name)
    x = g.lanes("100 50", MEAN, x.via(window="3 3"), name="mean")
    g.output("y", g.lanes("100 50", TWICE, x, name="gain"))
    return g


def test_fused(forsyde):
    summary, (kernel,) = explain(forsyde, smoothing(TWICE))
    assert "3 processes in 1 kernel. A tick moves up to 40.0 kB." in summary
    assert " processes first, mean, gain" in kernel
    assert " place GPU" in kernel
    assert " time all ticks at once" in kernel
    assert " reads x (input, 20.0 kB a tick)" in kernel


def test_not_fused(forsyde):
    summary, (first, second) = explain(forsyde, smoothing(EXPENSIVE))
    assert "80.0 kB" in summary
    assert first[-1].startswith(" not fused first: computing it again for each read")
    assert " processes mean, gain" in second


@pytest.mark.parametrize(
    ("function", "why"),
    [
        ("float f(float x) { return x * 0.1L + x; }", "that a GPU lacks"),
        ("float f(float x) { static float s; return s += x; }", "static variables"),
    ],
)
def test_on_the_cpu(forsyde, function, why):
    _, (first, second) = explain(forsyde, smoothing(function))
    assert any(line.startswith(" place CPU, since") and why in line for line in first)
    assert " place GPU" in second


def test_a_process_before_an_output_gives_its_own_reason(forsyde):
    g = Graph()
    x = g.input("x", "float", "100000")
    add = "float f(float a, float b) { return a + b; }"
    g.output("sum", g.apply("reduceSY", add, x))
    g.output("y", g.lanes("100000", "float f(float x) { return x * 0.1L; }", x))
    _, kernels = explain(forsyde, g)
    assert sorted(kernel[2] for kernel in kernels) == [
        " place CPU, since a fold that is not 'associative' takes a long row in order",
        " place CPU, since a function needs something that a GPU lacks",
    ]


def test_a_process_between_effects(forsyde):
    g = Graph()
    count = "float f(float x) { static float s; return s += x; }"
    x = g.lanes("5000", EXPENSIVE, g.lanes("5000", count, g.input("x")))
    g.output("y", g.lanes("5000", count, x))
    _, kernels = explain(forsyde, g)
    assert [kernel[2].removeprefix(" place CPU, since ") for kernel in kernels] == [
        "a function has side effects or static variables",
        "it takes turns with a process that runs there",
        "a function has side effects or static variables",
    ]


IN_ORDER = "each lane takes its ticks in order, and keeps its own state"
GUESSED = "segments side by side, from guessed states that are verified; in order on"


@pytest.mark.parametrize(
    ("lanes", "step", "place", "time"),
    [
        (1, "s / 2 + x", "GPU", f"{GUESSED} the CPU if guessing does not pay"),
        (500, "s / 2 + x", "GPU", f"{GUESSED} the GPU if guessing does not pay"),
        (5000, "s / 2 + x", "GPU", IN_ORDER),
        (
            1,
            "t[(int)s] + x",
            "CPU, since its feedback is too narrow for a GPU",
            IN_ORDER,
        ),
    ],
)
def test_feedback(forsyde, lanes, step, place, time):
    g = Graph(c_prelude="static const float t[3] = {2, 0, 1};")
    function = f"float f(float s, float x) {{ return {step}; }}"
    keys = {"initial_value": 0, "num_processes": lanes}
    g.output("y", g.apply("scanlSY", function, g.input("x"), **keys))
    _, (kernel,) = explain(forsyde, g)
    assert f" place {place}" in kernel
    assert f" time {time}" in kernel


def test_estimate(forsyde):
    model = forsyde.write("model.graphml", smoothing(EXPENSIVE))
    text = forsyde("explain", model).stdout
    assert re.search(r"^ +1,000( +[\d.]+ [mu]?s){3}$", text, re.MULTILINE)
    assert "Estimated" not in forsyde("explain", model, "--target=cpu").stdout


def test_division(forsyde):
    def divide(model, *flags):
        text = forsyde("explain", EXAMPLES / f"{model}.graphml", *flags).stdout
        return re.findall(r"^  by (?:ticks|lanes) +(.*)", text, re.MULTILINE)

    by_ticks, by_lanes = divide("fir/fir")
    assert by_ticks == "yes, with an overlap of 30 ticks"
    assert by_lanes.endswith("has just one lane")
    feedback = "no, since the model has feedback"
    assert divide("bank/bank", "--set", "N=301") == [feedback, "yes"]
    # Both passes mirror at the borders, and a row has 150 lanes. A part takes whole
    # tiles, which have up to 256 rows.
    by_ticks, by_lanes = divide("blur/blur", "--set", "H=2000", "--set", "W=50")
    halo = re.match(r"yes; 'image' has a halo of ([\d.]+) kB", by_lanes)
    assert by_ticks == "yes"
    assert 9 * 150 <= float(halo[1]) * 1000 <= 3 * 256 * 150


def draw(forsyde, graph):
    """Returns the texts of each cluster and of each box."""
    explain(forsyde, graph, "--graph=graph.svg")
    svg = ET.parse(forsyde.folder / "graph.svg")
    return [
        [
            [text.text for text in group.iterfind("{*}text")]
            for group in svg.iterfind(f".//{{*}}g[@class='{kind}']")
        ]
        for kind in ("cluster", "node")
    ]


@needs_dot
def test_graph_keeps_ids_as_text(forsyde):
    name = 'é "]; x -> y \\N &lt;'
    clusters, boxes = draw(forsyde, smoothing(EXPENSIVE, name))
    assert len(clusters) == 2
    assert sorted(box[0] for box in boxes) == ["gain", "mean", "x", "y", name]


@needs_dot
def test_graph_of_many_lanes(forsyde):
    g = Graph()
    lanes = g.node("unzipSY", g.input("x"), outs=[{}] * 500)
    lanes = [g.map(TWICE, lane, name=f"lane{k}") for k, lane in enumerate(lanes)]
    g.output("y", g.node("zipSY", *lanes))
    clusters, boxes = draw(forsyde, g)
    assert len(clusters) == 1
    assert len(boxes) == 5
    assert ["lane0, lane1, ..., lane499 (500 in all)", "mapSY"] in boxes


def test_graph_errors(forsyde):
    model = forsyde.write("model.graphml", smoothing(TWICE))
    assert ".svg, .png" in forsyde.refuse("explain", model, "--graph=a.jpg", status=2)
    message = forsyde.refuse("explain", model, "--graph=a.svg", env={"PATH": "/none"})
    assert "a.svg: error: drawing needs Graphviz" in message


@pytest.mark.parametrize("page", ["explain.md", "devices.md"])
def test_sample_in_the_docs(forsyde, page):
    text = (ROOT / "docs" / page).read_text()
    command, shown = re.search(r"\$ forsyde (explain .*)\n([^`]*)", text).groups()
    (forsyde.folder / "examples").symlink_to(EXAMPLES)
    report = forsyde(*command.split()).stdout
    assert [part for part in shown.split("...\n") if part not in report] == []
