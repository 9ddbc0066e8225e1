"""The signal processing of a pulse-Doppler radar with an array of antennas.

    cube -> beamform -> compress -> corner turn -> Doppler -> CFAR -> hits
               ^           ^                                `-------> power
            weights      pulse

A tick is one coherent processing interval. Comments give each signal's axes.
"""

import numpy as np
from forsyde import Network, Signal, dsp
from numpy.typing import NDArray

PRELUDE = """
#include <complex.h>
typedef float complex Sample;
"""


def beamform(net: Network, cube: Signal, weights: Signal) -> Signal:
    """pulses x antennas x ranges -> pulses x ranges x beams"""
    return net.parallelmapSY(
        """
        void beamform(const Sample x[ANTENNAS], const Sample w[BEAMS][ANTENNAS],
                      Sample beams[BEAMS]) {
          for (int b = 0; b < BEAMS; b++) {
            Sample sum = 0;
            for (int a = 0; a < ANTENNAS; a++)
              sum += conjf(w[b][a]) * x[a];
            beams[b] = sum;
          }
        }""",
        cube.axes("0 * 1"),
        weights.whole(),
        lanes="PULSES RANGES",
    ).reshape("PULSES RANGES BEAMS")


def compress(net: Network, beams: Signal, pulse: Signal) -> Signal:
    """Correlates along range, so an echo peaks at the range where it starts."""
    return net.parallelmapSY(
        """
        Sample compress(const Sample echo[TAPS], const Sample pulse[TAPS]) {
          Sample sum = 0;
          for (int t = 0; t < TAPS; t++)
            sum += conjf(pulse[t]) * echo[t];
          return sum;
        }""",
        beams.window("1 0:TAPS-1 1", border="zero"),
        pulse.whole(),
        lanes="PULSES RANGES BEAMS",
    )


def corner_turn(net: Network, echoes: Signal, taper: Signal) -> Signal:
    """pulses x cells -> cells x tapered pulses. A cell is one range of one beam."""
    return net.parallelmapSY(
        "Sample corner_turn(Sample x, float taper) { return taper * x; }",
        echoes.reshape("PULSES CELLS").axes("1 0"),
        taper.axes("1"),
        lanes="CELLS PULSES",
    )


def doppler(net: Network, series: Signal) -> Signal:
    """cells x pulses -> the power in cells x Doppler bins"""
    return net.parallelmapSY(
        """
        float power(Sample z) { return crealf(z) * crealf(z) + cimagf(z) * cimagf(z); }
        """,
        dsp.fft(series),
        lanes="CELLS PULSES",
    )


def detect(net: Network, power: Signal, threshold: Signal) -> Signal:
    """Cell-averaging CFAR along range."""
    return net.parallelmapSY(
        """
        bool cfar(const float power[2 * REACH + 1], float threshold) {
          float noise = 0;
          for (int i = 0; i < TRAINING; i++)
            noise += power[i] + power[2 * REACH - i];
          return power[REACH] > threshold / (2 * TRAINING) * noise;
        }""",
        power.reshape("RANGES BEAMS*PULSES").window("-REACH:REACH 1", border="mirror"),
        threshold.whole(),
        lanes="RANGES BEAMS*PULSES",
    )


def build(
    weights: NDArray[np.complex64],
    pulse: NDArray[np.complex64],
    taper: NDArray[np.float64],
    ranges: int,
    guard: int = 2,
    training: int = 12,
    false_alarm_rate: float = 1e-6,
) -> Network:
    """`weights` is beams x antennas, and `taper` has an entry for each pulse.

    CFAR skips `guard` cells on each side, and averages the next `training`.
    """
    pulses, antennas = len(taper), weights.shape[1]
    if pulses % 2:
        raise ValueError(f"the number of pulses must be even, not {pulses}")
    sizes = f"""
        ANTENNAS={antennas} RANGES={ranges} PULSES={pulses} TAPS={len(pulse)}
        BEAMS={len(weights)} CELLS=RANGES*BEAMS
        TRAINING={training} REACH={guard + training}"""
    net = Network("radar", sizes=sizes, prelude=PRELUDE)
    # Noise power is exponentially distributed, and its mean is estimated.
    factor = 2 * training * (false_alarm_rate ** (-1 / (2 * training)) - 1)

    cube = net.input("cube", "Sample", (pulses, antennas, "RANGES"))
    beams = beamform(net, cube, net.parameter("weights", weights))
    echoes = compress(net, beams, net.parameter("pulse", pulse))
    # Alternating signs move the spectrum by half its length, so zero is in the middle.
    shading = net.constantSY((taper * (-1) ** np.arange(pulses)).astype(np.float32))
    power = doppler(net, corner_turn(net, echoes, shading))
    hits = detect(net, power, net.parameter("threshold", factor, "float"))
    net.output("power", power.reshape("RANGES BEAMS PULSES"))
    net.output("hits", hits.reshape("RANGES BEAMS PULSES"))
    return net
