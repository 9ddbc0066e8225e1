"""Times whole calls: on ordinary host memory, and with the target left to the runtime.

The programs check every output.
"""

import json
from pathlib import Path
from typing import Any

from common import Tools, call, format_table

HERE = Path(__file__).resolve().parent
CHAIN = HERE.parent / "chain/chain.graphml"
# For each program, the models that it calls.
PROGRAMS: dict[str, dict[str, list[str | Path]]] = {
    "staging": {
        "host_chain": [CHAIN],
        "host_records": [HERE.parent / "records/records.graphml"],
        "host_mandelbrot": [HERE.parent / "mandelbrot/mandelbrot.graphml"],
        "host_small": [CHAIN, "--set", "N=256"],
    },
    "choice": {
        "host_scalar": [CHAIN, "--set", "N=1"],
        "host_orbit": [HERE / "orbit.graphml"],
    },
}
SITUATIONS = {
    "host": "host data",
    "device": "device data",
    "cold": "a new process's only call",
}

Row = dict[str, Any]


def build(tools: Tools, folder: Path) -> None:
    for program, models in PROGRAMS.items():
        for name, model in models.items():
            library = folder / f"lib{name}.so"
            call(tools.forsyde, "compile", *model, f"--name={name}", "-o", library)
        tools.compile_cuda(
            HERE / f"{program}.cu",
            folder / f"host_{program}",
            *("-I", folder, "-L", folder, "-Xlinker", f"-rpath={folder}"),
            *(f"-l{name}" for name in models),
        )


def read_rows(program: Path) -> list[Row]:
    return [json.loads(line) for line in call(program).splitlines()]


def format_staging(rows: list[Row]) -> str:
    *workloads, small = rows
    table = format_table(
        [
            "From host memory and back",
            "forsyde, ms",
            "f2cc's pattern, ms",
            "Copies alone, pinned, ms",
            "Speed of f2cc's pattern",
        ],
        (
            [
                row["name"],
                *(f"{row[key] * 1e3:.2f}" for key in ("forsyde", "f2cc", "copies")),
                f"{row['f2cc'] / row['forsyde']:.1f}x",
            ]
            for row in workloads
        ),
    )
    return (
        f"{table}\nOne tick of 256 lanes on device memory takes "
        f"{small['forsyde'] * 1e6:.1f} us; a CUDA launch and a wait take "
        f"{small['cuda'] * 1e6:.1f} us.\n"
    )


def format_choice(rows: list[Row]) -> str:
    sizes = sorted({row["ticks"] for row in rows})
    cells: dict[str, dict[int, str]] = {}
    for row in rows:
        seconds, target = row["auto"]
        ratio = seconds / min(row["cpu"][0], row["gpu"][0])
        title = f"{row['model']}, {SITUATIONS[row['data']]}"
        cells.setdefault(title, {})[row["ticks"]] = f"{ratio:.2f} {target}"
    table = format_table(
        ["Ticks in a call", *(f"10^{len(str(size)) - 1}" for size in sizes)],
        (
            [title, *(row.get(size, "-") for size in sizes)]
            for title, row in cells.items()
        ),
    )
    return (
        f"The time of `auto` over that of the better target, and its choice:\n\n{table}"
    )


def measure(folder: Path) -> str:
    staging = format_staging(read_rows(folder / "host_staging"))
    return f"{staging}\n{format_choice(read_rows(folder / 'host_choice'))}"
