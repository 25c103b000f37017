"""The coefficients' names, and their posteriors: a spike at zero and a mixture of t densities."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial, reduce
from itertools import product

import numpy as np

from jeffreys.data.formula import Term, term_name
from jeffreys.distributions import Distribution, Mixture, Point
from jeffreys.distributions.density import TabulatedDensity
from jeffreys.distributions.lazy_table import LazilyTabulated
from jeffreys.linear.contrasts import orthonormal_contrasts
from jeffreys.linear.frame import ModelFrame
from jeffreys.numerics.arrays import FloatArray, chunks, floats
from jeffreys.numerics.compression import WeightedPoints, compress
from jeffreys.numerics.special import log_sum_exp
from jeffreys.text import Message, tr

INTERCEPT_NAME = "(intercept)"
LABELS = {INTERCEPT_NAME: tr("(intercept)")}
_NUMBERS_AT_ONCE = 2**15
_NEGLIGIBLE = 1e-13  # A lighter component gets no breakpoints of its own.


def named_combinations(
    frame: ModelFrame, terms: Sequence[Term], against_first: bool = False
) -> Iterator[tuple[str, Term, FloatArray]]:
    """Each slope and each level's effect in the user's units, as weights on the terms' columns.

    With `against_first`, each further level's difference from the first, named as in "dose[2 / 1]".
    """
    start, size = 0, sum(map(frame.width, terms))
    for term in terms:
        codings, labels = [], []
        for name in term:
            if name in frame.numbers:
                codings.append(np.array([[1 / frame.numbers[name].sd]]))
                continue
            first, *others = levels = frame.factors[name].levels
            coding = orthonormal_contrasts(len(levels))
            codings.append(coding[1:] - coding[0] if against_first else coding)
            labels.append([f"{one} / {first}" for one in others] if against_first else levels)
        stem, width = term_name(term) if len(term) > 1 else term[0], frame.width(term)
        for cell, row in zip(product(*labels), reduce(np.kron, codings), strict=True):
            weights = np.pad(row, (start, size - start - width))
            yield f"{stem}[{', '.join(cell)}]" if cell else stem, term, weights
        start += width


def t_coordinates(points: FloatArray) -> FloatArray:
    """(location / scale, ln scale): in these, a t density changes on a scale of one."""
    location, scale = points
    return np.array([location / scale, np.log(scale)])


def t_variance(df: float) -> float:
    return df / (df - 2) if df > 2 else math.inf


def with_spike(log_spike: float, log_slab: float, slab: Distribution) -> Distribution:
    return Mixture.from_logs([Point(0), slab], np.array([log_spike, log_slab]))


class StudentTMixture(LazilyTabulated):
    """A mixture of t distributions with `df` degrees of freedom, tabulated on first use.

    `components` gives their weights and their (location, scale). `moments` are the mean and the
    variance, where these are known without the components.
    """

    def __init__(
        self,
        components: Callable[[], WeightedPoints],
        df: float,
        moments: tuple[float, float] | None = None,
    ) -> None:
        self._find_components, self.df, self._moments = components, df, moments

    @cached_property
    def _components(self) -> WeightedPoints:
        weights, points = self._find_components()
        return compress(WeightedPoints(weights / weights.sum(), points), t_coordinates)

    def _tabulate(self) -> TabulatedDensity:
        weights, (locations, scales) = self._components
        # Five breakpoints around each component, so that no narrow peak is missed. They lie on a
        # grid whose step is the scale rounded up to a power of four, so that most coincide.
        steps = 2 * 4.0 ** np.ceil(np.log2(scales) / 2)
        breakpoints = (np.round(locations / steps) + np.arange(-2, 3)[:, None]) * steps
        log_density = partial(_log_density, np.log(weights / scales), locations, scales, self.df)
        distinct = np.unique(breakpoints[:, weights > _NEGLIGIBLE])
        return TabulatedDensity(log_density, -math.inf, math.inf, distinct)

    def moments(self) -> tuple[FloatArray, FloatArray]:
        if self._moments is not None:
            return floats(self._moments[0]), floats(self._moments[1])
        weights, (locations, scales) = self._components
        mean = weights @ locations
        between = weights @ (locations - mean) ** 2
        return mean, between + t_variance(self.df) * (weights @ scales**2)

    def description(self) -> Message:
        return tr("a mixture of t distributions")


def _log_density(
    log_peaks: FloatArray, locations: FloatArray, scales: FloatArray, df: float, x: FloatArray
) -> FloatArray:
    """ln Σ_k peak_k (1 + ((x − location_k) / scale_k)² / df)^(−(df + 1) / 2)."""
    flat, logs, widths = x.reshape(-1, 1), np.empty(x.size), scales * math.sqrt(df)
    for part in chunks(x.size, 1 + _NUMBERS_AT_ONCE // len(locations)):
        log_kernel = np.log1p(np.square((flat[part] - locations) / widths))
        logs[part] = log_sum_exp(log_peaks - (df + 1) / 2 * log_kernel, 1)
    return logs.reshape(x.shape)
