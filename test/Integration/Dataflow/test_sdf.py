"""SDF models and f2cc's XML, from their files to their results."""

import re

import numpy as np
from dataflow import Export
from harness import make_noise

RESAMPLER = """
#include <forsyde.hpp>
using Samples = std::vector<float>;
using One = std::tuple<Samples>;
void up_func(One &out, const One &in) {
  std::get<0>(out)[0] = std::get<0>(in)[0];
  std::get<0>(out)[1] = -std::get<0>(in)[0] / 2;
}
void mix_func(One &out, const std::tuple<Samples, Samples> &in) {
  const auto &[x, old] = in;
  for (int k = 0; k < 2; ++k)
    std::get<0>(out)[k] = x[k] + x[k + 1] + old[k] / 2;
}
void down_func(Samples &out, const Samples &in) { out[0] = in[0] - in[2]; }
"""


def write_resampler(forsyde):
    """Its rates are swapped, which only the file of the component shows."""
    loop = Export("loop", type="float").comb_mn("mix", [3, 2], [2], swapped=True)
    loop.leaf("echo", "delayn", 1, 1, init_val=1.5, n=2)
    loop.connect("mix", "echo", "mix.in1")
    forsyde.write("loop.xml", loop.expose("in0", "mix.in0").expose("out0", "mix.out0"))
    top = Export(type="float").comb_mn("up", [1], [2], swapped=True)
    top.composite("loop1", "loop").leaf("late", "delay", 1, 1, init_val=4)
    top.comb("down", [3], 1).connect("up", "loop1", "late", "down")
    forsyde.write("resampler.hpp", RESAMPLER)
    return forsyde.write("top.xml", top.expose("x", "up.in0").expose("y", "down.out0"))


def test_resampler(forsyde, run):
    x = make_noise((50, 9))
    y = run(write_resampler(forsyde), {"x": x}, ["y"])["y"]
    mixed = [np.float32([1.5, 1.5])]
    for three in np.stack([x, -x / 2], axis=2).reshape(-1, 3):
        mixed.append(three[:2] + three[1:] + mixed[-1] / 2)
    late = np.concatenate([np.float32([4]), *mixed[1:]])[:-1].reshape(50, 4, 3)
    np.testing.assert_array_equal(y, late[..., 0] - late[..., 2])


def test_explain(forsyde):
    report = re.sub(" +", " ", forsyde("explain", write_resampler(forsyde)).stdout)
    for line in [
        " 9 up: as lanes",
        " 6 loop1.mix: in order, on a cycle",
        " 12 late: as wiring",
        " 4 down: as lanes",
        "A cycle runs as 6 x (2 loop1.echo, 1 loop1.mix).",
        " 18 0 72 B up -> loop1.mix.in1",
        " 12 2 56 B loop1.mix -> loop1.echo",
        " 4 0 16 B down -> y",
    ]:
        assert line in report.splitlines()
    assert not re.search("No output depends|x: as|x -> x", report)
    assert re.search(r"processes down\n place GPU\n lanes 4\n", report)


def test_large_rates(forsyde):
    """A running sum, of which every millionth is kept. Only the balance of the
    two branches shows that the rates of `last` are swapped."""
    rate = 1_000_003
    top = Export(type="long int").comb("add", [1, 1], 1).comb("twice", [1], 1)
    top.leaf("sum", "delay", 1, 1, init_val=0).connect("twice", "add", "sum", "add.in1")
    top.comb_mn("last", [rate], [1], swapped=True).comb("less", [1, rate], 1)
    top.connect("add", "last", "less").connect("twice", "less.in1")
    forsyde.write(
        "sums.hpp",
        """#include <forsyde.hpp>
        using V = std::vector<long>;
        void twice_func(V &y, const V &x) { y[0] = 2 * x[0]; }
        void add_func(V &y, const V &a, const V &b) { y[0] = a[0] + b[0]; }
        void less_func(V &y, const V &a, const V &b) { y[0] = a[0] - b[0]; }
        void last_func(std::tuple<V> &y, const std::tuple<V> &x) {
          std::get<0>(y)[0] = std::get<0>(x).back();
        }""",
    )
    top.expose("x", "twice.in0").expose("y", "less.out0")
    x = make_noise((2, rate), np.int16).astype(np.int64)
    y = forsyde.run(forsyde.write("top.xml", top), {"x": x}, ["y"])["y"]
    np.testing.assert_array_equal(y, 2 * (x.sum(axis=1).cumsum() - x[:, 0]))
    assert "taking 'itoks' and 'otoks' as swapped" in forsyde.stderr


BENCH = """
#include <forsyde.hpp>
using V = std::vector<int>;
using Pair = std::tuple<V, V>;
using Words = std::vector<std::string>;
void parse_func(int &y, const std::string &line) { y = std::stoi(line); }
void format_func(std::string &line, const Pair &x) {
  std::stringstream text;
  text << x;
  line = text.str();
}
void sort_func(std::vector<Pair> &y, const V &x) {
  y[0] = {{std::min(x[0], x[1])}, {std::max(x[0], x[1]), 0}};
}
void spell_func(Words &y, const V &x) { y[0] += char('a' + x[0]); }
void count_func(int &y, const int &x) {
  if (x == 250)
    sc_core::wait();
  y = x + 1;
}
void add_func(V &y, const V &a, const V &b) { y[0] = a[0] + b[0]; }
void word_func(const std::string &x) { std::cout << "word " << x << "\\n"; }
void high_func(int x) { std::cout << "high " << x << "\\n"; }
void echo_func(int x) { std::cout << "echo " << x << "\\n"; }
void byte_func(unsigned char x) { std::cout << "byte " << +x << "\\n"; }
"""


def test_constructors(forsyde):
    pair = ["St5tupleIJSt6vectorIiSaIiEES2_EE"]
    word = ["NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"]
    top = Export()

    def show(name, source, types=1):
        top.leaf(name, "sink", types, 0, _func=f"{name}_func").connect(source, name)

    top.leaf("parse", "file_source", 0, 1, _func="parse_func", file_name="in.txt")
    top.leaf("copy", "fanout", 1, 1).connect("parse", "copy")
    # A cycle of delays alone repeats their tokens.
    top.leaf("p", "delay", 1, 1, init_val=8).leaf("q", "delay", 1, 1, init_val=9)
    top.leaf("zip", "zip", 2, pair, i1toks=2, i2toks=1).connect("copy", "zip")
    top.connect("p", "q", "p", "zip.in1")
    top.leaf("save", "file_sink", pair, 0, _func="format_func", file_name="out.txt")
    top.connect("zip", "save")

    top.comb("sort", [2], 1, outputs=pair).comb("spell", [1], 1, outputs=word)
    top.leaf("unzip", "unzip", pair, 2, o1toks=1, o2toks=2)
    top.leaf("first", "delay", word, word, init_val="start")
    top.connect("copy", "sort", "unzip", "spell", "first")
    show("word", "first", word)
    show("high", "unzip.out1")

    top.leaf("count", "source", 0, 1, _func="count_func", init_val=1, take=0)
    top.comb("add", [1, 1], 1).leaf("line", "delayn", 1, 1, init_val=5, n=100)
    top.connect("count", "add", "line", "add.in1")
    show("echo", "add")

    top.leaf("raw", "vsource", 0, ["h"], in_vec="RAW")
    show("byte", "raw", ["h"])

    forsyde.write("bench.hpp", BENCH)
    forsyde.write("in.txt", "3\n1\n4\n2\n0\n5\n7\n")
    forsyde.write("top.xml", str(top).encode().replace(b"RAW", b"[\x01, \n, \xfe]"))
    lines = [line.split() for line in forsyde("run", "top.xml").stdout.splitlines()]

    def printed(name):
        return [token for sink, token in lines if sink == name]

    assert printed("word") == ["start", "b", "bc", "bca"]
    assert printed("high") == ["3", "0", "4", "0", "5", "0"]
    assert printed("byte") == ["1", "10", "254"]
    echoes = [5 + sum(range(k, 0, -100)) for k in range(1, 251)]
    assert printed("echo") == list(map(str, echoes))
    saved = (forsyde.folder / "out.txt").read_text()
    assert saved == "([3, 1], [8])\n([4, 2], [9])\n([0, 5], [8])\n"


F2CC_FUNCTION = """
#include <forsyde.hpp>
using namespace ForSyDe::SY;
void minus_func(abst_ext<int> &out, const abst_ext<int> &a, const abst_ext<int> &b) {
  int x = a.from_abst_ext(0);
  int y = b.from_abst_ext(0);
  int z;
#pragma ForSyDe begin minus_func
  z = x - y;
#pragma ForSyDe end
  out = abst_ext<int>(z);
}
"""


def test_f2cc(forsyde):
    """y = (a - the last a, a - b), where the names of ports order the operands."""
    pair = "std::array<int>"
    top = Export(moc="sy").leaf("split", "UnzipX", [pair], 2)
    top.leaf("join", "zipx", 2, [pair]).leaf("copy", "fanout", 1, 3)
    top.leaf("last", "delay", 1, 1, start=10)
    for name in "change", "gap":
        top.leaf(name, "comb2", 2, 1, _func="minus_func")
    top.connect("split", "copy", "last", "change", "join")
    top.connect("copy.out1", "change.in1").connect("copy.out2", "gap.in1")
    top.connect("split.out1", "gap", "join.in1")
    top.expose("x", "split.in0", pair).expose("y", "join.out0", pair)
    text = (
        str(top).replace('"in0"', '"in2"').replace('type="int"', 'type="int" size="4"')
    )
    text = text.replace('&gt;"', '&gt;" size="8"')
    forsyde.write("top.xml", re.sub("<process_constructor", r'\g<0> cost="3"', text))
    forsyde.write("minus_func.hpp", F2CC_FUNCTION)
    y = forsyde.run("top.xml", {"x": np.int32([[1, 5], [7, 3], [4, 4]])}, ["y"])["y"]
    assert y.tolist() == [[-9, -4], [6, 4], [-3, 0]]


def test_too_many_tokens(forsyde):
    top = (
        Export().leaf("one", "constant", 0, 1, init_val=1, take=1).comb("more", [1], 2)
    )
    top.leaf("drop", "sink", 1, 0, _func="drop_func").connect("one", "more", "drop")
    forsyde.write(
        "more.hpp",
        """#include <vector>
        void more_func(std::vector<int> &y, const std::vector<int> &x) {
          y.push_back(x[0]);
        }
        void drop_func(int) {}""",
    )
    errors = forsyde.refuse("run", forsyde.write("top.xml", top))
    assert "process 'more', tick 0: its function left 3 tokens" in errors
