"""A report as a list of sections, from which any document format can be written."""

import platform
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy

from jeffreys.content.background import Background
from jeffreys.content.charts import Plot
from jeffreys.content.descriptives import data_plot, descriptives
from jeffreys.content.scale import Headline
from jeffreys.content.table import Table
from jeffreys.errors import JeffreysError
from jeffreys.text import Message, literature, tr
from jeffreys.text.code import Code
from jeffreys.version import __version__

REFERENCES = tr("References")


@dataclass(frozen=True)
class Listing:
    """Lines of a program or a command."""

    lines: Sequence[str]


@dataclass(frozen=True)
class References:
    works: Sequence[str]
    heading: Message | None = REFERENCES


# A message is a paragraph.
Block: TypeAlias = Message | Table | Plot | Headline | Listing | References


class Section(NamedTuple):
    """`name` identifies the section in any language."""

    name: str
    heading: Message
    blocks: Sequence[Block]


class Outline(NamedTuple):
    """All that a report says.

    The author's `notes` follow the title. A study has one of `parts` for each analysis, which come
    before its own sections.
    """

    title: Message
    question: Message | None
    answer: Message | None
    sections: Sequence[Section]
    notes: Sequence[Message] = ()
    parts: Sequence["Outline"] = ()


class Summary(NamedTuple):
    """What a terminal or a notebook shows."""

    title: Message
    tables: Sequence[Table]
    notices: Sequence[Message]
    answer: Message


def optional_section(name: str, heading: Message, blocks: Callable[[], Iterable[Block]]) -> Section:
    """A section on a follow-up question. If that has no answer, the section says why."""
    try:
        return Section(name, heading, list(blocks()))
    except JeffreysError as error:
        return Section(name, heading, [tr("Not available. {why}", why=error.message)])


def data_section(background: Background, notices: Sequence[Message], *, plotted: bool) -> Section:
    """The rows and their descriptives, and a plot of them unless they were `plotted` before."""
    blocks: list[Block] = []
    if background.n_used is not None:
        used, dropped = background.n_used, background.n_dropped
        blocks.append(
            tr("Rows used: {used}. Rows left out: {dropped}.", used=used, dropped=dropped)
            if dropped
            else tr("Rows used: {used}.", used=used)
        )
    blocks += notices
    if background.observed:
        blocks.append(descriptives(background.observed))
        if not plotted:
            blocks.append(data_plot(background.observed)())
    return Section("data", tr("Data"), blocks)


def methods_section(backgrounds: Sequence[Background], *, with_scale: bool) -> Section:
    """Those of an analysis, and then those of its follow-up questions, each only once."""
    paragraphs = {one.methods.render(): one.methods for one in backgrounds if one.methods}
    blocks: list[Block] = list(paragraphs.values())
    cited = (work for one in backgrounds for work in one.references)
    of_scale = (literature.JEFFREYS_1961, literature.LEE_WAGENMAKERS_2013) if with_scale else ()
    if works := sorted({*cited, *of_scale}, key=str.casefold):
        blocks.append(References(works))
    return Section("methods", tr("Methods"), blocks)


def call_section(call: str | Code | None) -> Section:
    """`call` is a shell command, or Python code."""
    listing = [Listing(call.script() if isinstance(call, Code) else [call])] if call else []
    versions = (
        f"jeffreys {__version__}, Python {platform.python_version()}, "
        f"NumPy {np.__version__}, SciPy {scipy.__version__}"
    )
    computed = tr("Computed with {versions}.", versions=versions)
    return Section("call", tr("Repeating the analysis"), [*listing, computed])
