"""The options of a meta-analysis, and the priors that follow from them."""

import math
from dataclasses import dataclass
from functools import cached_property

from jeffreys.analyses.meta_analysis.measures import MEASURES, Measure
from jeffreys.analyses.meta_analysis.reported import Form
from jeffreys.distributions import (
    Cauchy,
    Distribution,
    DistributionLike,
    InverseGamma,
    Normal,
    as_prior,
)
from jeffreys.errors import InputError
from jeffreys.kernels.hypotheses import Alternative, h1_range
from jeffreys.numerics.checks import as_scalar
from jeffreys.pipeline.analysis import SIGNS
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.options import ALTERNATIVE, FRACTION, POSITIVE, Kind, Option
from jeffreys.text import Message, argument, option, tr

CONFIDENCE = Option(
    "confidence",
    Kind.NUMBER,
    tr("The level of the studies' confidence intervals."),
    default=0.95,
    bounds=FRACTION,
    needs=("lower",),
    label=tr("Confidence level"),
)
SLOPE_SCALE = Option(
    "slope_scale",
    Kind.NUMBER,
    tr("The standard deviation of the prior of a moderator's slope. For d, it is 0.25."),
    bounds=POSITIVE,
    needs=("moderators",),
    label=tr("Prior scale of the slopes"),
)
_CHOICES = (
    Option(
        "bias",
        Kind.CHOICE,
        tr("psma also averages over eight models of publication bias."),
        choices=("psma",),
        label=tr("Publication bias"),
        unset=tr("check only"),
    ),
    Option(
        "direction",
        Kind.CHOICE,
        tr("The sign of the effects that publication favours."),
        choices=("positive", "negative"),
        label=tr("Direction of selection"),
    ),
    Option(
        "measure",
        Kind.CHOICE,
        tr("What the effects are. It sets the scale of the default priors."),
        choices=tuple(filter(None, MEASURES)),
        label=tr("Effect size measure"),
    ),
)
OPTIONS = (
    Option(
        "prior",
        Kind.PRIOR,
        tr(
            "The prior of the mean effect. For d, it is cauchy(0, 0.707), or normal(0, 1) with "
            "models of publication bias.",
        ),
    ),
    Option(
        "heterogeneity",
        Kind.PRIOR,
        tr(
            "The prior of tau, the standard deviation between studies. For d, it is "
            "inverse_gamma(1, 0.15).",
        ),
    ),
    ALTERNATIVE,
    *_CHOICES,
    CONFIDENCE,
    SLOPE_SCALE,
)


def _proper(name: str, given: DistributionLike) -> Distribution:
    distribution = as_prior(given, name)
    if distribution.shape or not distribution.proper:
        raise InputError(
            tr(
                "{name} must be one proper prior, but is {distribution!r}.",
                name=argument(name),
                distribution=distribution,
            )
        )
    return distribution


@dataclass(frozen=True, eq=False)
class Settings:
    """The form of the studies and each of `OPTIONS`. None stands for the default."""

    form: Form
    prior: DistributionLike | None
    heterogeneity: DistributionLike | None
    alternative: Alternative
    bias: str | None
    direction: str | None
    measure: str | None
    confidence: float
    slope_scale: float | None

    def __post_init__(self) -> None:
        ALTERNATIVE.require_choice(self.alternative)
        for choice in _CHOICES:
            if (value := getattr(self, choice.name)) is not None:
                choice.require_choice(value)
        for number in (CONFIDENCE, SLOPE_SCALE):
            if (value := getattr(self, number.name)) is not number.default:
                object.__setattr__(self, number.name, as_scalar(number.name, number.numbers(value)))
        if self.measure not in (None, *self.form.measures):
            raise InputError(
                tr(
                    "{measure} does not fit these studies ({effects}). Leave it out.",
                    measure=option("measure", self.measure),
                    effects=self.form.label,
                )
            )
        _, tau = self.mu, self.tau
        if tau.low < 0:
            raise InputError(
                tr(
                    "{name} is the prior of a standard deviation, but {tau!r} has mass below "
                    "zero. Add .truncate(low=0) to it.",
                    name=argument("heterogeneity"),
                    tau=tau,
                )
            )

    def require_no_idle_option(self, *, moderators: bool) -> None:
        needs = {CONFIDENCE: "lower" in self.form.roles, SLOPE_SCALE: moderators}
        for one, applies in needs.items():
            if not applies and getattr(self, one.name) != one.default:
                when = tr("without {other}", other=argument(one.needs[0]))
                Arguments({one.name: True}).refuse([one.name], when)

    @property
    def units(self) -> Measure:
        return MEASURES[self.measure or self.form.measures[0]]

    @cached_property
    def mu(self) -> Distribution:
        """The prior of μ where there is an effect."""
        scale = self.units.scale
        default = Normal(0, scale) if self.bias else Cauchy(0, scale * math.sqrt(2) / 2)
        whole = default if self.prior is None else _proper("prior", self.prior)
        return whole.truncate(*h1_range(self.alternative))

    @cached_property
    def tau(self) -> Distribution:
        """The prior of τ where there is heterogeneity."""
        if self.heterogeneity is None:
            return InverseGamma(1, 0.15 * self.units.scale)
        return _proper("heterogeneity", self.heterogeneity)

    @property
    def has_default_prior(self) -> bool:
        return self.prior is None or self.heterogeneity is None

    @property
    def slope(self) -> float:
        """The standard deviation of each slope's normal prior."""
        return self.slope_scale or 0.25 * self.units.scale

    @property
    def sign(self) -> int:
        """Of the effects that publication favours."""
        return -1 if self.direction == "negative" else 1

    def hypotheses(self) -> tuple[Message, Message]:
        return Message("μ {sign} 0", sign=SIGNS[self.alternative]), Message("μ = 0")
