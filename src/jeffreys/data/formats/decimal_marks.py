"""Which decimal mark a file uses."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np

from jeffreys.data.raw import Cells
from jeffreys.data.spelling import OTHER_MARK, clean, is_number, number
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import IntArray
from jeffreys.text import Message, option, tr

_VOTING_COLUMNS, _VOTING_CELLS = 100, 50  # Enough to settle the mark, however large the file.


class DecimalMarks:
    """The decimal mark of a file, from the cells that can be read in only one way.

    `columns` are samples of all its columns. A lone "1,234" or "1.234" says nothing.
    """

    def __init__(
        self, columns: Sequence[Sequence[object]], given: str | None, separator: str
    ) -> None:
        self.given, self.separator = given, separator
        ballots = filter(None, (self._vote(cells)[0] for cells in columns))
        self.votes = sum(islice(ballots, _VOTING_COLUMNS), Counter[str]())

    @property
    def unanimous(self) -> str | None:
        """The mark, where nothing in the file speaks against it."""
        return self.given or (next(iter(self.votes)) if len(self.votes) == 1 else None)

    @property
    def for_any_column(self) -> str | None:
        """The mark by which a plain number may be read before the rest of its column is known."""
        return self.unanimous or ("." if self.separator == "," and not self.votes else None)

    def _vote(self, cells: Sequence[object]) -> tuple[Counter[str], list[str]]:
        """A column's votes, and its cells that could be read in both ways."""
        votes, ambiguous, words = Counter[str](), [], 0
        marked = (c for c in cells if isinstance(c, str) and ("," in c or "." in c) and c != ".")
        for cell in marked:
            fits = [mark for mark in OTHER_MARK if not np.isnan(number(cell, mark))]
            if len(fits) == 1 or (fits and "." in cell and self.separator == ","):
                votes[fits[0]] += 1
            elif fits:
                ambiguous.append(cell)
            else:
                words += 1
            if votes.total() + words >= _VOTING_CELLS:
                break
        return (votes, ambiguous) if words <= votes.total() + len(ambiguous) else (Counter(), [])

    def for_column(self, name: str, column: Cells, rows: range | IntArray) -> str:
        """The mark for one column. Raises where that is in doubt and would change a number."""
        if self.unanimous:
            return self.unanimous
        own, ambiguous = self._vote(cells := column.values)
        votes = self.votes + own
        if len(votes) == 1:
            return next(iter(votes))
        if ambiguous and len(own) != 1 and (votes or not self._fixed_point(cells)):
            cell = ambiguous[0]
            row = rows[int(np.argmax(column.codes == cells.index(cell)))]
            raise InputError(
                tr(
                    "Column {name!r} holds {cell!r} in row {row}, which may be {first} or "
                    "{second}. Name the decimal mark: {point} for the first, {comma} for the "
                    "second.",
                    name=name,
                    cell=clean(cell),
                    row=int(row),
                    first=Message("{x:.15g}", x=number(cell, ".")),
                    second=Message("{x:.15g}", x=number(cell, ",")),
                    point=option("decimal", "."),
                    comma=option("decimal", ","),
                )
            )
        # Where columns disagree, as with a list such as "1,3", the point is the safer reading.
        return "," if own[","] > own["."] and self.separator != "," else "."

    def _fixed_point(self, cells: Sequence[object]) -> bool:
        """Whether every number has three decimals, as a program writes them."""
        written = [cell for cell in cells if isinstance(cell, str) and is_number(cell)]
        return self.separator != ";" and all("." in cell for cell in written)
