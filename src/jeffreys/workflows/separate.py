"""The results of one analysis that was run separately for each outcome, or each group of rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from jeffreys.content.background import Background
from jeffreys.content.charts import MOST_ROWS, Plot, PlotMaker
from jeffreys.content.outline import Block, Section
from jeffreys.content.table import Table
from jeffreys.evidence import categories, wording
from jeffreys.evidence.comparison import Comparison
from jeffreys.evidence.comparison_wording import effects_table, model_probability
from jeffreys.evidence.factor import BayesFactor
from jeffreys.evidence.plots import factors_plot
from jeffreys.results import Result
from jeffreys.text import Message, Ratio, join, tr

_MOST_TABLE_ROWS = 60
_MOST_NAMED = 6  # The parts that one sentence names.


class Part(NamedTuple):
    """One analysis, or else the `reason` why it has no answer.

    `outcome` is None where there is only one. `group` gives the level of each column that splits
    the rows.
    """

    outcome: str | None
    group: Mapping[str, str]
    result: BayesFactor | Comparison | None
    reason: Message | None = None

    @property
    def keys(self) -> list[str]:
        return [*([] if self.outcome is None else [self.outcome]), *self.group.values()]

    @property
    def name(self) -> str:
        levels = (f"{column} = {level}" for column, level in self.group.items())
        return ", ".join([*([] if self.outcome is None else [self.outcome]), *levels])

    def says(self, message: Message) -> Message:
        return Message("{name}: {message}", name=self.name, message=message)


@dataclass(frozen=True, eq=False, repr=False)
class SeparateAnalyses(Result):
    """One analysis for each group or outcome. `parts` holds them; at least one has an answer."""

    parts: Sequence[Part]

    def _answered(self) -> list[tuple[Part, BayesFactor | Comparison]]:
        return [(part, part.result) for part in self.parts if part.result is not None]

    def _factors(self) -> list[tuple[Part, BayesFactor]]:
        return [(part, one) for part, one in self._answered() if isinstance(one, BayesFactor)]

    def _comparisons(self) -> list[tuple[Part, Comparison]]:
        return [(part, one) for part, one in self._answered() if isinstance(one, Comparison)]

    def _key_names(self) -> list[object]:
        first = self.parts[0]
        return [*([] if first.outcome is None else [tr("outcome")]), *first.group]

    def title(self) -> Message:
        test, by = self._answered()[0][1].title(), self.parts[0].group
        if self._comparisons() and self.parts[0].outcome is not None:
            test = tr("Model comparisons for several outcomes")
        return tr("{test}, by {by}", test=test, by=join(by)) if by else test

    def question(self) -> Message:
        return tr("Where do the data show an effect?")

    def interpretation(self) -> Message:
        sentences = [*self._factor_sentences(), *self._comparison_sentences()]
        if failed := len(self.parts) - len(self._answered()):
            sentences.append(tr("Analyses without an answer: {count}.", count=failed))
        return join(sentences, " ")

    def _factor_sentences(self) -> Iterator[Message]:
        if not (factors := self._factors()):
            return
        up, down = categories.count_moderate(np.array([one.log_bf10 for _, one in factors]))
        yield tr(
            "Of {size} separate tests, the evidence is at least moderate for H1 in {up}, and for "
            "H0 in {down}.",
            size=len(factors),
            up=up,
            down=down,
        )
        for part, one in factors if len(factors) <= _MOST_NAMED else ():
            yield part.says(Message("BF10 = {bf}.", bf=Ratio(float(one.log_bf10))))
        yield wording.prior_sentence(factors[0][1].pair.prior())

    def _comparison_sentences(self) -> Iterator[Message]:
        if not (comparisons := self._comparisons()):
            return
        yield tr("The models were compared in {size} separate analyses.", size=len(comparisons))
        for part, one in comparisons if len(comparisons) <= _MOST_NAMED else ():
            yield tr(
                "For {name}, “{best}” is the most probable ({probability}).",
                name=part.name,
                best=_best(one),
                probability=model_probability(one.probability(one.best)),
            )
        yield wording.prior_sentence(comparisons[0][1].family.prior())

    def caution(self) -> Message | None:
        cautions = [part.says(c) for part, one in self._answered() if (c := one.caution())]
        return join(cautions[:_MOST_NAMED], " ") if cautions else None

    def tables(self) -> Sequence[Table]:
        keys, tables = self._key_names(), []
        if factors := self._factors():
            header = [*keys, Message("H1"), tr("rows"), Message("BF10"), wording.EVIDENCE]
            rows = [_factor_row(part, one) for part, one in factors]
            tables.append(Table(tr("Bayes factors"), header, rows))
        if comparisons := self._comparisons():
            header = [*keys, tr("rows"), tr("model"), tr("P(M | data)"), Message("BF10")]
            rows = [
                [
                    *part.keys,
                    one.n_used,
                    _best(one),
                    one.probability(one.best),
                    Ratio(one.log_bf(one.best)),
                ]
                for part, one in comparisons
            ]
            tables.append(Table(tr("Most probable models"), header, rows))
            effects = [(p, effects_table(one.family, one.effect_rows())) for p, one in comparisons]
            tables += self._stacked(effects)
        if reasons := [[*part.keys, part.reason] for part in self.parts if part.reason]:
            title = tr("Analyses without an answer")
            tables.append(Table(title, [*keys, tr("reason")], reasons))
        follow_ups = [
            replace(table, title=part.says(table.title))
            for part, one in self._answered()
            for more in one.supplements
            for table in more.tables
        ]
        return [*(table.head(_MOST_TABLE_ROWS) for table in tables), *follow_ups]

    def _stacked(self, tables: Sequence[tuple[Part, Table]]) -> list[Table]:
        """The parts' tables as one for each header, with the parts' keys in front."""
        by_header: dict[str, Table] = {}
        for part, table in tables:
            empty = Table(table.title, [*self._key_names(), *table.header], [])
            so_far = by_header.get(header := str(join(table.header)), empty)
            rows = [*so_far.rows, *([*part.keys, *row] for row in table.rows)]
            by_header[header] = replace(so_far, rows=rows)
        return list(by_header.values())

    def plots(self) -> Mapping[str, PlotMaker]:
        return {"factors": self._plot}

    def _plot(self) -> Plot:
        bars = [(part.name, float(one.log_bf10)) for part, one in self._factors()]
        title = self.title()
        if comparisons := self._comparisons():
            title = tr("H1: the term is in the model")
            bars += [
                (f"{term} ({part.name})", one.log_inclusion_bf(term))
                for term in dict.fromkeys(term for _, one in comparisons for term in one.terms)
                for part, one in comparisons
                if term in one.terms
            ]
        return factors_plot(np.array([log for _, log in bars]), [name for name, _ in bars], title)

    def _shared_methods(self) -> Message | None:
        methods = [one.background().methods for _, one in self._answered()]
        return methods[0] if len(set(map(str, methods))) == 1 else None

    def further_sections(self) -> Sequence[Section]:
        sections, shared = [], self._shared_methods()
        for index, (part, one) in enumerate(self._answered()[:MOST_ROWS], 1):
            own = None if shared else one.background().methods
            blocks: list[Block] = [one.interpretation(), *one.tables(), *([own] if own else [])]
            sections.append(Section(f"part-{index}", Message("{name}", name=part.name), blocks))
        return sections

    def background(self) -> Background:
        separately = tr(
            "Each analysis was run on its own, with the rows that are complete for it, and no "
            "Bayes factor is adjusted for their number. That two of them differ is no test of a "
            "difference between them."
        )
        works = (work for _, one in self._answered() for work in one.background().references)
        return Background(
            methods=join(filter(None, [self._shared_methods(), separately]), " "),
            references=list(dict.fromkeys(works)),
        )

    def fields(self) -> dict[str, object]:
        return {
            "analyses": [
                {
                    "outcome": part.outcome,
                    "group": part.group,
                    "result": part.result and part.result.to_dict(),
                    "reason": part.reason,
                }
                for part in self.parts
            ]
        }

    def records(self) -> Mapping[str, object]:
        """A row for each test, or for each term of each comparison."""
        rows = [(part, row) for part in self.parts for row in _records(part)]
        keys = list(map(str, self._key_names()))
        columns: dict[str, object] = {}
        for index, name in enumerate(keys):
            columns[_unused(name, columns)] = [part.keys[index] for part, _ in rows]
        for name in dict.fromkeys(name for _, row in rows for name in row):
            columns[_unused(name, columns)] = [row.get(name) for _, row in rows]
        return columns


def _factor_row(part: Part, factor: BayesFactor) -> list[object]:
    log_bf, (h1, _) = float(factor.log_bf10), factor.pair.hypotheses()
    return [*part.keys, h1, factor.n_used, Ratio(log_bf), categories.verdict(log_bf)]


def _best(comparison: Comparison) -> Message | str:
    return comparison.family.label(comparison.family.mask(comparison.best))


def _records(part: Part) -> list[dict[str, object]]:
    result = part.result
    if result is None:
        return [{"reason": str(part.reason)}]
    if isinstance(result, BayesFactor):
        return [{k: v for k, v in result.to_dict().items() if not isinstance(v, dict | list)}]
    shared = {"best": result.best, "n_used": result.n_used, "n_dropped": result.n_dropped}
    return [row._asdict() | shared for row in result.effect_rows()]


def _unused(name: str, taken: Mapping[str, object]) -> str:
    while name in taken:
        name += "_"
    return name
