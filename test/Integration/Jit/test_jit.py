"""The library that compiles and specialises models at run time."""

import re
import shutil
from pathlib import Path

from graphs import Graph
from harness import ROOT


def get_library(forsyde):
    return forsyde.program.resolve().parents[1] / "lib/libforsyde_jit.so.0"


def build(forsyde, compiler, source, library):
    flags = ["-Wall", "-Werror", "-I", ROOT / "include", f"-Wl,-rpath,{library.parent}"]
    forsyde.execute(compiler, source, library, *flags, "-o", "client")
    return forsyde.folder / "client"


def test_specialising_keeps_the_state(forsyde, target):
    g = Graph(sizes="N")
    gain = g.node("Parameter", name="gain", initial_value=3, outs=[{"type": "int"}])
    offset = g.node("Parameter", name="offset", outs=[{"type": "int"}])
    add = "int f(int s, int x, int gain, int offset) { return s + gain * x + offset; }"
    inputs = g.input("x", "int", "N"), *(p.via(access="whole") for p in (gain, offset))
    g.output("y", g.apply("scanlSY", add, *inputs, num_processes="N", initial_value=0))
    g.output("count", g.map("int f(int k) { static int n; return ++n + k; }", offset))
    forsyde.write("m.graphml", g)
    scratch = forsyde.folder / "scratch space"
    scratch.mkdir()
    client = build(
        forsyde, "cc", Path(__file__).parent / "client.c", get_library(forsyde)
    )
    result = forsyde.execute(client, target, env={"TMPDIR": str(scratch)})
    assert result.stdout == result.stderr == ""
    assert not list(scratch.iterdir())


def test_a_static_pointer_is_kept_or_refused(forsyde):
    g = Graph()
    cycle = """int f(int gain) {
      static int ring[] = {10, 20, 30}, *at = ring;
      int y = gain * *at;
      if (++at == ring + 3) at = ring;
      return y;
    }"""
    g.output("y", g.map(cycle, g.node("Parameter", name="gain", initial_value=1)))
    forsyde.write("m.graphml", g)
    source = Path(__file__).parent / "pointers.c"
    forsyde.execute(build(forsyde, "cc", source, get_library(forsyde)))


def write_example(forsyde, name):
    g = Graph()
    gain = g.node("Parameter", name="gain")
    add = "float f(float s, float x, float gain) { return s + gain * x; }"
    g.output("y", g.apply("scanlSY", add, g.input("x"), gain, initial_value=0))
    forsyde.write("scale.graphml", g)
    page = (ROOT / "docs/jit.md").read_text()
    return forsyde.write(name, re.search(r"```c\n(.*?)```", page, re.DOTALL)[1])


def test_the_manual_as_cxx(forsyde):
    source = write_example(forsyde, "main.cpp")
    client = build(forsyde, "c++", source, get_library(forsyde))
    assert forsyde.execute(client).stdout == "8 12\n"


def test_without_the_compiler(forsyde):
    (forsyde.folder / "lib").mkdir()
    library = Path(shutil.copy(get_library(forsyde), forsyde.folder / "lib"))
    client = build(forsyde, "cc", write_example(forsyde, "main.c"), library)
    assert "cannot run the compiler" in forsyde.execute(client, status=1).stderr
