"""Models divided among MPI ranks, and among parts of one GPU.

The expected bits are those of one device, which other tests compare with NumPy.
"""

import re
import shutil

import numpy as np
import pytest
from graphs import Graph
from harness import EXAMPLES, MPIRUN, make_noise, skip_without_ranks

pytestmark = pytest.mark.threaded
needs_mpi = pytest.mark.skipif(
    not shutil.which("mpirun"), reason="unsupported: there is no mpirun"
)


def mpirun(forsyde, ranks, *arguments, status=0):
    command = *MPIRUN, "-n", ranks, forsyde.program, "run", "--mpi", *arguments
    return forsyde.execute(*command, status=status).stderr


def describe(forsyde, model, inputs, outputs, settings):
    """Writes the files of a run, and returns its arguments."""
    if isinstance(model, Graph):
        model = forsyde.write("model.graphml", model)
    arguments = [model]
    for flag, values in ("-i", inputs), ("--set", settings):
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                value = forsyde.write(f"{name}.in.npy", value)
            arguments += [flag, f"{name}={value}"]
    for name in outputs:
        arguments += ["-o", f"{name}={name}.npy"]
    return arguments


def compare(forsyde, target, counts, how, model, inputs, outputs, **settings):
    """Runs on one device, and then divided into each number of parts."""
    skip_without_ranks(target)

    def take_outputs():
        files = [forsyde.folder / f"{name}.npy" for name in outputs]
        contents = [file.read_bytes() for file in files]
        for file in files:
            file.unlink()
        return contents

    arguments = describe(forsyde, model, inputs, outputs, settings)
    arguments.append(f"--target={target}")
    forsyde("run", *arguments)
    expected = take_outputs()
    for count in counts:
        if target == "cpu":
            report = mpirun(forsyde, count, *arguments)
        else:
            devices = ",".join("0" * count)
            report = forsyde("run", *arguments, f"--devices={devices}").stderr
        assert take_outputs() == expected, f"{count} parts differ"
        assert report.count("forsyde: ran") == 1
        assert (how.format(count) in report) == (count > 1), report


BY_TICKS = "divided by ticks into {} parts"
BY_LANES = "divided by lanes into {} parts"
# No size is a multiple of 2 or 3.
MODELS = {
    "fir": (BY_TICKS, {"x": make_noise(10_007)}, "y", {}),
    "bank": (
        BY_LANES,
        {"x": make_noise((211, 301))},
        "y",
        {"sections": make_noise((301, 6), seed=1) / 2},
    ),
    "sobel": (BY_LANES, {"image": make_noise((613, 131, 3), np.uint8)}, "edges", {}),
    "mandelbrot": (BY_LANES, {}, "image", {"H": 61, "W": 83, "LIMIT": 100}),
}


@pytest.mark.parametrize("name", MODELS)
def test_example(forsyde, target, name):
    how, inputs, output, settings = MODELS[name]
    counts = (1, 2, 3, 4) if target == "cpu" else (2, 3)
    model = EXAMPLES / name / f"{name}.graphml"
    compare(forsyde, target, counts, how, model, inputs, [output], **settings)


def make_mean(points):
    return f"""float mean(const float p[{points}]) {{
        float sum = 0;
        for (int k = 0; k < {points}; k++)
          sum += p[k] / (k + 2);
        return sum;
    }}"""


def test_halos_add_up(forsyde, target):
    """State under two stored windows, with a scalar that every part computes."""
    g = Graph()
    x = g.input("x", "float", "97 23")
    count = g.apply(
        "sourceSY", "float next(float n) { return n + 1; }", initial_value=1
    )
    leak = "float leak(float s, float x) { return s / 2 + x; }"
    x = g.apply("scanlSY", leak, x, num_processes="97 23", initial_value=0)
    g.output("a", x)
    for name, window, border in ("b", "-4:0 3", "mirror"), ("c", "5 3", "zero"):
        x = g.lanes("97 23", make_mean(15), x.via(window=window, border=border))
        g.output(name, x)
    scale = "float scale(float x, float n) { return x * n; }"
    g.output("d", g.lanes("97 23", scale, x, count.via(access="whole")))
    inputs = {"x": make_noise((19, 97, 23))}
    compare(forsyde, target, [3], BY_LANES, g, inputs, g.outputs)


def test_overlap_shows_no_false_values(forsyde, target):
    """A part that began from the delay's initial value would read a wild address."""
    g = Graph()
    x = g.input("x", "int")
    last = g.node("delaySY", x, initial_value=0)
    scale = """int scale(int x, int last) {
        static const int gains[] = {3, 1, 4, 7};
        return x * gains[last ? last % 4 : (500L - x) << 40];
    }"""
    y = g.map(scale, x, last)
    g.output("y", y)
    total = "int total(const int p[7]) { return p[0] + 2 * p[3] + 3 * p[6]; }"
    g.output("z", g.lanes("1", total, y.via(history=7)))
    values = make_noise(4001, np.int32) % 99 + 1
    values[0] = 500
    compare(forsyde, target, [3], BY_TICKS, g, {"x": values}, g.outputs)


def test_feedback_across_lanes_takes_one_device(forsyde, target):
    g = Graph()
    last = g.node("delaySY", g.later("heat"), initial_value=0)
    heat = "float heat(float x, const float p[3]) { return x + (p[0] + p[2]) / 2; }"
    x = g.input("x", "float", "5000")
    g.output("y", g.lanes("5000", heat, x, last.via(window="3"), name="heat"))
    why = "not divided, since the model has feedback, and every part would need all"
    compare(forsyde, target, [2], why, g, {"x": make_noise((5, 5000))}, g.outputs)


@pytest.mark.gpu
def test_state_across_calls(forsyde):
    """Through the table: calls of all sizes, parameters, save, load and reset."""
    source = EXAMPLES.parent / "test/Integration/CAPI/divided.c"
    for model, size in ("fir/history", "TAPS=37"), ("bank/bank", "N=301"):
        model = EXAMPLES / f"{model}.graphml"
        forsyde("compile", model, "--set", size, "--name=model", "-o", "libmodel.so")
        lanes, values = (1, 37) if "TAPS" in size else (301, 6 * 301)
        flags = f"-DLANES={lanes}", f"-DVALUES={values}", "-DTARGET=FORSYDE_TARGET_GPU"
        flags += "-I.", "-L.", "-lmodel", "-Wl,-rpath,$ORIGIN"
        forsyde.execute("cc", source, *flags, "-o", "main")
        forsyde.execute("./main")


@needs_mpi
def test_other_layouts_of_input(forsyde):
    """Rows of swapped bytes by lanes, and a table by ticks."""
    x = make_noise((9, 301)).astype(">f4")
    settings = {"sections": make_noise((301, 6), seed=1) / 2}
    model = EXAMPLES / "bank/bank.graphml"
    compare(forsyde, "cpu", [2], BY_LANES, model, {"x": x}, ["y"], **settings)
    model, inputs = EXAMPLES / "fir/fir.graphml", {"x": EXAMPLES / "fir/chirp.csv"}
    compare(forsyde, "cpu", [2], BY_TICKS, model, inputs, ["y"])


@needs_mpi
def test_failed_rank_leaves_no_output(forsyde):
    """Only the last rank reads far outside the table."""
    g = Graph()
    lookup = "int f(long x) { static const int t[] = {1, 2, 5, 3}; return t[x]; }"
    g.output("y", g.map(lookup, g.input("x")))
    x = np.zeros(1000, np.int64)
    x[-1] = 2**44
    arguments = describe(forsyde, g, {"x": x}, ["y"], {})
    forsyde.write("y.npy", b"the last result")
    before = set(forsyde.folder.iterdir())
    message = mpirun(forsyde, 2, *arguments, status=128 + 11)
    assert "the model crashed while it ran" in message
    assert set(forsyde.folder.iterdir()) == before
    assert (forsyde.folder / "y.npy").read_bytes() == b"the last result"


@needs_mpi
def test_mistake_is_reported_once(forsyde):
    model = EXAMPLES / "mandelbrot/mandelbrot.graphml"
    message = mpirun(forsyde, 2, model, "-o", "image=image.png", status=2)
    assert len(re.findall("error: .*--mpi cannot write 'image.png'", message)) == 1
    assert not list(forsyde.folder.iterdir())


def test_devices_without_a_gpu(forsyde):
    model = EXAMPLES / "mandelbrot/mandelbrot.graphml"
    flags = "--set", "H=2", "--set", "W=3", "--devices=0,1"
    report = forsyde("run", model, *flags, env={"CUDA_VISIBLE_DEVICES": ""}).stderr
    assert "on the CPU, not divided, since there is no GPU: " in report
