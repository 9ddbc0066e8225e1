"""Has the checkout's Python package use the compiler under test."""

import sys

import pytest
from harness import ROOT

sys.path.insert(0, str(ROOT / "python"))


@pytest.fixture(autouse=True)
def compiler(forsyde, monkeypatch):
    monkeypatch.setenv("FORSYDE_COMPILER", str(forsyde.program))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
