"""Code that was copied from a page builds, with its non-breaking spaces."""

import emitted
import numpy as np
import pytest
from graphs import Graph

FUNCTION = """#include "twice.h"
#define~SHARE(a,~b)~((a)~/~(b))
int~f(int~x)\u2003{
~~const~char~*text~=~"a~b";~// It's~kept.
~~return~SHARE(twice(x),~x~-~1)~+~(unsigned~char)text[1];
}""".replace("~", "\u00a0")


def make_model(forsyde):
    header = "static\u00a0int twice(int a) { return\u202f2 * a; }\n"
    forsyde.write("twice.h", header.encode())
    g = Graph()
    g.output("y", g.map(FUNCTION, g.input("x")))
    return g


def test_in_c(forsyde):
    y = emitted.run(forsyde, make_model(forsyde), {"x": np.int32([1, 2, 3])}, "cpu")
    assert y["y"].tolist() == [0xC2, 0xC2 + 4, 0xC2 + 3]


@pytest.mark.unwatched
def test_in_cuda(forsyde):
    text, command = emitted.emit(forsyde, make_model(forsyde), "cuda")
    emitted.build(forsyde, *command)
    assert '"a\u00a0b"' in text
