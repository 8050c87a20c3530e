"""Early rejection of the additive model, while its layers are still being added."""

from gpu_hicode.algorithms.community.agreement import compute_dependence
from gpu_hicode.algorithms.layers.context import SearchContext
from gpu_hicode.algorithms.layers.diagnostics import compute_overdispersion, has_superadditive_rates
from gpu_hicode.algorithms.layers.model import LayerModelFit
from gpu_hicode.algorithms.parameters import (
    MAX_JOINT_LAYERS,
    MAX_OVERDISPERSION,
    MIN_REDUNDANT_AGREEMENT,
)


class ModelMismatchError(Exception):
    """The graph has more triangles, or denser intersections, than additive layers produce."""


class AssumptionMonitor:
    """Raises `ModelMismatchError` once further layers cannot be expected to repair the fit."""

    def __init__(self, context: SearchContext) -> None:
        self.context = context
        self._first_gain: float | None = None
        self._was_overdispersed = self._suspects_interaction = False

    def has_only_traces(self, fit: LayerModelFit) -> bool:
        """Return whether a large graph's layers began as traces and are still faint.

        A trace mixes several true layers, and so fails the diagnostics of a model that holds.
        """
        weak_gain = self.context.weak_gain
        first_gain = fit.gain if self._first_gain is None else self._first_gain
        is_faint = first_gain < weak_gain / 2 and fit.gain < 2 * weak_gain * len(fit.layers)
        return self.context.is_large and is_faint

    def check_proposal(self, fit: LayerModelFit, is_accepted: bool) -> None:
        """Check a fit whose last layer has just been detected.

        Errors in the labels can imitate an interaction. So if a large graph's groups are discrete,
        an accepted proposal is checked again once it has been improved.
        """
        context = self.context
        if self._first_gain is None:
            self._first_gain = fit.gain
        if len(fit.layers) > MAX_JOINT_LAYERS and not context.has_discrete_groups(fit):
            raise ModelMismatchError
        if self._has_interaction(fit):
            self._suspects_interaction = (
                is_accepted
                and context.is_large
                and 0 < compute_overdispersion(context.statistics, fit.layers) <= MAX_OVERDISPERSION
            )
            if not self._suspects_interaction:
                raise ModelMismatchError

    def check_count(self, fit: LayerModelFit) -> None:
        """Check the improved layers of a count that saves nats."""
        is_overdispersed = self.context.is_large and self._is_overdispersed(fit)
        # A layer that mixes true layers is overdispersed too, but the next count separates them.
        if is_overdispersed and self._was_overdispersed:
            raise ModelMismatchError
        if self._suspects_interaction and self._has_interaction(fit):
            raise ModelMismatchError
        self._was_overdispersed, self._suspects_interaction = is_overdispersed, False

    def _has_interaction(self, fit: LayerModelFit) -> bool:
        """Return whether triangles remain, and two layers multiply or describe one grouping."""
        return (
            len(fit.layers) > 1
            and not self.has_only_traces(fit)
            and not self.context.explains_triangles(fit)
            and (
                has_superadditive_rates(self.context.statistics, fit.layers)
                or compute_dependence(*fit.layers[-2:]) > MIN_REDUNDANT_AGREEMENT
            )
        )

    def _is_overdispersed(self, fit: LayerModelFit) -> bool:
        """Return whether some layers have few enough communities to be tested, and all fail."""
        context, is_tested = self.context, False
        for labels in fit.layers[len(context.known) :]:
            ratio = compute_overdispersion(context.statistics, [labels])
            if 0 < ratio <= MAX_OVERDISPERSION:
                return False
            is_tested |= ratio > 0
        return is_tested
