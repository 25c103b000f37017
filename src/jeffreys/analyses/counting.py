"""What the tests on counts share: their checks, and their words for two groups."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from jeffreys.analyses.base import SIGNS, Names
from jeffreys.analyses.tally import Tally
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import FloatArray, Values, common_shape, everywhere, floats, require
from jeffreys.phrases import Phrase, listed
from jeffreys.priors.base import shown

MISSING = "A count is missing (NaN). Fill it in, or leave that test out."
CONCENTRATION = Phrase("prior concentration", "Prior-Konzentration")
LOG_ODDS_RATIO = Phrase("log odds ratio", "Log-Odds-Ratio")
OUTCOMES = (Phrase("successes", "Erfolge"), Phrase("failures", "Misserfolge"))


def whole(name: str, given: Any) -> Values:
    """Counts. A missing one passes, to be an element without an answer."""
    values = floats(name, given)[()]
    holds = (values >= 0) & (values <= 2**53) & (values == np.floor(values))
    if not everywhere(holds):
        require(name, values, holds | np.isnan(values), "a whole number, zero or more")
    return values


def require_aligned(**arguments: Any) -> None:
    """Arrays and batches of priors must broadcast."""
    batches = {
        name: value.shape for name, value in arguments.items() if getattr(value, "shape", ())
    }
    if len(batches) > 1:
        common_shape(**{name: np.broadcast_to(0, shape) for name, shape in batches.items()})


def require_fits(name: str, option: Values, of: str, counts: FloatArray, axes: int) -> None:
    """An option holds one value or one for each cell, and any axes before those are a batch."""
    try:
        fits = np.broadcast(option, counts).shape[-axes:] == counts.shape[-axes:]
    except ValueError:
        fits = False
    if not fits:
        raise InputError(
            f"{name} must be one number or have one for each cell, but has shape "
            f"{np.shape(option)}, and {of} has shape {counts.shape}."
        )


def require_at_most(prefix: str, successes: Values, trials: Values) -> None:
    holds = (successes <= trials) | (successes != successes) | (trials != trials)
    require(f"{prefix}successes", successes, holds, f"at most {prefix}trials")


def tallied(tally: Tally) -> Values:
    """Counts by cell: the sums of a column of counts, or else the numbers of rows."""
    return np.round(tally.total(0)) if len(tally.means) else np.asarray(tally.count, float)[()]


def tallied_trials(tally: Tally) -> tuple[Values, Values]:
    """Successes and trials, from rows of outcomes or from rows of both counts."""
    return tallied(tally), np.round(tally.total(1)) if len(tally.means) > 1 else tally.count


def trial_faults(*arms: tuple[Values, Values]) -> Iterator[tuple[Values, str]]:
    nothing: Values = 0  # Zeros of the batch's shape, and NaN where a count is missing.
    for successes, trials in arms:
        nothing = nothing * (successes + trials)
    yield nothing != nothing, MISSING
    for successes, trials in arms:
        yield trials == nothing, "There are no trials. A test needs at least one in each group."
        yield successes - trials > nothing, "There are more successes than trials. Check both."


def two_groups(names: Names, default: tuple[Phrase, Phrase]) -> tuple[str | Phrase, str | Phrase]:
    return (names.levels[0][0], names.levels[0][1]) if names.levels else default


def compared(
    measure: Phrase, groups: tuple[str | Phrase, str | Phrase], alternative: str
) -> tuple[Phrase, Phrase]:
    """H1 and H0, as in "rate(A) > rate(B)"."""
    h1, h0 = (
        Phrase("{m}({a}) {sign} {m}({b})", m=measure, a=groups[0], b=groups[1], sign=sign)
        for sign in (SIGNS[alternative], "=")
    )
    return h1, h0


def contrast(effect: Phrase, groups: tuple[object, object]) -> Phrase:
    return Phrase("{e}, {a} to {b}", "{e}, {a} zu {b}", e=effect, a=groups[0], b=groups[1])


def few(values: Any) -> Phrase:
    """A short list in full; a long one, or a batch, as dots."""
    array = np.asarray(values)
    if array.size > 12 or array.ndim > 2:
        return Phrase("…")
    return listed(v if isinstance(v, str) else shown(v) for v in array.ravel().tolist())
