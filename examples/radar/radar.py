"""The signal processing of a pulse-Doppler radar with an array of antennas.

    cube -> beamform -> compress -> corner turn -> Doppler -> CFAR -> hits
               ^           ^                                `-------> power
            weights      pulse

A tick is one coherent processing interval. Comments give each signal's axes.
"""

import numpy as np
from forsyde import Network, Signal
from numpy.typing import NDArray

PRELUDE = """
#include <complex.h>
typedef float complex Sample;

// Transforms n = 2^k samples in place, by Stockham's method. The loops unroll,
// so the samples stay in registers.
static void fft(Sample *x, int n, const Sample *roots) {
  for (int span = 1; span < n; span *= 2) {
    Sample y[RADIX > STRIDE ? RADIX : STRIDE];
    for (int i = 0; i < n / 2; i++) {
      int j = i % span;
      Sample turned = roots[j * PULSES / (2 * span)] * x[i + n / 2];
      y[2 * i - j] = x[i] + turned;
      y[2 * i - j + span] = x[i] - turned;
    }
    for (int i = 0; i < n; i++)
      x[i] = y[i];
  }
}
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


def corner_turn(net: Network, echoes: Signal) -> Signal:
    """pulses x cells -> cells x pulses, where a cell is one range of one beam"""
    return net.parallelmapSY(
        "Sample corner_turn(Sample x) { return x; }",
        echoes.reshape("PULSES CELLS").axes("1 0"),
        lanes="CELLS PULSES",
    )


def doppler(net: Network, series: Signal, taper: NDArray[np.float64]) -> Signal:
    """cells x pulses -> the power in cells x Doppler bins, with zero in the middle

    The FFT sees a cell's pulses as a RADIX x STRIDE matrix. It transforms the
    columns, turns them, transforms the rows, and reads the result by columns.
    """
    n = np.arange(len(taper))
    roots = net.constantSY(np.exp(-2j * np.pi * n / len(n)).astype(np.complex64))
    # Alternating signs move the spectrum by half its length.
    shading = (taper * (-1) ** n).astype(np.float32)
    column, _ = net.indexSY("STRIDE CELLS")
    columns = net.parallelmapSY(
        """
        void fft_columns(const Sample x[RADIX], const float shading[PULSES], int column,
                         const Sample roots[PULSES], Sample spectrum[RADIX]) {
          Sample z[RADIX];
          for (int i = 0; i < RADIX; i++)
            z[i] = shading[i * STRIDE + column] * x[i];
          fft(z, RADIX, roots);
          for (int k = 0; k < RADIX; k++)
            spectrum[k] = roots[k * column] * z[k];
        }""",
        series.reshape("CELLS RADIX STRIDE").axes("1 * 0"),
        net.constantSY(shading).whole(),
        column,
        roots.whole(),
        lanes="STRIDE CELLS",
    )
    rows = net.parallelmapSY(
        """
        void fft_rows(const Sample x[STRIDE], const Sample roots[PULSES],
                      float power[STRIDE]) {
          Sample z[STRIDE];
          for (int i = 0; i < STRIDE; i++)
            z[i] = x[i];
          fft(z, STRIDE, roots);
          for (int k = 0; k < STRIDE; k++)
            power[k] = crealf(z[k]) * crealf(z[k]) + cimagf(z[k]) * cimagf(z[k]);
        }""",
        columns.reshape("STRIDE CELLS RADIX").axes("* 0 1"),
        roots.whole(),
        lanes="CELLS RADIX",
    )
    return net.parallelmapSY(
        "float fft_order(float x) { return x; }",
        rows.reshape("CELLS RADIX STRIDE").axes("0 2 1"),
        lanes="CELLS STRIDE RADIX",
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
        power.window("-REACH:REACH 1", border="mirror"),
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
    if pulses.bit_count() != 1:
        raise ValueError(f"the number of pulses must be a power of two, not {pulses}")
    sizes = f"""
        ANTENNAS={antennas} RANGES={ranges} PULSES={pulses} TAPS={len(pulse)}
        BEAMS={len(weights)} CELLS=RANGES*BEAMS
        TRAINING={training} REACH={guard + training}
        RADIX={2 ** (pulses.bit_length() // 2)} STRIDE=PULSES/RADIX"""
    net = Network("radar", sizes=sizes, prelude=PRELUDE)
    # Noise power is exponentially distributed, and its mean is estimated.
    factor = 2 * training * (false_alarm_rate ** (-1 / (2 * training)) - 1)

    cube = net.input("cube", "Sample", (pulses, antennas, "RANGES"))
    beams = beamform(net, cube, net.parameter("weights", weights))
    echoes = compress(net, beams, net.parameter("pulse", pulse))
    power = doppler(net, corner_turn(net, echoes), taper)
    hits = detect(net, power, net.parameter("threshold", factor, "float"))
    net.output("power", power.reshape("RANGES BEAMS PULSES"))
    net.output("hits", hits.reshape("RANGES BEAMS PULSES"))
    return net
