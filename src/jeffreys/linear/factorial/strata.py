"""The strata of a balanced design.

A design is balanced where each X_k X_kᵀ is a multiple of a projection, and these commute. The rows
then fall into orthogonal strata, and stratum j has the variance σ² (1 + Σ_k load_jk g_k). That
holds for crossed and nested factors with equal counts, and for Latin squares, confounded blocks and
counterbalanced lists. Nelder (1965), Proceedings of the Royal Society A 283, 147-162.
"""

import math
from itertools import compress
from typing import NamedTuple

import numpy as np

from jeffreys.linear.factorial.cells import AnovaTerm, CellDesign
from jeffreys.linear.groups import Groups
from jeffreys.numerics.arrays import FloatArray, seeded_generator

_TOLERANCE = 1e-11
_STRATA_PER_TERM = 3  # With more strata than this, the search gives up.


class Strata(NamedTuple):
    """Degrees of freedom, sums of squares and `loads` (stratum, term). The residual is last."""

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
        projected: FloatArray = means.ravel()[self.groups.codes]
        return projected

    @property
    def rank(self) -> int:
        return self.shape[0] * math.prod(levels - 1 for levels in self.shape[1:])


def _projection(design: CellDesign, term: AnovaTerm) -> _Projection | None:
    indicated = [*term.random, *term.nesting]
    centred = [name for name in term.fixed if name not in term.nesting]
    groups = design.groups([*indicated, *centred])
    shape = (design.groups(indicated).size, *design.levels(centred))
    sizes = groups.sums(design.counts)
    if term.covariates or groups.size < math.prod(shape) or sizes.min() < sizes.max():
        return None
    return _Projection(groups, shape, design.counts, sizes[0])


class _Stratum(NamedTuple):
    """What one stratum holds of a random probe, of the outcome, and of a 1 in the first cell."""

    probe: FloatArray
    outcome: FloatArray
    impulse: FloatArray

    def inside_and_outside(self, image: FloatArray, counts: FloatArray) -> FloatArray:
        """The probe's squares in a term's columns and outside, given the whole probe's `image`."""
        weighted = self.probe * counts
        return np.array([weighted @ image, weighted @ (self.probe - image)])

    def split(self, projection: _Projection) -> list["_Stratum"]:
        inside = _Stratum(*[projection(part) for part in self])
        return [inside, _Stratum(*map(np.subtract, self, inside))]


def find_strata(design: CellDesign) -> Strata | None:
    """The strata, or None where the design is not balanced.

    Each term in turn splits the strata that it holds a part of. The design is balanced if, in the
    end, each term's projection keeps or drops each stratum's part of a random probe whole. All rows
    are then alike, so a stratum's dimension is the number of rows times its projection's first
    entry.
    """
    projections = []
    for term in (AnovaTerm((), (), (), ()), *design.terms):
        if (projection := _projection(design, term)) is None:
            return None
        projections.append(projection)
    counts = design.counts
    probe = seeded_generator(None).standard_normal(len(counts))
    strata = [_Stratum(probe, design.means, np.eye(1, len(counts))[0])]
    for projection in projections:
        image = projection(probe)
        for index in reversed(range(len(strata))):
            smaller_part = np.abs(strata[index].inside_and_outside(image, counts)).min()
            if smaller_part > 100 * _TOLERANCE * counts[0]:
                strata[index : index + 1] = _nonzero(strata[index].split(projection))
        if len(strata) > _STRATA_PER_TERM * len(projections):
            return None
    covers = np.zeros((len(strata), len(projections)), bool)
    for index, projection in enumerate(projections):
        image = projection(probe)
        covers[:, index] = [
            np.greater(*stratum.inside_and_outside(image, counts)) for stratum in strata
        ]
        kept = sum(stratum.probe for stratum in compress(strata, covers[:, index]))
        if np.abs(kept - image).max() > _TOLERANCE:
            return None
    df = np.array([stratum.impulse[0] for stratum in strata]) * design.rows / counts[0]
    ranks = [projection.rank for projection in projections]
    if np.abs(df - df.round()).max() > 1e-6 or not np.array_equal(df.round() @ covers, ranks):
        return None
    # Fixed terms that share a stratum are aliases, which the general method names.
    if covers[:, [True, *(not term.random for term in design.terms)]].sum(1).max() > 1:
        return None
    df, squares = df.round(), np.array([counts @ stratum.outcome**2 for stratum in strata])
    explained = covers.any(1)
    effects = explained & ~covers[:, 0]  # Without the grand mean and the residual.
    loads = covers[effects, 1:] * [projection.size for projection in projections[1:]]
    return Strata(
        np.append(df[effects], design.rows - df[explained].sum()),
        np.append(squares[effects], design.within_squares + squares[~explained].sum()),
        np.vstack([loads, np.zeros(len(design.terms))]),
    )


def _nonzero(strata: list[_Stratum]) -> list[_Stratum]:
    return [stratum for stratum in strata if np.abs(stratum.probe).max() > _TOLERANCE]
