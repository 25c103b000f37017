"""The results of one test in many groups."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import narwhals as nw
import numpy as np
from narwhals.typing import IntoDataFrame
from numpy.typing import NDArray

from jeffreys.content.background import Background
from jeffreys.content.charts import MOST_ROWS, Plot, PlotMaker
from jeffreys.content.table import Table
from jeffreys.data.factors import label
from jeffreys.evidence import categories, wording
from jeffreys.evidence.plots import factors_plot, h1_title
from jeffreys.numerics.arrays import FloatArray, IntArray
from jeffreys.pipeline.analysis import AnyAnalysis, Names
from jeffreys.results import Result
from jeffreys.text import Message, Ratio, join, literature, tr
from jeffreys.text.code import Code
from jeffreys.workflows.answers import Answers
from jeffreys.workflows.discoveries import Discoveries

_MOST_ROWS = 20
_FDR = 0.05
_REFERENCES = (literature.SCOTT_BERGER_2006, literature.NEWTON_2004)

KeyTable: TypeAlias = nw.DataFrame[IntoDataFrame]
Columns: TypeAlias = Mapping[str, NDArray[np.generic]]


def beside_keys(keys: KeyTable, columns: Columns) -> dict[str, NDArray[np.generic]]:
    """The columns, renamed where one of the user's own has the same name."""
    named = {}
    for name, values in columns.items():
        while name in keys.columns:
            name += "_"
        named[name] = values
    return named


def frame_of(keys: KeyTable, columns: Columns) -> IntoDataFrame:
    """The keys and these columns, as a frame of the keys' library."""
    plain = {
        name: values.tolist() if values.dtype.kind in "OU" else np.ascontiguousarray(values)
        for name, values in columns.items()
    }
    answers = nw.from_dict(plain, backend=keys.implementation)
    frame: IntoDataFrame = nw.concat([keys, answers], how="horizontal").to_native()
    return frame


def plain_keys(keys: KeyTable) -> dict[str, object]:
    """The keys as numbers and text."""
    return {
        name: [key if isinstance(key, int | float) else label(key) for key in column]
        for name, column in keys.to_dict(as_series=False).items()
    }


@dataclass(frozen=True, eq=False, repr=False)
class Groups(Result):
    """One element for each row of `key_table`, a narwhals frame of the `by` columns."""

    analysis: AnyAnalysis
    names: Names
    key_table: KeyTable
    answers: Answers
    discoveries: Discoveries
    n_used: IntArray
    n_dropped: IntArray
    code: Code

    @property
    def log_bf10(self) -> FloatArray:
        """Each group's log Bayes factor; NaN where it has no answer."""
        return np.asarray(self.answers["log_bf10"])

    @cached_property
    def reasons(self) -> NDArray[np.object_]:
        """Why a group has no answer, in English; empty where it has one."""
        reasons = self.answers["reason"].tolist()
        english = {reason: str(reason or "") for reason in set(reasons)}
        return np.array([english[reason] for reason in reasons], object)

    @property
    def null_share(self) -> float:
        return self.discoveries.null_share

    @property
    def posterior_probability(self) -> FloatArray:
        return self.discoveries.posterior_probability

    @property
    def false_discovery_rate(self) -> FloatArray:
        return self.discoveries.false_discovery_rate

    @property
    def keys(self) -> dict[str, list[object]]:
        return dict(self.key_table.to_dict(as_series=False))

    def frame(self) -> IntoDataFrame:
        """One row for each group, in an eager frame of the library that summed the rows."""
        return frame_of(self.key_table, self._columns())

    def _columns(self) -> dict[str, NDArray[np.generic]]:
        size, answers = self.log_bf10.size, dict(self.answers)
        del answers["reason"]
        columns = answers | {
            "posterior_probability": self.posterior_probability,
            "false_discovery_rate": self.false_discovery_rate,
            "null_share": np.full(size, self.null_share),
            "n_used": self.n_used,
            "n_dropped": self.n_dropped,
            "h1": np.array([self.analysis.hypotheses(self.names)[0].render()] * size, object),
            "reason": self.reasons,
        }
        return beside_keys(self.key_table, columns)

    def records(self) -> Mapping[str, object]:
        return self.keys | self._columns()

    def fields(self) -> dict[str, object]:
        h1, h0 = self.analysis.hypotheses(self.names)
        return {
            "h1": h1,
            "h0": h0,
            "prior": self.analysis.prior_description(),
            "null_share": self.null_share,
            "null_share_sd": self.discoveries.null_share_sd,
            "groups": plain_keys(self.key_table) | self._columns(),
        }

    def title(self) -> Message:
        by = join(self.key_table.columns)
        return tr("{test}, by {by}", test=self.analysis.title(), by=by)

    def question(self) -> Message:
        return tr("Which groups show an effect?")

    def plots(self) -> Mapping[str, PlotMaker]:
        return {"factors": self._plot}

    def _plot(self) -> Plot:
        names = (join(map(label, key)) for key in self.key_table.head(MOST_ROWS).iter_rows())
        return factors_plot(self.log_bf10, names, h1_title(self.analysis.hypotheses(self.names)[0]))

    def interpretation(self) -> Message:
        h1, h0 = self.analysis.hypotheses(self.names)
        up, down = categories.count_moderate(self.log_bf10)
        spread = self.discoveries.null_share_sd
        share = tr("estimated at {a} ± {b}", a=self.null_share, b=spread)
        if not spread:
            share = tr("taken as {a}", a=self.null_share)
        return tr(
            "Of {size} groups with an answer, {up} give at least moderate evidence for H1 ({h1}), "
            "and {down} for H0 ({h0}). The share of true nulls is {share}. At a false discovery "
            "rate of {rate} %, the discoveries number {found}. Prior: {prior}.",
            size=int(np.sum(~np.isnan(self.log_bf10))),
            up=up,
            down=down,
            h1=h1,
            h0=h0,
            share=share,
            rate=100 * _FDR,
            found=int(np.sum(self.false_discovery_rate <= _FDR)),
            prior=self.analysis.prior_description(),
        )

    def tables(self) -> Sequence[Table]:
        size = self.log_bf10.size
        shown = np.arange(size) if size <= _MOST_ROWS else np.argsort(-self.log_bf10)[:_MOST_ROWS]
        rows = [
            (
                *map(label, key),
                int(self.n_used[i]),
                Ratio(self.log_bf10[i]),
                categories.verdict(self.log_bf10[i]),
                self.posterior_probability[i],
                self.false_discovery_rate[i],
            )
            for i, key in zip(shown, self.key_table[shown].iter_rows(), strict=True)
        ]
        header = (
            *self.key_table.columns,
            tr("rows"),
            Message("BF10"),
            wording.EVIDENCE,
            tr("P(H1 | table)"),
            "FDR",
        )
        tables = [
            Table(tr("Groups"), header, rows).head(
                _MOST_ROWS, total=size, largest=Message("BF10"), rest=None
            )
        ]
        if counts := Counter(filter(None, self.reasons)):
            messages = dict(zip(self.reasons, self.answers["reason"], strict=True))
            reasons = [(count, messages[english]) for english, count in counts.items()]
            tables.append(
                Table(tr("Groups without an answer"), (tr("groups"), tr("reason")), reasons)
            )
        return tables

    def background(self) -> Background:
        share = tr(
            "The share of true nulls had a uniform prior and was integrated out (Scott & Berger, "
            "2006)."
        )
        rate = tr(
            "Groups were taken as independent. The false discovery rate of a list is the mean "
            "posterior probability of H0 in it (Newton et al., 2004)."
        )
        estimated = [share] if self.discoveries.null_share_sd else []
        return Background(
            methods=join([self.analysis.methods(), *estimated, rate], " "),
            references=(*self.analysis.references, *_REFERENCES),
            code=self.code,
            n_used=int(self.n_used.sum()),
            n_dropped=int(self.n_dropped.sum()),
        )
