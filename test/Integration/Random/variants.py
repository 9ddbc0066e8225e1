"""Generators with a bias, and the choice among them."""

import dataclasses
import math

import accesses
from elements import COMMON
from functions import Argument, Mixer
from generator import Generator
from network import Token, connect
from sizes import PIECE_BYTES, SHAPES, list_counts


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


class TiledGenerator(DivisibleGenerator):
    """Cheap maps that can share a tile: before windows, histories and transposes."""

    def __init__(self, seed, scale, cut):
        super().__init__(seed, scale, cut)
        self.scale = scale
        self.shape = tuple(
            n + self.random.randrange(4) * (n > 4) for n in self.pick(*SHAPES[scale])
        )
        self.lanes = math.prod(self.shape)

    def add_cheap_map(self, reads, is_last=False):
        pieces = [self.pick(1, 1, 1, 1, 2, 3) for _ in range(self.pick(1, 1, 1, 2))]
        results = [Argument(self.pick_element(), piece) for piece in pieces]
        outputs = [Token(y.element, self.lanes * y.count) for y in results]
        mixer = Mixer(self.pick_arguments(reads, is_cheap=True), results, salt=1)
        self.add_map(self.shape, reads, outputs, mixer)
        # A reader outside the chain would keep the map out of the tile.
        if not is_last and self.chance(0.9):
            del self.tokens[-len(outputs) :]
        return outputs

    def read_near(self, token):
        if self.chance(0.15):
            return accesses.lane(token, self.shape)
        # A tile has no room for a halo across planes or colours.
        spans = [
            sorted(self.random.choices(range(-2, 3), k=2)) if n > 4 else (0, 0)
            for n in self.shape
        ]
        return accesses.window(token, self.shape, spans, self.pick(*accesses.PADDING))

    def add_chain(self):
        """Each map reads the one before it, and some read an earlier one too."""
        earlier = [self.take_pieces(self.lanes, 3)]
        latest = list(earlier)
        length = self.pick(2, 2, 3, 4)
        for number in range(length):
            tokens = latest + [self.pick(*earlier)] * self.chance(0.3)
            reads = list(map(self.read_near, tokens))
            latest = self.add_cheap_map(reads, is_last=number + 1 == length)
            earlier += latest

    def add_filter(self):
        """A map that a chunk of ticks can hold, before a history."""
        reads = [self.read_near(self.take_pieces(self.lanes, 3))]
        tokens, depths = self.add_cheap_map(reads), (2, 3, 5, 9, 33)
        reads = [accesses.history(t, self.shape, self.pick(*depths)) for t in tokens]
        self.add_cheap_map(reads, is_last=True)

    def add_transpose(self):
        order = [*self.permute(range(len(self.shape))), "*"]
        reads = [accesses.axes(self.take_pieces(self.lanes, 3), self.shape, order)]
        reads += [self.read_near(self.take_pieces(self.lanes, 3))] * self.chance(0.3)
        self.add_cheap_map(reads, is_last=True)

    def grow(self):
        chain = self.add_filter if self.scale == "chunked" else self.add_chain
        moves = [chain] * 4 + [self.add_delay]
        if not self.cut:
            moves += [self.add_transpose] * 2 + [self.add_stencil, self.add_machine]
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
    is_tiled = scale in ("tiled", "tall", "chunked")
    if is_tiled:
        generator = TiledGenerator(seed, scale, cut)
    elif cut:
        generator = DivisibleGenerator(seed, scale, cut)
    else:
        generator = DeepGenerator(seed) if scale == "deep" else Generator(seed, scale)
    generator.add_input(generator.element, generator.lanes * generator.pick_piece())
    most = 3 if scale in ("large", "deep") else 5
    for _ in range(generator.pick(*[1, 1, 2] if is_tiled else [1, 2, 2, 2, 3, most])):
        generator.grow()
    return connect(
        generator.processes, [t for t in generator.tokens if generator.chance(0.05)]
    )
