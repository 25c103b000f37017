"""Normal approximations of a model's posterior, which importance sampling then corrects.

The d slopes β have the prior Normal(0, g Σ⁻¹), with g ~ InverseGamma(a/2, b/2) (Zellner and Siow,
1980; Sabanés Bové and Held, 2011, Bayesian Analysis 6, 387-410). The integral over g is a trapezoid
rule in ln g. Given g, the posterior is log-concave.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.linear.glm.design import Design
from jeffreys.linear.glm.likelihoods import Modes, quadratic_form, submatrices
from jeffreys.numerics.arrays import BoolArray, FloatArray, Floats, IntArray
from jeffreys.numerics.special import LOG_TAU

# Under separation, the mass beyond g is about √(b/g). Past this ln g, a Hessian is all rounding.
_LARGEST_LOG_G = 27
_NEGLIGIBLE = 14  # A node is left out where its log mass is this far below the largest.
_ROUGH_FIT = 0.01


class SlopePrior(NamedTuple):
    """g ~ InverseGamma(a/2, b/2). With b = 0 it is improper, and lacks its constant."""

    a: float
    b: Floats

    def log_density(self, log_g: FloatArray) -> FloatArray:
        """That of ln g."""
        shape, rate = self.a / 2, self.b / 2
        constant = shape * np.log(rate) - special.gammaln(shape) if shape > 0 else 0.0
        return np.asarray(constant - shape * log_g - rate * np.exp(-log_g))


def log_g_step(slopes: int) -> float:
    """Given the slopes, ln g has a standard deviation of about √(2/d)."""
    return min(0.6, 1.6 / math.sqrt(slopes + 4))


class Proposals(NamedTuple):
    """Each row is a normal approximation of the likelihood times the slopes' prior at g = `g`.

    With θ = `root` x, its log is `peak` − |x − `centre`|²/2, and βᵀΣβ = Σ `spectrum` x². So at any
    other g it is normal too, with independent x. The row stands for the nodes `log_g` of the model
    `owner`, whose weights in the rule are `log_weight`.
    """

    owner: IntArray
    columns: IntArray
    g: FloatArray
    root: FloatArray
    centre: FloatArray
    spectrum: FloatArray
    peak: FloatArray
    log_g: FloatArray
    log_weight: FloatArray

    def take(self, rows: IntArray | BoolArray) -> "Proposals":
        return Proposals._make(part[rows] for part in self)

    def precisions(self, log_g: FloatArray) -> FloatArray:
        """Of each x, at a row of values of ln g for each proposal."""
        change = self.spectrum[:, None] * (np.exp(-log_g) - 1 / self.g[:, None])[..., None]
        return np.maximum(1 + change, 1e-12)

    def log_masses(self) -> FloatArray:
        """Each node's part of the marginal likelihood, by Laplace's method."""
        precisions, size = self.precisions(self.log_g), self.centre.shape[1]
        shift = np.vecdot(1 / precisions - 1, self.centre[:, None] ** 2)
        gaussian = (shift - np.log(precisions).sum(axis=-1) - (size - 1) * self.log_g + LOG_TAU) / 2
        at_g = self.peak + np.linalg.slogdet(self.root)[1]
        return np.asarray(at_g[:, None] + gaussian + self.log_weight)

    def moved(self, mean: FloatArray, covariance: FloatArray, log: FloatArray) -> "Proposals":
        """Proposals of one node, with these moments of x − `centre`, and this log mass."""
        factor = np.linalg.cholesky(covariance)
        rotation, spectrum = _axes((factor.mT * self.spectrum[:, None]) @ factor)
        factor = factor @ rotation
        centre = np.linalg.solve(factor, (self.centre + mean)[..., None])[..., 0]
        new = self._replace(root=self.root @ factor, centre=centre, spectrum=spectrum)
        return new._replace(peak=new.peak + log - new.log_masses()[:, 0])


def _axes(covariance: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The eigenvectors and eigenvalues of Σ in some basis. The intercept's comes last, at zero."""
    spectrum, rotation = np.linalg.eigh(covariance)
    spectrum[:, 0] = 0
    return rotation[..., ::-1], np.maximum(spectrum[:, ::-1], 0)


@dataclass
class Approximations:
    """Makes the proposals for a batch of models that have equally many `columns`."""

    design: Design
    prior: SlopePrior
    columns: IntArray

    def __post_init__(self) -> None:
        self._slopes = self.columns.shape[1] - 1
        self._covariance = submatrices(self.design.covariance, self.columns)
        self._log_constant = np.linalg.slogdet(self._covariance[:, 1:, 1:])[1] / 2
        self._start, precision = self.design.starts(self.columns)
        noise = np.linalg.solve(precision, self._covariance).trace(axis1=1, axis2=2)
        self._mean_square = quadratic_form(self._covariance, self._start) + noise
        # Far below b the prior has no mass. Without b, that of ln g falls as √g, and the
        # likelihood is flat once g is below the slopes' squared standard errors.
        least = float(np.min(self.prior.b))
        low = math.log(least / (self._slopes + 40) if least else noise.min() / self._slopes)
        step = log_g_step(self._slopes)
        self._log_g = np.arange(low - (0 if least else 2 * _NEGLIGIBLE), _LARGEST_LOG_G, step)
        self._log_weight = self.prior.log_density(self._log_g) + math.log(step)

    def whole(self) -> Proposals:
        """One for each model, expanded at a typical g. That suits a nearly normal likelihood."""
        owner = np.arange(len(self.columns))
        g = (self.prior.b + self._mean_square) / (self._slopes + self.prior.a)
        shape = len(owner), len(self._log_g)
        nodes = (np.broadcast_to(part, shape) for part in (self._log_g, self._log_weight))
        return self._proposals(owner, g, self._fit(owner, g, self._start), *nodes)

    def by_node(self, owner: IntArray, *, everywhere: bool = False) -> Proposals:
        """One for each node of these models that has some mass, or else for every node."""
        theta, best = self._start[owner], np.full(len(self.columns), -np.inf)
        parts, logs = [], []
        for log_g, log_weight in zip(self._log_g, self._log_weight, strict=True):
            ones = np.ones((len(owner), 1))
            g = math.exp(log_g) * ones[:, 0]
            modes = self._fit(owner, g, theta)
            parts.append(self._proposals(owner, g, modes, log_g * ones, log_weight * ones))
            logs.append(parts[-1].log_masses()[:, 0])
            best[owner] = np.maximum(best[owner], logs[-1])
            # Until g reaches the size of the slopes, a second peak may follow.
            going = (logs[-1] > best[owner] - _NEGLIGIBLE) | (g < self._mean_square[owner])
            owner, theta = owner[going | everywhere], modes.theta[going | everywhere]
            if not owner.size:
                break
        found = Proposals._make(map(np.concatenate, zip(*parts, strict=True)))
        return found.take((np.concatenate(logs) > best[found.owner] - _NEGLIGIBLE) | everywhere)

    def _fit(self, owner: IntArray, g: FloatArray, start: FloatArray) -> Modes:
        penalty = self._covariance[owner] / g[:, None, None]
        return self.design.with_intercept_prior.maximise(
            self.columns[owner], penalty, start, _ROUGH_FIT
        )

    def _proposals(
        self,
        owner: IntArray,
        g: FloatArray,
        modes: Modes,
        log_g: FloatArray,
        log_weight: FloatArray,
    ) -> Proposals:
        factor = np.linalg.cholesky(modes.precision)
        root = np.linalg.inv(factor).mT
        rotation, spectrum = _axes(root.mT @ self._covariance[owner] @ root)
        centre = (modes.theta[:, None] @ factor @ rotation)[:, 0]
        log_weight = log_weight + self._log_constant[owner, None]
        columns, root = self.columns[owner], root @ rotation
        return Proposals(owner, columns, g, root, centre, spectrum, modes.value, log_g, log_weight)
