"""`gpu-hicode score`."""

from types import SimpleNamespace
from typing import Annotated, Any

from typer import Argument

from gpu_hicode.cli import pipeline
from gpu_hicode.cli.options import AsJson, Encoding, make_value_option
from gpu_hicode.cli.terminal import print_json, print_table
from gpu_hicode.errors import InputError


def run_score(
    found: Annotated[str, Argument(metavar="FOUND", help="A saved result, or a node table.")],
    truth: Annotated[
        str,
        Argument(metavar="TRUTH", help="A saved result, a table of true labels, or a GMT file."),
    ],
    *,
    column: Annotated[
        list[str] | None,
        make_value_option("NAME", "Score against this column of TRUTH, not all of them."),
    ] = None,
    min_size: Annotated[
        int | None,
        make_value_option("N", "Read TRUTH as sets, and score those with N or more nodes."),
    ] = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Score found communities against ground-truth labels.

    Each column of TRUTH gets the layer that matches it best, with size-weighted Jaccard precision,
    recall and F1, and NMI, over the nodes that both label. If TRUTH is a GMT file, or has two
    columns and gives a node several labels, every layer is scored against those overlapping sets.

    Example: gpu-hicode score out people.csv
    """
    from gpu_hicode.inputs.covers import Cover, as_cover, detect_cover
    from gpu_hicode.inputs.ids import as_id_array
    from gpu_hicode.inputs.readers.gmt import is_gmt_path

    layers = pipeline.read_partition_table(found, encoding)
    sides = layers.pop("side").to_numpy() if layers.attrs.get("bipartite") else None
    _check_has_labels(found, layers)
    node_index = SimpleNamespace(nodes=as_id_array(layers.index.tolist()), sides=sides)
    if is_gmt_path(truth):
        if column:
            raise InputError("a GMT file has no columns; remove --column")
        labels = as_cover(truth, encoding=encoding)
    else:
        table = _select_columns(pipeline.read_partition_table(truth, encoding), column, sides)
        labels = (detect_cover if min_size is None else as_cover)(table, node_index.nodes)
    if isinstance(labels, Cover):
        scores = _score_cover(layers, node_index, labels, min_size)
    else:
        scores = _score_partitions(layers, node_index, labels, truth)
    if as_json:
        print_json({"scores": scores.reset_index().to_dict("records")})
    else:
        print_table(scores)


def _score_partitions(layers: Any, node_index: Any, table: Any, path: str) -> Any:
    """Return a row per column of `table`, with the layer that matches it best."""
    from gpu_hicode.inputs.nodes import align_node_table
    from gpu_hicode.metrics import best_layers

    table = align_node_table(node_index, table).dropna(axis="columns", how="all")
    _check_has_labels(path, table)
    scores = best_layers(pipeline.as_label_matrix(layers), pipeline.as_label_matrix(table))
    scores.index = table.columns.astype(str).rename("truth")
    scores["layer"] = layers.columns.astype(str)[scores["layer"] - 1]
    return scores


def _score_cover(layers: Any, node_index: Any, cover: Any, min_size: int | None) -> Any:
    """Return a row per layer and, if there are several, one for all their communities."""
    import pandas as pd

    from gpu_hicode.core.overlaps import DEFAULT_MIN_SET_SIZE, OverlapTable, build_indicator_matrix
    from gpu_hicode.inputs.covers import build_membership_matrix
    from gpu_hicode.utils.validation import check_integer

    min_size = check_integer(
        "--min-size", DEFAULT_MIN_SET_SIZE if min_size is None else min_size, 1
    )
    labels, true_sets = pipeline.as_label_matrix(layers), build_membership_matrix(cover, node_index)
    candidates = list(zip(layers.columns.astype(str), labels, strict=True))
    rows = []
    for name, partitions in candidates + [("all layers", labels)] * (len(labels) > 1):
        table = OverlapTable(build_indicator_matrix(partitions), true_sets, min_size)
        counts = {"sets": int((table.sizes_true > 0).sum()), "nodes": table.n_nodes}
        rows.append({"layer": name, **table.compute_jaccard()._asdict(), **counts})
    return pd.DataFrame(rows).set_index("layer")


def _check_has_labels(path: str, table: Any) -> None:
    if table.empty:
        raise InputError(f"{path} has no labels to score; add a column of labels")


def _select_columns(table: Any, values: list[str] | None, sides: Any) -> Any:
    """Return the columns that `values` name, and the side that identifies a bipartite node."""
    if not values:
        return table
    names = [name for value in values for name in _require_columns(value, table)]
    return table[names + ["side"] * (sides is not None and "side" in table)]


def _require_columns(value: str, table: Any) -> list[Any]:
    from gpu_hicode.inputs.partitions import match_columns
    from gpu_hicode.utils.formatting import format_value, format_values

    if columns := match_columns(value, table):
        return columns
    raise InputError(
        f"--column {format_value(value)} is not in TRUTH; it has {format_values(table.columns)}"
    )
