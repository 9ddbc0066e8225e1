"""Adds up JUnit reports into one line. Fails unless tests ran and none failed."""

import sys
import xml.etree.ElementTree as ET
from collections import Counter


def outcome(case: ET.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def main(reports: list[str]) -> int:
    counts: Counter[str] = Counter()
    for report in reports:
        try:
            counts.update(map(outcome, ET.parse(report).iter("testcase")))
        except (OSError, ET.ParseError) as error:
            print(f"error: {report}: {error}", file=sys.stderr)
            counts["failed"] += 1
    print(", ".join(f"{counts[key]} {key}" for key in ("passed", "failed", "skipped")))
    return int(counts["failed"] > 0 or counts["passed"] == 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
