"""The receiver against SciPy, and against the tunes that are on the air."""

import numpy as np
from harness import EXAMPLES
from numpy.testing import assert_allclose
from scipy import signal
from scipy.io import wavfile


def receive_in_scipy(x, shift):
    x = x * np.exp(2j * np.pi * shift / 1920e3 * np.arange(x.size))
    x = signal.lfilter(signal.firwin(128, 100e3, fs=1920e3), 1, x)[::8]
    x = np.diff(np.unwrap(np.angle(x)), prepend=0) * 240 / (2 * np.pi * 75)
    x = signal.lfilter([0.054], [1, -0.946], x)
    return signal.lfilter(signal.firwin(64, 16e3, fs=240e3), 1, x)[::5]


def test_the_other_station(run):
    x = run(EXAMPLES / "radio/air.graphml", {}, ["y"], "--ticks=20040")["y"]
    y = run(EXAMPLES / "radio/radio.graphml", {"x": x}, ["y"], shift=400e3)["y"]
    # The first samples are the angles of almost nothing.
    assert_allclose(y[60:], receive_in_scipy(x, 400e3)[60:], atol=1e-4)
    assert 0.6 < y[60:].max() < 0.8


def test_command(forsyde):
    forsyde.run_script(EXAMPLES / "radio/README.md")
    rate, sound = wavfile.read(forsyde.folder / "radio.wav")
    assert (rate, sound.shape) == (48000, (96000,))
    pitches = np.abs(np.fft.rfft(sound.reshape(8, -1), rate)).argmax(axis=1)
    assert_allclose(pitches, [440, 554, 659, 880, 831, 659, 554, 494], atol=1)
