"""A table, before its cells are written in a language."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from jeffreys.text import Message, join, tr
from jeffreys.text.option_names import OptionName, follow_up
from jeffreys.text.typesetting import NotInDocuments

_ALL_ROWS = follow_up("to_frame")


def see_the_rest(part: Message, rest: OptionName = _ALL_ROWS) -> Message:
    """A note on a table that shows only a part. A document's reader cannot ask for the rest."""
    advice = NotInDocuments("; {advice}", advice=tr("{rest} has them all", rest=rest))
    return Message("{part}{advice}.", part=part, advice=advice)


@dataclass(frozen=True)
class Table:
    """Cells are anything that `text.render` takes: messages, numbers, ratios or users' text.

    Without a header, each row is a label and its value. `abridges` names a report's section whose
    tables say all that this one does; where a user asks for those, this one is left out.
    """

    title: Message
    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    note: Message | None = None
    abridges: str | None = None

    def head(
        self,
        n: int,
        *,
        total: int | None = None,
        largest: str | Message | None = None,
        rest: OptionName | None = _ALL_ROWS,
    ) -> "Table":
        """The first `n` rows, with a note where there are more.

        Parameters
        ----------
        total
            The number of all rows, where only the first were built.
        largest
            The column whose largest values chose the rows, if they are not simply the first.
        rest
            The result's member that holds all the rows, if one does.
        """
        size = len(self.rows) if total is None else total
        if size <= n:
            return self
        part = tr("The first {n} of {size}", n=n, size=size)
        if largest is not None:
            part = tr("The {n} of {size} with the largest {column}", n=n, size=size, column=largest)
        note = Message("{part}.", part=part) if rest is None else see_the_rest(part, rest)
        return replace(self, rows=self.rows[:n], note=join(filter(None, [self.note, note]), " "))
