"""The mean of a function of two parameters: the marginal's mean of the conditional means."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy import special

from jeffreys.distributions import Distribution
from jeffreys.distributions.expectation import ExpectedValue
from jeffreys.errors import AccuracyError
from jeffreys.inference.quadrature2d.windows import (
    SCAN_LEVELS,
    OfBoth,
    Segments,
    Survey,
    has_far_pole,
    scan_for_jumps,
    survey,
)
from jeffreys.numerics.arrays import FloatArray, IntArray, chunks, floats, take_rows
from jeffreys.numerics.chebyshev import horner
from jeffreys.numerics.panels import RULE, Mesh, refine
from jeffreys.text import tr

# Panels that are 0.8 standard deviations wide have a node in every window that is 0.1 wide.
_FIRST_LEVELS = special.ndtr(np.r_[-6.5, np.linspace(-4, 4, 11), 6.5])
# Log masses: below the first a slice's windows and poles do not count, below the second nothing.
_LIGHT, _LEFT_OUT = -22.0, -200.0
_UNDERFLOW = -700.0
_MOST_SLICES = 20_000
_ALLOWED_ERROR = 1e-7


class Conditionals(NamedTuple):
    """The distribution of y at each of some x. Rows of unequal length are filled with NaN.

    The rows `dense` have a density, and the later fields count only those. `log_pdf` takes rows of
    y and a column of such indices. `gaps` are edges that set separate peaks apart.
    """

    x: FloatArray
    atoms: FloatArray
    atom_log_weights: FloatArray
    dense: IntArray
    low: FloatArray
    high: FloatArray
    log_pdf: Callable[[FloatArray, IntArray], FloatArray]
    quantiles: Callable[[FloatArray], FloatArray]
    kinks: FloatArray
    gaps: FloatArray


class Factorized(Protocol):
    """A distribution of x, and one of y given x."""

    @property
    def marginal(self) -> Distribution: ...

    @property
    def inner_atoms(self) -> FloatArray: ...

    def conditionals(self, x: FloatArray, on_atoms: bool) -> Iterator[Conditionals]: ...

    def transform(
        self, u: FloatArray, v: FloatArray, *, exact: bool
    ) -> tuple[FloatArray, FloatArray]:
        """x at its quantiles u, and y at its conditional quantiles v."""


class JointExpectations:
    """Averages that find every window of their function that holds 1e-4 of the mass."""

    def __init__(self, joint: Factorized) -> None:
        self._joint = joint

    @cached_property
    def _segments(self) -> Segments:
        atoms = [self._joint.marginal.atoms.values, self._joint.inner_atoms]
        return Segments.spread(self._transform, atoms)

    def _transform(self, u: FloatArray, v: FloatArray) -> FloatArray:
        return np.array(self._joint.transform(u, v, exact=False))

    @np.errstate(all="ignore")
    def of(self, f: OfBoth) -> ExpectedValue:
        """`f` takes arrays of x and of y that broadcast."""
        found = survey(f, self._segments)
        infinite = ExpectedValue(*np.full(3, np.inf))
        if found.has_pole:
            return infinite
        # A pole far out matters only if it spoils the average.
        try:
            mean = _Average(self._joint, f, found).total()
        except AccuracyError:
            if has_far_pole(f, self._transform):
                return infinite
            raise
        spoilt = mean.error > _ALLOWED_ERROR * max(1.0, float(mean.size))
        return infinite if spoilt and has_far_pole(f, self._transform) else mean


def expect_independent(first: Distribution, second: Distribution, f: OfBoth) -> ExpectedValue:
    """E f(X, Y) for independent X and Y, of which Y is continuous."""
    return JointExpectations(_Independent(first, second)).of(f)


@dataclass(frozen=True)
class _Independent:
    marginal: Distribution
    second: Distribution

    @property
    def inner_atoms(self) -> FloatArray:
        return np.empty(0)

    def transform(
        self, u: FloatArray, v: FloatArray, *, exact: bool
    ) -> tuple[FloatArray, FloatArray]:
        return self.marginal.quantile(u), self.second.quantile(v)

    def conditionals(self, x: FloatArray, on_atoms: bool) -> Iterator[Conditionals]:
        return (self._at(x[part]) for part in chunks(x.size, 256))

    def _at(self, x: FloatArray) -> Conditionals:
        second, none = self.second, np.empty((x.size, 0))
        return Conditionals(
            x=x,
            atoms=none,
            atom_log_weights=none,
            dense=np.arange(x.size),
            low=np.full(x.size, second.low),
            high=np.full(x.size, second.high),
            log_pdf=lambda y, _: second.log_pdf(y),
            quantiles=lambda levels: np.tile(second.quantile(levels), (x.size, 1)),
            kinks=none,
            gaps=none,
        )


def padded(rows: Sequence[FloatArray]) -> FloatArray:
    """Rows of unequal length as a table that is filled with NaN."""
    table = np.full((len(rows), max(map(len, rows), default=0)), np.nan)
    for line, row in zip(table, rows, strict=True):
        line[: len(row)] = row
    return table


class _Average:
    """One expectation. Only f's departure from its median is integrated, which keeps its digits."""

    def __init__(self, joint: Factorized, f: OfBoth, found: Survey) -> None:
        self._joint, self._f, self._found = joint, f, found
        values = found.values if found.values.size else np.zeros(1)
        self._median = float(np.median(values))
        departures = abs(values - self._median)
        # Means that cancel to rounding noise would never converge, so they are raised by this.
        spread = min(np.sqrt(np.mean(departures**2)), 100 * departures.mean())
        self._offset = float(2 * spread + 1e-3 * abs(self._median))
        # By x: the conditional mean, its error, and the conditional mean of the absolute value.
        self._known: dict[float, FloatArray] = {}

    def total(self) -> ExpectedValue:
        marginal = self._joint.marginal
        atoms, log_weights = marginal.atoms
        held = log_weights > _LEFT_OUT
        parts = self._means(atoms[held], log_weights[held], True) @ np.exp(log_weights[held])
        if marginal.has_density:
            parts += self._over_density(1 - np.exp(log_weights).sum())
        value, error, size = parts
        return ExpectedValue(value + self._median, error, size + abs(self._median))

    def _over_density(self, mass: float) -> FloatArray:
        marginal, tolerance = self._joint.marginal, 1e-8 if self._found.scan else 1e-9
        points = np.append(marginal.quantile(_FIRST_LEVELS), self._kinks())
        witnesses = self._found.witnesses[~np.isin(self._found.witnesses, marginal.atoms.values)]
        while True:
            mesh = refine(
                self._integrand, marginal.low, marginal.high, points[None], overall=tolerance
            )
            missed = self._missed(mesh, witnesses, tolerance)
            if not missed.size:
                break
            points, witnesses = np.append(points, missed), np.setdiff1d(witnesses, missed)
        area, error, size = np.concatenate([mesh.area, mesh.error, mesh.size]) * np.exp(
            mesh.log_scale
        )
        inner_error, beyond = self._slice_errors()
        diverges = beyond > size / 1000
        return np.array(
            [area - self._offset * mass, error + inner_error + beyond, np.inf if diverges else size]
        )

    def _kinks(self) -> FloatArray:
        points = self._joint.marginal.breakpoints()
        return points[:: 1 + points.size // 8] if points.size < 40 else points

    @cached_property
    def _bulk(self) -> FloatArray:
        return self._joint.marginal.quantile(np.array([0.1, 0.5, 0.9]))

    def _log_share(self, x: FloatArray, log_pdf: FloatArray) -> FloatArray:
        """About the log mass of the marginal within a factor e of x's distance from its origin."""
        marginal, (lower, middle, upper) = self._joint.marginal, self._bulk
        to_bound = np.minimum(x - marginal.low, marginal.high - x)
        return floats(log_pdf + np.log(np.minimum(abs(x - middle) + upper - lower, to_bound)))

    def _integrand(self, x: FloatArray, _: IntArray) -> tuple[FloatArray, FloatArray]:
        logs, heights = self._joint.marginal.log_pdf(x), np.zeros(x.shape)
        shares = self._log_share(x, logs)
        wanted = shares > _LEFT_OUT
        new, first = np.unique(x[wanted], return_index=True)
        fresh = np.array([value not in self._known for value in new.tolist()], bool)
        means = self._means(new[fresh], shares[wanted][first][fresh], False)
        self._known |= zip(new[fresh].tolist(), means.T, strict=True)
        heights[wanted] = [self._known[value][0] + self._offset for value in x[wanted].tolist()]
        return logs + np.log(abs(heights)), np.where(heights < 0, -1.0, 1.0)

    def _missed(self, mesh: Mesh, witnesses: FloatArray, tolerance: float) -> FloatArray:
        """Some of the witnesses at which the integrand is not what its panels say."""
        panels = take_rows(mesh.panels, np.argsort(mesh.panels.left))
        x = witnesses[(witnesses > panels.left[0]) & (witnesses < panels.right[-1])]
        index = np.searchsorted(panels.left, x) - 1
        left, width = panels.left[index], (panels.right - panels.left)[index]
        fitted = horner(RULE.powers(panels.values), index, 2 * (x - left) / width - 1)
        logs, signs = self._integrand(x, index)
        fitted *= np.exp(panels.log_scale[index] - mesh.log_scale)
        gaps = abs(signs * np.exp(logs - mesh.log_scale) - fitted) * width
        missed = x[gaps > 30 * tolerance * mesh.size + mesh.error]
        return floats(missed[:: 1 + missed.size // 4])

    def _slice_errors(self) -> tuple[float, float]:
        """The slices' mean error, and what the deepest still add: a measure of what lies beyond."""
        x = np.sort(list(self._known))
        _, errors, sizes = np.transpose([self._known[value] for value in x.tolist()])
        logs = self._joint.marginal.log_pdf(x)
        shares = self._log_share(x, logs)
        extent = np.minimum(logs + np.log(np.gradient(x)), shares)
        deep = (shares + np.log(sizes))[shares < 0.7 * _LEFT_OUT]
        return float(np.nansum(np.exp(extent) * errors)), np.exp(np.nanmax(deep, initial=-np.inf))

    def _means(self, x: FloatArray, log_shares: FloatArray, on_atoms: bool) -> FloatArray:
        """Rows of the mean of f − median in each slice, its error, and that of |f − median|."""
        means, start = np.zeros((3, x.size)), 0
        for part in self._joint.conditionals(x, on_atoms):
            own = slice(start, start := start + part.x.size)
            rows, columns = np.nonzero(part.atom_log_weights > _UNDERFLOW)
            if rows.size:
                terms = self._f(part.x[rows], part.atoms[rows, columns]) - self._median
                terms *= np.exp(part.atom_log_weights[rows, columns])
                np.add.at(means[0, own], rows, terms)
                np.add.at(means[2, own], rows, abs(terms))
            if part.dense.size:
                dense = own.start + part.dense
                means[:, dense] += self._dense_means(part, log_shares[dense])
            # Past a few slices that fail, the outer integral would only chase their errors.
            _, errors, sizes = means[:, own] * np.exp(log_shares[own])
            failed = np.sum(errors > 1e-5 * np.maximum(sizes, max(1, self._offset)))
            if failed > 8 or len(self._known) > _MOST_SLICES:
                raise AccuracyError(
                    tr(
                        "This expectation does not converge: the function has a pole, or too many "
                        "jumps. If it exists, average it over sample() instead."
                    )
                )
        return means

    def _dense_means(self, part: Conditionals, log_shares: FloatArray) -> FloatArray:
        x = part.x[part.dense]

        def integrand(y: FloatArray, index: IntArray) -> tuple[FloatArray, FloatArray]:
            logs, heights = part.log_pdf(y, index), self._f(x[index], y) - self._median
            idle = (heights == 0) | ((logs < _UNDERFLOW) & ~np.isfinite(heights))
            logs = np.where(idle, -np.inf, logs + np.log(abs(heights)))
            return logs, np.where(heights < 0, -1.0, 1.0)

        quantiles = part.quantiles(_FIRST_LEVELS)
        points = [quantiles, part.kinks]
        if self._found.scan:
            edges = np.hstack([part.quantiles(SCAN_LEVELS), part.gaps])
            jumps = [
                scan_for_jumps(self._f, at, np.unique(row[np.isfinite(row)]), self._found.scan)
                if wanted
                else np.empty(0)
                for at, row, wanted in zip(x, edges, log_shares > _LIGHT, strict=True)
            ]
            points.append(padded(jumps))
        mesh = refine(integrand, part.low, part.high, np.hstack(points))
        means = np.array([mesh.area, mesh.error, mesh.size]) * np.exp(mesh.log_scale)
        means = np.where(mesh.size == np.inf, np.inf, means)
        # Some far slice of almost any posterior crosses the pole of a ratio.
        if (pole := (mesh.size == np.inf) & (log_shares < _LIGHT)).any():
            typical = np.median(self._f(x[pole, None], quantiles[pole]), axis=1) - self._median
            means[:, pole] = typical, abs(typical), abs(typical)
        return means
