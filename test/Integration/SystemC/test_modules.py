"""Functions and values come from the constructors of modules.

EXPECTED is what ForSyDe-SystemC's simulator prints.
"""

import re

from Dataflow.dataflow import Export

PROLOGUE = "#pragma once\n#include <forsyde.hpp>\nusing namespace ForSyDe;\n"
MODULES = r"""
struct Pair { int a, b; };
inline std::ostream &operator<<(std::ostream &os, const Pair &) { return os; }
inline void count_func(double &y, const double &x) { y = x + 1; }
inline void twice_func(double &y, const double &x) { y = -1000; }
inline void really(double &y, const double &x) { y = 2 * x; }
inline void add_to(double &y, const double &x, double c) { y = x + c; }
template <int N, int M> void times(double &y, const double &x) { y = N * x + M; }
inline Pair make_pair_of(int n) {
  Pair p{0, 0};
  for (int i = 1; i <= n; ++i) p.a += i, p.b -= 1;
  return p;
}
struct Running {
  double sum = 0;
  void operator()(double &y, const double &x) { y = sum += x; }
};
void half(double &y, const double &x) { y = -1000; }

namespace dsp {
inline void half(double &y, const double &x) { y = x / 2; }
SC_MODULE(stage) {
  SY::in_port<double> x;
  SY::out_port<double> y;
  SY::signal<double> s, t;
  double gain;
  stage(sc_module_name, double gain, double start = 1.0 / 3) : gain(gain) {
    SY::make_scomb("scale1",
                   [this](double &y, const double &x) { y = this->gain * x; }, s, x);
    SY::make_scomb("half1", half, t, s);
    SY::make_sdelay("lag1", start, y, t);
  }
};
} // namespace dsp

struct offset : SY::scomb<double, double> {
  offset(sc_module_name name, double c)
      : SY::scomb<double, double>(name,
                                  [c](double &y, const double &x) { y = x + c; }) {}
};

template <int N> struct lifter : sc_module {
  SY::in_port<double> x;
  SY::out_port<double> y;
  static void lift(double &y, const double &x) { y = x + N; }
  SC_CTOR(lifter) { SY::make_scomb("lift1", lift, y, x); }
};

SC_MODULE(top) {
  SY::signal<double> s[14];
  SY::signal<Pair> p, q;
  Pair first;
  typedef SY::scomb<double, double> Map;
  SC_CTOR(top) {
    using namespace std::placeholders;
    SY::make_ssource("count1", count_func, 0.1 + 1e-9, 6, s[0]);
#ifdef OTHER
    SY::make_scomb("twice1", twice_func, s[1], s[0]);
#else
    SY::make_scomb("twice1", really, s[1], s[0]);
#endif
    auto *m = new Map("times1", times<3, 1>);
    m->iport1(s[1]);
    m->oport1(s[2]);
    std::vector<double> taps = {1.5, 2.5};
    taps.push_back(0.25);
    for (int i = 0; i < 3; i++) {
      double tap = taps[i];
      auto weigh = [=](double &y, const double &x) { y = tap * x + i; };
      if (i == 0) SY::make_scomb("tap" + std::to_string(i), weigh, s[3], s[2]);
      else SY::make_scomb("tap" + std::to_string(i), weigh, s[3 + i], s[2 + i]);
    }
    SY::make_scomb("bound1", std::bind(add_to, _1, _2, taps[0]), s[6], s[5]);
    SY::make_scomb("sum1", Running(), s[7], s[6]);
    int n = 5, step = 2;
    SY::make_scomb("clock1",
                   [n, step](double &y, const double &x) mutable {
                     y = x + (n += step);
                   }, s[8], s[7]);
    auto a = new dsp::stage("stage1", 3, std::sqrt(2.0));
    auto b = new dsp::stage("stage2", step + 5);
    a->x(s[8]), a->y(s[9]), b->x(s[9]), b->y(s[10]);
    auto o = new offset("offset1", 0.125);
    o->iport1(s[10]), o->oport1(s[11]);
    auto w = new lifter<7>("raise1");
    w->x(s[11]), w->y(s[12]);
    first = make_pair_of(n);
    first.b *= 2;
    SY::make_sconstant("pairs1", make_pair_of(3), 6, p);
    SY::make_sdelay("late1", first, q, p);
    first.a = 0;
    auto mix = [](double &y, const double &x, const Pair &p) {
      y = x + 100 * p.a + p.b;
    };
    SY::make_scomb2("mix1", mix, s[13], s[12], q);
    SY::make_ssink("printer", [](const double &x) { printf("%.17g\n", x); }, s[13]);
  }
};
"""
EXPECTED = [
    *(1497.4583333333333, 609.07474746830587, 668.43750002953129, 736.03125005906247),
    *(833.15625008859365, 959.81250011812494, 1116.0000001476562),
]


def chain(model, *names):
    """Adds a `scomb` for each, with the function that the exporter guesses."""
    for name in names:
        model.leaf(name, "scomb", 1, 1, _func=name.rstrip("0123456789") + "_func")
    return model.connect(*names)


def write_modules(forsyde):
    stage = chain(Export("stage", "sy", "double"), "scale1", "half1")
    stage.leaf("lag1", "sdelay", 1, 1, init_val=0.333333).connect("half1", "lag1")
    stage.expose("in0", "scale1.in0").expose("out0", "lag1.out0")
    forsyde.write("stage.xml", stage)
    lifter = chain(Export("raise", "sy", "double"), "lift1")
    lifter.expose("in0", "lift1.in0").expose("out0", "lift1.out0")
    forsyde.write("raise.xml", lifter)

    m = Export(moc="sy", type="double")
    m.leaf("count1", "ssource", 0, 1, _func="count_func", init_val=0.1, take=6)
    chain(m, "twice1", "times1", "tap0", "tap1", "tap2", "bound1", "sum1", "clock1")
    chain(m, "offset1").composite("raise1", "raise")
    m.composite("stage1", "stage").composite("stage2", "stage")
    m.leaf("pairs1", "sconstant", 0, ["4Pair"], init_val="", take=6)
    m.leaf("late1", "sdelay", ["4Pair"], ["4Pair"], init_val="")
    m.leaf("mix1", "scomb2", [None, "4Pair"], 1, _func="mix_func")
    m.leaf("printer", "ssink", 1, 0, _func="printer_func")
    m.connect("count1", "twice1").connect("pairs1", "late1", "mix1.in1")
    m.connect("clock1", "stage1", "stage2", "offset1", "raise1", "mix1", "printer")
    forsyde.write("top.hpp", PROLOGUE + MODULES)
    return forsyde.write("top.xml", m)


def test_arguments(forsyde):
    result = forsyde("run", write_modules(forsyde), "--target=cpu")
    assert list(map(float, result.stdout.split())) == EXPECTED
    # Captured numbers are constants, so those lambdas stay pure.
    ordered = re.findall(r"remark: function '(\w+)", result.stderr)
    assert set(ordered) <= {"std", "Running", "clock1"}


def test_arguments_in_emitted_source(forsyde):
    forsyde("compile", write_modules(forsyde), "--emit=c", "-o", "out.cpp")
    main = """int main() {
      top_model *model;
      return top_create(&model, nullptr) || top_run(model, 7);
    }"""
    forsyde.write("out.cpp", (forsyde.folder / "out.cpp").read_text() + main)
    forsyde.execute("c++", "-std=gnu++17", "out.cpp", "-pthread", "-o", "program")
    assert list(map(float, forsyde.execute("./program").stdout.split())) == EXPECTED


UNUSABLE = """
struct Box { int n; };
inline std::ostream &operator<<(std::ostream &os, const Box &) { return os; }
int made;
inline Box next_box() { return {++made}; }
inline void up(int &y, const int &x) { y = x + 1; }
inline void down(int &y, const int &x) { y = x - 1; }
#define STAGE(i) SY::make_scomb(("stage" #i "_bump"), up, s[i + 1], s[i]);
SC_MODULE(top) {
  SY::signal<int> s[9];
  SY::signal<Box> boxes[2];
  SY::signal<double> reals;
  int level = 3;
  int get() { return level; }
  void end_of_elaboration() { level = 4; }
  SC_CTOR(top) {
    STAGE(0) STAGE(1) STAGE(2)
    if (getenv("UP")) SY::make_scomb("either", up, s[4], s[3]);
    else SY::make_scomb("either", down, s[4], s[3]);
    SY::make_scomb("method", [this](int &y, const int &) { y = get(); }, s[5], s[4]);
    SY::make_scomb("member", [this](int &y, const int &) { y = level; }, s[6], s[5]);
    SY::make_sconstant("counted", next_box(), 1, boxes[0]);
    SY::make_sconstant("drawn", Box{rand()}, 1, boxes[1]);
    SY::make_sconstant("edited", 2.0 / 3, 1, reals);
  }
};
"""


def test_arguments_that_cannot_be_used(forsyde):
    stages = [f"stage{k}_bump" for k in range(3)]
    m = chain(Export(moc="sy"), *stages, "either", "method", "member")
    m.expose("x", "stage0_bump.in0").expose("y", "member.out0")
    values = ("counted", "3Box", ""), ("drawn", "3Box", ""), ("edited", "double", 1 / 3)
    for name, type, value in values:
        m.leaf(name, "sconstant", 0, [type], init_val=f"{value:.6}", take=0)
        m.expose(name, f"{name}.out0", type)
    forsyde.write("top.hpp", PROLOGUE + UNUSABLE)
    command = "run", forsyde.write("top.xml", m), "--target=cpu"

    def refuse(*flags):
        message = forsyde.refuse(*command, *flags)
        processes = re.findall(r"top.xml:\d+:\d+: error: process '(\w+)'", message)
        return message, processes

    message, processes = refuse()
    assert processes == ["stage0_bump", "method", "member"]
    assert "for stage1_bump, stage2_bump; in a flag, 'stage*_bump' names" in message
    assert "it needs 'get' of its module" in message
    assert "other code may change the member 'level'" in message

    values = ["--initial=*n*={5}", "--initial=edited=std::pow(2, 3)"]
    message, processes = refuse("--bind=stage*=up", "--bind=me*=up", *values)
    assert processes == ["either"]
    assert "it needs 'getenv', which only a running model has" in message

    # A name wins over a pattern, and a longer pattern over a shorter one.
    binds = ["--bind=*=down", "--bind=stage?_*=up", "--bind=stage1_bump=down"]
    message, processes = refuse(*binds)
    assert processes == ["counted", "drawn", "edited"]
    assert "'made' may be set while the network is built" in message
    assert "it needs 'rand', which only a running model has" in message
    assert "it does not print as the XML has it" in message

    forsyde.write("x.csv", "10\n")
    for name in "y", "counted", "drawn", "edited":
        values += "-o", f"{name}={name}.csv"
    forsyde(*command, *binds, *values, "-i", "x=x.csv")
    for name, value in ("y", 8), ("drawn", 5), ("edited", 8):
        assert float((forsyde.folder / f"{name}.csv").read_text().split()[-1]) == value


SUCCESSOR = """
inline void grow(int &y, const int &x) { y = x + 1; }
inline void both(std::tuple<int> &y, const std::tuple<int> &x) {
  std::get<0>(y) = 3 * std::get<0>(x);
}
std::vector<int> factors = {10};
template <std::vector<int> &by> void scale(int &y, const int &x) { y = by[0] * x; }
FORSYDE_COMPOSITE(inner), public SY::mn_composite<inner> {
  SY::in_port<int> x;
  SY::out_port<int> y;
  SC_CTOR(inner) { add_scombMN(*this, "triple1", both, outs(y), ins(x)); }
};
struct top : ForSyDe::composite {
  SY::signal<int> a, b, c;
  top(sc_module_name name) : composite(name) {
    add(new SY::ssource("count1", grow, 1, 3))(a);
    auto &part = add(new inner("inner1"));
    part.x(a);
    part.y(b);
    add(new SY::scomb("scale1", scale<factors>))(c, b);
    add(new SY::ssink("show1", [](const int &x) { std::cout << x << '\\n'; }))(c);
  }
};
int sc_main(int, char **) { top t("top1"); sc_start(); return 0; }
"""


def test_successor_in_one_source_file(forsyde):
    inner = Export("inner", "sy").leaf("triple1", "scombMN", 1, 1, _func="triple_func")
    inner.expose("in0", "triple1.in0").expose("out0", "triple1.out0")
    forsyde.write("inner.xml", inner)
    m = chain(Export(moc="sy"), "scale1").composite("inner1", "inner")
    m.leaf("count1", "ssource", 0, 1, _func="count_func", init_val=1, take=3)
    m.leaf("show1", "ssink", 1, 0, _func="show_func")
    forsyde.write("top.xml", m.connect("count1", "inner1", "scale1", "show1"))
    forsyde.write("main.cpp", PROLOGUE + SUCCESSOR)
    printed = forsyde("run", "top.xml", "--target=cpu").stdout
    assert printed.split() == ["30", "60", "90"]
