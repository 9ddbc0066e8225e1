"""Prints docs/dialect.md with its reference regenerated from ODS.

mlir-tblgen's own page is mostly C++ types and traits, which a model's author
does not need, so this formats the summaries and descriptions from TableGen's
JSON instead.
"""

import argparse
import json
import textwrap
from pathlib import Path
from typing import Any

MARKER = "<!-- Generated from ODS: run `cmake --build build -t dialect-docs`. -->\n"

# The title, the TableGen class, the prefix in the IR and the field with the name.
SECTIONS = [
    ("Types", "TypeDef", "!", "mnemonic"),
    ("Attributes", "ForSyDe_Attr", "#", "mnemonic"),
    ("Operations", "ForSyDe_Op", "", "opName"),
]


def get_line(record: dict[str, Any]) -> int:
    return int(record["!locs"][-1].rpartition(":")[2])


def format_reference(records: dict[str, Any]) -> str:
    paragraphs = []
    for title, kind, prefix, name in SECTIONS:
        paragraphs.append(f"## {title}")
        members = [records[member] for member in records["!instanceof"][kind]]
        for record in sorted(members, key=get_line):
            paragraphs += [
                f"### `{prefix}forsyde.{record[name]}`",
                record["summary"].capitalize() + ".",
                textwrap.dedent(record["description"]).strip(),
            ]
    return "".join(f"\n{text}\n" for text in paragraphs if text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path, help="from llvm-tblgen --dump-json")
    parser.add_argument("page", type=Path)
    parser.add_argument("--in-place", action="store_true")
    args = parser.parse_args()

    guide, marker, _ = args.page.read_text("utf-8").partition(MARKER)
    page = guide + marker + format_reference(json.loads(args.records.read_bytes()))
    if args.in_place:
        args.page.write_text(page, "utf-8")
    else:
        print(page, end="")


if __name__ == "__main__":
    main()
