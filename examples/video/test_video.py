"""The video filter against OpenCV, and between two ffmpegs."""

import shutil

import cv2
import numpy as np
import pytest
from harness import EXAMPLES, make_noise


def filter_in_opencv(frames, fade):
    glow = 0
    for frame in frames:
        clean = cv2.medianBlur(frame, 3)
        grey = cv2.cvtColor(np.float32(clean), cv2.COLOR_RGB2GRAY).round()
        gradients = (cv2.Sobel(grey, -1, *orders) for orders in [(0, 1), (1, 0)])
        glow = np.maximum(np.minimum(np.hypot(*gradients) / 255, 1), fade * glow)
        yield clean // 4 + 192 * glow[..., None] ** [1, 2, 3]


def test_trails(run):
    frames = make_noise((5, 17, 23, 3), np.uint8)
    frames[2:] //= 4
    y = run(EXAMPLES / "video/trails.graphml", {"x": frames}, ["y"], fade=0.8)["y"]
    errors = np.abs(y + 0.5 - list(filter_in_opencv(frames, 0.8)))
    # A grey that lies halfway between two bytes may be rounded either way.
    assert np.mean(errors > 0.501) < 0.01
    assert errors.max() < 6


def test_command(forsyde):
    if not shutil.which("ffmpeg"):
        pytest.skip("unsupported: there is no ffmpeg")
    forsyde.run_script(EXAMPLES / "video/README.md")
    entries = "stream=width,height,r_frame_rate,nb_frames"
    probe = "ffprobe", "-show_entries", entries, "-of", "csv=p=0", "trails.mp4"
    assert forsyde.execute(*probe).stdout.strip() == "480,270,25/1,50"
