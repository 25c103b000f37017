"""Averages of a new observation's density and tails over the posterior of its parameters."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol, TypeAlias

import numpy as np

from jeffreys.distributions import Distribution, as_prior
from jeffreys.distributions.derived import DistributionArray
from jeffreys.distributions.scipy_counts import SciPyCounts
from jeffreys.distributions.updating import LogLikelihood1D, log_marginal
from jeffreys.errors import AccuracyError, InputError, JeffreysError
from jeffreys.numerics.arrays import FloatArray, Floats, chunks, floats
from jeffreys.numerics.binding import BoundFunction
from jeffreys.numerics.special import log_sum_exp
from jeffreys.text import tr

Quantity: TypeAlias = Literal["log_pdf", "log_cdf", "log_sf"]

# Nodes are left out once all the rest could add less than e^−30 of the sum.
_NEGLIGIBLE = 30.0
_NODES_AT_ONCE = 4096
# A rule leaves out about 1e-12 of the mass, which is 1e-7 of a tail of this size.
_LOG_FAR_TAIL = math.log(1e-5)
# A smaller tail may rest on fewer than ten draws.
_LOG_FAR_TAIL_OF_DRAWS = math.log(5e-4)
_LEAST_TAIL = 1e-12


def conditional(law: BoundFunction[object], values: Mapping[str, Floats]) -> Distribution:
    """The distribution of a new observation for each of a batch of parameter values."""
    returned = law(**values)
    distribution = SciPyCounts.of(returned) or as_prior(returned, "law(...)")
    rows = np.shape(values[law.names[0]])[:1]
    if distribution.shape != rows or isinstance(distribution, DistributionArray):
        raise InputError(
            tr(
                "The function gets each parameter with a leading batch axis, and must return "
                "one of the families in jeffreys.priors, or a discrete SciPy distribution, "
                "for each row."
            )
        )
    return distribution


class Mixing(Protocol):
    def log_mean(self, quantity: Quantity, y: Floats) -> FloatArray:
        """The log of the posterior mean of the density, or of a tail's probability, at each y."""


class ByQuadrature:
    """An adaptive integral over one parameter, for each y."""

    def __init__(self, law: BoundFunction[object], distribution: Distribution) -> None:
        self._law, self._distribution = law, distribution
        thetas = distribution.quantile(np.linspace(0.001, 0.999, 201))
        medians = self._given(thetas).quantile(0.5)
        self._medians, self._thetas = np.sort(medians), thetas[np.argsort(medians)]

    def _given(self, theta: FloatArray) -> Distribution:
        return conditional(self._law, {self._law.names[0]: theta})

    def _log_value(self, quantity: Quantity, theta: FloatArray, y: FloatArray) -> FloatArray:
        theta, y = np.broadcast_arrays(theta, y)
        logs: FloatArray = getattr(self._given(theta.ravel()), quantity)(y.ravel())
        return logs.reshape(y.shape)

    def _breakpoints(self, y: FloatArray) -> FloatArray:
        """Where a narrow or a bounded distribution may meet y."""
        return np.stack([y, np.interp(y, self._medians, self._thetas)], axis=-1)

    def log_mean(self, quantity: Quantity, y: Floats) -> FloatArray:
        curve = LogLikelihood1D(partial(self._log_value, quantity), (floats(y),), self._breakpoints)
        return log_marginal(self._distribution, curve).log


@dataclass(frozen=True)
class _Nodes:
    distributions: Distribution
    log_weights: FloatArray
    log_remaining: float


class ByNodes:
    """A weighted sum over the nodes of a quadrature rule, or over draws, the heaviest first.

    `log_peak` bounds the log density of an observation, so that light nodes can be left out.
    """

    def __init__(
        self,
        law: BoundFunction[object],
        values: Mapping[str, FloatArray],
        log_weights: FloatArray,
        log_peak: float,
    ) -> None:
        order = np.argsort(-log_weights)[: np.sum(log_weights > -np.inf)]
        remaining = np.logaddexp.accumulate(log_weights[order][::-1])[::-1]
        self._log_peak = log_peak
        self._parts = [
            _Nodes(
                conditional(law, {name: values[name][order[part]] for name in law.names}),
                log_weights[order[part]],
                remaining[part.start],
            )
            for part in chunks(order.size, _NODES_AT_ONCE)
        ]

    @np.errstate(all="ignore")
    def log_mean(self, quantity: Quantity, y: Floats) -> FloatArray:
        flat, total = np.ravel(y), np.full(np.size(y), -np.inf)
        ceiling = self._log_peak if quantity == "log_pdf" else 0.0
        for part in self._parts:
            unsettled = np.flatnonzero(total < part.log_remaining + ceiling + _NEGLIGIBLE)
            for rows in (unsettled[some] for some in chunks(unsettled.size, 16)):
                logs = getattr(part.distributions, quantity)(flat[rows, None]) + part.log_weights
                total[rows] = np.logaddexp(total[rows], log_sum_exp(logs, axis=1))
        return floats(total.reshape(np.shape(y)))


@dataclass(frozen=True)
class FarTails:
    """Integrals over two parameters, for an observation beyond the reach of a rule or of draws.

    A rule ends where the posterior's own mass is negligible, but that is where the far tail of a
    new observation comes from. Without `log_expect` there is nothing to correct.
    """

    law: BoundFunction[object]
    log_expect: Callable[[BoundFunction[FloatArray]], float] | None
    by_draws: bool = False

    def corrected(
        self, predictive: Distribution, logs: FloatArray, low: Floats, high: Floats | None = None
    ) -> FloatArray:
        """`logs` are those of the mass from `low` to `high`; without `high`, of the density."""
        if self.log_expect is None:
            return logs
        logs, first, last = map(
            np.array, np.broadcast_arrays(logs, low, low if high is None else high)
        )
        if predictive.has_density:
            inside = (last > predictive.low) & (first < predictive.high)
            inside &= (first < last) | (high is None)
        else:
            inside = (first <= last) & (first < np.inf) & (last > -np.inf)
        tail = np.minimum(predictive.log_cdf(last), predictive.log_sf(first))
        limit = _LOG_FAR_TAIL_OF_DRAWS if self.by_draws else _LOG_FAR_TAIL
        for i in np.flatnonzero(inside & (tail < limit)):
            ends = (first.flat[i],) if high is None else (first.flat[i], last.flat[i])
            log_fn = BoundFunction(partial(self._log_given, ends), self.law.names)
            try:
                logs.flat[i] = self.log_expect(log_fn)
            except JeffreysError as error:
                raise AccuracyError(
                    tr(
                        "The value lies too far in the tail of the predictive distribution for its "
                        "probability to be computed. Ask for a less extreme value.",
                    )
                ) from error
        return floats(logs)

    def require_within_rule(self, tails: FloatArray) -> None:
        """Quantiles come from the rule alone, so those beyond its reach are refused."""
        if self.log_expect and np.any((tails > 0) & (tails < _LEAST_TAIL)):
            raise AccuracyError(
                tr(
                    "This predictive distribution has no accurate quantile for a tail below "
                    "{least:g}. Ask for the probability of a value instead.",
                    least=_LEAST_TAIL,
                )
            )

    def _log_given(self, ends: tuple[float, ...], /, **values: Floats) -> FloatArray:
        given = conditional(self.law, values)
        return given.log_mass(*ends) if len(ends) > 1 else given.log_pdf(ends[0])
