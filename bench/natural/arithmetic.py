"""The two ways in which a model gets the fused arithmetic that its rivals have."""

from forsyde import Network
from suite.workload import Variant

FMAF, FAST_MATH = "fmaf", "fast math"


def fuse_arithmetic(plain: Network, with_fmaf: Network) -> list[Variant]:
    return [Variant(FMAF, with_fmaf), Variant(FAST_MATH, plain, fast_math=True)]
