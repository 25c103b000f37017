"""Priors. Wherever one is taken, a number means `Point`, and a SciPy distribution works too."""

from jeffreys.priors.base import Prior
from jeffreys.priors.bounded import Beta, Uniform
from jeffreys.priors.coercion import as_prior
from jeffreys.priors.density import Custom
from jeffreys.priors.discrete import Discrete, Point
from jeffreys.priors.improper import Flat, Jeffreys
from jeffreys.priors.mixture import Mixture
from jeffreys.priors.positive import Exponential, Gamma, InverseGamma, LogNormal, Pareto
from jeffreys.priors.real_line import Cauchy, HalfCauchy, HalfNormal, Normal, StudentT
from jeffreys.priors.vectors import Dirichlet, NormalInverseGamma, Repeated

__all__ = [
    "Beta", "Cauchy", "Custom", "Dirichlet", "Discrete", "Exponential", "Flat", "Gamma",
    "HalfCauchy", "HalfNormal", "InverseGamma", "Jeffreys", "LogNormal", "Mixture", "Normal",
    "NormalInverseGamma", "Pareto", "Point", "Prior", "Repeated", "StudentT", "Uniform", "as_prior",
]  # fmt: skip
