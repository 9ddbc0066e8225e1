"""The command in each example's README works as it is written."""

import re
import shlex

import pytest
from harness import EXAMPLES

# A README with Python or a pipeline is run by the test of its example.
READMES = [
    path
    for path in EXAMPLES.glob("*/README.md")
    if not re.search(r"^python3 | \|\n  forsyde ", path.read_text(), re.MULTILINE)
]


@pytest.mark.parametrize("readme", sorted(READMES), ids=lambda path: path.parent.name)
def test_command(forsyde, tmp_path, readme):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    commands = re.findall(r"```sh\nforsyde (.*?)```", readme.read_text(), re.DOTALL)
    assert commands
    for command in commands:
        result = forsyde(*shlex.split(command.replace("\\\n", "")), "--target=cpu")
        files = re.findall(r"-o \w+=(\S+)", command)
        assert files or result.stdout
        assert all((tmp_path / file).stat().st_size for file in files)
