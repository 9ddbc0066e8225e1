#!/usr/bin/python3
"""Tries the random networks of a range of seeds, and shrinks those that fail."""

import argparse
import collections
import concurrent.futures
import dataclasses
import functools
import itertools
import os
import shutil
import sys
from pathlib import Path

# For emulation.py, graphs.py and harness.py.
sys.path.append(str(Path(__file__).resolve().parents[1]))

import emulation
from rules import RULES
from shrink import shrink
from trial import (
    GROUP,
    WAYS,
    Runner,
    is_for_tiles,
    make_dynamic_trial,
    make_trial,
    make_trial_for_rule,
)

# Every model meets the reference, and one in so many goes each of the other ways.
SHARE = 12


def choose_rule(options, seeds):
    if options.rule != "each":
        return options.rule
    return list(RULES)[seeds[0] // GROUP % len(RULES)]


def choose_ways(options, seeds):
    turn = seeds[0] // GROUP % SHARE
    is_forced = turn % 4 == 3 or is_for_tiles(seeds)
    if rule := choose_rule(options, seeds):
        ways = ["reference", "forced" if seeds[0] // GROUP % 2 else "library"]
        ways += ["segmented"] * (rule == "feedback")
        return ways + ["across"] * (RULES[rule].has_sums and options.target == "gpu")
    if options.cut:
        return ["forced_divided" if is_forced else "divided"]
    ways = ["reference"] + ["library"] * (turn % 4 == 0) + ["forced"] * is_forced
    # Emitted CUDA needs nvcc and a real GPU.
    return (
        ways
        + ["unfused"] * (turn == 1)
        + ["dynamic"] * (turn % 3 == 2)
        + ["source", "dynamic_source"] * (turn == 2 and not options.emulate)
    )


def choose_trial(options, seeds, way):
    if way.startswith("dynamic"):
        return make_dynamic_trial(seeds)
    if rule := choose_rule(options, seeds):
        return make_trial_for_rule(seeds, rule, way)
    return make_trial(seeds, options.cut)


def reduce(runner, trial, way):
    """The least network, and then the shortest stream, that still fails."""
    change = functools.partial(dataclasses.replace, trial)
    network = shrink(trial.network, lambda n: runner.find_fault(change(network=n), way))
    for ticks in (1, 2, 3, trial.ticks):
        if runner.find_fault(shorter := change(network=network, calls=[ticks]), way):
            return shorter
    return change(network=network)


def try_group(options, seeds):
    """Returns the ways in which the seeds agreed, and a report of the others."""
    runner = Runner(options.program, options.target)
    agreed, report = [], ""
    for way in options.way or choose_ways(options, seeds):
        trial = choose_trial(options, seeds, way)
        fault = runner.find_fault(trial, way)
        if not fault:
            agreed.append(way)
            continue
        folder = options.keep / f"{seeds[0]}-{options.target}-{way}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "commands.sh").unlink(missing_ok=True)
        least = trial if options.no_shrink else reduce(runner, trial, way)
        fault = runner.find_fault(least, way, folder) or fault
        report += f"seeds {seeds[0]}:{seeds[-1] + 1} fail, see {folder}\n{fault}\n"
    return agreed, report


def parse_seeds(text):
    first, end = map(int, text.split(":"))
    if not 0 <= first < end:
        raise ValueError
    return range(first, end)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("seeds", type=parse_seeds, help="FIRST:END, one network for each")
    add("--target", choices=["cpu", "gpu"], default="cpu")
    add("--emulate", action="store_true", help="take the GPU, emulated on the CPU")
    add("--jobs", type=int, default=os.cpu_count())
    add("--way", choices=WAYS, action="append", help="take every model this way")
    kind = parser.add_mutually_exclusive_group().add_argument
    kind("--cut", choices=["ticks", "lanes"], help="try networks that divide so")
    kind("--rule", choices=[*RULES, "each"], help="try networks for that rule")
    add("--bin", help="the folder of forsyde (default: the PATH, or build/bin)")
    add("--keep", type=Path, default="failures", help="the folder for failed models")
    add("--no-shrink", action="store_true", help="keep failed models whole")
    options = parser.parse_args(arguments)
    build = Path(__file__).resolve().parents[3] / "build/bin"
    search = options.bin or f"{os.environ['PATH']}{os.pathsep}{build}"
    if not (program := shutil.which("forsyde", path=search)):
        parser.error("cannot find forsyde; name its folder with --bin")
    options.program = Path(program).absolute()
    if options.emulate:
        if any(way.endswith("source") for way in options.way or []):
            parser.error("the emulator cannot run emitted CUDA")
        options.target = "gpu"
        os.environ.update(emulation.get_environment())

    # No model is seen twice, and they would evict the user's own.
    os.environ["FORSYDE_CACHE_SIZE"] = "0"
    groups = [
        list(g) for _, g in itertools.groupby(options.seeds, lambda s: s // GROUP)
    ]
    counts, failures = collections.Counter(), 0
    with concurrent.futures.ProcessPoolExecutor(options.jobs) as pool:
        results = pool.map(functools.partial(try_group, options), groups)
        for seeds, (agreed, report) in zip(groups, results, strict=True):
            counts.update(dict.fromkeys(agreed, len(seeds)))
            failures += bool(report)
            print(report, end="", flush=True)
    tally = ", ".join(f"{way} {counts[way]}" for way in WAYS)
    machine = "emulated GPU" if options.emulate else options.target.upper()
    print(f"Networks that agree on the {machine}: {tally}.")
    print(f"{failures} of {len(groups)} models failed.")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
