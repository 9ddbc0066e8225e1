"""The measured and the estimated time of a call, and the times of its kernels."""

import ctypes
import re
import statistics
import time
from collections.abc import Sequence
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_double, c_int32, c_int64, c_void_p

from forsyde import Instance
from forsyde._library import _COptions

from .devices import Array, Cpu
from .rivals import Call

BATCH_SECONDS, MAX_BATCH, ROUNDS = 0.01, 20, 7
MAX_REPEATED_SECONDS = 1
MILLISECONDS = {"us": 1e-3, "ms": 1.0, "s": 1e3}
TARGETS = {"cpu": 1, "gpu": 2}


def time_call(call: Call, device: Cpu) -> float:
    """The median, in ms, of batches of calls that are enqueued back to back."""

    def time_batch(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            result = call()
        device.wait(result)
        return (time.perf_counter() - start) / count

    budget = 0.05 if device.target == "gpu" else 0.4
    once = time_batch(1)
    # A virtual machine may stall on pages that it touches for the first time.
    for _ in range(2):
        if budget < once < MAX_REPEATED_SECONDS:
            once = min(once, time_batch(1))
    if once > budget:
        return once * 1e3
    count = max(1, min(MAX_BATCH, int(BATCH_SECONDS / once)))
    batches = max(3, min(7, int(budget / (once * count))))
    return statistics.median(time_batch(count) for _ in range(batches)) * 1e3


def time_in_turns(calls: Sequence[Call], device: Cpu) -> list[float]:
    """Each call's best time, in ms. They alternate, so that all meet the same noise."""
    rounds = [[time_call(call, device) for call in calls] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def read_estimate(explanation: str, ticks: int, on_gpu: bool) -> float:
    """In ms, from the two nearest rows of the table of `forsyde explain`."""
    table = explanation.partition("Estimated time of a call")[2]
    rows = []
    for count, cells in re.findall(r"^ +([\d,]+) +(.*)$", table, re.MULTILINE):
        number, unit = re.findall(r"([\d.]+) (\w+)", cells)[-1 if on_gpu else 0]
        rows.append((int(count.replace(",", "")), float(number) * MILLISECONDS[unit]))
    (few, short), (many, long) = rows[:2] if ticks <= rows[1][0] else rows[1:]
    return short + (long - short) * (ticks - few) / (many - few)


class Activity(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("target", c_int32),
        ("is_copy", c_int32),
        ("count", c_int64),
        ("bytes", c_int64),
        ("seconds", c_double),
    )


def profile(
    instance: Instance, device: Cpu, ticks: int, inputs: dict[str, Array], output: Array
) -> list[tuple[str, int, float]]:
    """Each kernel's and copy's name, and its count and its ms in a warm call."""
    # Only the C API has profiles, so this makes a second instance of the library.
    table = instance._get_handle().library.table
    get_activity = CFUNCTYPE(POINTER(Activity), c_void_p, c_int32)(table.profile)
    arrays = [*(inputs[name] for name in instance.inputs), output]
    addresses = (c_void_p * len(arrays))(*map(device.get_address, arrays))
    twin = c_void_p()

    def check(status: int) -> None:
        if status != 0:
            raise RuntimeError(table.error(twin).decode())

    def run() -> dict[str, tuple[int, float]]:
        check(table.run(twin, ticks, addresses, c_int64()))
        totals: dict[str, tuple[int, float]] = {}
        index = 0
        while pointer := get_activity(twin, index):
            row = pointer.contents
            name = ("copy of " if row.is_copy else "") + row.name.decode()
            if row.target != TARGETS[device.target]:
                name += " (CPU)"
            count, seconds = totals.get(name, (0, 0))
            totals[name] = count + row.count, seconds + row.seconds
            index += 1
        return totals

    size, target = ctypes.sizeof(_COptions), TARGETS[device.target]
    try:
        check(table.create(twin, _COptions(size=size, target=target, profile=1)))
        cold, both = run(), run()
    finally:
        table.destroy(twin)
    rows = []
    for name, (count, seconds) in both.items():
        cold_count, cold_seconds = cold.get(name, (0, 0))
        if count > cold_count:
            rows.append((name, count - cold_count, (seconds - cold_seconds) * 1e3))
    return rows
