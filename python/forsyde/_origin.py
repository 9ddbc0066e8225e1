"""Places in the user's Python code."""

import linecache
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Origin:
    """The call that made a part of a network."""

    filename: str
    line: int

    @classmethod
    def capture(cls) -> "Origin":
        """The innermost call from outside this package."""
        frame = sys._getframe()
        while frame.f_globals.get("__package__") == __package__ and frame.f_back:
            frame = frame.f_back
        return cls(frame.f_code.co_filename, frame.f_lineno)

    def find_folder(self) -> Path:
        """That of the script, or the current one for a notebook or a prompt."""
        path = Path(self.filename)
        return path.absolute().parent if path.is_file() else Path.cwd()

    def find_text(self, text: str, row: int) -> "Origin":
        """Where in this file a row of a string was written, or else this call."""
        source = "".join(linecache.getlines(self.filename))
        # A string that was formatted or has escapes may still hold that row.
        for part, offset in ((text, row), (text.split("\n")[row].strip(), 0)):
            if part and source.count(part) == 1:
                first = source.count("\n", 0, source.index(part)) + 1
                return Origin(self.filename, first + offset)
        return self

    def __str__(self) -> str:
        return f"{self.filename}:{self.line}"
