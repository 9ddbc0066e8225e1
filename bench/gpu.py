"""The workloads whose data is on the device, and their tables."""

import json
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from common import BENCH, Tools, call, format_table

WORKLOADS = [
    *("chain", "records", "fir", "bank", "sobel", "mandelbrot"),
    *("diffusion", "reduce", "prefix", "floyd-warshall", "bfs", "agc"),
]
# These compute more than they move, or pass over their data many times.
NOT_STREAMING = {"mandelbrot", "diffusion", "floyd-warshall", "bfs", "agc"}


@dataclass(frozen=True)
class Case:
    """A folder's model and program, with flags for each."""

    title: str
    workload: str
    model_flags: tuple[str, ...] = ()
    cuda_flags: tuple[str, ...] = ()
    # The workload whose rate this one should keep.
    base: str | None = None
    # Whether the model goes through `--emit=cuda` and nvcc.
    emitted: bool = False


@dataclass
class Result:
    """What a case's program prints, and the times of the peers."""

    device: str
    bytes: int
    copy_bytes: float
    copy_ms: float
    naive_ms: float
    launches: int
    forsyde_ms: float
    tuned_ms: float | None = None
    peers_ms: dict[str, float] = field(default_factory=dict)
    # Empty unless the model was emitted as CUDA.
    source: str = ""

    @property
    def rate(self) -> float:
        return self.bytes / self.forsyde_ms

    @property
    def copy_rate(self) -> float:
        return self.copy_bytes / self.copy_ms


def make_odd(workload: str, what: str, **sizes: int) -> Case:
    flags = tuple(f"--set={name}={size - 3}" for name, size in sizes.items())
    return Case(f"{workload}, {what}", workload, flags, ("-DSHORTFALL=3",), workload)


def make_shape(element: str, size: int, length: int) -> Case:
    lanes = 2**30 // (size * length)
    macro = f"-DELEMENT={element}"
    return Case(
        f"records of {length} `{element}`",
        "shapes",
        (macro, f"--set=N={lanes}", f"--set=K={length}"),
        (macro, f"-DLANES={lanes}", f"-DLENGTH={length}"),
        "chain" if length == 1 else "records",
    )


VARIANTS = [
    make_odd("chain", "2^28 - 3 lanes", N=2**28),
    make_odd("records", "2^22 - 3 lanes", N=2**22),
    make_odd("fir", "2^28 - 3 ticks"),
    make_odd("bank", "65,533 lanes, 4,093 ticks", N=65536),
    make_odd("sobel", "8189 x 8189", H=8192, W=8192),
    make_odd("mandelbrot", "4093 x 4093", N=4096),
    *(make_shape("float", 4, length) for length in (3, 7, 100)),
    *(make_shape("uint8_t", 1, length) for length in (1, 3, 7, 100)),
    *(make_shape("double", 8, length) for length in (1, 3, 7, 100)),
]
EMITTED = [Case(f"{n}, emitted", n, base=n, emitted=True) for n in WORKLOADS]


def build_emitted(tools: Tools, model: Path, folder: Path) -> Path:
    """Builds the file with the command in its first comment."""
    source, code = folder / f"{model.stem.replace('-', '_')}.cu", folder / "model.o"
    call(tools.forsyde, "compile", model, "--emit=cuda", "-o", source)
    _, *flags, _ = shlex.split(source.read_text().splitlines()[2])
    call(tools.nvcc, f"-arch={tools.arch}", *flags, source, "-o", code)
    return code


def build(tools: Tools, case: Case, folder: Path) -> None:
    name = case.workload
    model = BENCH / name / f"{name}.graphml"
    links: list[str | Path]
    if case.emitted:
        links = [build_emitted(tools, model, folder)]
    else:
        library = folder / f"lib{name}.so"
        call(tools.forsyde, "compile", model, *case.model_flags, "-o", library)
        links = ["-L", folder, f"-l{name}", "-Xlinker", f"-rpath={folder}"]
    flags: list[str | Path] = [*case.cuda_flags, "-I", folder, *links]
    tools.compile_cuda(model.with_suffix(".cu"), folder / "program", *flags)


def measure(folder: Path) -> Result:
    source = "".join(path.read_text() for path in folder.glob("*.cu"))
    return Result(**json.loads(call(folder / "program")), source=source)


def get_rivals(result: Result, peers: list[str]) -> dict[str, float | None]:
    """The time of each other version, if it ran."""
    cuda = {"Tuned CUDA": result.tuned_ms, "Naive CUDA": result.naive_ms}
    return cuda | {peer: result.peers_ms.get(peer) for peer in peers}


def format_workloads(results: dict[str, Result], peers: list[str]) -> str:
    def format_row(name: str, result: Result) -> list[str]:
        return [
            name,
            str(result.launches),
            f"{result.forsyde_ms:.3f}",
            "-" if name in NOT_STREAMING else f"{result.rate / result.copy_rate:.0%}",
            *(
                f"{time:.3f} ({time / result.forsyde_ms:.2f}x)" if time else "-"
                for time in get_rivals(result, peers).values()
            ),
        ]

    first = next(iter(results.values()))
    columns = ["Workload", "Launches", "forsyde, ms", "Bandwidth of a copy"]
    columns += [f"{rival}, ms" for rival in get_rivals(first, peers)]
    return (
        f"{first.device}; a device copy moves {first.copy_rate / 1e9:.2f} TB/s. "
        "In brackets is our speed as a multiple of that version's.\n\n"
    ) + format_table(columns, (format_row(*item) for item in results.items()))


def format_variants(results: dict[str, Result]) -> str:
    return format_table(
        ["Case", "forsyde, ms", "Naive CUDA, ms", "GB/s", "Share of the rate", "of"],
        (
            [
                case.title,
                f"{result.forsyde_ms:.3f}",
                f"{result.naive_ms:.3f}",
                f"{result.rate / 1e6:,.0f}",
                f"{result.rate / results[case.base].rate:.0%}",
                case.base,
            ]
            for case in VARIANTS
            if case.base and case.base in results
            if (result := results.get(case.title))
        ),
    )


def format_emitted(results: dict[str, Result]) -> str:
    def format_row(name: str, emitted: Result) -> list[str]:
        kernels = re.split(r"/\* ==== .*", emitted.source)[3]
        model, by_hand = (
            (BENCH / name / name).with_suffix(suffix).read_text()
            for suffix in (".graphml", ".cu")
        )
        ptx_ms, cuda_ms = results[name].forsyde_ms, emitted.forsyde_ms
        return [
            *(name, f"{ptx_ms:.3f}", f"{cuda_ms:.3f}", f"{ptx_ms / cuda_ms:.0%}"),
            *(
                str(sum(1 for line in text.splitlines() if line.strip()))
                for text in (model, kernels, emitted.source, by_hand)
            ),
        ]

    columns = ["Workload", "PTX, ms", "Emitted CUDA, ms", "Speed", "Lines: model"]
    return format_table(
        [*columns, "Emitted kernels", "Emitted file", "Written by hand"],
        (
            format_row(case.workload, results[case.title])
            for case in EMITTED
            if case.title in results and case.workload in results
        ),
    )
