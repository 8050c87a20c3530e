"""Results for the plot, explanation and report tests. Layer labels are planted, not searched."""

from dataclasses import replace

import numpy as np
import pytest

import gpu_hicode as gh

MARKUP = '</script><img src=x onerror="document.title=1">$\\frac{$ {{ 7*7 }}'


def build_planted_result(planted, **options):
    """Return a result with the labels of `planted`, a (graph, labels) pair, all significant."""
    graph, labels = planted
    result = gh.find_layers(
        graph, len(labels), method="hicode", initial=labels, rounds=0, **options
    )
    return replace(result, layers=[layer | {"significant": True} for layer in result.layers])


@pytest.fixture(scope="session")
def planted_result():
    """Four strong communities of 60, and three hidden ones of 80."""
    return build_planted_result(gh.generate.block_model(240, [4, 3], [0.5, 0.15], seed=1))


@pytest.fixture(scope="session")
def two_view_result():
    """Two communities in two views, of which the second is noise."""
    graph, _ = gh.generate.multiview_sbm(120, [0.4, 0.1], [0.03, 0.1], seed=1)
    return gh.recover_multiview(replace(graph, views=("friends", MARKUP)), 2)


@pytest.fixture(scope="session")
def markup_result(planted_result):
    """`planted_result` with markup in every id and in the file name."""
    nodes = np.array([f'<b id="n{node}">' for node in planted_result.nodes], dtype=object)
    read_metadata = {
        "origin": f"{MARKUP}\udcff",
        "nodes": len(nodes),
        "columns": {"source": MARKUP},
    }
    return replace(
        planted_result,
        nodes=nodes,
        reading=read_metadata,
        graph=replace(planted_result.graph, nodes=nodes),
    )
