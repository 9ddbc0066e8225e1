"""Has the checkout's Python package use the compiler under test."""

import sys

import pytest
from harness import ROOT

sys.path.insert(0, str(ROOT / "python"))


@pytest.fixture(autouse=True)
def use_compiler(compiler):
    pass
