"""Blocks for images, whose tokens have the shape `H W` or `H W C`.

Each function adds one of the installed blocks of image/ to its signal's network.
docs/image.md is the reference.
"""

from collections.abc import Mapping
from typing import Literal, TypeAlias, TypeVar

import numpy as np

from ._blocks import Values, instantiate
from ._signal import Signal
from ._spelling import Element, Shape, Token, split_shape

__all__ = [
    "convolve",
    "correlate",
    "gaussian_filter",
    "gaussian_pyramid",
    "grey_dilation",
    "grey_erosion",
    "histogram",
    "hsv_to_rgb",
    "integral",
    "median_filter",
    "prewitt",
    "pyr_down",
    "pyr_up",
    "remap",
    "resize",
    "rgb_to_grey",
    "rgb_to_hsv",
    "rgb_to_ycbcr",
    "scharr",
    "sepfir2d",
    "sobel",
    "warp",
    "ycbcr_to_rgb",
]

Interpolation: TypeAlias = Literal["nearest", "linear", "cubic"]
_Choice = TypeVar("_Choice")

_ORDERS = {"nearest": 0, "linear": 1, "cubic": 3}
_EXTENSIONS = {"clamp": 1, "mirror": 2, "wrap": 3}


def _add(
    block: str,
    inputs: Mapping[str, Values],
    dtype: "Element | None" = None,
    options: "Mapping[str, Token | None] | None" = None,
    **sizes: int | str,
) -> Signal:
    if not isinstance(inputs["x"], Signal):
        raise TypeError(
            f"the image must be a signal, not {type(inputs['x']).__name__}; "
            "Network.input makes one"
        )
    return instantiate(
        f"image/{block}",
        inputs,
        sizes=sizes,
        types=None if dtype is None else {"U": dtype},
        options={name: x for name, x in (options or {}).items() if x is not None},
    )


def _get_pair(name: str, sizes: Shape) -> tuple[str, str]:
    """For rows and columns. One size stands for both."""
    items = split_shape(sizes)
    if len(items) not in (1, 2):
        raise ValueError(f"{name} needs one size, or the rows and the columns")
    return items[0], items[-1]


def _get_result_sizes(shape: Shape | None) -> dict[str, str]:
    if shape is None:
        return {}
    return dict(zip(("OH", "OW"), _get_pair("shape", shape), strict=True))


def _check_rank(name: str, values: Values, rank: int) -> Values:
    if not isinstance(values, Signal) and np.ndim(values) != rank:
        raise ValueError(f"{name} must be {rank}-dimensional, not {np.shape(values)}")
    return values


def _look_up(name: str, word: str, choices: Mapping[str, _Choice]) -> _Choice:
    if word not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}, not {word!r}")
    return choices[word]


# Linear filters


def correlate(
    x: Signal,
    weights: Values,
    *,
    border: Token = "mirror",
    dtype: "Element | None" = None,
) -> Signal:
    """The sum of the pixels around each, times the weights."""
    inputs = {"x": x, "weights": _check_rank("weights", weights, 2)}
    return _add("correlate", inputs, dtype, {"BORDER": border})


def convolve(
    x: Signal,
    weights: Values,
    *,
    border: Token = "mirror",
    dtype: "Element | None" = None,
) -> Signal:
    """The same as `correlate`, with the weights turned by half a turn."""
    inputs = {"x": x, "weights": _check_rank("weights", weights, 2)}
    return _add("correlate", inputs, dtype, {"BORDER": border}, FLIP=1)


def sepfir2d(
    x: Signal,
    hrow: Values,
    hcol: Values,
    *,
    border: Token = "mirror",
    dtype: "Element | None" = None,
) -> Signal:
    """Convolves each row with `hrow`, and then each column with `hcol`."""
    taps = {"hrow": _check_rank("hrow", hrow, 1), "hcol": _check_rank("hcol", hcol, 1)}
    return _add("separable", {"x": x, **taps}, dtype, {"BORDER": border})


def gaussian_filter(
    x: Signal,
    sigma: Values,
    *,
    truncate: float = 4.0,
    radius: Shape | None = None,
    border: Token = "mirror",
    dtype: "Element | None" = None,
) -> Signal:
    """A blur that reaches `radius` pixels, by default `truncate` times `sigma`."""
    if not isinstance(sigma, Signal):
        sigma = np.asarray(sigma, np.float64)
        if sigma.shape not in [(), (2,)] or not np.all((sigma >= 0) & (sigma < np.inf)):
            raise ValueError("sigma must be one or two finite numbers of at least 0")
        if radius is None:
            radius = [int(truncate * each + 0.5) for each in sigma.flat]
    if radius is None:
        raise TypeError("a signal as sigma needs a radius")
    rows, columns = _get_pair("radius", radius)
    inputs = {"x": x, "sigma": sigma}
    return _add("gaussian", inputs, dtype, {"BORDER": border}, RH=rows, RW=columns)


def _differentiate(
    x: Signal, axis: int, side: int, middle: int, border: Token, dtype: "Element | None"
) -> Signal:
    if axis not in (0, 1):
        raise ValueError(f"axis must be 0 or 1, not {axis!r}")
    sizes = {"AXIS": axis, "SIDE": side, "MIDDLE": middle}
    return _add("gradient", {"x": x}, dtype, {"BORDER": border}, **sizes)


def sobel(
    x: Signal, axis: int, *, border: Token = "mirror", dtype: "Element | None" = None
) -> Signal:
    """The gradient along an axis, smoothed with 1 2 1 along the other."""
    return _differentiate(x, axis, 1, 2, border, dtype)


def scharr(
    x: Signal, axis: int, *, border: Token = "mirror", dtype: "Element | None" = None
) -> Signal:
    """The gradient along an axis, smoothed with 3 10 3 along the other."""
    return _differentiate(x, axis, 3, 10, border, dtype)


def prewitt(
    x: Signal, axis: int, *, border: Token = "mirror", dtype: "Element | None" = None
) -> Signal:
    """The gradient along an axis, smoothed with 1 1 1 along the other."""
    return _differentiate(x, axis, 1, 1, border, dtype)


# Filters by rank


def median_filter(x: Signal, size: Shape, *, border: Token = "clamp") -> Signal:
    """The median of the pixels around each."""
    rows, columns = _get_pair("size", size)
    return _add("median", {"x": x}, None, {"BORDER": border}, KH=rows, KW=columns)


def _morph(
    x: Signal,
    size: Shape | None,
    footprint: "Values | None",
    border: "Token | None",
    dilate: int,
) -> Signal:
    options = {"BORDER": border}
    if footprint is not None and size is None:
        inputs = {"x": x, "footprint": _check_rank("footprint", footprint, 2)}
        return _add("morphology", inputs, None, options, DILATE=dilate)
    if size is None or footprint is not None:
        raise TypeError("give either a size or a footprint")
    rows, columns = _get_pair("size", size)
    return _add("extremum", {"x": x}, None, options, KH=rows, KW=columns, DILATE=dilate)


def grey_erosion(
    x: Signal,
    size: Shape | None = None,
    footprint: "Values | None" = None,
    *,
    border: "Token | None" = None,
) -> Signal:
    """The least of the pixels in a rectangle, or under the footprint."""
    return _morph(x, size, footprint, border, dilate=0)


def grey_dilation(
    x: Signal,
    size: Shape | None = None,
    footprint: "Values | None" = None,
    *,
    border: "Token | None" = None,
) -> Signal:
    """The greatest of the pixels in a rectangle, or under the reflected footprint."""
    return _morph(x, size, footprint, border, dilate=1)


# Geometry


def resize(
    x: Signal,
    shape: Shape,
    interpolation: Interpolation | Literal["area"] = "linear",
    *,
    dtype: "Element | None" = None,
) -> Signal:
    """Resamples the image to so many rows and columns."""
    order = _look_up("interpolation", interpolation, _ORDERS | {"area": 0})
    sizes = {"ORDER": order, "AREA": int(interpolation == "area")}
    return _add("resize", {"x": x}, dtype, None, **sizes, **_get_result_sizes(shape))


def pyr_down(x: Signal, *, dtype: "Element | None" = None) -> Signal:
    """Blurs, and keeps every other row and column."""
    return _add("pyr_down", {"x": x}, dtype)


def pyr_up(
    x: Signal, shape: Shape | None = None, *, dtype: "Element | None" = None
) -> Signal:
    """Doubles the rows and the columns. `shape` may ask for one less of either."""
    return _add("pyr_up", {"x": x}, dtype, None, **_get_result_sizes(shape))


def gaussian_pyramid(x: Signal, levels: int) -> list[Signal]:
    """The image, and `levels` more of which each is `pyr_down` of the one before."""
    images = [x]
    for _ in range(levels):
        images.append(pyr_down(images[-1]))
    return images


def _sample(
    block: str,
    inputs: Mapping[str, Values],
    interpolation: str,
    border: Token,
    dtype: "Element | None",
    **sizes: int | str,
) -> Signal:
    sizes["ORDER"] = _look_up("interpolation", interpolation, _ORDERS)
    if isinstance(border, str) and border in _EXTENSIONS:
        return _add(block, inputs, dtype, None, EXTEND=_EXTENSIONS[border], **sizes)
    return _add(
        block, inputs, dtype, {"FILL": 0 if border == "zero" else border}, **sizes
    )


def remap(
    x: Signal,
    map_x: Values,
    map_y: Values,
    interpolation: Interpolation = "linear",
    *,
    border: Token = "zero",
    dtype: "Element | None" = None,
) -> Signal:
    """Takes each pixel from the column and the row that the maps have for it."""
    map_x, map_y = _check_rank("map_x", map_x, 2), _check_rank("map_y", map_y, 2)
    inputs = {"x": x, "map_x": map_x, "map_y": map_y}
    return _sample("remap", inputs, interpolation, border, dtype)


def warp(
    x: Signal,
    matrix: Values,
    shape: Shape | None = None,
    interpolation: Interpolation = "linear",
    *,
    inverse: bool = False,
    border: Token = "zero",
    dtype: "Element | None" = None,
) -> Signal:
    """Moves each point (column, row, 1) by a matrix of 2 x 3 or 3 x 3.

    With `inverse`, the matrix leads from the result to the image.
    """
    if not isinstance(matrix, Signal) and np.shape(matrix) not in [(2, 3), (3, 3)]:
        raise ValueError(f"the matrix must be 2 x 3 or 3 x 3, not {np.shape(matrix)}")
    inputs = {"x": x, "matrix": matrix}
    sizes = _get_result_sizes(shape) | {"INVERSE": str(int(inverse))}
    return _sample("warp", inputs, interpolation, border, dtype, **sizes)


# Colours


def rgb_to_grey(x: Signal) -> Signal:
    """The luma of ITU-R BT.601, without the last axis."""
    return _add("grey", {"x": x})


def rgb_to_ycbcr(x: Signal) -> Signal:
    """To the luma and the chroma of JPEG."""
    return _add("color", {"x": x}, None, {"CONVERSION": "rgb_to_ycbcr"})


def ycbcr_to_rgb(x: Signal) -> Signal:
    """From the luma and the chroma of JPEG."""
    return _add("color", {"x": x}, None, {"CONVERSION": "ycbcr_to_rgb"})


def rgb_to_hsv(x: Signal) -> Signal:
    """To hue, saturation and value. A turn of the hue is 1, or 256 for bytes."""
    return _add("color", {"x": x}, None, {"CONVERSION": "rgb_to_hsv"})


def hsv_to_rgb(x: Signal) -> Signal:
    """From hue, saturation and value."""
    return _add("color", {"x": x}, None, {"CONVERSION": "hsv_to_rgb"})


# Sums


def histogram(
    x: Signal, min: float = 0, max: float = 256, bins: int | str = 256
) -> Signal:
    """Counts the elements in equal steps from `min` to `max`, both included."""
    if not -np.inf < min < max < np.inf:
        raise ValueError(f"min and max must be finite and rise, unlike {min} and {max}")
    return _add("histogram", {"x": x, "range": np.array([min, max], float)}, BINS=bins)


def integral(x: Signal, *, dtype: "Element | None" = None) -> Signal:
    """Element (i, j) is the sum of the pixels above row i and left of column j."""
    return _add("integral", {"x": x}, dtype)
