"""The conjugate posteriors of more than one number: normal-inverse-gamma and Dirichlet."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from jeffreys import likelihoods, priors
from jeffreys.distributions import Dirichlet, Distribution, Flat, Jeffreys, NormalInverseGamma
from jeffreys.inference.cell_shares import DirichletShares
from jeffreys.inference.model import Model
from jeffreys.inference.one_parameter import improper
from jeffreys.numerics.arrays import DEFAULT_RTOL, FloatArray, Floats, LogValue, floats, unwrap
from jeffreys.numerics.binding import BoundFunction
from jeffreys.numerics.checks import common_shape
from jeffreys.numerics.fallbacks import closed_form
from jeffreys.numerics.special import log_multinomial_pmf, log_sum_exp
from jeffreys.numerics.vectorize import Vectorized
from jeffreys.posteriors.backend import checked_mean
from jeffreys.posteriors.base import IMPROPER_PRIOR, Fit
from jeffreys.posteriors.joint import Joint
from jeffreys.posteriors.marginal import Marginal
from jeffreys.text import Message

_NAMES = ("mean", "variance")
# A quadrature rule reaches as far as the density is within e^−100 of its highest.
_DEPTH = 100.0


def _log_density(distribution: NormalInverseGamma, mean: Floats, variance: Floats) -> FloatArray:
    given = priors.Normal(distribution.loc, np.sqrt(variance / distribution.kappa))
    return priors.InverseGamma(distribution.alpha, distribution.scale).log_pdf(
        variance
    ) + given.log_pdf(mean)


def normal_posterior(likelihood: likelihoods.Normal, prior: object) -> Joint | None:
    """Jeffreys's prior, variance^(−3/2), and the flat one are limits of the family."""
    if isinstance(prior, NormalInverseGamma):
        loc, kappa, alpha, scale = prior.loc, prior.kappa, prior.alpha, prior.scale
    elif isinstance(prior, Jeffreys | Flat) and (prior.low, prior.high) == (-np.inf, np.inf):
        loc, kappa, alpha, scale = 0.0, 0.0, -1.5 * isinstance(prior, Flat), 0.0
    else:
        return None
    n, centre, squares = likelihood.statistics
    common_shape(data=n, prior=loc + kappa + alpha + scale)
    shape = alpha + n / 2
    scale = scale + (squares + kappa * n / (kappa + n) * (centre - loc) ** 2) / 2
    if not np.all((shape > 0) & (scale > 0)):
        raise improper()
    distribution = NormalInverseGamma(
        centre + (loc - centre) * kappa / (kappa + n), kappa + n, shape, scale
    )
    evidence: LogValue | Message = IMPROPER_PRIOR
    if isinstance(prior, NormalInverseGamma):
        at = {"mean": distribution.loc, "variance": scale / shape}
        terms = (
            likelihood.log_likelihood(**at),
            _log_density(prior, **at),
            -_log_density(distribution, **at),
        )
        evidence = closed_form(*terms)
    fit = Fit(method="conjugate", evidence=evidence, prior=prior)
    return Joint(_NAMES, fit, MeanAndVariance(distribution))


def _marginal(joint: NormalInverseGamma, name: str) -> Distribution:
    if name == "variance":
        return priors.InverseGamma(joint.alpha, joint.scale)
    return priors.StudentT(
        2 * joint.alpha, joint.loc, np.sqrt(joint.scale / joint.alpha / joint.kappa)
    )


@dataclass(frozen=True)
class MeanAndVariance:
    """The backend of a normal-inverse-gamma posterior."""

    joint: NormalInverseGamma

    def marginal(self, name: str, fit: Fit) -> Marginal:
        prior = _marginal(fit.prior, name) if isinstance(fit.prior, NormalInverseGamma) else None
        own = Fit(method=fit.method, evidence=fit.evidence, prior=prior)
        return Marginal(_marginal(self.joint, name), name, own)

    def mode(self) -> dict[str, Floats]:
        variance = self.joint.scale / (self.joint.alpha + 1.5)
        return {"mean": unwrap(self.joint.loc), "variance": unwrap(variance)}

    def sample(self, size: int, rng: np.random.Generator) -> dict[str, FloatArray]:
        variance = _marginal(self.joint, "variance").sample(size, rng)
        mean = rng.normal(self.joint.loc, np.sqrt(variance / self.joint.kappa))
        return {"mean": mean, "variance": variance}

    def expect(self, fn: BoundFunction[ArrayLike]) -> Floats:
        batch = np.broadcast(self.joint.loc, self.joint.kappa, self.joint.alpha, self.joint.scale)
        return np.reshape([_mean(fn, *one) for one in batch], batch.shape)

    def log_expect(self, log_fn: BoundFunction[FloatArray]) -> float:
        """By quadrature over the variance and the mean's normal score z."""
        from jeffreys.inference.quadrature2d import log_integral

        def at(variance: FloatArray, z: FloatArray) -> FloatArray:
            mean = self.joint.loc + z * np.sqrt(variance / self.joint.kappa)
            return log_fn(mean=mean, variance=variance)

        flat = likelihoods.Custom(lambda variance, z: np.zeros(len(z)), vectorized=True)
        model = Model(
            flat, {"variance": _marginal(self.joint, "variance"), "z": priors.Normal(0, 1)}
        )
        return log_integral(model, DEFAULT_RTOL, None, BoundFunction(at, model.names))

    def rule(self, split: int) -> tuple[dict[str, FloatArray], FloatArray]:
        """The trapezoidal rule in t = ln(variance × shape / scale) and in the mean's normal score.

        The density of t is proportional to exp(−shape (t + e^−t)). The rule converges
        exponentially for smooth functions.
        """
        parameters = self.joint.loc, self.joint.kappa, self.joint.alpha, self.joint.scale
        loc, kappa, shape, scale = map(float, parameters)
        step, reach = min(0.3, 0.5 / shape**0.5) / split, _DEPTH / shape
        last = min(reach + np.sqrt(2 * reach), 600 - np.log(scale / shape))
        t = np.arange(-np.log1p(reach + np.sqrt(2 * reach)), last, step)[:, None]
        z = np.arange(-12, 12, 0.5 / split)
        log_weights = -shape * (t + np.expm1(-t)) - z**2 / 2
        variance = np.broadcast_to(scale / shape * np.exp(t), log_weights.shape)
        nodes = {
            "mean": (loc + z * np.sqrt(variance / kappa)).ravel(),
            "variance": variance.ravel(),
        }
        return nodes, log_weights.ravel() - log_sum_exp(log_weights.ravel())


def _mean(
    fn: BoundFunction[ArrayLike], loc: float, kappa: float, shape: float, scale: float
) -> float:
    """The variance and the mean's normal score are independent."""
    from jeffreys.inference.quadrature2d.expectation import expect_independent

    f = Vectorized(lambda mean, variance: fn(mean=mean, variance=variance), "fn")

    def at(variance: FloatArray, z: FloatArray) -> FloatArray:
        return f(loc + z * np.sqrt(variance / kappa), variance)

    return checked_mean(
        expect_independent(priors.InverseGamma(shape, scale), priors.Normal(0, 1), at)
    )


def _log_dirichlet(p: FloatArray, a: FloatArray) -> FloatArray:
    return floats(log_multinomial_pmf(a, p) + np.log(a / p).sum(axis=-1) - np.log(a.sum(axis=-1)))


def multinomial_posterior(likelihood: likelihoods.Multinomial, prior: object) -> Marginal | None:
    if isinstance(prior, Jeffreys | Flat):
        prior = Dirichlet(0.5 if isinstance(prior, Jeffreys) else 1.0)
    if not isinstance(prior, Dirichlet):
        return None
    shape = common_shape(counts=likelihood.counts, concentration=prior.concentration)
    before = np.broadcast_to(prior.concentration, shape)
    after = before + likelihood.counts
    p = after / after.sum(axis=-1, keepdims=True)
    terms = likelihood.log_likelihood(p=p), _log_dirichlet(p, before), -_log_dirichlet(p, after)
    fit = Fit(method="conjugate", evidence=closed_form(*terms), prior=prior)
    return Marginal(DirichletShares(after, axes=1), "p", fit)
