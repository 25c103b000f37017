"""One integral whose integrand may be infinite at points inside its range.

The range is split at each pole, so that the extrapolation of `panels` gives the mass beside it, or
shows that mass to be infinite.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from jeffreys.numerics.arrays import EPSILON, FloatArray, Floats, IntArray, take_rows
from jeffreys.numerics.panels import (
    MOST_PANELS,
    RULE,
    Integrand,
    Mesh,
    Panels,
    panel_points,
    refine,
)

_MOST_POLES = 8
# Nearer to a pole than this, rounding costs more than extrapolation does.
_GAP_IN_ULPS = 2**18
# Cutting panels towards zero ends below this, as does a formula that squares its argument.
_NEAR_ZERO = 1e-60


@np.errstate(all="ignore")
def refine_around_poles(
    f: Integrand,
    low: Floats,
    high: Floats,
    points: FloatArray,
    *,
    overall: float,
    local: float = 0.0,
    most_panels: int = MOST_PANELS,
) -> Mesh:
    """`refine` for one row of points. The first and the last of the mesh's tails are its own."""

    def on_any_piece(x: FloatArray, owner: IntArray) -> tuple[FloatArray, Floats]:
        return f(x, np.zeros_like(owner))

    def log_f(x: FloatArray) -> FloatArray:
        return f(x, np.zeros((len(x), 1), np.intp))[0]

    integrate = partial(refine, overall=overall, local=local, most_panels=most_panels)
    mesh, ends = integrate(f, low, high, points), np.array([low, high], float)
    for _ in range(_MOST_POLES):
        pole = _pole(log_f, mesh)
        if pole is None or pole in ends or not ends[0] < pole < ends[-1]:
            break
        ends = np.sort(np.append(ends, pole))
        points = np.where(np.abs(points) < _NEAR_ZERO, 0.0, points)
        rows = np.repeat(points, ends.size - 1, axis=0)
        mesh = _merged(integrate(on_any_piece, ends[:-1], ends[1:], rows, ulps=_GAP_IN_ULPS))
    return mesh


def _pole(log_f: Callable[[FloatArray], FloatArray], mesh: Mesh) -> float | None:
    """A point where f is infinite, or where it kept the quadrature from converging."""
    panels = mesh.panels
    infinite = panels.log_scale == np.inf
    errors = np.where(infinite, np.inf, panels.error * np.exp(panels.log_scale - mesh.log_scale))
    if not np.any(infinite | (errors > 1e-11 * mesh.size)):
        return None
    worst = take_rows(panels, np.nanargmax(errors, keepdims=True))
    x = panel_points(worst.left, worst.right)
    top = float(x[0, np.argmax(log_f(x))])
    if abs(top) < _NEAR_ZERO:
        return 0.0
    if infinite.any():
        return top
    spacing = EPSILON * abs(top)
    if worst.right[0] - worst.left[0] > 128 * spacing:
        return None
    x = top + spacing / 2 * np.arange(-256, 257)[None]
    top = float(x[0, np.argmax(log_f(x))])
    # Beside a pole, unlike a narrow peak or a jump, equal factors of distance give equal falls.
    near, far = -np.diff(log_f(top + spacing * np.outer((-1, 1), (2**5, 2**10, 2**15)))).T
    return top if np.any((near > 0.01) & (np.abs(far - near) < near / 2)) else None


def _merged(pieces: Mesh) -> Mesh:
    """Adjacent ranges as one, with a flat panel that holds the mass of each tail between them."""
    tails, inner = pieces.tails, slice(1, -1)
    left, right = np.sort([tails.edge[inner], tails.origin[inner]], axis=0)
    width, sign = right - left, tails.sign[inner]
    gaps = Panels(
        owner=tails.owner[inner],
        left=left,
        right=right,
        # An infinite tail shows in the total size, and is no further pole.
        log_scale=np.nan_to_num(tails.log_mass[inner], posinf=0.0, neginf=-np.inf) - np.log(width),
        values=np.outer(sign, np.ones(RULE.nodes.size)),
        area=sign * width,
        size=width,
        error=np.zeros(width.size),
        settled=np.ones(width.size, bool),
    )
    panels = Panels.joined([pieces.panels, gaps])
    log_scale = pieces.log_scale.max(keepdims=True)
    unit = np.exp(pieces.log_scale - log_scale)
    area, size, error = (
        np.sum(part * unit, keepdims=True) for part in (pieces.area, pieces.size, pieces.error)
    )
    size[np.any(pieces.size == np.inf)] = np.inf
    return Mesh(log_scale, area, size, error, panels._replace(owner=0 * panels.owner), tails)
