"""Checks or regenerates the references in docs/{dialect,plan,passes}.md.

mlir-tblgen's own pages are mostly C++ types and traits, which a reader does not
need, so this formats the summaries and descriptions from TableGen's JSON
instead. The passes on LLVM IR are described by the comments in their headers.
"""

import json
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from generated_pages import make_parser, update

ROOT = Path(__file__).parent.parent
MARKER = "<!-- The rest is generated: run `cmake --build build -t update-docs`. -->\n"

Record = dict[str, Any]

# The title, the TableGen class, the prefix in the IR and the field with the name.
SECTIONS = [
    ("Types", "TypeDef", "!", "mnemonic"),
    ("Attributes", "AttrDef", "#", "mnemonic"),
    ("Operations", "Op", "", "opName"),
]


def get_position(record: Record) -> tuple[bool, str, int]:
    """Orders records as in their files, with a dialect's main file of ops first."""
    file, _, line = record["!locs"][-1].rpartition(":")
    return Path(file).name != "PlanOps.td", file, int(line)


def get_members(records: Record, kind: str) -> list[Record]:
    members = [records[name] for name in records["!instanceof"][kind]]
    return sorted(members, key=get_position)


def describe(name: str, record: Record) -> Iterator[str]:
    summary = record["summary"]
    yield f"### `{name}`"
    yield summary[0].upper() + summary[1:] + "."
    yield textwrap.dedent(record["description"]).strip()


def format_dialect(records: Record, dialect: str) -> Iterator[str]:
    def belongs(record: Record) -> bool:
        owner = record.get("opDialect") or record["dialect"]
        # An enumeration is only a keyword of its op, which describes it.
        is_keyword = "EnumAttr" in record["!superclasses"]
        return records[owner["def"]]["name"] == dialect and not is_keyword

    for title, kind, prefix, name in SECTIONS:
        if members := list(filter(belongs, get_members(records, kind))):
            yield f"## {title}"
        for record in members:
            yield from describe(f"{prefix}{dialect}.{record[name]}", record)
            if syntax := record.get("assemblyFormat") if dialect == "plan" else None:
                yield f"Syntax: `` {' '.join(syntax.split())} ``"


def format_table(columns: list[str], rows: list[list[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows] if rows else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def format_mlir_passes(records: Record) -> Iterator[str]:
    yield "## Passes on MLIR"
    for record in sorted(get_members(records, "PassBase"), key=lambda r: r["argument"]):
        yield from describe(f"--{record['argument']}", record)
        options = [records[option["def"]] for option in record["options"]]
        yield format_table(
            ["Option", "Default", "Meaning"],
            [
                [f"`{it['argument']}`", it["defaultValue"], it["description"]]
                for it in options
            ],
        )
        statistics = [records[statistic["def"]] for statistic in record["statistics"]]
        yield format_table(
            ["Statistic", "Counts"],
            [[f"`{it['name']}`", it["description"]] for it in statistics],
        )


def format_llvm_passes() -> Iterator[str]:
    comments = {
        name: re.sub(r"(?m)^/// ?", "", comment)
        for header in (ROOT / "include/forsyde/LLVMPasses").glob("*.h")
        for comment, name in re.findall(
            r"((?:///.*\n)+)struct (\w+)", header.read_text("utf-8")
        )
    }
    yield "## Passes on LLVM IR"
    registry = (ROOT / "lib/LLVMPasses/Passes.def").read_text("utf-8")
    for name, struct in re.findall(r'"([\w-]+)",\s+(\w+)', registry):
        yield f"### `{name}`"
        for paragraph in comments[struct].rstrip().split("\n\n"):
            is_code = paragraph.startswith(" ")
            yield f"```\n{textwrap.dedent(paragraph)}\n```" if is_code else paragraph


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--records", type=Path, required=True, help="TableGen's JSON")
    args = parser.parse_args()
    records = json.loads(args.records.read_bytes())
    references = {
        "dialect.md": [*format_dialect(records, "forsyde")],
        "plan.md": [*format_dialect(records, "plan")],
        "passes.md": [*format_mlir_passes(records), *format_llvm_passes()],
    }

    def regenerate(page: Path, old: str) -> str:
        guide = old.partition(MARKER)[0]
        paragraphs = filter(None, references[page.name])
        return guide + MARKER + "".join(f"\n{text}\n" for text in paragraphs)

    update(args, regenerate)


if __name__ == "__main__":
    main()
