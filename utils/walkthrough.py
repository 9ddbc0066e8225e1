"""Checks or regenerates the output of the commands in docs/walkthrough.md.

Each `sh` block runs in a scratch folder that holds the model beside the page.
The fenced block just below it gets what the commands print.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from generated_pages import make_parser, update

STEP = re.compile(
    r"(?P<head>^```sh\n(?P<commands>[^`]*)```\n\n```\w*\n).*?^```$",
    re.DOTALL | re.MULTILINE,
)


def regenerate(page: Path, old: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(page.with_suffix(".graphml"), folder)

        def run(step: re.Match[str]) -> str:
            shell = ["bash", "-e", "-o", "pipefail", "-c", step["commands"]]
            output = subprocess.check_output(shell, cwd=folder, encoding="utf-8")
            # An excerpt's pattern may no longer match anything.
            if not output.strip():
                sys.exit(f"{page}: these commands print nothing:\n{step['commands']}")
            return f"{step['head']}{output.rstrip().expandtabs()}\n```"

        return STEP.sub(run, old)


if __name__ == "__main__":
    update(make_parser(__doc__).parse_args(), regenerate)
