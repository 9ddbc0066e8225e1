"""Models in f2cc's GraphML, against the values of an independent model of each.

NAME.inputs and NAME.expected have a line a tick, with a bar between ports.
"""

import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

MODELS = sorted(Path(__file__).parent.glob("*.graphml"))
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)


def read_ticks(path):
    """For each tick and port, the numbers of its token as text."""
    lines = path.read_text().splitlines()
    tokens = [line.partition(":")[2].partition("sum=")[0] for line in lines]
    return [[token.split() for token in tick.split("|")] for tick in tokens]


def get_inputs(model):
    return sorted(
        node.get("id")
        for node in ET.parse(model).findall(".//{*}node")
        if node.findtext("{*}data[@key='process_type']").strip().lower() == "inport"
    )


@each_model
def test_values(forsyde, target, model):
    ticks = read_ticks(model.with_suffix(".inputs"))
    command = ["run", model, f"--target={target}"]
    for k, name in enumerate(get_inputs(model)):
        rows = "".join(",".join(tick[k]) + "\n" for tick in ticks)
        command += ["-i", f"{name}={forsyde.write(f'{name}.csv', rows)}"]

    rows = forsyde(*command).stdout.splitlines()
    assert [[f"{float(x):.6f}" for x in row.split(",")] for row in rows] == [
        [f"{float(x):.6f}" for token in tick for x in token]
        for tick in read_ticks(model.with_suffix(".expected"))
    ]


@each_model
def test_kernels_assemble(forsyde, model):
    kernels = forsyde.assemble(model)
    # Feedback through one scalar, and long double, are work for the CPU.
    if not model.stem.startswith(("accumulator", "scalar_types")):
        assert kernels >= 1
