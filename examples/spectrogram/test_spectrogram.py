"""The spectrogram against SciPy's."""

import numpy as np
import spectrogram
from harness import EXAMPLES, make_noise
from PIL import Image
from scipy import signal
from scipy.io import wavfile


def expect_columns(columns, sound):
    # The first segment ends with the first hop.
    sound = np.pad(sound.astype(float), (384, 0))
    z = signal.stft(sound, nperseg=512, noverlap=384, boundary=None, padded=False)[2]
    decibels = 20 * np.log10(np.abs(z[::-1].T) + 1e-30)
    ramps = [
        np.interp(decibels, [low, low + 25], [0, 255]) for low in (-87.5, -62.5, -37.5)
    ]
    np.testing.assert_allclose(columns + 0.5, np.dstack(ramps), atol=0.9)


def test_model(run, tmp_path):
    spectrogram.build().save(tmp_path / "spectrogram.graphml")
    sound = make_noise(1280) * np.float32(np.geomspace(1, 1e-3, 1280))
    expect_columns(run("spectrogram.graphml", {"x": sound}, ["y"])["y"], sound)


def test_command(forsyde, compiler, tmp_path):
    forsyde.run_script(EXAMPLES / "spectrogram/README.md")
    picture = np.asarray(Image.open(tmp_path / "spectrogram.png"))
    expect_columns(picture.swapaxes(0, 1), spectrogram.make_sound())


def test_reading_sound(tmp_path):
    wavfile.write(tmp_path / "a.wav", 8000, np.uint8([[0, 128], [192, 192]]))
    assert spectrogram.read_sound(tmp_path / "a.wav").tolist() == [-0.5, 0.5]
