"""Looks for cliffs: sizes at which the time of an operation jumps."""

from common import format_table
from suite.tables import Results, describe_device
from suite.workload import PLAIN, Result

from .series import COPY, SERIES, Scale, list_workloads

WORKLOADS = list_workloads(Scale(side=8192, values=2**25, largest_product=4096))

LIMIT = 0.3
# Memory is the limit of a call that is this near to a copy of as many bytes.
NEAR_COPY = 1.5


def time_operation(result: Result) -> float:
    """In picoseconds."""
    return result.ours[PLAIN] * 1e9 / result.operations


def format_series(name: str, results: Results) -> tuple[str, list[str]] | None:
    """The series' table, and its row of the summary."""
    copy = results.get(COPY, Result())
    copy_ms_a_byte = copy.ours[PLAIN] / copy.bytes if copy.ours else 0
    rows, steps = [], []
    previous: tuple[int, Result] | None = None
    for size in SERIES[name].sizes:
        result = results.get(f"{name}-{size}")
        if not (result and result.ours):
            rows += [[f"{size:,}", "failed", "-", "-", "-"]] if result else []
            continue
        cell = ""
        if previous:
            before, earlier = previous
            step = time_operation(result) / time_operation(earlier) - 1
            cell = f"{step:+.0%}"
            floor = copy_ms_a_byte * earlier.bytes
            if step < 0 and earlier.ours[PLAIN] < NEAR_COPY * floor:
                cell = f"({cell})"
            else:
                steps.append((abs(step), f"{cell}, from {before:,} to {size:,}"))
                cell = f"**{cell}**" if abs(step) >= LIMIT else cell
        times = f"{result.ours[PLAIN]:.3f}", f"{time_operation(result):.3f}"
        rows.append([f"{size:,}", *times, cell, f"{result.compile_seconds:.1f}"])
        previous = size, result
    if not rows:
        return None
    title = SERIES[name].title
    table = format_table([title, "ms", "ps an operation", "Step", "Compile, s"], rows)
    cliffs = sum(step >= LIMIT for step, _ in steps)
    return table, [title, f"{cliffs} of {len(steps)}", max(steps)[1] if steps else "-"]


def format_steps(results: Results) -> str:
    """Prints each size's time, and returns the summary that the manual keeps."""
    series = list(filter(None, (format_series(name, results) for name in SERIES)))
    print(*(table for table, _ in series), sep="\n")
    columns = ["Series", f"Steps of {LIMIT:.0%} or more", "Largest step"]
    return (
        f"{describe_device(results)}. A fall is not counted after a size that took "
        f"less than {NEAR_COPY} times as long as a copy of its data.\n\n"
        + format_table(columns, (summary for _, summary in series))
    )
