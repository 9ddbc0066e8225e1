"""Runs the forsyde program as a user does."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
STREAM = ROOT / "test/Integration/stream.py"
TIME_LIMIT = 600
# Any user, any number of cores, and nothing but this machine. Open MPI leaks.
MPIRUN = shlex.split(
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca plm isolated"
    " --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"
    " --mca odls_base_sigkill_timeout 0 -x LSAN_OPTIONS=detect_leaks=0"
)


def skip_without_ranks(target):
    """On the CPU, only MPI divides a model."""
    if target == "cpu" and not shutil.which("mpirun"):
        pytest.skip("unsupported: there is no mpirun")


def find_cuda_tool(name):
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    return shutil.which(name, path=f"{toolkit}/bin{os.pathsep}{os.environ['PATH']}")


class Forsyde:
    def __init__(self, program, folder, sanitizer=None):
        self.program = program
        self.folder = folder
        self.sanitizer = sanitizer

    def execute(self, *command, status=0, env=None):
        """Runs any program, under the sanitizer if any, and checks its status."""
        log = self.folder / "sanitizer.log"
        if self.sanitizer:
            command = (
                find_cuda_tool("compute-sanitizer"),
                f"--tool={self.sanitizer}",
                "--target-processes=application-only",
                "--require-cuda-init=no",
                f"--launch-timeout={TIME_LIMIT}",
                # The jobs share these, and the default is only 10.
                "--max-connections=64",
                "--error-exitcode=99",
                f"--log-file={log}",
                *command,
            )
        result = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIME_LIMIT,
            check=False,
        )
        findings = log.read_text() if log.exists() else ""
        log.unlink(missing_ok=True)
        if result.returncode != status:
            pytest.fail(
                f"{' '.join(result.args)}\nended with status {result.returncode}:\n"
                f"{result.stderr}{findings}",
                pytrace=False,
            )
        return result

    def __call__(self, *arguments, **options):
        return self.execute(self.program, *arguments, **options)

    def run_script(self, page):
        """Runs a page's first block of shell commands, as from the project's root."""
        (self.folder / "examples").symlink_to(EXAMPLES)
        script = re.search(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)[1]
        python = f'python3() {{ {shlex.quote(sys.executable)} "$@"; }}\n'
        env = {"PATH": f"{self.program.parent}{os.pathsep}{os.environ['PATH']}"}
        return self.execute("bash", "-eo", "pipefail", "-c", python + script, env=env)

    def refuse(self, *arguments, status=1, **options):
        """Returns the message of a command that must fail and change no file."""

        def snapshot():
            return {p: p.stat().st_mtime_ns for p in self.folder.glob("*")}

        before = snapshot()
        result = self(*arguments, status=status, **options)
        assert snapshot() == before
        assert "Stack dump" not in result.stderr
        return result.stderr

    def write(self, name, contents):
        """Saves an array, bytes, text or a Graph, and returns its name."""
        path = self.folder / name
        if isinstance(contents, np.ndarray | np.generic):
            np.save(path, contents)
        elif isinstance(contents, bytes):
            path.write_bytes(contents)
        else:
            path.write_text(str(contents))
        return name

    def _as_argument(self, name, value):
        if isinstance(value, np.ndarray):
            value = self.write(f"{name}.in.npy", value)
        return f"{name}={value}"

    def _as_model(self, model):
        is_file = isinstance(model, Path | str)
        return model if is_file else self.write("model.graphml", model)

    def run(self, model, inputs=None, outputs=None, *flags, target="cpu", **settings):
        """Returns each named output as an array, by default all those of a Graph.

        The model is a file or a Graph. Inputs and settings are arrays or files.
        """
        outputs = model.outputs if outputs is None else outputs
        command = ["run", self._as_model(model), f"--target={target}", *flags]
        for name, value in (inputs or {}).items():
            command += ["-i", self._as_argument(name, value)]
        for name, value in settings.items():
            command += ["--set", self._as_argument(name, value)]
        for name in outputs:
            command += ["-o", f"{name}={name}.out.npy"]
        self.stderr = self(*command).stderr
        return {name: np.load(self.folder / f"{name}.out.npy") for name in outputs}

    def assemble(self, model, **settings):
        """Has ptxas assemble a model's kernels, and returns how many there are."""
        ptxas = find_cuda_tool("ptxas")
        if not ptxas:
            pytest.skip("unsupported: there is no ptxas")
        command = ["compile", self._as_model(model), "--emit=ptx", "-o", "model.ptx"]
        for name, value in settings.items():
            command += ["--set", self._as_argument(name, value)]
        self(*command)
        kernels = (self.folder / "model.ptx").read_text().count(".entry ")
        if kernels:
            self.execute(ptxas, "-arch=sm_75", "--warning-as-error", "model.ptx")
        return kernels


def make_noise(shape, dtype=np.float32, seed=0):
    """Reproducible numbers: all of an integer type's range, or -1 to 1."""
    random = np.random.default_rng(seed)
    if np.issubdtype(dtype, np.integer):
        limits = np.iinfo(dtype)
        return random.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return random.uniform(-1, 1, shape).astype(dtype)
