"""Writes small GraphML models, imports them and prints the outcome for FileCheck."""

import re
import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

_folder = tempfile.TemporaryDirectory()
FOLDER = Path(_folder.name)


def data(keys):
    return "".join(f'<data key="{k}">{escape(str(v))}</data>' for k, v in keys.items())


def port(name, **keys):
    return f"<port name={quoteattr(name)}>{data(keys)}</port>"


def node(name, kind, *children, **keys):
    """Each child is XML or port names. The key `f` is short for procfun_arg."""
    keys = {"procfun_arg" if k == "f" else k: v for k, v in keys.items()}
    inner = "".join(
        child if child.startswith("<") else "".join(map(port, child.split()))
        for child in children
    )
    head = f"<node id={quoteattr(name)}>" + data({"process_type": kind, **keys})
    return f"{head}{inner}</node>"


def source(name="x", **keys):
    return node(name, "InPort", port("out", **keys))


def sink(name="y", **keys):
    return node(name, "OutPort", port("in", **keys))


def edges(text):
    """`x>m.in1 m>n>y` is three edges, of which the first names its target port."""
    result = ""
    for path in text.split():
        ends = [end.partition(".") for end in path.split(">")]
        for (a, _, out), (b, _, into) in pairwise(ends):
            result += f'<edge source="{a}" target="{b}"'
            result += f' sourceport="{out}"' if out else ""
            result += f' targetport="{into}"/>' if into else "/>"
    return result


def graph(*items, **keys):
    return "<graph>" + "\n".join([data(keys), *items]) + "</graph>"


def write(label, *items, **keys):
    path = FOLDER / f"{label}.graphml"
    path.write_text(f"<graphml>{graph(*items, **keys)}</graphml>")
    return path


def run(label, *command):
    """Prints the label with the exit status, each located message, and the output."""
    result = subprocess.run(command, capture_output=True, errors="replace", check=False)
    print(f"== {label}: {result.returncode}")
    located = r"^/.*?:\d+:\d+: ((?:error|warning|remark|note): .*)"
    for message in re.findall(located, result.stderr, re.MULTILINE):
        print(message)
    print(result.stdout.replace("!forsyde.signal", ""))


def show(label, *items, **keys):
    run(label, "forsyde-translate", "--import-graphml", write(label, *items, **keys))


def chain(label, *stages, **keys):
    """Shows x > each stage > y. A stage is a node, or the C of a map."""
    nodes = [
        stage if stage.startswith("<") else node(f"m{k}", "mapSY", "in out", f=stage)
        for k, stage in enumerate(stages)
    ]
    names = [re.match('<node id="(.*?)"', text)[1] for text in nodes]
    ends = [source(**keys.pop("x", {})), sink(**keys.pop("y", {}))]
    show(label, *ends, *nodes, edges(">".join(["x", *names, "y"])), **keys)
