"""Unconstrained coordinates u for a parameter x, chosen by the kind of its prior.

Every method works on arrays that broadcast against the distribution's own parameters, and returns
a tuple of arrays of the same layout, so that `Block.apply` can run any of them over a hierarchy.
"""

import math

import numpy as np
from scipy import special

from jeffreys.distributions import Beta, Distribution, Point
from jeffreys.inference.bijectors import from_free, inside, log_standard_normal, to_free
from jeffreys.numerics.arrays import FloatArray, Floats, floats
from jeffreys.text import Message

Shape = tuple[int, ...]
Pair = tuple[FloatArray, FloatArray]

_BELOW_ONE_SD = float(special.ndtr(-1))
_LARGEST_SINH_ARGUMENT = 300
# A prior with more than about this log mass between a bound and the next double needs quantiles.
_LOG_UNRESOLVED_MASS = -14


class Known(Distribution):
    """An array of fixed values: `Point` for a vector."""

    has_density = False

    def __init__(self, values: FloatArray) -> None:
        self.low = self.high = values
        self.shape = values.shape

    def log_pdf(self, x: Floats) -> FloatArray:
        return np.full(np.broadcast(x, self.low).shape, -np.inf)

    def log_cdf(self, x: Floats) -> FloatArray:
        return np.where(x >= self.low, 0.0, -np.inf)

    def log_sf(self, x: Floats) -> FloatArray:
        return np.where(x < self.low, 0.0, -np.inf)

    def description(self) -> Message:
        return Message("{values}", values=self.low)


class StickBreaking(Beta):
    """A Dirichlet distribution, as the independent fractions that each share takes of the rest."""

    def __init__(self, concentration: FloatArray) -> None:
        super().__init__(concentration[..., :-1], _sums_after(concentration))


class Transform:
    """A continuous parameter, with its bounds removed by a logarithm or a probit."""

    smooth = True

    def free_shape(self, shape: Shape) -> Shape:
        """The shape of u, for a parameter of this shape."""
        return shape

    def forward(self, distribution: Distribution, u: FloatArray) -> Pair:
        """The values x, and the terms of the prior's log density in u."""
        x, log_slope = from_free(u, distribution.low, distribution.high)
        return x, distribution.log_pdf(x) + log_slope

    def inverse(self, distribution: Distribution, x: FloatArray) -> tuple[FloatArray]:
        return (to_free(x, distribution.low, distribution.high),)

    def log_prior(self, distribution: Distribution, x: FloatArray) -> tuple[FloatArray]:
        """The terms of the prior's log density in x."""
        return (distribution.log_pdf(x),)

    def draw(
        self, distribution: Distribution, shape: Shape, rng: np.random.Generator
    ) -> FloatArray:
        """Draws of u from the prior, or over scales from 0.3 to 300 if it is improper."""
        if distribution.proper:
            count = math.prod(shape[: len(shape) - len(distribution.shape)])
            return self.inverse(distribution, distribution.sample(count, rng).reshape(shape))[0]
        bounded = np.isfinite(distribution.low) | np.isfinite(distribution.high)
        scales = 10 ** rng.uniform(-0.5, 2.5, (shape[0],) + (1,) * (len(shape) - 1))
        return rng.standard_normal(shape) * np.where(bounded, 3.0, scales)


class SinhTransform(Transform):
    """x = centre + scale · sinh(u), which makes polynomial tails exponential."""

    def __init__(self, centre: Floats, scale: Floats) -> None:
        self.centre, self.scale = centre, scale

    def forward(self, distribution: Distribution, u: FloatArray) -> Pair:
        finite = np.abs(u) < _LARGEST_SINH_ARGUMENT
        x = self.centre + self.scale * np.sinh(np.where(finite, u, 0.0))
        terms = distribution.log_pdf(x) + np.log(self.scale * np.cosh(u))
        return x, np.where(finite, terms, -np.inf)

    def inverse(self, distribution: Distribution, x: FloatArray) -> tuple[FloatArray]:
        return (np.arcsinh((x - self.centre) / self.scale),)


class PartiallyCentred(Transform):
    """A continuous parameter whose prior depends on other parameters.

    Let y be the parameter with its bounds removed, m and s its prior location and scale, and let
    the likelihood of y be roughly normal with a `precision` λ and a `centre` c. Then u is y's
    standard score in N((m/s² + λc) / (1/s² + λ), 1 / (1/s² + λ)). That is the non-centred form for
    λs² ≪ 1 and the centred one for λs² ≫ 1, for each element and at each value of the parents.
    Papaspiliopoulos, Roberts and Sköld (2007), Statistical Science 22, 59-73.
    """

    def forward(
        self, distribution: Distribution, u: FloatArray, precision: Floats = 0, centre: Floats = 0
    ) -> Pair:
        mean, sd = self._normal(distribution, precision, centre)
        x, terms = super().forward(distribution, mean + sd * u)
        return x, terms + np.log(sd)

    def inverse(
        self, distribution: Distribution, x: FloatArray, precision: Floats = 0, centre: Floats = 0
    ) -> tuple[FloatArray]:
        mean, sd = self._normal(distribution, precision, centre)
        return ((to_free(x, distribution.low, distribution.high) - mean) / sd,)

    def non_centred(self, distribution: Distribution, u: FloatArray) -> Pair:
        """y = m + s·u, and s."""
        mean, sd = self._normal(distribution, 0, 0)
        return mean + sd * u, np.broadcast_to(sd, u.shape)

    def draw(
        self, distribution: Distribution, shape: Shape, rng: np.random.Generator
    ) -> FloatArray:
        """Standard scores. They follow the prior exactly if y is normal and non-centred."""
        return rng.standard_normal(shape)

    def _normal(
        self, distribution: Distribution, precision: Floats, centre: Floats
    ) -> tuple[Floats, Floats]:
        if not distribution.proper:
            return 0.0, 1.0
        low, high = (
            to_free(distribution.quantile(q), distribution.low, distribution.high)
            for q in (_BELOW_ONE_SD, 1 - _BELOW_ONE_SD)
        )
        location = (low + high) / 2
        scale = np.clip((high - low) / 2, 1e-15 * np.abs(location) + 1e-150, 1e150)
        shrinkage = 1 / (1 + precision * scale**2)
        return shrinkage * location + (1 - shrinkage) * centre, scale * np.sqrt(shrinkage)


class QuantileTransform(Transform):
    """x is the prior's quantile at Φ(u). A point mass becomes an interval of u."""

    def __init__(self, *, smooth: bool) -> None:
        self.smooth = smooth

    def forward(self, distribution: Distribution, u: FloatArray) -> Pair:
        x = _quantile(distribution, _inside_unit(special.ndtr(u)))
        if self.smooth:
            x = inside(x, distribution.low, distribution.high)
        # SciPy answers invalid parameters with NaN.
        return x, np.where(np.isnan(x), np.nan, log_standard_normal(u))

    def inverse(self, distribution: Distribution, x: FloatArray) -> tuple[FloatArray]:
        middle = distribution.cdf(x) - np.exp(distribution.log_mass(x, x)) / 2
        return (special.ndtri(_inside_unit(middle)),)

    def log_rounding(self, distribution: Distribution, u: FloatArray) -> tuple[FloatArray]:
        """The log factor that makes each atom's interval of u a normal peak of the same mass."""
        x = self.forward(distribution, u)[0]
        (middle,), log_mass = self.inverse(distribution, x), distribution.log_mass(x, x)
        widths = (u - middle) * np.exp(log_standard_normal(middle) - log_mass)
        return (np.where(log_mass > -np.inf, (u * u - middle**2) / 2 - np.pi * widths**2, 0.0),)

    def log_prior(self, distribution: Distribution, x: FloatArray) -> tuple[FloatArray]:
        atom = distribution.log_mass(x, x)
        return (np.where(atom > -np.inf, atom, distribution.log_pdf(x)),)

    def draw(
        self, distribution: Distribution, shape: Shape, rng: np.random.Generator
    ) -> FloatArray:
        return rng.standard_normal(shape)


def _inside_unit(q: FloatArray) -> FloatArray:
    """NaN, from a point that a proposal has lost and that gets no weight, becomes the low end."""
    return np.fmin(np.fmax(q, 1e-300), 1 - 1e-16)


def _quantile(distribution: Distribution, q: FloatArray) -> FloatArray:
    """Quantiles. For spikes beside one slab, this avoids the search that a mixture would make."""
    slabs = [part for part in getattr(distribution, "components", ()) if part.has_density]
    if len(slabs) != 1 or slabs[0].atoms.values.size:
        return distribution.quantile(q)
    spikes, weights = distribution.atoms.values, np.exp(distribution.atoms.log_weights)
    ends = distribution.cdf(spikes)
    passed = ends.searchsorted(q)
    share = (q - np.append(0, weights.cumsum())[passed]) / (1 - weights.sum())
    on_spike = q > np.append(ends - weights, np.inf)[passed]
    return np.where(on_spike, np.append(spikes, 0)[passed], slabs[0].quantile(_inside_unit(share)))


class Fixed(Transform):
    """A known value, or a function of other parameters. It takes no coordinate."""

    def free_shape(self, shape: Shape) -> Shape:
        return (0,)

    def forward(self, distribution: Distribution, u: FloatArray) -> Pair:
        return u + distribution.low, np.zeros_like(u)

    def log_prior(self, distribution: Distribution, x: FloatArray) -> tuple[FloatArray]:
        return (np.zeros_like(x),)


class SimplexTransform(Transform):
    """Shares that sum to one. u holds the logits of the `StickBreaking` fractions."""

    def free_shape(self, shape: Shape) -> Shape:
        return (*shape[:-1], shape[-1] - 1)

    def forward(self, distribution: Distribution, u: FloatArray) -> Pair:
        taken, left = special.log_expit(u), special.log_expit(-u)
        edge = np.zeros((*u.shape[:-1], 1))
        logs = np.concatenate([taken, edge], -1) + np.concatenate([edge, left.cumsum(-1)], -1)
        a, b = _beta_parameters(distribution)
        return inside(np.exp(logs), 0.0, np.inf), a * taken + b * left - special.betaln(a, b)

    def inverse(self, distribution: Distribution, x: FloatArray) -> tuple[FloatArray]:
        x = inside(x, 0.0, np.inf)
        return (np.log(x[..., :-1] / _sums_after(x)),)

    def log_prior(self, distribution: Distribution, x: FloatArray) -> tuple[FloatArray]:
        a, b = _beta_parameters(distribution)
        alpha = np.concatenate([a, b[..., -1:]], axis=-1)
        constant = special.gammaln(alpha.sum(-1, keepdims=True)) / alpha.shape[-1]
        return (constant - special.gammaln(alpha) + special.xlogy(alpha - 1, x),)

    def draw(
        self, distribution: Distribution, shape: Shape, rng: np.random.Generator
    ) -> FloatArray:
        taken, left = (
            np.maximum(rng.standard_gamma(a, shape), 1e-150) for a in _beta_parameters(distribution)
        )
        return floats(np.log(taken / left))


def _beta_parameters(distribution: Distribution) -> Pair:
    assert isinstance(distribution, StickBreaking)
    return distribution.a, distribution.b


def _sums_after(parts: FloatArray) -> FloatArray:
    """For each part but the last, the sum of those after it."""
    return np.cumsum(parts[..., :0:-1], axis=-1)[..., ::-1]


@np.errstate(all="ignore")
def transform_for(distribution: Distribution, *, has_parents: bool) -> Transform:
    if isinstance(distribution, StickBreaking):
        return SimplexTransform()
    if isinstance(distribution, Point | Known):
        return Fixed()
    if distribution.atoms.values.size:
        return QuantileTransform(smooth=False)
    if has_parents:
        return PartiallyCentred()
    # Beta(1, 0.1) has 3 % of its mass closer to 1 than a double can be.
    for bound in (distribution.low, distribution.high) if distribution.proper else ():
        nearest = inside(bound, distribution.low, distribution.high)
        unresolved = distribution.log_pdf(nearest) + np.log(np.abs(nearest - bound))
        if np.any(np.isfinite(bound) & (bound != 0) & (unresolved > _LOG_UNRESOLVED_MASS)):
            return QuantileTransform(smooth=True)
    return Transform()
