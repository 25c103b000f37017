"""Effects and their standard errors, from the numbers that studies report.

The formulas are those of Borenstein, Hedges, Higgins and Rothstein (2009), chapters 4 to 6. A study
with a missing number gets a missing effect.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jeffreys.errors import InputError
from jeffreys.numerics.arrays import BoolArray, FloatArray, floats
from jeffreys.numerics.checks import as_floats, require, require_one_order
from jeffreys.numerics.special import log_rising
from jeffreys.pipeline.analysis import Layout
from jeffreys.text import Message, argument, enumerated, join, option, tr

# Squares of numbers beyond these bounds would overflow in the likelihood.
_LEAST, _MOST = 1e-50, 1e50


class EffectSizes(NamedTuple):
    """Each study's estimate and its standard error."""

    effects: FloatArray
    standard_errors: FloatArray


def _require(name: str, values: FloatArray, holds: BoolArray, demand: Message) -> None:
    require(name, values, holds | np.isnan(values), demand)


def _require_sizes(least: int, **sizes: FloatArray) -> None:
    for name, n in sizes.items():
        _require(name, n, n >= least, tr("at least {n}", n=least))


def _require_positive(**spreads: FloatArray) -> None:
    for name, values in spreads.items():
        usable = (values >= _LEAST) & (values <= _MOST)
        _require(name, values, usable, tr("positive and finite (from 1e-50 to 1e50)"))


def _as_given(effects: FloatArray, standard_errors: FloatArray) -> EffectSizes:
    _require_positive(standard_errors=standard_errors)
    return EffectSizes(effects, standard_errors)


def _of_variances(effects: FloatArray, variances: FloatArray) -> EffectSizes:
    _require_positive(variances=variances)
    return EffectSizes(effects, np.sqrt(variances))


def _of_intervals(
    effects: FloatArray, lower: FloatArray, upper: FloatArray, confidence: float = 0.95
) -> EffectSizes:
    above = tr("above {name}", name=argument("lower"))
    require("upper", upper, ~(upper - lower < _LEAST), above)
    inside = tr("within its confidence interval")
    require("effects", effects, ~((effects < lower) | (effects > upper)), inside)
    if not np.any(lower <= 0):
        # The interval of a ratio is symmetric in logs, and so has the estimate below its middle.
        off_centre, off_in_logs = (
            np.nansum(np.abs(middle - effects) / (upper - lower))
            for middle in ((lower + upper) / 2, np.sqrt(lower * upper))
        )
        if off_centre > max(3 * off_in_logs, 0.02 * len(effects)):
            raise InputError(
                tr(
                    "These intervals are symmetric in logarithms, as those of odds or risk ratios "
                    "are. Give the logarithms of the effects and of the bounds.",
                )
            )
    return EffectSizes(effects, (upper - lower) / (2 * special.ndtri((1 + confidence) / 2)))


def df_and_size(*sizes: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The degrees of freedom and the effective sample size of a t-test of one or two groups."""
    return np.sum(sizes, axis=0) - len(sizes), 1 / np.sum(np.reciprocal(sizes), axis=0)


def _of_t(t: FloatArray, *sizes: FloatArray) -> EffectSizes:
    """Hedges' g, with the exact correction for small samples (Hedges 1981)."""
    _require_sizes(3 if len(sizes) == 1 else 2, **dict(zip(("n1", "n2"), sizes, strict=False)))
    df, n = df_and_size(*sizes)
    g = t / np.sqrt(n) * np.exp(log_rising((df - 1) / 2, 0.5)) / np.sqrt(df / 2)
    return EffectSizes(g, np.sqrt(1 / n + g * g / (2 * (df + len(sizes)))))


def _of_means(*columns: FloatArray) -> EffectSizes:
    mean1, sd1, n1, mean2, sd2, n2 = columns
    _require_positive(sd1=sd1, sd2=sd2)
    _require_sizes(2, n1=n1, n2=n2)
    df, n = df_and_size(n1, n2)
    variance = ((n1 - 1) * sd1**2 + (n2 - 1) * sd2**2) / df
    return _of_t((mean1 - mean2) * np.sqrt(n / variance), n1, n2)


def _of_correlations(r: FloatArray, n: FloatArray) -> EffectSizes:
    _require("r", r, np.abs(r) < 1, tr("strictly between {low} and {high}", low=-1, high=1))
    _require_sizes(4, n=n)
    return EffectSizes(np.arctanh(r), (n - 3) ** -0.5)


def _of_counts(*columns: FloatArray) -> EffectSizes:
    """The log odds ratio. A table with an empty cell gains one half in every cell."""
    cells = []
    for prefix, (successes, trials) in (("", columns[:2]), ("control_", columns[2:])):
        whole = (trials >= 1) & (trials == np.floor(trials))
        _require(f"{prefix}trials", trials, whole, tr("a whole number, one or more"))
        within = (successes >= 0) & ~(successes > trials) & (successes == np.floor(successes))
        demand = tr("whole numbers from zero to the row's trials")
        _require(f"{prefix}successes", successes, within, demand)
        cells += [successes, trials - successes]
    table = np.array(cells) + np.any(np.equal(cells, 0), axis=0) / 2
    return EffectSizes(np.array([1, -1, -1, 1]) @ np.log(table), np.sqrt(np.sum(1 / table, axis=0)))


class Form(NamedTuple):
    """One way to report studies.

    Attributes
    ----------
    roles, convert
        The names of the numbers, and the function that takes them in this order.
    label
        What the effects are, where the numbers settle that.
    measures
        The measures that they may then be declared as, the default first.
    """

    roles: tuple[str, ...]
    convert: Callable[..., EffectSizes]
    label: Message | None = None
    measures: tuple[str | None, ...] = (None, "d", "z", "log-odds")

    @property
    def layout(self) -> Layout:
        spreads = {"standard_errors", "variances", "sd1", "sd2"}
        return Layout(self.roles, positive=tuple(role for role in self.roles if role in spreads))

    def effect_sizes(self, columns: FloatArray, **options: float) -> EffectSizes:
        """`columns` has a row for each role."""
        for role, values in zip(self.roles, columns, strict=True):
            if role not in self.layout.positive:
                _require(role, values, np.abs(values) <= _MOST, tr("finite (under 1e50)"))
        missing = np.isnan(columns).any(axis=0)
        found = self.convert(*columns, **options)
        return EffectSizes(*(np.where(missing, np.nan, part) for part in found))


_FROM_T = tr("Hedges' g, from t values")
FORMS = (
    Form(("effects", "standard_errors"), _as_given),
    Form(("effects", "variances"), _of_variances),
    Form(("effects", "lower", "upper"), _of_intervals),
    Form(("t", "n1"), _of_t, _FROM_T, (None, "d")),
    Form(("t", "n1", "n2"), _of_t, _FROM_T, (None, "d")),
    Form(
        ("mean1", "sd1", "n1", "mean2", "sd2", "n2"),
        _of_means,
        tr("Hedges' g, from means and standard deviations"),
        (None, "d"),
    ),
    Form(("r", "n"), _of_correlations, tr("Fisher's z, from correlations"), ("z",)),
    Form(
        ("successes", "trials", "control_successes", "control_trials"),
        _of_counts,
        tr("log odds ratio, from counts"),
        ("log-odds",),
    ),
)
ROLES = tuple(dict.fromkeys(role for form in FORMS for role in form.roles))


def form_of(given: Mapping[str, object], forms: Sequence[Form] = FORMS) -> Form:
    """The form whose roles are exactly those that have a value."""
    named = {role for role in ROLES if given.get(role) is not None}
    for form in forms:
        if set(form.roles) == named:
            return form
    choices = join((enumerated(map(option, form.roles)) for form in forms), tr("; or "))
    raise InputError(
        tr(
            "Give the studies in exactly one of these ways: {choices}.",
            choices=choices,
        )
    )


def columns_of(form: Form, given: Mapping[str, object]) -> FloatArray:
    """A row for each role. After the first role, one number stands for all the studies."""
    require_one_order({role: given[role] for role in form.roles})
    first, *others = (as_floats(role, given[role]) for role in form.roles)
    first = np.atleast_1d(first)
    for role, values in zip(form.roles[1:], others, strict=True):
        if first.ndim != 1 or values.shape not in ((), first.shape):
            raise InputError(
                tr(
                    "{effects} and {errors} must be lists of equal length, one number for each "
                    "study, but have shapes {shape} and {other}.",
                    effects=argument(form.roles[0]),
                    errors=argument(role),
                    shape=first.shape,
                    other=values.shape,
                )
            )
    return floats(np.array(np.broadcast_arrays(first, *others)))


def effect_sizes(
    *,
    mean1: ArrayLike | None = None,
    sd1: ArrayLike | None = None,
    n1: ArrayLike | None = None,
    mean2: ArrayLike | None = None,
    sd2: ArrayLike | None = None,
    n2: ArrayLike | None = None,
    t: ArrayLike | None = None,
    r: ArrayLike | None = None,
    n: ArrayLike | None = None,
    successes: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    control_successes: ArrayLike | None = None,
    control_trials: ArrayLike | None = None,
) -> EffectSizes:
    """Each study's effect size and its standard error, from one kind of summary.

    Parameters
    ----------
    mean1, sd1, n1, mean2, sd2, n2
        Two groups give Hedges' g, for the first minus the second.
    t
        With `n1`, and with `n2` for two groups, t values give Hedges' g.
    r, n
        Correlations give Fisher's z.
    successes, trials, control_successes, control_trials
        Counts give the log odds ratio. A table with an empty cell gains ½ in every cell.

    Returns
    -------
    EffectSizes
        The named pair `(effects, standard_errors)`. Both are NaN where a number is missing.
    """
    given = dict(locals())
    form = form_of(given, [form for form in FORMS if form.label])
    return form.effect_sizes(columns_of(form, given))
