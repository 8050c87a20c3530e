"""Several neighbour graphs of an AnnData or a MuData, in memory and in HDF5 files."""

import pandas as pd
import pytest
from scipy import sparse

import gpu_hicode as gh
from tests.inputs.support import get_edge_weights

anndata = pytest.importorskip("anndata")


def make_adata(names, **weights):
    """Return an AnnData whose graphs each have one edge, between the first two observations."""
    shape = (len(names), len(names))
    obsp = {k: sparse.csr_matrix(([w, w], ([0, 1], [1, 0])), shape) for k, w in weights.items()}
    return anndata.AnnData(obs=pd.DataFrame({"batch": 7}, index=list(names)), obsp=obsp)


@pytest.fixture(params=["object", "file"])
def store(request, tmp_path):
    """Return a function that returns its argument, or the path that it was saved to."""

    def save(data):
        data.write(path := tmp_path / f"cells.{'h5mu' if hasattr(data, 'mod') else 'h5ad'}")
        return path

    return save if request.param == "file" else lambda data: data


@pytest.fixture
def mdata():
    modalities = {
        "rna": make_adata("abc", connectivities=2.0, distances=9.0),
        "adt": make_adata("dc", connectivities=3.0),
    }
    return pytest.importorskip("mudata").MuData(modalities)


def test_other_entries_of_obsp_are_reported(store):
    graph = gh.as_graph(store(make_adata("cab", connectivities=2.0, distances=9.0)))
    assert (graph.nodes.tolist(), get_edge_weights(graph)) == (list("cab"), {("c", "a"): 2})
    assert (graph.reading["ignored"], graph.attributes.batch[0]) == (["distances"], 7)


@pytest.mark.parametrize("weight", [["rna", "adt"], ("rna", "adt"), "rna,adt"])
def test_several_weights_are_views(store, weight):
    graph = gh.as_graph(store(make_adata("cab", rna=2.0, adt=3.0)), weight=weight)
    assert get_edge_weights(graph) == {("c", "a", "rna"): 2, ("c", "a", "adt"): 3}
    assert graph.nodes.tolist() == list("cab")


def test_missing_connectivities_require_the_weight_option(store):
    data = store(make_adata("ab", spatial=2.0))
    with pytest.raises(gh.InputError, match="--weight spatial"):
        gh.as_graph(data)
    assert get_edge_weights(gh.as_graph(data, weight="spatial")) == {("a", "b"): 2}


def test_modalities_are_views_aligned_by_name(store, mdata):
    graph = gh.as_graph(store(mdata))
    assert get_edge_weights(graph) == {("a", "b", "rna"): 2, ("c", "d", "adt"): 3}
    assert [graph.nodes[indices].tolist() for indices in graph.covered] == [list("abc"), list("cd")]
    assert graph.reading["ignored"] == ["rna:distances"]


def test_joint_graph_takes_precedence_over_modalities(store, mdata):
    mdata.obsp["connectivities"] = make_adata("abcd", joint=5.0).obsp["joint"]
    data = store(mdata)
    assert get_edge_weights(gh.as_graph(data)) == {("a", "b"): 5}
    assert get_edge_weights(gh.as_graph(data, weight="adt:connectivities")) == {("c", "d"): 3}


def test_mudata_can_be_annotated(mdata):
    gh.louvain(gh.as_graph(mdata, view="none")).annotate(mdata)
    assert mdata.obs.hicode_community.tolist() == ["0", "0", "1", "1"]


def test_other_hdf5_file_raises(tmp_path):
    pytest.importorskip("h5py").File(tmp_path / "a.h5", "w").close()
    with pytest.raises(gh.InputError, match="not AnnData or MuData"):
        gh.read_graph(tmp_path / "a.h5")
