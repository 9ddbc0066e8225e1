"""usage: stream.py TARGET TICKS...

Runs ./libmodel.so on inputs.npz, after a false start and a reset, in calls of the
given lengths. Writes outputs.npz, shaped like expected.npz.
"""

import ctypes
import sys

import numpy as np

target, *lengths = sys.argv[1:]
library = ctypes.CDLL("./libmodel.so")
library.model_error.restype = ctypes.c_char_p
model = ctypes.c_void_p()


def check(status):
    if status:
        sys.exit(library.model_error(model).decode())


def run(start, ticks, outputs):
    arrays = [ports[name] for ports in (inputs, outputs) for name in sorted(ports)]
    pointers = [ctypes.c_void_p(array[start:].ctypes.data) for array in arrays]
    check(library.model_run(model, ctypes.c_int64(ticks), *pointers))


inputs, outputs = dict(np.load("inputs.npz")), dict(np.load("expected.npz"))
for array in outputs.values():
    # Whatever the model leaves unwritten is then wrong.
    array.view(np.uint8)[...] ^= 1

# A forsyde_options: its size, the target, the device, and three threads.
options = (ctypes.c_int32 * 8)(32, {"cpu": 1, "gpu": 2}[target], 0, 3)
check(library.model_create(ctypes.byref(model), options))
run(0, 1, {name: array.copy() for name, array in outputs.items()})
check(library.model_reset(model))
start = 0
for ticks in map(int, lengths):
    run(start, ticks, outputs)
    start += ticks
library.model_destroy(model)
np.savez("outputs.npz", **outputs)
