"""Networks of feedback on few lanes: stable, unstable, stuck, and exact."""

import accesses
import numpy as np
from elements import DOUBLE, FLOAT, I16, I32, I64, LOOP, U8, U32, U64, spell_value
from generator import Generator
from network import Token

RUN = 2048
# Each gives a number's next value, in C and in NumPy, from its own value `s`, the
# input `x` and another number `o` of the state. They all have one type.
FLOATS = [
    ("s / 2 + x", lambda s, x, o: s / 2 + x),
    ("s / 2 + x", lambda s, x, o: s / 2 + x),
    ("s - s / 4 + x", lambda s, x, o: s - s / 4 + x),
    ("s - s / 64 + x", lambda s, x, o: s - s / 64 + x),
    ("s / 2 + o", lambda s, x, o: s / 2 + o),
    (
        "s + (x > s ? x - s : (x - s) / 8)",
        lambda s, x, o: s + (x - s) / (8 - 7 * (x > s)).astype(s.dtype),
    ),
    ("s + x", lambda s, x, o: s + x),
    ("x - 3 * s", lambda s, x, o: x - 3 * s),
    ("s * s - x * s + 1", lambda s, x, o: s * s - x * s + 1),
    ("x > 3.875 ? x : s", lambda s, x, o: np.where(x > 3.875, x, s)),
    (
        "x > 3.984375 ? 0.0f / 0.0f : s / 2",
        lambda s, x, o: np.where(x > 3.984375, np.nan, s / 2),
    ),
    (
        "x > 3 ? 0.0f / 0.0f : x < -3 ? -0.0f : s * x",
        lambda s, x, o: np.where(x > 3, np.nan, np.where(x < -3, -0.0, s * x)),
    ),
    ("x", lambda s, x, o: x),
    ("s", lambda s, x, o: s),
]
INTEGERS = [
    ("s + 3", lambda s, x, o: s + 3),
    ("s - 1", lambda s, x, o: s - 1),
    ("(s + 1) % 7", lambda s, x, o: np.fmod(s + 1, 7)),
    ("(s + 5) & 63", lambda s, x, o: (s + 5) & 63),
    ("(s + 9) % 200", lambda s, x, o: np.fmod(s + 9, 200)),
    ("s == 11 ? 0 : s + 1", lambda s, x, o: np.where(s == 11, 0, s + 1)),
    (
        "s + 3 >= 100 ? s - 97 : s + 3",
        lambda s, x, o: np.where(s + 3 >= 100, s - 97, s + 3),
    ),
    ("s + x", lambda s, x, o: s + x),
    ("s - x + 2", lambda s, x, o: s - x + 2),
    ("x - s", lambda s, x, o: x - s),
    ("s * (x | 1)", lambda s, x, o: s * (x | 1)),
    ("s ^ x", lambda s, x, o: s ^ x),
    ("x % 50 ? s : s | x", lambda s, x, o: np.where(np.fmod(x, 50), s, s | x)),
    ("x % 50 ? s : s & x", lambda s, x, o: np.where(np.fmod(x, 50), s, s & x)),
    ("x > s ? x : s", lambda s, x, o: np.maximum(s, x)),
    ("x < s ? x : s", lambda s, x, o: np.minimum(s, x)),
    ("s + (x & 1)", lambda s, x, o: s + (x & 1)),
    ("x & 1 ? s + 1 : s * 3", lambda s, x, o: np.where(x & 1, s + 1, s * 3)),
    ("x & 7 ? s + 1 : 0", lambda s, x, o: np.where(x & 7, s + 1, 0)),
    ("s + o", lambda s, x, o: s + o),
    ("s + o", lambda s, x, o: s + o),
    ("s * 5 + 1", lambda s, x, o: s * 5 + 1),
    ("x", lambda s, x, o: x),
    ("s", lambda s, x, o: s),
]


def _promote(numbers):
    """As C does before any arithmetic."""
    return numbers.astype(np.int32) if numbers.itemsize < 4 else numbers


class FeedbackGenerator(Generator):
    """Floats go from process to process. Integers come from an input of their own."""

    def __init__(self, seed, is_exact):
        super().__init__(seed, "small")
        self.lanes = self.pick(1, 1, 1, 1, 2, 3, 8, 11, 70)
        self.shape = (self.lanes,)
        self.integers = self.add_input(I32, self.lanes)

    def add_on_lanes(self, kind, function, tokens, element, start, **keys):
        output = Token(element, self.lanes)
        keys |= {"procfun_arg": function, "num_processes": self.lanes}
        return self.add(kind, tokens, [output], start, **keys)[0]

    def add_formula(self, function, tokens, apply, **keys):
        def start():
            return np.errstate(all="ignore")(lambda *r: [apply(*r).astype(np.float32)])

        return self.add_on_lanes(
            "ParallelMapSY", function, tokens, FLOAT, start, **keys
        )

    def add_state_machine(self, x):
        element = self.pick(
            LOOP, LOOP, LOOP, FLOAT, FLOAT, DOUBLE, U8, I16, U32, I64, U64
        )
        integers = [s for s in element.scalars if not s.is_float]
        # Half of the structs hold all but a few of their numbers.
        share = self.pick(0.4, 1) if element is LOOP else 1
        steps, code = [], ""
        for scalar in element.scalars:
            choices = FLOATS if scalar.is_float else INTEGERS
            text, apply = self.pick(*choices) if self.chance(share) else choices[-1]
            other = self.pick(*integers) if integers else scalar
            steps.append((scalar, other, apply))
            code += f"""{{ {scalar.name} s = {scalar.place.format("old")},
              x = {"real" if scalar.is_float else "whole"},
              o = {other.place.format("old")}; (void)s, (void)x, (void)o;
              {scalar.place.format("next")} = {text}; }}"""
        name = element.name
        function = f"""{name} f({name} old, float real, int32_t whole) {{
          {name} next; {code} return next; }}"""
        initial = np.zeros(1, element.dtype)
        for scalar in element.scalars:
            scalar.view(initial)[...] = self.pick(0, 0, 1, 5, 120)
        kind = self.pick("scanlSY", "scanldSY")

        def start():
            states = [np.repeat(initial, self.lanes)]

            @np.errstate(all="ignore")
            def step(real, whole):
                old = states.pop()
                states.append(np.zeros_like(old))
                for scalar, other, apply in steps:
                    numbers = (
                        scalar.view(old),
                        real if scalar.is_float else whole,
                        other.view(old),
                    )
                    operands = (_promote(n.astype(scalar.dtype)) for n in numbers)
                    scalar.view(states[0])[...] = apply(*operands).astype(scalar.dtype)
                return [states[0] if kind == "scanlSY" else old]

            return step

        state = self.add_on_lanes(
            kind,
            function,
            [x, self.integers],
            element,
            start,
            initial_value=spell_value(initial[0]),
            state_size=1,
        )
        shown = self.pick(*element.scalars)
        if shown.is_float:
            text, apply = shown.place.format("s"), shown.view
        else:
            text, apply = f"{shown.place.format('s')} & 3", lambda s: shown.view(s) & 3
        return self.add_formula(
            f"float f({name} s) {{ return {text}; }}", [state], apply
        )

    def add_filter(self, x):
        """The ticks at a block's ends then differ from the others."""
        depth = self.pick(2, 3, 40)
        read = accesses.history(x, self.shape, depth)

        def start():
            past = [np.zeros(self.lanes, np.float32)] * depth

            def step(new):
                past[:] = *past[1:], new
                return [past[0] - new]

            return step

        function = (
            f"float f(const float x[{depth}]) {{ return x[0] - x[{depth - 1}]; }}"
        )
        return self.add_on_lanes(
            "ParallelMapSY", function, [x], FLOAT, start, port_keys=[read.keys]
        )

    def add_clock(self, x):
        def start():
            ticks = iter(np.arange(2**20).reshape(-1, 1))
            return lambda: [next(ticks)]

        (tick,) = self.add("tickSY", [], [Token(I64, 1)], start)
        return self.add_formula(
            "float f(float x, int64_t t) { return t % 500 < 300 ? x : 0; }",
            [x, tick],
            lambda x, t: np.where(t % 500 < 300, x, 0),
            port_keys=[{}, {"access": "whole"}],
        )

    def add_running_fold(self, x):
        is_associative = self.chance(0.7)
        element, text, apply = self.pick(
            (FLOAT, "a + b", np.add),
            (FLOAT, "b > 3 ? b : a", lambda a, b: np.where(b > 3, b, a)),
            (I32, "a + b", np.add),
            (I32, "a > b ? a : b", np.maximum),
        )
        run = RUN if is_associative else 2**62

        def start():
            tick, earlier, own = 0, None, None

            @np.errstate(all="ignore")
            def step(new):
                nonlocal tick, earlier, own
                own = apply(own, new) if tick % run else new
                output = own if tick < run else apply(earlier, own)
                tick += 1
                earlier = earlier if tick % run else output
                return [output]

            return step

        name = element.name
        (y,) = self.add(
            "prefixSY",
            [x if element is FLOAT else self.integers],
            [Token(element, self.lanes)],
            start,
            procfun_arg=f"{name} f({name} a, {name} b) {{ return {text}; }}",
            axis="ticks",
            associative=str(is_associative).lower(),
        )
        if element is I32:
            self.integers = y
        return y if element is FLOAT else x

    def add_chain(self):
        x = self.add_input(FLOAT, self.lanes)
        moves = [self.add_filter, self.add_clock, self.add_running_fold]
        for _ in range(self.pick(1, 2, 3)):
            if self.chance(0.5):
                x = self.pick(*moves)(x)
            x = self.add_state_machine(x)
