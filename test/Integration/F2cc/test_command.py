"""The f2cc command, as a Makefile written for f2cc 0.1 uses it."""

import os
import re
from pathlib import Path

import pytest
from graphs import Graph, wire
from harness import find_cuda_tool

HERE = Path(__file__).parent
SLIDES = HERE / "slides.graphml"
MODELS = sorted(HERE.glob("*.graphml"))
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)


@pytest.fixture
def f2cc(forsyde):
    program = forsyde.program.with_name("f2cc")
    return lambda *arguments, **options: forsyde.execute(program, *arguments, **options)


def check_output(forsyde, model):
    expected = model.with_suffix(".expected").read_text()
    assert forsyde.execute("./a.out").stdout == expected


@each_model
def test_c(forsyde, f2cc, model):
    f2cc("-tp", "C", model)
    sources = [f"{model.stem}.c", model.with_suffix(".driver.c")]
    forsyde.execute("cc", "-Wall", "-Werror", "-I.", *sources)
    check_output(forsyde, model)


def test_cxx(forsyde, f2cc):
    f2cc("-tp", "C", SLIDES)
    driver = SLIDES.with_suffix(".driver.c")
    forsyde.execute("cc", "-c", "slides.c")
    forsyde.execute("c++", "-I.", "slides.o", "-xc++", driver)
    check_output(forsyde, SLIDES)
    # What f2cc wrote for C needed a C++ compiler.
    forsyde.execute("c++", "-I.", "-xc++", "slides.c", driver)
    check_output(forsyde, SLIDES)


@pytest.mark.gpu
@pytest.mark.parametrize("flag", ["", "-no-pc", "-use-sm-i"])
@each_model
def test_cuda(forsyde, f2cc, model, flag):
    nvcc = find_cuda_tool("nvcc")
    if not nvcc:
        pytest.skip("unsupported: there is no nvcc")
    f2cc(*flag.split(), model)
    sources = [f"{model.stem}.cu", model.with_suffix(".driver.c")]
    forsyde.execute(nvcc, "-I.", *sources)
    check_output(forsyde, model)


def test_default_files(f2cc, tmp_path):
    f2cc(SLIDES)
    assert sorted(os.listdir(tmp_path)) == ["output.log", "slides.cu", "slides.h"]
    log = (tmp_path / "output.log").read_text()
    assert re.search(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d .*slides\.cu", log, re.MULTILINE)


@pytest.mark.parametrize(
    "flags",
    [
        "-tp CUDA -tp c -o dir/a.b.cu -lf my.log -ll error",
        "--target-platform=C --output-file=dir/a.b.cu --log-file=my.log "
        "--log-level=Warning",
    ],
)
def test_chosen_files(f2cc, tmp_path, flags):
    (tmp_path / "dir").mkdir()
    assert f2cc(*flags.split(), SLIDES).stderr == ""
    assert sorted(os.listdir(tmp_path)) == ["a.b.h", "dir", "my.log"]
    assert "__global__" not in (tmp_path / "dir/a.b.cu").read_text()
    assert (tmp_path / "my.log").read_text() == ""


def test_cuda_flags(f2cc, tmp_path):
    def emit(*flags):
        f2cc(*flags, "-o", "out.cu", SLIDES)
        return (tmp_path / "out.cu").read_text()

    assert emit().count("__global__") == 1
    assert emit("-no-pc").count("__global__") == 2
    assert emit("--no-process-coalescing") == emit("-no-pc")
    assert "__shared__" not in emit()
    assert "__shared__" in emit("-use-sm-i")
    assert emit("--use-shared-memory-for-input") == emit("-use-sm-i")
    assert emit("-tp", "C", "-no-pc", "-use-sm-i") == emit("-tp", "C")


def test_help_and_version(f2cc, tmp_path):
    assert "--target-platform" in f2cc("-h").stdout == f2cc("--help").stdout
    assert "forsyde" in f2cc("-v").stdout == f2cc("--version").stdout
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    ("flags", "status", "problem"),
    [
        ("", 2, "expected one model file"),
        ("m.xml -tp", 2, "-tp needs a value"),
        ("-tp OpenCL m.xml", 2, "must be C or CUDA"),
        ("-ll LOUD m.xml", 2, "the log level must be"),
        ("-use-sm-o m.xml", 2, "there is no option '-use-sm-o'"),
        ("-lf m.xml m.xml", 2, "would replace the model"),
        ("-lf absent/log m.xml", 1, "cannot write 'absent/log'"),
        ("-o absent/m.c m.xml", 1, "cannot write the file"),
        ("-o mine.c m.xml", 1, "would replace this file"),
        ("absent.xml", 1, "cannot open the model"),
        ("bad.xml", 1, "bad.xml:1:1: error: the file has no 'graph'"),
    ],
)
def test_error(forsyde, f2cc, tmp_path, flags, status, problem):
    files = {"m.xml": str(wire("int")), "bad.xml": "<graphml/>", "mine.h": "int a;"}
    for name, text in files.items():
        forsyde.write(name, text)
    assert problem in f2cc(*flags.split(), status=status).stderr
    (tmp_path / "output.log").unlink(missing_ok=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_same_output_on_every_run(forsyde, f2cc, tmp_path):
    g = Graph()
    lanes = g.node("unzipSY", g.input("x", "int", 24), outs=[{}] * 24)
    for stage in range(3):
        texts = [
            f"int f(int a) {{ return a * {k % 3 + stage + 2}; }}" for k in range(24)
        ]
        lanes = list(map(g.map, texts, lanes))
    g.output("y", g.node("delaySY", g.node("zipSY", *lanes), initial_value=1))
    model = forsyde.write("m.graphml", g)

    def emit():
        f2cc("-o", "out.cu", model)
        forsyde("compile", model, "-o", "out.so")
        return [(tmp_path / name).read_bytes() for name in ("out.cu", "out.so")]

    first = emit()
    assert emit() == first
