"""Sizes on both sides of the compiler's thresholds.

The comments name those: constants, fields of Machine.h, and options of the passes.
"""

import math

# The sizes decide among whole vectors, warps, tiles and their remainders.
SHAPES = {
    "small": [(1,), (1,), (2,), (3,), (8,), (17,), (1, 9), (4, 1), (5, 7), (2, 3, 2)],
    "medium": [
        # kRun, min-lanes, the shortest row that a fold tiles, and kLanesAtOnce.
        *((n,) for n in (32, 33, 63, 64, 70, 257, 511, 512, 1024, 1025)),
        # kMinRowLength.
        *((9, 15), (9, 16), (16, 36), (33, 13), (3, 4, 6)),
    ],
    "large": [
        # A tile of a fold, and wide-lanes.
        *((n,) for n in (4096, 4099, 8191, 8192, 9000, 70001)),
        # A tile of a stencil, and min-threads for groups of several rows.
        *((67, 130), (72, 200), (130, 100), (3, 66, 99), (260, 480)),
    ],
    # Large tokens for each lane, and mostly enough lanes for the widest vector.
    "deep": [(1,), (9,), (33,), (35,), (3, 12)],
    # A GPU's tile of a stencil must fit the array: kMaxRows by kDeviceWidth items,
    # or as many in one row. From three tiles on, one is away from all edges.
    "tiled": [(64, 96), (67, 101), (131, 197), (2, 65, 98), (66, 35, 3), (6151,)],
    # So many tiles that three parts have more than their halos to do.
    "tall": [(601, 97), (50021,)],
    # A history of so few lanes fits a chunk, and a stream is longer than kMaxChunk.
    "chunked": [(17,), (35,), (70,), (4, 9)],
}

PIECE_BYTES = [
    48,  # kMaxThreadBytes
    64,  # forsydeCpu.lineBytes
    256,  # kMaxPrivateCarryBytes on a CPU
    512,  # kMaxRecordBytes, kMaxRegisterBytes, kMaxSpanBytes
    1024,  # kMaxPieceBytes, kMaxLocalBytes
    1536,  # what a thread may stage in shared memory
    4096,  # a function's share of the stack, kMaxPrivateCarryBytes on a GPU
    32768,  # kMaxStackBytes, forsydeGpu.privateBytes
]
LOCAL_BYTES = [
    16,  # kMaxScalarBytes
    256,  # a function's share of the stack, in 16 lanes
    512,  # kMaxArrayBytes
    1024,  # kMaxLocalBytes
    4096,  # a function's share of the stack
    32768,  # kMaxDeviceLocalBytes
]
# kBatchSize of SpeculateLoops, and kMaxPlainTrips of FoldTables.
ROUNDS = [2, 3, 8, 9, 32, 33]
# kMaxUnrolledPoints.
HISTORIES = [32, 33, 40]
# kMaxPrivateBins.
BINS = [300, 1024, 1025, 2000, 50000]

# The rest are for rules.py, which also moves each extent by up to 3. They range from
# less than one tile to several, and from few steps to more than one chunk of them.
# The lanes, and the window.
WINDOWS = [
    *(
        ((n,), (k,))
        for n, k in [(20, 33), (700, 64), (4096, 33), (9000, 129), (2500, 301)]
    ),
    *(
        ((9, 12), (7, 5)),
        ((40, 72), (7, 7)),
        ((64, 128), (9, 9)),
        ((48, 160), (15, 15)),
    ),
    *(
        ((100, 272), (6, 7)),
        ((72, 260), (1, 33)),
        ((136, 132), (41, 1)),
        ((36, 68), (19, 17)),
    ),
    *(((6, 7, 9), (3, 3, 5)), ((12, 20, 40), (5, 5, 5)), ((3, 40, 132), (1, 7, 7))),
    ((40, 68, 3), (7, 7, 1)),
]
LONG_HISTORIES = [2, 7, 16, 32, 33, 64, 100, 129, 255, 1025]
# The lanes, and the length of the sum.
PRODUCTS = [
    *((7, 9, 40), (32, 32, 32), (64, 64, 64), (128, 128, 16), (136, 264, 36)),
    *((40, 72, 300), (260, 12, 64), (1, 200, 100), (3, 40, 68, 33), (20, 8, 8, 48)),
    *((33, 2000), (300, 300), (2100, 64)),
]
# The points, the centres and the features. Up to 4 centres stand for all the points.
CENTRES = [
    *((40, 0, 3), (256, 0, 4), (600, 0, 2), (100, 7, 8)),
    *((1024, 32, 8), (5000, 16, 3), (300, 300, 2), (700, 12, 40)),
]
MATRICES = [
    *((5, 7), (64, 64), (3000, 3), (1000, 16), (300, 32), (200, 100), (130, 256)),
    *((40, 512), (33, 1024), (12, 2048), (6, 4096), (5, 8192), (2, 20000), (1, 5000)),
]
VALUES = [100, 1024, 4096, 20000, 70000]
MANY_BINS = [2, 3, 17, 32, 256, 256, 1000, 1025, 4096, 8193, 12289, 70001]
TRANSFORMS = [(4, 4), (8, 8), (5, 7), (16, 16), (32, 32), (8, 64), (33, 31), (64, 40)]
GRIDS = [
    *((9, 11), (64, 96), (72, 200), (130, 132), (6151,)),
    *((5, 6, 7), (12, 20, 36), (20, 18, 68), (40, 36, 12)),
]

# These have the planner store what is read twice, and then tile, unroll and group
# wherever that is legal.
FORCING_OPTIONS = [
    "plan-segment-feedback:force-ticks=32",
    "plan-place:min-lanes=1",
    "plan-unroll-loops:max-time-ratio=100",
    "plan-unroll-loops:max-iterations=3",
    "plan-fuse:max-waste=0",
    "plan-merge-kernels:max-time-ratio=100",
    "plan-tile:max-time-ratio=100",
    "plan-group-items:min-threads=1",
]


def list_counts(thresholds, dtype, most=math.inf):
    """For each threshold in bytes, the most elements that fit it, and one more."""
    counts = (size // dtype.itemsize + k for size in thresholds for k in (0, 1))
    return [count for count in counts if 0 < count <= most]
