"""The options of a run, worded for a reader who does not know their names."""

from typing import Any

from gpu_hicode.results.base import Result

# An option's label, and the meaning of an unset value. With None, an unset option is omitted.
_OPTIONS: dict[str, tuple[str, str | None]] = {
    "layers": ("Number of layers", None),
    "communities": ("Number of communities", None),
    "method": ("Method", None),
    "weaken": ("How other layers are weakened", None),
    "resolution": ("Resolution (larger gives smaller communities)", "chosen from the data"),
    "min_community_size": ("Minimum community size", None),
    "rounds": ("Maximum refinement rounds", None),
    "restarts": ("Independent searches", None),
    "initial": ("Partitions given to start from", None),
    "known": ("Known partitions held fixed", None),
    "p": ("Given edge probabilities within communities", None),
    "q": ("Given edge probabilities between communities", None),
    "observed": ("Nodes that each view observes", None),
    "view_weights": ("Weights of the views", None),
    "predicted_nodes": ("Nodes assigned after the search", None),
}
_VALUES = {
    "auto": "chosen from the data",
    "likelihood": "likelihood of a layered block model",
    "hicode": "HICODE as published",
    "reduce_weight": "their edges get less weight",
    "reduce_edge": "some of their edges are removed",
    "remove_edge": "their edges are removed",
}


def list_settings(result: Result) -> list[tuple[str, Any]]:
    """Return a label and a value for each option that affected the run, and its provenance."""
    settings = []
    for name, value in result.options.items():
        label, unset_text = _OPTIONS.get(name, (name.replace("_", " ").capitalize(), None))
        if isinstance(value, str):
            value = _VALUES.get(value, value)
        # `result.base` is the algorithm that the option "base" selected.
        if name != "base" and (text := "yes" if value is True else value or unset_text):
            settings.append((label, text))
    return [
        *settings,
        ("Random seed", result.seed),
        ("Algorithm for one partition", result.base),
        ("Device", "CPU" if result.device == "cpu" else "GPU"),
        ("The same call gives the same labels", "yes" if result.repeatable else "not always"),
        ("Version of gpu-hicode", result.version),
    ]
