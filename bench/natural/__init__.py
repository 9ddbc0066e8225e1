"""Standard workloads, each written as a user would first type it from the manual."""

from collections.abc import Callable

from suite.tables import (
    Results,
    describe_device,
    fastest,
    first_rival,
    format_comparison,
    format_summary,
    summarize,
)
from suite.workload import PLAIN, Workload

from . import filters, folds, loops, pairs, pyramid, streams
from .arithmetic import FAST_MATH, FMAF

WORKLOADS: dict[str, Callable[[bool], Workload]] = {
    "harris": filters.harris,
    "gauss31": filters.gauss31,
    "conv15": filters.conv15,
    "pyramid": pyramid.pyramid,
    "histeq": folds.histeq,
    "transpose": folds.transpose,
    "colsum": folds.colsum,
    "softmax": folds.softmax,
    "matmul": pairs.matmul,
    "nbody": pairs.nbody,
    "jacobi": loops.jacobi,
    "background": loops.background,
    "fir_255": streams.fir_255,
    "stft+32x32": streams.stft,
}
ARITHMETIC_BOUND = ["conv15", "matmul", "nbody", "fir_255"]
MEMORY_BOUND = [n for n in WORKLOADS if n not in (*ARITHMETIC_BOUND, "stft+32x32")]
IN_HALIDE = ["harris", "gauss31", "conv15", "pyramid"]
NOT_MATMUL = [name for name in WORKLOADS if name != "matmul"]
LIBRARIES = fastest("OpenCV", "NumPy", "SciPy", "JAX")


def format_gpu(results: Results) -> str:
    rows = summarize("Limited by memory", results, MEMORY_BOUND, first_rival)
    for version in PLAIN, FMAF, FAST_MATH:
        title = f"Limited by arithmetic, {version}"
        rows += summarize(title, results, ARITHMETIC_BOUND, first_rival, version)
    rows += summarize("Against JAX, but matmul", results, NOT_MATMUL, fastest("JAX"))
    return (
        f"{describe_device(results)}, with the data on the device. "
        "The ratio is to the first rival.\n\n"
        f"{format_comparison(results, first_rival)}\n{format_summary(rows)}"
    )


def format_cpu(results: Results) -> str:
    rows = summarize("Against the best library", results, WORKLOADS, LIBRARIES)
    rows += summarize("The same without matmul", results, NOT_MATMUL, LIBRARIES)
    rows += summarize("With fmaf, against BLAS", results, ["matmul"], first_rival, FMAF)
    rows += summarize("Against Halide", results, IN_HALIDE, fastest("Halide"))
    return (
        f"{describe_device(results)}. "
        "The ratio is to the best of OpenCV, NumPy, SciPy and JAX.\n\n"
        f"{format_comparison(results, LIBRARIES)}\n{format_summary(rows)}"
    )
