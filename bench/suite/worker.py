"""A process that prepares some workloads, waits for its turn, and times them.

Its arguments are the `Options` as JSON, and the workloads' names. It reports in
lines of JSON: `begin` before it works on a workload, `ready` when it waits for a line
of input, and a `result` for each workload.
"""

import json
import os
import signal
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from importlib import import_module

from forsyde import Instance

from .devices import Cpu, Gpu
from .options import Options
from .rivals import Call, Cuda, Rival, Setting
from .timing import profile, read_estimate, time_call
from .workload import PLAIN, Result, Variant, Workload


def choose_rivals(workload: Workload, options: Options) -> list[Rival]:
    rivals = [rival for rival in workload.rivals if rival.is_available(options)]
    quick = [rival for rival in rivals if options.small or not rival.is_slow]
    return quick or rivals[:1]


class Trial:
    """The versions of one workload. One that fails or is wrong drops out."""

    def __init__(self, workload: Workload, options: Options, device: Cpu) -> None:
        self.workload, self.options, self.device = workload, options, device
        self.inputs = {k: device.upload(x) for k, x in workload.inputs.items()}
        self.result = Result(device.describe(), operations=workload.operations)
        self.instances: dict[str, Instance] = {}
        self.calls: dict[str, Call] = {}

    @contextmanager
    def attempt(self, version: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.calls.pop(version, None)
            self.result.errors.append(f"{version}: {type(error).__name__}: {error}")
            # After a fault on a GPU this raises too, and so ends the process.
            self.device.wait()

    def compile(self, variant: Variant) -> None:
        with self.attempt(variant.name):
            instance = variant.network.compile(
                self.workload.sizes,
                target=self.device.target,
                fast_math=variant.fast_math,
            )
            self.instances[variant.name] = instance
            self.calls[variant.name] = partial(instance, **self.inputs)

    def estimate(self) -> None:
        with self.attempt("explain"):
            text = self.workload.network.explain(self.workload.sizes)
            ticks, on_gpu = self.workload.ticks, self.options.on_gpu
            self.result.estimate_ms = read_estimate(text, ticks, on_gpu)

    def prepare(self) -> None:
        workload = self.workload
        # This runs alone, since its time is reported.
        start = time.perf_counter()
        self.compile(Variant(PLAIN, workload.network))
        self.result.compile_seconds = time.perf_counter() - start

        rivals = choose_rivals(workload, self.options)
        setting = Setting(
            self.options, self.device, workload.sizes, workload.inputs, self.inputs
        )
        with ThreadPoolExecutor() as pool:
            jobs = [pool.submit(self.compile, each) for each in workload.variants]
            if rivals:
                jobs.append(pool.submit(self.estimate))
            for rival in rivals:
                with self.attempt(rival.name):
                    self.calls[rival.name] = rival.prepare(setting)
        for job in jobs:
            job.result()
        self.verify([rival.name for rival in rivals])

    def verify(self, rivals: list[str]) -> None:
        """Makes each version's first call, which also warms it up."""
        check, inputs = self.workload.check, self.workload.inputs
        expected = check.reference(**inputs) if check.reference else None
        for version in [*rivals, *self.instances]:
            if version not in self.calls:
                continue
            with self.attempt(version):
                output = self.device.download(self.calls[version]())
                self.result.bytes = sum(x.nbytes for x in (output, *inputs.values()))
                if expected is not None:
                    check.verify(output, expected)
                elif version in rivals:
                    expected = output
                else:
                    raise RuntimeError("no rival has run that could check its output")

    def measure(self) -> Result:
        for version, call in list(self.calls.items()):
            is_ours = version in self.instances
            with self.attempt(version):
                times = self.result.ours if is_ours else self.result.rivals
                times[version] = time_call(call, self.device)
                if is_ours and self.options.profile:
                    self.profile(version)
        return self.result

    def profile(self, version: str) -> None:
        output = self.calls[version]()
        self.device.wait()
        instance, ticks = self.instances[version], self.workload.ticks
        rows = profile(instance, self.device, ticks, self.inputs, output)
        self.result.kernels += [(version, *row) for row in rows]


def build(workload: Workload, options: Options) -> None:
    """Compiles what can be compiled without the device."""
    for variant in [Variant(PLAIN, workload.network), *workload.variants]:
        variant.network.compile(workload.sizes, fast_math=variant.fast_math)
    for rival in choose_rivals(workload, options):
        if isinstance(rival, Cuda):
            rival.build(options, workload.sizes, options.arch)


def main() -> None:
    options, names = Options(**json.loads(sys.argv[1])), sys.argv[2:]
    # What libraries print must not get among the reports.
    reports = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def report(**facts: object) -> None:
        print(json.dumps(facts), file=reports, flush=True)
        signal.alarm(options.limit if "begin" in facts else 0)

    device = Gpu() if options.on_gpu and not options.build_only else Cpu()
    makers = import_module(options.suite).WORKLOADS
    trials = {}
    for name in names:
        report(begin=name)
        workload = makers[name](options.small)
        if options.build_only:
            build(workload, options)
            report(name=name, result={})
            continue
        trials[name] = Trial(workload, options, device)
        trials[name].prepare()
    report(ready=True)
    if sys.stdin.readline():
        for name, trial in trials.items():
            report(begin=name)
            report(name=name, result=asdict(trial.measure()))
        # To free the memory now would disturb the next process, or hold it up.
        report(ready=True)
        sys.stdin.readline()


if __name__ == "__main__":
    main()
