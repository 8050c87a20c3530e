"""The GMT exports, through `save` and the reader of sets."""

import networkx as nx
import pytest

import gpu_hicode as gh
from gpu_hicode.inputs.readers.gmt import read_gmt


@pytest.mark.parametrize(
    ("export", "file_name", "levels"),
    [("gmt", "communities.gmt", False), ("gmt-levels", "levels.gmt", True)],
)
def test_exported_sets_equal_the_cover(export, file_name, levels, tmp_path):
    result = gh.louvain(nx.relabel_nodes(nx.ring_of_cliques(30, 5), "gene {}".format))
    result.save(tmp_path, export=export, report=False)
    sets = {name: set(ids) for name, ids in read_gmt(tmp_path / file_name, None).items()}
    assert sets == result.to_cover(levels=levels)
    assert (len(sets) > result.n_communities) == levels
