"""The filters in Halide. Each takes the module, the width and height, and images."""

from collections.abc import Callable
from functools import partial
from typing import Any

from suite.data import Floats
from suite.rivals import Halide

Func = Any


def schedule(
    define: Callable[..., Func], *constants: object, beam: int = 32
) -> list[Halide]:
    """With each autoscheduler for CPUs, since neither always wins."""
    define = partial(define, *constants)
    return [
        Halide(define, "Adams2019", {"beam_size": str(beam)}),
        Halide(define, "Mullapudi2016"),
    ]


def tabulate(hl: Any, value_at: Callable[[Any, Any], Any]) -> Func:
    func, i, j = hl.Func(), hl.Var("i"), hl.Var("j")
    func[i, j] = value_at(i, j)
    return func


def clamp(hl: Any, image: Func, width: int, height: int) -> Func:
    return hl.BoundaryConditions.repeat_edge(image, [(0, width), (0, height)])


def correlate(hl: Any, image: Func, weights: Floats) -> Func:
    rows, columns = weights.shape
    return tabulate(
        hl,
        lambda i, j: sum(
            hl.f32(float(weights[r, c]))
            * image[i + c - columns // 2, j + r - rows // 2]
            for r in range(rows)
            for c in range(columns)
        ),
    )


def harris(hl: Any, width: int, height: int, x: Func) -> Func:
    p = clamp(hl, x, width, height)

    def smooth(change: Callable[[int], Any]) -> Any:
        return (change(-1) + 2 * change(0) + change(1)) * hl.f32(1 / 12)

    def box(u: Func, v: Func) -> Func:
        product = clamp(hl, tabulate(hl, lambda i, j: u[i, j] * v[i, j]), width, height)
        near = [(di, dj) for dj in (-1, 0, 1) for di in (-1, 0, 1)]
        return tabulate(hl, lambda i, j: sum(product[i + a, j + b] for a, b in near))

    def respond(i: Any, j: Any) -> Any:
        a, b, c = xx[i, j], xy[i, j], yy[i, j]
        return a * c - b * b - hl.f32(0.04) * (a + c) * (a + c)

    gx = tabulate(hl, lambda i, j: smooth(lambda k: p[i + 1, j + k] - p[i - 1, j + k]))
    gy = tabulate(hl, lambda i, j: smooth(lambda k: p[i + k, j + 1] - p[i + k, j - 1]))
    xx, xy, yy = box(gx, gx), box(gx, gy), box(gy, gy)
    return tabulate(hl, respond)


def separable(taps: Floats, hl: Any, width: int, height: int, x: Func) -> Func:
    down = correlate(hl, clamp(hl, x, width, height), taps[:, None])
    return correlate(hl, down, taps[None, :])


def convolution(taps: Floats, hl: Any, width: int, height: int, x: Func) -> Func:
    return correlate(hl, clamp(hl, x, width, height), taps)


def blend(
    taps: Floats, levels: int, hl: Any, width: int, height: int, **images: Func
) -> Func:
    """Of Laplacian pyramids."""

    def down(image: Func) -> Func:
        def weigh(at: Callable[[int], Any]) -> Any:
            return sum(hl.f32(float(w)) * at(k - 2) for k, w in enumerate(taps))

        p = hl.BoundaryConditions.mirror_interior(image, [(0, width), (0, height)])
        rows = tabulate(hl, lambda i, j: weigh(lambda k: p[i, 2 * j + k]))
        return tabulate(hl, lambda i, j: weigh(lambda k: rows[2 * i + k, j]))

    def up(image: Func) -> Func:
        def interpolate(at: Callable[[Any], Any], n: Any, size: int) -> Any:
            before, here = at(hl.max(n // 2 - 1, 1 - n // 2)), at(n // 2)
            after = at(hl.min(n // 2 + 1, size // 2 - 1))
            even = (before + 6 * here + after) * hl.f32(1 / 8)
            return hl.select(n % 2 == 0, even, (here + after) * hl.f32(1 / 2))

        p = clamp(hl, image, width // 2, height // 2)
        wide = tabulate(hl, lambda i, j: interpolate(lambda n: p[n, j], i, width))
        return tabulate(hl, lambda i, j: interpolate(lambda n: wide[i, n], j, height))

    def mix(i: Any, j: Any, a: Any, b: Any) -> Any:
        return m[i, j] * a + (1 - m[i, j]) * b

    a, b, m = images["a"], images["b"], images["m"]
    if levels == 0:
        return tabulate(hl, lambda i, j: mix(i, j, a[i, j], b[i, j]))
    half = {name: down(image) for name, image in images.items()}
    low = up(blend(taps, levels - 1, hl, width // 2, height // 2, **half))
    low_a, low_b = up(half["a"]), up(half["b"])
    return tabulate(
        hl,
        lambda i, j: (
            low[i, j] + mix(i, j, a[i, j] - low_a[i, j], b[i, j] - low_b[i, j])
        ),
    )
