"""The evidence for an effect between two groups, under several models of their errors.

Every evidence is relative to that of δ = 0 under normal errors with one variance.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from jeffreys.distributions.updating import LogLikelihood1D, bell_breakpoints
from jeffreys.kernels import heavy_tails
from jeffreys.kernels.noncentral import likelihood_ratio
from jeffreys.kernels.t_test import jzs_log_bf
from jeffreys.kernels.two_variances import TTests, TwoGroups, given_ratio, over_ratio
from jeffreys.numerics.arrays import FloatArray, LogValue, floats
from jeffreys.numerics.special import log_sum_exp
from jeffreys.pipeline.effect_hypotheses import EffectHypotheses

# Each lattice is the last if ln BF is this good, or this share of a large one.
_GOALS = (1e-3, 1e-3, 1e-3, 5e-3, 0.0)
# With fewer values the posterior is too far from normal for the smallest lattice. Unequal
# variances add a dimension, for which the second is too small as well.
_NEARLY_NORMAL = 150


class ErrorModel(NamedTuple):
    """`share` is the beta prior of the first group's share of the precision, if it is not ½."""

    share: tuple[float, float] | None
    heavy_tails: bool


class ModelFit(NamedTuple):
    """`logs` holds the evidences of H1 and of H0, each for all of `heavy_tails.ROWS`."""

    logs: FloatArray
    errors: FloatArray
    curve: LogLikelihood1D


@dataclass(frozen=True)
class Fits:
    """Models of the errors that are equally probable before the data."""

    effect: EffectHypotheses
    each: Sequence[ModelFit]

    def log_bf(self) -> tuple[float, float]:
        """The effect's log inclusion Bayes factor, and its error."""
        logs = np.array([fit.logs for fit in self.each])
        total = log_sum_exp(logs, axis=0)
        error = np.sum(np.exp(logs - total)[..., 0] * [fit.errors for fit in self.each])
        rows = total[0] - total[1]
        return rows[0], error + heavy_tails.error_of(rows)

    def by_model(self) -> tuple[FloatArray, FloatArray]:
        """The log evidences and their errors: H0 and then H1, for each model in turn."""
        parts = [(fit.logs[side], fit.errors[side]) for fit in self.each for side in (1, 0)]
        errors = [error + heavy_tails.error_of(rows) for rows, error in parts]
        return floats([rows[0] for rows, _ in parts]), floats(errors)

    def likelihood(self) -> LogLikelihood1D:
        """That of δ, summed over the models."""
        return LogLikelihood1D(self._log_ratio, (), self._breakpoints)

    def _log_ratio(self, delta: FloatArray) -> FloatArray:
        return log_sum_exp(np.array([fit.curve(delta) for fit in self.each]), axis=0)

    def _breakpoints(self) -> FloatArray:
        curves = [fit.curve for fit in self.each]
        return np.concatenate([c.breakpoints(*c.arguments) for c in curves if c.breakpoints])


def _evidences(effect: EffectHypotheses, ratio: LogLikelihood1D) -> LogValue:
    h1, h0 = effect.log_evidences(ratio)
    return LogValue(*(floats(np.broadcast_arrays(*part)) for part in zip(h1, h0, strict=True)))


def _of_t_tests(effect: EffectHypotheses, tests: TTests) -> LogValue:
    _, t, df, n = tests
    if effect.cauchy_scale is None:
        return _evidences(effect, likelihood_ratio(t, df, n))
    h1 = jzs_log_bf(t, n=n, df=df, scale=effect.cauchy_scale, alternative=effect.alternative)
    return LogValue(*(floats([part + np.zeros(t.shape), np.zeros(t.shape)]) for part in h1))


def _breakpoints(tests: TTests) -> FloatArray:
    middle = tests.t.size // 2
    t, n = tests.t[middle], tests.n[middle]
    return bell_breakpoints(t / np.sqrt(n), np.sqrt((1 + t * t / (2 * tests.df)) / n))


def _normal(model: ErrorModel, groups: TwoGroups, effect: EffectHypotheses) -> ModelFit:
    if model.share:
        value, tests = over_ratio(groups, *model.share, partial(_of_t_tests, effect))
    else:
        tests = given_ratio(groups, np.zeros(1))
        value = _of_t_tests(effect, tests)
    rows = np.reshape(value.log, (2, 1)) + np.zeros(heavy_tails.ROWS.size)
    curve = LogLikelihood1D(tests.log_ratio, (), partial(_breakpoints, tests))
    return ModelFit(rows, np.ravel(value.error), curve)


def _student(table: heavy_tails.Table, effect: EffectHypotheses) -> ModelFit:
    curve = table.curve(heavy_tails.ROWS)
    logs, errors = map(floats, _evidences(effect, curve))
    if not effect.is_interval:
        logs[1] = curve(effect.low)
    return ModelFit(logs, errors[:, 0], table.curve())


def _fit(
    models: Sequence[ErrorModel],
    groups: TwoGroups,
    table: Callable[[ErrorModel, int], heavy_tails.Table],
    effect: EffectHypotheses,
) -> Fits:
    normal = {model: _normal(model, groups, effect) for model in models if not model.heavy_tails}
    first = 1 + any(model.heavy_tails and model.share for model in models)
    for level in range(first if groups.n1 + groups.n2 < _NEARLY_NORMAL else 0, len(_GOALS)):
        fits = Fits(effect, [normal.get(m) or _student(table(m, level), effect) for m in models])
        log_bf, error = fits.log_bf()
        if error <= _GOALS[level] * max(1, abs(log_bf)):
            break
    return fits


def fit_models(
    models: Sequence[ErrorModel],
    groups: TwoGroups,
    samples: Sequence[FloatArray],
    effects: Sequence[EffectHypotheses],
) -> list[Fits]:
    """One problem, under effects that differ only in their prior. Heavy tails need `samples`."""

    @cache
    def table(model: ErrorModel, level: int) -> heavy_tails.Table:
        x, y = (values[~np.isnan(values)] for values in samples)
        effect = effects[0]
        cut = effect.is_interval or effect.alternative != "two-sided"
        return heavy_tails.tabulate(
            x, y, model.share, (effect.low, effect.high), cut=cut, level=level
        )

    return [_fit(models, groups, table, effect) for effect in effects]
