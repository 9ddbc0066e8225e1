"""Sizes on both sides of the compiler's thresholds, which the comments name."""

import math

# Tuned kernels come in by size: whole vectors, warps, tiles and their remainders.
SHAPES = {
    "small": [(1,), (1,), (2,), (3,), (8,), (17,), (1, 9), (4, 1), (5, 7), (2, 3, 2)],
    "medium": [
        # kRun, kMinDeviceLanes, the shortest row in tiles, and kTileLanes.
        *((n,) for n in (32, 33, 63, 64, 70, 257, 511, 512, 1024, 1025)),
        # kMinRowLength.
        *((9, 15), (9, 16), (16, 36), (33, 13), (3, 4, 6)),
    ],
    "large": [
        # A tile of a fold, and kWideLanes.
        *((n,) for n in (4096, 4099, 8191, 8192, 9000, 70001)),
        # A tile of a sweep, and enough threads for strips of rows.
        *((67, 130), (72, 200), (130, 100), (3, 66, 99), (260, 480)),
    ],
    # Large tokens for each lane, and mostly enough lanes for the widest vector.
    "deep": [(1,), (9,), (33,), (35,), (3, 12)],
}

PIECE_BYTES = [
    48,  # Footprint::fitsThread
    64,  # kCacheLineBytes
    256,  # kMaxPrivateCarryBytes
    512,  # kMaxRecordBytes, kMaxRegisterBytes
    1024,  # kMaxPieceBytes, kMaxLocalBytes
    1536,  # what a thread may stage in shared memory
    4096,  # a function's share of the stack
    32768,  # kMaxStackBytes, kMaxPrivateBytes
]
LOCAL_BYTES = [
    16,  # kMaxScalarBytes
    256,  # a function's share of the stack, in 16 lanes
    512,  # kMaxArrayBytes
    1024,  # kMaxLocalBytes
    4096,  # a function's share of the stack
    32768,  # kMaxDeviceLocalBytes
]
# kStride of SpeculateLoops, and kMaxPlainRounds of FoldTables.
ROUNDS = [2, 3, 8, 9, 32, 33]
# kMaxUnrolledPoints.
HISTORIES = [32, 33, 40]
# kMaxPrivateBins.
BINS = [300, 1024, 1025, 2000, 50000]


def list_counts(thresholds, dtype, most=math.inf):
    """For each threshold in bytes, the most elements that fit it, and one more."""
    counts = (size // dtype.itemsize + k for size in thresholds for k in (0, 1))
    return [count for count in counts if 0 < count <= most]
