"""JASP's Bayes factors for logistic regression: an approximation under the prior CCH(½, 2, 0).

With d slopes, their Wald statistic Q, the fitted weights W and k = d/2 + 1/4,

    ln m = ℓ(θ̂) − ½ ln ΣW + ln[γ(k, Q/2) (Q/2)^(−k) / 4],

where γ is the lower incomplete gamma function. The shrinkage is 1 − u, and u has the posterior
Gamma(k, Q/2), truncated to (0, 1). Li and Clyde (2018), JASA 113, 1828-1845.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from jeffreys.errors import InputError
from jeffreys.linear.glm.design import EXACT_FIT, Design
from jeffreys.linear.glm.evidence import Draws, GlmEvidence
from jeffreys.linear.glm.likelihoods import Modes, quadratic_form
from jeffreys.numerics.arrays import BoolArray, FloatArray, IntArray, LogValue, chunks
from jeffreys.numerics.special import log_gamma_cdf
from jeffreys.progress import progress
from jeffreys.text import option, tr

_DRAWS_AT_ONCE = 2**10


class JaspEvidence(GlmEvidence):
    """Its errors are those of evaluating the formula, and not those of the approximation."""

    def __init__(self, design: Design, seed: int | None) -> None:
        super().__init__(design, seed)
        if design.is_separated:
            raise InputError(
                tr(
                    "The predictors separate the outcomes, so the likelihood has no finite "
                    "maximum, which {jasp} needs. Leave that option out: the default prior "
                    "has an answer.",
                    jasp=option("prior", "jasp"),
                )
            )

    def _fit(self, columns: IntArray) -> tuple[Modes, FloatArray]:
        """The maxima of the likelihood, and Q/2."""
        start, precision = self.design.starts(columns)
        fit = self.design.likelihood.maximise(columns, 0 * precision, start, EXACT_FIT)
        wald = quadratic_form(_slope_information(fit.precision), fit.theta[:, 1:])
        return fit, np.maximum(wald / 2, EXACT_FIT)

    def log_evidence(self, models: BoolArray) -> LogValue:
        log = np.empty(len(models))
        with progress(tr("Comparing models"), len(models)) as advance:
            for rows, columns in self.design.batches(models):
                (fit, rate), k = self._fit(columns), _shape(columns)
                log[rows] = fit.value - np.log(fit.precision[:, 0, 0]) / 2
                if columns.shape[1] > 1:
                    log[rows] += log_gamma_cdf(rate, k) + special.gammaln(k)
                    log[rows] -= k * np.log(rate) + np.log(4)
                advance(len(rows))
        return LogValue(log, np.full(len(log), EXACT_FIT**0.5))

    def draws(self, models: BoolArray, counts: FloatArray) -> Iterator[Draws]:
        rng = self.generator(4)
        for rows, columns in self.design.batches(models):
            (fit, rate), k = self._fit(columns), _shape(columns)
            root = np.linalg.inv(np.linalg.cholesky(_slope_information(fit.precision))).mT
            pairs = np.ceil(counts[rows] / 2).astype(int)
            owners = np.repeat(np.arange(len(rows)), pairs)
            for own in (owners[part] for part in chunks(len(owners), _DRAWS_AT_ONCE)):
                level = rng.random(len(own)) * special.gammainc(k, rate[own])
                shrinkage = 1 - special.gammaincinv(k, level)[:, None] / rate[own, None]
                z, first_row = rng.standard_normal(columns[own].shape), fit.precision[own, 0]
                noise = np.sqrt(shrinkage) * (root[own] @ z[:, 1:, None])[..., 0]
                for sign in (1, -1):
                    change = (shrinkage - 1) * fit.theta[own, 1:] + sign * noise
                    # At the columns' means under W, the intercept is independent of the slopes.
                    level = sign * z[:, 0] * first_row[:, 0] ** 0.5
                    level -= np.vecdot(first_row[:, 1:], change)
                    theta = fit.theta[own] + np.column_stack([level / first_row[:, 0], change])
                    padded = self.design.likelihood.padded(columns[own], theta)
                    yield Draws(rows[own], padded, 1 / (2 * pairs[own]))


def _shape(columns: IntArray) -> float:
    return float((columns.shape[1] - 1) / 2 + 1 / 4)


def _slope_information(information: FloatArray) -> FloatArray:
    """With the intercept integrated out."""
    side = information[:, 1:, :1]
    return np.asarray(information[:, 1:, 1:] - side @ side.mT / information[:, :1, :1])
