"""The public plots that need only the result."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpu_hicode.errors import InputError
from gpu_hicode.plot import summaries
from gpu_hicode.plot.drawing import draw_chart
from gpu_hicode.plot.validation import check_layer_number, check_result_type
from gpu_hicode.results.base import Result
from gpu_hicode.results.layers import LayersResult
from gpu_hicode.results.multiview import MultiviewResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def crossing(
    result: LayersResult, first: int = 1, second: int = 2, *, ax: Axes | None = None
) -> Axes:
    """Plot the contingency table of two layers: the nodes in each pair of their communities.

    Parameters
    ----------
    result : LayersResult
        A result of `find_layers` with at least two layers.
    first, second : int, default=1, 2
        The layers of the rows and of the columns, numbered from 1. The 20 largest communities
        of each are shown.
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
    >>> gh.plot.crossing(result, 2, 1).get_ylabel()
    'community in layer 2'
    """
    if check_result_type(result, LayersResult).n_layers < 2:
        raise InputError("crossing requires two layers, but the result has one; try layers=2")
    layer_indices = check_layer_number(result, first), check_layer_number(result, second)
    return draw_chart(summaries.build_contingency_chart(result, *layer_indices), ax)


def sizes(result: Result, *, ax: Axes | None = None) -> Axes:
    """Plot each layer's community sizes in descending order, without single-node communities.

    Parameters
    ----------
    result : LayersResult, MultiviewResult or LouvainResult
        The result to plot.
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
    >>> gh.plot.sizes(result).lines[0].get_ydata().tolist()
    [2, 2]
    """
    check_result_type(result)
    return draw_chart(summaries.build_size_chart(result), ax)


def hiddenness(result: LayersResult, *, ax: Axes | None = None) -> Axes:
    """Plot the fraction of each layer's nodes that have a stronger community in another layer.

    Parameters
    ----------
    result : LayersResult
        A result of `find_layers`.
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
    >>> [label.get_text() for label in gh.plot.hiddenness(result).get_yticklabels()]
    ['Layer 1', 'Layer 2']
    """
    check_result_type(result, LayersResult)
    return draw_chart(summaries.build_hiddenness_chart(result), ax)


def confidence(result: LayersResult | MultiviewResult, *, ax: Axes | None = None) -> Axes:
    """Plot the percentage of nodes whose confidence is at least each threshold.

    Parameters
    ----------
    result : LayersResult or MultiviewResult
        A result of `find_layers` or `recover_multiview`.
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
    >>> len(gh.plot.confidence(result).lines)  # one line per layer
    2
    """
    check_result_type(result, LayersResult, MultiviewResult)
    return draw_chart(summaries.build_confidence_chart(result), ax)


def rounds(result: LayersResult, *, ax: Axes | None = None) -> Axes:
    """Plot the score after each refinement round, with a line per number of layers.

    On a graph with many triangles, the default method does not optimize this score. It records
    only the few sets of layers that it tested for significance.

    Parameters
    ----------
    result : LayersResult
        A result of `find_layers`.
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
    >>> gh.plot.rounds(result).get_xlabel()
    'round'
    """
    check_result_type(result, LayersResult)
    return draw_chart(summaries.build_rounds_chart(result), ax)


def evidence(result: LayersResult | MultiviewResult, *, ax: Axes | None = None) -> Axes:
    """Plot the score of each number of layers, or of multi-view communities, that was tried.

    Significance tests decide which layers are returned, so the returned count need not have the
    highest score. On a graph with many triangles, the default method does not use these scores.

    Parameters
    ----------
    result : LayersResult or MultiviewResult
        A result of `find_layers` or `recover_multiview`.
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
    >>> result = gh.find_layers(graph)
    >>> gh.plot.evidence(result).get_xlabel()
    'number of layers'
    """
    check_result_type(result, LayersResult, MultiviewResult)
    return draw_chart(summaries.build_evidence_chart(result), ax)


def view_contributions(
    result: MultiviewResult, *, alone: bool = False, ax: Axes | None = None
) -> Axes:
    """Plot the fraction of the signal (the divergence) that is lost without each view.

    Parameters
    ----------
    result : MultiviewResult
        A result of `recover_multiview`.
    alone : bool, default=False
        Whether to plot instead the fraction that each view has by itself.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> views, _ = gh.generate.multiview_sbm(80, [0.5, 0.3], [0.05, 0.1])
    >>> result = gh.recover_multiview(views, communities=2)
    >>> len(gh.plot.view_contributions(result, alone=True).patches)  # one bar per view
    2
    """
    check_result_type(result, MultiviewResult)
    return draw_chart(summaries.build_view_contribution_chart(result, alone), ax)


def pattern_contributions(result: MultiviewResult, *, ax: Axes | None = None) -> Axes:
    """Plot the ten patterns with the largest fractions of the signal (the divergence).

    A pattern is the set of views in which a node pair has an edge. It is marked "between" if it is
    more probable between communities than within them.

    Parameters
    ----------
    result : MultiviewResult
        A result of `recover_multiview`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> views, _ = gh.generate.multiview_sbm(80, [0.5, 0.3], [0.05, 0.1])
    >>> result = gh.recover_multiview(views, communities=2)
    >>> gh.plot.pattern_contributions(result).get_xlabel()
    'fraction of the signal'
    """
    check_result_type(result, MultiviewResult)
    return draw_chart(summaries.build_pattern_contribution_chart(result), ax)


def threshold(result: MultiviewResult, *, ax: Axes | None = None) -> Axes:
    """Plot the signal of all views, and of each, relative to the threshold for exact recovery.

    Parameters
    ----------
    result : MultiviewResult
        A result of `recover_multiview`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> views, _ = gh.generate.multiview_sbm(80, [0.5, 0.3], [0.05, 0.1])
    >>> result = gh.recover_multiview(views, communities=2)
    >>> len(gh.plot.threshold(result).patches)  # all views, then each of the two
    3
    """
    check_result_type(result, MultiviewResult)
    return draw_chart(summaries.build_threshold_chart(result), ax)
