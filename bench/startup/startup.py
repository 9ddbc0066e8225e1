"""The time from `import forsyde` to a first result, without and with the cache."""

import statistics
import sys
from pathlib import Path

from common import BENCH, call, format_table

RUNS = 3


def time_process(folder: Path, cache: str) -> list[float]:
    output = call(
        "env",
        f"PYTHONPATH={BENCH.parent / 'python'}",
        f"FORSYDE_COMPILER={(folder / 'forsyde').resolve()}",
        f"FORSYDE_CACHE_DIR={folder / cache}",
        *(sys.executable, BENCH / "startup/first_result.py"),
    )
    return [float(word) for word in output.split()]


def build(forsyde: Path, folder: Path) -> None:
    """Fills one cache, and has Python compile the package as installing it does."""
    (folder / "forsyde").symlink_to(forsyde)
    time_process(folder, "full")


def measure(folder: Path) -> str:
    caches = {
        "Compiled": [f"empty{run}" for run in range(RUNS)],
        "From the cache": ["full"] * RUNS,
    }
    rows = []
    for title, names in caches.items():
        runs = [time_process(folder, name) for name in names]
        medians = map(statistics.median, zip(*runs, strict=True))
        rows.append([title, *(f"{seconds:.3f}" for seconds in medians)])
    columns = ["Model", "Import to first result, s", "of which importing NumPy"]
    return format_table(columns, rows)
