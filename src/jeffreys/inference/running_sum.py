"""A growing product of likelihoods of one parameter, at a cost that does not grow with it."""

from collections.abc import Sequence

import numpy as np

from jeffreys.distributions import Distribution
from jeffreys.inference.product import Factor, Product
from jeffreys.numerics.arrays import EPSILON, BoolArray, FloatArray, IntArray
from jeffreys.numerics.chebyshev import horner
from jeffreys.numerics.panels import RULE

# The error allowed on the log likelihood, beside its rounding.
_TOLERANCE = 1e-11
# Where the density is below e^−40 of the highest, this serves even a tail's probability.
_TAIL_DEPTH, _TAIL_TOLERANCE = 40.0, 1e-7
# A density this far below the highest, in logs, is zero in doubles.
_UNDERFLOW = 800.0
# Panels that grow fourfold reach 10¹⁵ times beyond the bulk, or as close to a bound.
_RUNGS = 4.0 ** np.arange(1, 26)
_MOST_PANELS = 2000
_MOST_SPLITS = 4


class RunningSum(Product):
    """The sum of the log likelihoods is kept at Chebyshev points, and interpolated between them.

    A new factor costs one evaluation at those points. The sum is computed in full only in panels
    where a polynomial does not fit it, or where some factor, while it was new, showed a
    feature between the points.
    """

    def __init__(
        self,
        factors: Sequence[Factor],
        prior: Distribution,
        bulk: FloatArray,
        earlier: "RunningSum | None",
    ) -> None:
        """`earlier` holds the first factors; the others are new. `bulk` spans its posterior."""
        super().__init__(factors, factors[0].names)
        self._prior = prior
        self._edges: FloatArray = earlier._edges if earlier else _first_edges(prior, bulk)
        self._featured: BoolArray = (
            earlier._featured.copy() if earlier else np.zeros(self._edges.size - 1, bool)
        )
        known = len(earlier.factors) if earlier else 0
        self._old, self._new = factors[:known], factors[known:]
        newest = self._sum(self._new, self._nodes())
        self._values: FloatArray = newest + (earlier._values if earlier else 0)
        for _ in range(_MOST_SPLITS):
            split = ~(self._fitted() | (self._depths() > _UNDERFLOW) | self._featured)
            if not split.any() or self._edges.size > _MOST_PANELS:
                break
            parent = self._split(split)
            nodes, new = self._nodes(), split[parent]
            newest, self._values = newest[parent], self._values[parent]
            newest[new] = self._sum(self._new, nodes[new])
            self._values[new] = newest[new] + self._sum(self._old, nodes[new])
        self._usable, self._vanishing = self._fitted(), self._depths() > _UNDERFLOW
        with np.errstate(invalid="ignore"):
            self._powers, self._newest_powers = RULE.powers(self._values), RULE.powers(newest)
            # Rounding in x and in the polynomial's powers far exceeds that in one value.
            self._allowed = 1e-9 * (1 + np.abs(newest).max(axis=1)) + 100 * RULE.misfit(newest)

    def _nodes(self) -> FloatArray:
        return self._edges[:-1, None] + np.diff(self._edges)[:, None] * RULE.shares

    def _sum(self, factors: Sequence[Factor], x: FloatArray) -> FloatArray:
        values = {self.names[0]: x.ravel()}
        return sum((factor(values) for factor in factors), np.zeros(x.size)).reshape(x.shape)

    def _split(self, split: BoolArray) -> IntArray:
        """Cut these panels in four, and give the old panel of each new one."""
        old = self._edges
        inner = old[:-1][split, None] + np.diff(old)[split, None] * np.array([0.25, 0.5, 0.75])
        self._edges = np.union1d(old, inner)
        parent = old.searchsorted(self._edges[:-1], side="right") - 1
        self._featured = self._featured[parent]
        return parent

    @np.errstate(invalid="ignore")
    def _fitted(self) -> BoolArray:
        tolerance = np.where(self._depths() > _TAIL_DEPTH, _TAIL_TOLERANCE, _TOLERANCE)
        rounding = 64 * EPSILON * np.abs(self._values).max(axis=1)
        return np.asarray(
            (RULE.misfit(self._values) < tolerance + rounding) & np.isfinite(rounding)
        )

    @np.errstate(invalid="ignore")
    def _depths(self) -> FloatArray:
        """How far each panel's log posterior density stays below the highest."""
        logs = self._values + self._prior.log_pdf(self._nodes())
        highest = np.where(np.isnan(logs), -np.inf, logs).max(axis=1)
        return np.asarray(highest.max() - highest)

    @np.errstate(invalid="ignore")
    def evaluate(self, **parameters: FloatArray) -> FloatArray:
        x, edges = parameters[self.names[0]], self._edges
        panel = edges[1:-1].searchsorted(x, side="right")
        inside = (x >= edges[0]) & (x <= edges[-1])
        z = np.clip(2 * (x - edges[panel]) / np.diff(edges)[panel] - 1, -1, 1)
        newest = self._sum(self._new, x)
        miss = np.abs(newest - horner(self._newest_powers, panel, z))
        usable = inside & self._usable[panel]
        self._featured[panel[usable & ~(miss <= self._allowed[panel])]] = True
        usable &= ~self._featured[panel]
        total = np.where(usable, horner(self._powers, panel, z), -np.inf)
        in_full = ~usable & (self._featured[panel] | ~self._vanishing[panel] | np.isnan(newest))
        if in_full.any():
            total[in_full] = newest[in_full] + self._sum(self._old, x[in_full])
        return total


def _first_edges(prior: Distribution, bulk: FloatArray) -> FloatArray:
    inner = np.append(bulk, prior.breakpoints())
    inner = inner[(inner > prior.low) & (inner < prior.high)]
    outer = [
        end + (edge - end) / _RUNGS
        if np.isfinite(end)
        else edge + sign * np.ptp(inner) * _RUNGS / 4
        for sign, edge, end in ((-1, inner.min(), prior.low), (1, inner.max(), prior.high))
    ]
    edges = np.unique(np.concatenate([inner, *outer]))
    return edges[(edges > prior.low) & (edges < prior.high)]
