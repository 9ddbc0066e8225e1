"""Builds networks from the ForSyDe process constructors."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, TypedDict, Unpack

import numpy as np

from ._compiler import Outline, Source, StrPath
from ._graphml import encode, write_network
from ._model import Model
from ._origin import Origin
from ._signal import Feedback, Keys, Process, Signal, check_signal
from ._spelling import (
    Bindings,
    Element,
    Shape,
    Token,
    spell_element,
    spell_options,
    spell_shape,
    spell_token,
    spell_types,
    split_bindings,
    split_shape,
)


class Options(TypedDict, total=False):
    """What every process takes: its name in messages, and the planner's overrides."""

    name: str
    placement: Literal["cpu", "gpu"]
    block: int
    memory: Literal["shared", "constant", "global"]


def _guess_name(function: str | None) -> str | None:
    """A label for the process: most likely, the name of its function."""
    if function is None or function.isidentifier():
        return function
    names = re.findall(r"[\w*]\s+\**(\w+)\s*\([^;{}]*\)\s*\{", function)
    keywords = ("if", "for", "while", "switch")
    return next((name for name in reversed(names) if name not in keywords), None)


def _find(name: str, folders: Iterable[StrPath]) -> Path | None:
    return next(filter(Path.is_file, (Path(folder, name) for folder in folders)), None)


class Network(Model):
    """A process network. Each method adds a process and returns its output.

    `sizes` declares named sizes, as in "H W N=100". `prelude` is C that every function
    sees. Headers are found beside the calling script, then in `include_dirs`.
    """

    def __init__(
        self,
        name: str = "network",
        *,
        sizes: str | Sequence[str] = "",
        prelude: str = "",
        include_dirs: Iterable[StrPath] = (),
    ) -> None:
        self._name = name
        self._sizes = split_shape(sizes)
        self._prelude = prelude
        self._origin = Origin.capture()
        self._folder = self._origin.find_folder()
        self._include_dirs = [os.path.abspath(d) for d in (self._folder, *include_dirs)]
        self._processes: list[Process] = []

    # Ports and sources

    def input(
        self, name: str, element: "Element | None" = None, shape: Shape | None = None
    ) -> Signal:
        """`element` is a C type or a NumPy scalar type, and `shape` one token's."""
        _, port = self._describe_token(None, element, shape)
        return self._add("InPort", (), [port], {"name": name})

    def output(self, name: str, signal: Signal, *, feeds: str | None = None) -> None:
        """In the body of a loop, `feeds` names the input whose next value this is."""
        self._add("OutPort", [signal], 0, {"name": name}, feeds=feeds)

    def parameter(
        self,
        name: str,
        default: "Token | None" = None,
        element: "Element | None" = None,
        shape: Shape | None = None,
    ) -> Signal:
        """The token that the caller last set."""
        value, port = self._describe_token(default, element, shape)
        return self._add("Parameter", (), [port], {"name": name}, initial_value=value)

    def constantSY(
        self,
        token: Token,
        element: "Element | None" = None,
        shape: Shape | None = None,
        **options: Unpack[Options],
    ) -> Signal:
        """The same token at every tick: C text, numbers or an array."""
        value, port = self._describe_token(token, element, shape)
        return self._add("constantSY", (), [port], options, initial_value=value)

    def indexSY(self, shape: Shape, **options: Unpack[Options]) -> Signal:
        """For each axis an output, with every lane's coordinate."""
        rank = len(split_shape(shape))
        return self._add("indexSY", (), rank, options, shape=spell_shape(shape))

    def tick(self, **options: Unpack[Options]) -> Signal:
        """The number of the tick, as `int64_t`."""
        return self._add("tickSY", (), 1, options)

    def feedback(self) -> Feedback:
        """A signal to read now, and to `close` once its process exists."""
        return Feedback(self, None)

    # Processes without state

    def mapSY(
        self,
        function: str,
        *inputs: Signal,
        outputs: int = 1,
        **options: Unpack[Options],
    ) -> Signal:
        """Applies the function to the tokens of any number of inputs."""
        return self._add("mapSY", inputs, outputs, options, procfun_arg=function)

    def parallelmapSY(
        self,
        function: str,
        *inputs: Signal,
        lanes: Shape,
        outputs: int = 1,
        **options: Unpack[Options],
    ) -> Signal:
        """Applies the function once a lane."""
        keys = {"procfun_arg": function, "num_processes": spell_shape(lanes)}
        return self._add("ParallelMapSY", inputs, outputs, options, **keys)

    def zipSY(self, *inputs: Signal, **options: Unpack[Options]) -> Signal:
        """Concatenates the tokens."""
        return self._add("zipSY", inputs, 1, options)

    def unzipSY(
        self, signal: Signal, pieces: int | Sequence[Shape], **options: Unpack[Options]
    ) -> Signal:
        """Cuts the token into that many pieces, or into pieces of these shapes."""
        if isinstance(pieces, Sequence):
            shapes = split_shape(pieces) if isinstance(pieces, str) else pieces
            ports: list[Keys] = [{"shape": spell_shape(shape)} for shape in shapes]
            return self._add("unzipSY", [signal], ports, options)
        return self._add("unzipSY", [signal], pieces, options)

    def reduceSY(
        self,
        function: str,
        signal: Signal,
        *,
        axis: int = -1,
        associative: bool = False,
        **options: Unpack[Options],
    ) -> Signal:
        """Folds an axis from the left."""
        keys = _describe_fold(function, associative, axis)
        return self._add("reduceSY", [signal], 1, options, **keys)

    def prefixSY(
        self,
        function: str,
        signal: Signal,
        *,
        axis: int | str = -1,
        associative: bool = False,
        **options: Unpack[Options],
    ) -> Signal:
        """Every partial result of a left fold along an axis, or along `"ticks"`."""
        keys = _describe_fold(function, associative, axis)
        return self._add("prefixSY", [signal], 1, options, **keys)

    def scatterSY(
        self,
        function: str,
        indices: Signal,
        values: Signal,
        *,
        shape: Shape | None = None,
        initial: "Token | Signal | None" = None,
        associative: bool = False,
        **options: Unpack[Options],
    ) -> Signal:
        """Starts from `initial`, and folds each value into the element at its index."""
        inputs = [indices, values]
        if isinstance(initial, Signal):
            inputs, initial = [initial, *inputs], None
        value, port = self._describe_token(initial, shape=shape)
        keys = _describe_fold(function, associative)
        return self._add(
            "scatterSY", inputs, [port], options, initial_value=value, **keys
        )

    # Processes with state

    def delaySY(
        self,
        initial: Token,
        signal: Signal,
        *,
        count: int | str = 1,
        **options: Unpack[Options],
    ) -> Signal:
        """The token of `count` ticks ago, and until then `initial`."""
        if count == 1:
            return self._add_delay("delaySY", initial, signal, options)
        return self._add_delay("delaynSY", initial, signal, options, count=str(count))

    def scanlSY(
        self,
        next_state: str,
        initial: Token,
        *inputs: Signal,
        lanes: Shape | None = None,
        state_size: int | str | None = None,
        **options: Unpack[Options],
    ) -> Signal:
        """A state machine that emits its new state."""
        keys = _describe_machine(next_state, initial, lanes, state_size)
        return self._add("scanlSY", inputs, 1, options, **keys)

    def scanldSY(
        self,
        next_state: str,
        initial: Token,
        *inputs: Signal,
        lanes: Shape | None = None,
        state_size: int | str | None = None,
        **options: Unpack[Options],
    ) -> Signal:
        """A state machine that emits its old state."""
        keys = _describe_machine(next_state, initial, lanes, state_size)
        return self._add("scanldSY", inputs, 1, options, **keys)

    def sourceSY(
        self,
        next_state: str,
        initial: Token,
        *,
        lanes: Shape | None = None,
        state_size: int | str | None = None,
        **options: Unpack[Options],
    ) -> Signal:
        """A state machine without inputs, which emits its old state."""
        keys = _describe_machine(next_state, initial, lanes, state_size)
        return self._add("sourceSY", (), 1, options, **keys)

    def mooreSY(
        self,
        next_state: str,
        output: str,
        initial: Token,
        *inputs: Signal,
        lanes: Shape | None = None,
        state_size: int | str | None = None,
        outputs: int = 1,
        **options: Unpack[Options],
    ) -> Signal:
        """A state machine whose output is a function of its old state."""
        keys = _describe_machine(next_state, initial, lanes, state_size, output)
        return self._add("mooreSY", inputs, outputs, options, **keys)

    def mealySY(
        self,
        next_state: str,
        output: str,
        initial: Token,
        *inputs: Signal,
        lanes: Shape | None = None,
        state_size: int | str | None = None,
        outputs: int = 1,
        **options: Unpack[Options],
    ) -> Signal:
        """A state machine whose output is a function of its old state and inputs."""
        keys = _describe_machine(next_state, initial, lanes, state_size, output)
        return self._add("mealySY", inputs, outputs, options, **keys)

    # Dataflow

    def actorSDF(
        self,
        function: str,
        *inputs: Signal,
        consumes: Shape = 1,
        produces: Shape = 1,
        outputs: int | None = None,
        **options: Unpack[Options],
    ) -> Signal:
        """Applies the function to so many tokens of each input, for so many results.

        A rate is one for each signal, or one for all. One for all leaves out the inputs
        that are constants, parameters or `whole()`: a firing takes one token of those.
        """
        outputs = len(split_shape(produces)) if outputs is None else outputs
        signals = [check_signal(signal, self) for signal in inputs]
        taken = _list_rates(consumes, len(signals), "consumes")
        if len(split_shape(consumes)) < len(signals):
            taken = ["1" if x._is_rate_free() else taken[0] for x in signals]
        given = _list_rates(produces, outputs, "produces")
        pairs = zip(signals, taken, strict=True)
        return self._add(
            "actorSDF",
            [signal._read(consumes=rate, access=None) for signal, rate in pairs],
            [{"produces": rate} for rate in given],
            options,
            procfun_arg=function,
        )

    def delaySDF(
        self,
        initial: Token,
        signal: Signal,
        *,
        count: int | str = 1,
        **options: Unpack[Options],
    ) -> Signal:
        """The stream after `count` initial tokens, each of which is `initial`."""
        return self._add_delay("delaySDF", initial, signal, options, count=str(count))

    # Hierarchy

    def composite(
        self,
        network: Model,
        *inputs: Signal,
        sizes: Bindings | None = None,
        types: "Mapping[str, Element] | None" = None,
        options: "Mapping[str, Token] | None" = None,
        **overrides: Unpack[Options],
    ) -> Signal:
        """A copy of another network, or of a GraphML file that `load` has found.

        With `sizes`, even empty, it has sizes and a prelude of its own. A file always
        has. A network's ports count in the order of their making, and a file's by name.
        `types` and `options` are for a file that declares some.
        """
        if (types or options) and isinstance(network, Network):
            raise TypeError("only a block from a file has types and options")
        keys = {"types": spell_types(types), "options": spell_options(options)}
        return self._nest("Composite", network, inputs, sizes, overrides, **keys)

    def iterateSY(
        self,
        body: Model,
        count: int | str | Signal,
        *inputs: Signal,
        sizes: Bindings | None = None,
        **options: Unpack[Options],
    ) -> Signal:
        """Runs `body` on its own result, up to `count` times within each tick.

        A signal as the count is also the body's input `count`, if it has one.
        """
        if isinstance(count, Signal):
            return self._nest("iterateSY", body, inputs, sizes, options, count)
        return self._nest("iterateSY", body, inputs, sizes, options, count=str(count))

    def save(self, path: StrPath) -> None:
        """Writes the network as GraphML."""
        Path(path).write_bytes(encode(write_network(self, Path(path).parent)))

    def __repr__(self) -> str:
        return f"<forsyde.Network {self._name!r}>"

    def _get_source(self) -> Source:
        folders = dict.fromkeys(path for n in self._walk() for path in n._include_dirs)
        for network in self._walk():
            network._check_headers(folders)
        sizes = list(self._gather_sizes())
        return Source(
            write_network(self),
            [f"-I{folder}" for folder in folders],
            Outline(sizes, self._get_names("InPort"), self._get_names("Parameter")),
        )

    def _check_headers(self, folders: Iterable[StrPath]) -> None:
        """A model has one search path, which must find what our own would."""
        texts = [self._prelude, *(t for p in self._processes for t in p.keys.values())]
        code = "\n".join(filter(None, texts))
        for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', code, re.MULTILINE):
            own, found = (_find(name, path) for path in (self._include_dirs, folders))
            if own and found and own.read_bytes() != found.read_bytes():
                raise ValueError(
                    f"{self._origin}: network '{self._name}' would get {found} in "
                    f"place of its own {own}; rename one of these headers"
                )

    def _gather_sizes(self) -> dict[str, str | None]:
        """The defaults of the sizes, which nested networks share by name."""
        sizes: dict[str, str | None] = {}
        networks = list(self._walk(into_blocks=False))
        for network in networks:
            for item in network._sizes:
                name, mark, default = (part.strip() for part in item.partition("="))
                known = sizes.setdefault(name, None)
                if mark and known not in (None, default):
                    raise ValueError(
                        f"{network._origin}: size '{name}' has the defaults {known} "
                        f"and {default}; nested networks share their sizes by name, "
                        "unless composite is given sizes"
                    )
                sizes[name] = default if mark else known
        # A block takes from here the sizes that have no other value.
        for process in (p for network in networks for p in network._processes):
            if process.body and process.sizes is not None:
                for name, value in process.body._gather_sizes().items():
                    if value is None and name not in process.sizes:
                        sizes.setdefault(name, None)
        return sizes

    def _add_delay(
        self, kind: str, initial: Token, signal: Signal, options: Options, **keys: str
    ) -> Signal:
        value, port = self._describe_token(initial)
        return self._add(kind, [signal], [port], options, initial_value=value, **keys)

    def _describe_token(
        self,
        token: "Token | None",
        element: "Element | None" = None,
        shape: Shape | None = None,
    ) -> tuple[str | None, Keys]:
        """The initial value and the keys of the out port."""
        text, port = spell_token(token)
        if shape is not None and (own := port.get("shape")):
            # C would pad an array that turns out too short for that shape.
            port["array_size"] = own.replace(" ", "*")
            # An axis that is a size without a default takes the array's length.
            axes, lengths = split_shape(shape), own.split()
            if len(axes) == len(lengths):
                defaults = {a: f"{a}={n}" for a, n in zip(axes, lengths, strict=True)}
                self._sizes = [defaults.get(item, item) for item in self._sizes]
        given = {"type": spell_element(element), "shape": spell_shape(shape)}
        return text, port | {key: value for key, value in given.items() if value}

    def _get_names(self, kind: str) -> list[str]:
        return [process.name for process in self._processes if process.kind == kind]

    def _walk(self, into_blocks: bool = True) -> Iterator["Network"]:
        """This network and those in it. Blocks are those with sizes of their own."""
        yield self
        nested = (p.body for p in self._processes if into_blocks or p.sizes is None)
        for body in dict.fromkeys(nested):
            if body:
                yield from body._walk(into_blocks)

    def _add(
        self,
        kind: str,
        inputs: Sequence[Signal],
        outputs: int | Sequence[Keys],
        options: Options,
        /,
        **keys: str | None,
    ) -> Signal:
        for key, value in options.items():
            if key not in Options.__optional_keys__:
                raise TypeError(f"{kind} takes no argument {key!r}")
            if key != "name" and value is not None:
                keys[key] = str(value)
        for key, text in keys.items():
            if not isinstance(text, str | None):
                raise TypeError(
                    f"{kind} needs text as {key}, not {type(text).__name__}"
                )
        name = options.get("name")
        is_port = kind in ("InPort", "OutPort", "Parameter")
        if (is_port or name is not None) and not (isinstance(name, str) and name):
            raise TypeError(f"{kind} needs a name, not {name!r}")
        ports = outputs if isinstance(outputs, Sequence) else [{}] * outputs
        process = Process(
            kind,
            name or _guess_name(keys.get("procfun_arg")) or kind,
            bool(name),
            keys,
            {f"in{k}": check_signal(x, self) for k, x in enumerate(inputs, 1)},
            {f"out{k}": port for k, port in enumerate(ports, 1)},
        )
        self._processes.append(process)
        return Signal(self, process)

    def _nest(
        self,
        kind: str,
        body: Model,
        inputs: Sequence[Signal],
        sizes: Bindings | None,
        options: Options,
        limit: Signal | None = None,
        /,
        **keys: str | None,
    ) -> Signal:
        if not isinstance(body, Model):
            raise TypeError(f"{kind} needs a Network, not {type(body).__name__}")
        file, bindings = None, None if sizes is None else split_bindings(sizes)
        if isinstance(body, Network):
            known = body._gather_sizes() | self._gather_sizes() if bindings else {}
            for size in bindings or {}:
                if size not in known:
                    raise ValueError(f"network '{body._name}' has no size '{size}'")
            if self in body._walk():
                raise ValueError("a network cannot contain itself")
            name = body._name
            names, results = body._get_names("InPort"), body._get_names("OutPort")
        else:
            file, outline = body._get_source().read_block()
            name, names, results = file.stem, outline.inputs, list(outline.outputs)
        implied = ["iteration"] * (kind == "iterateSY") + ["count"] * bool(limit)
        names = [each for each in names if each not in implied]
        if len(names) != len(inputs):
            raise TypeError(
                f"network '{name}' has the inputs {names}, but is given {len(inputs)}"
            )
        if limit:
            names, inputs = [*names, "count"], [*inputs, limit]
        result = self._add(kind, inputs, 0, options, **keys)
        process = self._processes[-1]
        process.name = options.get("name") or name
        process.inputs = dict(zip(names, inputs, strict=True))
        process.outputs = {port: {} for port in results}
        process.body, process.file = body if isinstance(body, Network) else None, file
        process.sizes = bindings
        return result


def _describe_fold(function: str, associative: bool, axis: int | str = -1) -> Keys:
    if isinstance(associative, str):
        raise TypeError(f"associative is True or False, not the text {associative!r}")
    return {
        "procfun_arg": function,
        "associative": "true" if associative else None,
        "axis": None if axis == -1 else str(axis),
    }


def _list_rates(rates: Shape, count: int, name: str) -> list[str]:
    """One rate stands for those of all `count` ports."""
    items = split_shape(rates)
    if len(items) not in (1, count):
        raise TypeError(f"{name} needs one rate, or one for each of {count} signals")
    return items if len(items) == count else items * count


def _describe_machine(
    next_state: str,
    initial: Token,
    lanes: Shape | None,
    state_size: int | str | None,
    output: str | None = None,
) -> Keys:
    axes = () if isinstance(initial, str) else np.shape(initial)
    if axes:
        initial = np.ravel(initial) if isinstance(initial, np.ndarray) else initial
        state_size = np.size(initial) if state_size is None else state_size
    return {
        "procfun_arg": next_state,
        "output_function": output,
        "initial_value": spell_token(initial)[0],
        "initial_shape": spell_shape(axes) if lanes and len(axes) > 1 else None,
        "num_processes": spell_shape(lanes),
        "state_size": spell_shape(state_size),
    }
