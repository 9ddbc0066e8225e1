"""Running a model on NumPy's arrays."""

import copy
import gc
import os
import threading
from pathlib import Path

import forsyde as fs
import numpy as np
import pytest
from harness import make_noise
from networks import make_records, make_totals
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.unwatched


def test_state_and_parameters(target):
    x = make_noise((9, 128))
    totals = make_totals().compile(target=target)
    first = totals(x[:4])
    assert totals(x[:0]).shape == (0, 128)
    one = totals(x[4])
    assert one.shape == (128,)
    assert_array_equal([*first, one, *totals(x=x[5:])], np.cumsum(x, 0))
    assert totals.target == target

    totals.set(gain=0.1)
    totals.reset()
    assert_array_equal(totals(x), np.cumsum(np.float32(0.1) * x, 0))


def test_specializing_keeps_state_and_bits(target):
    x = make_noise((4, 128))
    gains = np.float32([[0.1], [0.1], [3], [-0.7]])
    totals = make_totals().compile({"gain": 0.1}, target=target)
    y = [totals(x[0])]
    totals.specialize("gain")
    assert totals.parameters == {}
    y.append(totals(x[1]))
    totals.specialize(gain=3)
    with pytest.raises(fs.ModelError, match="'gian'"):
        totals.specialize("gian")
    y.append(totals(x[2]))
    totals.set(gain=-0.7)
    y.append(totals(x[3]))
    assert_array_equal(y, np.cumsum(gains * x, 0))


def test_specializing_takes_what_setting_takes():
    net = fs.Network(prelude="typedef struct { uint8_t on; double level; } Gate;")
    net.output("gain", net.parameter("g", 0, np.complex64))
    net.output("gate", net.parameter("t", 0, "Gate"))
    model = net.compile(target="cpu")
    model.specialize(g=2, t=(1, 0.1))
    assert [y.tolist() for y in model().values()] == [2 + 0j, (1, 0.1)]
    with pytest.raises(TypeError, match="'g' needs complex64"):
        model.set(g=np.array(2j))
    with pytest.raises(ValueError, match="256 does not fit uint8"):
        model.set(t=(256, 0))


def test_specializing_ignores_edits_to_files(tmp_path):
    (tmp_path / "scale.h").write_text("#define SCALE 2\n")
    net = fs.Network(prelude='#include "scale.h"', include_dirs=[tmp_path])
    step = "int f(int s, int x, int p) { return s + SCALE * p * x; }"
    net.output("y", net.scanlSY(step, 0, net.input("x"), net.parameter("p", 1)))
    totals = net.compile(target="cpu")
    assert totals(1) == 2
    (tmp_path / "scale.h").write_text("#define SCALE 100\n")
    totals.specialize("p")
    assert totals(1) == 4
    (tmp_path / "scale.h").unlink()
    totals.set(p=3)
    assert totals(1) == 10


def test_libraries_last_as_long_as_state_may_point_into_them():
    def count_libraries():
        lines = Path("/proc/self/maps").read_text().splitlines()
        return len({line.split()[5] for line in lines if "/model.so" in line})

    net = fs.Network(prelude="#include <string.h>")
    step = """char f(char p) {
      static char text[] = "a b c", calls;
      return *strtok(calls++ ? NULL : text, " ") + p;
    }"""
    net.output("y", net.mapSY(step, net.parameter("p", 0)))
    gc.collect()
    before = count_libraries()
    letters = net.compile(target="cpu")
    assert letters() == ord("a")
    letters.specialize(p=10)
    assert letters() == ord("b") + 10
    assert count_libraries() == before + 2
    letters.reset()
    assert count_libraries() == before + 1
    del letters
    assert count_libraries() == before


def test_state_does_not_carry_over_to_other_sizes():
    """Here the two states have equally many bytes."""
    net = fs.Network(sizes="A B")
    x = net.input("x", "int")
    net.output("a", net.delaySY(0, x, count="A"))
    net.output("b", net.delaySY(0, x, count="B"))
    delays = net.compile({"A": 2, "B": 3}, target="cpu")
    delays([1, 2, 3])
    with pytest.raises(ValueError, match=r"call reset\(\) first"):
        delays.set(A=3, B=2)
    assert delays(4) == {"a": 2, "b": 1}


def test_arrays_settle_a_size_that_an_input_shares():
    net = fs.Network(sizes="N K")
    x, gains = net.input("x", "int", "N"), net.parameter("gains", None, "int", "N")
    ends = net.constantSY([100, 0, 0, 200], "int", "K").whole()
    scale = "int f(int x, int gain, const int *ends) { return gain * x + ends[K - 1]; }"
    net.output("y", net.parallelmapSY(scale, x, gains, ends, lanes="N"))
    model = net.compile({"gains": [1, 2]}, target="cpu")
    assert model([5, 5]).tolist() == [205, 210]
    model.set(gains=[1, 2, 3])
    assert model([5, 5, 5]).tolist() == [205, 210, 215]


def test_parameters_settle_sizes():
    net = fs.Network(sizes="TAPS")
    taps = net.parameter("taps", None, "float", "TAPS")
    shift = net.parameter("shift", 0, "uint8_t")
    dot = """float dot(const float *taps, const float *x, uint8_t shift) {
      float sum = shift;
      for (int k = 0; k < TAPS; k++) sum += taps[k] * x[TAPS - 1 - k];
      return sum;
    }"""
    past = net.input("x").history("TAPS")
    net.output("y", net.parallelmapSY(dot, taps.whole(), past, shift, lanes=1))
    fir = net.compile({"taps": [1, 0.125], "shift": 10}, specialize=["taps"])
    assert fir([8, 0, 0]).tolist() == [18, 11, 10]
    for wrong in (256, -1, 0.5, [1, 2]):
        with pytest.raises((ValueError, fs.ModelError), match="parameter 'shift'"):
            fir.set(shift=wrong)

    taps = np.float32([1, 2, 3])
    with pytest.raises(ValueError, match=r"call reset\(\) first"):
        fir.set(taps=taps)
    fir.reset()
    fir.set(taps=taps)
    assert fir([1, 0, 0, 0]).tolist() == [11, 12, 13, 10]


def test_data_settles_sizes():
    totals = make_totals().compile(target="cpu")
    with pytest.raises(TypeError, match="no parameter 'gian'"):
        totals.specialize("gian")
    assert totals([1, 2]).tolist() == [1, 2]
    with pytest.raises(ValueError, match=r"call reset\(\) first"):
        totals([1, 2, 3])
    assert totals([1, 2]).tolist() == [2, 4]
    totals.reset()
    assert totals([[1, 2, 3]]).tolist() == [[1, 2, 3]]
    assert totals.inputs["x"].shape == (3,)
    totals.reset()
    assert totals([[1], [2]]).tolist() == [1, 3]


def test_earlier_sizes_stay_loaded(monkeypatch):
    net = fs.Network(sizes="N")
    x = net.input("x", "int", "N")
    net.output("y", net.parallelmapSY("int f(int x) { return x + N; }", x, lanes="N"))
    instance = net.compile(target="cpu")
    instance([1, 2])
    instance([1, 2, 3])
    monkeypatch.setenv("FORSYDE_COMPILER", "absent")
    assert instance([3, 4]).tolist() == [5, 6]
    assert instance([3, 4, 5]).tolist() == [6, 7, 8]


def test_any_layout_gives_the_same_result():
    totals = make_totals("2 3", "").compile(target="cpu")
    x = make_noise((4, 2, 3))
    unaligned = np.frombuffer(b"?" + x.tobytes(), np.float32, offset=1).reshape(x.shape)
    for given in (
        np.asfortranarray(x),
        x[::-1].copy()[::-1],
        np.repeat(x, 2, 2)[..., ::2],
        np.broadcast_to(x[0], x.shape),
        x.astype(">f4"),
        unaligned,
        x.tolist(),
        memoryview(x),
    ):
        totals.reset()
        assert_array_equal(totals(given), np.cumsum(given, 0, np.float32))


def test_refused_calls_change_nothing():
    totals = make_totals("2 3", "").compile(target="cpu")
    x, y = np.ones((2, 4, 2, 3), np.float32)
    frozen = np.broadcast_to(y, y.shape)
    for kind, message, inputs, options in [
        (TypeError, "needs float32 and is given float64", {"x": x.astype(float)}, {}),
        (TypeError, "is given object", {"x": None}, {}),
        (TypeError, "masked", {"x": np.ma.masked_equal(x, 1)}, {}),
        (ValueError, r"\(ticks, 2, 3\).* given \(3, 8\)", {"x": x.reshape(3, 8)}, {}),
        (ValueError, r"given \(3, 2, 4\)", {"x": x.T}, {}),
        (ValueError, "cannot take this value", {"x": [["1"] * 3] * 2}, {}),
        (ValueError, "complex", {"x": [[np.complex64(1j)] * 3] * 2}, {}),
        (ValueError, "overflow", {"x": [[1e40] * 3] * 2}, {}),
        (TypeError, "must map the names of ports", x, {}),
        (TypeError, "must map the names of ports", {"x": x}, {"out": y}),
        (TypeError, "input 'x' is missing", {}, {}),
        (TypeError, "no input 'z'", {"x": x, "z": x}, {}),
        (TypeError, "no output 'z'", {"x": x}, {"out": {"z": y}}),
        (ValueError, "ticks differ", {"x": x}, {"ticks": 5}),
        (ValueError, "ticks differ", {"x": x}, {"out": {"y": y[1:]}}),
        (ValueError, "overlaps", {"x": x}, {"out": {"y": x}}),
        (ValueError, "contiguous", {"x": x}, {"out": {"y": y[::-1]}}),
        (ValueError, "writable", {"x": x}, {"out": {"y": frozen}}),
    ]:
        with pytest.raises(kind, match=message):
            totals.run(inputs, **options)
    with pytest.raises(TypeError, match="needs float32 and is given int64"):
        totals.set(gain=np.array(2))
    with pytest.raises(TypeError, match="numbers or an array, not dict"):
        totals.specialize(gain={"value": 2})
    with pytest.raises(TypeError, match="an argument of its own"):
        totals.specialize(["gain"])
    with pytest.raises(TypeError, match="give the inputs by name"):
        totals(x, x)
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(totals)
    assert totals.run({"x": x}, out={"y": y})["y"] is y
    assert y[:, 0, 0].tolist() == [1, 2, 3, 4]


def test_structs():
    records = make_records().compile(target="cpu")
    points = np.float32([[1, 2, 3], [4, 5, 6]])
    # Packed, with its fields in another order, and big-endian.
    hits = np.array([([1, 2], 7), ([3, 4], 9)], [("at", ">i4", 2), ("tag", "u1")])
    z, flags = np.complex64([1 + 2j, 3j]), np.array([True, False])
    first = records(point=points, hit=hits, z=z, flag=flags)
    assert first["turned"].dtype == np.dtype([(name, "f4") for name in "xyz"])
    assert first["turned"].tolist() == [(2, 3, 1), (5, 6, 4)]
    assert first["moved"].dtype == np.dtype(
        [("tag", "u1"), ("at", "i4", 2)], align=True
    )
    assert first["moved"]["tag"].tolist() == [8, 10]
    assert first["moved"]["at"].tolist() == [[2, 1], [4, 3]]
    assert first["twice"].dtype == np.complex64
    assert first["twice"].tolist() == [2 + 4j, 6j]
    assert first["other"].tolist() == [False, True]

    inputs = {"point": first["turned"], "hit": first["moved"], "z": z, "flag": flags}
    assert records(**inputs)["turned"].tolist() == [(3, 1, 2), (6, 4, 5)]
    moved = records(**inputs | {"hit": [(1, 2, 3), (4, 5, 6)]})["moved"]
    assert (moved["tag"].tolist(), moved["at"].tolist()) == ([2, 5], [[3, 2], [6, 5]])
    with pytest.raises(ValueError, match="256 does not fit uint8"):
        records(**inputs | {"hit": [(256, 2, 3), (4, 5, 6)]})
    with pytest.raises(TypeError, match="or float32 with a last axis of 3"):
        records(**inputs | {"point": points[:, :2]})
    with pytest.raises(TypeError, match="input 'hit' needs"):
        records(**inputs | {"hit": np.zeros(2, [("tag", "u1"), ("at", "f4", 2)])})


def test_structs_that_numpy_does_not_align():
    net = fs.Network(prelude="typedef struct { _Alignas(256) int v[64]; } Page;")
    net.output("y", net.input("x", "Page"))
    wire = net.compile(target="cpu")
    for start in range(4):
        x = np.arange(200, dtype=np.int32)[start : start + 128].reshape(2, 64)
        assert_array_equal(wire(x)["v"], x)


def test_model_without_inputs():
    net = fs.Network()
    net.output("n", net.sourceSY("long next(long n) { return n + 1; }", 0))
    counter = net.compile()
    assert counter.run(ticks=3)["n"].tolist() == [0, 1, 2]
    assert counter() == 3


def test_calls_release_the_gil():
    """The model waits for a byte that another thread sends once it has started."""
    net = fs.Network(prelude="#include <poll.h>\n#include <unistd.h>")
    wait = """int wait(const int pipes[2]) {
      struct pollfd answer = {pipes[1], POLLIN};
      return write(pipes[0], "?", 1) == 1 && poll(&answer, 1, 20000) == 1;
    }"""
    net.output("answered", net.mapSY(wait, net.input("pipes")))
    model = net.compile(target="cpu")
    question, answer = os.pipe(), os.pipe()
    thread = threading.Thread(
        target=lambda: os.write(answer[1], os.read(question[0], 1)), daemon=True
    )
    thread.start()
    assert model([question[1], answer[0]]) == 1
    thread.join()
    for descriptor in (*question, *answer):
        os.close(descriptor)


@pytest.mark.gpu
@pytest.mark.filterwarnings("error")
def test_devices():
    x = make_noise((5, 1001))
    totals = make_totals().compile(target="gpu", devices=[0, 0, 0])
    assert_array_equal([*totals(x[:2]), *totals(x[2:])], np.cumsum(x, 0))
    assert totals._handle.get_division().startswith("divided by lanes into 3")
    with pytest.raises(ValueError, match="no CUDA device 99"):
        make_totals().compile({"N": 1001}, target="gpu", devices=[0, 99])
