"""Python's shapes, types and values as a model file spells them."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from ._arrays import Array

Shape: TypeAlias = str | int | Sequence[str | int]
Bindings: TypeAlias = Mapping[str, int | str] | str
Element: TypeAlias = "npt.DTypeLike"
Token: TypeAlias = "str | npt.ArrayLike"

_REALS = {"e": "_Float16", "f": "float", "d": "double", "g": "long double"}


def split_shape(shape: Shape) -> list[str]:
    if isinstance(shape, str):
        items: list[str] = []
        for part in re.split(r"(?<=[\w)\]])[\s,]+(?=[\w(])", shape.strip()):
            # Within brackets, a comma separates the arguments of a function.
            if items and items[-1].count("(") > items[-1].count(")"):
                items[-1] += f", {part}"
            elif part:
                items.append(part)
        return items
    return [str(size) for size in (shape if isinstance(shape, Sequence) else [shape])]


def split_bindings(sizes: Bindings) -> dict[str, str]:
    if not isinstance(sizes, str):
        return {name: str(value) for name, value in sizes.items()}
    items = (item.partition("=") for item in split_shape(sizes))
    return {name.strip(): value.strip() or name for name, _, value in items}


def spell_shape(shape: Shape | None) -> str | None:
    if shape is None or isinstance(shape, str):
        return shape
    return " ".join(split_shape(shape))


def spell_slice(index: object) -> str:
    """NumPy's basic indices. A bound may also be an expression of sizes."""

    def spell_bound(bound: object) -> str:
        if bound is None or isinstance(bound, str):
            return bound or ""
        if isinstance(bound, bool) or not isinstance(bound, int | np.integer):
            raise TypeError(
                f"a signal takes integers and slices as its index, not "
                f"{type(bound).__name__}"
            )
        return str(bound)

    def spell(item: object) -> str:
        if isinstance(item, slice):
            return ":".join(map(spell_bound, (item.start, item.stop, item.step)))
        return "..." if item is ... else "None" if item is None else spell_bound(item)

    return (
        ", ".join(map(spell, index if isinstance(index, tuple) else [index])) or "..."
    )


def spell_element(element: "Element | None") -> str | None:
    """None for a structured dtype: the functions that use it name its struct."""
    if element is None or isinstance(element, str):
        return element
    dtype = np.dtype(element)
    if dtype.names:
        return None
    if dtype.kind == "b":
        return "bool"
    if dtype.kind in "iu":
        return f"{dtype.name}_t"
    if dtype.char.lower() in _REALS:
        return _REALS[dtype.char.lower()] + (" _Complex" if dtype.kind == "c" else "")
    raise TypeError(f"a signal cannot carry {dtype}")


def _spell_real(number: Any) -> str:
    suffix = "l" if isinstance(number, np.longdouble) else ""
    sign = "-" if math.copysign(1, number) < 0 else ""
    if number != number:
        return f'{sign}__builtin_nan{suffix}("")'
    if abs(number) == math.inf:
        return f"{sign}__builtin_inf{suffix}()"
    return np.format_float_scientific(number) + "L" if suffix else repr(float(number))


def _spell_value(value: Any) -> str:
    if isinstance(value, np.ndarray):
        # Only structs need the braces of rows, to tell them from their own.
        items = list(map(_spell_value, value if value.dtype.names else value.flat))
        rows = (", ".join(items[at : at + 8]) for at in range(0, len(items), 8))
        return "{" + ",\n".join(rows) + "}"
    if isinstance(value, np.void) and (names := value.dtype.names):
        fields = (f".{name} = {_spell_value(value[name])}" for name in names)
        return "{" + ", ".join(fields) + "}"
    if isinstance(value, complex | np.complexfloating):
        return (
            f"__builtin_complex({_spell_real(value.real)}, {_spell_real(value.imag)})"
        )
    if isinstance(value, float | np.floating):
        return _spell_real(value)
    if not isinstance(value, int | np.integer | np.bool_):
        raise TypeError(
            f"a token is C text, numbers or an array, not {type(value).__name__}"
        )
    number = int(value)
    if number == -(2**63):
        return "INT64_MIN"
    return f"{number}u" if number >= 2**63 else str(number)


def spell_token(token: "Token | None") -> tuple[str | None, dict[str, str | None]]:
    """A C initialiser with the same bits, and what it says of its port."""
    if token is None or isinstance(token, str):
        return token, {}
    # Python's own numbers have no type, and must not be rounded to a common one.
    is_typed = hasattr(token, "dtype")
    array = Array.wrap(token).to_numpy() if is_typed else np.asarray(token, object)
    port = {
        "type": spell_element(array.dtype) if is_typed else None,
        "shape": spell_shape(array.shape),
    }
    return _spell_value(array[()]), port


def spell_types(types: "Mapping[str, Element] | None") -> str:
    return ", ".join(f"{name}={spell_element(x)}" for name, x in (types or {}).items())


def spell_options(options: "Mapping[str, Token] | None") -> str:
    items = (options or {}).items()
    return ", ".join(f"{name}={spell_token(x)[0]}" for name, x in items)
