"""Models that are made of the blocks of forsyde.dsp, and what they compute."""

from importlib import import_module

import numpy as np
from feedback import receiver
from forsyde import Network, dsp
from suite.data import Floats

SEGMENT, HOP = 1024, 256
BANDS, BRANCH_TAPS = 64, 8
TURNS = -receiver.STEP / 2**32
DECIBELS = """
float decibels(float _Complex z) {
  float re = __real__ z, im = __imag__ z;
  return 10 * log10f(re * re + im * im + 1e-12f);
}"""


def design_bank() -> Floats:
    firwin = import_module("scipy.signal").firwin
    return np.asarray(firwin(BANDS * BRANCH_TAPS, 1 / BANDS), np.float32)


def design_deemphasis() -> tuple[Floats, Floats]:
    return np.array([1 - receiver.POLE], "f4"), np.array([1, -receiver.POLE], "f4")


def build_fft(points: int) -> Network:
    net = Network("fft")
    net.output("y", dsp.fft(net.input("x", np.complex64, points)))
    return net


def build_spectrogram() -> Network:
    net = Network("spectrogram")
    x = net.input("x", np.complex64)
    z = dsp.stft(x, nperseg=SEGMENT, noverlap=SEGMENT - HOP, return_onesided=False)
    net.output("y", net.parallelmapSY(DECIBELS, z, lanes=SEGMENT))
    return net


def build_channeliser() -> Network:
    net = Network("channeliser")
    x = net.input("x", np.complex64)
    net.output("y", dsp.channelize_poly(x, design_bank(), BANDS))
    return net


def build_radio() -> Network:
    """The receiver of bench/feedback."""
    net, (channel, audio) = Network("radio"), receiver.design_filters()
    x = dsp.upfirdn(channel, dsp.mix(net.input("x", np.complex64), TURNS), down=8)
    x = dsp.lfilter(*design_deemphasis(), dsp.fm_demod(x))
    net.output("y", dsp.upfirdn(audio, x, down=5))
    return net
