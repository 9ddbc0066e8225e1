"""The blocks of forsyde.image beside a 5 x 5 mean, and on the CPU beside OpenCV."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

import numpy as np
from common import format_table
from forsyde import Network, Signal, image
from suite.devices import Array, Cpu, Gpu
from suite.timing import time_in_turns

MEAN = """
uint8_t mean(const uint8_t pixels[25]) {
  int sum = 0;
  for (int k = 0; k < 25; k++) sum += pixels[k];
  return sum / 25;
}"""
# OpenCV's weights for bytes have few bits, and its places are multiples of 1/32.
TOLERANCE = 2

Block = Callable[[Signal], Signal]
Workloads = dict[str, tuple[Block, Callable[[Array], Array]]]


def list_workloads(net: Network, height: int, width: int) -> Workloads:
    cv2 = import_module("cv2")
    small = height * 2 // 3, width * 2 // 3
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), 20, 1)
    return {
        "mean, 5 x 5": (
            lambda x: net.parallelmapSY(MEAN, x.window("5 5"), lanes=(height, width)),
            lambda x: cv2.blur(x, (5, 5), borderType=cv2.BORDER_REPLICATE),
        ),
        **{
            f"median, {k} x {k}": (
                partial(image.median_filter, size=k),
                partial(cv2.medianBlur, ksize=k),
            )
            for k in (3, 5, 7)
        },
        "Gaussian, 17 x 17": (
            lambda x: image.gaussian_filter(x, 2),
            lambda x: cv2.GaussianBlur(x, (17, 17), 2),
        ),
        "erosion, 7 x 7": (
            lambda x: image.grey_erosion(x, 7),
            lambda x: cv2.erode(x, np.ones((7, 7), np.uint8)),
        ),
        "resize to 2/3": (
            lambda x: image.resize(x, small),
            lambda x: cv2.resize(x, small[::-1]),
        ),
        "pyr_down": (image.pyr_down, cv2.pyrDown),
        "rotation": (
            lambda x: image.warp(x, turn, border="clamp"),
            lambda x: cv2.warpAffine(
                x, turn, (width, height), borderMode=cv2.BORDER_REPLICATE
            ),
        ),
    }


def time_workload(name: str, picture: Array, device: Cpu) -> list[float]:
    """Our milliseconds, and on the CPU those of OpenCV."""
    net = Network()
    block, rival = list_workloads(net, *picture.shape)[name]
    net.output("y", block(net.input("x", np.uint8, picture.shape)))
    model, inputs = net.compile(target=device.target), {"x": device.upload(picture)}
    outputs, expected = model.run(inputs), rival(picture)
    error = np.abs(device.download(outputs["y"]).astype(np.int16) - expected).max()
    if error > (0 if name.startswith(("median", "erosion")) else TOLERANCE):
        raise ValueError(f"{name} differs from OpenCV's by {error}")
    calls: list[Callable[[], Array]] = [partial(model.run, inputs, out=outputs)]
    if device.target == "cpu":
        calls.append(partial(rival, picture))
    return time_in_turns(calls, device)


def measure(on_gpu: bool) -> str:
    device, shape = (Gpu(), (4320, 7680)) if on_gpu else (Cpu(), (2160, 3840))
    picture = np.random.default_rng(0).integers(96, 160, shape, np.uint8)
    names = list_workloads(Network(), *shape)
    times = {name: time_workload(name, picture, device) for name in names}
    mean = times["mean, 5 x 5"][0]
    rows = [
        [name, f"{ms:.3f}", f"{other[0]:.3f}" if other else f"{ms / mean:.2f}"]
        for name, (ms, *other) in times.items()
    ]
    columns = ["Workload", "forsyde, ms", "Over the mean's" if on_gpu else "OpenCV, ms"]
    title = f"{device.describe()}, on {shape[1]} x {shape[0]} bytes."
    return f"{title}\n\n{format_table(columns, rows)}"
