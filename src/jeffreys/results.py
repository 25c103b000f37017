"""The base class of every result: its text, its data, its plots and its report."""

import copy
import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Self

import numpy as np

from jeffreys.content.background import Background, Origin
from jeffreys.content.charts import Forest, Plot, PlotMaker
from jeffreys.content.chosen import ChosenEstimates
from jeffreys.content.descriptives import data_plot
from jeffreys.content.outline import (
    Block,
    Outline,
    Section,
    Summary,
    call_section,
    data_section,
    methods_section,
)
from jeffreys.content.scale import Headline
from jeffreys.content.table import Table
from jeffreys.errors import InputError, require_choice
from jeffreys.present.terminal import as_text
from jeffreys.text import LANGUAGES, Language, Message, join, option, tr
from jeffreys.text.code import Code

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Supplement:
    """The answer to a follow-up question, shown after a result's own tables and fields.

    `records`, where given, take the place of the result's own in `to_frame`. A report that
    has a section called `section` shows the tables there, and so not among the result's. `sentence`
    follows the result's own, and `plots` follow its plots. Where the `answer` is a result, a report
    gives it the `section`, with its plots, and adds its methods. Any other supplement may bring
    `methods` and references of its own.
    """

    tables: Sequence[Table]
    fields: Mapping[str, object]
    records: Mapping[str, object] | None = None
    section: str | None = None
    estimates: ChosenEstimates | None = None
    sentence: Message | None = None
    plots: Mapping[str, PlotMaker] = field(default_factory=dict)
    answer: "Result | None" = None
    methods: Background | None = None


def _own_section(supplement: Supplement) -> Section:
    assert supplement.answer and supplement.section
    plots = [make() for make in supplement.answer.plots().values()]
    return Section(supplement.section, supplement.tables[0].title, [*supplement.tables, *plots])


class Result(ABC):
    """An answer, which can describe, tabulate, plot and report itself.

    A subclass says what it found, in the records of `jeffreys.content`. `jeffreys.present` decides
    how those look; its plots and pages are imported late, since matplotlib and Jinja load slowly.
    """

    origin = Origin()
    supplements: tuple[Supplement, ...] = ()

    @abstractmethod
    def title(self) -> Message:
        """The name of the analysis."""

    @abstractmethod
    def interpretation(self) -> Message:
        """The answer, in a sentence or two that could stand in a paper."""

    @abstractmethod
    def tables(self) -> Sequence[Table]:
        """The answer in tables, cut to a length that a person reads."""

    @abstractmethod
    def fields(self) -> dict[str, object]:
        """The members of `to_dict`, by name. They may be arrays, messages or infinite."""

    def background(self) -> Background:
        """The methods, the references, the data and the call."""
        return Background()

    def question(self) -> Message | None:
        """The question that this result answers, for the head of its report."""
        return None

    def headline(self) -> Headline | None:
        """The one Bayes factor that sums up the result, if there is one."""
        return None

    def caution(self) -> Message | None:
        """What must be said with the answer, where it rests on a doubtful assumption."""
        return None

    def plots(self) -> Mapping[str, PlotMaker]:
        """The plots of the answer itself, by kind. A report shows them after the tables."""
        return {}

    def further_plots(self) -> Mapping[str, PlotMaker]:
        """More kinds that `plot` offers."""
        return {}

    def further_sections(self) -> Sequence[Section]:
        """A report's sections between the data and the methods."""
        return ()

    def records(self) -> Mapping[str, object]:
        """The columns of `to_frame`. By default, the members that fit one flat table."""
        flat = {key: v for key, v in self.fields().items() if not isinstance(v, dict | list)}
        columns = np.broadcast_arrays(*map(np.asarray, flat.values()))
        return {key: column.ravel() for key, column in zip(flat, columns, strict=True)}

    def further_records(self) -> Mapping[str, Mapping[str, object]]:
        """More tables for a workbook, by the name of their sheet."""
        return {}

    def with_notices(
        self, *notices: Message, call: str | Code = "", files: Sequence[str] = ()
    ) -> Self:
        """A copy that also tells where its data came from, and the command or code that ran."""
        noted = copy.copy(self)
        origin = Origin(
            call or self.origin.call, (*notices, *self.origin.notices), (*files, *self.origin.files)
        )
        object.__setattr__(noted, "origin", origin)
        return noted

    def with_supplement(self, supplement: Supplement) -> Self:
        """A copy that also shows the answer to a follow-up question."""
        longer = copy.copy(self)
        object.__setattr__(longer, "supplements", (*self.supplements, supplement))
        return longer

    def chosen_estimates(self) -> ChosenEstimates | None:
        """The estimates that a follow-up question asked for, if one did."""
        return next((more.estimates for more in self.supplements if more.estimates), None)

    def all_tables(self, sections: Collection[str] = ()) -> list[Table]:
        """The result's own tables, and then its supplements', but for those of these sections."""
        shown = (more for more in self.supplements if more.section not in sections)
        asked = {more.section for more in self.supplements if more.section}
        own = (table for table in self.tables() if table.abridges not in asked)
        return [*own, *(table for more in shown for table in more.tables)]

    def all_plots(self) -> dict[str, PlotMaker]:
        """Every kind of plot, the default first."""
        observed = self.background().observed
        data = {"data": data_plot(observed)} if observed else {}
        return {**self.plots(), **self.further_plots(), **self._asked_plots(), **data}

    def _asked_plots(self) -> dict[str, PlotMaker]:
        return {kind: make for more in self.supplements for kind, make in more.plots.items()}

    def plot_description(self, kind: str | None = None, **options: object) -> Plot:
        """What `plot` would draw, as arrays and labels."""
        makers = self.all_plots()
        if not makers:
            raise InputError(
                tr("A {name} has no plot. Print it instead.", name=type(self).__name__)
            )
        kind = next(iter(makers)) if kind is None else kind
        require_choice("kind", kind, makers)
        parameters = inspect.signature(makers[kind]).parameters.values()
        known = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
        if unknown := [name for name in options if name not in known]:
            raise InputError(
                tr(
                    "This plot does not take {unknown}. Its options are {known}.",
                    unknown=option(unknown[0]),
                    known=join(map(option, ["language", "kind", *known])),
                )
            )
        return makers[kind](**options)

    def outline(self) -> Outline:
        """All that the report says, in no particular language or format."""
        background, headline = self.background(), self.headline()
        plots = [make() for make in {**self.plots(), **self._asked_plots()}.values()]
        scale = [headline] if headline else []
        answers = [more for more in self.supplements if more.answer]
        further = [*map(_own_section, answers), *self.further_sections()]
        of_answers = (more.answer.background() for more in answers if more.answer)
        steps = (more.methods for more in self.supplements if more.methods)
        tables = self.all_tables([section.name for section in further])
        answer: list[Block] = [*scale, *tables, *plots]
        data_plotted = any(isinstance(plot.chart, Forest) for plot in plots)
        sections = [
            Section("result", tr("Result"), answer),
            data_section(background, self.origin.notices, plotted=data_plotted),
            *further,
            methods_section([background, *of_answers, *steps], with_scale=bool(scale)),
            call_section(self.origin.call or background.code),
        ]
        filled = [section for section in sections if section.blocks]
        return Outline(self.title(), self.question(), self._answer(), filled)

    def _answer(self) -> Message:
        asked = (more.sentence for more in self.supplements)
        return join(filter(None, [self.interpretation(), *asked, self.caution()]), " ")

    def brief(self) -> Summary:
        """The title, the tables, the notices and the sentence, without the report's sections."""
        return Summary(self.title(), self.all_tables(), self.origin.notices, self._answer())

    def describe(self, language: Language = "en") -> str:
        """The answer in words, in English or (`"de"`) in German."""
        require_choice("language", language, LANGUAGES)
        return self._answer().render(language)

    def to_dict(self) -> dict[str, object]:
        """The members as plain values that strict JSON takes: None stands for NaN and infinity."""
        members = dict(self.fields())
        for supplement in self.supplements:
            members |= supplement.fields
        if caution := self.caution():
            members["caution"] = caution
        if self.origin.notices:
            members["notices"] = list(self.origin.notices)
        return {key: _plain(value) for key, value in members.items()}

    def to_frame(self) -> "pd.DataFrame":
        """The answer as a pandas frame."""
        import pandas as pd

        records = next((more.records for more in self.supplements if more.records), None)
        return pd.DataFrame(dict(records or self.records()))

    def summary(self, language: Language = "en") -> str:
        """The tables and the sentence, as text for a terminal."""
        require_choice("language", language, LANGUAGES)
        return as_text(self.brief(), language)

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        language: Language = "en",
        kind: str | None = None,
        **options: object,
    ) -> "Axes":
        """Draw the result, and return the axes.

        Parameters
        ----------
        ax
            Where to draw; by default, on a new pyplot figure. A plot of several panels divides the
            space of `ax`, which becomes the first panel.
        language
            `"en"` or `"de"`.
        kind
            Which of the result's plots, such as `"data"`, `"posterior"` or `"robustness"`.
        **options
            `level` for a credible interval, and `top` for the number of rows or panels.
        """
        from jeffreys.present.plots.figures import show

        require_choice("language", language, LANGUAGES)
        return show(self.plot_description(kind, **options), ax, language)

    def save_plot(
        self,
        path: str | PathLike[str],
        language: Language = "en",
        *,
        kind: str | None = None,
        **options: object,
    ) -> None:
        """Write a plot as PNG, SVG, PDF, JPEG or TIFF, by the ending of the file's name."""
        from jeffreys.present.plots.figures import save

        require_choice("language", language, LANGUAGES)
        save(self.plot_description(kind, **options), path, language)

    def report(self, path: str | PathLike[str], language: Language = "en") -> None:
        """Write a report as HTML, Word, LaTeX or Markdown: `.html`, `.docx`, `.tex` or `.md`.

        The figures of `paper.tex` or `paper.md` go into the folder `paper-figures` beside it.
        """
        from jeffreys.present.report import write_report

        write_report(self.outline(), path, language, self.origin.files)

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        return f"<{self.title().render()}: {self.describe()}>"

    def _repr_html_(self) -> str:
        from jeffreys.present.documents.html import as_fragment

        return as_fragment(self.brief())


def _plain(value: object) -> object:
    """A value in the types of JSON."""
    match value:
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
        case Message():
            return value.render()
        case Mapping():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case float() if not math.isfinite(value):
            return None
    return value
