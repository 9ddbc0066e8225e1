"""What the XML cannot say is refused, until the user states it."""

import re

import pytest
from Dataflow.dataflow import Export

PROLOGUE = "#pragma once\n#include <forsyde.hpp>\nusing namespace ForSyDe;\n"
TYPES = """
struct Point { int x, y; };
struct Nothing {};
enum Mode { Slow, Fast };
SC_MODULE(top) { SC_CTOR(top) { SY::make_sdelay("nearly", 0.9999999, y, x); } };
"""
# By process, the type and the text in the XML.
EXACT = {
    "half": ("float", "0.5"),
    "tenth": ("double", "0.1"),
    "rate": ("float", "44100"),
    "small": ("double", "1e-09"),
    "binary": ("double", "0.015625"),
    "large": ("float", "131072"),
    "zero": ("unsigned char", ""),
    "empty": ("Nothing", "nothing"),
}
# These also have the value that was meant.
INEXACT = {
    "pi": ("double", "3.14159", "3.14159265"),
    "five": ("double", "0.12346", "0.1234604"),
    "nearly": ("double", "1", "0.9999999"),
    "taps": ("std::array<float, 2>", "[0.25, -0.333333]", "[0.25, -1.0f / 3]"),
    "point": ("Point", "(1, 2)", "{1, 2}"),
    "mode": ("Mode", "fast", "Fast"),
    "bytes": ("std::array<char, 2>", "[", "[0, 7]"),
}
SHOW = """
template <class T> void show(const T &a) {
  std::cout.precision(9);
  std::cout << "got " << a << '\\n';
}
template <> void show(const Nothing &) { std::cout << "got nothing\\n"; }
template <> void show(const Point &a) { show(std::pair(a.x, a.y)); }
template <> void show(const unsigned char &a) { show(+a); }
template <> void show(const std::array<char, 2> &a) { show(100 * a[0] + a[1]); }
"""


def test_rounded_and_lost_values(forsyde):
    m, code = Export(moc="sy"), PROLOGUE + TYPES + SHOW
    for name, (type, text, *_) in (EXACT | INEXACT).items():
        m.leaf(name, "sconstant", 0, [type], init_val=text, take=1)
        m.leaf(f"{name}_sink", "ssink", [type], 0, _func=f"show_{name}")
        m.connect(name, f"{name}_sink")
        code += f"void show_{name}(const {type} &a) {{ show(a); }}\n"
    forsyde.write("top.hpp", code)
    message = forsyde.refuse("run", forsyde.write("top.xml", m))
    refused = re.findall(r"top.xml:\d+:\d+: error: .* --initial (\w+)=VALUE", message)
    assert sorted(refused) == sorted(INEXACT)

    flags = [f"--initial={name}={value}" for name, (*_, value) in INEXACT.items()]
    printed = forsyde("run", "top.xml", "--target=cpu", *flags).stdout
    expected = (
        "0.5;0.1;44100;1e-09;0.015625;131072;0;nothing;"
        "3.14159265;0.1234604;0.9999999;[0.25, -0.333333343];(1, 2);1;7"
    )
    assert sorted(re.findall("got (.*)", printed)) == sorted(expected.split(";"))


VARIABLES = """
int assigned, by_helper, by_reference, by_pointer, in_main, elsewhere, streamed;
int overwritten = 1;
int table[2], aliased[2];
std::vector<int> grown, looped(2);
struct { int gain; } settings;
int &option() { static int inner; return inner; }
void prepare() { by_helper = 3; }
void prepare_all() { prepare(); }
void load(int &value) { value = 3; }

int field, local, member, parameter, cleared, total, same = 3, only_read = 2, zero{};
std::vector<int> taps = {1, 2};
const int constant[2] = {1, 2};
int twice(int value) { return 2 * value; }
void keep(int x) { field = local = member = parameter = cleared = total += x; }

void use_func(int &y, const int &x) {
  keep(x);
  y = field + local + member + parameter + cleared + total + same + only_read +
      zero + taps[1] + constant[1];
#ifdef ALL
  y += assigned + by_helper + by_reference + by_pointer + in_main + elsewhere +
       streamed + overwritten + table[1] + aliased[1] + grown[0] + looped[0] +
       settings.gain + option();
#endif
}

SC_MODULE(top) {
  int member;
  struct { int field; } own;
  top(sc_module_name, int parameter) : member(1) {
    { int assigned = 0; }
    if (parameter > overwritten) overwritten *= 2;
    assigned = 3;
    prepare_all();
    load(by_reference);
    sscanf("3", "%d", &by_pointer);
    std::cin >> streamed;
    for (int i = 0; i < 2; ++i) table[i] = i;
    int *p = aliased;
    grown.push_back(3);
    for (auto &it : looped) it = 3;
    settings.gain = option() = 3;

    own.field = member = parameter = 3;
    int local = 2;
    ++local;
    cleared = 0;
    same = 3;
    for (size_t i = 0; i < taps.size(); ++i)
      SY::make_sconstant("tap", taps[i] * twice(only_read), 0, x);
    std::cout << taps << twice(only_read) << std::max(only_read, taps.at(0));
    SY::make_ssink("sum", [](const int &x) { total += x; }, x);
    std::reverse_copy(constant, constant + 2, p);
  }
  void end_of_simulation() { total /= 2; }
};
int sc_main(int, char **argv) {
  in_main = atoi(argv[1]);
  sc_start();
  total = -total;
}
"""


def test_variables_that_other_code_sets(forsyde):
    m = Export(moc="sy").leaf("use1", "scomb", 1, 1, _func="use_func")
    forsyde.write("top.xml", m.expose("x", "use1.in0").expose("y", "use1.out0"))
    forsyde.write("top.hpp", PROLOGUE + VARIABLES)
    forsyde.write("x.csv", "1\n10\n")
    message = forsyde.refuse("run", "top.xml", "-i", "x=x.csv", "-DALL")
    assert set(re.findall(r"top.hpp:\d+:\d+: error: '(\w+)' may be set", message)) == {
        *("assigned", "by_helper", "by_reference", "by_pointer", "in_main", "streamed"),
        *("overwritten", "table", "aliased", "grown", "looped", "settings", "inner"),
    }
    assert re.findall(r"error: '(\w+)' is used, but no code", message) == ["elsewhere"]

    result = forsyde("run", "top.xml", "-i", "x=x.csv", "--target=cpu")
    assert result.stdout.split()[-2:] == ["15", "75"]
    assert "warning" not in result.stderr


PART = 'SY::make_sdelay("lag1", 7, y, x);'
PLAIN = f"SC_MODULE(filter) {{ SC_CTOR(filter) {{ {PART} }} }};"
OPEN = f"SC_MODULE(filter) {{ filter(sc_module_name, int n) {{ if (n) {PART} }} }};"
BOTH = 'new filter("stage1"), new filter("stage2");'
COMPUTED = 'for (int i : {1, 2}) { auto n = "stage" + std::to_string(i); f(n); }'


def write_stages(forsyde, modules, body, members=""):
    inner = Export("stage", "sy").leaf("lag1", "sdelay", 1, 1, init_val=7)
    inner.leaf("pass1", "scomb", 1, 1, _func="pass_func").connect("lag1", "pass1")
    inner.expose("in0", "lag1.in0").expose("out0", "pass1.out0")
    top = Export(moc="sy").composite("stage1", "stage").composite("stage2", "stage")
    top.connect("stage1", "stage2")
    forsyde.write("top.xml", top.expose("x", "stage1.in0").expose("y", "stage2.out0"))
    forsyde.write("stage.xml", inner)
    forsyde.write("x.csv", "1\n2\n3\n")
    modules = modules.replace(PART, PART + 'SY::make_scomb("pass1", pass_func, y, x);')
    forsyde.write(
        "top.hpp",
        f"{PROLOGUE}void pass_func(int &y, const int &x) {{ y = x; }}\n{modules}\n"
        f"SC_MODULE(top) {{ {members} SC_CTOR(top) {body} }};\n",
    )
    return "run", "top.xml", "--target=cpu", "-i", "x=x.csv"


@pytest.mark.parametrize(
    ("modules", "body", "members", "reason"),
    [
        (OPEN, f"{{ {COMPUTED} }}", "", "the module 'filter' takes more than a name"),
        (
            "template <int N> " + PLAIN,
            ': a("stage1"), b("stage2") {}',
            "filter<1> a; filter<2> b;",
            "the module 'filter' is a template",
        ),
        (
            PLAIN + PLAIN.replace("filter", "other"),
            '{ new filter("stage1"); other b{"stage2"}; }',
            "",
            "they may be of the modules 'filter' and 'other'",
        ),
        (
            "int made;" + PLAIN.replace(PART, f"++made; {PART}"),
            f"{{ {BOTH} }}",
            "",
            "'filter' may be built differently each time",
        ),
        ("", "{}", "", "no header shows how they were built"),
    ],
)
def test_instances_that_may_differ(forsyde, modules, body, members, reason):
    message = forsyde.refuse(*write_stages(forsyde, modules, body, members))
    assert re.match(r"top.xml:\d+:\d+: error: processes 'stage1' and 'stage2'", message)
    assert reason in message


def test_instances_that_are_known(forsyde):
    def run(*arguments):
        return forsyde(*arguments).stdout.split()[-3:]

    unused = OPEN.replace("filter", "unused")
    command = write_stages(forsyde, PLAIN + unused, f"{{ {BOTH} }}")
    assert run(*command) == ["7", "7", "1"]

    command = write_stages(forsyde, OPEN, f"{{ {BOTH} }}")
    assert run(*command, "--set", "stage.instances=equal") == ["7", "7", "1"]
    values = "--initial=stage1.lag1=5", "--initial=stage2.lag1=6"
    assert run(*command, *values) == ["6", "5", "1"]
    assert "--set stage.instances=equal" in forsyde.refuse(*command, values[0])
    message = forsyde.refuse(*command, "--set", "filter.instances=equal")
    assert "no composite process has the file 'filter.xml'" in message
