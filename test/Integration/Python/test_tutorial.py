"""The code of the tutorials gives the results that they show."""

import doctest

import pytest
from harness import ROOT


@pytest.mark.parametrize("page", ["docs/tutorial.md", "docs/image.md"])
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testfile(
        str(ROOT / page),
        module_relative=False,
        optionflags=doctest.ELLIPSIS,
        encoding="utf-8",
    )
    assert attempted > 0
    assert failed == 0
