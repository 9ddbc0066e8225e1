# No cycle of calls joins the runtime's files, and its folders depend one way.
# RUN: %python %s %{runtime} %{source}/lib/Runtime

import graphlib
import subprocess
import sys
from pathlib import Path

# From the bottom up. The last is the file that stands above all folders.
LAYERS = ["Core", "Cpu", "Cuda", "Targets", "Devices", "Runtime"]

archive, root = sys.argv[1:]
sources = list(Path(root).rglob("*.c"))
layers = {f"{it.name}.o": LAYERS.index(it.parent.name) for it in sources}
assert len(layers) == len(sources), "an archive knows its members by name alone"

definers, needs = {}, {name: [] for name in layers}
listing = subprocess.check_output(["nm", "-APg", archive], text=True)
for line in listing.splitlines():
    member, symbol, kind = line.rpartition("[")[2].replace("]:", "").split()[:3]
    if kind == "U":
        needs[member].append(symbol)
    else:
        definers[symbol] = member

calls = {
    member: {definers[symbol] for symbol in symbols if symbol in definers}
    for member, symbols in needs.items()
}
assert "Error.c.o" in calls["Device.c.o"], "the symbols were not read"
graphlib.TopologicalSorter(calls).prepare()
upwards = [(a, b) for a in calls for b in calls[a] if layers[b] > layers[a]]
assert not upwards, upwards
