"""Where a proposal misses mass: the high places of the posterior times the importance weight.

Draws seldom land there, so Markov chains and ascents look for them. Points are columns.
"""

from dataclasses import dataclass

import numpy as np

from jeffreys.inference.bfgs import bfgs
from jeffreys.inference.curvature import LogDensity, hessian, triangular
from jeffreys.inference.modes import Mode
from jeffreys.inference.monte_carlo.student_mixture import Blend
from jeffreys.inference.monte_carlo.weights import WeightedSample
from jeffreys.numerics.arrays import FloatArray

# Log weights, relative to the evidence. Above the first, a point counts as uncovered. The second
# caps the tilt, so that a region with less than e^-12 of the mass attracts nothing.
UNCOVERED, _CAPPED = 6.0, 12.0
# A peak is a gap if its log weight exceeds the first of these, and if it adds to the variance: its
# share of the mass times its weight, which counts up to `UNCOVERED`, exceeds the second in logs.
_HEAVY, _LEAST_LOG_VARIANCE = 3.0, -3.0


@dataclass(frozen=True)
class TiltedPosterior:
    """The posterior times the capped importance weight: high where the proposal misses mass."""

    f: LogDensity
    blend: Blend
    log_evidence: float

    def at(self, x: FloatArray) -> WeightedSample:
        return WeightedSample(x, self.f(x.T), self.blend.log_pdf(x))

    def tilt(self, sample: WeightedSample) -> FloatArray:
        return np.minimum(sample.log_weights - self.log_evidence, _CAPPED)

    def log_density(self, rows: FloatArray) -> FloatArray:
        sample = self.at(rows.T)
        return sample.log_target + self.tilt(sample)

    def peaks(self, starts: FloatArray) -> list[Mode]:
        """The uncovered points that ascents reach, as along a thin ridge, and the frames there."""
        size, frames_at = len(starts), self.blend.mixture.frames_at
        spread = starts.std(axis=1) + np.linalg.norm(frames_at(starts)[0], axis=1)
        tops = bfgs(self.log_density, starts.T, spread, steps=20 + size)
        ends, modes = self.at(tops.points.T), []
        tilts = np.minimum(self.tilt(ends), UNCOVERED)
        for index in np.flatnonzero(tilts > _HEAVY):
            point, frame = ends.x[:, index], frames_at(ends.x[:, [index]])[0]
            if np.isfinite(matrix := hessian(self.f, point, frame, 0.5)[1]).all():
                # Along a flat ridge, the new frame is at most twice as long as the old one.
                curvatures, axes = np.linalg.eigh(matrix)
                frame = triangular(frame @ axes / np.sqrt(np.maximum(curvatures, 0.25)))
                mode = Mode(point, ends.log_target[index], frame)
                if mode.log_mass - self.log_evidence + tilts[index] > _LEAST_LOG_VARIANCE:
                    modes.append(mode)
        return modes
