"""Formats results beside their rivals'."""

from collections.abc import Callable, Iterable
from statistics import geometric_mean

from common import format_table

from .workload import PLAIN, Result

Results = dict[str, Result]
# Picks the time to beat, if there is one.
Yardstick = Callable[[Result], float | None]


def first_rival(result: Result) -> float | None:
    return next(iter(result.rivals.values()), None)


def fastest(*prefixes: str) -> Yardstick:
    """The best of the rivals whose names start so."""

    def pick(result: Result) -> float | None:
        times = (ms for name, ms in result.rivals.items() if name.startswith(prefixes))
        return min(times, default=None)

    return pick


def describe_device(results: Results) -> str:
    return next((result.device for result in results.values() if result.device), "")


def format_comparison(results: Results, yardstick: Yardstick) -> str:
    """A row for each of our versions that ran."""
    rows = []
    for name, result in results.items():
        rival_ms = yardstick(result)
        if PLAIN not in result.ours:
            rows.append([name, "failed", "-", "-", "-", "-"])
        for version in sorted(result.ours, key=lambda each: (each != PLAIN, each)):
            ms = result.ours[version]
            row = [f"{ms:.3f}", f"{ms / rival_ms:.2f}" if rival_ms else "-"]
            if version != PLAIN:
                rows.append([f"{name}, {version}", *row, "", "", ""])
                continue
            rivals = ", ".join(f"{k} {v:.3f}" for k, v in result.rivals.items())
            estimate = f"{result.estimate_ms / ms:.2f}" if result.estimate_ms else "-"
            rows.append([name, *row, rivals, f"{result.compile_seconds:.1f}", estimate])
    columns = ["Workload", "forsyde, ms", "Ours / rival's", "Rivals, ms"]
    return format_table([*columns, "Compile, s", "Estimate / time"], rows)


def summarize(
    title: str,
    results: Results,
    names: Iterable[str],
    yardstick: Yardstick,
    version: str = PLAIN,
) -> list[list[str]]:
    """A row for `format_summary`, or none if none of the workloads can be compared."""
    names = list(names)
    ratios = {
        name: result.ours[version] / rival_ms
        for name in names
        if (result := results.get(name)) and version in result.ours
        if (rival_ms := yardstick(result))
    }
    if not ratios:
        return []
    worst = max(ratios, key=ratios.__getitem__)
    count, mean = f"{len(ratios)} of {len(names)}", geometric_mean(ratios.values())
    return [[title, count, f"{mean:.2f}", f"{ratios[worst]:.2f} ({worst})"]]


def format_summary(rows: list[list[str]]) -> str:
    columns = ["Our time over the rival's", "Workloads", "Geometric mean", "Worst"]
    return format_table(columns, rows)


def format_profiles(results: Results) -> str:
    rows = [
        [
            name if version == PLAIN else f"{name}, {version}",
            kernel,
            str(n),
            f"{ms:.3f}",
        ]
        for name, result in results.items()
        for version, kernel, n, ms in result.kernels
    ]
    return format_table(["Workload", "Kernel", "Launches", "ms a call"], rows)
