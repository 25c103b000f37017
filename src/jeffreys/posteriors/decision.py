"""A choice among named actions, as a result."""

from collections.abc import Sequence

import numpy as np

from jeffreys.content.charts import MOST_ROWS, Bars, Chart
from jeffreys.content.table import Table
from jeffreys.numerics.one_or_many import Numbers, Words, as_numbers, as_words
from jeffreys.posteriors.action_risks import Risks
from jeffreys.posteriors.estimate_plots import EXPECTED_LOSS
from jeffreys.posteriors.information import PERFECT_INFORMATION, Improvable
from jeffreys.posteriors.methods import METHODS
from jeffreys.text import Digits, ErrorEstimate, Message, below_certainty, tr

PROBABILITY_BEST = tr("probability of being best")
P_BEST = tr("P(best)")


class Decision(Improvable):
    """The action of least expected loss, beside its rivals. For a batch, each member is an array.

    Attributes
    ----------
    best
        The action of least expected loss; the first, if several are as good.
    expected_loss, probability_best
        Dicts by action. The second is the probability that no other action loses less. Actions
        that lose the same share it.
    value_of_information
        What knowing the parameters would save: the expected value of perfect information (EVPI).
    error, probability_error
        The largest numerical error of a loss, and of a probability. They are standard errors where
        `method` is "monte-carlo".
    """

    def __init__(self, actions: Sequence[str], risks: Risks, method: str) -> None:
        self.actions, self.method, self._risks = tuple(actions), method, risks
        self._best = risks.expected_loss.argmin(axis=0)
        names = np.fromiter([*self.actions, None], object)
        self.best: Words = as_words(
            names[np.where(np.isnan(risks.expected_loss[0]), -1, self._best)[None]].reshape(
                self._best.shape
            )
        )
        self.expected_loss: dict[str, Numbers] = dict(
            zip(actions, map(as_numbers, risks.expected_loss), strict=True)
        )
        self.probability_best: dict[str, Numbers] = dict(
            zip(actions, map(as_numbers, risks.probability_best), strict=True)
        )
        self.value_of_information = as_numbers(risks.value_of_information)
        self.error = as_numbers(risks.loss_error)
        self.probability_error = as_numbers(risks.probability_error)

    def _perfect_information(self) -> float:
        return self.value_of_information

    def _ranked(self, count: int) -> list[str]:
        """So many of the best actions, the best first."""
        order = np.argsort(self._risks.expected_loss, kind="stable")[:count]
        return [self.actions[index] for index in order]

    def _shown(self, count: int = MOST_ROWS) -> list[str]:
        """The actions in their own order or, if they are too many, the best of them."""
        return list(self.actions) if len(self.actions) <= count else self._ranked(count)

    def _accuracy_table(self, *rows: tuple[Message, object]) -> Table:
        error = ErrorEstimate(self.error, of=self.expected_loss[self.best])
        chance = ErrorEstimate(self.probability_error, of=self.probability_best[self.best])
        known = [
            (PERFECT_INFORMATION, self.value_of_information),
            (tr("method"), METHODS[self.method]),
            (tr("error of a loss"), error),
            (tr("error of a probability"), chance),
        ]
        return Table(tr("Information"), (), [*rows, *known])

    def _bars(self) -> list[Chart]:
        shown = self._shown(12)
        names, sides = list(map(str, shown)), np.array([float(one == self.best) for one in shown])
        losses = np.array([self.expected_loss[action] for action in shown])
        chances = np.array([self.probability_best[action] for action in shown])
        return [
            Bars(names, losses, losses.tolist(), sides, x_label=EXPECTED_LOSS),
            Bars(names, chances, list(map(chance, chances)), sides, x_label=PROBABILITY_BEST),
        ]

    def fields(self) -> dict[str, object]:
        names = ("best", "expected_loss", "probability_best", "value_of_information")
        return {
            name: getattr(self, name) for name in (*names, "error", "probability_error", "method")
        }


def chance(probability: float) -> Message | Digits:
    """Rounding must not turn a probability into a certainty."""
    return below_certainty(probability, 3) if probability >= 0.001 else Message("< {p}", p=0.001)
