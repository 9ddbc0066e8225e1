"""Draws the GPU workloads' speeds."""

from importlib import import_module
from pathlib import Path

from gpu import Result, get_rivals


def draw(results: dict[str, Result], peers: list[str], path: Path) -> None:
    """A row of bars for each workload, relative to its fastest version."""
    import_module("matplotlib").rcParams.update(
        {"svg.fonttype": "none", "svg.hashsalt": "forsyde", "font.size": 9}
    )
    rows = [
        {"forsyde": result.forsyde_ms} | get_rivals(result, peers)
        for result in results.values()
    ]
    figure = import_module("matplotlib.figure").Figure((10, 3.6), layout="constrained")
    axes = figure.subplots()
    width = 0.8 / len(rows[0])
    colours = ["#d1495b", "#30638e", "#9db9d0", "#00798c", "#edae49"]
    for slot, (version, colour) in enumerate(zip(rows[0], colours, strict=False)):
        axes.bar(
            [place - 0.4 + (slot + 0.5) * width for place in range(len(rows))],
            [
                min(filter(None, row.values())) / time if (time := row[version]) else 0
                for row in rows
            ],
            width,
            color=colour,
            label=version,
        )
    axes.set_xticks(range(len(rows)), list(results))
    axes.set_ylabel("Speed, as a share of the fastest")
    axes.set_title(next(iter(results.values())).device, loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(rows[0]), frameon=False)
    figure.savefig(path, metadata={"Date": None})
