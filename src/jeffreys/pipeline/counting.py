"""What the tests on counts share: their checks, and their words for two groups."""

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.data.tally import Tally
from jeffreys.distributions import Beta
from jeffreys.distributions.base import parameter_value
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import FloatArray, Floats, everywhere, floats
from jeffreys.numerics.checks import as_floats, common_shape, require
from jeffreys.pipeline.analysis import SIGNS, InvalidCases, Names
from jeffreys.spec.options import SUCCESS, column, statistic
from jeffreys.text import Message, argument, listed, tr

MISSING = tr("A count is missing (NaN). Fill it in, or leave that test out.")
CONCENTRATION = tr("prior concentration")
LOG_ODDS_RATIO = tr("log odds ratio")
UNIFORM = Beta(1, 1)
OUTCOME_COLUMNS = (
    column("value", tr("One outcome a row: 0 or 1, or a label.")),
    SUCCESS,
    column("successes", tr("Or the number of successes in each row,")),
    column("trials", tr("and its number of trials.")),
)
OUTCOME_TOTALS = (
    statistic("successes", tr("The number of successes.")),
    statistic("trials", tr("The number of trials.")),
)
COUNT_COLUMN = column("count", tr("How many cases each row stands for."))
TRIAL_LABELS = {"successes": tr("successes"), "trials": tr("trials")}
OUTCOMES = (tr("successes"), tr("failures"))


def whole(name: str, given: ArrayLike) -> FloatArray:
    """Counts. A missing one passes, to be an element without an answer."""
    values = as_floats(name, given)[()]
    holds = (values >= 0) & (values <= 2**53) & (values == np.floor(values))
    if not everywhere(holds):
        require(name, values, holds | np.isnan(values), tr("a whole number, zero or more"))
    return values


def refuse_totals(table: FloatArray, last_row: str, last_column: str) -> None:
    """The totals of a pandas cross table would pass for one more row and column."""
    summed = all(np.array_equal(t[:-1].sum(axis=0), t[-1]) for t in (table, table.T))
    if summed and min(table.shape) > 2:
        raise InputError(
            tr(
                "The table's last row ({rows!r}) and column ({columns!r}) are its totals. Leave "
                "them out; if they are counts after all, pass table.to_numpy().",
                rows=last_row,
                columns=last_column,
            )
        )


def require_aligned(**arguments: object) -> None:
    """Arrays and batches of priors must broadcast."""
    batches = {
        name: shape for name, value in arguments.items() if (shape := getattr(value, "shape", ()))
    }
    if len(batches) > 1:
        common_shape(**{name: np.broadcast_to(0, shape) for name, shape in batches.items()})


def require_fits(name: str, option: Floats, of: str, counts: FloatArray, axes: int) -> None:
    """An option holds one value or one for each cell, and any axes before those are a batch."""
    try:
        fits = np.broadcast(option, counts).shape[-axes:] == counts.shape[-axes:]
    except ValueError:
        fits = False
    if not fits:
        raise InputError(
            tr(
                "{name} must be one number or have one for each cell, but has shape {shape}, and "
                "{of} has shape {other}.",
                name=argument(name),
                shape=np.shape(option),
                of=of,
                other=counts.shape,
            )
        )


def require_at_most(prefix: str, successes: Floats, trials: Floats) -> None:
    holds = (successes <= trials) | (successes != successes) | (trials != trials)
    require(
        f"{prefix}successes",
        successes,
        holds,
        tr("at most {trials}", trials=argument(f"{prefix}trials")),
    )


def tallied(tally: Tally, number: int = 0) -> FloatArray:
    """Counts by cell: the sums of a column of counts, or else the numbers of rows."""
    return floats(np.round(tally.total(number)) if number < len(tally.means) else tally.count)


def tallied_trials(tally: Tally) -> tuple[FloatArray, FloatArray]:
    """Successes and trials, from rows of outcomes or from rows of both counts."""
    return tallied(tally, 0), tallied(tally, 1)


def invalid_trials(*arms: tuple[FloatArray, FloatArray]) -> InvalidCases:
    missing = np.isnan(sum(successes + trials for successes, trials in arms))
    yield missing, MISSING
    for successes, trials in arms:
        yield (
            (trials == 0) & ~missing,
            tr("There are no trials. A test needs at least one in each group."),
        )
        yield (
            (successes > trials) & ~missing,
            tr("There are more successes than trials. Check both."),
        )


def two_groups(
    names: Names, default: tuple[Message, Message]
) -> tuple[str | Message, str | Message]:
    return (names.levels[0][0], names.levels[0][1]) if names.levels else default


def compared(
    measure: Message, groups: tuple[str | Message, str | Message], alternative: str
) -> tuple[Message, Message]:
    """H1 and H0, as in "rate(A) > rate(B)"."""
    h1, h0 = (
        Message("{m}({a}) {sign} {m}({b})", m=measure, a=groups[0], b=groups[1], sign=sign)
        for sign in (SIGNS[alternative], "=")
    )
    return h1, h0


def contrast(effect: Message, groups: tuple[object, object]) -> Message:
    return tr("{e}, {a} to {b}", e=effect, a=groups[0], b=groups[1])


def few(values: ArrayLike) -> Message:
    """A short list in full; a long one, or a batch, as dots."""
    array = np.asarray(values)
    if array.size > 12 or array.ndim > 2:
        return Message("…")
    return listed(v if isinstance(v, str) else parameter_value(v) for v in array.ravel().tolist())
