"""The public plots that draw edges, and so need the graph as well as the result."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gpu_hicode.errors import InputError
from gpu_hicode.inputs.result_graph import resolve_graph
from gpu_hicode.plot.drawing import draw_chart, draw_grid, draw_network
from gpu_hicode.plot.layout import MAX_LAYOUT_NODES, compute_spring_layout
from gpu_hicode.plot.matrices import DEFAULT_TOP, AdjacencyHeatmapBuilder, weaken_other_layers
from gpu_hicode.plot.summaries import select_views
from gpu_hicode.plot.validation import check_layer_number, check_result_type
from gpu_hicode.results.base import Result
from gpu_hicode.results.display import get_layer_names, resolve_backend
from gpu_hicode.results.layers import LayersResult
from gpu_hicode.results.multiview import MultiviewResult
from gpu_hicode.utils.validation import check_choice, check_integer

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def adjacency(
    result: Result,
    layer: int = 1,
    *,
    weakened: bool = False,
    view: str | None = None,
    top: int | None = DEFAULT_TOP,
    graph: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the adjacency matrix with the nodes sorted by their community in one layer.

    The matrix is binned to at most 200 x 200 cells. A cell shows the weight per node pair,
    divided by the mean over the graph.

    Parameters
    ----------
    result : LayersResult, MultiviewResult or LouvainResult
        The result to plot.
    layer : int, default=1
        The layer that sorts the nodes, numbered from 1.
    weakened : bool, default=False
        Whether to weaken the other layers and the known partitions first. Requires a result of
        `find_layers`.
    view : str, optional
        The name of one view to show. By default, the views are summed.
    top : int or None, default=30
        The number of communities to show, largest first. None shows all.
    graph : Graph, path or DataFrame, optional
        The graph that `result` came from. Required for a result of `gh.load`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> graph, _ = gh.generate.block_model(120, [3, 2], [0.6, 0.3])
    >>> result = gh.find_layers(graph, layers=2)
    >>> gh.plot.adjacency(result, layer=2, weakened=True).get_title()
    'Layer 2, others weakened'
    """
    builder = _create_heatmap_builder(result, layer, top, graph)
    if view is None:
        if weakened:
            return draw_chart(builder.build_weakened(check_result_type(result, LayersResult)), ax)
        return draw_chart(builder.build_original(), ax)
    view_names = builder.graph.views
    if weakened or not view_names:
        raise InputError("view requires a graph with views, and cannot be combined with weakened")
    view_index = view_names.index(check_choice("view", view, view_names))
    return draw_chart(builder.build_view(view_index, view), ax)


def layers(
    result: LayersResult, *, top: int | None = DEFAULT_TOP, graph: Any = None, ax: Any = None
) -> np.ndarray:
    """Plot `adjacency` for every layer, before and after weakening the other layers.

    Parameters
    ----------
    result : LayersResult
        A result of `find_layers`.
    top : int or None, default=30
        The number of communities to show, largest first. None shows all.
    graph : Graph, path or DataFrame, optional
        The graph that `result` came from. Required for a result of `gh.load`.
    ax : array of matplotlib.axes.Axes of shape (2, n_layers), optional
        The axes to draw on. By default, a new figure is created.

    Returns
    -------
    ndarray of shape (2, n_layers)
        The axes. Row 0 shows the original graph, and row 1 the weakened graphs.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> graph, _ = gh.generate.block_model(120, [3, 2], [0.6, 0.3])
    >>> result = gh.find_layers(graph, layers=2)
    >>> gh.plot.layers(result).shape
    (2, 2)
    """
    graph = resolve_graph(check_result_type(result, LayersResult), graph)
    builders = [_create_heatmap_builder(result, i + 1, top, graph) for i in range(result.n_layers)]
    charts = [builder.build_original() for builder in builders]
    charts += [builder.build_weakened(result) for builder in builders]
    return draw_grid(charts, result.n_layers, ax).reshape(2, -1)


def views(
    result: MultiviewResult, *, top: int | None = DEFAULT_TOP, graph: Any = None, ax: Any = None
) -> np.ndarray:
    """Plot `adjacency` for every view, or the 64 strongest, with the nodes in the same order.

    Parameters
    ----------
    result : MultiviewResult
        A result of `recover_multiview`.
    top : int or None, default=30
        The number of communities to show, largest first. None shows all.
    graph : Graph, path or DataFrame, optional
        The graph that `result` came from. Required for a result of `gh.load`.
    ax : array of matplotlib.axes.Axes, optional
        One axes per view. By default, a new figure is created.

    Returns
    -------
    ndarray of shape (n_views,)
        The axes of each view.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> views, _ = gh.generate.multiview_sbm(80, [0.5, 0.3], [0.05, 0.1])
    >>> result = gh.recover_multiview(views, communities=2)
    >>> gh.plot.views(result).shape
    (2,)
    """
    builder = _create_heatmap_builder(check_result_type(result, MultiviewResult), 1, top, graph)
    charts = [builder.build_view(i, result.views[i]["view"]) for i in select_views(result, "alone")]
    return draw_grid(charts, min(len(charts), 4), ax)


def network(
    result: Result,
    layer: int = 1,
    *,
    weakened: bool = True,
    graph: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a node-link diagram of up to 2,000 nodes, with a colour and marker per community.

    Parameters
    ----------
    result : LayersResult, MultiviewResult or LouvainResult
        The result to plot.
    layer : int, default=1
        The layer that colours the nodes, numbered from 1.
    weakened : bool, default=True
        Whether to compute the layout with the other layers weakened, so that the communities of
        a hidden layer form clusters. Only affects a result of `find_layers`.
    graph : Graph, path or DataFrame, optional
        The graph that `result` came from. Required for a result of `gh.load`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> result = gh.louvain([("a", "b"), ("c", "d")])
    >>> sorted(text.get_text() for text in gh.plot.network(result).texts)
    ['a', 'b', 'c', 'd']
    """
    layer_index, graph = check_layer_number(result, layer), resolve_graph(result, graph)
    if graph.n_nodes > MAX_LAYOUT_NODES:
        raise InputError(
            f"network draws at most {MAX_LAYOUT_NODES:,} nodes, but the graph has "
            f"{graph.n_nodes:,}; use adjacency"
        )
    backend = resolve_backend(result)
    layout_graph = graph.to_csr(backend)
    if weakened and isinstance(result, LayersResult):
        layout_graph = weaken_other_layers(backend, layout_graph, result, layer_index)
    labels = np.atleast_2d(result.labels)[layer_index]
    positions = compute_spring_layout(layout_graph, labels)
    return draw_network(graph, positions, labels, get_layer_names(result)[layer_index], ax)


def _create_heatmap_builder(
    result: Result, layer: int, top: int | None, graph: Any
) -> AdjacencyHeatmapBuilder:
    layer_index = check_layer_number(result, layer)
    top = None if top is None else check_integer("top", top, 1)
    return AdjacencyHeatmapBuilder(result, resolve_graph(result, graph), layer_index, top)
