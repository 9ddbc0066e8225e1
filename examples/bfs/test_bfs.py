"""The hops against NetworkX's."""

import networkx as nx
import numpy as np
from harness import EXAMPLES

MODEL = EXAMPLES / "bfs/bfs.graphml"


def test_hops(run):
    # A graph a tick. The path takes every round that the limit allows.
    graphs = [nx.gnm_random_graph(150, 260, seed=1, directed=True)]
    graphs.append(nx.path_graph([*range(7, 150), *range(7)], nx.DiGraph))
    edges = np.stack([np.resize(np.int32(list(g.edges)), (260, 2)) for g in graphs])
    result = run(MODEL, {"edges": edges}, ["hops", "settled"], N=150, start=7)
    for graph, hops in zip(graphs, result["hops"], strict=True):
        expected = nx.single_source_shortest_path_length(graph, 7)
        assert len(expected) > 50
        assert hops.tolist() == [expected.get(node, -1) for node in range(150)]
    assert result["settled"].all()


def test_kernels_assemble(forsyde):
    assert forsyde.assemble(MODEL, N=300, E=500) >= 1
