"""The first proposal: Laplace's approximation at each peak, or a fit to the search's points."""

from dataclasses import replace

import numpy as np

from jeffreys.inference.curvature import triangular
from jeffreys.inference.modes import Mode
from jeffreys.inference.monte_carlo.adaptation import GOOD_EFFICIENCY, Pilot, pilot, refit
from jeffreys.inference.monte_carlo.conditional_laplace import fit_conditional_laplace
from jeffreys.inference.monte_carlo.maps import Affine, Composition, Reorder
from jeffreys.inference.monte_carlo.proposal import Component, mixture
from jeffreys.inference.monte_carlo.scale_parameters import declared_scales, find_scales
from jeffreys.inference.monte_carlo.search import Search
from jeffreys.numerics.arrays import IntArray

# Each map is costly to evaluate, so more peaks than this are left to the mixture of t components.
MOST_PEAKS = 8
_MOST_SHRINKINGS = 20


def from_peaks(found: Search, rng: np.random.Generator) -> Pilot | None:
    """Normal distributions at the peaks; for the main one, a conditional form if that is better."""
    model, (modes, _, divergence) = found.model, found.peaks
    if len(modes) > MOST_PEAKS or not model.smooth or (not modes and divergence is None):
        return None
    f, masses, plain = model.log_density, [mode.log_mass for mode in modes], None
    for _ in range(_MOST_SHRINKINGS if modes else 0):
        plain = pilot(f, mixture([_normal(m, np.arange(model.size)) for m in modes], masses), rng)
        if np.isfinite(plain.sample.log_target).sum() > 5:
            break
        # The density ends at a wall, of which the curvature knows nothing.
        modes = [replace(mode, frame=mode.frame / 3) for mode in modes]
    if plain is not None and divergence is None and plain.sample.efficiency > GOOD_EFFICIENCY:
        return plain
    start, spread = modes[0].point if divergence is None else divergence, model.spread(rng)
    sds = np.linalg.norm(modes[0].frame, axis=1) if divergence is None else None
    order, count, steps = find_scales(f, start, spread, sds, declared_scales(model, start))
    start, back = start[order], np.argsort(order)
    if divergence is not None:  # The ascent ended far down a funnel, which is no place to begin.
        start[:count] = np.median(found.draw(64, rng), axis=1)[order[:count]]
    normals = [_normal(mode, order) for mode in modes]
    plain = plain and Pilot(mixture(normals, masses), plain.sample)
    steps = np.minimum(steps, 1) / 2
    fit = count and fit_conditional_laplace(
        lambda u: f(u[:, back]), start, count, steps, spread[order]
    )
    if not fit:
        return plain
    identity = Affine(np.zeros(model.size), np.eye(model.size))
    main = Component(identity, Composition([fit[0], Reorder(order)]))
    others = [index for index, mode in enumerate(modes) if not _covers(main, mode)]
    components = [main, *(normals[index] for index in others)]
    conditional = pilot(f, mixture(components, [fit[1], *(masses[i] for i in others)]), rng)
    if plain is None or divergence is not None:
        return conditional
    # Normal draws never show that they miss a funnel, so the conditional form wins a near tie.
    medians = [np.median(one.sample.log_weights) for one in (plain, conditional)]
    return plain if medians[0] > medians[1] + 0.15 else conditional


def is_nearly_normal(first: Pilot | None) -> bool:
    """Whether `from_peaks` has found plain normal distributions to be efficient."""
    if first is None or first.sample.efficiency <= GOOD_EFFICIENCY:
        return False
    return all(isinstance(one.outer, Reorder) for one in first.proposal.components)


def from_search(found: Search, rng: np.random.Generator) -> Pilot:
    x = found.draw(2048, rng)
    linear = Affine(x.mean(axis=1), np.diag(x.std(axis=1) + 1e-12))
    normal = mixture([Component(linear, Composition([]))], [0.0])
    return pilot(found.model.log_density, refit(normal, x, np.zeros(x.shape[1]), 0.1), rng)


def _normal(mode: Mode, order: IntArray) -> Component:
    return Component(Affine(mode.point[order], triangular(mode.frame[order])), Reorder(order))


def _covers(component: Component, mode: Mode) -> bool:
    """Whether a peak lies at the conditional mode, for any value of one scale parameter."""
    z, _ = component.map.inverse(mode.point[:, None])
    return bool(np.sort(abs(z[:, 0]))[-2:][0] < 3 and np.median(abs(z)) < 0.3)
