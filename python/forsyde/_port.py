"""The ports of a compiled model, and the arrays that fit them.

The rules are those of lib/Data/Npy.cpp, which a call cannot afford to ask.
test/Integration/Python/test_array_rules.py holds both to one table.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ._arrays import Array, DType
from ._dynamic import evaluate


def _read_dtype(spelling: Any) -> DType:
    if isinstance(spelling, str):
        return np.dtype(spelling)
    if isinstance(spelling, list):
        return np.dtype((_read_dtype(spelling[0]), tuple(spelling[1])))
    formats = [_read_dtype(field) for field in spelling["formats"]]
    spelling = spelling | {"formats": formats}
    dtype: DType = np.dtype(spelling)
    # The compiler describes a complex number as a struct.
    is_complex = dtype.names == ("re", "im") and all(f.kind == "f" for f in formats)
    return np.dtype(f"c{dtype.itemsize}") if is_complex and _get_row(dtype) else dtype


def _list_numbers(dtype: DType, offset: int = 0) -> list[tuple[DType, int, int]]:
    """The runs of numbers in an element: their type, offset and length."""
    if dtype.subdtype:
        inner, count = dtype.subdtype[0], math.prod(dtype.subdtype[1])
        if inner.kind not in "Vc":
            return [(inner, offset, count)]
        parts = [(inner, offset + k * inner.itemsize) for k in range(count)]
    elif dtype.fields:
        parts = [(field[0], offset + field[1]) for field in dtype.fields.values()]
    elif dtype.kind == "c":
        return [(np.dtype(f"f{dtype.itemsize // 2}"), offset, 2)]
    else:
        return [(dtype, offset, 1)]
    return [run for part in parts for run in _list_numbers(*part)]


def _get_row(dtype: DType) -> tuple[DType, int] | None:
    """The type and count of a struct's numbers, if it is laid out as an array."""
    runs = _list_numbers(dtype) if dtype.kind in "Vc" else []
    end = 0
    for number, offset, count in runs:
        if number != runs[0][0] or offset != end:
            return None
        end += count * number.itemsize
    return (
        (runs[0][0], end // runs[0][0].itemsize) if 0 < end == dtype.itemsize else None
    )


def _is_equivalent(given: DType, wanted: DType) -> bool:
    """Whether they differ only in layout and byte order."""
    if given.shape or wanted.shape:
        return given.shape == wanted.shape and _is_equivalent(given.base, wanted.base)
    if given.names and wanted.kind == "c":
        wanted = _split_complex(wanted)
    if given.names and wanted.names:
        return set(given.names) == set(wanted.names) and all(
            _is_equivalent(given[name], wanted[name]) for name in wanted.names
        )
    return given.newbyteorder("=") == wanted


def _split_complex(dtype: DType) -> DType:
    return np.dtype([(name, f"f{dtype.itemsize // 2}") for name in ("re", "im")])


def _assign(target: Any, source: Any) -> None:
    """Copies fields by name, where NumPy would go by position."""
    if not source.dtype.names:
        target[...] = source
        return
    if target.dtype.kind == "c":
        target = target.view(_split_complex(target.dtype))
    for name in source.dtype.names:
        _assign(target[name], source[name])


def _cast(numbers: Any, dtype: DType) -> Any:
    """An array of Python's numbers as `dtype`. A struct takes the last axis."""
    if dtype.names:
        runs = _list_numbers(dtype)
        total = sum(count for _, _, count in runs)
        if numbers.shape[-1:] != (total,):
            raise ValueError(f"a struct is a row of {total} numbers")
        rows = np.zeros((*numbers.shape[:-1], dtype.itemsize), np.uint8)
        for number, offset, count in runs:
            field = _cast(numbers[..., :count], number).view(np.uint8)
            rows[..., offset : offset + count * number.itemsize] = field
            numbers = numbers[..., count:]
        return rows.view(dtype)[..., 0]
    if any(isinstance(number, str | bytes | None) for number in numbers.flat):
        raise TypeError("it holds more than numbers")
    if dtype.kind != "c" and any(
        isinstance(number, complex | np.complexfloating) for number in numbers.flat
    ):
        raise TypeError(f"a complex number does not fit {dtype}")
    if dtype.kind in "iub":
        least = int(np.iinfo(dtype).min) if dtype.kind == "i" else 0
        most = 1 if dtype.kind == "b" else int(np.iinfo(dtype).max)
        for number in numbers.flat:
            if number != int(number) or not least <= number <= most:
                raise ValueError(f"{number} does not fit {dtype}")
    with np.errstate(all="ignore", over="raise"):
        return numbers.astype(dtype, order="C")


def _squeeze(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def _count_tokens(array: tuple[int, ...], token: tuple[int, ...]) -> int | None:
    """None if the array does not fit.

    Axes of length 1 do not matter, and after an axis of ticks either side may be
    one flat row.
    """
    rest = array[1:]
    if array and rest == token:
        return array[0]
    if _squeeze(array) == _squeeze(token):
        return 1
    if 1 in (len(rest), len(token)):
        fits = math.prod(rest) == math.prod(token)
    else:
        fits = _squeeze(rest) == _squeeze(token)
    return array[0] if array and fits else None


@dataclass(frozen=True)
class Port:
    """An input, output or parameter. `shape` is that of one token.

    `rate` counts its tokens in a period of a dataflow model, and is otherwise 1.
    """

    dtype: DType
    shape: tuple[int, ...]
    _label: str = field(repr=False)
    _alignment: int = field(repr=False)
    rate: int = 1
    # The extent of each axis, if any of them is dynamic.
    _axes: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def _read(cls, kind: str, entry: dict[str, Any]) -> Self:
        dtype, label = _read_dtype(entry["dtype"]), f"{kind} '{entry['name']}'"
        shape, rate = tuple(entry["shape"]), entry.get("rate", 1)
        axes = tuple(entry.get("axes", ()))
        return cls(dtype, shape, label, entry["alignment"], rate, axes)

    def _resize(self, sizes: Mapping[str, int]) -> Self:
        shape = tuple(evaluate(axis, sizes) for axis in self._axes)
        return replace(self, shape=shape or self.shape)

    def _match_axes(self, shape: tuple[int, ...]) -> list[tuple[str, int]]:
        """The dynamic extents with their lengths in an array of one or more tokens."""
        if not self._axes or len(shape) - len(self._axes) not in (0, 1):
            return []
        return list(zip(self._axes, shape[-len(self._axes) :], strict=True))

    def _get_plain_row(self) -> tuple[DType, int]:
        """A struct for libraries that have none: its numbers, or else its bytes."""
        return _get_row(self.dtype) or (np.dtype(np.uint8), self.dtype.itemsize)

    def _count_elements(self, array: Array) -> tuple[int, ...]:
        """The array's shape, in elements of the port."""
        dtype = array.dtype
        if dtype == self.dtype or _is_equivalent(dtype, self.dtype):
            return array.shape
        choices = str(self.dtype)
        if self.dtype.kind in "Vc":
            number, count = self._get_plain_row()
            dtype = dtype.newbyteorder("=")
            if dtype == number and array.shape[-1:] == (count,):
                return array.shape[:-1]
            ticks = _count_tokens(array.shape, (*self.shape, count))
            if dtype == number and ticks is not None:
                return (ticks, *self.shape)
            if dtype.kind == "c" and _get_row(dtype) == (number, count):
                return array.shape
            choices += f", or {number} with a last axis of {count},"
        raise TypeError(
            f"{self._label} needs {choices} and is given {array.dtype}; "
            "convert it with astype"
        )

    def _has_own_axes(self, shape: tuple[int, ...]) -> bool:
        # The compiler calls a row of one element a scalar.
        return self.shape in (shape, shape[1:]) or (self.shape, shape[1:]) == ((), (1,))

    def _keeps_sizes(self, shape: tuple[int, ...], last: tuple[int, ...]) -> bool:
        """Whether an input has the sizes that one of the shape `last` settled.

        Rows of 6 fit a port of 2 x 3, but may as well be a matrix of another size.
        """
        return self._has_own_axes(shape) or (
            len(shape) > 1
            and shape[1:] == last[1:]
            and not self._has_own_axes(last)
            and _count_tokens(shape, self.shape) is not None
        )

    def _is_token(self, value: Any) -> bool:
        """Whether a parameter's value has just the port's axes, or is one for all."""
        shape = self._count_elements(self._adopt(value))
        return shape in (self.shape, ()) or (self.shape, shape) == ((), (1,))

    def _count_ticks(self, shape: tuple[int, ...]) -> int | None:
        """None for a single token, which has no axis of ticks."""
        ticks = _count_tokens(shape, self.shape)
        if ticks is None:
            stream = ", ".join(["ticks", *map(str, self.shape)])
            raise ValueError(
                f"{self._label} needs the shape ({stream}), or {self.shape} for one "
                f"tick, and is given {shape}"
            )
        return None if shape == self.shape or shape[:1] != (ticks,) else ticks

    def _is_layout_of(self, array: Array) -> bool:
        """For an array that fits: whether the model can use its memory as it is."""
        dtype = array.dtype
        return (
            (dtype == self.dtype or (dtype.isnative and not dtype.names))
            and array.is_contiguous()
            and array.get_address() % self._alignment == 0
        )

    def _pack(self, array: Array) -> Array:
        """The array itself if the model can read it, and otherwise a copy."""
        if self._is_layout_of(array):
            return array
        if isinstance(array.value, np.ndarray):
            is_own = _is_equivalent(array.dtype, self.dtype)
            dtype = self.dtype if is_own else array.dtype.newbyteorder("=")
            copy = array.create(array.shape, dtype, self._alignment)
            _assign(copy.value, array.value)
            return copy
        if array.dtype.names:
            raise TypeError(
                f"{self._label} needs structs on a device to be contiguous, and laid "
                f"out as {self.dtype}"
            )
        return array.copy()

    def _allocate(self, like: Array, ticks: int | None) -> Array:
        dtype, shape = self.dtype, self.shape if ticks is None else (ticks, *self.shape)
        if dtype.kind == "V" and not like.has_structs:
            dtype, count = self._get_plain_row()
            shape += (count,)
        return like.create(shape, dtype, self._alignment)

    def _hold_bytes(self, data: bytes) -> Array:
        """A copy in host memory that is aligned for this port."""
        array = Array(np.frombuffer(data, np.uint8))
        copy = array.create(array.shape, array.dtype, self._alignment)
        copy.value[...] = array.value
        return copy

    def _is_one_for_all(self, value: Any) -> bool:
        shape = self._count_elements(self._adopt(value))
        return shape == () and (math.prod(self.shape) != 1 or bool(self._axes))

    def _convert_token(self, value: Any) -> Array:
        """A parameter's value in host memory, with the port's own dtype and shape."""
        array = self._adopt(value)
        shape = self._count_elements(array)
        if self._is_one_for_all(value):
            one: Any = np.ndarray((), self.dtype, self._pack(array).value)
            return self._pack(Array(np.broadcast_to(one, self.shape)))
        if _count_tokens(shape, self.shape) != 1:
            raise ValueError(
                f"{self._label} needs the shape {self.shape}, and is given {shape}"
            )
        return Array(np.ndarray(self.shape, self.dtype, self._pack(array).value))

    def _adopt(self, value: Any) -> Array:
        """Gives Python's numbers, which have no dtype, the port's."""
        if not isinstance(value, int | float | complex | list | tuple | range):
            return Array.wrap(value)
        try:
            return Array(_cast(np.array(value, dtype=object), self.dtype))
        except (ArithmeticError, TypeError, ValueError) as error:
            raise ValueError(f"{self._label} cannot take this value: {error}") from None
