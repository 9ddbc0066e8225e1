"""What can be done with a model, wherever it came from."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from ._arrays import to_host
from ._compiler import Command, Settings, Source, StrPath, Target
from ._errors import Error
from ._instance import Instance
from ._library import Library, Options


class Picture(str):
    """SVG text, which a notebook shows."""

    def _repr_svg_(self) -> str:
        return str(self)


def _make_arrays(
    source: Source, settings: Settings, inputs: Mapping[str, Any]
) -> dict[str, npt.NDArray[Any]]:
    """Python's own numbers take their port's dtype, which only compiling tells."""
    values = {name: to_host(value) for name, value in inputs.items()}
    if all(isinstance(value, np.ndarray) for value in values.values()):
        return values
    with Command("library", source) as command:
        command.add_settings(dataclasses.replace(settings, target="cpu"))
        for name, value in values.items():
            array = np.asarray(value)
            command.add_shape(name, array.shape, array.dtype.kind in "Vc")
        command.run("-o", command.folder / "model.so", quiet=True)
        ports = Library(command.folder / "model.so").inputs
    return {name: ports[name]._adopt(value).value for name, value in values.items()}


class Model:
    """A `Network`, or a file that `load` has found.

    Each method takes `settings`: values of sizes and parameters, by name.
    """

    def _get_source(self) -> Source:
        raise NotImplementedError

    def compile(
        self,
        settings: Mapping[str, Any] | None = None,
        *,
        target: Target = "auto",
        specialize: Iterable[str] = (),
        fast_math: bool = False,
        dynamic: Iterable[str] = (),
        devices: Sequence[int] | None = None,
        threads: int | None = None,
    ) -> Instance:
        """Makes an instance, before its first tick.

        The parameters in `specialize` become constants. If the model has inputs, and
        sizes that `settings` leaves open, compiling waits for the first call's data.
        The sizes in `dynamic`, such as "H W", then follow each call without compiling.
        """
        return Instance(
            self._get_source(),
            Settings.gather(settings, target, specialize, fast_math, dynamic),
            Options.gather(target, devices, threads),
        )

    def check(
        self,
        settings: Mapping[str, Any] | None = None,
        *,
        inputs: Mapping[str, Any] | None = None,
        ticks: int | None = None,
        target: Target = "auto",
        specialize: Iterable[str] = (),
        fast_math: bool = False,
        dynamic: Iterable[str] = (),
    ) -> str:
        """Compares each target with a plain simulation, and returns the verdict.

        Inputs that are not given are random. A mistake in a function is a ModelError.
        """
        source = self._get_source()
        gathered = Settings.gather(settings, target, specialize, fast_math, dynamic)
        with Command("check", source) as command:
            command.add_settings(gathered)
            for name, value in _make_arrays(source, gathered, inputs or {}).items():
                command.add_input(name, value)
            result = command.run(*([] if ticks is None else [f"--ticks={ticks}"]))
        return "\n".join(filter(None, [result.stderr, result.stdout]))

    def explain(
        self,
        settings: Mapping[str, Any] | None = None,
        *,
        target: Target = "auto",
        specialize: Iterable[str] = (),
        dynamic: Iterable[str] = (),
    ) -> str:
        """Says what is fused, where it runs, and why."""
        with Command("explain", self._get_source()) as command:
            command.add_settings(
                Settings.gather(settings, target, specialize, dynamic=dynamic)
            )
            result = command.run()
        return "\n\n".join(filter(None, [result.stdout, result.stderr]))

    def draw(
        self, settings: Mapping[str, Any] | None = None, *, target: Target = "auto"
    ) -> str:
        """The processes and their kernels as SVG, which a notebook shows."""
        with Command("explain", self._get_source()) as command:
            command.add_settings(Settings.gather(settings, target))
            picture = command.folder / "picture.svg"
            command.run(f"--graph={picture}")
            return Picture(picture.read_text(encoding="utf-8"))

    def _repr_svg_(self) -> str | None:
        """A notebook shows the plain name of a model that cannot be drawn yet."""
        try:
            return str(self.draw())
        except (Error, ValueError):
            return None


class _File(Model):
    def __init__(self, source: Source) -> None:
        self._source = source

    def _get_source(self) -> Source:
        return self._source

    def __repr__(self) -> str:
        return f"<forsyde.Model {str(self._source.model)!r}>"


def load(
    path: StrPath,
    *,
    include_dirs: Iterable[StrPath] = (),
    macros: Mapping[str, object] | None = None,
    bind: Mapping[str, str] | None = None,
    initial: Mapping[str, object] | None = None,
) -> Model:
    """A model in GraphML, MLIR or ForSyDe-SystemC's XML.

    The options are those of the command line: -I, -D, --bind and --initial.
    """
    path = Path(path).absolute()
    # A missing file is reported here, as `open` would.
    path.open("rb").close()
    flags = [f"-I{os.path.abspath(folder)}" for folder in include_dirs]
    for flag, values in (("-D", macros), ("--bind", bind), ("--initial", initial)):
        for name, value in (values or {}).items():
            flags += [flag, f"{name}={value}"]
    return _File(Source(path, flags))
