"""The equaliser against SciPy, and the compressor against a plain loop."""

import equaliser
import numpy as np
from equaliser import BANDS, BRIGHT, RATE, WARM, design
from harness import EXAMPLES
from numpy.testing import assert_allclose
from scipy import signal
from scipy.io import wavfile


def compress(x):
    rise, fall = 1 - np.exp(-1 / (np.array([0.002, 0.1]) * RATE))
    envelope, levels = 0.0, []
    for level in np.abs(x).tolist():
        envelope += (rise if level > envelope else fall) * (level - envelope)
        levels.append(envelope)
    over = np.maximum(20 * np.log10(np.maximum(levels, 1e-9)) + 20, 0)
    return np.tanh(x * 10 ** ((8 - 0.75 * over) / 20))


def test_each_band_has_its_gain():
    for section, frequency, level in zip(design(WARM), BANDS, WARM, strict=True):
        gains = np.abs(signal.sosfreqz([section], [0, frequency], fs=RATE)[1])
        assert_allclose(20 * np.log10(gains), [0, level], atol=1e-6)


def test_model(run, tmp_path):
    equaliser.build().save(tmp_path / "equaliser.graphml")
    x = equaliser.make_tune()[:3001]
    y = run("equaliser.graphml", {"x": x}, ["y"])["y"]
    assert_allclose(
        y.T, list(map(compress, signal.sosfilt(design(WARM), x.T))), 0, 1e-5
    )


def test_command(forsyde, compiler, tmp_path):
    forsyde.run_script(EXAMPLES / "equaliser/README.md")
    x, y = (wavfile.read(tmp_path / f"{name}.wav")[1] for name in ("before", "after"))
    first, second = np.split(x[:, 1], 2)
    warm, state = signal.sosfilt(design(WARM), first, zi=np.zeros((4, 2)))
    bright, _ = signal.sosfilt(design(BRIGHT), second, zi=state)
    assert_allclose(y[:, 1], compress(np.concatenate([warm, bright])), 0, 1e-5)
