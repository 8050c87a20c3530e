"""The options of `find_layers`, checked."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, fields
from typing import Any

from gpu_hicode.algorithms.community.registry import BASE_ALGORITHMS, BaseOption, get_base_name
from gpu_hicode.algorithms.community.weakening import WEAKENING_METHODS
from gpu_hicode.errors import InputError
from gpu_hicode.utils.validation import check_choice, check_integer, check_positive

METHODS = ("likelihood", "hicode")
MAX_LAYERS = 16


@dataclass(frozen=True)
class LayerOptions:
    """`find_layers` documents each. `layers` is None for "auto"."""

    layers: int | None
    method: str
    weaken: str
    base: BaseOption
    rounds: int | None
    resolution: float | None
    restarts: int
    communities: Any = None  # after validation: None, an int or a list with an item per layer
    min_community_size: int = 1

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("weaken", self.weaken, WEAKENING_METHODS)
        if not callable(self.base):
            check_choice("base, unless it is a function,", self.base, BASE_ALGORITHMS)
        checked: dict[str, Any] = {"restarts": check_integer("restarts", self.restarts, 1)}
        if self.layers is not None:
            name = "layers, unless it is 'auto',"
            checked["layers"] = check_integer(name, self.layers, 1, MAX_LAYERS)
        if self.rounds is not None:
            checked["rounds"] = check_integer("rounds", self.rounds, 0)
        if self.resolution is not None:
            checked["resolution"] = check_positive("resolution", self.resolution)
        checked["min_community_size"] = check_integer(
            "min_community_size", self.min_community_size, 1
        )
        vars(self).update(checked | self._check_communities())

    def _check_communities(self) -> dict[str, Any]:
        """Return the validated `communities`, and the layer count that a list implies."""
        value = self.communities
        if value is None:
            return {}
        if not isinstance(value, Iterable) or isinstance(value, str | bytes | Mapping | Set):
            return {"communities": check_integer("communities, unless it is a list,", value, 1)}
        name = "each item of communities, unless it is None,"
        counts = [None if count is None else check_integer(name, count, 1) for count in value]
        check_integer("the length of communities", len(counts), 1, MAX_LAYERS)
        if self.layers not in (None, len(counts)):
            raise InputError(
                f"communities has length {len(counts)}, but layers is {self.layers}; "
                "give a count for each layer, or omit layers"
            )
        return {"communities": counts, "layers": len(counts)}

    def list_community_counts(self, n_layers: int) -> list[int | None]:
        """Return the requested community count of each of `n_layers` layers."""
        is_list = isinstance(self.communities, list)
        return self.communities if is_list else [self.communities] * n_layers

    def to_json(self) -> dict[str, Any]:
        """The options as a result records them."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return values | {"layers": self.layers or "auto", "base": get_base_name(self.base)}
