"""The text that opens the report: a headline and a summary of the result."""

from typing import Any, NamedTuple

import numpy as np

from gpu_hicode.explain import Explanation
from gpu_hicode.results.base import Result
from gpu_hicode.results.layers import LayersResult
from gpu_hicode.results.multiview import MultiviewResult
from gpu_hicode.utils.formatting import format_count, format_percent, truncate_text

_CONFIDENCE_THRESHOLD = 0.9
_HIDDENNESS_THRESHOLD = 0.5


class Overview(NamedTuple):
    """A headline and its summary. `is_warning` is set if nothing significant was found."""

    headline: str
    sentences: list[str]
    is_warning: bool = False


def build_overview(result: Result, explanation: Explanation) -> Overview:
    """Return the text at the top of the report."""
    if isinstance(result, LayersResult):
        return _build_layers_overview(result, explanation)
    if isinstance(result, MultiviewResult):
        return _build_multiview_overview(result, explanation)
    caveat = "Louvain partitions any graph, even a random one: these communities were not tested."
    return Overview(result.format_headline().rstrip("."), [caveat, *explanation.format_sentences()])


def is_hidden(layer: dict[str, Any]) -> bool:
    """Return whether `layer` is significant and its hiddenness exceeds the threshold."""
    return layer["significant"] and layer["hiddenness"] > _HIDDENNESS_THRESHOLD


def describe_layer(result: LayersResult, layer_index: int) -> list[str]:
    """Return sentences on one layer's modularity, hiddenness and confidence."""
    layer = result.layers[layer_index]
    has_other_layers = result.n_layers + len(result.known) > 1
    modularity = f"Its modularity is {layer['modularity']:.2f}"
    if has_other_layers:
        modularity += f", and {layer['reduced_modularity']:.2f} once the others are weakened"
    sentences = [f"{modularity}."]
    if not layer["significant"]:
        return [*sentences, "It may be due to chance, so do not interpret it."]
    if has_other_layers:
        percentage = format_percent(layer["hiddenness"])
        sentences.append(f"Another layer has a stronger community for {percentage} of nodes.")
    if layer["nested_in"] is not None:
        sentences.append(f"It subdivides layer {layer['nested_in']}.")
    return [*sentences, _describe_confidence(result.confidence[layer_index])]


def _describe_confidence(confidence: np.ndarray) -> str:
    percentage = format_percent(float((confidence >= _CONFIDENCE_THRESHOLD - 1e-6).mean()))
    return f"Confidence is {_CONFIDENCE_THRESHOLD:.0%} or more for {percentage} of nodes."


def _build_layers_overview(result: LayersResult, explanation: Explanation) -> Overview:
    n_significant = sum(layer["significant"] for layer in result.layers)
    n_known = len(result.known)
    suffix = f" besides the {format_count(n_known, 'known partition')}" if n_known else ""
    if not n_significant:
        warning = (
            "The communities below did not pass the tests that tell a real grouping from chance. "
            "Any graph can be partitioned, even a random one, so do not interpret them."
        )
        return Overview(f"No significant layer was found{suffix}", [warning], is_warning=True)
    headline = f"{format_count(n_significant, 'layer')} of communities{suffix}"
    if n_hidden := sum(map(is_hidden, result.layers)):
        headline += f", {n_hidden} of them hidden" if n_significant > 1 else ", hidden"
    sentences = ["A layer is one partition of all the nodes into communities."]
    if n_significant > 1:
        sentences.append(f"This graph has {n_significant}, and each node has a community in each.")
    if n_other := result.n_layers - n_significant:
        sentences.append(f"The search also returned {n_other} more that may be due to chance.")
    elif result.options["layers"] != "auto":
        sentences.append("That number was requested; there may be more.")
    elif n_significant == 1:
        sentences.append("No other significant layer was found.")
    return Overview(headline, sentences + explanation.format_sentences())


def _build_multiview_overview(result: MultiviewResult, explanation: Explanation) -> Overview:
    if result.n_communities < 2 or result.evidence <= 0:
        warning = (
            "No partition that was tried describes the edges better than a single community does, "
            "so do not interpret the labels."
        )
        return Overview("No significant communities were found", [warning], is_warning=True)
    sentences = [*explanation.format_sentences(), _describe_confidence(result.confidence)]
    if len(result.views) > 1:
        strongest_view = max(result.views, key=lambda view: view["alone"])
        sentences.append(
            f'The strongest view, "{truncate_text(strongest_view["view"])}", has '
            f"{format_percent(strongest_view['alone'])} of the signal by itself."
        )
    communities = format_count(result.n_communities, "community", "communities")
    headline = f"{communities} across {format_count(len(result.views), 'view')}"
    return Overview(headline, [*sentences, result.verdict()])
