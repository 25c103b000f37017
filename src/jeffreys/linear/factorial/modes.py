"""Modes of the posterior of the ln g's.

MacKay's (1992, Neural Computation 4, 415-447) fixed point, with the prior added, is

    g ← (|θ|²/σ² + r²) / (γ + 1)

where γ is the term's effective number of parameters. Both γ and |θ|²/(g σ²) are derivatives by
ln g: of the log determinant, and of −(N − 1) ln Q.
"""

import numpy as np

from jeffreys.linear.factorial import rules
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.linear.factorial.normal_equations import residual_lost
from jeffreys.numerics.arrays import BoolArray, FloatArray

_MOST_STEPS = 30
_DIFFERENCE_STEP = 1e-3
_CLOSE_ENOUGH = 0.15  # In posterior standard deviations. A mode only centres a proposal.
_START_ABOVE = 4  # From a large ln g the iteration converges fast, and passes no large effect by.
# Above a mode, the log density of ln g falls by about 1 in each `least_sds`². It must be able to
# fall by this much before it reaches the largest g that can be computed.
_DEPTH_ABOVE_MODE = 10


def first_mode(likelihood: Likelihood) -> FloatArray:
    start = np.maximum(2 * np.log(likelihood.scales), 0)[None] + _START_ABOVE
    mode: FloatArray = climb(likelihood, start, np.zeros(start.shape, bool))[0]
    if np.any(mode + _DEPTH_ABOVE_MODE * likelihood.least_sds**2 + 1 > likelihood.highest):
        raise residual_lost()
    return mode


def climb(likelihood: Likelihood, points: FloatArray, fixed: BoolArray) -> FloatArray:
    """From each point to a mode over those of its coordinates that are not `fixed`."""
    dimensions = points.shape[1]
    offsets = np.vstack([np.zeros(dimensions), _DIFFERENCE_STEP * np.eye(dimensions)])

    def derivatives(values: FloatArray) -> FloatArray:
        return np.maximum(values[:, 1:] - values[:, :1], 0) / _DIFFERENCE_STEP

    for _ in range(_MOST_STEPS):
        around = points[:, None] + offsets
        parts = likelihood.parts(around.reshape(-1, dimensions))
        penalty, residual = (part.reshape(around.shape[:2]) for part in parts)
        log_det = penalty + 2 * rules.log_prior(around, likelihood.scales).sum(axis=2)
        squares = derivatives(-likelihood.nu * np.log(residual))
        prior_squares = likelihood.scales**2 * np.exp(-points)
        step = np.log((squares + prior_squares) / (derivatives(log_det) + 1)) * ~fixed
        points = np.minimum(points + step, likelihood.highest - 1)
        if np.all(np.abs(step) < _CLOSE_ENOUGH * likelihood.least_sds):
            break
    return points
