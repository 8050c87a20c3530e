"""The barbell graph (two triangles joined by one edge), and helpers to write and compare it."""

import numpy as np

BARBELL_EDGES = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]
NODE_NAMES = ["Ann", "Bob", "Cleo", "Dirk", "Émile", "Fay"]
WEIGHTS = [1.5, 2.0, 1250.25, 0.125, 3.0, 1.0, 7.0]
WEIGHTED_EDGES = dict(zip(BARBELL_EDGES, WEIGHTS, strict=True))
NAMED_EDGES = {(NODE_NAMES[a], NODE_NAMES[b]): weight for (a, b), weight in WEIGHTED_EDGES.items()}
UNWEIGHTED_EDGES = dict.fromkeys(BARBELL_EDGES, 1.0)


def get_edge_weights(graph):
    """Return the weights by (id, id) or (id, id, view), with endpoints in node order."""
    source, target, weight, view = graph.pairs
    columns = [graph.nodes[source].tolist(), graph.nodes[target].tolist()]
    if view is not None:
        columns.append([graph.views[index] for index in view])
    weights = np.ones(len(source)) if weight is None else weight
    return dict(zip(zip(*columns, strict=True), weights.tolist(), strict=True))


def format_edge_lines(template, edges=WEIGHTED_EDGES):
    """Format one line per edge: endpoints {a}, {b}, weight {w} ({c}: decimal comma), row {i}."""
    return "".join(
        template.format(a=a, b=b, w=w, c=str(w).replace(".", ","), i=i) + "\n"
        for i, ((a, b), w) in enumerate(edges.items())
    )
