"""Builds ForSyDe process networks, and compiles them for GPUs and CPUs."""

from . import dsp, image
from ._errors import Error, ModelError
from ._instance import Instance
from ._model import Model, load
from ._network import Network
from ._port import Port
from ._signal import Feedback, Signal

__all__ = [
    "Error",
    "Feedback",
    "Instance",
    "Model",
    "ModelError",
    "Network",
    "Port",
    "Signal",
    "dsp",
    "image",
    "load",
]
