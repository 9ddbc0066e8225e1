"""Synchronous models of ForSyDe-SystemC. Parsing C++ is slow, so models are rich."""

import ctypes
import re

import numpy as np
from Dataflow.dataflow import Export
from harness import make_noise

PROLOGUE = "#pragma once\n#include <forsyde.hpp>\nusing namespace ForSyDe;\n"
OPTIONAL = "abst_ext<int>"


def array(element, length):
    return f"std::array<{element}, {length}>"


def by_sink(printed):
    """What each sink has printed, from lines of the form `sink token`."""
    tokens = {}
    for line in printed.splitlines():
        sink, token = line.split(" ", 1)
        tokens[sink] = f"{tokens.get(sink, '')} {token}".lstrip()
    return tokens


class Bench(Export):
    """A closed model in which each signal of interest has a sink that prints."""

    def __init__(self):
        super().__init__(moc="sy")
        self.sinks, self.expected = "", {}

    def add(self, name, constructor, inputs, outputs=("int",), **arguments):
        """`inputs` maps the ends that the process reads to their types."""
        if isinstance(inputs, str):
            inputs = dict.fromkeys(inputs.split(), "int")
        self.leaf(name, constructor, list(inputs.values()), list(outputs), **arguments)
        for k, end in enumerate(inputs):
            self.connect(end, f"{name}.in{k}")

    def expect(self, end, tokens, type="int"):
        sink = "show_" + end.replace(".", "_")
        self.add(sink, "sink", {end: type}, (), _func=sink)
        self.sinks += (
            f"void {sink}(const abst_ext<{type}> &a) {{ show(__func__, a); }}\n"
        )
        self.expected[sink] = tokens

    def check(self, name, constructor, inputs, tokens, type="int", **arguments):
        self.add(name, constructor, inputs, [type], **arguments)
        self.expect(name, tokens, type)


CONSTRUCTORS = """
#define step 2
using A = abst_ext<int>;
template <class T> void show(const char *sink, const T &token) {
  std::cout << sink << ' ' << token << std::endl;
}
void minus(int &y, const int &a, const int &b) { y = a - b; }
void square(int &y, const int &a) { y = a * a; }
void twice(int &y, const int &a) { y = a; y += y; }
void aliased(int &y, const int &a) { y = 1 + a; y += a; }
void copy_present(A &y, const A &a) { if (is_present(a)) y = a; }
void accumulate(int &y, const int &a) { y += a; }
void total(A &y, const std::array<A, 2> &a) {
  y = from_abst_ext(a[0], 0) + a[1].from_abst_ext(100);
}
void digits(int &y, const std::tuple<int, int> &a) {
  y = 100 * std::get<0>(a) + std::get<1>(a);
}
void both(std::tuple<int, int> &y, const std::tuple<int, int> &a) {
  auto [first, second] = a;
  y = {first + second, first - second};
}
void next(int &t, const int &s, const int &a) { t = step * s + a; }
void next_plain(int &t, const int &s, const A &a) { t = 2 * s + a.from_abst_ext(0); }
void tens(int &y, const int &s) { y = 10 * s; }
void tens_and(A &y, const int &s, const A &a) { y = 10 * s + unsafe_from_abst_ext(a); }
std::vector<int> taps = {1, 10, 100};
void shift(std::vector<int> &t, const std::vector<int> &s, const int &a) {
  t = s;
  t.insert(t.begin(), a);
  t.pop_back();
}
template <std::vector<int> &h>
void weigh(int &y, const std::vector<int> &s, const int &a) {
  y = h[0] * a + h[1] * s[0] + h[2] * s[1];
}
void until_three(int &y, const int &a) { if (a == 3) wait(); y = a; }
void share(int &y, const int &a) { y = 24 / (48 - a); }
void through_vectors(int &y, const int &a) {
  std::vector<int> first(40, a), second = first;
  y = first[a] + second[a + 30];
}
void count_calls(int &y, const int &) { static int calls; y = ++calls; }
SC_MODULE(top) {
  SY::signal<int> x{"x", 16};
  SY::scomb<int, int> *member;
  SC_CTOR(top) : member{nullptr} { SY::make_scomb("square1", square, x, x); }
  void start_of_simulation();
};
void top::start_of_simulation() { XMLExport("gen/").traverse(this); }
"""


def make_bench():
    """The expected tokens are those that the definitions give, worked by hand."""
    pair, plain_pair = "std::tuple<int, int>", f"std::tuple<{OPTIONAL}, {OPTIONAL}>"
    row, plain_row = array("int", 4), array(OPTIONAL, 2)
    m = Bench()
    m.add("x", "svsource", "", in_vec="[1, 2, 3, 4]")
    m.add("t", "svsource", "", in_vec="[10, 20, 30]")
    m.add("g", "vsource", "", in_vec="[_, 1, _, _, 4]")
    m.add("h", "vsource", "", in_vec="[5, 6, _]")
    m.add("v", "sconstant", "", [row], init_val="[10, 3, 2, 1]", take=1)
    m.check("seven", "constant", "", "7 7 7", init_val=7, take=3)
    m.check("doubles", "ssource", "", "3 6 12 24", _func="twice", init_val=3, take=4)
    m.check("alias", "ssource", "", "0 2 6", _func="aliased", init_val=0, take=3)
    m.check("less", "scomb2", "t x", "9 18 27", _func="minus")
    m.check("kept", "comb", "g", "_ 1 1 1 4", _func="copy_present")
    m.check("sums", "scomb", "x", "1 3 6 10", _func="accumulate")
    m.check("totals", "combX", "g h", "5 7 100", _func="total")
    m.check("joined", "scombN", "x t", "110 220 330", _func="digits")
    m.add("two", "scombMN", "t x", ["int", "int"], _func="both")
    m.expect("two.out0", "11 22 33")
    m.expect("two.out1", "9 18 27")
    m.check("late", "delay", "x", "_ 1 2 3 4", init_val="_")
    m.check("later", "sdelayn", "x", "9 9 1 2 3 4", init_val=9, n=2)
    m.check("latest", "sdelayn", "x", "9 " * 300 + "1 2 3 4", init_val=9, n=300)
    moore = {"_ns_func": "next", "_od_func": "tens", "init_st": 1}
    m.check("moore", "smoore", "x", "10 30 80 190 420", **moore)
    mealy = {"_ns_func": "next_plain", "_od_func": "tens_and", "init_st": 1}
    m.check("mealy", "mealy", "x", "11 32 83 194", **mealy)
    fir = {"_ns_func": "shift", "_od_func": "weigh", "init_st": "[0, 0]"}
    m.check("fir", "smealy", "x", "1 12 123 234", **fir)
    m.check("filled", "fill", "g", "9 1 9 9 4", def_val=9)
    m.check("held", "hold", "g", "9 1 1 1 4", def_val=9)
    m.check("groups", "sgroup", "x", "_ [1, 2] _ [3, 4]", "std::vector<int>", samples=2)
    m.add(
        "old",
        "delay",
        {"groups": "std::vector<int>"},
        ["std::vector<int>"],
        init_val="[7]",
    )
    m.expect("old", "[7] _ [1, 2] _ [3, 4]", "std::vector<int>")
    m.check("zip", "zip", "g h", "(_, 5) (1, 6) _", plain_pair)
    m.check("zipN", "zipN", "g h", "(_, 5) (1, 6) (_, _)", plain_pair)
    m.check("zipX", "zipX", "g h", "[_, 5] [1, 6] _", plain_row)
    m.check("szip", "szip", "x t", "(1, 10) (2, 20) (3, 30)", pair)
    m.check("szipX", "szipX", "x t", "[1, 10] [2, 20] [3, 30]", array("int", 2))
    for whole, kind, type, tokens in [
        ("zip", "unzip", plain_pair, "5 6 _"),
        ("zipX", "unzipX", plain_row, "5 6 _"),
        ("szip", "sunzipN", pair, "10 20 30"),
        ("szipX", "sunzipX", array("int", 2), "10 20 30"),
    ]:
        m.add(kind, kind, {whole: type}, ["int", "int"])
        m.expect(f"{kind}.out1", tokens)
    m.check("map", "sdpmap", {"v": row}, "[100, 9, 4, 1]", row, _func="square")
    m.check("fold", "sdpreduce", {"v": row}, "4", _func="minus")
    m.check(
        "scan",
        "sdpscan",
        {"v": row},
        "[90, 87, 85, 84]",
        row,
        _func="minus",
        init_res=100,
    )
    m.check("calls", "sdpmap", {"v": row}, "[1, 2, 3, 4]", row, _func="count_calls")
    # The source's next token would be 48.
    m.check("shares", "scomb", "doubles", "0 0 0 1", _func="share")
    m.check("copied", "scomb", "x", "2 4 6 8", _func="through_vectors")
    m.check("zero", "sconstant", "", "\0", "char", init_val="", take=1)
    m.add("cut", "scomb", "x", _func="until_three")
    m.add("fan", "fanout", "cut")
    m.check("after", "sdelay", "fan", "0 1 2", init_val=0)
    return m


MAIN = """
#include "top.h"
int main() {
  top_model *model;
  top_create(&model, nullptr);
  bool goes_on = top_run(model, 2) == FORSYDE_OK;
  bool ends = top_run(model, 1000) == FORSYDE_ENDED;
  top_destroy(model);
  return !(goes_on && ends);
}
"""


def test_every_constructor_in_every_command(forsyde):
    bench = make_bench()
    forsyde.write("top.xml", bench)
    forsyde.write("bench.hpp", PROLOGUE + CONSTRUCTORS + bench.sinks)
    flags = ["--bind", "fir=weigh<taps>", "--emit=mlir", "-o", "top.mlir"]
    remarks = forsyde("compile", "top.xml", *flags).stderr
    assert re.search(
        r"bench.hpp:\d+:\d+: remark: function 'until_three'.*wait", remarks
    )

    assert by_sink(forsyde("run", "top.mlir", "--target=cpu").stdout) == bench.expected
    verdict = forsyde("check", "top.mlir", "--target=cpu").stderr
    assert "agrees with the reference over 304 ticks, bit for bit" in verdict

    forsyde("compile", "top.mlir", "--emit=c", "-o", "top.cpp")
    with (forsyde.folder / "top.cpp").open("a") as source:
        source.write(MAIN)
    forsyde.execute("c++", "-std=gnu++17", "top.cpp", "-pthread", "-o", "program")
    assert by_sink(forsyde.execute("./program").stdout) == bench.expected


KERNELS = """
struct Point { float x; char tag; };
DEFINE_TYPE_NAME(Point, "a point");
const float gain = std::sqrt(4.0f);
std::vector<int> signs = {-1, 1, -1, 1, -1};
const std::vector<short> one(1, 1);
void smooth(std::array<int, 64> &y, const std::array<int, 64> &a) {
  std::vector<int> padded(66, 0);
  std::copy(a.begin(), a.end(), padded.begin() + 1);
  for (int i = 0; i < 64; ++i)
    if (i % 2) y[i] = padded[i] + padded[i + 2];
    else y[i] = signs[i % 4] * one[0] * a[i];
}
void plus(int &y, const int &a, const int &b) { y = a + b; }
void keep_odd(int &y, const int &a) { if (a % 2) y = a; }
void turn(std::tuple<std::complex<float>, char> &y, const Point &p) {
  y = {std::complex<float>(p.x, 1) * std::complex<float>(0, gain), p.tag};
}
void clip(abst_ext<int> &y, const abst_ext<int> &a) {
  if (is_absent(a) || unsafe_from_abst_ext(a) < 0) set_abst(y); else y = a;
}
"""


def test_pure_functions_with_ports(forsyde, run):
    row = "St5arrayIiLm64EE"
    result = "St5tupleIJSt7complexIfEcEE"
    m = Export("kernels", "sy", row)
    m.leaf("smooth1", "scomb", 1, 1, _func="smooth")
    m.leaf("scan", "sdpscan", 1, 1, _func="plus", init_res=5)
    m.leaf("keep", "sdpmap", 1, 1, _func="keep_odd")
    m.leaf("sum", "sdpreduce", 1, ["int"], _func="plus")
    m.leaf("turn1", "scomb", ["a point"], [result], _func="turn")
    m.leaf("clip1", "comb", ["int"], ["int"], _func="clip")
    m.connect("smooth1", "scan", "keep", "sum")
    m.expose("a", "smooth1.in0").expose("kept", "keep.out0")
    m.expose("total", "sum.out0", "int")
    m.expose("p", "turn1.in0", "a point").expose("turned", "turn1.out0", result)
    m.expose("g", "clip1.in0", "int").expose("clipped", "clip1.out0", "int")
    forsyde.write("kernels.xml", m)
    forsyde.write("kernels.hpp", PROLOGUE + KERNELS)
    assert not forsyde("compile", "kernels.xml", "--emit=mlir", "-o", "k.mlir").stderr
    ops = re.findall(
        r'forsyde\.(\w+)SY "(\w+)"', (forsyde.folder / "k.mlir").read_text()
    )
    assert {("prefix", "scan"), ("parallelmap", "keep"), ("reduce", "sum")} <= set(ops)
    assert [name for kind, name in ops if kind == "delay"] == ["keep"]

    a = make_noise((9, 64), np.int8).astype(np.int32)
    p = np.zeros(9, np.dtype([("x", "f4"), ("tag", "i1")], align=True))
    p["x"], p["tag"] = make_noise(9), range(9)
    g = np.zeros(9, np.dtype([("present", "?"), ("value", "i4")], align=True))
    g["present"], g["value"] = np.arange(9) % 3 != 0, np.arange(9) - 4
    got = run(
        "k.mlir", {"a": a, "p": p, "g": g}, ["kept", "total", "turned", "clipped"]
    )

    padded = np.pad(a, [(0, 0), (1, 1)])
    smoothed = np.where(np.arange(64) % 2, padded[:, :-2] + padded[:, 2:], -a)
    kept = 5 + smoothed.cumsum(axis=1)
    for tick in range(9):
        kept[tick] = np.where(kept[tick] % 2, kept[tick], kept[tick - 1] * (tick > 0))
    np.testing.assert_array_equal(got["kept"], kept)
    np.testing.assert_array_equal(got["total"], kept.sum(axis=1))
    np.testing.assert_array_equal(got["turned"]["item0"], (p["x"] + 1j) * 2j)
    np.testing.assert_array_equal(got["turned"]["item1"], p["tag"])
    present = g["present"] & (g["value"] >= 0)
    np.testing.assert_array_equal(got["clipped"]["present"], present)
    np.testing.assert_array_equal(got["clipped"]["value"], g["value"] * present)


def test_outputs_persist_unless_proved_written(forsyde):
    bodies = {
        "loop": "for (int i = 0; i < 64; ++i) y[i] = a + i;",
        "backwards": "for (int i = 64; i-- > 0;) y[i] = a * i;",
        "nested": "for (int i = 0; i < 8; ++i) for (int j = 0; j < 8; ++j)"
        " y[j * 8 + i] = a * i + j;",
        "twice": "for (int k = 0; k < 2; ++k) for (int i = 0; i < 32; ++i)"
        " y[32 * k + i] = a + k;",
        "halves": "for (int i = 0; i < 32; ++i) y[2 * i] = a, y[2 * i + 1] = i;",
        "cleared": "y.fill(0); y[a & 63] += 1;",
        "branches": "if (a) y.fill(a); else y = {};",
        "vector": "std::vector<int> v((a & 7) + 1, a); y.fill(v[a & 3 & (a & 7)]);",
        "growing": "std::vector<int> v; while (v.size() <= (a & 1023u))"
        " v.push_back(v.size()); y.fill(v[v.size() / 2]);",
        "stale_short": "for (int i = 0; i < 63; ++i) y[i] = a;",
        "stale_even": "for (int i = 0; i < 64; i += 2) y[i] = a;",
        "stale_guarded": "for (int i = 0; i < 64; ++i) if (a != i) y[i] = a;",
        "stale_break": "for (int i = 0; i < 64 && i != a; ++i) y[i] = i;",
        "stale_read": "for (int i = 0; i < 64; ++i) y[i] = y[63 - i] + a;",
        "stale_branch": "if (a) y.fill(a);",
        "stale_first": "y.fill(y[a & 63] + 1);",
    }
    m, code = Export("stale", "sy", array("int", 64)), PROLOGUE
    m.leaf("a", "fanout", ["int"], ["int"]).expose("a", "a.in0", "int")
    for name, body in bodies.items():
        m.leaf(name, "scomb", ["int"], 1, _func=f"{name}_func").connect("a", name)
        m.expose(name, f"{name}.out0")
        code += f"void {name}_func({array('int', 64)} &y, const int &a) {{ {body} }}\n"
    forsyde.write("stale.hpp", code)
    result = forsyde("compile", forsyde.write("stale.xml", m), "--emit=mlir")
    delayed = set(re.findall(r'delaySY "(\w+)"', result.stdout))
    assert delayed == {name for name in bodies if name.startswith("stale")}
    assert re.findall(r"remark: (.*)", result.stderr) == [
        "function 'growing_func' runs on the CPU because it uses the heap"
    ]


FILES = """
#include "units.hpp"
void parse_func(abst_ext<double> &y, const std::string &line) {
  try { y = std::stod(line); } catch (const std::invalid_argument &) { set_abst(y); }
}
void format_func(std::string &line, const abst_ext<double> &a) {
  std::ostringstream os;
  os.precision(12);
  os << a;
  line = os.str();
}
"""


def test_files_hierarchy_and_failures(forsyde):
    inner = Export("scaler", "sy", "double")
    inner.leaf("factor1", "sconstant", 0, 1, init_val=3.14159, take=0)
    inner.leaf("scale1", "scomb2", 2, 1, _func="scale_func")
    inner.connect("factor1", "scale1.in1")
    inner.expose("in0", "scale1.in0").expose("out0", "scale1.out0")
    top = Export("top", "sy", "double").composite("scaler1", "scaler")
    top.leaf("parse1", "file_source", 0, 1, _func="parse_func", file_name='in "1".txt')
    top.leaf("format1", "file_sink", 1, 0, _func="format_func", file_name="out.txt")
    top.connect("parse1", "scaler1", "format1")
    (forsyde.folder / "src").mkdir()
    forsyde.write("top.xml", top)
    forsyde.write("scaler.xml", inner)
    forsyde.write("src/files.hpp", PROLOGUE + "typedef double Real;\n" + FILES)
    forsyde.write(
        "src/units.hpp",
        "#define HALF_TURN M_PI\nvoid times(Real &y, const Real &a, const Real &b) {"
        " y = a * b; }\n",
    )

    message = forsyde.refuse("run", "top.xml", "-Isrc")
    assert "'scaler1.factor1': the XML keeps six digits, so 3.14159" in message
    assert "'scaler1.scale1': no header has a function 'scale_func'" in message
    assert re.findall("candidate: (.*)", message) == ["times"]
    message = forsyde.refuse("run", "top.xml", "--bind", "scale=times")
    assert "no process 'scale' has a function; these have: scaler1.scale1" in message

    flags = ["-Isrc", "--bind=scale1=times", "--initial=scaler1.factor1=HALF_TURN"]
    assert not forsyde(
        "compile", "top.xml", "--emit=mlir", "-o", "m.mlir", *flags
    ).stderr
    assert "cannot open 'in \"1\".txt'" in forsyde.refuse("run", "m.mlir")
    forsyde.write('in "1".txt', "1\n-2\n")
    assert "ran 2 ticks" in forsyde("run", "m.mlir").stderr
    output = forsyde.folder / "out.txt"
    assert output.read_text() == "3.14159265359\n-6.28318530718\n"
    forsyde.write('in "1".txt', "1\nnone\n3\n")
    assert (
        "process 'scaler1.scale1', tick 1: it is strict, but port 'in0' got an absent"
        in forsyde("run", "m.mlir", status=1).stderr
    )
    assert output.read_text() == "3.14159265359\n"


def test_instances_of_a_library_are_independent(forsyde):
    m = Export("log", "sy").leaf("log1", "scomb", 1, 1, _func="log_func")
    m.expose("x", "log1.in0").expose("y", "log1.out0")
    forsyde.write(
        "log.hpp",
        PROLOGUE + "std::vector<int> seen = {100};\n"
        "void log_func(int &y, const int &x) {\n"
        "  seen.push_back(x);\n"
        "  y = seen[seen.size() - 2];\n"
        "  if (x == 0) sc_stop();\n"
        "}\n",
    )
    forsyde("compile", forsyde.write("log.xml", m), "--target=cpu", "-o", "liblog.so")
    library = ctypes.CDLL(str(forsyde.folder / "liblog.so"))
    first, second = ctypes.c_void_p(), ctypes.c_void_p()
    for model in first, second:
        assert library.log_create(ctypes.byref(model), None) == 0

    def run(model, *tokens):
        x, y = ((ctypes.c_int * len(tokens))(*values) for values in (tokens, ()))
        return library.log_run(model, ctypes.c_int64(len(tokens)), x, y), list(y)

    assert run(first, 1, 2) == (0, [100, 1])
    assert run(second, 7) == (0, [100])
    status, y = run(first, 3, 0, 5)
    assert status != 0 and y[:2] == [2, 3]
    assert library.log_reset(first) == 0
    assert run(first, 4) == (0, [100])
    assert run(second, 8) == (0, [7])
    for model in first, second:
        library.log_destroy(model)
