"""Numbers and SciPy's distributions as priors."""

import reprlib
from collections.abc import Callable
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from jeffreys.errors import InputError
from jeffreys.numerics import roots
from jeffreys.numerics.arrays import Values
from jeffreys.phrases import Phrase, listed
from jeffreys.priors.base import Prior, literal, shown
from jeffreys.priors.bounded import Beta, Uniform
from jeffreys.priors.derived import Stack
from jeffreys.priors.discrete import Discrete, Point
from jeffreys.priors.improper import Jeffreys
from jeffreys.priors.positive import Exponential, Gamma, InverseGamma, LogNormal, Pareto
from jeffreys.priors.real_line import Cauchy, HalfCauchy, HalfNormal, Normal, StudentT

_MOST_VALUES = 10**7

# Our own family is faster and may be conjugate. None: SciPy's law is shifted or stretched off it.
_EQUIVALENT: dict[str, Callable[..., Prior | None]] = {
    "norm": lambda loc, scale: Normal(loc, scale),
    "t": StudentT,
    "cauchy": Cauchy,
    "uniform": lambda loc, scale: Uniform(loc, loc + scale),
    "beta": lambda a, b, loc, scale: None if np.any(loc) or np.any(scale != 1) else Beta(a, b),
    "gamma": lambda a, loc, scale: None if np.any(loc) else Gamma(a, 1 / scale),
    "expon": lambda loc, scale: None if np.any(loc) else Exponential(1 / scale),
    "invgamma": lambda a, loc, scale: None if np.any(loc) else InverseGamma(a, scale),
    "lognorm": lambda s, loc, scale: None if np.any(loc) else LogNormal(np.log(scale), s),
    "pareto": lambda b, loc, scale: None if np.any(loc) else Pareto(b, scale),
    "halfnorm": lambda loc, scale: None if np.any(loc) else HalfNormal(scale),
    "halfcauchy": lambda loc, scale: None if np.any(loc) else HalfCauchy(scale),
}


def as_prior(given: Any, name: str = "prior") -> Prior:
    """The law of one number: a prior as it is, a number as a point, or a SciPy distribution."""
    if isinstance(given, Prior):
        return given
    if isinstance(given, Real):
        return Point(float(given))
    if (
        isinstance(given, np.ndarray | list)
        and np.asarray(given).dtype.kind in "fiu"
        and np.size(given)
    ):
        values = np.asarray(given)
        return Stack.of(lambda index: Point(values.flat[index]), values.shape)
    if hasattr(given, "support") and hasattr(given, "cdf") and not callable(given):
        return _from_scipy(given, name)
    if hasattr(given, "xk"):  # SciPy's rv_discrete(values=...).
        return Discrete(dict(zip(given.xk, given.pk, strict=True)))
    if isinstance(getattr(given, "law", None), Prior):  # Yesterday's posterior.
        return as_prior(given.law)
    if isinstance(given, Jeffreys):
        raise InputError(f"{name} cannot be Jeffreys() here: name the law itself, such as a Beta.")
    raise InputError(
        f"{name} must be a law of one number, such as priors.Normal(0, 1), a number, or a "
        f"scipy.stats distribution with its parameters filled in, but is {reprlib.repr(given)}."
    )


def _from_scipy(law: Any, name: str) -> Prior:
    with np.errstate(all="ignore"):
        low, high = law.support()
    if np.any(np.isnan(low)):
        raise InputError(f"The SciPy distribution given as {name} has impossible parameters.")
    family = getattr(law, "dist", None)  # Only SciPy's frozen distributions have one.
    if hasattr(family or law, "pmf") and np.any(law.pmf(law.median()) > 0):
        return _enumerated(law, low, high)
    if family is None:
        return SciPyLaw(law, low, high, law.logccdf, law.icdf, law.iccdf)
    names = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = {"loc": 0.0, "scale": 1.0} | dict(zip(names, law.args, strict=False)) | law.kwds
    arguments = [np.asarray(given[key], float) for key in names]
    if family.name in _EQUIVALENT and (ours := _EQUIVALENT[family.name](*arguments)):
        return ours
    if np.ndim(low):
        columns = np.broadcast_arrays(*arguments)
        return Stack(lambda i: as_prior(family(*(c.flat[i] for c in columns))), np.shape(low))
    return SciPyLaw(law, low, high, law.logsf, law.ppf, law.isf, (family.name, *arguments))


@np.errstate(all="ignore")
def _enumerated(law: Any, low: float, high: float) -> Prior:
    """A discrete law's values, out to where their probabilities underflow."""
    middle, reach = float(law.median()), 64
    while reach <= _MOST_VALUES:
        values = np.arange(max(low, middle - reach), min(high, middle + reach) + 1)
        log_weights = law.logpmf(values)
        if (values[0] == low or log_weights[0] < -745) and (
            values[-1] == high or log_weights[-1] < -745
        ):
            cut = [x for x, end in ((values[0], low), (values[-1], high)) if x != end]
            return _Enumerated(values, log_weights, cut)
        reach *= 4
    raise InputError(
        "This discrete prior spreads over millions of values. Bound it, or use a continuous one."
    )


class _Enumerated(Discrete):
    def __init__(self, values: Values, log_weights: Values, cut: list[float]) -> None:
        self._settle(values, log_weights)
        self._cut = tuple(float(np.clip(x, self.low, self.high)) for x in cut)

    @property
    def frontiers(self) -> tuple[float, ...]:
        return self._cut


class SciPyLaw(Prior):
    """A continuous SciPy distribution, old style or new."""

    def __init__(
        self,
        law: Any,
        low: float,
        high: float,
        log_sf: Callable[[Values], Values],
        quantile: Callable[[Values], Values],
        upper_quantile: Callable[[Values], Values],
        call: tuple[Any, ...] = (),
    ) -> None:
        self.law, self.low, self.high, self._call = law, float(low), float(high), call
        self._log_sf, self._quantile, self._upper_quantile = log_sf, quantile, upper_quantile

    @np.errstate(all="ignore")
    def log_pdf(self, x: Values) -> Values:
        value = self.law.logpdf(x)
        return np.where(np.isnan(value), -np.inf, value)[()]  # Some formulas overflow far out.

    @cached_property
    def frontiers(self) -> tuple[float, ...]:
        """Many of SciPy's laws take the log of a density that underflows in their tails."""
        middle = float(self.quantile(0.5))

        def edge(way: int) -> float:
            found = roots.threshold(
                lambda x: self.log_pdf(way * x) == -np.inf, way * middle, np.inf
            )
            return way * float(found)

        edges = (edge(way) for way, end in ((-1, self.low), (1, self.high)) if np.isinf(end))
        # A log that runs down to −∞ without a cliff near −745 has not underflowed.
        return tuple(
            x for x in edges if self.log_pdf(x + (middle - x) / 100) > -800 and x * x < 1e200
        )

    @np.errstate(all="ignore")
    def log_cdf(self, x: Values) -> Values:
        return self.law.logcdf(x)

    @np.errstate(all="ignore")
    def log_sf(self, x: Values) -> Values:
        return self._log_sf(x)

    def quantile(self, q: Values) -> Values:
        return self._quantile(q)

    def upper_quantile(self, q: Values) -> Values:
        return self._upper_quantile(q)

    def phrase(self) -> Phrase:
        if not self._call:
            return Phrase("{law}", law=str(self.law))
        return Phrase("{name}({a})", name=self._call[0], a=listed(map(shown, self._call[1:])))

    def __repr__(self) -> str:
        if not self._call:
            return f"scipy.stats.{self.law}"
        return f"scipy.stats.{self._call[0]}({', '.join(map(literal, self._call[1:]))})"
