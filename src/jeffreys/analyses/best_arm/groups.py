"""The best arm of each of many experiments."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from narwhals.typing import IntoDataFrame
from numpy.typing import NDArray

from jeffreys.analyses.best_arm.arms import TOO_FEW, Arms, control_among
from jeffreys.analyses.best_arm.result import QUESTION, TITLE
from jeffreys.analyses.best_arm.totals import Summed, Totals
from jeffreys.content.background import Background
from jeffreys.content.charts import MOST_ROWS, Bars, Plot, PlotMaker, first_of
from jeffreys.content.table import Table
from jeffreys.data.factors import label
from jeffreys.data.frames import select_columns
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import IntArray
from jeffreys.posteriors.decision import P_BEST, PROBABILITY_BEST, chance
from jeffreys.posteriors.estimate_plots import EXPECTED_LOSS
from jeffreys.results import Result
from jeffreys.text import Message, join, tr
from jeffreys.workflows.aggregation import find_keys
from jeffreys.workflows.groups import KeyTable, beside_keys, frame_of, plain_keys

_CLEAR = 0.95


class ArmsByGroup(Result):
    """One row for each arm of each experiment. `frame()` has them in the data's own library."""

    def __init__(
        self,
        summed: Summed[KeyTable],
        arms_of: Callable[[Totals], Arms],
        control: str | None,
        background: Background,
    ) -> None:
        """The last of the key columns names the arm, and the others the experiment."""
        self._table, self._background = summed.keys, background
        *self._by, group = self._table.columns
        experiment = find_keys(select_columns(self._table, self._by)).codes
        self._reasons = _reasons(summed.totals, experiment)
        valid = np.flatnonzero(np.equal(self._reasons, np.array(None)))
        if not valid.size:
            raise InputError(self._reasons[0])
        self._arms = arms = arms_of(summed.totals.take(valid))
        _, starts, sizes = np.unique(experiment[valid], return_index=True, return_counts=True)
        self._count = int(experiment.max()) + 1

        numbers = np.full((7, experiment.size), np.nan)
        self._best = np.zeros(experiment.size, bool)
        for size in np.unique(sizes):
            positions = starts[sizes == size, None] + np.arange(size)
            found, rows = arms.ranking(positions), valid[positions]
            errors = found.probability_error[:, None]
            numbers[1:4, rows] = np.broadcast_arrays(
                found.probability_best, found.expected_loss, errors
            )
            self._best[rows[np.arange(len(rows)), found.expected_loss.argmin(axis=1)]] = True
        names = find_keys(select_columns(self._table, [group]))
        labels = [label(name) or "" for name in names.table[group].to_list()]
        is_control = np.array(control_among(labels, control))[names.codes][valid]
        controls = np.maximum.reduceat(np.where(is_control, np.arange(valid.size), -1), starts)
        controls = np.where((controls < 0) & (control is None), starts, controls).repeat(sizes)
        numbers[0, valid], numbers[4:, valid] = arms.means, arms.lifts(controls).T
        self._control = np.isin(np.arange(experiment.size), valid[controls[controls >= 0]])
        keys = ("mean", "probability_best", "expected_loss", "probability_error")
        self._numbers = dict(zip((*keys, *arms.lift_columns()), numbers, strict=True))
        self._n_used = summed.n_used

    def _columns(self) -> dict[str, NDArray[np.generic]]:
        english = {reason: str(reason or "") for reason in set(self._reasons.tolist())}
        reasons = np.array([english[reason] for reason in self._reasons.tolist()], object)
        columns = {"best": self._best, "control": self._control, **self._numbers}
        return beside_keys(self._table, columns | {"n_used": self._n_used, "reason": reasons})

    def frame(self) -> IntoDataFrame:
        """The rows, in an eager frame of the library that summed the data."""
        return frame_of(self._table, self._columns())

    def records(self) -> Mapping[str, object]:
        return {**self._table.to_dict(as_series=False), **self._columns()}

    def fields(self) -> dict[str, object]:
        return {"arms": plain_keys(self._table) | self._columns()}

    def title(self) -> Message:
        return tr("{test}, by {by}", test=TITLE, by=join(self._by))

    def question(self) -> Message:
        return QUESTION

    def interpretation(self) -> Message:
        clear = self._best & (self._numbers["probability_best"] >= _CLEAR)
        return tr(
            "Of {count} experiments, {answered} have an answer. In {clear} of them, one arm is the "
            "best with a probability of {p} or more; in {beaten}, that arm is not the control.",
            count=self._count,
            answered=int(self._best.sum()),
            clear=int(clear.sum()),
            p=_CLEAR,
            beaten=int(np.sum(clear & ~self._control)),
        )

    def _leaders(self) -> list[tuple[int, list[str | None]]]:
        """The row and the labels of each of the first experiments' best arm."""
        rows = np.flatnonzero(self._best)[:MOST_ROWS]
        keys = (list(map(label, key)) for key in self._table[rows].iter_rows())
        return list(zip(rows.tolist(), keys, strict=True))

    def tables(self) -> Sequence[Table]:
        _, probability, loss, _, *lifts = self._numbers.values()
        rows = [
            [
                *key,
                chance(probability[i]),
                loss[i],
                *self._arms.lift_cells(np.array([x[i] for x in lifts])),
            ]
            for i, key in self._leaders()
        ]
        header = [*self._table.columns, P_BEST, EXPECTED_LOSS, *self._arms.lift_header()]
        title = tr("The best arm of each experiment")
        tables = [Table(title, header, rows).head(MOST_ROWS, total=int(self._best.sum()))]
        if reasons := Counter(filter(None, self._reasons.tolist())):
            title = tr("Arms without an answer")
            tables.append(
                Table(title, [tr("Arms"), tr("reason")], [r[::-1] for r in reasons.items()])
            )
        return tables

    def plots(self) -> Mapping[str, PlotMaker]:
        return {"arms": self._plot}

    def _plot(self) -> Plot:
        rows, keys = zip(*self._leaders(), strict=True)
        chances = self._numbers["probability_best"][list(rows)]
        chart = Bars(
            list(map(join, keys)),
            chances,
            list(map(chance, chances)),
            x_label=PROBABILITY_BEST,
            title=first_of(len(rows), int(self._best.sum())),
        )
        caption = tr(
            "For each experiment, the arm of least expected loss, and its probability of being "
            "the best.",
        )
        return Plot(caption, chart)

    def background(self) -> Background:
        return self._arms.background(self._background)


def _reasons(totals: Totals, experiment: IntArray) -> NDArray[np.object_]:
    """For each arm, why its experiment has no answer; or None."""
    reasons = np.full(experiment.max() + 1, None)
    for invalid, reason in reversed(list(totals.invalid_arms())):
        reasons[experiment[invalid]] = reason
    reasons[np.bincount(experiment) < 2] = TOO_FEW
    return reasons[experiment]
