"""Instances of the blocks that are installed with the compiler."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

from ._network import Network
from ._signal import Signal, check_signal
from ._spelling import Element, Token, spell_options, spell_types, split_bindings

# Numbers become a constant. A signal, such as a parameter, may change as it runs.
Values: TypeAlias = "Signal | npt.ArrayLike"


def instantiate(
    block: str,
    inputs: Mapping[str, Values],
    *,
    network: Network | None = None,
    outputs: Sequence[str] = ("y",),
    sizes: Mapping[str, int | str] | None = None,
    types: "Mapping[str, Element] | None" = None,
    options: "Mapping[str, Token] | None" = None,
) -> Signal:
    """Adds a block, such as "dsp/fir", by default to the network of its signals."""
    name = block.rpartition("/")[2]
    signals = [value for value in inputs.values() if isinstance(value, Signal)]
    if network is None and signals:
        network = signals[0]._network
    if not isinstance(network, Network):
        raise TypeError(f"{name} needs a signal or a Network; Network.input makes one")
    ports = {}
    for port, value in inputs.items():
        if not isinstance(value, Signal):
            array = np.asarray(value)
            if array.dtype.kind not in "biufc" or array.size == 0:
                raise TypeError(f"{name} needs a signal or some numbers as {port}")
            value = network.constantSY(array)
            network._processes[-1].name = f"{name}_{port}"
        ports[port] = check_signal(value, network)
    result = network._add(
        "Composite",
        (),
        0,
        {},
        file=f"{block}.graphml",
        types=spell_types(types),
        options=spell_options(options),
    )
    process = network._processes[-1]
    process.name, process.inputs = name, ports
    process.outputs = {port: {} for port in outputs}
    process.sizes = split_bindings(sizes or {})
    return result
