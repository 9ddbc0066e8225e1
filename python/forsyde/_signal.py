"""Signals, and the processes that they connect."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ._origin import Origin
from ._spelling import Shape, Token, spell_shape, spell_slice, spell_token

if TYPE_CHECKING:
    from ._network import Network

# GraphML's data. An entry without a value is not written.
Keys: TypeAlias = dict[str, str | None]
# The keys that select what a lane reads, and that do not add up.
_ACCESSES = ("axes", "window", "history")

_CONSTANT = "constantSY", "Parameter", "indexSY"
_STATELESS = (
    *("mapSY", "ParallelMapSY", "sliceSY", "repeatSY"),
    *("zipSY", "unzipSY", "reduceSY", "scatterSY"),
)


@dataclass(eq=False)
class Process:
    kind: str
    name: str
    # A name that we chose gives way to the user's, and to earlier ones.
    is_named: bool
    keys: Keys
    inputs: dict[str, "Signal"]
    outputs: dict[str, Keys]
    body: "Network | None" = None
    # Of a block with sizes and a prelude of its own: the sizes that it is given.
    sizes: dict[str, str] | None = None
    # Of a block from a file.
    file: Path | None = None
    origin: Origin = field(default_factory=Origin.capture)

    def get_results(self) -> list[str]:
        """The out ports that unpacking yields."""
        hidden = "stop" if self.kind == "iterateSY" else None
        return [port for port in self.outputs if port != hidden]


class Signal:
    """A token a tick, from one process to any number of others.

    A process with several outputs returns them all as one object: unpack it. The
    methods say how the next process reads the signal, and leave this one as it is.
    """

    def __init__(
        self,
        network: "Network",
        source: "Process | Signal | None",
        port: str | None = None,
        keys: Keys | None = None,
    ) -> None:
        self._network = network
        self._source = source
        self._port = port
        self._keys = keys or {}
        self._origin = Origin.capture()

    def reshape(self, shape: Shape) -> "Signal":
        """The same elements, as a token of this shape."""
        return self._read(shape=spell_shape(shape))

    def whole(self) -> "Signal":
        """Every lane gets the entire token."""
        return self._read(access="whole")

    def axes(self, axes: Shape) -> "Signal":
        """For each axis of the token, the lane axis that indexes it, or `*`."""
        return self._read(axes=spell_shape(axes))

    def window(
        self, sizes: Shape, border: "Token | None" = None, stride: Shape | None = None
    ) -> "Signal":
        """A lane gets its neighbours' pieces: centred ("3 3") or offsets ("-7:0").

        `border` is "clamp", "zero", "wrap", "mirror" or the value beyond the edge.
        With a `stride`, lane i is centred on the piece `stride * i`.
        """
        return self._read(
            window=spell_shape(sizes),
            border=spell_token(border)[0],
            stride=spell_shape(stride),
        )

    def repeat(self, counts: Shape) -> "Signal":
        """Each element so many times along each of the first axes."""
        return self._network._add("repeatSY", [self], 1, {}, repeat=spell_shape(counts))

    def history(self, ticks: int | str) -> "Signal":
        """A lane gets its pieces of that many ticks, and an actor that many tokens."""
        return self._read(history=str(ticks))

    def __iter__(self) -> Iterator["Signal"]:
        if not isinstance(self._source, Process) or self._port is not None:
            return iter([self])
        return map(self.__getitem__, self._source.get_results())

    def __getitem__(self, name: Any) -> "Signal":
        """A slice of the token, as in NumPy, or a nested network's output by name."""
        if not isinstance(name, str):
            return self._network._add("sliceSY", [self], 1, {}, slice=spell_slice(name))
        source = self._source
        if not isinstance(source, Process) or name not in source.outputs:
            raise KeyError(f"the process has no output {name!r}")
        return Signal(self._network, source, name)

    def _read(self, **keys: str | None) -> "Signal":
        self._check(self._network)
        for key, text in keys.items():
            # The file would leave an empty value out.
            if key in _ACCESSES and not (text or "").strip():
                raise ValueError(f"{key} needs at least one entry")
        return Signal(self._network, self, keys=keys)

    def _is_rate_free(self) -> bool:
        """Whether it is whole(), or follows from constants and parameters alone."""
        link: Process | Signal | None = self
        while isinstance(link, Signal):
            if link._keys.get("access") == "whole":
                return True
            link = link._source
        pending: list[Process | Signal | None] = [link]
        seen = set()
        while pending:
            link = pending.pop()
            if id(link) in seen and link:
                continue
            seen.add(id(link))
            if isinstance(link, Signal) and not link._keys.get("history"):
                pending.append(link._source)
            elif isinstance(link, Process) and link.kind in _STATELESS and link.inputs:
                pending.extend(link.inputs.values())
            elif not (isinstance(link, Process) and link.kind in _CONSTANT):
                return False
        return True

    def _check(self, network: "Network") -> None:
        if self._network is not network:
            raise ValueError(
                "the signal belongs to another network; pass it in through an input"
            )
        if isinstance(self._source, Process) and self._port is None:
            count = len(self._source.get_results())
            if count != 1:
                raise ValueError(
                    f"process '{self._source.name}' has {count} outputs; unpack them"
                )

    def _resolve(self) -> tuple[Process, str, Keys]:
        """The out port that writes the signal, and the keys of one that reads it."""
        signal, keys = self, self._keys
        while isinstance(signal._source, Signal):
            signal = signal._source
            if key := next(
                (k for k in _ACCESSES if k in keys and k in signal._keys), None
            ):
                raise ValueError(
                    f"{self._origin}: the signal already has its {key} from "
                    f"{signal._origin}; to apply both, put a process between them"
                )
            keys = signal._keys | keys
        if signal._source is None:
            raise ValueError(f"{signal._origin}: this feedback is never closed")
        return signal._source, signal._port or signal._source.get_results()[0], keys


class Feedback(Signal):
    """A signal that is read before the process that writes it exists."""

    def close(self, signal: Signal) -> None:
        """Makes this the same signal as `signal`."""
        if self._source is not None:
            raise ValueError("the feedback is closed already")
        link: Process | Signal | None = check_signal(signal, self._network)
        while isinstance(link, Signal):
            if link is self:
                raise ValueError("the feedback passes through no process")
            link = link._source
        self._source = signal


def check_signal(signal: object, network: "Network") -> Signal:
    if not isinstance(signal, Signal):
        raise TypeError(
            f"expected a signal, not {type(signal).__name__}; "
            "constantSY and parameter make signals of values"
        )
    signal._check(network)
    return signal
