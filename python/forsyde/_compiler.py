"""Runs the compiler, as a process of its own."""

import json
import math
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import numpy.typing as npt

from ._arrays import to_host
from ._errors import (
    Error,
    ModelError,
    forward_warnings,
    relocate,
    rephrase,
    use_python_names,
)
from ._graphml import Line, encode

StrPath: TypeAlias = str | os.PathLike[str]
Target: TypeAlias = Literal["auto", "cpu", "gpu"]


@dataclass(frozen=True)
class Outline:
    sizes: list[str]
    inputs: list[str]
    parameters: list[str]
    outputs: Sequence[str] = ()


@dataclass(frozen=True)
class Source:
    """A model as the compiler is given it: a file, lines or MLIR, and flags."""

    model: Path | list[Line] | bytes
    flags: list[str]
    outline: Outline | None = None

    def read_outline(self) -> Outline:
        if self.outline:
            return self.outline
        try:
            with Command("outline", Source(self.model, [])) as command:
                names = json.loads(command.run().stdout)
        except ModelError:
            # Only GraphML has named sizes. Compiling will report a broken file.
            return Outline([], [], [])
        return Outline(**names)

    def read_block(self) -> tuple[Path, Outline]:
        """The file and its ports, for a network that is to hold it."""
        if not isinstance(self.model, Path) or self.flags:
            raise TypeError("a block is a Network, or a file loaded without options")
        with Command("outline", self) as command:
            outline = Outline(**json.loads(command.run().stdout))
        if not (outline.inputs or outline.outputs):
            raise TypeError(f"{self.model} is not GraphML, so it cannot be a block")
        return self.model, outline


@dataclass(frozen=True)
class Settings:
    """The options that all commands share."""

    values: dict[str, Any]
    target: Target
    specialized: frozenset[str]
    fast_math: bool
    dynamic: tuple[str, ...] = ()

    @classmethod
    def gather(
        cls,
        values: Mapping[str, Any] | None,
        target: Target,
        specialize: Iterable[str] = (),
        fast_math: bool = False,
        dynamic: Iterable[str] = (),
    ) -> Self:
        if target not in ("auto", "cpu", "gpu"):
            raise ValueError(f"target must be 'auto', 'cpu' or 'gpu', not {target!r}")
        names = [specialize] if isinstance(specialize, str) else specialize
        copies = {name: to_host(value) for name, value in (values or {}).items()}
        if isinstance(dynamic, str):
            dynamic = dynamic.replace(",", " ").split()
        return cls(copies, target, frozenset(names), fast_math, tuple(dynamic))


def find_compiler() -> str:
    own = Path(__file__).parent / "bin/forsyde"
    name = os.environ.get("FORSYDE_COMPILER") or (own if own.exists() else "forsyde")
    program = shutil.which(name)
    if not program:
        raise Error(
            f"cannot find the compiler '{name}'; install the package with pip, "
            "or set FORSYDE_COMPILER to the path of the program forsyde"
        )
    return program


def _spell_exactly(number: Any) -> str:
    """All the digits, so that the compiler rounds the number as NumPy would."""
    if isinstance(number, complex):
        return f"{_spell_exactly(number.real)} {_spell_exactly(number.imag)}"
    if isinstance(number, int):
        return str(int(number))
    if not isinstance(number, float):
        raise TypeError(f"a setting holds numbers, not {type(number).__name__}")
    digits, mark, exponent = f"{number:.767e}".partition("e")
    return f"{digits.rstrip('0')}0e{exponent}" if mark else digits


class Command:
    """One run of the compiler, and a folder that lasts for the `with` statement."""

    def __init__(self, verb: str, source: Source) -> None:
        self._source = source
        self._verb = verb
        self._flags = list(source.flags)
        self._folder = tempfile.TemporaryDirectory(
            prefix="forsyde-", ignore_cleanup_errors=True
        )
        self.folder = Path(self._folder.name).absolute()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._folder.cleanup()

    def _add_file(self, flag: str, name: str, suffix: str) -> Path:
        path = self.folder / f"{len(self._flags)}{suffix}"
        self._flags += [flag, f"{name}={path}"]
        return path

    def add_settings(self, settings: Settings) -> None:
        self._flags.append(f"--target={settings.target}")
        if settings.fast_math:
            self._flags.append("--fast-math")
        if settings.dynamic:
            self._flags.append(f"--dynamic={','.join(settings.dynamic)}")
        if settings.specialized:
            self._flags.append(f"--specialize={','.join(sorted(settings.specialized))}")
        for name, value in settings.values.items():
            self._add_value("--set", name, value)

    def add_input(self, name: str, value: npt.NDArray[Any]) -> None:
        self._add_value("-i", name, value)

    def _add_value(self, flag: str, name: str, value: Any) -> None:
        if isinstance(value, np.ndarray):
            np.save(self._add_file(flag, name, ".npy"), value, allow_pickle=False)
        elif isinstance(value, list | tuple):
            # A table has no type of its own, so it takes the port's.
            table = np.array(value, dtype=object, ndmin=1)
            if any(isinstance(number, complex) for number in table.flat):
                table = table + 0j
            rows = [table] if table.ndim == 1 else [np.ravel(row) for row in table]
            text = "".join(f"{' '.join(map(_spell_exactly, row))}\n" for row in rows)
            # Without the sign, a first row of 0 1 2 could be taken for a header.
            sign = "+" if text.startswith("0") else ""
            self._add_file(flag, name, ".csv").write_text(sign + text)
        elif isinstance(value, str):
            self._flags += [flag, f"{name}={value}"]
        else:
            self._flags += [flag, f"{name}={_spell_exactly(value).replace(' ', ',')}"]

    def add_shape(self, name: str, shape: Sequence[int], is_struct: bool) -> None:
        """Has an input settle sizes, through a sparse file of its shape."""
        descr = [("field", "|u1")] if is_struct else "|u1"
        header = {"descr": descr, "fortran_order": False, "shape": tuple(shape)}
        with self._add_file("-i", name, ".npy").open("wb") as file:
            npy: Any = np.lib.format
            npy.write_array_header_1_0(file, header)
            file.truncate(file.tell() + math.prod(shape))

    def run(
        self, *flags: StrPath, quiet: bool = False
    ) -> subprocess.CompletedProcess[str]:
        model = self._source.model
        if isinstance(model, Path):
            path = model
        elif isinstance(model, bytes):
            (path := self.folder / "model.mlir").write_bytes(model)
        else:
            (path := self.folder / "model.graphml").write_bytes(encode(model))
        result = subprocess.run(
            [find_compiler(), self._verb, path, *self._flags, *flags],
            # An interrupt kills the compiler before it can remove its own files.
            env=os.environ | {"TMPDIR": str(self.folder)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )

        def translate(text: str) -> str:
            if isinstance(model, list):
                text = use_python_names(relocate(text, str(path), model))
            return rephrase(text, str(self.folder))

        result.stdout, result.stderr = (
            translate(result.stdout),
            translate(result.stderr),
        )
        if result.returncode in (1, 2):
            raise ModelError(result.stderr)
        if result.returncode != 0:
            raise Error(
                f"the compiler ended with status {result.returncode}\n{result.stderr}"
            )
        # The user saw the warnings when that MLIR was made.
        if not (quiet or isinstance(model, bytes)):
            forward_warnings(result.stderr)
        return result
