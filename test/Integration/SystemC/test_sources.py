"""A model's files compile as they are.

The expected numbers are those of the same files under `g++ -fpermissive`.
"""

import re

import pytest
from Dataflow.dataflow import Export

PROLOGUE = "#pragma once\n#include <forsyde.hpp>\nusing namespace ForSyDe;\n"


def write(forsyde, files, type="int"):
    m = Export(moc="sy").leaf("step1", "scomb", 1, [type], _func="step_func")
    forsyde.write("top.xml", m.expose("x", "step1.in0").expose("y", "step1.out0", type))
    forsyde.write("x.csv", "1\n2\n")
    for name, text in files.items():
        (forsyde.folder / name).parent.mkdir(exist_ok=True)
        forsyde.write(name, text)
    return "run", "top.xml", "--target=cpu", "-i", "x=x.csv"


def get_numbers(result):
    return list(map(int, re.findall(r"-?\d+", result.stdout)))


HELPERS = {
    "top.hpp": PROLOGUE
    + """
#include "lib/steps.h"
void step_func(std::array<int, 4> &y, const int &x) {
  y = {scale(x), shift(x), plain(x), Counter(x).next()};
}
SC_MODULE(top) {
  SC_CTOR(top) {
#ifdef PREPARE
    prepare();
#endif
    amount = 1;
  }
};
""",
    "lib/steps.h": """
int scale(int), shift(int);
static int amount;
extern "C" int plain(int);
extern "C" void prepare();
struct Counter { Counter(int); virtual int next(); int n; };
""",
    "lib/scale.cpp": """
#include <vector>
static std::vector<int> amount = {3};
struct Counter { Counter(int); virtual int next(); int n; };
Counter::Counter(int n) : n(n) {}
int Counter::next() { return ++n; }
int scale(int x) { return x * amount[0]; }
""",
    # The header declares this one as C++, and the next is no C++ at all.
    "lib/shift.c": "static int amount = 100;\nint shift(int x) { return x + amount; }",
    "lib/plain.c": """
int calls;
static int new = 7;
void prepare(void) { new = 8; }
int plain(x) { ++calls; return x * new + sizeof('a') + deeper(); }
""",
    "lib/deeper.c": "int calls;\nint deeper(void) { return 1000 * calls; }",
    "lib/unused.cpp": "#include <nowhere.h>\nint other() { return scale(; }",
}


def test_source_files(forsyde):
    command = write(forsyde, HELPERS, "std::array<int, 4>")
    assert get_numbers(forsyde(*command)) == [3, 101, 1011, 2, 6, 102, 2018, 3]

    message = forsyde.refuse(*command, "-DPREPARE")
    assert re.search(r"plain.c:3:12: error: 'new' may be set while the", message)
    forsyde.write("lib/again.c", "int deeper(void) { return 0; }")
    assert re.search("both '.*again.c' and '.*deeper.c'", forsyde.refuse(*command))
    (forsyde.folder / "lib/scale.cpp").unlink()
    (forsyde.folder / "lib/again.c").unlink()
    assert "is declared but never defined" in forsyde.refuse(*command)


PERMISSIVE = """
enum Mode { Slow, Fast };
struct Gauge {
  int Gauge::read() { return level; }
  int level;
};
int first(int *values) { return values[0]; }
int pick(Mode mode, char *text) { return mode + text[0]; }
int *strip(const int *pointer) { return pointer; }
int forgetful(int *out) { *out = 9; }
#define LAST(list) first(&list[1])
template <class T> struct Base { T base(T x) { return 4 * x; } };
template <class T> struct Derived : Base<T> { T get() { return base(T(1)); } };
int table[] = {10, 20, 30};
unsigned addresses[] = {0, (unsigned)table};

void step_func(std::array<int, 8> &y, const int &x) {
  const int pair[] = {x, 2 * x};
  const Gauge gauge = {x + 1};
  const unsigned char text[] = "A";
  int *heap = malloc(sizeof(int)), *same;
  same = pair;
  Mode mode = x & 1;
  forgetful(heap);
  y = {first(pair), LAST(pair), *strip(same), pick(x & 1, text) + mode, gauge.read(),
       *heap, Derived<int>().get(), ((int *)addresses[1])[x]};
  free(heap);
}
"""


def test_permissive(forsyde):
    command = write(forsyde, {"top.hpp": PROLOGUE + PERMISSIVE}, "std::array<int, 8>")
    assert get_numbers(forsyde(*command)) == [
        *(1, 2, 1, 67, 2, 9, 4, 20),
        *(2, 4, 2, 65, 3, 9, 4, 30),
    ]


SPOILER = """
using Row = std::array<int, 20000>;
void spoil(int *row) { for (int i = 0; i < 20000; ++i) row[i] *= 10; }
void fill_func(Row &y, const int &x) { y.fill(x); }
void spoil_func(Row &y, const Row &x) { spoil((int *)x.data()); y = x; puts(""); }
void add_func(int &y, const Row &a, const Row &b) { y = a[5] + b[5]; }
"""


def test_input_that_has_lost_its_const(forsyde):
    command = write(forsyde, {"top.hpp": PROLOGUE + SPOILER})
    row = "std::array<int, 20000>"
    m = Export(moc="sy").leaf("fill1", "scomb", 1, [row], _func="fill_func")
    m.leaf("spoil1", "scomb", [row], [row], _func="spoil_func")
    m.leaf("add1", "scomb2", [row, row], 1, _func="add_func")
    m.connect("fill1", "spoil1", "add1").connect("fill1", "add1.in1")
    forsyde.write("top.xml", m.expose("x", "fill1.in0").expose("y", "add1.out0"))
    assert get_numbers(forsyde(*command)) == [11, 22]


DIGITAL = """
const sc_time period(20, SC_MS);
int bias = 5;
int stamp() { return sc_time_stamp().value(); }
typedef sc_dt::sc_uint<4> Nibble;
int clip(Nibble x) { return x; }
int fit(int x) { return x; }
int fit(flaot x) { return 2 * x; }
void step_func(int &y, const int &x) {
  y = x / (2 * period).to_seconds() + bias;
#if USE == 1
  y += stamp();
#elif USE == 2
  y = clip(y);
#elif USE == 4
  y = fit(1.5f);
#elif USE == 5
#include "settings.h"
#endif
}
SC_MODULE(digital) {
  sc_signal<bool> clock;
  SC_CTOR(digital) { SY::make_scomb("step1", step_func, y, x); }
};
"""
BENCH = """
#include <systemc-ams>
#include "digital.hpp"
sub_signal ramp(CTTYPE slope) { return {SC_ZERO_TIME, period, slope}; }
double measure() { return ramp(1)(period); }
double measured = measure();
template <class T> T later(T x) { return x.missing; }
void halve_func(CTTYPE &y, const CTTYPE &x) {
  y = later(x) / 2;
#if USE == 3
  bias = 6;
#endif
}
struct probe : SY::sy_process { CT::scale gain; void exec() { step(); } };
namespace analogue {
SCA_TDF_MODULE(filter) { sca_tdf::sca_in<double> in; };
SC_MODULE(bench) { CT::in_port in; DDE::filter<double> *lowpass; };
}
"""


def write_mixed(forsyde, type="int"):
    return write(forsyde, {"digital.hpp": PROLOGUE + DIGITAL, "bench.hpp": BENCH}, type)


def test_part_of_a_mixed_model(forsyde):
    result = forsyde(*write_mixed(forsyde))
    assert get_numbers(result) == [30, 55]
    assert "warning" not in result.stderr


@pytest.mark.parametrize(
    ("use", "error"),
    [
        (1, "digital.hpp:7:22: error: SystemC's 'sc_time_stamp' is not supported"),
        (2, "digital.hpp:8:16: error: SystemC's 'sc_uint' is not supported"),
        (3, "digital.hpp:6:5: error: 'bias' may be set while the network is built"),
        (4, "digital.hpp:11:9: error: unknown type name 'flaot'"),
        (5, "error: 'settings.h' file not found"),
    ],
)
def test_what_a_part_cannot_use(forsyde, use, error):
    message = forsyde.refuse(*write_mixed(forsyde), f"-DUSE={use}")
    assert error in message
    assert "sub_signal" not in message
    assert use == 4 or "systemc-ams" not in message


TOKENS = """
using namespace std;
extern "C" STRUCT(Level, int height, width;) { os << obj.height; };
UNION(Bits, int i; float f;) {}
typedef tuple<array<short, 2>, short> Row;
TYPEDEF(Halves, token_tuple<Level, Row>) {}
DEFINE_TYPE(token_tuple<int, int>);
void split_func(tokens<Halves> &y, const tokens<int> &x) {
  y = init<Level, Row>(1, {1, 1});
  get<0, 0>(y) = {10 * get<0>(x), get<1>(x)};
  short *row = &get<0, 1, 0, 0>(y);
  row[1] = -x[0];
  get<1>(get<0, 1, 0>(y)) = 7;
}
void show_func(const Halves &h) {
  cout << get<0, 0>(h) << ' ' << get<0>(h).width << ' ' << get<1, 0, 0, 1>(h) << ' '
       << get<1, 0, 1>(h) << '\\n';
}
"""


def test_branch_of_2016(forsyde):
    # GCC 4 wrote II where later ones write IJ.
    parts = ["Level", "St5tupleIISt5arrayIsLm2EEsEE"]
    m = Export().leaf("list1", "vsource", 0, 1, in_vec=[1, 2, 3, 4])
    m.comb("split", [2], 1, outputs=["Halves"])
    m.leaf("apart1", "unzip", ["Halves"], parts, o1toks=1, o2toks=1)
    m.leaf("together1", "zipN", parts, ["Halves"], itoks=[1, 1])
    m.leaf("show1", "sink", ["Halves"], 0, _func="show_func")
    m.connect("list1", "split", "apart1", "together1", "show1")
    m.connect("apart1.out1", "together1.in1")
    forsyde.write("top.xml", re.sub(r'(<port .*) moc="sdf"', r"\1", str(m)))
    forsyde.write("top.hpp", PROLOGUE + TOKENS)
    result = forsyde("run", "top.xml", "--target=cpu")
    assert get_numbers(result) == [10, 2, -1, 7, 30, 4, -3, 7]
