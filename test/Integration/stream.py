"""Runs ./libmodel.so on inputs.npz, after a false start and a reset.

Writes outputs.npz, shaped like expected.npz. Prints the number of launches on the
GPU and, with --parts, how the last call was divided. The arguments after --then
describe another run, which writes outputs_1.npz. That saves starting the GPU again.
"""

import argparse
import ctypes
import itertools
import sys
from ctypes import byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p

import numpy as np

TARGETS = {"cpu": 1, "gpu": 2}
# The places of some functions in a forsyde_table, counted in pointers.
STATE_BYTES, SAVE, LOAD, LAUNCHES, DIVISION = 8, 9, 10, 13, 16

parser = argparse.ArgumentParser(description=__doc__)
add = parser.add_argument
add("targets", help="cpu or gpu; with cpu,gpu they take turns and share the state")
add("calls", type=int, nargs="+", help="the ticks of each call")
add("--shift", action="store_true", help="start each array one number off alignment")
add("--launch-limit", type=int, default=0, help="in microseconds")
add("--threads", type=int, default=3)
add("--parts", type=int, default=0, help="divide among so many parts of one GPU")
add("--sizes", type=int, nargs="+", help="the values of the dynamic sizes")
groups = itertools.groupby(sys.argv[1:], lambda word: word == "--then")
runs = [parser.parse_args(list(words)) for is_gap, words in groups if not is_gap]

library = ctypes.CDLL("./libmodel.so")
library.model_error.restype = c_char_p
library.model_table.restype = ctypes.POINTER(c_void_p)


def check(status, model=None):
    if status:
        sys.exit(f"status {status}: {library.model_error(model).decode()}")


def call_table(place, result, *arguments):
    function = ctypes.CFUNCTYPE(result, *map(type, arguments))
    return function(library.model_table()[place])(*arguments)


def create(target):
    """Fills in a forsyde_options."""
    devices, model = np.zeros(options.parts, np.int32), c_void_p()
    head = np.int32([64, TARGETS[target], 0, options.threads]).tobytes()
    listed = devices.ctypes.data if options.parts else 0
    rest = np.int64([0, options.launch_limit, 0, 0, listed, options.parts])
    check(library.model_create(byref(model), head + rest.tobytes()))
    if options.sizes:
        check(library.model_resize(model, *map(c_int64, options.sizes)), model)
    return model


def move_state(source, target):
    size = c_int64(call_table(STATE_BYTES, c_int64, source))
    state = np.zeros(size.value, np.uint8)
    for place, model in (SAVE, source), (LOAD, target):
        pointer = c_void_p(state.ctypes.data)
        check(call_table(place, c_int32, model, pointer, size), model)


def run(model, start, ticks, outputs):
    """Each argument lies between margins, which the model must leave alone."""
    arrays = [ports[name] for ports in (inputs, outputs) for name in sorted(ports)]
    arrays = [array[start : start + ticks] for array in arrays]
    margins = [64 + options.shift * array.dtype.alignment for array in arrays]
    copies = [
        np.pad(np.frombuffer(array.tobytes(), np.uint8), margin, constant_values=0xA5)
        for array, margin in zip(arrays, margins, strict=True)
    ]
    hosts = [(c_void_p(copy.ctypes.data), c_size_t(copy.size)) for copy in copies]
    bases = [c_void_p(host.value) for host, _ in hosts]
    for base, (host, size) in zip(bases, hosts if cuda else [], strict=False):
        check(cuda.cuMemAlloc_v2(byref(base), size))
        check(cuda.cuMemcpyHtoDAsync_v2(base, host, size, None))
        check(cuda.cuStreamSynchronize(None))
    pointers = [c_void_p(b.value + m) for b, m in zip(bases, margins, strict=True)]
    check(library.model_run(model, c_int64(ticks), *pointers), model)
    for base, (host, size) in zip(bases, hosts if cuda else [], strict=False):
        check(cuda.cuMemcpyDtoHAsync_v2(host, base, size, None))
        check(cuda.cuStreamSynchronize(None))
        check(cuda.cuMemFree_v2(base))
    for array, copy, margin in zip(arrays, copies, margins, strict=True):
        if (copy[:margin] != 0xA5).any() or (copy[-margin:] != 0xA5).any():
            sys.exit("the model wrote outside an argument")
        array.view(np.uint8).flat = copy[margin:-margin]


def stream(models):
    outputs = dict(np.load("expected.npz"))
    for array in outputs.values():
        # Whatever the model leaves unwritten is then wrong.
        array.view(np.uint8)[...] ^= 1
    if cuda:
        context = c_void_p()
        check(cuda.cuDevicePrimaryCtxRetain(byref(context), 0))
        check(cuda.cuCtxPushCurrent_v2(context))
    last = models[0]
    run(last, 0, 1, {name: array.copy() for name, array in outputs.items()})
    check(library.model_reset(last), last)
    start = 0
    for ticks, model in zip(options.calls, itertools.cycle(models)):
        if model is not last:
            move_state(last, model)
        run(model, start, ticks, outputs)
        start, last = start + ticks, model
    print(call_table(LAUNCHES, c_int64, last))
    if options.parts:
        print(call_table(DIVISION, c_char_p, last).decode())
    if cuda:
        check(cuda.cuCtxPopCurrent_v2(byref(context)))
        check(cuda.cuDevicePrimaryCtxRelease_v2(0))
    return outputs


inputs, created = dict(np.load("inputs.npz")), []
for number, options in enumerate(runs):
    # The runtime would align host arrays as it copies them to the GPU.
    cuda = options.shift and options.targets == "gpu" and ctypes.CDLL("libcuda.so.1")
    models = [create(target) for target in options.targets.split(",")]
    created += models
    np.savez(f"outputs_{number}.npz" if number else "outputs.npz", **stream(models))
for model in created:
    library.model_destroy(model)
