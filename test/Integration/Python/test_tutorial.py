"""The code of the manual gives the results that it shows."""

import doctest
import re

import numpy as np
import pytest
from harness import ROOT
from scipy import signal
from scipy.io import wavfile


@pytest.fixture(autouse=True)
def work_in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_page(page):
    failed, attempted = doctest.testfile(
        str(ROOT / page),
        module_relative=False,
        optionflags=doctest.ELLIPSIS,
        encoding="utf-8",
    )
    assert attempted > 0
    assert failed == 0


@pytest.mark.parametrize("page", ["docs/tutorial.md", "docs/image.md"])
def test_page(page):
    run_page(page)


def test_radio(forsyde):
    run_page("docs/radio.md")
    forsyde.run_script(ROOT / "docs/radio.md")
    rate, sound = wavfile.read("sound.wav")
    assert rate == 48000
    assert np.abs(np.fft.rfft(sound, rate)).argmax() == 1000


def test_readme(target):
    code = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    names = {}
    exec(code.replace('target="gpu"', f'target="{target}"'), names)
    sos, peak, expected = signal.butter(8, 0.1, output="sos"), 0, []
    for x in signal.sosfilt(sos, names["samples"][:5000]):
        expected.append(peak := max(abs(x), 0.99 * peak))
    np.testing.assert_allclose(names["whole"][:5000], expected, rtol=1e-5)
    (fused,) = re.findall(r"processes .*peak.*", names["net"].explain())
    assert "sosfilt.filter" in fused
