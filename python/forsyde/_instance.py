"""A running model."""

import dataclasses
import operator
import os
import threading
import weakref
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NoReturn, TypeAlias

from ._arrays import Array, choose_leader, to_host
from ._compiler import Command, Settings, Source, Target
from ._dynamic import solve
from ._errors import ModelError, warn
from ._library import Handle, Library, Options
from ._periods import Backlog, count_bytes, count_periods, cut_periods
from ._port import Port

# For each input that settles sizes: its shape, and whether that counts structs.
_Shapes: TypeAlias = dict[str, tuple[tuple[int, ...], bool]]
# How many libraries of other sizes an instance keeps loaded.
_MAX_EARLIER_SIZES = 16


def _check_names(given: Iterable[str], known: Iterable[str], kind: str) -> None:
    for name in given:
        if name not in known:
            raise TypeError(f"the model has no {kind} {name!r}; it has {list(known)}")


def _check_inputs(given: Mapping[str, Any], known: Iterable[str]) -> None:
    _check_names(given, known, "input")
    for name in known:
        if name not in given:
            raise TypeError(f"input {name!r} is missing")


def _set_parameters(
    handle: Handle, settings: Settings, names: Iterable[str]
) -> Settings:
    """Sets all or none. Returns the settings with the very bits that were set."""
    ports = handle.library.parameters
    tokens = {name: ports[name]._convert_token(settings.values[name]) for name in names}
    for name, token in tokens.items():
        handle.set(name, token.get_address())
    # One value for all says nothing of the sizes, and must not come to.
    values = {
        name: token.value
        for name, token in tokens.items()
        if not ports[name]._is_one_for_all(settings.values[name])
    }
    return dataclasses.replace(settings, values=settings.values | values)


def _build(
    source: Source, settings: Settings, shapes: _Shapes
) -> tuple[Library, Source]:
    """Also returns the model as it was read, with its sizes, headers and data."""
    # The inputs win over the usual values of dynamic sizes.
    dropped = settings.dynamic if shapes else ()
    values = {k: v for k, v in settings.values.items() if k not in dropped}
    with Command("library", source) as command:
        command.add_settings(dataclasses.replace(settings, values=values))
        for name, (shape, is_struct) in shapes.items():
            command.add_shape(name, shape, is_struct)
        path, network = command.folder / "model.so", command.folder / "network.mlir"
        command.run("-o", path, f"--network={network}")
        return Library(path), Source(network.read_bytes(), [])


def _count_ticks(library: Library, shapes: _Shapes) -> dict[str, int | None]:
    return {
        port._label: port._count_ticks(shapes[name][0])
        for name, port in library.inputs.items()
    }


def _keeps_sizes(library: Library, shapes: _Shapes, settled: _Shapes) -> bool:
    """Whether inputs of `shapes` have the sizes that the `settled` ones gave it."""
    return all(
        port._keeps_sizes(shapes[name][0], settled.get(name, ((),))[0])
        for name, port in library.inputs.items()
    )


def _wrap_result(port: Port, value: Any) -> Array:
    array = Array.wrap(value)
    port._count_ticks(port._count_elements(array))
    is_view = isinstance(value, type(array.value))
    if not (is_view and array.is_writable() and port._is_layout_of(array)):
        raise ValueError(
            f"{port._label} needs an array that is writable, contiguous, "
            f"aligned and laid out as {port.dtype}"
        )
    return array


def _agree_on_ticks(counts: dict[str, int | None]) -> int | None:
    """None if no array has an axis of ticks."""
    if len({1 if count is None else count for count in counts.values()}) > 1:
        raise ValueError(
            "the numbers of ticks differ: "
            + ", ".join(f"{1 if n is None else n} for {k}" for k, n in counts.items())
        )
    return next((count for count in counts.values() if count is not None), None)


class Instance:
    """A compiled model with its state, as `Model.compile` returns it.

    Any thread may call it; calls take turns. A call that is refused changes nothing.
    """

    def __init__(self, source: Source, settings: Settings, options: Options) -> None:
        self._source = source
        self._outline = source.read_outline()
        self._settings = settings
        self._options = options
        self._shapes: _Shapes = {}
        # The model as the loaded library has it, whatever becomes of its files.
        self._imported = source
        # Unlike the library, this keeps the parameters that have been specialised.
        self._parameter_ports: dict[str, Port] = {}
        self._handle: Handle | None = None
        self._has_run = False
        self._backlog = Backlog()
        # The libraries that earlier inputs needed, the last used last.
        self._earlier: list[tuple[Library, Source, _Shapes]] = []
        self._division = ""
        self._lock = threading.RLock()
        _instances.add(self)
        _check_names(settings.dynamic, self._outline.sizes, "size")
        if self._has_open_sizes() and self._outline.inputs:
            self._change(settings, ())
        else:
            self._compile(settings, {})

    def __reduce__(self) -> NoReturn:
        raise TypeError("an instance cannot be copied or pickled, but its model can")

    @property
    def inputs(self) -> Mapping[str, Port]:
        return dict(self._get_handle().library.inputs)

    @property
    def outputs(self) -> Mapping[str, Port]:
        return dict(self._get_handle().library.outputs)

    @property
    def parameters(self) -> Mapping[str, Port]:
        """Those that are not specialised."""
        return dict(self._get_handle().library.parameters)

    @property
    def sizes(self) -> Mapping[str, int]:
        """The present values of the dynamic sizes."""
        return dict(self._get_handle().library.sizes)

    @property
    def target(self) -> Target:
        """Where the last call ran: "cpu" or "gpu"."""
        with self._lock:
            return self._get_handle().get_target()

    def __call__(self, /, *only: Any, **inputs: Any) -> Any:
        """As `run`, but an only input or output goes without its name."""
        if only:
            names = self._get_input_names()
            if len(names) != 1 or len(only) != 1 or inputs:
                raise TypeError(f"give the inputs by name: the model has {names}")
            inputs = {names[0]: only[0]}
        outputs = self.run(inputs)
        return next(iter(outputs.values())) if len(outputs) == 1 else outputs

    def run(
        self,
        inputs: Mapping[str, Any] | None = None,
        *,
        ticks: int | None = None,
        out: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Runs the next ticks, and returns each output as the inputs' kind of array.

        An array's first axis counts ticks; one that is shaped like a token is one tick.
        `ticks` is for a model without inputs. `out` gives arrays to write outputs to.
        A dataflow model takes any number of tokens, and keeps an unfinished period.
        """
        if not all(isinstance(arrays, Mapping | None) for arrays in (inputs, out)):
            raise TypeError("inputs and out must map the names of ports to arrays")
        inputs, out = inputs or {}, out or {}
        if ticks is not None and not 0 <= operator.index(ticks) < 2**63:
            raise ValueError(f"cannot run {ticks} ticks")
        with self._lock:
            _check_inputs(inputs, self._get_input_names())
            library, arrays, counts = self._fit(inputs)
            _check_names(out, library.outputs, "output")
            results = {n: _wrap_result(library.outputs[n], x) for n, x in out.items()}
            for name, array in results.items():
                port = library.outputs[name]
                counts[port._label] = port._count_ticks(port._count_elements(array))
            if library.has_rates:
                return self._run_periods(arrays, counts, ticks, results) | dict(out)
            if ticks is not None:
                counts["ticks="] = ticks
            ticks = _agree_on_ticks(counts)

            leader = choose_leader([*arrays.values(), *results.values()])
            arguments = [port._pack(arrays[n]) for n, port in library.inputs.items()]
            for name, port in library.outputs.items():
                arguments.append(results.get(name) or port._allocate(leader, ticks))
            wanted = 1 if ticks is None else ticks
            for array in results.values():
                array.mark_overwritten()
            handle = self._follow(leader)
            addresses = [array.get_address() for array in arguments]
            done = self._execute(handle, wanted, addresses, leader)

            outputs = {}
            for name, array in zip(
                library.outputs, arguments[len(arrays) :], strict=True
            ):
                value = out[name] if name in out else array.finish()
                if done < wanted:
                    value = (value[None] if ticks is None else value)[:done]
                outputs[name] = value
            handle.mark_delivered()
        return outputs

    def set(self, /, **values: Any) -> None:
        """Gives parameters values, which hold from the next call and survive `reset`.

        For a specialised parameter, this compiles the model again.
        """
        with self._lock:
            settings = self._update(values)
            if not self._handle or not (
                self._resize_in_place(self._handle, settings, values, {})
                or self._set_in_place(self._handle, settings, values)
            ):
                self._change(settings, values)

    def specialize(self, /, *names: str, **values: Any) -> None:
        """Compiles the model again with these parameters as constants too.

        Those that are only named keep their values. The state carries over.
        """
        if not all(isinstance(name, str) for name in names):
            raise TypeError("give each parameter's name as an argument of its own")
        with self._lock:
            self._change(self._update(values, [*names, *values]), values)

    def reset(self) -> None:
        """Goes back to before the first tick."""
        with self._lock:
            if self._handle:
                self._handle.reset()
            self._has_run, self._backlog = False, Backlog()

    def _run_periods(
        self,
        arrays: dict[str, Array],
        counts: dict[str, int | None],
        periods: int | None,
        given: dict[str, Array],
    ) -> dict[str, Any]:
        """`counts` has the tokens of each array, by the label of its port."""
        library = self._get_handle().library
        inputs, outputs = library.inputs, library.outputs
        lengths = {label: 1 if n is None else n for label, n in counts.items()}
        tokens = {name: lengths[port._label] for name, port in inputs.items()}
        if inputs:
            ready = count_periods(inputs, tokens, self._backlog)
            if periods not in (None, ready):
                raise ValueError(f"the inputs complete {ready} periods, not {periods}")
            periods = ready
        elif periods is None:
            ports = (outputs[name] for name in given)
            periods = min((lengths[p._label] // p.rate for p in ports), default=1)
        for port in (outputs[name] for name in given):
            if lengths[port._label] != periods * port.rate:
                raise ValueError(
                    f"{port._label} gets {periods * port.rate} tokens, but its array "
                    f"has {lengths[port._label]}"
                )

        leader = choose_leader([*arrays.values(), *given.values()])
        packed = [port._pack(arrays[name]) for name, port in inputs.items()]
        results = {
            name: given.get(name) or port._allocate(leader, periods * port.rate)
            for name, port in outputs.items()
        }
        calls, backlog = cut_periods(inputs, packed, tokens, self._backlog, periods)
        for array in given.values():
            array.mark_overwritten()
        handle, done = self._follow(leader), 0
        for call in calls:
            starts = zip(call.arrays, call.offsets, strict=True)
            addresses = [array.get_address() + offset for array, offset in starts]
            for name, port in outputs.items():
                skipped = count_bytes(port, done * port.rate)
                addresses.append(results[name].get_address() + skipped)
            if done:
                handle.mark_delivered()
            done += self._execute(handle, call.periods, addresses, leader)
        self._backlog = backlog
        values = {name: array.finish() for name, array in results.items()}
        handle.mark_delivered()
        return values

    def _has_open_sizes(self) -> bool:
        return any(name not in self._settings.values for name in self._outline.sizes)

    def _get_handle(self) -> Handle:
        with self._lock:
            return self._handle or self._compile(self._settings, self._shapes)

    def _get_input_names(self) -> list[str]:
        return list(
            self._handle.library.inputs if self._handle else self._outline.inputs
        )

    def _update(self, values: dict[str, Any], names: Iterable[str] = ()) -> Settings:
        copies = {name: to_host(value) for name, value in values.items()}
        # Specialised or not, a parameter takes the same values.
        for name in copies.keys() & self._parameter_ports.keys():
            port = self._parameter_ports[name]
            array = port._adopt(copies[name])
            port._count_elements(array)
            if not port._is_one_for_all(copies[name]):
                copies[name] = array.value
        return dataclasses.replace(
            self._settings,
            values=self._settings.values | copies,
            specialized=self._settings.specialized.union(names),
        )

    def _may_resize(self, settings: Settings, names: Collection[str]) -> bool:
        """Whether new values of parameters may be meant for other sizes."""
        return self._has_open_sizes() and not all(
            port._is_token(settings.values[name])
            for name, port in self._parameter_ports.items()
            if name in names
        )

    def _set_in_place(
        self, handle: Handle, settings: Settings, names: Collection[str]
    ) -> bool:
        """Says whether the library that is loaded could take these settings."""
        if not all(name in handle.library.parameters for name in names):
            return False
        if self._may_resize(settings, names):
            return False
        try:
            self._settings = _set_parameters(handle, settings, names)
        except ValueError:
            # A value may call for other sizes.
            if self._has_open_sizes():
                return False
            raise
        return True

    def _resize_in_place(
        self,
        handle: Handle,
        settings: Settings,
        names: Collection[str],
        shapes: _Shapes,
    ) -> bool:
        """Says whether other dynamic sizes fit the inputs and the new settings."""
        library, values = handle.library, settings.values
        ports = library.parameters
        if not library.sizes or not set(names) <= library.sizes.keys() | ports.keys():
            return False
        given = [(library.inputs[name], shape) for name, (shape, _) in shapes.items()]
        for name in ports.keys() & names:
            port = ports[name]
            given.append((port, port._count_elements(port._adopt(values[name]))))
        sizes = solve(
            [pair for port, shape in given for pair in port._match_axes(shape)],
            {
                name: operator.index(values[name])
                for name in library.sizes.keys() & names
            },
        )
        resized = library.resize(sizes)
        if not (
            (resized.sizes != library.sizes or library.sizes.keys() & names)
            and all(resized.inputs[n]._has_own_axes(s) for n, (s, _) in shapes.items())
        ):
            return False
        again = values.keys() & ports.keys()
        for name in again:
            resized.parameters[name]._convert_token(values[name])
        if resized.sizes != library.sizes:
            self._check_stateless()
            if not all(0 <= size < 2**63 for size in sizes.values()):
                raise ValueError(f"the sizes {sizes} do not fit")
            handle.resize(resized)
            self._has_run = False
        self._settings = _set_parameters(handle, settings, again)
        self._parameter_ports |= resized.parameters
        self._shapes = shapes
        return True

    def _change(self, settings: Settings, names: Collection[str]) -> None:
        """Takes on settings in which `names` have new values."""
        if not self._handle:
            # No wrong name may be kept until the first call.
            known = self._outline.parameters
            _check_names(settings.specialized, known, "parameter")
            _check_names(settings.values, self._outline.sizes + known, "setting")
            self._settings = settings
            return
        self._earlier.clear()
        parameters = self._handle.library.parameters.keys() | self._settings.specialized
        if parameters.issuperset(names) and not self._may_resize(settings, names):
            values = {k: v for k, v in settings.values.items() if k in parameters}
            try:
                again = dataclasses.replace(settings, values=values, dynamic=())
                library, _ = _build(self._imported, again, {})
            except ModelError:
                # A value may call for other sizes.
                if not (names and self._has_open_sizes()):
                    raise
            else:
                if sizes := self._handle.library.sizes:
                    library = library.resize(sizes)
                self._replace_handle(library, self._handle.options, settings)
                return
        # The last inputs' sizes hold, unless the settings contradict them.
        errors = []
        for shapes in [self._shapes, {}] if self._shapes else [{}]:
            try:
                self._compile(settings, shapes)
                return
            except ModelError as error:
                errors.append(error)
        raise errors[0]

    def _compile(self, settings: Settings, shapes: _Shapes) -> Handle:
        return self._resize(*_build(self._source, settings, shapes), settings, shapes)

    def _resize(
        self, library: Library, imported: Source, settings: Settings, shapes: _Shapes
    ) -> Handle:
        """Moves to a library that was compiled from the user's files."""
        self._check_stateless()
        options = self._handle.options if self._handle else self._options
        handle = self._replace_handle(library, options, settings)
        self._imported, self._shapes, self._has_run = imported, shapes, False
        return handle

    def _check_stateless(self) -> None:
        # Two states of equal size may still be laid out differently.
        if self._has_state() or any(self._backlog.counts.values()):
            raise ValueError(
                "this changes the model's sizes, so its state cannot carry over; "
                "call reset() first"
            )

    def _has_state(self) -> bool:
        return bool(self._handle and self._has_run and self._handle.count_state_bytes())

    def _replace_handle(
        self, library: Library, options: Options, settings: Settings
    ) -> Handle:
        """Moves the parameters and the state to a new instance of the C API."""
        new = Handle(library, options)
        names = settings.values.keys() & library.parameters.keys()
        settings = _set_parameters(new, settings, names)
        if self._has_state():
            new.take_state(self._get_handle())
        self._handle, self._settings = new, settings
        self._parameter_ports |= library.parameters
        return new

    def _fit(
        self, inputs: Mapping[str, Any]
    ) -> tuple[Library, dict[str, Array], dict[str, int | None]]:
        """Compiles for the inputs' sizes if need be, and counts their ticks."""
        if not self._handle:
            raw = {name: Array.wrap(value) for name, value in inputs.items()}
            self._compile(
                self._settings,
                {name: (x.shape, x.dtype.kind in "Vc") for name, x in raw.items()},
            )
        library = self._get_handle().library
        ports = library.inputs
        arrays = {name: port._adopt(inputs[name]) for name, port in ports.items()}
        shapes = {
            name: (port._count_elements(arrays[name]), port.dtype.kind in "Vc")
            for name, port in ports.items()
        }
        is_open = self._has_open_sizes()
        if not (is_open or library.sizes) or _keeps_sizes(
            library, shapes, self._shapes
        ):
            return library, arrays, _count_ticks(library, shapes)
        handle = self._get_handle()
        if self._resize_in_place(handle, self._settings, (), shapes) or not is_open:
            return handle.library, arrays, _count_ticks(handle.library, shapes)
        known = (old[:2] for old in self._earlier if self._serves(old, shapes))
        resized, imported = next(known, None) or _build(
            self._source, self._settings, shapes
        )
        counts = _count_ticks(resized, shapes)
        if resized.inputs == ports:
            self._shapes = shapes
            return library, arrays, counts
        present = library, self._imported, self._shapes
        self._resize(resized, imported, self._settings, shapes)
        others = [old for old in self._earlier if old[0] is not resized]
        self._earlier = [*others, present][-_MAX_EARLIER_SIZES:]
        return resized, arrays, counts

    def _serves(self, old: tuple[Library, Source, _Shapes], shapes: _Shapes) -> bool:
        """Whether an earlier library takes these inputs, and today's parameters."""
        library, _, settled = old
        values = self._settings.values
        return _keeps_sizes(library, shapes, settled) and all(
            port._is_token(values[name])
            for name, port in library.parameters.items()
            if name in values
        )

    def _follow(self, leader: Array) -> Handle:
        """Unless the caller has named devices, the model goes where the data is."""
        handle = self._get_handle()
        present = handle.options.devices[0] if handle.options.devices else 0
        if not self._options.devices and leader.device not in (None, present):
            options = dataclasses.replace(self._options, devices=(leader.device or 0,))
            handle = self._replace_handle(handle.library, options, self._settings)
        return handle

    def _execute(
        self, handle: Handle, ticks: int, addresses: list[int], leader: Array
    ) -> int:
        had_run, self._has_run = self._has_run, True
        try:
            done = handle.run(ticks, addresses, leader.get_stream())
        except ValueError:
            self._has_run = had_run or handle.is_ahead()
            raise
        if len(handle.options.devices) > 1:
            division = handle.get_division()
            if division != self._division and division.startswith("not "):
                warn(f"the model is {division}")
            self._division = division
        return done


_instances: weakref.WeakSet[Instance] = weakref.WeakSet()


def _free_locks() -> None:
    """A forked child lacks the threads that held them."""
    for instance in _instances:
        instance._lock = threading.RLock()


os.register_at_fork(after_in_child=_free_locks)
