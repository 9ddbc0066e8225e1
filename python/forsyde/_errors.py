"""The package's exceptions, and the compiler's messages in Python's terms."""

import linecache
import re
import warnings
from collections.abc import Sequence

from ._graphml import Line
from ._origin import Origin


class Error(Exception):
    """The compiler or a compiled model could not do what it was asked."""

    __module__ = "forsyde"


class ModelError(Error):
    """The model was refused, or failed its check. The message says where and why."""

    __module__ = "forsyde"

    def __init__(self, message: str) -> None:
        super().__init__(message)
        place = re.search(_PLACE + "error: ", message, re.MULTILINE)
        self.filename: str | None = place[1] if place else None
        self.lineno: int | None = int(place[2]) if place else None


_PLACE = r"^(.+?):(\d+)(?::\d+)?: "


def _quote(line: Line, column: int) -> list[str]:
    """The C that a line holds, with a caret, or else the Python that made it."""
    if not line.code:
        python = linecache.getline(line.origin.filename, line.origin.line).strip()
        return [f"  {python}"] if python else []
    row = line.code.split("\n")[line.row]
    before = row.encode()[: max(column - 1 - line.margin, 0)].decode(errors="ignore")
    return [f"  {row.expandtabs()}", f"  {' ' * len(before.expandtabs())}^"]


def relocate(text: str, model: str, lines: Sequence[Line]) -> str:
    """Replaces places in the file `model` by those that its `lines` came from."""
    result, rest = [], text.split("\n")[::-1]
    while rest:
        message = rest.pop()
        if place := re.search(re.escape(model) + r":(\d+):(\d+)", message):
            line = lines[min(int(place[1]), len(lines)) - 1]
            result.append(message.replace(place[0], str(line.locate())))
            # A diagnostic goes on to quote its line, often with a caret.
            if rest and rest[-1].split() == line.xml.split():
                rest.pop()
                if rest and rest[-1].strip() == "^":
                    rest.pop()
                result += _quote(line, int(place[2]))
        else:
            result.append(message)
    return "\n".join(result).replace(model, str(lines[0].origin))


# The words of GraphML, and what a Network has in their place. Phrases come first.
_PYTHON_NAMES = {
    "give the port an 'array_size' or a 'shape'": "state it with reshape()",
    "give the ports an 'array_size'": "give the pieces' shapes",
    "give the port a 'type'": "give it an 'element'",
    "give the in port the 'shape'": "reshape() the input to the shape",
    "give the port the 'shape'": "reshape() the input to the shape",
    "give this port the 'shape'": "reshape() the signal to",
    "give the node 'sizes'": "give it 'sizes'",
    "the access 'whole'": "whole()",
    "the graph's 'sizes'": "the network's 'sizes'",
    "an in port": "an input",
    "an out port": "an output",
    "an OutPort": "an output",
    "the key ": "the argument ",
    ", key ": ", argument ",
    "'num_processes'": "'lanes'",
    "'procfun_arg'": "'function'",
    "'output_function'": "'output'",
    "'initial_value'": "'initial'",
    "'array_size'": "'shape'",
    "'type'": "'element'",
    "c_prelude": "the prelude",
    "ParallelMapSY": "parallelmapSY",
    "delaynSY": "delaySY",
    "a Parameter": "a parameter",
}
# The names that users have given stand in quotes after these words.
_OWN_NAME = r"(?:process|port|size|parameter|function|identifier) '[^']*'"


def use_python_names(text: str) -> str:
    """Leaves the lines that quote the user's code as they are."""
    words = re.compile("|".join([_OWN_NAME, *map(re.escape, _PYTHON_NAMES)]))
    return re.sub(
        r"(?<=error: ).*|(?<=warning: ).*",
        lambda line: words.sub(lambda w: _PYTHON_NAMES.get(w[0], w[0]), line[0]),
        text,
    )


def rephrase(text: str, folder: str) -> str:
    """Leaves out the command line, and the files in `folder` that stood for arrays."""
    text = re.sub(
        re.escape(folder) + r"/\d+\.\w+[:\d]*:(.*)",
        lambda line: "forsyde:" + line[1].replace("the file", "the array"),
        text,
    )
    text = re.sub(r"--set (\w+)=VALUE", r'the setting {"\1": ...}', text)
    return re.sub(r"^forsyde: (error: )?", "", text, flags=re.MULTILINE).strip()


def warn(message: str, origin: Origin | None = None) -> None:
    origin = origin or Origin.capture()
    warnings.warn_explicit(message, UserWarning, origin.filename, origin.line)


def forward_warnings(text: str) -> None:
    """Also the remarks, which say that a function keeps a process on the CPU."""
    pattern = f"(?:{_PLACE}|^)(?:warning|remark): (.*)"
    for match in re.finditer(pattern, text, re.MULTILINE):
        warn(match[3], Origin(match[1], int(match[2])) if match[1] else None)
