"""What a suite declares, and what comes of measuring it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from forsyde import Network
from numpy.typing import NDArray

from .rivals import Rival

PLAIN = "plain"


@dataclass(frozen=True)
class Variant:
    """Another way to write or to compile a workload's model."""

    name: str
    network: Network
    fast_math: bool = False


@dataclass(frozen=True)
class Check:
    """How the outputs of a workload's versions are verified."""

    # The error that is allowed, as a share of the largest expected value.
    tolerance: float = 1e-4
    # The share of the values that may miss it.
    outliers: float = 0
    # Computes the output from the inputs. Without it, the first rival does.
    reference: Callable[..., NDArray[Any]] | None = None
    # The part of the output that `reference` gives.
    part: Any = ...

    def verify(self, output: NDArray[Any], expected: NDArray[Any]) -> None:
        output = output[self.part].ravel()
        if output.size != expected.size:
            raise ValueError(f"it has {output.size} values, not {expected.size}")
        expected = expected.ravel().astype(np.result_type(expected, "f4"), copy=False)
        bound = self.tolerance * np.abs(expected).max()
        # This counts a NaN as wrong.
        wrong = 1 - np.count_nonzero(np.abs(output - expected) <= bound) / output.size
        if wrong > self.outliers:
            raise ValueError(f"{wrong:.4%} of its values are wrong")


@dataclass(frozen=True)
class Workload:
    """A model with one output, its data, and other programs that compute the same."""

    network: Network
    sizes: dict[str, int]
    inputs: dict[str, NDArray[Any]]
    # On a GPU, the first of those that run there is the one to beat.
    rivals: Sequence[Rival] = ()
    variants: Sequence[Variant] = ()
    check: Check = Check()
    # What one call comprises.
    ticks: int = 1
    operations: int = 0


@dataclass
class Result:
    """The milliseconds of each version whose output was right."""

    device: str = ""
    ours: dict[str, float] = field(default_factory=dict)
    rivals: dict[str, float] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    # These describe the plain version. The bytes are its inputs' and its output's.
    compile_seconds: float = 0
    estimate_ms: float = 0
    operations: int = 0
    bytes: int = 0
    # For each version and kernel: the two names, and a call's launches and time.
    kernels: list[tuple[str, str, int, float]] = field(default_factory=list)
