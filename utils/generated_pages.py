"""The command line of the scripts that regenerate parts of pages in docs/."""

import argparse
import difflib
import sys
from collections.abc import Callable
from pathlib import Path


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("pages", type=Path, nargs="+")
    parser.add_argument("--in-place", action="store_true", help="rewrite the pages")
    return parser


def update(args: argparse.Namespace, regenerate: Callable[[Path, str], str]) -> None:
    """Rewrites the pages, or else fails with the difference if one is out of date."""
    for page in args.pages:
        old = page.read_text("utf-8")
        new = regenerate(page, old)
        if args.in_place:
            page.write_text(new, "utf-8")
        elif new != old:
            lines = old.splitlines(keepends=True), new.splitlines(keepends=True)
            sys.stderr.writelines(difflib.unified_diff(*lines))
            sys.exit(f"{page} is out of date: run `cmake --build build -t update-docs`")
