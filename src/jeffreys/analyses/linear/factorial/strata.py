"""The strata of a balanced design.

A design is balanced where each X_k X_kᵀ is a multiple of a projection, and these commute. The rows
then fall into orthogonal strata, and stratum j has the variance σ² (1 + Σ_k load_jk g_k). That
holds for crossed and nested factors with equal counts, and for Latin squares and confounded blocks.
"""

import math
from typing import NamedTuple

import numpy as np

from jeffreys.analyses.linear.factorial.design import Design, Effect, Groups
from jeffreys.numerics.arrays import FloatArray, generator

_TOLERANCE = 1e-11


class Strata(NamedTuple):
    """Degrees of freedom, sums of squares and `loads` (stratum, effect). The residual is last."""

    df: FloatArray
    squares: FloatArray
    loads: FloatArray


class _Projection(NamedTuple):
    """Onto one term's columns: cell means, centred along each of its fixed factors."""

    groups: Groups
    shape: tuple[int, ...]
    counts: FloatArray
    size: float

    def __call__(self, values: FloatArray) -> FloatArray:
        means = (self.groups.sums(values * self.counts) / self.size).reshape(self.shape)
        for axis, levels in enumerate(self.shape[1:], 1):
            means -= means.sum(axis, keepdims=True) / levels
        return means.ravel()[self.groups.codes]

    @property
    def rank(self) -> int:
        return self.shape[0] * math.prod(levels - 1 for levels in self.shape[1:])


def _projection(design: Design, effect: Effect) -> _Projection | None:
    groups = design.groups([*effect.random, *effect.fixed])
    shape = (design.groups(effect.random).size, *design.levels(effect.fixed))
    sizes = groups.sums(design.counts)
    if effect.covariates or groups.size < math.prod(shape) or sizes.min() < sizes.max():
        return None
    return _Projection(groups, shape, design.counts, sizes[0])


def find_strata(design: Design) -> Strata | None:
    """The strata, or None where the design is not balanced.

    Each term, the smallest first, sweeps its share out of the outcome and out of a random probe.
    The design is balanced if every term's projection keeps or drops each share of the probe whole.
    """
    projections = []
    for effect in (Effect((), (), (), ()), *design.effects):
        if (projection := _projection(design, effect)) is None:
            return None
        projections.append(projection)
    order = sorted(range(len(projections)), key=lambda k: (k > 0, projections[k].rank))
    counts, count = design.counts, len(projections)
    probe = generator(None).standard_normal(len(counts))
    shares, squares = np.empty((count, len(counts))), np.empty(count)
    probe_left, outcome_left = probe, design.means
    for k in order:
        shares[k], fitted = projections[k](probe_left), projections[k](outcome_left)
        probe_left, outcome_left = probe_left - shares[k], outcome_left - fitted
        squares[k] = counts @ fitted**2
    lengths = np.einsum("kc,kc,c->k", shares, shares, counts)
    if lengths.min() < _TOLERANCE**2 * design.rows:
        return None
    covers, df = np.zeros((count, count), bool), np.zeros(count)
    for k in order:
        image = projections[k](probe)
        covers[:, k] = shares @ (counts * image) > lengths / 2
        if np.abs(covers[:, k] @ shares - image).max() > _TOLERANCE:
            return None
        df[k] = projections[k].rank - df @ covers[:, k]
    # Fixed terms that share a stratum are aliases, which the general road names.
    if covers[:, 1:][:, [not effect.random for effect in design.effects]].sum(1).max() > 1:
        return None
    loads = covers * [projection.size for projection in projections]
    return Strata(
        np.append(df[1:], design.rows - df.sum()),
        np.append(squares[1:], design.scatter + counts @ outcome_left**2),
        np.vstack([loads[1:, 1:], np.zeros(count - 1)]),
    )
