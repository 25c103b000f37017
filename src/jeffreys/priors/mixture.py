"""A weighted mixture of laws, such as a spike and a slab."""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np

from jeffreys.errors import InputError
from jeffreys.numerics.arrays import FloatArray, Seed, Values, fresh_generator, non_negative
from jeffreys.numerics.special import log_sum_exp
from jeffreys.phrases import Phrase, join
from jeffreys.priors.base import NO_ATOMS, Atoms, Prior, literal, no_mass
from jeffreys.priors.coercion import as_prior
from jeffreys.priors.discrete import Discrete


class Mixture(Prior):
    """One of the `components`, chosen with the `weights`, which need not sum to one."""

    def __init__(self, components: Sequence[Any], weights: Sequence[float]) -> None:
        if not isinstance(components, Sequence | np.ndarray):
            raise InputError("Mixture takes a list of priors, then a list of their weights.")
        laws = [as_prior(component) for component in components]
        sizes = non_negative("weights", weights)
        if np.shape(sizes) != (len(laws),) or not np.any(sizes):
            raise InputError(
                f"Give one weight for each of the {len(laws)} components, not all of them zero."
            )
        if any(law.shape or not law.proper for law in laws):
            raise InputError("Each component of a mixture must be one proper prior.")
        with np.errstate(divide="ignore"):
            self._settle(laws, np.log(sizes))

    @staticmethod
    def from_logs(components: Sequence[Prior], log_weights: Values) -> Prior:
        """The mixture in its plainest form: one component alone, or a discrete law."""
        mixture = Mixture.__new__(Mixture)
        mixture._settle(components, np.asarray(log_weights, float))
        if len(mixture.components) == 1:
            return mixture.components[0]
        return mixture if mixture.has_density else Discrete.from_logs(*mixture.atoms)

    def _settle(self, components: Sequence[Prior], log_weights: FloatArray) -> None:
        kept = np.flatnonzero(log_weights > -np.inf).tolist()
        self.components: tuple[Prior, ...] = tuple(components[index] for index in kept)
        self.log_weights = log_weights[kept] - log_sum_exp(log_weights)
        self.weights = np.exp(self.log_weights)
        self.low = min(law.low for law in self.components)
        self.high = max(law.high for law in self.components)
        self.has_density = any(law.has_density for law in self.components)

    def _mixed(self, log_of: Callable[[Prior], Values]) -> Values:
        pairs = zip(self.components, self.log_weights, strict=True)
        return reduce(np.logaddexp, (log_of(law) + weight for law, weight in pairs))

    def log_pdf(self, x: Values) -> Values:
        return self._mixed(lambda law: law.log_pdf(x))

    def log_cdf(self, x: Values) -> Values:
        return np.minimum(self._mixed(lambda law: law.log_cdf(x)), 0.0)

    def log_sf(self, x: Values) -> Values:
        return np.minimum(self._mixed(lambda law: law.log_sf(x)), 0.0)

    def log_mass(self, low: Values = -np.inf, high: Values = np.inf) -> Values:
        return np.minimum(self._mixed(lambda law: law.log_mass(low, high)), 0.0)

    @cached_property
    def atoms(self) -> Atoms:
        parts = [law.atoms for law in self.components]
        values = np.concatenate([part.values for part in parts])
        if not values.size:
            return NO_ATOMS
        pairs = zip(parts, self.log_weights, strict=True)
        log_weights = np.concatenate([part.log_weights + weight for part, weight in pairs])
        merged = Discrete.from_logs(values, log_weights).atoms
        return Atoms(merged.values, merged.log_weights + log_sum_exp(log_weights))

    @property
    def frontiers(self) -> tuple[float, ...]:
        return tuple(x for law in self.components for x in law.frontiers)

    def landmarks(self) -> FloatArray:
        points = [np.append(law.landmarks(), [law.low, law.high]) for law in self.components]
        merged = np.unique(np.concatenate(points))
        return np.extract(np.isfinite(merged), merged)

    @np.errstate(invalid="ignore")
    def moments(self) -> tuple[Values, Values]:
        means, variances = np.array([law.moments() for law in self.components], float).T
        mean = self.weights @ means
        return mean, self.weights @ (variances + (means - mean) ** 2)

    def sample(self, size: int, rng: Seed = None) -> FloatArray:
        rng = fresh_generator(rng)
        pairs = zip(self.components, rng.multinomial(size, self.weights), strict=True)
        return rng.permutation(np.concatenate([law.sample(count, rng) for law, count in pairs]))

    @property
    def width(self) -> float | None:
        """The width of the slab, where there is just one."""
        slabs = [law for law in self.components if law.has_density]
        return slabs[0].width if len(slabs) == 1 else None

    def with_width(self, width: Values) -> Prior:
        from jeffreys.priors.derived import Stack

        def at(index: int) -> Prior:
            chosen = np.ravel(width)[index]
            laws = [law.with_width(chosen) if law.has_density else law for law in self.components]
            return Mixture.from_logs(laws, self.log_weights)

        return Stack.of(at, np.shape(width))

    def _truncated(self, low: Values, high: Values) -> Prior:
        masses = np.array([law.log_mass(low, high) for law in self.components])
        kept = np.flatnonzero(masses > -np.inf)
        if not kept.size:
            raise no_mass(self, low, high)
        laws = [self.components[index].truncate(low, high) for index in kept]
        return Mixture.from_logs(laws, (self.log_weights + masses)[kept])

    def phrase(self) -> Phrase:
        pairs = zip(self.components, self.weights, strict=True)
        return join((Phrase("{w} × {law}", w=w, law=law.phrase()) for law, w in pairs), " + ")

    def __repr__(self) -> str:
        return f"priors.Mixture({list(self.components)!r}, {literal(self.weights.round(15))})"
