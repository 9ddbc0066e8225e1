"""The math library beside the C library on the CPU, and libdevice on a GPU."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import Tools, call, format_table

HERE = Path(__file__).parent
CALLS = {
    "sin": "(x)",
    "cos": "(x)",
    "exp": "(x)",
    "log": "(x)",
    "atan2": "(x, y)",
    "pow": "(x, y)",
}
SUFFIXES = {"float": "f", "double": ""}
GPU_ROUNDS = 256


def build_function(
    tools: Tools, folder: Path, name: str, real: str, on_gpu: bool
) -> None:
    function = name + SUFFIXES[real]
    folder /= function
    folder.mkdir()
    macros = [f"-DREAL={real}", f"-DCALL={function}{CALLS[name]}"]
    macros += [f"-DROUNDS={GPU_ROUNDS if on_gpu else 1}"]
    library = folder / "libfunction.so"
    call(tools.forsyde, "compile", HERE / "function.graphml", *macros, "-o", library)
    if on_gpu:
        # nvcc would split a macro at a comma.
        macros = [macro.replace(",", r"\,") for macro in macros]
        tools.compile_cuda(
            HERE / "gpu.cu", folder / "program", *macros, "-I", folder, library
        )
    else:
        flags = ["-O3", "-march=native", "-fno-math-errno", *macros, f"-I{folder}"]
        call("gcc", *flags, HERE / "cpu.c", library, "-lm", "-o", folder / "program")


def build(tools: Tools, folder: Path, on_gpu: bool) -> None:
    with ThreadPoolExecutor() as pool:
        jobs = [
            pool.submit(build_function, tools, folder, name, real, on_gpu)
            for name in CALLS
            for real in SUFFIXES
        ]
    for job in jobs:
        job.result()


def measure(folder: Path, on_gpu: bool) -> str:
    rival, unit = ("libdevice", "ms") if on_gpu else ("glibc", "ns")
    rows = []
    for name in CALLS:
        rows.append([f"`{name}`"])
        for suffix in SUFFIXES.values():
            ours, theirs = map(
                float, call(folder / (name + suffix) / "program").split()
            )
            rows[-1] += [f"{ours:.3f}", f"{theirs:.3f} ({theirs / ours:.2f}x)"]
    columns = [
        f"{who} `{real}`, {unit}" for real in SUFFIXES for who in ("forsyde", rival)
    ]
    return format_table(["Function", *columns], rows)
