"""examples/radar beside the same chain in CuPy and in PyTorch."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from common import BENCH, Tools, call, format_table

SCRIPT = BENCH / "radar_versions.py"
PACKAGES = {"CuPy": "cupy", "PyTorch": "torch"}


def build(tools: Tools, folder: Path) -> None:
    (folder / "forsyde").symlink_to(tools.forsyde)
    call(sys.executable, SCRIPT, folder)


def measure(folder: Path) -> str:
    rows, failures = [], []
    for name, package in PACKAGES.items():
        if not find_spec(package):
            print(f"note: skipping {name}, which is absent", file=sys.stderr)
            continue
        try:
            ours, theirs = json.loads(call(sys.executable, SCRIPT, folder, name))
        except subprocess.CalledProcessError as error:
            failures.append(error)
            continue
        pairs = zip(ours, theirs, strict=True)
        rows.append([name, *(f"{ms:.3f}" for ms in theirs)])
        rows.append(
            [
                f"forsyde on {name}'s arrays",
                *(f"{a:.3f} ({b / a:.1f}x)" for a, b in pairs),
            ]
        )
    columns = ["Version", "ms a cube, 1 a call", "ms a cube, 8 a call"]
    table = format_table(columns, rows)
    if failures:
        print(table)
        raise failures[0]
    return table
