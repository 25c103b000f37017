"""Contrasts and orders in a one-way design between subjects, by exact rules."""

from functools import cached_property

import numpy as np

from jeffreys.data.orders import Order
from jeffreys.kernels.hypotheses import Alternative
from jeffreys.kernels.orders import means
from jeffreys.kernels.orders.one_way import Contrast, GroupMeans, log_free_bf
from jeffreys.linear.means.intervals import Intervals
from jeffreys.linear.means.model import EffectDensity, Evidence, MeansModel
from jeffreys.numerics.arrays import FloatArray, LogValue, seeded_generator


class OneWayMeans(MeansModel):
    @cached_property
    def groups(self) -> GroupMeans:
        """Of the standardised outcome, in the order of the levels."""
        design = self.cells.design
        cells = np.argsort(design.factors[self.cells.factors[0]].codes)
        return GroupMeans(design.counts[cells], design.means[cells], design.within_squares)

    def contrast_evidence(self, contrast: FloatArray, alternative: Alternative) -> Evidence:
        return Evidence(Contrast(self.groups, contrast, self.scale).log_bf(alternative))

    def contrast_intervals(self, contrasts: FloatArray, level: float) -> Intervals:
        mixtures = (Contrast(self.groups, row, self.scale).components() for row in contrasts)
        df = self.cells.design.rows - 1
        return Intervals.joined(Intervals.of(w, t[..., None], df, level) for w, t in mixtures)

    def effect_density(self, contrast: FloatArray, alternative: Alternative) -> EffectDensity:
        return EffectDensity(Contrast(self.groups, contrast, self.scale).log_density())

    def free_evidence(self) -> Evidence:
        return Evidence(log_free_bf(self.groups, self.scale))

    def null_evidence(self) -> Evidence:
        return Evidence(LogValue(0.0, 0.0))

    def order_evidence(self, order: Order, *, complement: bool) -> Evidence:
        groups = self.groups.merged(order.sets)
        if len(order.layers) == 1:
            return Evidence(log_free_bf(groups, self.scale))
        return Evidence(means.log_evidence(groups, self.scale, order.layers, complement=complement))

    def ordered_means(self, order: Order, size: int) -> tuple[FloatArray, FloatArray]:
        groups, rng = self.groups.merged(order.sets), seeded_generator(None)
        draws, weights = means.draw_means(groups, self.scale, order.layers, size, rng)
        return draws[:, order.set_of_each_level()], weights

    def prior_scale(self, contrasts: FloatArray) -> float:
        return self.scale
