"""The outcome of a logistic or Poisson regression, read and checked."""

import reprlib
from typing import NamedTuple

import numpy as np

from jeffreys.data.factors import label
from jeffreys.data.frames import Frame
from jeffreys.data.labels import two_apart_from_missing
from jeffreys.data.row_numbers import data_row
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import BoolArray, FloatArray
from jeffreys.pipeline.roles import is_control
from jeffreys.pipeline.rows import read_outcomes
from jeffreys.text import Message, option, tr

# Past this, the rounding of a log likelihood would near the error of a Bayes factor.
LARGEST_TOTAL = 1e11
_FIRST_ROWS = 1000
_NO = ("n", "no", "nein")  # In German, these sort after their opposites.


class Outcome(NamedTuple):
    """Each row's count and its size, which is its trials or its exposure.

    The count is NaN in a row to leave out. `success` is the value that a count of one stands for.
    """

    counts: FloatArray
    sizes: FloatArray
    success: str | None = None


def two_values(data: Frame, name: str) -> tuple[str, ...]:
    """The values of a column that holds just two, failure first; else nothing."""
    if (numbers := data.stored_numbers(name)) is not None:
        first = numbers[:_FIRST_ROWS]
        if len(set(first[first == first].tolist())) > 2:
            return ()
    levels = two_apart_from_missing(data.factor(name).levels)
    if len(levels) != 2:
        return ()
    return levels[::-1] if levels[1].casefold() in _NO or is_control(levels[1]) else levels


def _refuse_rows(faulty: BoolArray, name: str, values: FloatArray, demand: Message) -> None:
    if faulty.any():
        row = int(faulty.argmax())
        raise InputError(
            tr(
                "Column {name!r} holds {value:.15g} in data row {row}. {demand}",
                name=name,
                value=values[row],
                row=data_row(row, len(values)),
                demand=demand,
            )
        )


def read_counts(data: Frame, name: str) -> FloatArray:
    """Whole numbers from zero up, or NaN."""
    values = data.numbers(name)
    demand = tr(
        "A count must be a whole number, zero or more. Give the counts themselves, not shares or "
        "rates.",
    )
    _refuse_rows((values < 0) | (values > np.floor(values)), name, values, demand)
    if np.nansum(values) > LARGEST_TOTAL:
        raise InputError(
            tr(
                "The counts in {name!r} sum to more than 1e11, which is the limit.",
                name=name,
            )
        )
    return values


def _with_sizes(counts: FloatArray, sizes: FloatArray) -> Outcome:
    """A row of size zero says nothing."""
    return Outcome(np.where(sizes > 0, counts, np.nan), sizes)


def binomial_outcome(data: Frame, name: str, trials: str | None, success: object) -> Outcome:
    if trials is not None:
        counts, sizes = read_counts(data, name), read_counts(data, trials)
        demand = tr(
            "These are more successes than the trials in {trials!r}. Check both.",
            trials=trials,
        )
        _refuse_rows(counts > sizes, name, counts, demand)
        return _with_sizes(counts, sizes)
    if not (levels := two_values(data, name)):
        if data.is_numeric(name):
            read_counts(data, name)
        raise InputError(
            tr(
                "A logistic regression needs an outcome of two values, but {name!r} holds "
                "{levels}. Check the column; if it counts successes, name their {trials}.",
                name=name,
                levels=reprlib.repr(list(data.factor(name).levels)),
                trials=option("trials"),
            )
        )
    chosen = levels[1] if success is None else label(success) or str(success)
    return Outcome(read_outcomes(data, name, chosen), np.ones(data.rows), chosen)


def poisson_outcome(data: Frame, name: str, exposure: str | None) -> Outcome:
    counts = read_counts(data, name)
    if exposure is None:
        return Outcome(counts, np.ones(data.rows))
    sizes = read_exposure(data, exposure)
    demand = tr(
        "A row with events needs a positive exposure.",
    )
    _refuse_rows((sizes == 0) & (counts > 0), exposure, sizes, demand)
    return _with_sizes(counts, sizes)


def read_exposure(data: Frame, name: str) -> FloatArray:
    sizes = data.numbers(name)
    demand = tr(
        "An exposure cannot be negative. Give it as it is, not as its logarithm.",
    )
    _refuse_rows(sizes < 0, name, sizes, demand)
    return sizes


def require_variation(name: str, counts: FloatArray, trials: FloatArray | None) -> None:
    """The complete rows must hold an event and, where there are trials, a failure."""
    if not counts.any() or (trials is not None and np.array_equal(counts, trials)):
        raise InputError(
            tr(
                "The event in {name!r} never happens, or always does, in the {rows:,} rows used. "
                "So nothing can be learnt about its predictors. Check the column.",
                name=name,
                rows=len(counts),
            )
        )
