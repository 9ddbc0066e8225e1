"""Sound and radio files, against what sox, ffmpeg and SciPy write and read."""

import json
import shutil
import wave

import numpy as np
import pytest
from graphs import Graph, wire
from harness import make_noise
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import wavfile

STEREO = make_noise((301, 2), np.int16)
COMPLEX = "float _Complex"


def require(program):
    if not shutil.which(program):
        pytest.skip(f"unsupported: there is no {program}")
    return program


def convert(forsyde, model, source, target, *flags):
    """Returns the path of the output."""
    command = "run", forsyde.write("m.graphml", model), "--target=cpu", *flags
    forsyde.stderr = forsyde(*command, "-i", f"x={source}", "-o", f"y={target}").stderr
    return forsyde.folder / target


def read(forsyde, model, source, *flags):
    return np.load(convert(forsyde, model, source, "y.npy", *flags))


def save_wav(forsyde, name, samples, rate=8000):
    wavfile.write(forsyde.folder / name, rate, samples)
    return name


@pytest.mark.parametrize(
    "command",
    [
        "sox a.wav b.wav",
        "sox a.wav -b 24 b.wav",
        "sox a.wav -B b.wav",
        "sox a.wav -b 32 b.wav",
        "sox a.wav -e float b.wav",
        "sox a.wav b.flac",
        "ffmpeg -i a.wav -metadata title=Grüße -c:a pcm_f64le b.wav",
        "ffmpeg -i a.wav -rf64 always b.wav",
        "ffmpeg -i a.wav -seekable 0 b.wav",
        "ffmpeg -i a.wav -seekable 0 -c:a pcm_s24le b.wav",
        "ffmpeg -i a.wav -seekable 0 b.flac",
    ],
)
def test_files_of_other_programs(forsyde, command):
    program, *arguments = command.split()
    save_wav(forsyde, "a.wav", STEREO)
    forsyde.execute(require(program), *arguments)
    y = read(forsyde, wire("float", "CH", sizes="CH"), arguments[-1])
    assert_array_equal(y, STEREO / 32768)
    assert forsyde.stderr == "forsyde: ran 301 ticks on the CPU\n"


@pytest.mark.parametrize(
    ("element", "dtype"),
    [("uint8_t", "u1"), ("int16_t", "i2"), ("int32_t", "i4"), ("float", "f4")],
)
def test_wav_has_the_ports_type(forsyde, element, dtype):
    x = make_noise((33, 3), np.dtype(dtype))
    path = convert(
        forsyde, wire(element, 3), save_wav(forsyde, "x.wav", x, 44100), "y.wav"
    )
    rate, y = wavfile.read(path)
    assert rate == 44100
    assert_array_equal(y, x, strict=True)
    if dtype != "f4":
        with wave.open(str(path)) as file:
            assert file.readframes(99) == x.tobytes()


def test_numbers_are_rounded_and_clipped(forsyde):
    x = np.float32([0, 0.5, -1, 1, 7, -np.inf, np.nan, 2.5 / 2**15, 0.7 / 2**23])
    source = save_wav(forsyde, "x.wav", x)
    y = read(forsyde, wire("int16_t"), source)
    assert y.tolist() == [0, 16384, -32768, 32767, 32767, -32768, 0, 2, 0]
    y = read(forsyde, wire("uint8_t"), source)
    assert y.tolist() == [128, 192, 0, 255, 255, 0, 128, 128, 128]
    convert(forsyde, wire("float"), source, "y.flac")
    forsyde.execute(require("ffmpeg"), "-i", "y.flac", "-f", "s32le", "y.raw")
    y = np.fromfile(forsyde.folder / "y.raw", np.int32) >> 8
    most = 2**23 - 1
    assert y.tolist() == [0, 2**22, -(2**23), most, most, -(2**23), 0, 640, 1]


def test_frames_of_samples(forsyde):
    mono = save_wav(forsyde, "mono.wav", STEREO[:, 0])
    y = read(forsyde, wire("int16_t", "N", sizes="N=100"), mono)
    assert_array_equal(y, STEREO[:300, 0].reshape(3, 100))
    assert "gave 3 tokens, but it ends 1 of 100 samples into another" in forsyde.stderr
    model = wire("int16_t", "N CH", sizes="N=7 CH=1")
    rate, y = wavfile.read(
        convert(forsyde, model, save_wav(forsyde, "x.wav", STEREO), "y.wav")
    )
    assert rate == 8000
    assert_array_equal(y, STEREO)


@pytest.mark.parametrize(
    ("name", "dtype", "zero", "scale"),
    [
        ("x.cu8", "u1", 128, 128),
        ("x.ci8", "i1", 0, 128),
        ("x.cs16", "i2", 0, 32768),
        ("x.cf32", "f4", 0, 1),
    ],
)
def test_iq(forsyde, name, dtype, zero, scale):
    x = make_noise((40001, 2), np.dtype(dtype))
    forsyde.write(name, x.tobytes())
    pairs = (np.float32(x) - zero) / scale
    assert_array_equal(read(forsyde, wire(COMPLEX), name), pairs @ [1, 1j])
    back = convert(forsyde, wire("float", 2), name, "y" + name[1:])
    assert back.read_bytes() == x.tobytes()


def test_the_model_scales_narrow_samples(forsyde):
    g = Graph()
    a, b = g.input("a", COMPLEX, "5 2"), g.input("b", "float", 1)
    add = f"{COMPLEX} add({COMPLEX} a, float b) {{ return a + b; }}"
    g.output("y", g.lanes("5 2", add, a, b))
    a, b = make_noise((900, 5, 2, 2), np.uint8), make_noise(900, np.int16)
    forsyde.write("a.cu8", a.tobytes())
    forsyde.write("b", b.byteswap().tobytes())
    files = "-i", "a=a.cu8", "-i", "b=b", "--format=b=ri16_be", "-o", "y=y.npy"
    model = forsyde.write("m.graphml", g)
    report = forsyde("run", model, "--target=cpu", "--profile", *files).stderr
    y = (a / 128 - 1) @ [1, 1j] + (b / 32768)[:, None, None]
    assert_array_equal(np.load(forsyde.folder / "y.npy"), y)
    # A tick reads the 22 bytes of its files, and writes 80.
    assert f" {900 * (22 + 80) / 1e6:.3f} " in report


def test_raw_tokens(forsyde):
    x = make_noise((5, 3), np.int64)
    source = forsyde.write("x.bin", x.tobytes() + b"12")
    path = convert(forsyde, wire("int64_t", 3), source, "y.raw", "--format=x=raw")
    assert path.read_bytes() == x.tobytes()
    assert "input 'x' gave 5 tokens, but it ends within a token" in forsyde.stderr


def write_sigmf(forsyde, **fields):
    fields = {"datatype": "ci16_be", "version": "1.0.0"} | fields
    meta = {"global": {f"core:{k}": v for k, v in fields.items()}, "captures": []}
    forsyde.write("x.sigmf-data", STEREO.astype(">i2").tobytes())
    return forsyde.write("x.sigmf-meta", json.dumps(meta))


def make_resampler(element):
    g = Graph()
    function = f"void f(const {element} x[7], {element} y[2]) {{ y[0] = y[1] = x[0]; }}"
    x = g.input("x").via(consumes=7)
    g.output("y", g.apply("actorSDF", function, x, outs=[{"produces": 2}]))
    return g


def test_sigmf_and_its_rate(forsyde):
    source = write_sigmf(forsyde, sample_rate=2.1e6)
    path = convert(forsyde, make_resampler(COMPLEX), source, "y.sigmf-data")
    assert_array_equal(
        np.fromfile(path, "c8"), (STEREO[::7] @ [1, 1j] / 32768).repeat(2)
    )
    meta = json.loads(path.with_suffix(".sigmf-meta").read_text())["global"]
    assert meta["core:datatype"] == "cf32_le"
    assert_allclose(meta["core:sample_rate"], 6e5)


def test_rates_that_the_user_states(forsyde):
    source = forsyde.write("x.npy", make_noise(70))
    for flag, rate in ("x=28e3", 8000), ("y=22050/2", 11025):
        path = convert(
            forsyde, make_resampler("float"), source, "y.wav", "--rate", flag
        )
        assert wavfile.read(path)[0] == rate
    command = "run", "m.graphml", "-i", "x=x.npy", "-o", "y=z.wav"
    assert "give --rate PORT=HZ" in forsyde.refuse(*command)
    assert "the model gives 2285.714" in forsyde.refuse(*command, "--rate=x=8000")
    assert "positive number" in forsyde.refuse(*command, "--rate=x=8k", status=2)
    assert "names no port" in forsyde.refuse(*command, "--rate=z=1", status=2)


def test_a_rate_counts_an_arrays_samples(forsyde):
    source = forsyde.write("x.npy", make_noise((3, 100)))
    path = convert(forsyde, wire("float", 100), source, "y.wav", "--rate=x=8000")
    assert wavfile.read(path)[0] == 8000


def test_lengths_that_a_header_cannot_tell(forsyde):
    x = make_noise(5000, np.int16)
    data = (forsyde.folder / save_wav(forsyde, "x.wav", x)).read_bytes()
    forsyde.write("x.wav", data[:40] + bytes(4) + data[44:])
    assert_array_equal(read(forsyde, wire("int16_t"), "x.wav"), x)
    with (forsyde.folder / "x.wav").open("wb") as file:
        file.write(data[:40] + b"\xff" * 4)
        file.truncate(44 + 5 * 2**30)
    message = forsyde.refuse("run", "m.graphml", "-i", "x=x.wav", f"--ticks={2**40}")
    assert f"has {5 * 2**29} ticks" in message


def test_empty_flac(forsyde):
    convert(
        forsyde, wire("int16_t", 2), save_wav(forsyde, "x.wav", STEREO[:0]), "y.flac"
    )
    assert read(forsyde, wire("int16_t", 2), "y.flac").shape == (0, 2)


def test_two_sounds(forsyde):
    g = Graph()
    add = "float add(float a, float b) { return a + b; }"
    g.output("y", g.map(add, g.input("a"), g.input("b")))
    a, b = np.float32([1, 2, 3]), np.float32([10, 20])
    inputs = {"a": save_wav(forsyde, "a.wav", a), "b": save_wav(forsyde, "b.wav", b)}
    assert forsyde.run(g, inputs)["y"].tolist() == [11, 22]
    assert "input 'a' has 1 token left, since another input" in forsyde.stderr
    save_wav(forsyde, "b.wav", b, rate=44100)
    message = forsyde.refuse("run", "model.graphml", "-i", "a=a.wav", "-i", "b=b.wav")
    assert "input 'b' has the rate 44100, but beside input 'a'" in message


@pytest.mark.parametrize("name", ["x.wav", "x.flac"])
def test_truncated_sound(forsyde, name):
    x = make_noise((20000, 2), np.int16)
    forsyde.execute(require("sox"), save_wav(forsyde, "whole.wav", x), name)
    forsyde.write(name, (forsyde.folder / name).read_bytes()[:50001])
    y = read(forsyde, wire("int16_t", 2), name)
    assert 8000 < len(y) < 12500
    assert_array_equal(y, x[: len(y)])
    warning = f"warning: input 'x' gave {len(y)} tokens, but it is "
    assert warning in forsyde.stderr
    model = forsyde.write("wire.graphml", wire("int16_t", 2))
    assert warning in forsyde("check", model, "--target=cpu", "-i", f"x={name}").stderr


BAD = {
    "mono for stereo": (
        lambda forsyde: save_wav(forsyde, "x.wav", STEREO[:, 0]),
        wire("float", 2),
        "the data has 1 channel, but a token of shape (2,) has 2 channels",
    ),
    "stereo for mono": (
        lambda forsyde: save_wav(forsyde, "x.wav", STEREO),
        wire("float", 100),
        "the data has 2 channels",
    ),
    "complex for real": (
        lambda forsyde: forsyde.write("x.cu8", b"abcd"),
        wire("float"),
        "the data has 1 complex channel",
    ),
    "no samples": (
        lambda forsyde: forsyde.write("x.cu8", b"abcd"),
        wire("bool", 2),
        "but the port has bool",
    ),
    "no sound": (
        lambda forsyde: forsyde.write("x.wav", "1,2\n3,4\n5,6\n7,8\n"),
        wire("float"),
        "cannot read the file as sound",
    ),
    "datatype": (
        lambda forsyde: write_sigmf(forsyde, datatype="cf16"),
        wire(COMPLEX),
        "a type such as cf32_le, not 'cf16'",
    ),
    "trailer": (
        lambda forsyde: write_sigmf(forsyde, trailing_bytes=4),
        wire(COMPLEX),
        "bytes that are no samples",
    ),
    "depth": (
        lambda forsyde: forsyde.write(
            "x.sigmf-meta", '["' + "]" * 10**6 + '",' + "[" * 10**6
        ),
        wire(COMPLEX),
        "nested too deeply",
    ),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input(forsyde, name):
    write, model, problem = BAD[name]
    source, model = write(forsyde), forsyde.write("m.graphml", model)
    message = forsyde.refuse("run", model, "-i", f"x={source}", "-o", "y=y.npy")
    assert message.startswith(f"{source}: error: input 'x': ") and problem in message


def test_libsndfile_is_named_if_it_is_absent(forsyde):
    forsyde.write("libsndfile.so.1", b"")
    source, model = (
        save_wav(forsyde, "x.wav", STEREO),
        forsyde.write("m.graphml", wire("float", 2)),
    )
    message = forsyde.refuse(
        "run", model, "-i", f"x={source}", env={"LD_LIBRARY_PATH": "."}
    )
    assert "install the package libsndfile1" in message
