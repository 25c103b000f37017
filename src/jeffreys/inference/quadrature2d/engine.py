"""From a model of two parameters to its posterior and its evidence."""

import math
from functools import partial

import numpy as np

from jeffreys.errors import AccuracyError, InputError
from jeffreys.inference.calls import Batch
from jeffreys.inference.model import Model, Start
from jeffreys.inference.quadrature2d import product
from jeffreys.inference.quadrature2d.backend import QuadratureBackend
from jeffreys.inference.quadrature2d.density import (
    Axis,
    JointDensity,
    axes_of,
    is_vectorized,
    most_calls,
)
from jeffreys.inference.quadrature2d.factorization import Factorization
from jeffreys.inference.quadrature2d.lines import peaks_on_lines
from jeffreys.inference.quadrature2d.nested import NestedIntegral
from jeffreys.inference.quadrature2d.ridges import Ridges
from jeffreys.inference.quadrature2d.search import PeakSearch
from jeffreys.inference.quadrature2d.slices import Slicer
from jeffreys.numerics.arrays import DEFAULT_RTOL, EPSILON, FloatArray, LogValue, seeded_generator
from jeffreys.numerics.binding import BoundFunction
from jeffreys.posteriors.base import IMPROPER_PRIOR, Fit
from jeffreys.posteriors.joint import Joint
from jeffreys.progress import progress
from jeffreys.text import argument, join, option, tr

_MOST_PASSES = 5
_PRIOR_DRAWS = 256
# Points at which each marginal, and each slice, is searched besides the known peaks, with a
# scalar and with a vectorized likelihood. After two orders disagree, it is four times as many.
_SCAN = {False: 16, True: 64}
# Beside atoms, a parameter gets a scan of its own: this many calls, within these many points.
_CALLS_BESIDE_ATOMS, _SCAN_BESIDE_ATOMS = 100_000, (256, 4096)


def applies(model: Model) -> bool:
    """Whether there are two scalar parameters, and no atom of one moves with the other."""
    if len(model.names) != 2 or any(model.shapes.values()):
        return False
    first, second = model.names
    if not (model.block(second).parents and model.distribution(first).has_density):
        return True
    parent = Axis.of(model.distribution(first))
    grid, endless = parent.grid, np.isinf(parent.high - parent.low)
    child = model.block(second).distribution_given({first: grid[grid.size // 2]}, listed=False)
    # The values of such a count could not be listed in the parent's far tail.
    if endless and not child.has_density and np.isinf(child.high - child.low):
        return False
    atoms = [
        model.distribution(second, {first: x}).atoms.values for x in grid[grid.size // 2 :][:2]
    ]
    return not atoms[0].size or bool(np.intersect1d(atoms[0], atoms[-1]).size)


@np.errstate(all="ignore")
def posterior(model: Model, rtol: float | None = None, start: Start = None) -> Joint:
    """The posterior of a model to which the engine `applies`, with its evidence to `rtol`.

    `start` is a dict of values near a peak, or a list of them, for the search to try too.
    """
    rtol = DEFAULT_RTOL if rtol is None else rtol
    with progress(tr("Integrating")) as model.on_calls:
        try:
            integration = _Integration(model, rtol, start)
            orders, evidence = integration.solve()
        finally:
            model.on_calls = None
    fit = Fit(
        method="quadrature",
        evidence=evidence if model.proper else IMPROPER_PRIOR,
        prior=model.priors,
        likelihood=model.likelihood,
        diagnostics={"calls": model.calls},
        peak=integration.peak,
    )
    return Joint(
        model.names, fit, QuadratureBackend(orders, partial(log_integral, model, rtol, start))
    )


@np.errstate(all="ignore")
def log_integral(
    model: Model, rtol: float, start: Start, log_fn: BoundFunction[FloatArray]
) -> float:
    """ln ∫ likelihood × prior × exp(log_fn)."""
    return float(_Integration(_TiltedModel(model, log_fn), rtol, start).solve()[1].log)


class _TiltedModel(Model):
    """A model whose likelihood has the further factor exp(log_fn)."""

    def __init__(self, model: Model, log_fn: BoundFunction[FloatArray]) -> None:
        vars(self).update(vars(model))
        self._log_fn = log_fn

    def log_likelihood(self, values: Batch, log_prior: FloatArray | None = None) -> FloatArray:
        logs = super().log_likelihood(values, log_prior)
        possible = logs > -np.inf
        if possible.any():
            logs[possible] += self._log_fn(**{k: batch[possible] for k, batch in values.items()})
        return np.where(logs < np.inf, logs, -np.inf)


# The two orders of integration, by the name of their outer parameter, and the evidence.
_Solution = tuple[dict[str, Factorization], LogValue]


class _Integration:
    def __init__(self, model: Model, rtol: float, start: Start) -> None:
        self.model, self.rtol, rng = model, rtol, seeded_generator(None)
        # This also refuses parents that give no valid prior.
        draws = model.values(model.draw(_PRIOR_DRAWS, rng))
        self.axes = axes_of(model)
        _require_few_atoms(model, self.axes)
        given = model.starting_points(start, rng)
        self.starts = model.values(given) if len(given) else dict.fromkeys(draws, np.empty(0))
        self.ridges = {name: Ridges() for name in model.names}
        self.edges: dict[str, FloatArray] = dict.fromkeys(model.names, np.empty(0))
        self.search: PeakSearch | None = None
        self.several_peaks, self.scan = False, _SCAN[is_vectorized(model)]
        if all(axis.has_density for axis in self.axes.values()):
            self.search = search = PeakSearch(self._density(model.names[0]), draws, self.starts)
            self.ridges = {name: search.ridges(name) for name in model.names}
            self.several_peaks = bool(search.peaks.converged.sum() > 1)
            for name in model.names:
                self.starts[name] = np.append(search.centres(name), self.starts[name])
        else:
            for name, tops in peaks_on_lines(model, draws, is_vectorized(model)).items():
                self.starts[name] = np.append(self.starts[name], tops)
        self.peak = {name: np.append(self.starts[name], draws[name])[:1] for name in model.names}

    def _density(self, outer: str) -> JointDensity:
        return JointDensity(self.model, outer, self.axes, min(self.rtol / 10, 1e-4))

    def _slicer(self, outer: str) -> Slicer:
        density = self._density(outer)
        inner = self.axes[density.inner]
        hints = np.empty(0) if density.inner_is_child else inner.finer_grid(self.scan)
        if self.axes[outer].atoms.size:
            hints = np.append(hints, self.starts[density.inner])
        narrow = self.search.ridges(outer) if self.search and self.several_peaks else Ridges()
        return Slicer(density, hints, self.ridges[outer], narrow, self.edges[density.inner])

    def solve(self) -> _Solution:
        return self._on_product_grid() or self._nested()

    def _on_product_grid(self) -> _Solution | None:
        plain = not any(axis.atoms.size or axis.kinks.size for axis in self.axes.values())
        if not (plain and self.search and self.search.peaks.converged.tolist() == [True]):
            return None
        marginals = product.integrate(self._density(self.model.names[0]), self.search)
        if marginals is None:
            return None
        orders, none = {}, np.empty(0)
        for name, marginal in zip(self.model.names, marginals, strict=True):
            log, panels = marginal.log_mass.item(), marginal.panels
            evidence = LogValue(log, np.exp(panels.log_mass - log) @ panels.misfit)
            orders[name] = Factorization(self._slicer(name), evidence, marginal, log, none, none)
        evidence, accurate, agree = self._compare(*orders.values())
        return (orders, evidence) if accurate and agree else None

    def _nested(self) -> _Solution:
        """In alternating orders, each guided by the last, until two of them agree."""
        orders: dict[str, Factorization] = {}
        found: FloatArray = np.empty(0)
        names = list(self.model.names)
        if self.several_peaks:  # The parameter that separates them is the easier outer one.
            names.sort(key=lambda name: -self.starts[name].size)
        for turn in range(_MOST_PASSES):
            outer, inner = names[turn % 2], names[1 - turn % 2]
            breaks = self.starts[outer] if self.several_peaks else np.empty(0)
            integral = NestedIntegral(self._slicer(outer), self._scan_points(outer, found), breaks)
            orders[outer] = integral.result
            integral.add_ridge_to(self.ridges[inner])
            found, self.edges[outer] = integral.inner_values(), integral.edges_of_many_peaks()
            if turn == 0:
                atoms = integral.result.inner_atoms
                self.axes = self.axes | {inner: self.axes[inner]._replace(atoms=atoms)}
                continue
            evidence, accurate, agree = self._compare(*orders.values())
            if not accurate:
                break
            if agree:
                return {name: orders[name] for name in self.model.names}, evidence
            self.scan = 4 * _SCAN[is_vectorized(self.model)]
        raise _inaccurate(self.model, float(evidence.error))

    def _scan_points(self, outer: str, found: FloatArray) -> FloatArray:
        """Where to search the marginal: on a grid, at the known mass, and in the gaps of that."""
        atoms = sum(axis.atoms.size for name, axis in self.axes.items() if name != outer)
        count = self.scan
        if atoms:
            # Searching a slice's density, or building its prior, costs as much as many atoms.
            plain = self.search is None and not self.model.block(self.model.names[1]).parents
            cost = atoms + (0 if plain else 200)
            count = int(np.clip(_CALLS_BESIDE_ATOMS // cost, *_SCAN_BESIDE_ATOMS))
        known = np.union1d(self.starts[outer], found)
        between = (known[:-1] + known[1:]) / 2
        return np.concatenate([self.axes[outer].finer_grid(count), known, between])

    def _compare(self, first: Factorization, second: Factorization) -> tuple[LogValue, bool, bool]:
        """The evidence, whether each order is accurate enough, and whether the two agree."""
        logs, errors = np.transpose([first.evidence, second.evidence])
        if logs.max() == -math.inf:
            raise InputError(
                tr(
                    "The likelihood has no mass under the prior: its log is -inf wherever it was "
                    "tried. Choose a prior that covers the values at which the data are possible."
                )
            )
        size = abs(logs.max())
        gap, rounding, allowed = np.ptp(logs), 4 * EPSILON * size, self.rtol * max(1, size)
        error = errors.max() + rounding
        # A large log evidence allows a large error, but lost mass would spoil the estimates.
        agree = gap <= min(max(allowed, rounding), self.rtol + 2 * error)
        accurate = error <= max(allowed, 4 * rounding)
        return LogValue(logs.mean(), max(gap, error)), bool(accurate), bool(agree)


def _require_few_atoms(model: Model, axes: dict[str, Axis]) -> None:
    # A density takes about a hundred values.
    if (calls := math.prod(axis.atoms.size or 100 for axis in axes.values())) > most_calls(model):
        raise InputError(
            tr(
                "Summing over these discrete priors takes {calls:,} values of the likelihood; the "
                "limit is {limit:,}. Narrow them, or use continuous ones.",
                calls=calls,
                limit=most_calls(model),
            )
        )


def _inaccurate(model: Model, error: float) -> AccuracyError:
    message = tr(
        "Quadrature reaches only {error:.1g} on the log evidence: the likelihood is noisy, or has "
        "many kinks or peaks. Ask for a larger {rtol}, or use {method}.",
        error=error,
        rtol=argument("rtol"),
        method=option("method", "monte-carlo"),
    )
    improper = tr("The posterior may also be improper; then choose a proper prior.")
    return AccuracyError(message if model.proper else join([message, improper], " "))
