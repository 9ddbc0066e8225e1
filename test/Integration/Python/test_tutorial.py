"""The tutorial's code gives the results that it shows."""

import doctest

from harness import ROOT


def test_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testfile(
        str(ROOT / "docs/tutorial.md"),
        module_relative=False,
        optionflags=doctest.ELLIPSIS,
        encoding="utf-8",
    )
    assert attempted > 0
    assert failed == 0
