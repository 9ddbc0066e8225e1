"""Random statements on a hash `h`, each in C for a lane and in NumPy for all lanes."""

import dataclasses
import random
from collections.abc import Callable

import calls
import numpy as np
from elements import DOUBLE, FLOAT, U8, U16, U32, U64
from sizes import LOCAL_BYTES, ROUNDS, list_counts

U = np.uint32
TABLE = [7, 1009, 31, 65537, 2, 99991, 523, 40]


@dataclasses.dataclass(frozen=True)
class Statement:
    """`work` is roughly the number of simple statements that a lane runs."""

    text: str
    apply: Callable
    work: int = 1


def _stir(h):
    return (h ^ h >> U(7)) * U(9)


def _escape(h):
    z = (h & U(255)).astype(np.float32) / np.float32(512)
    c, live = z, np.ones(h.shape, bool)
    for _ in range(12):
        z = np.where(live, z * z + c, z)
        live &= z <= 2
        h = h + live
    return h


def _divide(h):
    divisor = h >> U(3) & U(3)
    return np.where(divisor, h + h // np.maximum(divisor, U(1)), h ^ U(85))


def _take_remainder(h):
    divisor = ((h >> U(3) & U(14)) - U(7)).astype(np.int32)
    return h + np.fmod((h >> U(1)).astype(np.int32) - 2**30, divisor).astype(U)


NOTHING = Statement("", lambda h: h, 0)
# Operations that the back ends treat specially.
SIMPLE = [
    Statement("h = (h ^ h >> 7) * 9;", _stir),
    Statement(
        "{ float c = (float)(h & 255) / 512, z = c; "
        "for (int n = 0; n < 12; n++, h++) { z = z * z + c; if (z > 2) break; } }",
        _escape,
        6,
    ),
    Statement("if (h >> 3 & 3) h += h / (h >> 3 & 3); else h ^= 85;", _divide),
    Statement(
        "h += ((int)(h >> 1) - (1 << 30)) % ((int)(h >> 3 & 14) - 7);", _take_remainder
    ),
    Statement(
        f"{{ static const uint32_t t[] = {{{str(TABLE)[1:-1]}}}; "
        "h += t[h >> 4 & 7]; }",
        lambda h: h + np.array(TABLE, U)[h >> U(4) & U(7)],
    ),
    Statement(
        "h += (uint32_t)(sqrtf((float)(h >> 9)) * 4096);",
        lambda h: h + (np.sqrt((h >> U(9)).astype(np.float32)) * 4096).astype(U),
    ),
]


def chain(first, second):
    return Statement(
        f"{first.text} {second.text}",
        lambda h: second.apply(first.apply(h)),
        first.work + second.work,
    )


def branch(bit, then, otherwise):
    return Statement(
        f"if (h >> {bit} & 1) {{ {then.text} }} else {{ {otherwise.text} }}",
        lambda h: np.where(h >> U(bit) & U(1), then.apply(h), otherwise.apply(h)),
        then.work + otherwise.work,
    )


def loop(rounds, body, varies, breaks):
    """Each lane may choose to take fewer rounds beforehand, or to leave early."""

    def apply(h):
        count = (h >> U(5)) % U(rounds + 1) if varies else np.full(h.shape, rounds)
        live = np.ones(h.shape, bool)
        for k in range(rounds):
            live &= k < count
            h = np.where(live, body.apply(h + U(k)), h)
            if breaks:
                live &= h >> U(9) & U(7) != 0
        return h

    count = f"(h >> 5) % {rounds + 1}" if varies else rounds
    leave = " if (!(h >> 9 & 7)) break;" * breaks
    head = f"for (uint32_t k = 0, n = {count}; k < n; k++)"
    return Statement(
        f"{head} {{ h += k; {body.text}{leave} }}", apply, rounds * (body.work + 1)
    )


def array(element, size, body, is_zeroed, varies):
    """Fills an array, runs `body`, and then writes and reads where `h` says."""
    is_zeroed &= not varies

    def apply(first):
        length = U(size) - (first & U(1)) if varies else U(size)
        h = body.apply(first)
        written, value = h % length, h >> U(25)
        for shift in (3, 0):
            at = (h >> U(shift)) % length if shift else written
            filled = U(0) if is_zeroed else (first + at * U(5)) >> U(2) & U(127)
            h = h * U(3) + np.where(at == written, value, filled)
        return h

    declare = f"{element.name} v[{'n' if varies else size}]"
    fill = "; for (uint32_t k = 0; k < n; k++) v[k] = (h + k * 5) >> 2 & 127;"
    return Statement(
        f"{{ uint32_t n = {size}{' - (h & 1)' * varies}; "
        f"{declare}{' = {0};' if is_zeroed else fill} {body.text} "
        "uint32_t at = h % n; v[at] = h >> 25; "
        "h = h * 3 + (uint32_t)v[(h >> 3) % n]; h = h * 3 + (uint32_t)v[at]; }",
        apply,
        body.work + size,
    )


def pick_statement(draw, budget, depth=3):
    """Nests loops, branches and local arrays, within about `budget` of work."""

    def inner(share):
        return pick_statement(draw, share, depth - 1)

    kind = draw.choice([chain, branch, loop, loop, array, array, None])
    if depth and kind is chain:
        return chain(inner(budget // 2), inner(budget // 2))
    if depth and kind is branch:
        otherwise = inner(budget // 2) if draw.random() < 0.5 else NOTHING
        return branch(draw.randrange(32), inner(budget // 2), otherwise)
    if depth and kind is loop and budget >= min(ROUNDS):
        rounds = draw.choice([n for n in ROUNDS if n <= budget])
        # NumPy takes the rounds one by one, however few the lanes.
        body = inner(min(budget, 200) // rounds)
        return loop(rounds, body, draw.random() < 0.5, draw.random() < 0.3)
    if depth and kind is array:
        element = draw.choice([U8, U16, U32, U32, U64, FLOAT, DOUBLE])
        size = draw.choice(list_counts(LOCAL_BYTES, element.dtype, budget) or [3])
        flags = draw.random() < 0.3, draw.random() < 0.1
        return array(element, size, inner(budget // 2), *flags)
    statement = draw.choice(SIMPLE)
    # This draws from a copy, so that the rest of each seed's network stays as it is.
    aside = random.Random(hash(draw.getstate()[1]))
    if aside.random() < 0.3:
        name, element = aside.choice(list(calls.CALLS)), aside.choice([FLOAT, DOUBLE])
        call = Statement(*calls.make_statement(name, element), work=0)
        return chain(statement, call)
    return statement
