"""Faults in ForSyDe-SystemC's XML, each named at its line before any C++ is read."""

import re

import pytest
from dataflow import Export


def make_chain(moc="sdf"):
    top = Export(moc=moc).leaf("one", "constant", 0, 1, init_val=1, take=4)
    top.comb("half", [2], 1).leaf("show", "sink", 1, 0, _func="show_func")
    return top.connect("one", "half", "show")


def make_loop(tokens, consumed=2, moc="sdf"):
    top = Export(moc=moc).comb("mix", [1, consumed], 2)
    top.leaf("echo", "delayn", 1, 1, init_val=0, n=tokens)
    return top.connect("mix", "echo", "mix.in1").expose("x", "mix.in0")


def make_inner(name="inner", type="int"):
    inner = Export(name, type=type).leaf("z", "delay", 1, 1, init_val=0)
    return inner.expose("in0", "z.in0").expose("out0", "z.out0")


def make_outer(component="inner", name="top"):
    top = Export(name).composite("part1", component)
    return top.expose("in0", "part1.in0").expose("out0", "part1.out0")


def refuse(forsyde, top, *flags, **components):
    """Returns the first error, and the line that it points at."""
    for name, component in {"top": top, **components}.items():
        forsyde.write(f"{name}.xml", component)
    errors = forsyde.refuse("explain", "top.xml", *flags)
    file, line, message = re.search(
        r"(\w+\.xml):(\d+):\d+: error: (.*)", errors
    ).groups()
    lines = (forsyde.folder / file).read_bytes().split(b"\n")
    return message, lines[int(line) - 1].decode(errors="replace")


# A change to the first place that has the old text, and the error at that line.
EDITS = [
    ('target="half"', 'target="hlf"', "'target' is 'hlf', but the network has no"),
    ('target_port="in0"', 'target_port="out0"', "process 'half' has no in port 'out0'"),
    ('source="one" ', 'from="one" ', "'signal' needs the attribute 'source'"),
    ('"half" source_port="out0" target="show"',
     '"one" source_port="out0" target="half"',
     "process 'half', port 'in0' has a second writer"),
    ('process name="show"', 'process name="one"', "a second process is named 'one'"),
    ('direction="in"', 'direction="up"', "must be 'in' or 'out', not 'up'"),
    ('name="comb"', 'name="sender"', "the SDF constructor 'sender' is not supported"),
    ('name="comb"', 'name="scomb"', "the SDF constructor 'scomb' is not supported"),
    ('name="sink"', 'name="file_sink"', "'file_sink' needs the argument 'file_name'"),
    ('value="2"', 'value="0"', "'i1toks' has the rate '0'"),
    ('value="2"', 'value="2.5"', "'i1toks' has the rate '2.5'"),
    ('value="4"', 'value="-4"', "'take' must be a count"),
    ('name="take"', 'name="init_val" ', "'init_val' is given twice"),
    ("<signal ", "<fifo ", "not 'fifo'"),
    ("</leaf_process>", "</leaf>", "malformed XML"),
    ('comb" moc="sdf"', 'comb" moc="sadf"', "scenario-aware dataflow (SADF)"),
    ('comb" moc="sdf"', 'comb" moc="ut"', "untimed (UT)"),
    ('comb" moc="sdf"', 'comb" moc="dde"', "discrete-event (DDE)"),
    ('comb" moc="sdf"', 'comb" moc="dt"', "discrete-time (DT)"),
    ('comb" moc="sdf"', 'comb" moc="ct"', "continuous-time (CT)"),
    ('"comb" moc="sdf"', '"SY2SDF" moc="mi"', "'SY2SDF' is an interface"),
]  # fmt: skip


@pytest.mark.parametrize(("old", "new", "expected"), EDITS)
def test_faulty_element(forsyde, old, new, expected):
    message, line = refuse(forsyde, str(make_chain()).replace(old, new, 1))
    assert expected in message
    assert new in line


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('name="comb"', 'name="comb2"', "'comb2' needs 2 in ports, but has 1"),
        ('name="i1toks"', 'name="i2toks"', "process 'half': has no rate 'i1toks'"),
        ('comb" moc="sdf"', 'comb" moc="sy"', "SY and SDF cannot be mixed"),
        ('type="int"', 'type="float"', "carries 'float', but process 'half'"),
    ],
)
def test_faulty_process(forsyde, old, new, expected):
    assert expected in refuse(forsyde, str(make_chain()).replace(old, new, 1))[0]


def test_open_input(forsyde):
    message, _ = refuse(forsyde, make_chain().comb("lone", [1], 1))
    assert message == "process 'lone', port 'in0': no signal writes it"


def test_raw_characters_keep_lines(forsyde):
    text = str(make_chain()).replace('target="show"', 'target="shw"').encode()
    _, line = refuse(forsyde, text.replace(b'"1"', b'"\x01\n\xff"', 1))
    assert "shw" in line


def test_hierarchy(forsyde):
    assert "needs the file 'inner.xml'" in refuse(forsyde, make_outer())[0]
    assert "must be a name" in refuse(forsyde, make_outer("sub/inner"))[0]
    message, _ = refuse(forsyde, make_outer(), inner=make_outer(name="inner"))
    assert "component 'inner' contains itself" in message
    message, _ = refuse(forsyde, make_outer(), inner=make_inner(type="float"))
    assert "process 'part1.z', port 'in0' carries 'float'" in message
    top = Export().composite("part1", "inner", inputs=2)
    assert "has no in port 'in1'" in refuse(forsyde, top, inner=make_inner())[0]
    assert "only lists types" in refuse(forsyde, top, inner="<forsyde_types/>")[0]


def test_hierarchy_that_explodes(forsyde):
    levels = {f"c{k}": Export() for k in range(40)}
    for k, level in enumerate(levels.values()):
        level.composite("a", f"c{k + 1}").composite("b", f"c{k + 1}")
    message, _ = refuse(forsyde, make_outer("c0"), **levels, c40=make_inner())
    assert "more than 1000000 processes" in message


def test_f2cc_numbers_its_parameters(forsyde):
    top = re.sub(
        r'(constructor name="\w+")', r'\1 cost="1"', str(make_loop(1, moc="sy"))
    )
    assert "must end with the numbers of their parameters" in refuse(forsyde, top)[0]


def test_inconsistent_rates(forsyde):
    top = make_chain().comb("join", [1, 1], 1)
    message, _ = refuse(forsyde, top.connect("one", "join").connect("half", "join.in1"))
    assert message == (
        "inconsistent rates on the channel from 'half.out0' to 'join.in1': a firing "
        "writes 1 and a firing reads 1, so the two must fire in the ratio 1:1, but "
        "the other channels need 1:2"
    )


def test_deadlock(forsyde):
    message, line = refuse(forsyde, make_loop(tokens=1))
    assert re.match(
        "deadlock on the cycle (mix -> echo -> mix|echo -> mix -> e)", message
    )
    assert "from 'echo.out0' to 'mix.in1' stops at 1 where a firing reads 2" in message
    assert 'name="in1"' in line
    message, _ = refuse(forsyde, make_loop(tokens=0, moc="sy"))
    assert "is on a cycle without a delay" in message


def test_deadlock_after_a_billion_firings(forsyde):
    top = make_loop(tokens=2).comb("block", [2 * 10**9], 10**9)
    top.leaf("store", "delayn", 1, 1, init_val=0, n=10**9 - 1)
    top.root.remove(top.root.find("port"))
    message, _ = refuse(forsyde, top.connect("mix", "block", "store", "mix"))
    assert "stops at 1999999998 where a firing reads 2000000000" in message


def test_period_too_long(forsyde):
    top = Export().comb("a", [1], 999983).comb("b", [1000003], 1).connect("a", "b")
    message, _ = refuse(forsyde, top.expose("x", "a.in0"))
    assert "more than 2147483647 tokens pass the channel" in message


def test_rates_that_could_be_swapped(forsyde):
    top = Export().comb_mn("half", [2], [1]).expose("x", "half.in0")
    assert "--set combMN.rates=swapped" in refuse(forsyde, top)[0]
