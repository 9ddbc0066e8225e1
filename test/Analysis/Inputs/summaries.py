"""Prints the summary of one function, written in C or in MLIR, for FileCheck."""

import re
import subprocess

from graphml import edges, node, sink, source, write


def summarize(label, model):
    passes = ["--forsyde-wrap-functions", "--forsyde-summarize-functions"]
    result = subprocess.run(
        ["forsyde-opt", *passes],
        input=model,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0 and not result.stderr, result.stderr
    (summary,) = re.findall("#plan.summary(<.*?>)", result.stdout)
    figures, is_total = re.subn(", total = true", "", summary)
    print(f"{label}: {figures} {'total' if is_total else 'partial'}")


def in_c(label, function, inputs=1, prelude=""):
    """`function` has so many inputs, and one output."""
    ports = [f"in{k}" for k in range(inputs)]
    path = write(
        "model",
        *map(source, ports),
        sink(),
        node("m", "mapSY", " ".join([*ports, "out"]), f=f"{prelude}\n{function}"),
        edges(" ".join(["m>y", *(f"{port}>m.{port}" for port in ports)])),
    )
    command = ["forsyde-translate", "--import-graphml", path]
    summarize(label, subprocess.check_output(command, text=True))


def in_mlir(label, text, inputs, output):
    """`text` defines @f. `inputs` and `output` are the types of its tokens."""
    signals = [
        "!forsyde.signal<{}>".format(re.sub("tensor<(.*)>", r"\1", token))
        for token in inputs
    ]

    def spell(prefix, types=None):
        return ", ".join(
            f"%{prefix}{k}" + (f": {types[k]}" if types else "")
            for k in range(len(inputs))
        )

    network = f"""
forsyde.network @top({spell("s", signals)}) {{
  forsyde.mapSY "m" ({spell("s")}) : ({", ".join(signals)}) -> () {{
  ^bb0({spell("t", inputs)}):
    %r = forsyde.call @f({spell("t")}) : ({", ".join(inputs)}) -> {output}
    forsyde.yield
  }}
  forsyde.output
}}"""
    summarize(label, text + network)
