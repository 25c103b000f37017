"""The same question, answered again under weaker assumptions."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from jeffreys.content.background import Background
from jeffreys.content.charts import Plot, PlotMaker
from jeffreys.content.outline import Section
from jeffreys.content.scale import Headline, strength
from jeffreys.content.table import Table
from jeffreys.errors import InputError, JeffreysError, require_choice
from jeffreys.evidence import categories
from jeffreys.evidence.plots import factors_plot, h1_title
from jeffreys.evidence.wording import ERROR, EVIDENCE
from jeffreys.numerics.arrays import floats
from jeffreys.results import Result
from jeffreys.text import ErrorEstimate, Message, Ratio, join, tr
from jeffreys.text.option_names import follow_up
from jeffreys.text.typesetting import NotInDocuments

if TYPE_CHECKING:
    from jeffreys.evidence.factor import BayesFactor

# A factor that slips from 3.1 to 2.9 has crossed a label, but says nothing new.
_LEAST_CHANGE = math.log(1.5)
_TITLE = tr("Do the assumptions matter?")
_AS_GIVEN = tr("as analysed")


class Check(NamedTuple):
    """One weaker assumption, as an analysis declares it.

    Attributes
    ----------
    name, label
        Its key in the result, and its words, such as "unequal variances".
    run
        The Bayes factor of the same hypotheses. Where there is none, it raises the reason.
    quick
        Whether printing the result runs it too: it takes milliseconds, and loads nothing slow.
    """

    name: str
    label: Message
    run: Callable[[], "BayesFactor"]
    quick: bool = False


class Outcome(NamedTuple):
    """A check's Bayes factor, or the reason why it has none."""

    name: str
    label: Message
    factor: "BayesFactor | None"
    reason: Message | None = None

    @property
    def log_bf10(self) -> float:
        return math.nan if self.factor is None else float(self.factor.log_bf10)


def _outcome(check: Check) -> Outcome:
    try:
        return Outcome(check.name, check.label, check.run())
    except JeffreysError as error:
        return Outcome(check.name, check.label, None, error.message)


def conclusion_changes(before: float, after: float) -> bool:
    """Whether two log Bayes factors lead to different conclusions.

    They do if they differ in which hypothesis, if any, has at least moderate evidence, or if they
    lie two labels apart.
    """
    if not abs(before - after) >= _LEAST_CHANGE:
        return False
    one, other = (math.copysign(strength(value), value) for value in (before, after))
    return one != other and (one * other <= 0 or abs(one - other) >= 2)


@dataclass(frozen=True, eq=False, repr=False)
class Checks(Result):
    """A Bayes factor beside those of the same hypotheses under weaker assumptions.

    `checks[name]` is one check's own `BayesFactor`, with its posterior and its report.
    """

    original: Headline
    outcomes: Sequence[Outcome]
    source: Background

    @property
    def names(self) -> tuple[str, ...]:
        """The checks that apply."""
        return tuple(one.name for one in self.outcomes)

    @property
    def log_bf10(self) -> dict[str, float]:
        """Each check's log Bayes factor; NaN where it has no answer."""
        return {one.name: one.log_bf10 for one in self.outcomes}

    @property
    def changed(self) -> tuple[str, ...]:
        """The checks under which the conclusion changes."""
        before = self.original.log_bf10
        return tuple(o.name for o in self.outcomes if conclusion_changes(before, o.log_bf10))

    def __getitem__(self, name: str) -> "BayesFactor":
        require_choice("name", name, self.names)
        outcome = self.outcomes[self.names.index(name)]
        if outcome.factor is None:
            raise InputError(outcome.reason or categories.verdict(math.nan))
        return outcome.factor

    def title(self) -> Message:
        return _TITLE

    def interpretation(self) -> Message:
        if self.changed:
            return _change_sentence(self.original, self.outcomes)
        if answered := [one.label for one in self.outcomes if one.factor is not None]:
            return tr(
                "The conclusion stays much the same under weaker assumptions ({checks}).",
                checks=join(answered),
            )
        return tr("None of the checks has an answer.")

    def tables(self) -> Sequence[Table]:
        header = (tr("model"), Message("BF10"), ERROR, EVIDENCE, tr("conclusion"))
        rows: list[Sequence[object]]
        rows = [(_AS_GIVEN, *_cells(self.original.log_bf10, self.original.error), "")]
        for one in self.outcomes:
            if one.factor is None:
                rows.append((one.label, "", "", categories.verdict(math.nan), ""))
            else:
                changes = one.name in self.changed
                word = tr("changes") if changes else tr("holds")
                rows.append((one.label, *_cells(one.log_bf10, one.factor.error), word))
        reasons = [
            tr("No answer for {check}: {reason}", check=one.label, reason=one.reason)
            for one in self.outcomes
            if one.reason
        ]
        return [Table(_TITLE, header, rows, join(reasons, " ") if reasons else None)]

    def rows(self) -> list[dict[str, object]]:
        """One record for each check."""
        return [
            {
                "check": one.name,
                "log_bf10": one.log_bf10,
                "bf10": math.nan if one.factor is None else one.factor.bf10,
                "error": math.nan if one.factor is None else one.factor.error,
                "category": "" if one.factor is None else one.factor.category,
                "favours": "" if one.factor is None else one.factor.favours,
                "changed": one.name in self.changed,
                "reason": one.reason.render() if one.reason else "",
            }
            for one in self.outcomes
        ]

    def fields(self) -> dict[str, object]:
        return {"original_log_bf10": self.original.log_bf10, "checks": self.rows()}

    def records(self) -> Mapping[str, object]:
        rows = self.rows()
        return {key: [row[key] for row in rows] for key in rows[0]}

    def plots(self) -> Mapping[str, PlotMaker]:
        return {"factors": self._plot}

    def _plot(self) -> Plot:
        answered = [one for one in self.outcomes if one.factor is not None]
        values = floats([self.original.log_bf10, *(one.log_bf10 for one in answered)])
        names = [_AS_GIVEN, *(one.label for one in answered)]
        return factors_plot(values, names, h1_title(self.original.h1))

    def background(self) -> Background:
        """The methods and the references of the analysis and of each check."""
        parts = [self.source, *(o.factor.background() for o in self.outcomes if o.factor)]
        return replace(
            self.source.then("checks"),
            methods=join([part.methods for part in parts if part.methods], " "),
            references=[work for part in parts for work in part.references],
        )


def _cells(log_bf: float, error: float) -> tuple[object, object, Message]:
    return (
        Ratio(log_bf),
        "" if math.isnan(error) else ErrorEstimate(error),
        categories.verdict(log_bf),
    )


def _change_sentence(original: Headline, outcomes: Iterable[Outcome]) -> Message:
    changes = [
        Message(
            "{check}: BF10 = {bf}, {verdict}",
            check=one.label,
            bf=Ratio(one.log_bf10),
            verdict=categories.verdict(one.log_bf10),
        )
        for one in outcomes
        if conclusion_changes(original.log_bf10, one.log_bf10)
    ]
    return tr(
        "The conclusion changes under weaker assumptions ({changes}).", changes=join(changes, "; ")
    )


class Checkable(Result):
    """A result whose headline can be computed again under the checks that its analysis declares."""

    def declared_checks(self) -> Sequence[Check]:
        return ()

    def checks(self) -> Checks:
        """Answer the same question under each of the weaker assumptions that apply."""
        headline, declared = self.headline(), self.declared_checks()
        if headline is None or not declared:
            raise InputError(
                tr(
                    "This result has no checks. They need one test, not a batch, whose model has "
                    "assumptions that can be weakened."
                )
            )
        found = Checks(headline, [self._outcome(check) for check in declared], self.background())
        return found.with_notices(*self.origin.notices)

    def _outcome(self, check: Check) -> Outcome:
        """Each check runs once, however often the result is printed."""
        known: dict[str, Outcome] = vars(self).setdefault("_outcomes", {})
        if check.name not in known:
            known[check.name] = _outcome(check)
        return known[check.name]

    def caution(self) -> Message | None:
        quick = [self._outcome(check) for check in self.declared_checks() if check.quick]
        headline = self.headline() if quick else None
        if not headline or not any(
            conclusion_changes(headline.log_bf10, one.log_bf10) for one in quick
        ):
            return None
        return _change_sentence(headline, quick)

    def _answer(self) -> Message:
        advice = NotInDocuments(" {see}", see=tr("See {checks}.", checks=follow_up("checks")))
        return join([super()._answer(), advice if self.caution() else ""], "")

    def checks_sections(self) -> list[Section]:
        """The report's section, where any check applies."""
        if not self.declared_checks():
            return []
        found = self.checks()
        shown = any(table.title is _TITLE for table in self.all_tables())
        return (
            [] if shown else [Section("checks", _TITLE, [found.interpretation(), *found.tables()])]
        )
