"""What quadrature tells of two parameters: marginals, the joint mode, expectations and draws."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.distributions import Distribution
from jeffreys.inference.quadrature2d.expectation import JointExpectations
from jeffreys.inference.quadrature2d.factorization import Factorization, inside
from jeffreys.inference.quadrature2d.slices import Slices
from jeffreys.numerics.arrays import EPSILON, FloatArray, Floats, take_rows
from jeffreys.numerics.binding import BoundFunction
from jeffreys.numerics.extrema import Peak, around, local_maxima, maximize
from jeffreys.numerics.panels import RULE
from jeffreys.numerics.vectorize import Vectorized
from jeffreys.posteriors.backend import checked_mean
from jeffreys.posteriors.base import Fit
from jeffreys.posteriors.marginal import Marginal

Value = TypeVar("Value")

_NO_PEAK = Peak(np.nan, -np.inf, 0, 0)
_AROUND_PEAK = np.array([-10.0, -6, -3, -1, 0, 1, 3, 6, 10])


class QuadratureBackend:
    """`orders` holds a factorization for each parameter as the outer one.

    `log_integral(log_fn)` integrates likelihood × prior × exp(log_fn) afresh.
    """

    def __init__(
        self,
        orders: Mapping[str, Factorization],
        log_integral: Callable[[BoundFunction[FloatArray]], float],
    ) -> None:
        self._orders, self._log_integral = orders, log_integral
        # With the atoms outside, there are the fewest slices, and most are smooth.
        self._main = max(orders.values(), key=lambda order: bool(np.any(order.atom_logs > -np.inf)))
        self._density = self._main.slicer.density

    def marginal(self, name: str, fit: Fit) -> Marginal:
        return Marginal(self._orders[name].marginal, name, fit)

    def _named(self, x: Value, y: Value) -> dict[str, Value]:
        return {name: x if name == self._density.outer else y for name in self._orders}

    @cached_property
    def _expectations(self) -> JointExpectations:
        return JointExpectations(self._main)

    def expect(self, fn: BoundFunction[ArrayLike]) -> float:
        self._density.reset_budget()
        outer, inner = self._density.outer, self._density.inner
        # A function of single numbers is called millions of times, so it is called directly.
        function = fn.function if len(fn.names) == 2 else fn
        f = Vectorized(lambda x, y: function(**{outer: x, inner: y}), "fn")
        return checked_mean(self._expectations.of(f))

    def log_expect(self, log_fn: BoundFunction[FloatArray]) -> float:
        return self._log_integral(log_fn) - float(self._main.evidence.log)

    @np.errstate(all="ignore")
    def sample(self, size: int, rng: np.random.Generator) -> dict[str, FloatArray]:
        self._density.reset_budget()
        return self._named(*self._main.transform(rng.random(size), rng.random(size), exact=True))

    @np.errstate(all="ignore")
    def rule(self, split: int) -> tuple[dict[str, FloatArray], FloatArray]:
        """The nodes and log weights of a nested Gauss rule, which is finer for a larger `split`."""
        self._density.reset_budget()
        x, y, log_weights = self._main.rule(2 * split)
        return self._named(x, y), log_weights

    @np.errstate(all="ignore")
    def mode(self) -> dict[str, Floats]:
        """The highest point of the joint density. An atom outweighs any density."""
        self._density.reset_budget()
        marginal, interpolant = self._main.marginal, self._main.interpolant
        atoms, log_weights = marginal.atoms

        def maxima(x: FloatArray) -> list[Peak]:
            parts = self._main.slicer(x, bool(atoms.size))
            return [_slice_maximum(part, row) for part in parts for row in range(len(part.x))]

        def profile(x: FloatArray) -> tuple[FloatArray, FloatArray]:
            _, heights, _, noise = np.array(maxima(x)).T
            return heights, noise

        if interpolant is None or atoms.size:
            values = atoms[log_weights > log_weights.max() - 30]
            x = within = values[profile(values)[0].argmax()]
        else:
            panels = interpolant.panels
            # Each local maximum of the marginal, since the joint density may be highest at any.
            nodes = panels.left[:, None] + (panels.right - panels.left)[:, None] * RULE.shares
            tops = nodes[:, :-1].ravel()[local_maxima(panels.logs[:, :-1].ravel())[:32]]
            grid = np.append(Distribution.breakpoints(marginal), interpolant.maps.x(tops))
            x = _maximum(profile, grid, float(marginal.low), float(marginal.high))[0]
            within = inside(x, marginal.low, marginal.high)
        return self._named(float(x), float(maxima(np.array([within]))[0][0]))


def _maximum(
    f: Callable[[FloatArray], tuple[FloatArray, FloatArray]],
    grid: FloatArray,
    low: float,
    high: float,
) -> Peak:
    """The highest point of f, near a local maximum on the grid or at a finite bound."""
    grid = np.unique(np.clip(np.append(grid, [low, high]), low, high))
    grid = grid[np.isfinite(grid)]

    def safe(x: FloatArray) -> tuple[FloatArray, FloatArray]:
        return f(inside(x, low, high))

    heights, peaks = safe(grid)[0], [_NO_PEAK]
    for index in local_maxima(heights)[:4]:
        if heights[index] > heights.max() - 10:
            near = grid[index] + 1e-7 * (sum(around(grid, index)) - 2 * grid[index])
            if grid[index] in (low, high) and safe(np.array([near]))[0][0] <= heights[index]:
                peaks.append(Peak(grid[index], heights[index], 0, 0))
            else:
                peaks.append(maximize(safe, *around(grid, index)))
    return max(peaks, key=lambda peak: peak.height)


def _slice_maximum(slices: Slices, row: int) -> Peak:
    logs = slices.atom_logs[row]
    if logs.max(initial=-np.inf) > -np.inf:
        return Peak(slices.atoms[row, logs.argmax()], logs.max(), 0, 0)
    if row not in slices.dense:
        return _NO_PEAK
    owner = int(np.searchsorted(slices.dense, row))
    peaks, own = take_rows(slices.peaks, slices.peaks.owner == owner), slices.maps.take(owner)
    grid = own._replace(centre=peaks.x[:, None], scale=peaks.width[:, None]).x(_AROUND_PEAK)

    def heights(y: FloatArray) -> tuple[FloatArray, FloatArray]:
        logs = slices.log_f(y, np.full(y.shape, owner))
        return logs, 1e-13 + 16 * EPSILON * abs(logs)

    return _maximum(heights, grid.ravel(), float(own.low), float(own.high))
