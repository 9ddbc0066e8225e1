"""The element types of random networks, as C and as NumPy see them."""

import dataclasses
from collections.abc import Callable

import numpy as np

PRELUDE = """
typedef enum { north, east, south, west } Heading;
typedef struct { uint8_t r, g, b; } Pixel;
typedef struct { float x, y, z; } Point;
typedef struct { bool present; int32_t value; } Maybe;
typedef struct { int8_t tag; double weight; uint16_t pair[2]; } Record;
typedef struct { Maybe first; int64_t stamp; } Nested;
typedef struct { float v[5]; } Five;
typedef struct { int64_t v[5]; } Forty;
typedef struct { uint64_t v[6]; } Large;
typedef struct { float y; uint32_t n; int16_t total; double z; uint8_t k; } Loop;
"""


@dataclasses.dataclass(frozen=True)
class Scalar:
    """One number of an element. `limit` bounds a bool or an enum."""

    name: str
    dtype: np.dtype
    limit: int = 0
    place: str = "{}"
    view: Callable = lambda elements: elements

    @property
    def is_float(self):
        return self.dtype.kind == "f"

    def inside(self, place, view):
        return dataclasses.replace(
            self, place=self.place.format(place), view=lambda a: self.view(view(a))
        )


@dataclasses.dataclass(frozen=True, eq=False)
class Element:
    name: str
    dtype: np.dtype
    scalars: list

    def make_noise(self, shape, seed):
        """Any integers, and floats that the functions keep within their range."""
        draw = np.random.default_rng(seed)
        elements = np.zeros(shape, self.dtype)
        for scalar in self.scalars:
            if scalar.is_float:
                numbers = draw.uniform(-4, 4, shape)
            else:
                numbers = draw.integers(scalar.limit or 2**64, size=shape, dtype="u8")
            scalar.view(elements)[...] = numbers.astype(scalar.dtype)
        return elements

    def find_differences(self, a, b):
        """Where the values or the signs of zeros differ; padding and NaNs may."""
        differs = np.zeros(a.shape, bool)
        for scalar in self.scalars:
            x, y = scalar.view(a), scalar.view(b)
            is_other = x != y
            if scalar.is_float:
                is_other |= np.signbit(x) != np.signbit(y)
                is_other &= ~(np.isnan(x) & np.isnan(y))
            differs |= is_other
        return differs


def spell_value(value):
    """A NumPy scalar or array as a C initialiser."""
    if value.shape or value.dtype.names:
        return "{" + ", ".join(map(spell_value, value)) + "}"
    if value.dtype.kind == "c":
        return (
            f"__builtin_complex({spell_value(value.real)}, {spell_value(value.imag)})"
        )
    if value.dtype.kind == "f":
        return float(value).hex()
    return f"{int(value)}{'u' * (value.dtype.kind == 'u')}"


def _number(name, dtype, limit=0):
    return Element(name, np.dtype(dtype), [Scalar(name, np.dtype(dtype), limit)])


def _complex(part, dtype):
    (scalar,) = part.scalars
    halves = (
        scalar.inside("__real__ {}", np.real),
        scalar.inside("__imag__ {}", np.imag),
    )
    return Element(f"{part.name} _Complex", np.dtype(dtype), list(halves))


def _array(element, count):
    scalars = [
        scalar.inside(f"{{}}[{k}]", lambda a, k=k: a[..., k])
        for k in range(count)
        for scalar in element.scalars
    ]
    return Element(element.name, np.dtype((element.dtype, count)), scalars)


def _struct(name, **fields):
    dtype = np.dtype([(key, field.dtype) for key, field in fields.items()], align=True)
    scalars = [
        scalar.inside(f"{{}}.{key}", lambda a, key=key: a[key])
        for key, field in fields.items()
        for scalar in field.scalars
    ]
    return Element(name, dtype, scalars)


I8, I16, I32, I64, U8, U16, U32, U64 = INTEGERS = [
    _number(f"{sign}int{bits}_t", f"{sign}int{bits}")
    for sign in ("", "u")
    for bits in (8, 16, 32, 64)
]
BOOL = _number("bool", bool, limit=2)
FLOAT = _number("float", np.float32)
DOUBLE = _number("double", np.float64)
COMPLEX = _complex(FLOAT, np.complex64)
POINT = _struct("Point", x=FLOAT, y=FLOAT, z=FLOAT)
MAYBE = _struct("Maybe", present=BOOL, value=I32)
LOOP = _struct("Loop", y=FLOAT, n=U32, total=I16, z=DOUBLE, k=U8)

COMMON = [*INTEGERS, U8, I32, U32, BOOL, FLOAT, FLOAT, FLOAT, DOUBLE]
RARE = [
    _number("Heading", np.uint32, limit=4),
    _number("long double", np.longdouble),
    COMPLEX,
    _complex(DOUBLE, np.complex128),
    _struct("Pixel", r=U8, g=U8, b=U8),
    POINT,
    MAYBE,
    _struct("Record", tag=I8, weight=DOUBLE, pair=_array(U16, 2)),
    _struct("Nested", first=MAYBE, stamp=I64),
    # Around the largest elements that a prefix and a reduce take in tiles.
    _struct("Five", v=_array(FLOAT, 5)),
    _struct("Forty", v=_array(I64, 5)),
    _struct("Large", v=_array(U64, 6)),
]
ELEMENTS = COMMON * 2 + RARE
