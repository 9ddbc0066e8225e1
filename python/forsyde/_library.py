"""Calls a compiled model through the untyped table of its C API."""

import copy
import ctypes
import json
import operator
import threading
import weakref
from collections.abc import Mapping, Sequence
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int32, c_int64, c_uint32, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ._arrays import PER_THREAD_STREAM, Stream
from ._compiler import Target
from ._errors import Error
from ._interrupts import Listener
from ._port import Port

_TARGETS: list[Target] = ["auto", "cpu", "gpu"]
_OK, _ENDED = 0, 5
_FAILURES = {1: ValueError, 2: MemoryError}
_dlclose = CFUNCTYPE(c_int32, c_void_p)(("dlclose", ctypes.CDLL(None)))


class _COptions(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("target", c_int32),
        ("device", c_int32),
        ("threads", c_int32),
        ("stream", c_void_p),
        ("launch_limit_us", c_int64),
        ("expected_ticks", c_int64),
        ("profile", c_int64),
        ("devices", POINTER(c_int32)),
        ("num_devices", c_int64),
    )


class _CInternalTable(ctypes.Structure):
    _fields_ = (
        ("for_ranks", c_void_p * 4),
        ("watch", CFUNCTYPE(None, c_void_p, c_void_p)),
    )


# A CFUNCTYPE releases the GIL for the length of its call.
class _CTable(ctypes.Structure):
    _fields_ = (
        ("version", c_int32),
        ("ports", c_char_p),
        ("create", CFUNCTYPE(c_int32, POINTER(c_void_p), POINTER(_COptions))),
        ("run", CFUNCTYPE(c_int32, c_void_p, c_int64, c_void_p, POINTER(c_int64))),
        ("set", CFUNCTYPE(c_int32, c_void_p, c_int32, c_void_p)),
        ("reset", CFUNCTYPE(c_int32, c_void_p)),
        ("error", CFUNCTYPE(c_char_p, c_void_p)),
        ("destroy", CFUNCTYPE(None, c_void_p)),
        ("state_bytes", CFUNCTYPE(c_int64, c_void_p)),
        ("save", CFUNCTYPE(c_int32, c_void_p, c_void_p, c_int64)),
        ("load", CFUNCTYPE(c_int32, c_void_p, c_void_p, c_int64)),
        ("target", CFUNCTYPE(c_int32, c_void_p)),
        ("device", c_void_p),
        ("launches", c_void_p),
        ("profile", c_void_p),
        ("use_stream", CFUNCTYPE(c_int32, c_void_p, c_void_p)),
        ("division", CFUNCTYPE(c_char_p, c_void_p)),
        ("internal", POINTER(_CInternalTable)),
        ("resize", CFUNCTYPE(c_int32, c_void_p, POINTER(c_int64))),
    )


@dataclass(frozen=True)
class Options:
    target: Target
    # Empty until the caller names some, or gives an array on one.
    devices: tuple[int, ...]
    threads: int

    @classmethod
    def gather(
        cls, target: Target, devices: Sequence[int] | None, threads: int | None
    ) -> Self:
        ordinals = () if devices is None else tuple(map(operator.index, devices))
        if devices is not None and not ordinals:
            raise ValueError("devices names no device")
        if not all(0 <= number < 2**31 for number in (*ordinals, threads or 0)):
            raise ValueError("devices and threads must be small, and not negative")
        return cls(target, ordinals, threads or 0)


class Library:
    """A compiled model, which is unloaded when this goes."""

    def __init__(self, path: Path) -> None:
        try:
            code = ctypes.CDLL(str(path))
        except OSError as error:
            raise Error(
                f"cannot load the compiled model: {error}; TMPDIR must name a folder "
                "from which code may run"
            ) from None
        # At exit, a daemon thread may still be in a call.
        weakref.finalize(self, _dlclose, code._handle).atexit = False
        find_table = code.model_table
        find_table.restype = POINTER(_CTable)
        self.table: _CTable = find_table().contents
        ports = json.loads(self.table.ports)
        self.inputs, self.outputs, self.parameters = (
            {entry["name"]: Port._read(kind, entry) for entry in ports[f"{kind}s"]}
            for kind in ("input", "output", "parameter")
        )
        streams = [*self.inputs.values(), *self.outputs.values()]
        self.has_rates = any(port.rate != 1 for port in streams)
        # The dynamic sizes, with the values that the ports have here.
        self.sizes: dict[str, int] = {
            size["name"]: size["usual"] for size in ports.get("sizes", ())
        }
        # Of a copy: the library that keeps the code loaded.
        self._owner: Library | None = None

    def resize(self, sizes: Mapping[str, int]) -> Self:
        """The same code, with the ports that it has at other dynamic sizes."""
        other = copy.copy(self)
        other._owner = self._owner or self
        other.sizes = self.sizes | dict(sizes)
        other.inputs, other.outputs, other.parameters = (
            {name: port._resize(other.sizes) for name, port in ports.items()}
            for ports in (self.inputs, self.outputs, self.parameters)
        )
        return other

    def destroy(self, instance: c_void_p) -> None:
        self.table.destroy(instance)


class Handle:
    """An instance of the C API, which goes when this does."""

    def __init__(self, library: Library, options: Options) -> None:
        self.library = library
        self.options = options
        self._table = library.table
        self._pointer = c_void_p()
        self._stream: Stream | None = None
        self._listener: Listener | None = None
        # The thread that is in `run`, from which a signal handler may call again.
        self._caller: int | None = None
        # Whether the state may have gone past the last results that were delivered.
        self._is_ahead = False
        # The C library may keep pointers into these, as `strtok` does.
        self._earlier: set[Library] = set()
        fields = _COptions(
            size=ctypes.sizeof(_COptions),
            target=_TARGETS.index(options.target),
            threads=options.threads,
        )
        if count := len(options.devices):
            fields.devices = (c_int32 * count)(*options.devices)
            fields.num_devices = count
        self._check(self._table.create(self._pointer, fields))
        # The bound method keeps the library loaded until it has been called.
        weakref.finalize(self, library.destroy, self._pointer).atexit = False
        if library._owner:
            self.resize(library)

    def _check(self, status: int) -> None:
        if status not in (_OK, _ENDED):
            message = self._table.error(self._pointer).decode(errors="replace")
            raise _FAILURES.get(status, Error)(message)

    def _use(self, stream: Stream | None) -> None:
        if (stream and stream.handle) != (self._stream and self._stream.handle):
            self._check(self._table.use_stream(self._pointer, stream and stream.handle))
        self._stream = stream

    def _listen(self, is_wanted: bool) -> None:
        """Has signals interrupt calls, or no longer."""
        old = self._listener
        if is_wanted == (old is not None) and not (old and old.has_caught()):
            return
        watch = self._table.internal.contents.watch
        watch(self._pointer, None)
        self._listener = None
        if is_wanted:
            self._listener = Listener()
            watch(self._pointer, self._listener.callback)

    def _check_idle(self) -> None:
        if self._caller == threading.get_ident():
            raise Error("a signal handler cannot use the instance that is running")

    def _check_in_step(self) -> None:
        self._check_idle()
        if self._is_ahead and self.count_state_bytes():
            raise Error(
                "an interrupted call has lost its results, but has moved the model's "
                "state; call reset() first"
            )
        if self._is_ahead:
            self.reset()

    def run(self, ticks: int, addresses: list[int], stream: Stream | None) -> int:
        """Returns how many ticks ran. Call `mark_delivered` once the results are."""
        self._check_in_step()
        caller = threading.get_ident()
        # Only the main thread handles signals.
        self._listen(caller == threading.main_thread().ident)
        self._use(stream)
        done = c_int64()
        arguments = (c_void_p * len(addresses))(*addresses)
        try:
            self._caller, self._is_ahead = caller, True
            status = self._table.run(self._pointer, ticks, arguments, done)
            if status not in (_OK, _ENDED):
                if self._listener:
                    self._listener.raise_caught()
                # After its own failures, the runtime knows whether it can go on.
                self._is_ahead = False
                self._check(status)
        finally:
            self._caller = None
            # To the next caller's thread, this handle would mean another stream.
            if stream and stream.handle == PER_THREAD_STREAM:
                self._use(None)
        return done.value

    def is_ahead(self) -> bool:
        return self._is_ahead

    def mark_delivered(self) -> None:
        self._is_ahead = False

    def set(self, name: str, address: int) -> None:
        self._check_idle()
        index = list(self.library.parameters).index(name)
        self._check(self._table.set(self._pointer, index, address))

    def reset(self) -> None:
        self._check_idle()
        self._check(self._table.reset(self._pointer))
        self._is_ahead, self._earlier = False, set()

    def resize(self, library: Library) -> None:
        """Moves to what `Library.resize` gave, before its first tick."""
        self._check_idle()
        sizes = (c_int64 * len(library.sizes))(*library.sizes.values())
        self._check(self._table.resize(self._pointer, sizes))
        self.library, self._is_ahead, self._earlier = library, False, set()

    def count_state_bytes(self) -> int:
        return int(self._table.state_bytes(self._pointer))

    def take_state(self, other: "Handle") -> None:
        other._check_in_step()
        state = ctypes.create_string_buffer(other.count_state_bytes())
        other._check(other._table.save(other._pointer, state, len(state)))
        self._check(self._table.load(self._pointer, state, len(state)))
        self._earlier = other._earlier | {other.library}

    def get_target(self) -> Target:
        target: int = self._table.target(self._pointer)
        return _TARGETS[target]

    def get_division(self) -> str:
        return str(self._table.division(self._pointer).decode(errors="replace"))
