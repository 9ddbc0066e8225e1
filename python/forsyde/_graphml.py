"""Writes a network as GraphML, and remembers where each line came from."""

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ._origin import Origin
from ._signal import Keys, Process

if TYPE_CHECKING:
    from ._network import Network

_CODE_KEYS = ("c_prelude", "procfun_arg", "output_function")
_ESCAPES = {ord(character): f"&#{ord(character)};" for character in '&<>"\t\n\r'}


@dataclass(frozen=True)
class Line:
    xml: str
    origin: Origin
    # The user's C, if this line holds a row of it after `margin` characters.
    code: str = ""
    row: int = 0
    margin: int = 0

    def locate(self) -> Origin:
        return self.origin.find_text(self.code, self.row) if self.code else self.origin


def _format_tag(tag: str, attributes: dict[str, str]) -> str:
    pairs = (
        f'{key}="{value.translate(_ESCAPES)}"' for key, value in attributes.items()
    )
    return " ".join([tag, *pairs])


class _Writer:
    def __init__(self) -> None:
        self._lines: list[Line] = []
        self._keys: set[str] = set()
        self._indent = "  "

    def add_empty(self, tag: str, origin: Origin, **attributes: str) -> None:
        xml = f"{self._indent}<{_format_tag(tag, attributes)}/>"
        self._lines.append(Line(xml, origin))

    @contextmanager
    def add_element(
        self, tag: str, origin: Origin, **attributes: str
    ) -> Iterator[None]:
        indent = self._indent
        self._lines.append(Line(f"{indent}<{_format_tag(tag, attributes)}>", origin))
        self._indent += "  "
        yield
        self._indent = indent
        self._lines.append(Line(f"{indent}</{tag}>", origin))

    def add_data(self, key: str, pieces: Sequence[tuple[str, Origin]]) -> None:
        """Each piece starts a new line of the value."""
        self._keys.add(key)
        is_plain = not any(re.search("[<>&]", text) for text, _ in pieces)
        head = f'{self._indent}<data key="{key}">' + ("" if is_plain else "<![CDATA[")
        tail = ("" if is_plain else "]]>") + "</data>"
        for index, (text, origin) in enumerate(pieces):
            text = re.sub("\r\n?", "\n", text)
            rows = text.replace("]]>", "]]]]><![CDATA[>").split("\n")
            if index == len(pieces) - 1:
                rows[-1] += tail
            code = text if key in _CODE_KEYS else ""
            for row, xml in enumerate(rows):
                self._lines.append(Line(head + xml, origin, code, row, len(head)))
                head = ""

    def finish(self, origin: Origin) -> list[Line]:
        head = [
            '<?xml version="1.0" encoding="UTF-8"?>',
            '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
            *(
                f'  <key id="{key}" for="all" attr.name="{key}" attr.type="string"/>'
                for key in sorted(self._keys)
            ),
        ]
        tail = Line("</graphml>", origin)
        return [*(Line(xml, origin) for xml in head), *self._lines, tail]


def _choose_ids(processes: Sequence[Process]) -> dict[Process, str]:
    ids = {process: process.name for process in processes if process.is_named}
    taken = set(ids.values()) | {"iteration", "stop"}
    numbers: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(2))
    for process in processes:
        if process not in ids:
            name = process.name
            while name in taken:
                name = f"{process.name}_{next(numbers[process.name])}"
            ids[process] = name
            taken.add(name)
    return ids


def _qualify(
    names: dict[Process, str], scope: str, taken: set[str]
) -> dict[Process, str]:
    """GraphML wants each id once in a file, whatever graph its node is in."""
    ids = {}
    for process, name in names.items():
        qualified = scope + name
        while scope and qualified in taken:
            qualified += "_"
        ids[process] = qualified
        taken.add(qualified)
    return ids


def _write_keys(writer: _Writer, keys: Keys, origin: Origin) -> None:
    for key, text in keys.items():
        if text:
            writer.add_data(key, [(text, origin)])


def _write_port(writer: _Writer, name: str, keys: Keys, origin: Origin) -> None:
    if any(keys.values()):
        with writer.add_element("port", origin, name=name):
            _write_keys(writer, keys, origin)
    else:
        writer.add_empty("port", origin, name=name)


def _spell_path(file: Path, folder: Path | None) -> str:
    return os.path.relpath(file, folder.resolve()) if folder else str(file)


def _spell_sizes(sizes: Mapping[str, str | None]) -> str:
    items = (name if x is None else f"{name}={x}" for name, x in sizes.items())
    return " ".join(items)


def _write_scope(writer: _Writer, network: "Network") -> None:
    """Nested networks leave their sizes and preludes to the graph of this one."""
    preludes: dict[str, Origin] = {}
    for each in network._walk(into_blocks=False):
        if each._prelude:
            preludes.setdefault(each._prelude, each._origin)
    sizes = _spell_sizes(network._gather_sizes())
    _write_keys(writer, {"sizes": sizes}, network._origin)
    if preludes:
        writer.add_data("c_prelude", list(preludes.items()))


def _write_processes(
    writer: _Writer,
    network: "Network",
    folder: Path | None,
    scope: str,
    taken: set[str],
) -> None:
    """The ids of a nested graph start with `scope`, and avoid those in `taken`."""
    names = _choose_ids(network._processes)
    ids = _qualify(names, scope, taken)
    edges = {
        (process, port): signal._resolve()
        for process in network._processes
        for port, signal in process.inputs.items()
    }
    read = {(source, port) for source, port, _ in edges.values()}
    for process in network._processes:
        origin = process.origin
        local_id = names[process] if scope else None
        keys = {"local_id": local_id, "process_type": process.kind, **process.keys}
        value = keys.get("initial_value") or ""
        if value.startswith("@") and not os.path.isabs(value[1:]):
            file = network._folder.resolve() / value[1:]
            keys["initial_value"] = f"@{_spell_path(file, folder)}"
        if process.file:
            keys["file"] = _spell_path(process.file.resolve(), folder)
        keys["sizes"] = _spell_sizes(process.sizes or {})
        # A loop need not expose what it only hands to itself.
        inner = process.body._processes if process.body else []
        optional = [p.name for p in inner if p.keys.get("feeds")]
        optional += set(process.outputs) - set(process.get_results())
        with writer.add_element("node", origin, id=ids[process]):
            _write_keys(writer, keys, origin)
            for port in process.inputs:
                _write_port(writer, port, edges[process, port][2], origin)
            for port, keys in process.outputs.items():
                if port not in optional or (process, port) in read:
                    _write_port(writer, port, keys, origin)
            if process.body:
                with writer.add_element("graph", origin, edgedefault="directed"):
                    if process.sizes is not None:
                        _write_scope(writer, process.body)
                    inside = f"{ids[process]}::"
                    _write_processes(writer, process.body, folder, inside, taken)
    for (process, port), (source, source_port, _) in edges.items():
        start = {"source": ids[source], "sourceport": source_port}
        writer.add_empty(
            "edge", process.origin, **start, target=ids[process], targetport=port
        )


def write_network(network: "Network", folder: Path | None = None) -> list[Line]:
    """The paths of data files start from `folder`, or else are absolute."""
    writer, origin = _Writer(), network._origin
    with writer.add_element("graph", origin, id=network._name, edgedefault="directed"):
        _write_scope(writer, network)
        _write_processes(writer, network, folder, "", set())
    return writer.finish(origin)


def encode(lines: Sequence[Line]) -> bytes:
    return "".join(f"{line.xml}\n" for line in lines).encode()
