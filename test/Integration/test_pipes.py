"""Standard input and output, FIFOs, and the ends of live streams."""

import io
import os
import signal
import subprocess
import threading

import numpy as np
import pytest
from graphs import Graph, wire
from harness import TIME_LIMIT, make_noise
from numpy.testing import assert_array_equal
from scipy.io import wavfile
from test_samples import require

RAW = "-i", "x=-", "-o", "y=-", "--format=x=raw", "--format=y=raw"


def make_total():
    g = Graph()
    add = "int16_t add(int16_t s, int16_t x) { return s + x; }"
    g.output("y", g.apply("scanlSY", add, g.input("x"), initial_value=0))
    return g


@pytest.fixture
def start(forsyde):
    """Starts a run with pipes at both ends, and kills it if it should hang."""
    processes = []

    def start(model, *flags):
        command = forsyde.program, "run", forsyde.write("m.graphml", model), *flags
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = subprocess.Popen(
            [*command, "--target=cpu"], cwd=forsyde.folder, **pipes
        )
        processes.append((process, threading.Timer(TIME_LIMIT, process.kill)))
        processes[-1][1].start()
        return process

    yield start
    for process, timer in processes:
        timer.cancel()
        process.kill()
        process.wait()


def exchange(process, numbers, count):
    process.stdin.write(np.int16(numbers).tobytes())
    process.stdin.flush()
    return np.frombuffer(process.stdout.read(2 * count), np.int16).tolist()


@pytest.mark.parametrize("flags", [[], ["--chunk=2"]])
def test_output_follows_input_at_once(start, flags):
    process = start(make_total(), *RAW, *flags)
    assert exchange(process, [1], 1) == [1]
    assert exchange(process, [2, 3, 4, 5, 6], 5) == [3, 6, 10, 15, 21]
    errors = process.communicate(b"7")[1].decode()
    assert process.returncode == 0 and "ran 6 ticks" in errors
    assert "input 'x' gave 6 tokens, but it ends within a token" in errors


def test_many_blocks(start):
    x = make_noise(5_000_001, np.int16)
    y = start(make_total(), *RAW).communicate(x.tobytes())[0]
    assert_array_equal(np.frombuffer(y, np.int16), x.cumsum(dtype=np.int16))


@pytest.mark.parametrize("name", ["wav", "npy", "csv"])
def test_formats_through_pipes(forsyde, start, name):
    x, flags = make_noise((999, 2), np.int16), [*RAW[:4], f"--format=y={name}"]
    model = wire("int16_t", 2)
    data = start(model, *flags, "--format=x=ri16", "--rate=x=8000").communicate(
        x.tobytes()
    )[0]
    if name == "wav":
        assert data[:4] == b"RIFF" and data[44:] == x.tobytes()
    else:
        y = (
            np.load(io.BytesIO(data))
            if name == "npy"
            else np.loadtxt(io.BytesIO(data), delimiter=",")
        )
        assert_array_equal(y, x)
    process = start(model, "-i", "x=-", f"--format=x={name}", "-o", "y=y.npy")
    assert process.communicate(data)[1] == b"forsyde: ran 999 ticks on the CPU\n"
    assert_array_equal(np.load(forsyde.folder / "y.npy"), x)


def test_fifos(forsyde, start):
    for name in "x.raw", "y.raw":
        os.mkfifo(forsyde.folder / name)
    process = start(make_total(), "-i", "x=x.raw", "-o", "y=y.raw")
    with (
        (forsyde.folder / "x.raw").open("wb", buffering=0) as x,
        (forsyde.folder / "y.raw").open("rb") as y,
    ):
        x.write(np.int16([4, 5]).tobytes())
        assert np.frombuffer(y.read(4), np.int16).tolist() == [4, 9]
    assert process.wait() == 0


def test_two_fifos_in_step(forsyde, start):
    """The writer opens them in another order, and a block overfills them."""
    for name in "p", "q":
        os.mkfifo(forsyde.folder / name)
    g, x = make_total(), make_noise(3_000_000, np.int16)
    g.output("z", g.later("x"))
    files = "-i", f"x={forsyde.write('x.raw', x.tobytes())}", "-o", "y=q", "-o", "z=p"
    model = forsyde.write("first.graphml", g)
    g = Graph()
    subtract = "int16_t f(int16_t a, int16_t b) { return b - a; }"
    g.output("y", g.map(subtract, g.input("a"), g.input("b")))
    second = start(
        g, "-i", "a=p", "-i", "b=q", "--format=a=wav", "--format=b=wav", "-o", "y=y.npy"
    )
    forsyde("run", model, *files, "--format=y=wav", "--format=z=wav", "--rate=x=8000")
    assert second.communicate()[1] == b"forsyde: ran 3000000 ticks on the CPU\n"
    assert_array_equal(np.load(forsyde.folder / "y.npy"), x.cumsum(dtype=np.int16) - x)


@pytest.mark.parametrize("flags", ["-c:a adpcm_ms", "-rf64 always"])
def test_sound_that_needs_seeking(forsyde, start, flags):
    wavfile.write(forsyde.folder / "a.wav", 8000, make_noise(999, np.int16))
    forsyde.execute(require("ffmpeg"), "-i", "a.wav", *flags.split(), "b.wav")
    process = start(make_total(), "-i", "x=-", "--format=x=wav")
    errors = process.communicate((forsyde.folder / "b.wav").read_bytes())[1]
    assert process.returncode == 1 and b"only plain, uncompressed WAV" in errors


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_has_only_the_data(forsyde, name):
    g = Graph()
    g.output(
        "y",
        g.apply(
            "sourceSY",
            'int f(int s) { printf("hello"); return s + 1; }',
            initial_value=0,
        ),
    )
    forsyde.write("log", "before\n")
    command = '"$0" run "$1" --ticks=2 -o "y=$2" --format=y=csv >> log'
    result = forsyde.execute(
        "sh", "-c", command, forsyde.program, forsyde.write("m.graphml", g), name
    )
    assert (forsyde.folder / "log").read_text() == "before\n0\n1\n"
    assert "hello" in result.stderr


def test_a_closed_pipe_ends_the_run_quietly(start):
    process = start(make_total(), "-i", "x=/dev/zero", *RAW[2:])
    assert process.stdout.read(10) == bytes(10)
    process.stdout.close()
    assert process.wait() == 0 and process.stderr.read() == b""


def test_interrupting_a_live_stream_keeps_the_recording(forsyde, start):
    g = make_total()
    g.output("copy", g.later("x"))
    process = start(g, *RAW, "-o", "copy=copy.wav", "--rate=x=8000")
    assert exchange(process, [1, 2, 3], 3) == [1, 3, 6]
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    assert wavfile.read(forsyde.folder / "copy.wav")[1].tolist() == [1, 2, 3]


def test_a_failure_does_not_wait_for_the_input(start):
    flags = *RAW[:2], "--format=x=raw", "-o", "y=/dev/full", "--format=y=raw"
    process = start(make_total(), *flags)
    process.stdin.write(bytes(2))
    process.stdin.flush()
    assert process.wait() == 1 and b"No space left" in process.stderr.read()


def test_usage(forsyde):
    command = "run", forsyde.write("m.graphml", make_total()), "-i", "x=-"
    assert "give --format PORT=FORMAT" in forsyde.refuse(*command)
    assert "not 'mp3'" in forsyde.refuse(*command, "--format=x=mp3", status=2)
    assert "positive count" in forsyde.refuse(*command, "--chunk=0", status=2)
    endless = "check", "m.graphml", "-i", "x=/dev/zero", "--format=x=raw"
    assert "give --ticks" in forsyde.refuse(*endless, status=2)
