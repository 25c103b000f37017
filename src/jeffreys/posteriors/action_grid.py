"""A sorted grid of actions with their expected utilities, and two ways to find its maxima."""

from typing import NamedTuple

import numpy as np

from jeffreys.numerics.arrays import EPSILON, BoolArray, FloatArray, IntArray
from jeffreys.numerics.extrema import Peak, around, bracket, local_maxima, maximize
from jeffreys.posteriors.expected_utility import PRECISE, ExpectedUtility
from jeffreys.posteriors.loss_shape import round_grid

_MOST_DIPS = 12
_MOST_CELLS = 64
# Each round gains about a digit, and a double has 16. The rest lets the best action move on.
_MOST_ROUNDS = 40
# A difference of so many errors between two neighbours is more than the bend of a smooth maximum.
_JUMP = 1e3


class ActionGrid(NamedTuple):
    """`precise` marks the utilities that were computed to the tight tolerance."""

    actions: FloatArray
    utilities: FloatArray
    errors: FloatArray
    precise: BoolArray

    @staticmethod
    def of(utility: ExpectedUtility, actions: FloatArray, tolerance: float) -> "ActionGrid":
        precise = np.full(
            actions.size, tolerance <= PRECISE or not utility.distribution.has_density
        )
        return ActionGrid(actions, *utility(actions, tolerance), precise)

    def merged(self, newer: "ActionGrid") -> "ActionGrid":
        columns = [np.append(new, old) for new, old in zip(newer, self, strict=True)]
        _, first = np.unique(columns[0], return_index=True)
        return ActionGrid(*(column[first] for column in columns))


def peaks_by_interpolation(utility: ExpectedUtility, grid: ActionGrid) -> list[Peak]:
    """Each maximum that might be the highest, where the utility is smooth between grid points."""
    actions, heights, errors, _ = grid
    distribution, tops = utility.distribution, local_maxima(heights)
    padded = np.pad(heights, 1, mode="edge")
    promise = 2 * heights[tops] - np.minimum(padded[tops], padded[tops + 2]) + errors[tops]
    peaks = []
    for index in tops[promise >= heights[tops[0]] - errors[tops[0]]][:_MOST_DIPS]:
        # Neighbours that the grid cannot tell from the best belong in the bracket too.
        low, high = bracket(actions, heights + errors < heights[index] - errors[index], index)
        if high - low > 8 * np.ptp(around(actions, index)):
            low, high = around(actions, index)
        peak, action = maximize(utility, low, high), float(actions[index])
        ends = (distribution.low, distribution.high, *utility.bounds)
        if distribution.atoms.values.size or action in ends:
            (height,), (noise,) = utility(np.array([action]))  # A kink there is exact.
            if height >= peak.height - noise:
                error = 0.0 if height > peak.height else abs(action - peak.place)
                peak = Peak(action, height, error, noise)
        peaks.append(peak)
    return peaks


def peaks_by_subdivision(utility: ExpectedUtility, grid: ActionGrid, scale: float) -> list[Peak]:
    """The highest maxima, where the utility may jump. `scale` is a typical distance of actions.

    Each cell that could hold a better action is cut at round numbers, until none is left. If
    the rounds run out first, the error reaches to the farthest such cell.
    """
    for _ in range(_MOST_ROUNDS):
        cells = _open_cells(grid, scale)
        if not cells.size:
            break
        ends = np.unique([cells[:_MOST_CELLS], cells[:_MOST_CELLS] + 1])
        inner = [round_grid(grid.actions[i], grid.actions[i + 1], 4) for i in cells[:_MOST_CELLS]]
        new = np.setdiff1d(np.concatenate(inner), grid.actions)
        new = np.union1d(new, grid.actions[ends[~grid.precise[ends]]])
        if not new.size:
            break
        grid = grid.merged(ActionGrid.of(utility, new, PRECISE))
    actions, heights, errors, _ = grid
    best = int(np.argmax(heights))
    level = heights + errors >= heights[best] - errors[best]
    runs = np.flatnonzero(np.diff(level, prepend=False, append=False)).reshape(-1, 2)
    highest = sorted(runs, key=lambda run: -heights[slice(*run)].max())[:_MOST_DIPS]
    peaks = [_polished(utility, grid, start, stop, scale) for start, stop in highest]
    if cells.size:
        unresolved = np.abs(actions[[cells.min(), cells.max() + 1]] - peaks[0].place).max()
        peaks = [peak._replace(error=max(peak.error, unresolved)) for peak in peaks]
    lower = [index for index in local_maxima(heights) if not level[index]][:_MOST_DIPS]
    return peaks + [Peak(actions[index], heights[index], np.inf, 0.0) for index in lower]


@np.errstate(all="ignore")
def _open_cells(grid: ActionGrid, scale: float) -> IntArray:
    """The cells beside a local maximum that could hold a better action, the most promising first.

    The utility is continued into a cell from either end, with the lesser slope of the two cells
    outside that end, of which one may hold a jump. The best action's own cells stay open until
    they are level, and so does a jump at which a level stretch ends.
    """
    actions, heights, errors, precise = grid
    widths, rises = np.diff(actions), np.abs(np.diff(heights))
    slopes = np.pad(np.nan_to_num(rises / widths, nan=np.inf, posinf=np.inf), 2)
    from_left, from_right = (
        np.nan_to_num(np.minimum(near, far), posinf=0) * widths
        for near, far in ((slopes[1:-3], slopes[:-4]), (slopes[3:-1], slopes[4:]))
    )
    promise = np.maximum(heights[:-1] + from_left, heights[1:] + from_right)
    noise, best = errors[:-1] + errors[1:], int(np.argmax(heights))
    rough = ~(precise[:-1] & precise[1:])
    # Rough integrals may hide a better action within their errors; precise ones make it a tie.
    is_open = promise > heights[best] + np.where(rough, -1, 1) * (noise + errors[best])
    tops = local_maxima(heights)
    is_open &= np.isin(np.arange(widths.size), [tops - 1, tops])
    # The best action may stand on one step of a staircase, with a higher step beyond its edge.
    edges = np.flatnonzero(rises > noise)
    own = edges[max(edges.searchsorted(best) - 1, 0) : edges.searchsorted(best) + 1]
    own = own[np.isin(own, [best - 1, best]) | (rises[own] > _JUMP * noise[own])]
    is_open[own], promise[own] = True, np.inf
    is_open &= rough | (widths > 16 * EPSILON * np.maximum(np.abs(actions[1:]), 1e-3 * scale))
    cells = np.flatnonzero(is_open)
    return cells[np.argsort(-promise[cells], kind="stable")]


def _polished(
    utility: ExpectedUtility, grid: ActionGrid, start: int, stop: int, scale: float
) -> Peak:
    """The maximum in a run of equally good points: a bound or the roundest, unless a fit is better.

    Comparing heights gives half the digits of a smooth maximum; a polynomial's slope gives all.
    """
    actions, heights, errors, _ = grid
    digits = [-1 if a in utility.bounds else _digits(a) for a in actions[start:stop].tolist()]
    index = start + int(np.argmin(digits))
    action, noise = float(actions[index]), float(errors[index])
    low, high = actions[max(start - 1, 0)], actions[min(stop, actions.size - 1)]
    width = float(max(high - action, action - low))
    known = Peak(action, float(heights[start:stop].max()), width, noise)
    if width < 1e-9 * scale:
        return known
    # A smooth maximum falls with the square of the distance. A sharper edge ends a level stretch.
    length, drop = (
        np.ptp(actions[start:stop]),
        known.height - heights[[max(start - 1, 0), min(stop, actions.size - 1)]].min(),
    )
    if drop * length**2 > _JUMP * noise * (2 * width) ** 2 and length > 1e-6 * scale:
        return known._replace(error=float(length))
    reach = max(width, min(1e3 * width, 0.01 * scale))
    fitted = maximize(utility, max(action - reach, actions[0]), min(action + reach, actions[-1]))
    if fitted.height < known.height - noise - fitted.noise:
        return known
    if abs(fitted.place - action) <= fitted.error or action in utility.bounds:
        return known._replace(error=abs(fitted.place - action) + fitted.error)
    return fitted


def _digits(action: float) -> int:
    """How many significant digits it takes to write a number."""
    return len(f"{abs(action):.15e}".partition("e")[0].replace(".", "").rstrip("0"))
