"""The flags and outputs of forsyde compile and forsyde run."""

import os
import pty
import re
import signal
import subprocess

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise

CALLER = """
#include "%s.h"
int %s(void) {
  %s_model *model;
  float x[2] = {1, 2}, y[2];
  if (%s_create(&model, 0) || %s_run(model, 1, x, y)) return -1;
  %s_destroy(model);
  return y[0] + y[1];
}
"""

SQUARES = """
func.func private @squares(%a: i32) -> i32 {
  %b = arith.muli %a, %a : i32
  return %b : i32
}
forsyde.network @top(%x: !forsyde.signal<i32> {forsyde.port = #forsyde.port<"x">})
    -> (!forsyde.signal<i32> {forsyde.port = #forsyde.port<"y">}) {
  %y = forsyde.mapSY "square" (%x) : (!forsyde.signal<i32>) -> !forsyde.signal<i32> {
  ^bb0(%a: i32):
    %b = forsyde.call @squares(%a) : (i32) -> i32
    forsyde.yield %b : i32
  }
  forsyde.output %y : !forsyde.signal<i32>
}
"""


def make_scale():
    g = Graph(sizes="N=2")
    gain = g.node("Parameter", name="gain", initial_value=2, outs=[{"shape": "N"}])
    times = "float f(float x, float gain) { return x * gain; }"
    g.output("y", g.lanes("N", times, g.input("x", shape="N"), gain))
    return g


def make_slow_source():
    g = Graph()
    wait = "#include <unistd.h>\nint f(int s) { usleep(10000); return s + 1; }"
    g.output("y", g.apply("sourceSY", wait, initial_value=0))
    return g


def test_help_and_version(forsyde):
    assert "--fast-math" in forsyde("run", "--help").stdout
    assert re.match(r"forsyde \d+\.\d+\.\d+", forsyde("--version").stdout)


def test_run_says_where(forsyde, run, target):
    x = make_noise((3, 100_000))
    np.testing.assert_array_equal(run(make_scale(), {"x": x})["y"], 2 * x)
    place = "CPU" if target == "cpu" else r"GPU \(.+\)"
    assert re.fullmatch(f"forsyde: ran 3 ticks on the {place}\n", forsyde.stderr)


def test_auto_keeps_a_small_job_on_the_cpu(forsyde):
    forsyde.run(make_scale(), {"x": make_noise((3, 100_000))}, target="auto")
    assert "on the CPU" in forsyde.stderr


@pytest.mark.gpu
def test_auto_obeys_a_placement(forsyde):
    g = Graph()
    twice = "float f(float x) { return 2 * x; }"
    g.output("y", g.apply("mapSY", twice, g.input("x"), placement="gpu", block=96))
    x = make_noise(1000)
    np.testing.assert_array_equal(forsyde.run(g, {"x": x}, target="auto")["y"], 2 * x)
    assert "on the GPU" in forsyde.stderr


def test_parameters_and_ticks(forsyde, run):
    x = np.float32([[1, 2, 3], [4, 5, 6]])
    y = run(make_scale(), {"x": x}, ["y"], "--ticks=1", gain="10,-1,0.5")["y"]
    assert y.tolist() == [[10, -2, 1.5]]
    y = run(make_scale(), {"x": x}, ["y"], "--fast-math", gain=np.float32([3, 2, 1]))
    assert y["y"].tolist() == [[3, 4, 3], [12, 10, 6]]


def test_parameters_from_tables(forsyde):
    g = Graph(sizes="N M K", c_prelude="typedef struct { int a, b; } Pair;")
    ports = {"column": ("int", "N"), "matrix": ("int", "M 2"), "pairs": ("Pair", "K")}
    for name, (element, shape) in ports.items():
        port = {"type": element, "shape": shape}
        g.output(f"y_{name}", g.node("Parameter", name=name, outs=[port]))
    forsyde.write("one.csv", "1\n2\n3\n")
    forsyde.write("two.csv", "b,a\n1,2\n3,4\n5,6\n")
    y = forsyde.run(g, column="one.csv", matrix="two.csv", pairs="two.csv")
    assert y["y_column"].tolist() == [[1, 2, 3]]
    assert y["y_matrix"].tolist() == [[[1, 2], [3, 4], [5, 6]]]
    assert y["y_pairs"].tolist() == [[(2, 1), (4, 3), (6, 5)]]


def test_bad_parameter(forsyde):
    model = forsyde.write("m.graphml", make_scale())
    message = forsyde.refuse("compile", model, "--set", "gain=1,2,3")
    assert "parameter 'gain': a token has 2 values, but '1,2,3' has 3" in message
    message = forsyde.refuse("compile", model, "--set", "gain=1,high")
    assert "parameter 'gain': 'high' is not a number" in message


def test_includes_and_macros(forsyde, tmp_path):
    (tmp_path / "my headers").mkdir()
    forsyde.write("my headers/step.h", "#define STEP (10 * SCALE)")
    g = Graph(c_prelude='#include "step.h"')
    g.output(
        "y", g.apply("sourceSY", "int f(int s) { return s + STEP; }", initial_value=1)
    )
    flags = ["-I", "my headers", "-DSCALE=3", "--ticks=3"]
    assert forsyde("run", forsyde.write("m.graphml", g), *flags).stdout == "1\n31\n61\n"


def test_mlir_model(forsyde, run):
    model = forsyde.write("squares.mlir", SQUARES)
    assert run(model, {"x": np.int32([3, -4])}, ["y"])["y"].tolist() == [9, 16]


def test_saved_model_keeps_its_settings(forsyde):
    model = forsyde.write("m.graphml", make_scale())
    settings = ["--set", "N=3", "--set", "gain=1,2,3"]
    forsyde("compile", model, *settings, "--emit=mlir", "-o", "saved.mlir")
    y = forsyde.run("saved.mlir", {"x": np.float32([5, 5, 5])}, ["y"])["y"]
    assert y.tolist() == [[5, 10, 15]]


def test_libraries_and_objects_share_a_program(forsyde, tmp_path):
    scale = forsyde.write("my scale;$x.graphml", make_scale())
    (tmp_path / "-out dir").mkdir()
    forsyde("compile", scale)
    forsyde("compile", scale, "--name=ten", "--set", "gain=10,10", "--emit=object")
    flags = ["--name=one", "--set", "gain=1,1", "--emit=object", "--target=cpu"]
    forsyde("compile", scale, *flags, "-o", "-out dir/one.o")
    source = "".join(CALLER.replace("%s", n) for n in ["my_scale__x", "ten", "one"])
    source += "int main(void) { return my_scale__x() + ten() + one(); }"
    forsyde.write("main.c", source)
    parts = [tmp_path / "libmy_scale__x.so", "ten.o", "./-out dir/one.o"]
    forsyde.execute("cc", "main.c", "-I./-out dir", *parts, "-lm", "-ldl", "-pthread")
    forsyde.execute("./a.out", status=6 + 30 + 3)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("stub", "scale_run("), ("ptx", ".entry"), ("llvm", "fmul"), ("mlir", "network")],
)
def test_text_goes_to_standard_output(forsyde, tmp_path, kind, expected):
    model = forsyde.write("scale.graphml", make_scale())
    assert expected in forsyde("compile", model, f"--emit={kind}").stdout
    assert os.listdir(tmp_path) == [model]


def test_only_a_generated_header_is_replaced(forsyde):
    command = ["compile", forsyde.write("m.graphml", make_scale()), "--emit=stub"]
    forsyde(*command, "-o", "stub.c")
    forsyde(*command, "-o", "stub.c")
    forsyde.write("m.h", "int mine;")
    assert "m.h: error: " in forsyde.refuse(*command, "-o", "stub.c")


def test_output_may_replace_its_input_through_a_link(forsyde, tmp_path):
    forsyde.write("x.csv", "1,2\n")
    (tmp_path / "link.csv").symlink_to("x.csv")
    model = forsyde.write("m.graphml", make_scale())
    forsyde("run", model, "-i", "x=x.csv", "-o", "y=link.csv")
    assert (tmp_path / "x.csv").read_text() == "2,4\n"


def test_closed_pipe_leaves_no_files(forsyde, tmp_path):
    model = forsyde.write("m.graphml", make_slow_source())
    with subprocess.Popen(
        [forsyde.program, "run", model, "--ticks=1000"],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
    ) as process:
        process.stdout.close()
    assert process.returncode == 1
    assert os.listdir(tmp_path) == [model]


def test_function_that_exits_leaves_no_files(forsyde, tmp_path):
    g = Graph()
    leave = "#include <stdlib.h>\nint f(int s) { exit(7); }"
    g.output("y", g.apply("sourceSY", leave, initial_value=0))
    command = ["run", forsyde.write("m.graphml", g), "-o", "y=y.csv"]
    forsyde(*command, status=7, env={"TMPDIR": str(tmp_path)})
    assert os.listdir(tmp_path) == ["m.graphml"]


def test_unwritable_output(forsyde):
    model, x = forsyde.write("m.graphml", make_scale()), forsyde.write("x.csv", "1,2")
    message = forsyde.refuse("run", model, "-i", f"x={x}", "-o", "y=absent/y.csv")
    assert message.startswith("absent/y.csv: error: cannot write the file")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_progress_and_interruption(forsyde, tmp_path, number):
    model = forsyde.write("m.graphml", make_slow_source())
    forsyde.write("y.csv", "an earlier result")
    terminal, screen = pty.openpty()
    with subprocess.Popen(
        [forsyde.program, "run", model, "--ticks=6000", "-o", "y=y.csv"],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stderr=screen,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        os.close(screen)
        shown = b""
        while not re.search(rb"\d+% of 6000 ticks", shown):
            shown += os.read(terminal, 1000)
        process.send_signal(number)
    os.close(terminal)
    assert process.returncode == -number
    assert sorted(os.listdir(tmp_path)) == [model, "y.csv"]
    assert (tmp_path / "y.csv").read_text() == "an earlier result"
