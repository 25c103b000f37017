"""A proposal for the ln g's with a component wherever their posterior has mass.

There can be several modes, since an effect and its random slope, or two correlated factors, explain
the same variance. They are searched for by holding each large g small, so that other terms must
take over its variance, and later wherever the importance weights come out large.

Each *anchor* brings two components: the slices through it, and a flatter one for the joint tails,
as in the defensive mixtures of Hesterberg (1995), Technometrics 37, 185-194.
"""

import math
from itertools import compress
from typing import NamedTuple

import numpy as np

from jeffreys.errors import AccuracyError
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.linear.factorial.modes import climb
from jeffreys.linear.factorial.proposal import SliceProposal, Slices, pick
from jeffreys.numerics.arrays import BoolArray, FloatArray
from jeffreys.numerics.special import log_sum_exp
from jeffreys.progress import still_working
from jeffreys.text import option, tr

_MOST_MODES = 200
_DEFENSIVE_POWER, _DEFENSIVE_SHARE = 0.5, 0.08
# The density of ln g falls at least as 1/g, so slices that reach this far above the mode miss e⁻²².
_REACH = 22
_MOST_RECENTRINGS = 6
_LARGE_ABOVE_SMALL = 1.5  # A g is large where ln g exceeds ln(r²/2) by this.
_FEW_COEFFICIENTS = 50  # Only such terms can take over much variance, so their g's start large.
# A point becomes an anchor if its log density is within the first of the highest, and its log
# weight exceeds that of the first mode by the second.
_RELEVANT_DEPTH, _EXCESS_LOG_WEIGHT = 12, 1.5
# The share of a new mode is that of its density, but at least the first divided by their number.
_LEAST_MODE_SHARE, _LARGEST_MODE_SHARE = 0.06, 0.8
_ADAPTED_SHARE, _LEAST_MAIN_SHARE, _SHARE_ITERATIONS = 0.2, 0.02, 20


class Sample(NamedTuple):
    """Points, their log weights, and each component's density there as a ratio to the mixture's."""

    points: FloatArray
    log_weights: FloatArray
    ratios: FloatArray


class MixtureProposal:
    def __init__(self, likelihood: Likelihood, mode: FloatArray) -> None:
        self.likelihood, first = likelihood, mode
        self._top = np.minimum(np.maximum(mode, 0).max() + _REACH, likelihood.highest)
        for _ in range(_MOST_RECENTRINGS):
            slices = Slices.through(likelihood, mode, self._top)
            better = slices.modes(likelihood.nu)
            if np.all(np.abs(better - mode) < 2 * likelihood.least_sds):
                break
            mode = better
        # The axes are sorted by what the data say, so no label or order of terms moves a digit.
        self._order = np.lexsort([mode, -likelihood.df])
        self._components: list[SliceProposal] = []
        self._shares = np.zeros(0)
        self._add(slices, 1)
        self._search(mode, first)

    def _add(self, slices: Slices, share: float) -> None:
        self._components += [
            SliceProposal(self.likelihood, slices, power) for power in (1, _DEFENSIVE_POWER)
        ]
        added = share * np.array([1 - _DEFENSIVE_SHARE, _DEFENSIVE_SHARE])
        self._shares = np.append(self._shares * (1 - share), added)

    def _anchor_at(self, point: FloatArray, share: float) -> None:
        self._add(Slices.through(self.likelihood, point, self._top), share)

    def _search(self, mode: FloatArray, first: FloatArray) -> None:
        """Hold sets of g's small, and climb from there.

        The first sets are each large g alone, and all of them. A set that leads somewhere new is
        then extended by each single g that did so. The `first` mode counts too, where the slices
        led away from it to a higher one.
        """
        likelihood = self.likelihood
        small = np.log(likelihood.scales**2 / 2)
        upper = np.maximum(mode, first)
        start = np.where(likelihood.df < _FEW_COEFFICIENTS, upper.max() + 1, mode)
        large = [k for k in self._order.tolist() if upper[k] > small[k] + _LARGE_ABOVE_SMALL]
        log_heights = [float(likelihood.log_density(mode[None])[0])]

        def fruitful(sets: list[frozenset[int]]) -> list[bool]:
            fixed = np.array([[k in held for k in range(len(mode))] for held in sets])
            ridges = climb(likelihood, np.where(fixed, small, start), fixed)
            released = climb(likelihood, ridges, np.zeros_like(fixed))
            new = self._cover(np.vstack([mode, ridges, released]), log_heights)[1:]
            return list(new[: len(sets)] | new[len(sets) :])

        if first is not mode:
            self._cover(np.vstack([mode, first]), log_heights)
        if not large:
            return
        sets = [*(frozenset([k]) for k in large), frozenset(large)]
        tried, found = set(sets), fruitful(sets)
        singles = list(compress(large, found))
        while True:
            extended = (held | {k} for held in compress(sets, found) for k in singles)
            if not (sets := [held for held in dict.fromkeys(extended) if held not in tried]):
                return
            tried.update(sets)
            found = fruitful(sets)

    def _cover(self, points: FloatArray, log_heights: list[float]) -> BoolArray:
        """Anchor at the points that matter and would get far too large a weight. Say which would.

        The first point sets the standard, and `log_heights` has the log density at each anchor.
        """
        log_density = self.likelihood.log_density(points)

        def is_uncovered(indices: list[int]) -> BoolArray:
            rows = [0, *indices]
            log_weights = self._weighted(points[rows], log_density[rows]).log_weights
            uncovered: BoolArray = log_weights[1:] - log_weights[0] > _EXCESS_LOG_WEIGHT
            return uncovered

        relevant = log_density > max(*log_heights, *log_density) - _RELEVANT_DEPTH
        new: BoolArray = relevant & is_uncovered(list(range(len(points))))
        # Rounded, so that points at one mode keep their order whatever the order of the rows.
        for index in np.argsort(-log_density.round(3), kind="stable").tolist():
            if new[index] and is_uncovered([index])[0]:
                if len(log_heights) == _MOST_MODES:
                    raise _too_many_modes()
                log_heights.append(log_density[index])
                share = math.exp(log_heights[-1] - log_sum_exp(np.array(log_heights)))
                least = _LEAST_MODE_SHARE / len(log_heights)
                self._anchor_at(points[index], min(max(share, least), _LARGEST_MODE_SHARE))
        return new

    def _weighted(self, points: FloatArray, log_density: FloatArray) -> Sample:
        log_parts = np.array([component.log_density(points) for component in self._components])
        log_mixture = log_sum_exp(np.log(self._shares)[:, None] + log_parts, 0)
        return Sample(points, log_density - log_mixture, np.exp(log_parts - log_mixture))

    def draw(self, uniform: FloatArray) -> Sample:
        """The first column picks the component and its σ², and the others the g's."""
        still_working()
        chosen, within = pick(self._shares, uniform[:, 0])
        uniform = np.column_stack([within, uniform[:, 1 + np.argsort(self._order)]])
        points = np.empty((len(uniform), len(self._order)))
        for index, component in enumerate(self._components):
            points[chosen == index] = component.draw(uniform[chosen == index])
        return self._weighted(points, self.likelihood.log_density(points))

    def adapt(self, sample: Sample) -> None:
        """Anchor at the heaviest point, then choose the shares that make the weights vary least.

        The mean squared weight is convex in the shares. At its minimum all its derivatives are
        equal, so each step multiplies a share by the root of its own.
        """
        former = self._shares
        self._anchor_at(sample.points[np.argmax(sample.log_weights)], _ADAPTED_SHARE)
        squares = np.exp(2 * (sample.log_weights - sample.log_weights.max()))
        # Each component's density, as a ratio to the mixture that the points came from.
        ratios = self._weighted(sample.points, sample.log_weights).ratios
        ratios /= np.maximum(former @ ratios[:-2], 1e-100)
        anchors = len(self._shares) // 2
        floors = np.tile([_LEAST_MAIN_SHARE, _DEFENSIVE_SHARE], anchors) / anchors
        for _ in range(_SHARE_ITERATIONS):
            shares = self._shares * np.sqrt(ratios @ (squares / (self._shares @ ratios) ** 2))
            shares = np.maximum(shares / shares.sum(), floors)
            self._shares = shares / shares.sum()


def _too_many_modes() -> AccuracyError:
    return AccuracyError(
        tr(
            "A model's variances have more than {limit} peaks, too many to integrate. Use a wider "
            "{scale}, or fewer terms.",
            limit=_MOST_MODES,
            scale=option("fixed_scale"),
        )
    )
