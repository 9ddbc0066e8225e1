"""Workloads that the compiler is not tuned for, to show whether its rules are general.

Each is written as a new user would write it from the manual. Report them as they fall,
and replace one once it has been studied.
"""

from collections.abc import Callable

from suite.tables import (
    Results,
    describe_device,
    first_rival,
    format_comparison,
    format_summary,
    summarize,
)
from suite.workload import Workload

from . import halide_apps, polybench, rodinia

WORKLOADS: dict[str, Callable[[bool], Workload]] = {
    "iir_blur": halide_apps.iir_blur,
    "bilateral_grid": halide_apps.bilateral_grid,
    "srad": rodinia.srad,
    "kmeans": rodinia.kmeans,
    "atax": polybench.atax,
    "fdtd_2d": polybench.fdtd_2d,
}


def format_gpu(results: Results) -> str:
    summary = format_summary(summarize("Held out", results, WORKLOADS, first_rival))
    return (
        f"{describe_device(results)}, with the data on the device.\n\n"
        f"{format_comparison(results, first_rival)}\n{summary}"
    )
