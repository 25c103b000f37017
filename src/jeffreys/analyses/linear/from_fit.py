"""What the tests of one linear model share, when all that is known is how well it fits."""

import math
from abc import abstractmethod
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np

from jeffreys.analyses.base import Analysis, Names, Statistics
from jeffreys.analyses.tally import Tally
from jeffreys.errors import InputError
from jeffreys.numerics import g_mixture
from jeffreys.numerics.arrays import LogValue, Values, floats, require
from jeffreys.phrases import Phrase
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.marginal import Marginal
from jeffreys.priors.base import Prior
from jeffreys.priors.density import Density
from jeffreys.priors.derived import Stack, Transformed


def checked_scale(name: str, given: Any) -> Values:
    scale = floats(name, given)[()]
    require(name, scale, (scale >= 1e-6) & (scale <= 1e4), "positive (from 1e-6 to 1e4)")
    return scale


class FromFit(Analysis[Statistics]):
    """A subclass is a dataclass with one field, the scale r of its prior."""

    layouts = ()

    @abstractmethod
    def fit(self, statistics: Statistics) -> tuple[Values, Values, Values, Values]:
        """ν, p and ln c of the g-mixture, and the rows that stand behind each effect."""

    def statistics(self, tally: Tally) -> Statistics:
        raise InputError(f"For rows of data, use jf.{self.name.removesuffix('_from_stats')}.")

    def log_bf(self, statistics: Statistics) -> LogValue:
        nu, p, log_c, rows = self.fit(statistics)
        return g_mixture.log_bf(nu, p, log_c, rows * getattr(self, self._scale_name) ** 2 / 2)

    def posterior(self, statistics: Statistics, names: Names) -> Posterior:
        """The fit does not say which effect is large, so this is of their spread, √(g / rows)."""
        arguments = np.broadcast_arrays(*self.fit(statistics), getattr(self, self._scale_name))
        law = Stack.of(lambda i: _spread(*(a.flat[i] for a in arguments)), arguments[0].shape)
        label = Phrase("sd of the standardised effects", "SD der standardisierten Effekte")
        return Marginal(law, "effect_sd", Fit(method="quadrature"), label)

    @property
    def _scale_name(self) -> str:
        return str(fields(self)[0].name)  # type: ignore[arg-type]

    def width(self) -> float | None:
        scale = getattr(self, self._scale_name)
        return None if np.ndim(scale) else float(scale)

    def with_width(self, width: Values) -> Self:
        return replace(self, **{self._scale_name: width})  # type: ignore[type-var]


def _spread(nu: float, p: float, log_c: float, rows: float, scale: float) -> Prior:
    b, c, fit = rows * scale**2 / 2, math.exp(log_c), -math.expm1(log_c)
    peaks = np.log([b, b + nu * fit / c / (p + 1)])
    points = np.add.outer(peaks, np.array([-4, -2, 0, 2, 6, 20]) / math.sqrt(p))
    return Transformed(
        Density(lambda u: g_mixture.log_integrand(u, p, nu, c, fit, b), -np.inf, np.inf, points),
        lambda u: np.exp(u / 2) / math.sqrt(rows),
        lambda sd: 2 * np.log(sd) + math.log(rows),
        lambda sd: np.log(2 / sd),
    )
