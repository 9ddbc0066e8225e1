"""What a model must put up with in its caller's process: signals and fork."""

import multiprocessing
import os
import signal
import threading

import forsyde as fs
import numpy as np
import pytest
from harness import make_noise
from networks import make_totals
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.unwatched

# Each takes `rounds` steps that no compiler can skip, and returns x for none.
CHURN = """
unsigned churn(unsigned x, unsigned rounds) {
  for (unsigned i = 0; i < rounds; i++) x = (x ^ x >> 7) * 2654435761u + i;
  return x;
}
unsigned add(unsigned sum, unsigned x, unsigned rounds) {
  return churn(sum + x, rounds);
}
unsigned count(unsigned x, unsigned rounds) {
  static unsigned sum;
  return sum = churn(sum + x, rounds);
}"""


@pytest.fixture
def alarm():
    """Has a handler called soon. SIGALRM stands in for Ctrl-C's SIGINT."""

    def arm(handler=signal.default_int_handler):
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.5)

    previous = signal.getsignal(signal.SIGALRM)
    yield arm
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, previous)


def make_churn(kind, lanes):
    net = fs.Network(prelude=CHURN)
    x = net.input("x", "unsigned", lanes)
    rounds = net.parameter("rounds", 0, "unsigned").whole()
    if kind == "add":
        net.output("y", net.scanlSY("add", 0, x, rounds, lanes=lanes))
    else:
        net.output("y", net.parallelmapSY(kind, x, rounds, lanes=lanes))
    return net


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("kind", "ticks", "lanes"),
    [("churn", 1, 2**22), ("add", 2**16, 64), ("add", 2**22, 1), ("count", 1, 2**22)],
)
def test_interrupt_within_a_kernel(alarm, kind, ticks, lanes, threads):
    """The call is one launch, which would take an hour or so."""
    model = make_churn(kind, lanes).compile(target="cpu", threads=threads)
    x = make_noise((ticks, lanes), np.uint32)
    model.set(rounds=10**6)
    alarm()
    with pytest.raises(KeyboardInterrupt):
        model(x)
    model.set(rounds=0)
    if kind != "churn":
        with pytest.raises(fs.Error, match=r"interrupted.*call reset\(\)"):
            model(x)
        with pytest.raises(fs.Error, match="interrupted"):
            model.specialize("rounds")
        model.reset()
    sums = x.cumsum(0 if kind == "add" else None, np.uint32)
    assert_array_equal(model(x).ravel(), (x if kind == "churn" else sums).ravel())


def test_interrupt_within_a_loop(alarm, target):
    body, net, lanes = fs.Network(), fs.Network(), 2**20
    mix = "unsigned f(const unsigned w[3]) { return w[0] + 3 * w[2]; }"
    y = body.parallelmapSY(
        mix, body.input("x", "unsigned", lanes).window("3"), lanes=lanes
    )
    body.output("y", y, feeds="x")
    net.output("y", net.iterateSY(body, 2 * 10**9, net.input("x", "unsigned", lanes)))
    model, x = net.compile(target=target), make_noise(lanes, np.uint32)
    # Without state there is nothing to reset, and the next call can be stopped too.
    for _ in range(2):
        alarm()
        with pytest.raises(KeyboardInterrupt):
            model(x)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("ticks", "lanes"), [(50_001, 1), (2001, 37), (9, 70_001)])
def test_pieces_give_the_same_results(ticks, lanes, threads):
    """So that it can be interrupted, each kind of kernel is called in pieces."""
    net = fs.Network()
    x = net.input("x", "unsigned", lanes)
    past = net.feedback()
    echo = "unsigned f(unsigned x, unsigned past) { return x + past; }"
    y = net.parallelmapSY(echo, x, past, lanes=lanes)
    past.close(net.delaySY(0, y, count=3))
    net.output("echo", y)
    ends = "unsigned f(const unsigned w[3]) { return w[0] + 5 * w[2]; }"
    net.output("old", net.parallelmapSY(ends, x.history(3), lanes=lanes))
    net.output(
        "near", net.parallelmapSY(ends, x.window("3", border="wrap"), lanes=lanes)
    )
    plus = "unsigned f(unsigned a, unsigned b) { return a + b; }"
    net.output("prefix", net.prefixSY(plus, x, associative=True))
    number = (
        "unsigned f(unsigned s, unsigned x) { static unsigned n; return s + x * n++; }"
    )
    net.output("counted", net.scanlSY(number, 0, x, lanes=lanes))

    x = make_noise((ticks, lanes), np.uint32)
    results = net.compile(target="cpu", threads=threads)(x)
    expected = {
        "echo": np.empty_like(x),
        "old": np.concatenate([0 * x[:2], x[:-2]]) + 5 * x,
        "near": np.roll(x, 1, 1) + 5 * np.roll(x, -1, 1),
        "prefix": x.cumsum(1, np.uint32),
        "counted": (x * np.arange(x.size, dtype="u4").reshape(x.shape)).cumsum(0, "u4"),
    }
    for phase in range(3):
        expected["echo"][phase::3] = x[phase::3].cumsum(0, np.uint32)
    for name, y in expected.items():
        assert_array_equal(results[name].reshape(x.shape), y, name)


def make_raiser():
    """Counts its ticks, and sends its own process the signals that it is given."""
    net = fs.Network(prelude="#include <signal.h>\n#include <unistd.h>")
    step = """int f(int number, int microseconds) {
      static int ticks;
      if (number) raise(number);
      usleep(microseconds);
      return ++ticks;
    }"""
    net.output("y", net.mapSY(step, net.input("number"), net.input("pause")))
    return net.compile()


@pytest.mark.parametrize("handler", [signal.default_int_handler, int])
def test_interrupt_as_a_call_ends(handler):
    """The call is too short to notice. As a handler, `int` raises a TypeError."""
    model = make_raiser()
    previous = signal.signal(signal.SIGINT, handler)
    try:
        with pytest.raises((KeyboardInterrupt, TypeError)):
            model(number=int(signal.SIGINT), pause=0)
    finally:
        signal.signal(signal.SIGINT, previous)
    with pytest.raises(fs.Error, match="interrupted"):
        model(number=0, pause=0)
    model.reset()
    assert model(number=0, pause=0) == 1


@pytest.mark.usefixtures("alarm")
def test_a_handler_that_returns_leaves_the_call_alone():
    model, refusals = make_raiser(), []

    def handle(*_):
        try:
            model.reset()
        except fs.Error as error:
            refusals.append(str(error))

    signal.signal(signal.SIGALRM, handle)
    y = model(number=[int(signal.SIGALRM), 0, 0], pause=[300_000, 0, 0])
    assert y.tolist() == [1, 2, 3]
    assert refusals == ["a signal handler cannot use the instance that is running"]
    assert model(number=0, pause=0) == 4


def in_child(body):
    child = multiprocessing.get_context("fork").Process(target=body, daemon=True)
    child.start()
    child.join(300)
    assert child.exitcode == 0


def test_fork_after_threads():
    x = make_noise((2, 2**20))
    old = make_totals().compile(target="cpu", threads=3)
    old(x[0])

    def use_old_and_new():
        assert_array_equal(old(x[1]), x[0] + x[1])
        new = make_totals().compile(target="cpu", threads=3)
        assert_array_equal(new(x), x.cumsum(0))

    in_child(use_old_and_new)
    use_old_and_new()


def test_fork_during_a_call():
    net = fs.Network(prelude="#include <unistd.h>")
    wait = """int f(const int pipes[2]) {
      char byte = '?';
      return write(pipes[0], &byte, 1) + read(pipes[1], &byte, 1);
    }"""
    net.output("y", net.mapSY(wait, net.input("pipes")))
    model = net.compile()
    question, answer = os.pipe(), os.pipe()
    pipes = [question[1], answer[0]]
    thread = threading.Thread(target=model, args=[pipes], daemon=True)
    thread.start()
    os.read(question[0], 1)

    def expect_refusal():
        with pytest.raises(fs.Error, match="forked while .* in the middle of a call"):
            model(pipes)

    in_child(expect_refusal)
    os.write(answer[1], b"!")
    thread.join()
    for descriptor in (*question, *answer):
        os.close(descriptor)


@pytest.mark.gpu
def test_fork_after_cuda():
    x = make_noise((2, 128))
    old = make_totals().compile({"N": 128}, target="gpu")
    old(x[0])

    def fall_back():
        with pytest.raises(fs.Error, match="forked while the instance was using CUDA"):
            old(x[1])
        new = make_totals().compile({"N": 128}, devices=[0])
        assert_array_equal(new(x), x.cumsum(0))
        assert new.target == "cpu"

    in_child(fall_back)
    assert_array_equal(old(x[1]), x[0] + x[1])
