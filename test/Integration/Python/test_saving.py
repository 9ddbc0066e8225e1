"""The builder loses none of its arguments, and saves valid GraphML."""

import xml.etree.ElementTree as ET

import forsyde as fs
import networkx as nx
import pytest


@pytest.mark.filterwarnings("ignore:GraphML port tag")
def test_ids_are_unique_in_the_file(tmp_path):
    body = fs.Network("twice")
    body.output(
        "y", body.mapSY("int f(int x) { return 2 * x; }", body.input("x")), feeds="x"
    )
    part = fs.Network("part")
    part.output("y", part.iterateSY(body, 3, part.input("x")))
    net = fs.Network()
    # The second name is the one that the nested x would get.
    for source, result in ("x", "y"), ("part::x", "z"):
        net.output(result, net.composite(part, net.input(source)))
    net.save(path := tmp_path / "net.graphml")

    tree = ET.parse(path)
    ids = [node.get("id") for node in tree.iterfind(".//{*}node")]
    assert len(set(ids)) == len(ids) == 18
    # NetworkX reads a nested graph only where yEd has marked it.
    for node in tree.iterfind(".//{*}node/{*}graph/.."):
        node.set("yfiles.foldertype", "group")
    graph = nx.parse_graphml(ET.tostring(tree.getroot()), force_multigraph=True)
    assert (len(graph), graph.number_of_edges()) == (18, 12)

    outputs = fs.load(path).compile(target="cpu").run({"x": [1], "part::x": [5]})
    assert {name: y.tolist() for name, y in outputs.items()} == {"y": [8], "z": [40]}


def test_arguments_that_would_be_lost():
    net = fs.Network()
    x = net.input("x")
    with pytest.raises(ValueError, match="window needs at least one entry"):
        x.window(())
    with pytest.raises(TypeError, match="not the text 'false'"):
        net.reduceSY("add", x, associative="false")
    turned = x.axes("1 0").reshape("2 2").axes("1 0")
    net.output("y", net.parallelmapSY("same", turned, lanes="2 2"))
    with pytest.raises(
        ValueError, match=r"test_saving.py:\d+: .* already has its axes"
    ):
        net.compile()


def test_nested_networks_with_headers_of_one_name(tmp_path):
    net = fs.Network()
    x = net.input("x")
    for gain in "23":
        (folder := tmp_path / gain).mkdir()
        (folder / "gain.h").write_text(f"#define GAIN {gain}")
        part = fs.Network(f"by{gain}", include_dirs=[folder])
        function = '#include "gain.h"\nint f(int x) { return GAIN * x; }'
        part.output("y", part.mapSY(function, part.input("x")))
        x = net.composite(part, x)
    net.output("y", x)
    with pytest.raises(ValueError, match="'by3' would get .*2/gain.h in place of"):
        net.compile()
