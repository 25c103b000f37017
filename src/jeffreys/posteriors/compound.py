"""The distribution of a new observation y, averaged over the posterior: p(y) = E p(y | θ)."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol, runtime_checkable

import numpy as np

from jeffreys.distributions import Distribution
from jeffreys.distributions.density import TabulatedDensity
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import FloatArray, Floats, floats, seeded_generator
from jeffreys.numerics.binding import BoundFunction
from jeffreys.posteriors.backend import JointBackend
from jeffreys.posteriors.base import Posterior
from jeffreys.posteriors.compound_counts import CompoundCounts
from jeffreys.posteriors.mixing import ByNodes, ByQuadrature, FarTails, Mixing, conditional
from jeffreys.posteriors.weighted import Weights

_DRAWS = 2**14
# Where draws only show quadrature where to start.
_FEW_DRAWS = 256
_LEVELS = np.array([0, 0.001, 0.05, 0.25, 0.5, 0.75, 0.95, 0.999, 1])
# A rule serves if the next finer one changes no log density by more than this.
_TOLERANCE = 1e-7
_MOST_NODES = 2**22


@runtime_checkable
class HasRule(Protocol):
    def rule(self, split: int) -> tuple[dict[str, FloatArray], FloatArray]:
        """A quadrature rule's nodes and normalised log weights, `split` times as fine each way."""

    def log_expect(self, log_fn: BoundFunction[FloatArray]) -> float:
        """ln E exp(log_fn), however far in the posterior's tail that mean comes from."""


def compound(
    post: Posterior,
    law: BoundFunction[object],
    backend: JointBackend | None = None,
    log_pmf: Callable[[FloatArray], FloatArray] | None = None,
) -> tuple[Distribution, str]:
    """The predictive distribution, and the method that its averages take.

    That is quadrature for one parameter, and for two where the `backend` has a rule that settles.
    Anything else is averaged over fixed draws. `log_pmf` is a count's, if it is known already.
    """
    model, rng = _NewObservation(post, law, backend), seeded_generator(None)
    one_scalar = len(law.names) == 1 and model.scalars
    draws = post.named_draws(_FEW_DRAWS if one_scalar else _DRAWS, rng)
    given = conditional(law, draws)
    points = np.unique(np.quantile(given.sample(1, rng), _LEVELS, method="nearest"))
    log_peak = float(np.max(given.log_pdf(given.quantile(0.5)))) if given.has_density else 0.0
    mixing: Mixing | None = None
    far_tails = FarTails(law, None)
    if one_scalar:
        mixing = ByQuadrature(law, post[law.names[0]].law)
    elif isinstance(backend, HasRule):
        mixing = _settled_rule(backend, law, points, log_peak)
        far_tails = FarTails(law, backend.log_expect, by_draws=mixing is None)
    method = "quadrature" if post.method == "conjugate" else post.method
    if mixing is None:
        mixing, method = (
            ByNodes(law, draws, np.full(_DRAWS, -math.log(_DRAWS)), log_peak),
            "monte-carlo",
        )
    # A bound that moves with the parameters may lie beyond that of any draw.
    low = float(np.min(given.low)) if not np.ptp(np.nan_to_num(given.low)) else -math.inf
    high = float(np.max(given.high)) if not np.ptp(np.nan_to_num(given.high)) else math.inf
    log_density = partial(mixing.log_mean, "log_pdf")
    if given.has_density:
        return _CompoundDensity(model, far_tails, log_density, low, high, points), method
    log_pmf = log_pmf or log_density
    return CompoundCounts(
        mixing, far_tails, (low, high), log_pmf, model.moments, model.draw
    ), method


def _settled_rule(
    backend: HasRule, law: BoundFunction[object], points: FloatArray, log_peak: float
) -> ByNodes | None:
    """The coarsest rule that the next finer one confirms at these points."""
    coarser, known, split, size = None, np.empty(0), 1, 0
    while 4 * size <= _MOST_NODES and split <= 16:
        values, log_weights = backend.rule(split)
        finer = ByNodes(law, values, log_weights, log_peak)
        logs = finer.log_mean("log_pdf", points)
        if coarser and np.allclose(logs, known, rtol=_TOLERANCE, atol=_TOLERANCE):
            return coarser
        coarser, known, split, size = finer, logs, 2 * split, log_weights.size
    return None


@dataclass(frozen=True)
class _NewObservation:
    """The draws and the moments of y, from those of y given the parameters."""

    post: Posterior
    law: BoundFunction[object]
    backend: JointBackend | None

    @property
    def scalars(self) -> bool:
        return not any(self.post[name].law.shape for name in self.law.names)

    def draw(self, size: int, rng: np.random.Generator) -> FloatArray:
        return floats(conditional(self.law, self.post.named_draws(size, rng)).sample(1, rng)[0])

    def moments(self) -> tuple[FloatArray, FloatArray]:
        """By the laws of total expectation and variance. E|y| is finite if E(|mean| + IQR) is."""
        mean = self._expect(lambda given: given.moments()[0])
        variance = self._expect(lambda given: given.moments()[1] + (given.moments()[0] - mean) ** 2)
        if np.isnan(variance) and np.isnan(self._expect(_width)):
            mean = np.nan
        return floats(mean), floats(variance)

    def _expect(self, summary: Callable[[Distribution], Floats]) -> float:
        """The posterior mean of a summary of y given the parameters; NaN where there is none."""

        def at(**values: Floats) -> FloatArray:
            given = conditional(self.law, values)
            return np.broadcast_to(summary(given), given.shape)

        names = self.law.names
        try:
            if not self.scalars or self.post.method == "laplace":
                draws: Mapping[str, Floats] = self.post.named_draws(_DRAWS, seeded_generator(None))
                return float(Weights.equal(_DRAWS).expectation(at(**draws)))
            if self.backend and len(names) > 1:
                return float(self.backend.expect(BoundFunction(at, names)))
            return float(self.post[names[0]].expect(BoundFunction(at, names).in_order))
        except InputError:
            return np.nan


def _width(given: Distribution) -> Floats:
    """The interquartile range. A count's is left out, as its mean bounds it."""
    return given.quantile(0.75) - given.quantile(0.25) if given.has_density else 0.0


class _CompoundDensity(TabulatedDensity):
    def __init__(
        self,
        model: _NewObservation,
        far_tails: FarTails,
        log_f: Callable[[FloatArray], FloatArray],
        low: float,
        high: float,
        points: FloatArray,
    ) -> None:
        super().__init__(log_f, low, high, points)
        self._model, self._far_tails = model, far_tails

    def pdf(self, x: Floats) -> FloatArray:
        return np.exp(self._far_tails.corrected(self, self.log_pdf(x), x))

    def _invert(self, below: FloatArray, above: FloatArray) -> FloatArray:
        self._far_tails.require_within_rule(np.minimum(below, above))
        return super()._invert(below, above)

    def log_mass(self, low: Floats = -math.inf, high: Floats = math.inf) -> FloatArray:
        return self._far_tails.corrected(self, super().log_mass(low, high), low, high)

    @cached_property
    def _known_moments(self) -> tuple[FloatArray, FloatArray]:
        return self._model.moments()

    def moments(self) -> tuple[FloatArray, FloatArray]:
        return self._known_moments
