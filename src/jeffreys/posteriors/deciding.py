"""`decide`: a choice among named actions under one posterior."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np

from jeffreys.content.background import Background
from jeffreys.content.charts import (
    MOST_ROWS,
    Curves,
    Line,
    LineStyle,
    Panels,
    Plot,
    PlotMaker,
    Rule,
)
from jeffreys.content.table import Table
from jeffreys.numerics.arrays import Seed
from jeffreys.posteriors import summaries
from jeffreys.posteriors.action_losses import ActionLoss, bind_losses, losses_at_draws
from jeffreys.posteriors.action_risks import ScalarLosses, risks_under
from jeffreys.posteriors.base import Posterior
from jeffreys.posteriors.decision import P_BEST, Decision, chance
from jeffreys.posteriors.estimate_plots import ACTION, EXPECTED_LOSS, LOSS, parameter_grid
from jeffreys.posteriors.information import Law, Valuation
from jeffreys.posteriors.plots import density_chart
from jeffreys.posteriors.sample_information import require_single, valuation, value_for_actions
from jeffreys.text import Message, join, literature, tr

DECIDING = Background(
    methods=tr(
        "The chosen action minimises the posterior mean of the loss (Berger, 1985). The value "
        "of perfect information is that mean less the posterior mean of the least loss (Raiffa "
        "& Schlaifer, 1961).",
    ),
    references=[literature.BERGER_1985, literature.RAIFFA_SCHLAIFER_1961],
)
_STYLES: tuple[LineStyle, ...] = ("solid", "dashed", "thin", "dotted", "faint")
_MOST_TURNS = 6


class PosteriorDecision(Decision):
    """`turning_points` are the values of the parameter from which on another action is best.

    `best_by_range` has the best action below, between and above them. Both are empty unless the
    losses depend on one number.
    """

    def __init__(self, post: Posterior, losses: Mapping[str, ActionLoss]) -> None:
        self.posterior, self._losses = post, bind_losses(losses, post.names)
        self._given = dict(losses)
        used = {
            n for loss in self._losses.values() if not isinstance(loss, float) for n in loss.names
        }
        self._one = post[min(used, default=post.names[0])] if len(used) <= 1 else None
        self._scalar = None
        if self._one is not None and not self._one.law.shape:
            self._scalar = ScalarLosses(self._losses, self._one.law)
        risks, method = risks_under(self._one or post, self._losses, self._scalar)
        super().__init__(list(self._losses), risks, method)
        values, actions = self._scalar.turns if self._scalar else (np.empty(0), np.empty(0, int))
        self.turning_points: list[float] = values.tolist()
        self.best_by_range = [self.actions[index] for index in actions]

    def _valuation(self, law: Law | None, sd: float | None, rng: Seed) -> Valuation:
        require_single(not self._best.ndim)
        exact = partial(value_for_actions, self._scalar, int(self._best)) if self._scalar else None
        losses = partial(losses_at_draws, self._losses)
        return valuation(self.posterior, exact, losses, law, sd, rng)

    def title(self) -> Message:
        return tr("Decision")

    def question(self) -> Message:
        return tr(
            "Which action has the least expected loss?",
        )

    def interpretation(self) -> Message:
        if self._best.ndim:
            counts = (
                Message("{a}: {n}", a=action, n=int(np.sum(self.best == action)))
                for action in self.actions
            )
            return tr(
                "Each action has the least expected loss in so many of the {n} problems: {counts}.",
                n=self._best.size,
                counts=join(counts, "; "),
            )
        best, second = self._ranked(2)
        found = tr(
            "The action “{best}” has the least expected loss, {loss} against {other} for "
            "“{second}”. Its probability of being the best is {p}.",
            best=best,
            loss=self.expected_loss[best],
            other=self.expected_loss[second],
            second=second,
            p=chance(self.probability_best[best]),
        )
        information = tr(
            "Perfect information would lower the expected loss by {value}.",
            value=self.value_of_information,
        )
        return join([found, *self._turns(), information], " ")

    def _turns(self) -> list[Message]:
        if self._one is None or not 0 < len(self.turning_points) <= _MOST_TURNS:
            return []
        name, actions = summaries.label(self.posterior, self._one.name), self.best_by_range
        return [
            tr(
                "At {name} = {value}, the best action turns from “{below}” to “{above}”.",
                name=name,
                value=value,
                below=below,
                above=above,
            )
            for value, below, above in zip(self.turning_points, actions, actions[1:], strict=False)
        ]

    def tables(self) -> Sequence[Table]:
        header: list[object] = [ACTION, EXPECTED_LOSS, P_BEST]
        title = tr("Actions")
        rows: list[list[object]]
        if self._best.ndim:
            rows = [
                [
                    summaries.subscript(index),
                    action,
                    loss[index],
                    self.probability_best[action][index],
                ]
                for index in islice(np.ndindex(self._best.shape), MOST_ROWS)
                for action, loss in self.expected_loss.items()
            ]
            size = self._best.size * len(self.actions)
            return [Table(title, ["", *header], rows).head(MOST_ROWS, total=size)]
        rows = [
            [str(action), self.expected_loss[action], self.probability_best[action]]
            for action in self._shown()
        ]
        if all(isinstance(loss, str | int | float) for loss in self._given.values()):
            header.insert(1, LOSS)
            for row, action in zip(rows, self._shown(), strict=True):
                row.insert(1, self._given[action])
        actions = Table(title, header, rows).head(MOST_ROWS, total=len(self.actions))
        return [actions, self._accuracy_table()]

    def fields(self) -> dict[str, object]:
        turns = {"turning_points": self.turning_points, "best_by_range": self.best_by_range}
        return super().fields() | turns

    def records(self) -> Mapping[str, object]:
        shape = self._best.shape
        index = [summaries.subscript(i) for _ in self.actions for i in np.ndindex(shape)]
        return ({"element": index} if shape else {}) | {
            "action": [action for action in self.actions for _ in range(self._best.size)],
            "expected_loss": self._risks.expected_loss.ravel(),
            "probability_best": self._risks.probability_best.ravel(),
        }

    def plots(self) -> Mapping[str, PlotMaker]:
        return {} if self._best.ndim else {"decision": self._plot}

    def _plot(self, *, level: float = 0.95) -> Plot:
        if self._one is None or self._scalar is None:
            caption = tr(
                "Each action's expected loss, and its probability of being the best.",
            )
            return Plot(caption, Panels(self._bars()))
        name = summaries.label(self.posterior, self._one.name)
        density = density_chart(self._one, name, level)
        theta = parameter_grid(self._one.law, density.span)
        losses = dict(zip(self.actions, self._scalar(theta), strict=True))
        lines = [
            Line(theta, losses[action], str(action), style)
            for action, style in zip(self._ranked(len(_STYLES)), _STYLES, strict=False)
        ]
        turns = [x for x in self.turning_points if theta[0] <= x <= theta[-1]][:_MOST_TURNS]
        rules = [Rule(x, None, "faint", vertical=True) for x in turns]
        curves = Curves([*lines, *rules], x_label=tr("true {p}", p=name), y_label=LOSS)
        caption = tr(
            "From the top: each action's loss, with a vertical line where the best action turns; "
            "the posterior of {name}; and the expected losses.",
            name=name,
        )
        return Plot(caption, Panels([curves, density, self._bars()[0]]))

    def background(self) -> Background:
        return self.posterior.background().then("decide", self._given).extended(DECIDING)
