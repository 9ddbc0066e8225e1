"""Networks built in Python mean what the constructors say."""

import xml.etree.ElementTree as ET

import forsyde as fs
import numpy as np
import pytest
from harness import EXAMPLES
from networks import make_totals
from numpy.testing import assert_array_equal

ADD = "int add(int a, int b) { return a + b; }"
SUBTRACT = "int subtract(int a, int b) { return a - b; }"


def assert_outputs(outputs, **expected):
    assert {name: y.tolist() for name, y in outputs.items()} == expected


def test_state_machines_and_feedback():
    """The figures of the machines are those of docs/model-format.md."""
    net = fs.Network()
    x = net.input("x", "int")
    step = "int step(int s, int x) { return 2 * s + x; }"
    net.output("scanl", net.scanlSY(step, 1, x))
    net.output("scanld", net.scanldSY(step, 1, x))
    net.output("moore", net.mooreSY(step, "int f(int s) { return 10 * s; }", 1, x))
    mix = "int f(int s, int x) { return 10 * s + x; }"
    net.output("mealy", net.mealySY(step, mix, 1, x))
    net.output("source", net.sourceSY("int f(int s) { return 3 * s; }", 1))
    turn = "void f(const int *s, int *next) { next[0] = s[1]; next[1] = s[0] + s[1]; }"
    net.output("pairs", net.sourceSY(turn, [0, 1]))
    net.output("late", net.delaySY(-1, x, count=2))
    total = net.feedback()
    total.close(net.mapSY(ADD, x, net.delaySY(100, total)))
    net.output("add", total)
    assert_outputs(
        net.compile(target="cpu")([1, 2, 3, 4]),
        scanl=[3, 8, 19, 42],
        scanld=[1, 3, 8, 19],
        moore=[10, 30, 80, 190],
        mealy=[11, 32, 83, 194],
        source=[1, 3, 9, 27],
        pairs=[[0, 1], [1, 1], [1, 2], [2, 3]],
        late=[-1, -1, 1, 2],
        add=[101, 103, 106, 110],
    )


def test_lanes_and_folds():
    net = fs.Network(sizes=["H", "W"])
    x = net.input("x", np.int32, ("H", "W"))
    same = "int same(int x) { return x; }"
    ends = "int ends(const int w[3]) { return w[2] - w[0]; }"
    net.output("turned", net.parallelmapSY(same, x.axes("1 0"), lanes="W H"))
    net.output("slope", net.parallelmapSY(ends, x.window((1, 3), "wrap"), lanes="H W"))
    net.output("rise", net.parallelmapSY(ends, x.history(3), lanes="H W"))
    net.output("rows", net.reduceSY(SUBTRACT, x))
    net.output("sums", net.prefixSY(ADD, x.reshape("H * W"), associative=True))
    i, j = net.indexSY("H W")
    pick = "int pick(const int *x, int i, int j) { return x[i * W] + j; }"
    net.output("ramp", net.parallelmapSY(pick, x.whole(), i, j, lanes="H W"))
    net.output("columns", net.scatterSY(ADD, j, x, shape="W", initial=100))
    head, tail = net.unzipSY(x, [2, "H*W - 2"])
    net.output("rolled", net.zipSY(tail, head))
    assert_outputs(
        net.compile(target="cpu")(np.int32([[1, 2, 4], [8, 16, 32]])),
        turned=[[1, 8], [2, 16], [4, 32]],
        slope=[[-2, 3, -1], [-16, 24, -8]],
        rise=[[1, 2, 4], [8, 16, 32]],
        rows=[-5, -40],
        sums=[1, 3, 7, 15, 31, 63],
        ramp=[[1, 2, 3], [8, 9, 10]],
        columns=[109, 118, 136],
        rolled=[4, 8, 16, 32, 1, 2],
    )


def test_ticks():
    net = fs.Network()
    x = net.input("x", "int", 2)
    net.output("now", net.tick())
    net.output("sums", net.prefixSY(ADD, x, axis="ticks"))
    body = fs.Network("body")
    more = "int64_t more(int64_t n, int64_t t) { return n + t; }"
    body.output("next", body.mapSY(more, body.input("n"), body.tick()), feeds="n")
    net.output("thrice", net.iterateSY(body, 2, net.tick()))
    model = net.compile(target="cpu")
    assert_outputs(
        model([[1, 2], [3, 4]]), now=[0, 1], sums=[[1, 2], [4, 6]], thrice=[0, 3]
    )
    assert_outputs(model([[5, 6]]), now=[2], sums=[[9, 12]], thrice=[6])


def test_a_loop_cannot_fold_over_ticks():
    body = fs.Network("body")
    body.output("next", body.prefixSY(ADD, body.input("n"), axis="ticks"))
    net = fs.Network()
    net.output("y", net.iterateSY(body, 2, net.input("x", "int", 2)))
    with pytest.raises(fs.ModelError, match="cannot be 'ticks' inside loop"):
        net.compile(target="cpu")([[1, 2]])


def test_hierarchy():
    delay = fs.Network("difference", sizes="GAP=1", prelude=SUBTRACT)
    x = delay.input("x")
    delay.output("y", delay.mapSY("subtract", x, delay.delaySY(0, x, count="GAP")))

    body = fs.Network("collatz")
    step = """void step(int n, int k, int *next, int *steps, bool *done) {
      *next = n % 2 ? 3 * n + 1 : n / 2; *steps = k + 1; *done = *next == 1;
    }"""
    n, steps, done = body.mapSY(
        step, body.input("n"), body.input("iteration"), outputs=3
    )
    body.output("next", n, feeds="n")
    body.output("stop", done)
    body.output("steps", steps)

    net = fs.Network()
    x = net.input("x")
    net.output("second", net.composite(delay, net.composite(delay, x)))
    _, steps = loop = net.iterateSY(body, 100, x)
    net.output("steps", steps)
    net.output("ended", loop["stop"])
    assert_outputs(
        net.compile(target="cpu")(np.int32([6, 7, 27])),
        second=[6, -5, 19],
        steps=[8, 16, 100],
        ended=[True, True, False],
    )


def test_nested_networks_share_sizes():
    def make_delays(outer, *inner):
        net = fs.Network(sizes=outer)
        x = net.input("x", "int")
        for sizes in inner:
            body = fs.Network(sizes=sizes)
            body.output("y", body.delaySY(0, body.input("x"), count="GAP"))
            x = net.composite(body, x)
        net.output("y", x)
        return net

    delays = make_delays("GAP", "GAP = 2", "GAP", "GAP=2").compile(target="cpu")
    assert delays(range(1, 9)).tolist() == [0, 0, 0, 0, 0, 0, 1, 2]
    with pytest.raises(ValueError, match="'GAP' has the defaults 1 and 2"):
        make_delays("GAP=1", "GAP=2").compile()


def test_constants_keep_their_bits():
    hit = np.dtype([("score", "f4"), ("at", "i2", 2)])
    tokens = {
        "single": np.float32([[0.1, -0.0, 1e-45], [np.inf, -np.inf, 3.4e38]]),
        "double": np.array([np.pi, 5e-324, np.nan]),
        "signed": np.int64([-(2**63), 2**63 - 1]),
        "unsigned": np.uint64([2**64 - 1, 0]),
        "complex": np.exp(1j * np.arange(20)).astype(np.complex64),
        "flags": np.array([True, False]),
        "scalar": np.int8(-128),
        "hits": np.array([[(0.5, [1, 2])], [(-1, [3, 4])]], hit),
    }
    net = fs.Network(prelude="typedef struct { float score; short at[2]; } Hit;")
    for name, token in tokens.items():
        net.output(name, net.constantSY(token, "Hit" if name == "hits" else None))
    net.output("list", net.constantSY([[2**64 - 1, 1]], np.uint64, 2))
    outputs = net.compile(target="cpu")()
    assert outputs["list"].tolist() == [2**64 - 1, 1]
    for name, token in tokens.items():
        assert (outputs[name].dtype, outputs[name].shape) == (token.dtype, token.shape)
        assert outputs[name].tobytes() == token.tobytes()


def test_saved_network_is_a_model_like_any_other(forsyde, tmp_path):
    """Names and C stay text, whatever they would mean in XML."""
    net = fs.Network('a "<&>" b', sizes="N")
    x = net.input("x <é>", "int", "N")
    function = "int f(const int *x) {\r\n int k[] = {0}; return x[k[0]]>1 && x[1]<5; }"
    net.output("f", net.mapSY(function, x, placement="cpu"))
    net.save(tmp_path / "saved.graphml")
    data = np.int32([[2, 4], [1, 4], [2, 5]])
    outputs = forsyde.run("saved.graphml", {"x <é>": data}, ["f"])
    assert outputs["f"].tolist() == [1, 0, 0]
    loaded = fs.load(tmp_path / "saved.graphml").compile(target="cpu")
    assert loaded(data).tolist() == [1, 0, 0]


def test_loading_mlir(forsyde, tmp_path):
    make_totals().save(tmp_path / "totals.graphml")
    forsyde(
        "compile", "totals.graphml", "--set=N=2", "--emit=mlir", "-o", "totals.mlir"
    )
    totals = fs.load(tmp_path / "totals.mlir").compile({"gain": 2}, target="cpu")
    assert_array_equal(totals([[1, 2], [3, 4]]), [[2, 4], [8, 12]])


def test_loading_systemc(tmp_path):
    """Its source has three tokens, so the second call ends early."""
    (tmp_path / "top.xml").write_text("""
<process_network name="top">
  <port name="y" moc="sy" type="int" direction="out"
        bound_process="scale1" bound_port="oport1"/>
  <signal name="fifo_0" moc="sy" type="int" source="values1" source_port="oport1"
          target="scale1" target_port="iport1"/>
  <leaf_process name="values1">
    <port name="oport1" moc="sy" type="int" direction="out"/>
    <process_constructor name="svsource" moc="sy">
      <argument name="in_vec" value="[1, 2, 3]"/>
    </process_constructor>
  </leaf_process>
  <leaf_process name="scale1">
    <port name="iport1" moc="sy" type="int" direction="in"/>
    <port name="oport1" moc="sy" type="int" direction="out"/>
    <process_constructor name="scomb" moc="sy">
      <argument name="_func" value="scale_func"/>
    </process_constructor>
  </leaf_process>
</process_network>""")
    (tmp_path / "times.hpp").write_text(
        "void times(int &y, const int &x) { y = K * x; }"
    )
    model = fs.load(tmp_path / "top.xml", macros={"K": 10}, bind={"scale1": "times"})
    instance = model.compile(target="cpu")
    assert instance() == 10
    assert instance.run(ticks=5)["y"].tolist() == [20, 30]
    assert instance().shape == (0,)


def test_files_are_found_beside_the_script(tmp_path):
    (tmp_path / "scale.h").write_text("#define SCALE 3\n")
    np.save(tmp_path / "table.npy", np.int32([1, 2]))
    script = """
net = fs.Network(prelude='#include "scale.h"')
table = net.constantSY("@table.npy")
net.output("y", net.parallelmapSY("int f(int x) { return SCALE * x; }", table, lanes=2))
"""
    (tmp_path / "script.py").write_text(script)
    scope = {"fs": fs}
    exec(compile(script, tmp_path / "script.py", "exec"), scope)
    assert scope["net"].compile(target="cpu")().tolist() == [3, 6]
    (tmp_path / "scale.h").write_text("#define SCALE 5\n")
    (tmp_path / "models").mkdir()
    scope["net"].save(tmp_path / "models/net.graphml")
    saved = fs.load(tmp_path / "models/net.graphml", include_dirs=[tmp_path])
    assert saved.compile(target="cpu")().tolist() == [5, 10]


def test_cache_is_that_of_forsyde_run(forsyde, tmp_path, monkeypatch):
    monkeypatch.setenv("FORSYDE_CACHE_DIR", str(tmp_path / "cache"))
    net = make_totals("2", "")
    net.save(tmp_path / "totals.graphml")
    net.compile(target="cpu").specialize(gain=3)
    entries = set(tmp_path.glob("cache/llvmcache-*"))
    assert len(entries) == 2
    np.save(tmp_path / "x.npy", np.float32([1, 2]))
    command = [
        "run",
        "totals.graphml",
        "--target=cpu",
        "-i",
        "x=x.npy",
        "-o",
        "y=y.npy",
    ]
    for flags in ([], ["--specialize"]):
        forsyde(*command, "--set=gain=3", *flags)
    assert set(tmp_path.glob("cache/llvmcache-*")) == entries


def test_check_and_explain():
    net = make_totals()
    verdict = net.check(inputs={"x": [[1, 2], [3, 4], [5, 6]]}, target="cpu")
    assert "the CPU agrees with the reference over 3 ticks" in verdict
    assert "lanes      1,000" in net.explain({"N": 1000})


def test_picture():
    sobel = fs.load(EXAMPLES / "sobel/sobel.graphml")
    picture = ET.fromstring(sobel.draw({"H": 8, "W": 8})._repr_svg_())
    assert {"grey", "gradient"} <= {
        text.text for text in picture.iterfind(".//{*}text")
    }
    assert sobel._repr_svg_() is None
    assert "<svg" in make_totals(sizes="N=4")._repr_svg_()


def test_mistakes_in_wiring():
    net, other = fs.Network(), fs.Network()
    x = net.input("x")
    with pytest.raises(ValueError, match="belongs to another network"):
        other.mapSY(ADD, x)
    with pytest.raises(TypeError, match="expected a signal, not int"):
        net.mapSY(ADD, x, 3)
    with pytest.raises(TypeError, match="takes no argument 'lanes'"):
        net.mapSY(ADD, x, lanes=3)
    with pytest.raises(TypeError, match="needs text as procfun_arg"):
        net.mapSY(abs, x)
    with pytest.raises(ValueError, match="has 2 outputs; unpack them"):
        net.output("y", net.unzipSY(x, 2))
    with pytest.raises(TypeError, match="integers and slices as its index"):
        x[[0, 1]]
    with pytest.raises(TypeError, match="OutPort needs a name, not None"):
        net.output(None, x)
    with pytest.raises(TypeError, match=r"has the inputs \['x'\], but is given 0"):
        other.composite(net)
    with pytest.raises(ValueError, match="cannot contain itself"):
        net.composite(net, x)
    loop = net.feedback()
    with pytest.raises(ValueError, match="passes through no process"):
        loop.close(loop.reshape(1))
    net.output("y", loop)
    with pytest.raises(ValueError, match=r"test_networks.py:\d+: .* never closed"):
        net.compile()


def test_one_value_for_all(target):
    net = fs.Network()
    x = net.input("x", "int", 4)
    gain, table = (
        net.parameter("gain", 2, "int", 1),
        net.parameter("table", 0, "int", 4),
    )
    one = net.constantSY(1, "int", 1)
    scale = "int scale(int x, int gain, int t) { return x * gain + t; }"
    net.output("scaled", net.parallelmapSY(scale, x, gain, table, lanes=4))
    net.output("counts", net.scatterSY(ADD, x, one, shape=3))
    net.output("totals", net.scanlSY(ADD, [10, 20, 30, 40], x, lanes=4))
    assert_outputs(
        net.compile({"table": 100}, target=target)([[0, 2, 2, 1]]),
        scaled=[[100, 104, 104, 102]],
        counts=[[1, 1, 2]],
        totals=[[10, 22, 32, 41]],
    )


def test_states_of_all_lanes_have_their_shape():
    def compile_with(initial):
        net = fs.Network()
        net.output(
            "y", net.scanlSY(ADD, initial, net.input("x", shape="2 3"), lanes="2 3")
        )
        return net.compile(target="cpu")

    states = np.arange(6, dtype=np.int32).reshape(2, 3)
    assert_array_equal(compile_with(states)(states), 2 * states)
    with pytest.raises(
        fs.ModelError, match="states are '3 2', but the lanes need '2 3'"
    ):
        compile_with(states.T)


def test_a_parameter_counts_a_loop(target):
    body = fs.Network("body")
    body.output(
        "next", body.mapSY("int f(int x) { return 2 * x; }", body.input("x")), feeds="x"
    )
    net = fs.Network()
    net.output("y", net.iterateSY(body, net.parameter("n", 3, "int"), net.input("x")))
    doubler = net.compile(target=target)
    for n, expected in (
        (3, [8, 40]),
        (0, [1, 5]),
        (-1, [1, 5]),
        (20, [2**20, 5 * 2**20]),
    ):
        doubler.set(n=n)
        assert doubler([1, 5]).tolist() == expected


def test_blocks(tmp_path):
    def make_block(name, factor):
        block = fs.Network(name, sizes="N", prelude=f"enum {{ FACTOR = {factor} }};")
        function = "int f(int x) { return FACTOR * x + N; }"
        block.output("y", block.parallelmapSY(function, block.input("x"), lanes="N"))
        return block

    make_block("saved", 3).save(tmp_path / "saved.graphml")
    net = fs.Network(sizes="N")
    x = net.composite(make_block("twice", 2), net.input("x", "int", "N"), sizes={})
    saved = fs.load(tmp_path / "saved.graphml")
    net.output("y", net.composite(saved, x[1:], sizes="N=N-1"))
    net.save(tmp_path / "model.graphml")
    for model in net, fs.load(tmp_path / "model.graphml"):
        assert model.compile(target="cpu")([1, 2, 3]).tolist() == [23, 29]
