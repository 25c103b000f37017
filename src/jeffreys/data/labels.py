"""The one rule for labels, for every file and every front end.

Labels that look alike, such as "vc" beside "VC", are merged on reading where that leaves two
groups. Elsewhere they may be distinct, as the genotypes AA and Aa are, and the user must decide.
A word such as "NA" is a label, unless a test of two groups finds it beside two others.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from jeffreys.data import spelling
from jeffreys.data.factors import Factor
from jeffreys.data.frames import undecided
from jeffreys.data.raw import some
from jeffreys.data.spelling import look_alikes
from jeffreys.numerics.arrays import IntArray
from jeffreys.text import Message, option, tr

Case = Literal["merge", "keep"]


def resolve_labels(
    name: str,
    factor: Factor,
    case: Case | None,
    notices: list[Message],
    named: Sequence[str] = (),
    counts: IntArray | int = 1,
) -> Factor:
    """Merge look-alikes on request, or where that leaves two groups.

    The spelling that stays is one that the user has `named`, or else the commonest. `counts` says
    how many rows each element of the factor stands for.
    """
    alikes = look_alikes(factor.levels)
    if not alikes or case == "keep":
        return factor
    if case is None and (_told_apart(alikes, named) or not _make_two_groups(factor.levels)):
        return factor
    rows = np.bincount(factor.codes + 1, np.broadcast_to(counts, factor.codes.shape))[1:]
    rank = {level: (level in named, n) for level, n in zip(factor.levels, rows, strict=True)}
    kept = {level: max(alike, key=rank.__getitem__) for alike in alikes for level in alike}
    notices.append(
        tr(
            "In column {name!r}, merged {losers} into {winners}.",
            name=name,
            losers=some(level for level, spelt in kept.items() if level != spelt),
            winners=some(dict.fromkeys(kept.values())),
        )
    )
    return factor.renamed([kept.get(level, level) for level in factor.levels])


def doubtful(levels: Sequence[str]) -> list[list[str]]:
    """The look-alikes that the user must decide on. A column of just two labels is two groups."""
    return look_alikes(levels) if len(levels) > 2 else []


def require_distinct(name: str, levels: Sequence[str], named: Sequence[str] = ()) -> None:
    if (alikes := doubtful(levels)) and not _told_apart(alikes, named):
        raise undecided(name, alikes[0])


def two_apart_from_missing(levels: Sequence[str]) -> tuple[str, ...]:
    """The two levels that are left without words such as "NA"; or else all the levels."""
    others = _without_missing_words(levels)
    return tuple(others if len(others) == 2 else levels)


def missing_word_notices(name: str, levels: Sequence[str]) -> list[Message]:
    """For levels that take part in an analysis, although they may stand for a missing value."""
    words = [level for level in levels if level.casefold() in spelling.MISSING_WORDS]
    if not words:
        return []
    return [
        tr(
            "In column {name!r}, {levels} counts as a label. To leave it out, read the file with "
            "{missing}.",
            name=name,
            levels=some(words),
            missing=option("missing", words[0]),
        )
    ]


def _without_missing_words(levels: Sequence[str]) -> list[str]:
    return [level for level in levels if level.casefold() not in spelling.MISSING_WORDS]


def _make_two_groups(levels: Sequence[str]) -> bool:
    """Whether there are more than two labels, but two groups once look-alikes are merged."""
    return any(
        len(part) > 2 and len(set(map(spelling.normal_form, part))) == 2
        for part in (levels, _without_missing_words(levels))
    )


def _told_apart(alikes: Sequence[Sequence[str]], named: Sequence[str]) -> bool:
    return any(len(set(alike) & set(named)) > 1 for alike in alikes)
