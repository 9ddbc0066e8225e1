"""The compiler's messages point at the Python line that caused them."""

import tempfile
from pathlib import Path

import forsyde as fs
import numpy as np
import pytest
from networks import make_totals

LINES = Path(__file__).read_text().splitlines()

MISSPELT = """
float f(float x) {
  float half = x / 2;
  return x < 0 /* ≠ */ ? hlaf : x; // misspelt
}"""


def assert_at(error, mark):
    assert error.value.filename == __file__
    assert LINES[error.value.lineno - 1].endswith(mark)
    assert "graphml" not in str(error.value)


def test_error_in_c():
    net = fs.Network()
    net.output("y", net.mapSY(MISSPELT, net.input("x")))
    with pytest.raises(fs.ModelError, match="hlaf") as error:
        net.compile()
    assert_at(error, "// misspelt")
    quote, caret = str(error.value).splitlines()[1:3]
    assert quote[caret.index("^") :].startswith("hlaf")


def test_error_in_the_prelude_of_a_nested_network():
    inner = fs.Network(prelude="typedef flaot Sample;")  # inner
    inner.output("y", inner.input("x", "Sample"))
    net = fs.Network(prelude="#define ONE 1\n#define TWO 2")
    net.output("y", net.composite(inner, net.input("x")))
    with pytest.raises(fs.ModelError, match="flaot") as error:
        net.compile()
    assert_at(error, "# inner")


def test_error_in_the_network():
    net = fs.Network()
    net.output("y", net.input("x", "int"))
    net.input("unused", "int")  # unused
    with pytest.raises(fs.ModelError, match="'unused'.* not connected") as error:
        net.compile()
    assert_at(error, "# unused")


def test_array_that_does_not_fill_its_shape():
    net = fs.Network(sizes="N")
    net.output("y", net.parameter("p", [[1, 2], [3, 4]], "int", "2 N"))  # short
    assert net.compile()().tolist() == [[1, 2], [3, 4]]
    with pytest.raises(fs.ModelError, match="'p'.* 6") as error:
        net.compile({"N": 3})
    assert_at(error, "# short")


def test_mistake_that_check_finds():
    net = fs.Network()
    function = """int f(const int x[2]) {
      return x[x[0]]; // outside
    }"""
    net.output("y", net.mapSY(function, net.input("x")))
    with pytest.raises(fs.ModelError, match="tick 1.* reads element 2") as error:
        net.check(inputs={"x": [[1, 0], [2, 0]]}, target="cpu")
    assert_at(error, "// outside")


def test_warning():
    net = fs.Network()
    function = "int f(int x) { return x / 0; }"  # warned
    net.output("y", net.mapSY(function, net.input("x")))
    with pytest.warns(UserWarning, match="division by zero") as caught:
        net.explain()
    assert caught[0].filename == __file__
    assert LINES[caught[0].lineno - 1].endswith("# warned")


def test_function_that_needs_the_cpu():
    net = fs.Network()
    function = "int f(int x) { static int n; return n += x; }"  # counted
    net.output("y", net.mapSY(function, net.input("x")))
    with pytest.warns(UserWarning, match="'f' runs on the CPU, in order") as caught:
        totals = net.compile()
    assert len(caught) == 1 and caught[0].filename == __file__
    assert LINES[caught[0].lineno - 1].endswith("# counted")
    assert totals([1, 2]).tolist() == [1, 3]


def test_error_in_a_file(tmp_path):
    path = tmp_path / "bad.graphml"
    path.write_text("<graphml>\n<graph>\n<node/></graph></graphml>")
    with pytest.raises(fs.ModelError, match="needs an 'id'") as error:
        fs.load(path).compile()
    assert (error.value.filename, error.value.lineno) == (str(path), 3)
    with pytest.raises(FileNotFoundError):
        fs.load(tmp_path / "missing.graphml")


def test_errors_in_settings(monkeypatch):
    with pytest.raises(fs.ModelError, match="no size or parameter 'M'"):
        make_totals().explain({"M": 1})
    with pytest.raises(fs.ModelError, match="""with the setting {"N": ...}"""):
        make_totals().explain()
    with pytest.raises(fs.ModelError, match="float32, but the array holds float64"):
        make_totals().explain({"N": 1, "gain": np.ones(1)})
    monkeypatch.setenv("FORSYDE_COMPILER", "/nowhere/forsyde")
    with pytest.raises(fs.Error, match="cannot find the compiler '/nowhere/forsyde'"):
        make_totals().explain()


def test_killed_compiler_leaves_no_files(tmp_path, monkeypatch):
    (tmp_path / "cc").write_text("#!/bin/sh\nkill -KILL $PPID\n")
    (tmp_path / "cc").chmod(0o755)
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    with pytest.raises(fs.Error, match="the compiler ended with status"):
        make_totals().compile({"N": 2}, target="cpu")
    assert not list(folder.iterdir())


def test_python_has_its_own_words():
    net = fs.Network()
    x = net.input("x", "int", 4)
    net.output(
        "y", net.parallelmapSY("int f(int x) { return x; }", x, lanes="2 2 1 1 1")
    )
    with pytest.raises(fs.ModelError, match="the argument 'lanes' takes one to four"):
        net.compile()


def test_missing_complex_header():
    net = fs.Network()
    net.output("y", net.mapSY("float f(float complex z) { return z; }", net.input("x")))
    with pytest.raises(fs.ModelError, match="<complex.h>"):
        net.compile()
