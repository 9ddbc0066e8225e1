"""A quick batch of random networks, and tests of the search itself."""

import re

import pytest
import search
from accesses import PADDING
from elements import ELEMENTS
from harness import find_cuda_tool, skip_without_ranks
from shrink import shrink
from sizes import LOCAL_BYTES, PIECE_BYTES
from trial import FORCING, GROUP, Runner, make_dynamic_trial, make_trial
from variants import generate

pytestmark = pytest.mark.unwatched

BATCH = {
    "reference": [*range(5), 26],
    "library": range(6, 9),
    "unfused": range(9, 11),
    "source": range(11, 13),
    "forced": [20, 41],
}
KINDS = """InPort mapSY ParallelMapSY zipSY unzipSY copySY delaySY delaynSY constantSY
    Parameter indexSY reduceSY prefixSY scatterSY scanlSY scanldSY mooreSY mealySY
    sourceSY Composite iterateSY"""


def walk(network):
    for process in network.processes:
        yield process
        yield from walk(process.body) if process.body else ()


def list_kinds(network):
    return sorted(p.kind for p in walk(network) if p.kind != "InPort")


@pytest.mark.parametrize(
    ("way", "group"),
    [(way, group) for way, groups in BATCH.items() for group in groups],
)
def test_networks_agree(forsyde, target, way, group):
    trial = make_trial(range(group * GROUP, (group + 1) * GROUP))
    runner = Runner(forsyde.program, target)
    assert runner.find_fault(trial, way, forsyde.folder) is None


@pytest.mark.parametrize(
    ("way", "group"), [("dynamic", 1), ("dynamic", 9), ("dynamic_source", 3)]
)
def test_dynamic_networks_agree(forsyde, target, way, group):
    trial = make_dynamic_trial(range(group * GROUP, (group + 1) * GROUP))
    runner = Runner(forsyde.program, target)
    assert runner.find_fault(trial, way, forsyde.folder) is None


@pytest.mark.parametrize(
    ("way", "cut", "group"),
    [
        *(("divided", "ticks", group) for group in (7, 4)),
        *(("divided", "lanes", group) for group in (0, 3)),
        ("forced_divided", "lanes", 6),
    ],
)
def test_parts_agree(forsyde, target, way, cut, group):
    skip_without_ranks(target)
    trial = make_trial(range(group * GROUP, (group + 1) * GROUP), cut)
    runner = Runner(forsyde.program, target)
    assert runner.find_fault(trial, way, forsyde.folder) is None
    assert f"by {cut} into 3 parts" in (forsyde.folder / "report.txt").read_text()


@pytest.mark.parametrize("target", ["cpu", "gpu"])
@pytest.mark.parametrize(("group", "root"), [(41, "chunks"), (20, "forall")])
def test_the_forced_batch_has_tiles(forsyde, target, group, root):
    trial = make_trial(range(group * GROUP, (group + 1) * GROUP))
    model = forsyde.write("model.graphml", trial.network)
    flags = "--emit=stub", f"--target={target}", "--mlir-print-ir-after-all"
    dumps = forsyde("compile", model, *flags, *FORCING).stderr
    kernels = re.findall(r"plan\.kernel @.*?\n  }", dumps, re.DOTALL)
    assert any(
        f"\n    plan.{root} " in kernel and kernel.count(" box [") > 1
        for kernel in kernels
        if (" device " in kernel) == (target == "gpu")
    )


def test_nvcc_takes_aligned_copies_of_structs(forsyde):
    nvcc = find_cuda_tool("nvcc") or pytest.skip("unsupported: there is no nvcc")
    model = forsyde.write("model.graphml", make_trial(range(190, 195)).network)
    forsyde("compile", model, "--emit=cuda", "-o", "model.cu")
    assert "__builtin_assume_aligned" in (forsyde.folder / "model.cu").read_text()
    forsyde.execute(nvcc, "-ptx", "model.cu")


def test_seeds_reach_every_process_access_and_element():
    processes = [p for seed in range(300) for p in walk(generate(seed, "medium"))]
    ports = [keys for process in processes for keys in process.port_keys]
    assert {process.kind for process in processes} == set(KINDS.split())
    assert {t.element for p in processes for t in p.outputs} == set(ELEMENTS)
    assert {key for keys in ports for key in keys} >= {"access", "axes", "history"}
    assert {keys["border"] for keys in ports if "window" in keys} == set(PADDING)


def test_seeds_reach_both_sides_of_each_threshold():
    processes = [p for seed in range(600) for p in walk(generate(seed, "deep"))]
    mixers = [p.keys["procfun_arg"] for p in processes if "procfun_arg" in p.keys]
    pieces = {y.count * y.element.dtype.itemsize for f in mixers for y in f.outputs}
    arrays = {
        int(bits) // 8 * int(count)
        for f in mixers
        for bits, count in re.findall(r"uint(\d+)_t v\[(\d+)]", f.twist.text)
    }
    for sizes, thresholds in (pieces, PIECE_BYTES), (arrays, LOCAL_BYTES):
        for threshold in thresholds:
            assert threshold in sizes
            assert any(threshold < size <= threshold + 8 for size in sizes)


def test_a_seed_always_gives_the_same_network():
    assert str(generate(7, "small")) == str(generate(7, "small"))
    assert str(generate(7, "small")) != str(generate(8, "small"))


@pytest.mark.parametrize("kind", ["scatterSY", "reduceSY", "delaynSY"])
def test_shrinking_leaves_only_the_culprit(kind):
    network = make_trial(range(40)).network
    assert kind in list_kinds(network) and len(list_kinds(network)) > 100
    least = shrink(network, lambda candidate: kind in list_kinds(candidate))
    assert list_kinds(least) == [kind]
    assert least.simulate(2).keys() == least.outputs.keys()


def test_shrinking_keeps_a_pair_that_fails_only_together():
    def has_delayed_map(network):
        mapped = {
            t for p in walk(network) if p.kind == "ParallelMapSY" for t in p.outputs
        }
        return any(p.kind == "delaySY" and p.inputs[0] in mapped for p in walk(network))

    least = shrink(make_trial(range(40)).network, has_delayed_map)
    assert list_kinds(least) == ["ParallelMapSY", "delaySY"]


def test_a_wrong_compiler_is_found_out(forsyde, capsys):
    """One that takes scanlSY for scanldSY."""
    script = f"""#!/bin/sh
    sed -i s/scanlSY/scanldSY/ model.graphml && exec '{forsyde.program}' "$@"
    """
    (forsyde.folder / forsyde.write("forsyde", script)).chmod(0o755)
    seed = next(
        seed
        for seed in range(300)
        if "scanlSY" in (kinds := list_kinds(make_trial([seed]).network))
        and len(kinds) == 3
    )
    options = [f"--bin={forsyde.folder}", f"--keep={forsyde.folder}", "--way=library"]
    assert search.main([f"{seed}:{seed + 1}", "--jobs=1", *options]) == 1
    assert ", tick 0, element " in capsys.readouterr().out
    model = (forsyde.folder / f"{seed}-cpu-library/model.graphml").read_text()
    assert model.count("procfun_arg") == model.count("scanldSY") == 1
