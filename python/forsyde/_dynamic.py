"""Finds the values of dynamic sizes from the shapes of arrays."""

import ast
import bisect
import functools
import operator
import re
from collections.abc import Callable, Iterable, Mapping

_MAX_SIZE = 2**31 - 1
_NAME = re.compile(r"[A-Za-z_]\w*")
_OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda left, right: left // max(right, 1),
}


@functools.lru_cache(maxsize=256)
def _parse(extent: str) -> ast.expr:
    # The name of a size may be one of Python's keywords.
    return ast.parse(_NAME.sub(r"_\g<0>", extent), mode="eval").body


def evaluate(extent: str, sizes: Mapping[str, int]) -> int:
    """The value of an extent as a library spells it, such as "3 * (W / 2)"."""

    def visit(node: ast.expr) -> int:
        if isinstance(node, ast.BinOp):
            return _OPERATORS[type(node.op)](visit(node.left), visit(node.right))
        if isinstance(node, ast.Name):
            return sizes[node.id[1:]]
        return int(ast.literal_eval(node))

    return visit(_parse(extent))


def solve(
    equations: Iterable[tuple[str, int]], known: Mapping[str, int]
) -> dict[str, int]:
    """Adds each size that is the only unknown of an extent with a given value.

    It gets the least value that is large enough. Whether that fits is not checked.
    """
    sizes = dict(known)
    # An axis that is just a size leaves no doubt, unlike one that rounds.
    waiting = sorted(equations, key=lambda one: not _NAME.fullmatch(one[0]))
    for _ in waiting:
        for extent, value in waiting:
            unknown = set(_NAME.findall(extent)) - sizes.keys()
            if len(unknown) == 1:
                name = unknown.pop()
                sizes[name] = (
                    value if extent == name else _search(extent, value, name, sizes)
                )
    return sizes


def _search(extent: str, value: int, name: str, sizes: dict[str, int]) -> int:
    candidates = range(1, _MAX_SIZE)
    return 1 + bisect.bisect_left(
        candidates, value, key=lambda guess: evaluate(extent, sizes | {name: guess})
    )
