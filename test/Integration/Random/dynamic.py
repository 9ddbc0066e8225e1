"""Networks whose extents are dynamic.

A network is grown and simulated at the sizes at which it will run. Each size has a
large prime factor of its own, by which it is found again in the GraphML and named.
The compiler is told other values as the usual ones.
"""

import dataclasses
import math
import re

from elements import I32, spell_value
from generator import Generator
from network import connect

SIZES = [
    *({"N": n} for n in (43, 509, 4 * 257, 64 * 67, 70001)),
    *({"H": h, "W": w} for h, w in [(43, 53), (47, 2 * 59), (67, 4 * 61)]),
    *({"H": h, "W": w} for h, w in [(131, 16 * 71), (8 * 43, 101)]),
]
USUAL_VALUES = [1, 5, 64, 1000, 1024, 4096]


class DynamicGenerator(Generator):
    """Leaves out what needs a constant size: wires that cut, and lists of values."""

    def __init__(self, seed, sizes):
        super().__init__(seed, "small")
        self.shape = tuple(sizes.values())
        self.lanes = math.prod(self.shape)

    def pick_initial_value(self, element, size):
        value, _ = super().pick_initial_value(element, size)
        if element.dtype.names:
            value.view("u1")[:] = 0
            return value, "0"
        value[:] = value[0]
        return value, spell_value(value[0])

    def take(self, fits=lambda token: True):
        """Mostly the lanes' own; other tokens would give them dynamic pieces."""
        return super().take(lambda t: fits(t) and t.size % self.lanes == 0)

    def take_pieces(self, lanes, most=33):
        token = Generator.take(
            self, lambda t: t.size % lanes == 0 and t.size <= min(most, 33) * lanes
        )
        return token or self.add_source(lanes)

    def add(self, kind, *arguments, **keys):
        # Only a scatter that is exact in any order may be both dynamic and associative.
        if kind == "scatterSY":
            combiner = keys["procfun_arg"]
            is_exact = combiner.operators[0] in ("add", "xor", "min", "max")
            if not (is_exact and combiner.element is I32):
                keys["associative"] = "false"
        return super().add(kind, *arguments, **keys)

    def list_row_counts(self):
        return 1, self.shape[0], self.lanes

    def add_map(self, shape=None, *rest):
        return super().add_map(self.shape if shape is None else shape, *rest)

    def add_machine(self):
        super().add_machine(self.shape)

    def grow(self):
        moves = [self.add_map] * 5 + [self.add_fold] * 3
        moves += [self.add_scatter, self.add_copy, self.add_index, self.add_constant]
        if self.depth < 2:
            moves += [self.add_loop, self.add_stencil, self.add_composite]
        if not self.in_loop:
            moves += [self.add_delay, self.add_cycle, self.add_machine]
        self.pick(*moves)()


def generate_dynamic(seed, sizes):
    generator = DynamicGenerator(seed, sizes)
    generator.add_input(generator.element, generator.lanes * generator.pick_piece())
    for _ in range(generator.pick(1, 2, 2, 3)):
        generator.grow()
    return connect(generator.processes)


@dataclasses.dataclass(frozen=True)
class Sizes:
    actual: dict
    usual: dict

    @classmethod
    def draw(cls, random):
        actual = random.choice(SIZES)
        return cls(actual, {name: random.choice(USUAL_VALUES) for name in actual})

    def _name_number(self, match):
        number, factors = int(match[0]), []
        for name, value in self.actual.items():
            if number and number % value == 0:
                number //= value
                factors.append(name)
        return "*".join([*factors, str(number)])

    def name(self, graphml):
        """The same model, with its extents in terms of the sizes."""
        usual = " ".join(f"{name}={value}" for name, value in self.usual.items())
        keys = f'<data key="sizes">{usual}</data>'
        keys += f'<data key="dynamic_sizes">{" ".join(self.usual)}</data>'
        graphml = re.sub("<graph [^>]*>|<graph>", rf"\g<0>{keys}", graphml, count=1)
        return re.sub(
            '(?<=key="shape">)[^<]*|(?<=key="num_processes">)[^<]*',
            lambda extents: re.sub(r"\d+", self._name_number, extents[0]),
            graphml,
        )
