"""What the parts of the benchmark share."""

import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Tools:
    forsyde: Path
    nvcc: str
    arch: str

    def compile_cuda(self, source: Path, program: Path, *flags: str | Path) -> None:
        """Without contraction, so that the arithmetic is the model's."""
        call(
            self.nvcc,
            *("-O3", "-std=c++17", f"-arch={self.arch}", "-fmad=false"),
            *("-Xcompiler", "-ffp-contract=off", *flags, source, "-o", program),
        )


def call(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def format_table(columns: list[str], rows: Iterable[list[str]]) -> str:
    lines = [columns, ["---"] + ["---:"] * (len(columns) - 1), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
