"""An outline as a flat list of typeset elements, with its tables and figures numbered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from jeffreys.content.charts import Plot
from jeffreys.content.outline import Block, Listing, Outline, References
from jeffreys.content.scale import Headline
from jeffreys.content.table import Table
from jeffreys.numerics.arrays import FloatArray
from jeffreys.present.cells import TypesetTable, harmless, spans, typeset_table
from jeffreys.text import Language, tr
from jeffreys.text.typesetting import Span, Spans, as_unicode, reference

# In characters: the width of a page at the tables' usual size of type, the space between two
# columns, and the longest word that is sure to stay on one line.
_PAGE_WIDTH, _GAP, LONGEST_WORD = 92, 2.5, 20
_WIDE_LETTERS = 1.5  # "Women" is wider than five digits by about so many.
_TABLE_POINTS, _SMALLEST_POINTS = 10, 6
_SCALE = tr(
    "The labels for the strength of evidence are those of Lee and Wagenmakers (2013), after "
    "Jeffreys (1961). They are a convention; the Bayes factor is the result."
)


class Heading(NamedTuple):
    """Level 0 is the document's title."""

    level: int
    text: Spans


class Paragraph(NamedTuple):
    text: Spans


class CitedWork(NamedTuple):
    text: Spans


class Figure(NamedTuple):
    number: int
    label: str
    caption: Spans
    plot: Plot


class NumberedTable(NamedTuple):
    """`note` begins with the word "Note". `shares` are the columns' parts of the page's width."""

    label: str
    cells: TypesetTable
    note: Spans
    shares: FloatArray
    points: int


Element: TypeAlias = Heading | Paragraph | CitedWork | Figure | NumberedTable | Listing


def elements_of(outline: Outline, language: Language) -> list[Element]:
    return list(_Flattening(language).outline(outline, 0))


@dataclass
class _Flattening:
    language: Language
    tables: int = field(default=0, init=False)
    figures: int = field(default=0, init=False)

    def outline(self, outline: Outline, level: int) -> Iterator[Element]:
        yield Heading(level, self._set(outline.title))
        for paragraph in filter(None, [*outline.notes, outline.question, outline.answer]):
            yield Paragraph(self._set(paragraph))
        for part in outline.parts:
            yield from self.outline(part, level + 1)
        for section in outline.sections:
            yield Heading(level + 1, self._set(section.heading))
            for block in section.blocks:
                yield from self._block(block, level + 2)

    def _block(self, block: Block, level: int) -> Iterator[Element]:
        match block:
            case Table():
                yield self._table(block)
            case Plot():
                self.figures += 1
                label = tr("Figure {number}", number=self.figures)
                caption = self._set(block.caption)
                yield Figure(self.figures, label.render(self.language), caption, block)
            case Headline():
                yield Paragraph(self._set(_SCALE))
            case Listing():
                yield Listing(list(map(harmless, block.lines)))
            case References():
                if block.heading:
                    yield Heading(level, self._set(block.heading))
                yield from (CitedWork(reference(work)) for work in block.works)
            case _:
                yield Paragraph(self._set(block))

    def _table(self, table: Table) -> NumberedTable:
        self.tables += 1
        cells = typeset_table(table, self.language)
        label = tr("Table {number}", number=self.tables).render(self.language)
        word = Span(tr("Note").render(self.language), "italic")
        note = [word, Span(". "), *cells.note] if cells.note else []
        return NumberedTable(label, cells, note, *_layout([cells.header, *cells.rows]))

    def _set(self, value: object) -> Spans:
        return spans(value, self.language)


def _layout(rows: Sequence[Sequence[Spans]]) -> tuple[FloatArray, int]:
    """Each column's share of the width, and the size of type at which no number is broken.

    A column gets its longest word, and then room for wide letters and fonts. What is left goes to
    those whose cells would have to wrap.
    """
    columns = [list(map(as_unicode, column)) for column in zip(*filter(None, rows), strict=True)]
    words = [max(len(word) for cell in column for word in cell.split(" ")) for column in columns]
    least = np.minimum(words, LONGEST_WORD) + _GAP
    whole = np.array([max(map(len, column)) for column in columns]) + _GAP
    widths = least
    for goal in (least + _WIDE_LETTERS, whole):
        wanted, spare = np.maximum(goal - widths, 0), max(_PAGE_WIDTH - widths.sum(), 0)
        widths = widths + wanted * min(spare / max(wanted.sum(), 1), 1)
    points = int(_TABLE_POINTS * min(_PAGE_WIDTH / least.sum(), 1))
    return widths / widths.sum(), max(points, _SMALLEST_POINTS)
