import numpy as np
import pandas as pd
import pytest

import gpu_hicode as gh

anndata = pytest.importorskip("anndata")


@pytest.fixture
def adata(matrix):
    names = [f"cell{number}" for number in range(61, 0, -1)]
    graphs = {"connectivities": matrix.tocsr(), "distances": np.ones((61, 61))}
    return anndata.AnnData(obs=pd.DataFrame({"batch": np.arange(61) % 2}, names), obsp=graphs)


def test_connectivities_produce_same_graph(adata, assert_same_graph):
    assert_same_graph(adata)


def test_observations_are_the_nodes_and_their_attributes(adata):
    graph = gh.as_graph(adata)
    assert graph.nodes.tolist() == adata.obs_names.tolist()
    assert graph.attributes.batch.tolist() == adata.obs.batch.tolist()


def test_weight_option_selects_obsp_entry(adata, assert_same_graph):
    adata.obsp["spatial"] = adata.obsp.pop("connectivities").toarray()
    assert_same_graph(adata, weight="spatial")


@pytest.mark.parametrize(
    ("weight", "message"), [(None, "neighbors first$"), ("distances", "must be similarities")]
)
def test_distances_are_never_read(weight, message, adata):
    del adata.obsp["connectivities"]
    with pytest.raises(gh.InputError, match=message):
        gh.as_graph(adata, weight=weight)


def test_annotation_round_trips_through_h5ad(adata, two_layers, tmp_path):
    result = two_layers(adata)
    result.annotate(adata)
    # anndata 0.12 cannot write the text indexes of pandas 3, its own included.
    adata.obs.index, adata.var.index = adata.obs.index.astype(object), pd.Index([], dtype=object)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    reloaded = anndata.read_h5ad(tmp_path / "cells.h5ad")
    assert reloaded.obs.hicode_layer_2.cat.codes.tolist() == result.labels[1].tolist()
    assert reloaded.obs.hicode_confidence_1.tolist() == result.confidence[0].tolist()
    assert reloaded.uns["hicode"]["params"]["method"] == "hicode"


def test_annotation_of_subset_sets_other_rows_to_missing(adata):
    gh.louvain(adata[adata.obs.batch == 0]).annotate(adata, key="even")
    assert adata.obs.even_community.isna().tolist() == (adata.obs.batch == 1).tolist()


def test_result_of_unlabelled_matrix_is_aligned_by_row(adata):
    adata.obs_names = [str(number) for number in range(60, -1, -1)]
    result = gh.louvain(adata.obsp["connectivities"])
    result.annotate(adata)
    assert adata.obs.hicode_community.cat.codes.tolist() == result.labels.tolist()
