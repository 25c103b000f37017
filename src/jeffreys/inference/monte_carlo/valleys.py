"""Points of a sample that a valley separates from every higher point nearby.

Such a point lies on the slope of a peak of its own, however far below its top. The candidates are
higher than all their neighbours (Törn and Viitanen, 1992, Recent Advances in Global Optimization,
384-398). The hill-valley test then looks for a dip on the way to the nearest higher point (Ursem,
1999, Proceedings of CEC '99, 1633-1640). A log-concave density has no such dip.
"""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from jeffreys.inference.curvature import LogDensity
from jeffreys.numerics.arrays import FloatArray, IntArray

_NEIGHBOURS, _MOST_TESTED, _MOST_KEPT = 32, 256, 8
_SLACK = 3  # Neighbours need only be near, which makes the search several times as fast.
_ON_THE_WAY = np.array([0.25, 0.5, 0.75])[:, None, None]


def beyond_valleys(
    f: LogDensity, points: FloatArray, values: FloatArray, spread: FloatArray
) -> IntArray:
    """Among points (rows) at which f has these `values`, those behind the deepest valleys."""
    # By rising value, and without the repeats that a walker leaves where it did not move.
    _, rows = np.unique(values, return_index=True)
    rows = rows[np.isfinite(values[rows])]
    if len(rows) <= _NEIGHBOURS:
        return rows[:0]
    points, values, scaled = points[rows], values[rows], points[rows] / spread
    if not len(tops := _local_maxima(scaled)):
        return rows[:0]
    higher = [top + 1 + cdist(scaled[[top]], scaled[top + 1 :]).argmin() for top in tops]
    between = points[tops] + _ON_THE_WAY * (points[higher] - points[tops])
    lowest = f(between.reshape(-1, len(spread))).reshape(between.shape[:2]).min(axis=0)
    # Far below the top, any slope is steep, so a dip counts in proportion to the depth there.
    dips = (values[tops] - lowest) / (1 + values[-1] - values[tops])
    deepest = np.argsort(-dips)[:_MOST_KEPT]
    return np.asarray(rows[tops[deepest[dips[deepest] > 0]]])


def _local_maxima(points: FloatArray) -> IntArray:
    """Of points that rise in value, those above the most of their neighbours, but not the last."""
    tree = KDTree(points, balanced_tree=False)

    def neighbours_below(rows: IntArray, count: int) -> IntArray:
        """How many of the nearest `count` come before a higher one, the point itself included."""
        is_lower = tree.query(points[rows], count, _SLACK)[1] <= rows[:, None]
        return np.asarray(np.logical_and.accumulate(is_lower, axis=1).sum(axis=1))

    few = 1 + points.shape[1]  # These rule out most points, at little cost.
    tops = np.flatnonzero(neighbours_below(np.arange(len(points) - 1), few) == few)
    return tops[np.argsort(-neighbours_below(tops, _NEIGHBOURS), kind="stable")[:_MOST_TESTED]]
