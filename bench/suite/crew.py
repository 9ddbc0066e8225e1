"""The processes that prepare a suite side by side, and time it in turns."""

import json
import os
import shlex
import signal
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

from common import BENCH

from .options import Options
from .workload import Result


def wrap_compiler(options: Options, folder: Path) -> Path:
    """The Python package takes no pass options, so a script adds them."""
    flags = shlex.join(f"--pass-option={option}" for option in options.pass_options)
    script = folder / "forsyde"
    script.write_text(f'#!/bin/sh\nexec {shlex.quote(options.forsyde)} "$@" {flags}\n')
    script.chmod(0o755)
    return script


class Worker:
    """Runs worker.py. If that dies, a new one takes on all but the guilty workload."""

    def __init__(
        self, options: Options, names: list[str], environment: dict[str, str]
    ) -> None:
        self.options, self.names, self.environment = options, names, environment
        self.results: dict[str, Result] = {}
        self.start()

    def get_pending(self) -> list[str]:
        return [name for name in self.names if name not in self.results]

    def start(self) -> None:
        options = json.dumps(asdict(self.options))
        self.process = subprocess.Popen(
            [sys.executable, "-m", "suite.worker", options, *self.get_pending()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self.environment,
            text=True,
        )

    def listen(self) -> None:
        """Reads reports until the process waits for input, or all are in."""
        while suspects := self.get_pending():
            assert self.process.stdout
            for report in map(json.loads, self.process.stdout):
                if "ready" in report:
                    return
                if "begin" in report:
                    suspects = [report["begin"]]
                else:
                    self.results[report["name"]] = Result(**report["result"])
            status = self.process.wait()
            cause = f"the process ended with status {status}"
            if status == -signal.SIGALRM:
                cause = "over the time limit"
            for name in suspects:
                self.results.setdefault(name, Result(errors=[cause]))
            if self.get_pending():
                self.start()

    def measure(self) -> None:
        while self.get_pending():
            assert self.process.stdin
            print(file=self.process.stdin, flush=True)
            self.listen()


class Crew:
    """A process for each workload, or for each core if there are fewer of those."""

    def __init__(self, options: Options, names: list[str], folder: Path) -> None:
        paths = [str(BENCH), *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(paths),
            "TMPDIR": str(folder),
            "FORSYDE_COMPILER": str(wrap_compiler(options, folder)),
            "JAX_PLATFORMS": "cuda" if options.on_gpu else "cpu",
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
        count = min(len(names), len(os.sched_getaffinity(0)))
        self.names = names
        self.workers = [
            Worker(options, names[first::count], environment) for first in range(count)
        ]

    def stop(self) -> None:
        for worker in self.workers:
            worker.process.kill()
        for worker in self.workers:
            worker.process.wait()

    def wait(self) -> None:
        for worker in self.workers:
            worker.listen()

    def measure(self) -> dict[str, Result]:
        results: dict[str, Result] = {}
        for worker in self.workers:
            worker.measure()
            results |= worker.results
        self.stop()
        return {name: results[name] for name in self.names}
