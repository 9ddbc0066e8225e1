"""The f2cc paper's experiment: sequential C against three ways to form kernels."""

from pathlib import Path
from xml.etree import ElementTree

from common import BENCH, Tools, call, format_table

SIDE, WIDTH, LINES = 1024, 65536, 1024
MODELS = {
    "mandelbrot": (BENCH / "paper/mandelbrot.graphml", f"N={SIDE**2}"),
    "linescan": (BENCH.parent / "examples/linescan/linescan.graphml", f"W={WIDTH}"),
}
VERSIONS = {
    "split": "Section splitting",
    "coalesced": "Coalescing",
    "shared": "Coalescing with shared memory",
}


def write_model(name: str, version: str, path: Path) -> None:
    """Binds the model's sizes, and gives each of its maps a `memory`."""
    source, sizes = MODELS[name]
    tree = ElementTree.parse(source)
    for data in tree.iterfind(".//{*}data[@key='sizes']"):
        data.text = sizes
    for node in tree.iterfind(".//{*}node[{*}data='ParallelMapSY']"):
        memory = ElementTree.SubElement(node, node[0].tag, key="memory")
        memory.text = "shared" if version == "shared" else "global"
    tree.write(path)


def build(tools: Tools, folder: Path) -> None:
    for name in MODELS:
        for version in VERSIONS:
            model = folder / name / version / "paper.graphml"
            model.parent.mkdir(parents=True)
            write_model(name, version, model)
            if version == "split":
                whole, split = model.with_name("whole.mlir"), model.with_suffix(".mlir")
                translate = tools.forsyde.with_name("forsyde-translate")
                call(translate, "--import-graphml", model, "-o", whole)
                passes = ["--canonicalize", "--forsyde-split-sections"]
                call(
                    tools.forsyde.with_name("forsyde-opt"), *passes, whole, "-o", split
                )
                model = split
            call(tools.forsyde, "compile", model, "-o", model.with_name("libpaper.so"))
    tools.compile_cuda(
        BENCH / "paper/paper.cu",
        folder / "program",
        *(f"-DSIDE={SIDE}", f"-DWIDTH={WIDTH}", f"-DLINES={LINES}"),
        *("-I", model.parent, "-ldl"),
    )


def measure(folder: Path) -> str:
    columns = ["Version"]
    rows = [["Sequential C"], *([title] for title in VERSIONS.values())]
    for name in MODELS:
        libraries = (folder / name / version / "libpaper.so" for version in VERSIONS)
        output = call(folder / "program", name, *libraries)
        sequential, *times = map(float, output.split())
        columns += [f"{name} from host memory, ms", "on device memory"]
        rows[0] += [f"{sequential:.0f}", "-"]
        for index, time in enumerate(times):
            rows[1 + index // 2].append(f"{time:.3f} ({sequential / time:,.0f}x)")
    return format_table(columns, rows)
