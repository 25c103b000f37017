"""The choice among the arms of one experiment."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from jeffreys.analyses.best_arm.arms import ARM, POSTERIOR_MEAN, Arms, control_among
from jeffreys.analyses.best_arm.information import valuation
from jeffreys.analyses.best_arm.totals import Totals
from jeffreys.content.background import Background
from jeffreys.content.charts import MOST_ROWS, Intervals, Panels, Plot, PlotMaker
from jeffreys.content.intervals import central_probabilities
from jeffreys.content.table import Table
from jeffreys.distributions.base import parameter_value
from jeffreys.numerics.arrays import FloatArray, Seed
from jeffreys.posteriors.action_risks import Risks
from jeffreys.posteriors.decision import P_BEST, Decision, chance
from jeffreys.posteriors.estimate_plots import EXPECTED_LOSS
from jeffreys.posteriors.information import Law, Valuation
from jeffreys.text import Message, join, tr

TITLE = tr("Best arm (A/B/n test)")
QUESTION = tr(
    "Which of several arms is the best, and what could choosing it lose?",
)


class ArmDecision(Decision):
    """A `Decision` whose actions are the arms. Each loses its distance from the best true value.

    Attributes
    ----------
    mean
        Each arm's posterior mean.
    control, relative
        The arm that the others are compared with, and whether that is as a ratio less one.
    lift, lift_interval
        For each other arm, the lift of its posterior mean, and the lift's credible interval.
    """

    def __init__(
        self,
        names: Sequence[str],
        arms: Arms,
        control: str | None,
        background: Background,
        *,
        totals: Totals | None = None,
        further: str | None = None,
        sampling_error: float = 0.0,
    ) -> None:
        """`further` is the outcome of more data. `sampling_error` is that of sampled posteriors."""
        self._arms, self._background, self._totals, self._further = (
            arms,
            background,
            totals,
            further,
        )
        self._control = int(np.argmax(control_among(list(map(str, names)), control)))
        self.control = names[self._control]
        found = arms.ranking(np.arange(len(names))[None], max(1e-6, sampling_error))
        probability, loss, probability_error, loss_error = (part[0] for part in found)
        if sampling_error:
            probability_error += sampling_error / 2
            loss_error += (
                sampling_error * np.ptp(arms.law.quantile(np.array([[0.16], [0.84]])), 0).max()
            )
        risks = Risks(loss, probability, loss.min(), loss_error, probability_error)
        super().__init__(names, risks, "monte-carlo" if sampling_error else "quadrature")
        self.mean: dict[str, float] = dict(zip(names, arms.means.tolist(), strict=True))

    @property
    def relative(self) -> bool:
        return self._arms.relative

    @cached_property
    def _lifts(self) -> dict[str, FloatArray]:
        lifts = self._arms.lifts(np.full(len(self.actions), self._control))
        return dict(zip(self.actions, lifts, strict=True))

    @property
    def lift(self) -> dict[str, float]:
        return {arm: float(row[0]) for arm, row in self._lifts.items() if arm != self.control}

    @property
    def lift_interval(self) -> dict[str, tuple[float, float]]:
        return {arm: (float(self._lifts[arm][1]), float(self._lifts[arm][2])) for arm in self.lift}

    def _valuation(self, law: Law | None, sd: float | None, rng: Seed) -> Valuation:
        return valuation(self._arms, self._further if law is None and sd is None else None)

    def title(self) -> Message:
        return TITLE

    def question(self) -> Message:
        return QUESTION

    def interpretation(self) -> Message:
        best, second = self._ranked(2)
        found = tr(
            "Of {count} arms, “{best}” has the least expected loss, {loss}. Its probability of "
            "having the {side} true value is {p}.",
            count=len(self.actions),
            best=best,
            loss=self.expected_loss[best],
            side=tr("highest") if self._arms.higher else tr("lowest"),
            p=chance(self.probability_best[best]),
        )
        arm = second if best == self.control else best
        lift, low, high = self._arms.lift_cells(self._lifts[arm])
        if lift is None:
            return found
        unit = Message("{x} %") if self.relative else Message("{x}")
        lift, low, high = (Message(unit.template, x=x) for x in (lift, low, high))
        compared = tr(
            "“{arm}” differs from the control “{control}” by {lift} ({level} % credible interval "
            "{low} to {high}).",
            arm=arm,
            control=self.control,
            lift=lift,
            level=100 * self._arms.level,
            low=low,
            high=high,
        )
        return join([found, compared], " ")

    def tables(self) -> Sequence[Table]:
        shown, size = self._shown(), len(self.actions)
        rows = [
            [
                str(arm),
                self.mean[arm],
                chance(self.probability_best[arm]),
                self.expected_loss[arm],
                *self._arms.lift_cells(self._lifts[arm]),
            ]
            for arm in shown
        ]
        header = [ARM, POSTERIOR_MEAN, P_BEST, EXPECTED_LOSS, *self._arms.lift_header()]
        notes = [tr("The control is “{arm}”.", arm=self.control)]
        if np.isnan(list(self.lift.values())).any():
            notes.append(
                tr(
                    "It may be zero or negative, so there is no relative lift.",
                )
            )
        table = Table(tr("Arms"), header, rows, join(notes, " "))
        tables = [
            table.head(MOST_ROWS, total=size, largest=POSTERIOR_MEAN if self._arms.higher else None)
        ]
        if self._totals:
            columns = self._totals.take(
                np.array([self.actions.index(arm) for arm in shown])
            ).statistics
            totals = [
                [arm, *map(parameter_value, row)] for arm, *row in zip(shown, *columns, strict=True)
            ]
            tables.append(Table(tr("Data"), [ARM, *self._totals.headings()], totals))
        return [*tables, self._accuracy_table()]

    def fields(self) -> dict[str, object]:
        names = ("mean", "control", "relative", "lift", "lift_interval")
        return super().fields() | {name: getattr(self, name) for name in names}

    def records(self) -> Mapping[str, object]:
        lifts = np.array(list(self._lifts.values())).T
        return {
            "arm": self.actions,
            "best": [arm == self.best for arm in self.actions],
            "mean": self._arms.means,
            "probability_best": self._risks.probability_best,
            "expected_loss": self._risks.expected_loss,
            **dict(zip(self._arms.lift_columns(), lifts, strict=True)),
        }

    def plots(self) -> Mapping[str, PlotMaker]:
        return {"arms": self._plot}

    def _plot(self) -> Plot:
        shown, level = self._shown(12), self._arms.level
        law = self._arms.law.take(np.array([self.actions.index(arm) for arm in shown]))
        bounds = law.quantile(np.asarray(central_probabilities(level))[:, None]).T
        x_label = tr("median and {p} % interval", p=100 * level)
        caption = tr(
            "From the top: each arm's true value, its expected loss, and its probability of being "
            "the best.",
        )
        intervals = Intervals(list(map(str, shown)), bounds, x_label=x_label)
        return Plot(caption, Panels([intervals, *self._bars()]))

    def background(self) -> Background:
        return self._arms.background(self._background)
