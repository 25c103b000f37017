"""The arms' posteriors as one flat batch, with the options of their comparison."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jeffreys.content.background import Background
from jeffreys.distributions import Distribution
from jeffreys.errors import AccuracyError, InputError, NoEstimateError
from jeffreys.kernels.best_arm import Ranking, rank_arms
from jeffreys.kernels.lift import lift_quantiles
from jeffreys.numerics.arrays import FloatArray, IntArray
from jeffreys.pipeline.roles import is_control
from jeffreys.text import Digits, Message, literature, tr
from jeffreys.text.suggestions import suggestion

ARM = tr("arm")
POSTERIOR_MEAN = tr("posterior mean")
_LARGEST_ERROR = 1e-6


@dataclass(frozen=True, eq=False)
class Arms:
    """`lift` is "relative", "absolute", or None for the one that suits the arms' range."""

    law: Distribution
    higher: bool
    lift: str | None
    level: float

    @cached_property
    def means(self) -> FloatArray:
        means = self.law.moments()[0]
        if not np.isfinite(means).all():
            raise NoEstimateError(
                tr(
                    "The posterior of an arm has no mean, so the expected loss does not exist. Add "
                    "data, or choose a prior with lighter tails.",
                )
            )
        return means

    @cached_property
    def relative(self) -> bool:
        return self.lift == "relative" if self.lift else bool(np.min(self.law.low) >= 0)

    def ranking(self, positions: IntArray, allowed: float = _LARGEST_ERROR) -> Ranking:
        """`positions` has a row for each experiment, which lists its arms."""
        found = rank_arms(self.law.take(positions), self.means[positions], higher=self.higher)
        if not np.all(found.probability_error <= allowed):
            raise AccuracyError(
                tr(
                    "The arms' probabilities came out with an error of {error:.1g}: their "
                    "posteriors are too concentrated to compare. Choose a less extreme prior.",
                    error=found.probability_error.max(),
                )
            )
        return found

    @np.errstate(divide="ignore", invalid="ignore")
    def lifts(self, controls: IntArray) -> FloatArray:
        """Rows of the lift and its interval's ends. An arm without a control has -1 for it."""
        found = np.full((controls.size, 3), np.nan)
        own = np.flatnonzero((controls >= 0) & (controls != np.arange(controls.size)))
        means, base = self.means[own], self.means[controls[own]]
        levels = (1 + self.level * np.array([-1, 1])) / 2
        ends = lift_quantiles(self.law, own, controls[own], levels, relative=self.relative)
        lift = means / base - 1 if self.relative else means - base
        found[own] = np.column_stack([np.where(np.isnan(ends[:, 0]), np.nan, lift), ends])
        return found

    def lift_columns(self) -> list[str]:
        name = "lift" if self.relative else "difference"
        return [name, f"{name}_low", f"{name}_high"]

    def lift_cells(self, lift: FloatArray) -> list[object]:
        """The lift and its interval as a table shows them."""
        scaled = lift * (100 if self.relative else 1)
        return [None if np.isnan(value) else Digits(value, 3) for value in scaled]

    def lift_header(self) -> list[Message]:
        tails = 50 * (1 + self.level * np.array([-1, 1]))
        name = tr("lift, %") if self.relative else tr("difference")
        return [name, *(Message("{p} %", p=tail) for tail in tails)]

    def background(self, known: Background) -> Background:
        methods = tr(
            "The arms were independent. An arm's expected loss is the posterior mean of its "
            "distance from the best arm's true value (Berger, 1985). It and the probability of "
            "being best were computed by quadrature. The lift compares an arm's posterior mean "
            "with the control's, and its credible interval is central.",
        )
        return known.extended(Background(methods=methods, references=[literature.BERGER_1985]))


def control_among(names: list[str], control: str | None) -> list[bool]:
    """Which of the names is that of the control. Without one, the first arm is the control."""
    if control is None:
        return list(map(is_control, names))
    if control not in names:
        raise InputError(
            tr(
                "There is no arm {name!r}. {suggestion}",
                name=control,
                suggestion=suggestion(control, names),
            )
        )
    return [name == control for name in names]


TOO_FEW = tr("A comparison needs two arms or more.")
