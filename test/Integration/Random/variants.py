"""Generators with a bias, and the choice among them."""

import dataclasses

import accesses
from elements import COMMON
from functions import Argument
from generator import Generator
from network import Token, connect
from sizes import PIECE_BYTES, list_counts


class DivisibleGenerator(Generator):
    """Mostly delays or windows, and little that would rule out the cut."""

    def __init__(self, seed, scale, cut):
        super().__init__(seed, scale)
        self.cut = cut

    def pick_mixer(self, inputs, outputs):
        mixer = super().pick_mixer(inputs, outputs)
        return dataclasses.replace(mixer, counts_calls=False)

    def add_history(self):
        token, ticks = self.take_pieces(self.lanes, 3), self.pick(2, 3, 5, 9)
        self.add_map(self.shape, [accesses.history(token, self.shape, ticks)])

    def add_window(self):
        token = self.take_pieces(self.lanes, 3)
        self.add_map(self.shape, [self.pick_window(token, self.shape)])

    def grow(self):
        moves = [self.add_map, self.add_window] * 2
        if self.cut == "lanes":
            moves += [self.add_window, self.add_machine, self.add_cycle]
            moves += [self.add_delay, self.add_history]
        else:
            moves += [self.add_fold, self.add_scatter, self.add_section]
            moves += [] if self.depth else [self.add_loop, self.add_stencil]
            moves += [] if self.in_loop else [self.add_delay, self.add_history] * 4
        self.pick(*moves)()


class DeepGenerator(Generator):
    """Few lanes, whose tokens and states are large and mostly read whole."""

    def __init__(self, seed):
        super().__init__(seed, "deep")
        self.element = self.pick(*COMMON)

    def pick_element(self):
        return self.pick(*COMMON) if self.chance(0.3) else self.element

    def pick_long_piece(self, element, thresholds=PIECE_BYTES):
        return self.pick(*list_counts(thresholds, element.dtype, 9000))

    def pick_state(self):
        element = self.pick_element()
        return Argument(element, self.pick_long_piece(element, PIECE_BYTES[:-2]))

    def pick_arguments(self, reads, is_cheap=False):
        if self.chance(0.3):
            return super().pick_arguments(reads, is_cheap)
        return [Argument(read.token.element, read.count) for read in reads]

    def add_chain(self):
        """Maps that can merge, with a long piece between each two."""
        token = self.take_pieces(self.lanes, 3)
        for is_last in [False] * self.pick(1, 1, 2) + [True]:
            element = self.pick_element()
            thresholds = self.pick(PIECE_BYTES, PIECE_BYTES[-1:])
            if element.dtype.itemsize < 4:
                thresholds = PIECE_BYTES
            piece = 1 if is_last else self.pick_long_piece(element, thresholds)
            reads = [accesses.lane(token, self.shape)]
            (token,) = self.add_map(
                self.shape, reads, [Token(element, self.lanes * piece)]
            )
            # Another reader would keep the maps apart.
            if not is_last and self.chance(0.8):
                self.tokens.pop()

    def grow(self):
        self.pick(*[self.add_chain] * 3, self.add_machine, self.add_map)()


def generate(seed, scale, cut=None):
    """With a `cut`, the network can likely be divided by "ticks" or by "lanes"."""
    if cut:
        generator = DivisibleGenerator(seed, scale, cut)
    else:
        generator = DeepGenerator(seed) if scale == "deep" else Generator(seed, scale)
    generator.add_input(generator.element, generator.lanes * generator.pick_piece())
    for _ in range(
        generator.pick(1, 2, 2, 2, 3, 3 if scale in ("large", "deep") else 5)
    ):
        generator.grow()
    return connect(
        generator.processes, [t for t in generator.tokens if generator.chance(0.05)]
    )
