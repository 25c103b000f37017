"""The members that every posterior has, whatever engine made it."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.content.background import Background
from jeffreys.content.charts import PlotMaker
from jeffreys.content.table import Table
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import FloatArray, IntArray, LogValue, Mask, Seed, seeded_generator
from jeffreys.numerics.one_or_many import Numbers, as_numbers
from jeffreys.posteriors import summaries
from jeffreys.posteriors.export import arviz_object
from jeffreys.posteriors.methods import METHODS as METHODS
from jeffreys.posteriors.plots import posterior_plot
from jeffreys.posteriors.weighted import FIXED_DRAWS, Weights
from jeffreys.results import Result
from jeffreys.text import Message, tr

if TYPE_CHECKING:
    from jeffreys.likelihoods import Likelihood, LikelihoodLike
    from jeffreys.losses import LossLike
    from jeffreys.posteriors.action_losses import ActionLoss
    from jeffreys.posteriors.deciding import PosteriorDecision
    from jeffreys.posteriors.estimate import Estimate
    from jeffreys.posteriors.marginal import Marginal

Value_co = TypeVar("Value_co", covariant=True)

# A summary of one parameter, or a dict of them by name.
PerParameter: TypeAlias = Value_co | dict[str, Value_co]
Interval: TypeAlias = tuple[Numbers, Numbers]
IntervalKind: TypeAlias = Literal["central", "hdi"]
# The parts of one set of highest density; for a vector or a batch, one such list for each element.
Regions: TypeAlias = list[tuple[float, float]] | list[list[tuple[float, float]]]
Count: TypeAlias = int | IntArray

IMPROPER_PRIOR = tr(
    "An improper prior gives no evidence and no Bayes factor, since its constant is arbitrary. "
    "Choose a proper prior."
)
_NO_OWN_EVIDENCE = tr("This posterior has no evidence of its own; use its Bayes factor.")


@dataclass(frozen=True, kw_only=True)
class Fit:
    """How a posterior came about.

    `evidence` is the log marginal likelihood, or a sentence on why there is none. `refit` gives
    the posterior after one more likelihood, and `predict` the distribution of new data from a
    built-in likelihood. `with_prior_width` gives the posterior under a prior that is so many times
    as wide. `latest_likelihood` is that of the last update, which further data would share, and
    `bayes_risk(likelihood, prior, loss, bounds)` is an estimate's expected loss after such data.
    `peak` is a point of high density, from an engine whose draws are expensive.
    """

    method: str
    evidence: LogValue | Message = _NO_OWN_EVIDENCE
    prior: object = None
    likelihood: "Likelihood | None" = None
    n_used: Count | None = None
    n_dropped: Count = 0
    refit: Callable[["LikelihoodLike"], "Posterior"] | None = None
    predict: Callable[..., "Marginal"] | None = None
    with_prior_width: Callable[[float], "Posterior"] | None = None
    latest_likelihood: "Likelihood | None" = None
    bayes_risk: Callable[..., float] | None = None
    background: Callable[[], Background] = Background
    diagnostics: Mapping[str, object] = field(default_factory=dict)
    peak: dict[str, FloatArray] | None = None


class Posterior(Result):
    """What is known of one parameter (`Marginal`), or of several (`Joint`), after the data.

    With several parameters, the summaries are dicts by name and `post[name]` is a marginal.
    """

    fit: Fit
    names: tuple[str, ...]

    @abstractmethod
    def __getitem__(self, key: object) -> "Marginal":
        """A parameter's marginal by name; an element of a vector or a batch by position."""

    @abstractmethod
    def mean(self) -> PerParameter[Numbers]:
        """The Bayes estimate under squared loss. It is an error where it does not exist."""

    @abstractmethod
    def sd(self) -> PerParameter[Numbers]:
        """The standard deviation. It is an error where it does not exist."""

    @abstractmethod
    def median(self) -> PerParameter[Numbers]:
        """The Bayes estimate under absolute loss."""

    @abstractmethod
    def mode(self) -> PerParameter[Numbers]:
        """The most probable value."""

    @abstractmethod
    def quantile(self, q: ArrayLike) -> PerParameter[Numbers]:
        """The value at which `cdf` reaches `q`."""

    @abstractmethod
    def cdf(self, x: ArrayLike) -> PerParameter[Numbers]:
        """The probability of `x` or less."""

    @abstractmethod
    def pdf(self, x: ArrayLike) -> PerParameter[Numbers]:
        """The density; for a discrete parameter, the probability."""

    @abstractmethod
    def interval(
        self, level: float = 0.95, kind: IntervalKind = "central"
    ) -> PerParameter[Interval]:
        """A credible interval `(low, high)`: `"central"`, or `"hdi"` for highest density."""

    @abstractmethod
    def regions(self, level: float = 0.95) -> PerParameter[Regions]:
        """The set of highest density, as a list of intervals."""

    @abstractmethod
    def probability(
        self, low: ArrayLike = -np.inf, high: ArrayLike = np.inf
    ) -> PerParameter[Numbers]:
        """The probability between `low` and `high`, both included."""

    @abstractmethod
    def expect(self, fn: Callable[..., ArrayLike]) -> Numbers:
        """The posterior mean of `fn`, which takes several parameters by name."""

    @abstractmethod
    def sample(self, size: int, rng: Seed = None) -> PerParameter[FloatArray]:
        """Fresh draws, along a new first axis."""

    @abstractmethod
    def estimate(
        self,
        loss: "LossLike | None" = None,
        *,
        actions: Iterable[object] | None = None,
        bounds: tuple[float, float] | None = None,
    ) -> "Estimate[object, PerParameter[Numbers]]":
        """The Bayes estimate: the action of least expected `loss` (squared by default).

        It is one of `actions`, if they are given; or else a number, within `bounds=(low, high)`.
        The loss is one of `losses`, a function, or text such as `"abs(action - theta)^1.5"`.
        """

    @abstractmethod
    def decide(self, losses: Mapping[str, "ActionLoss"]) -> "PosteriorDecision":
        """Choose among named actions, as in `{"keep": lambda rate: 2 * rate, "replace": 6.5}`.

        Each action's loss is a number, a function of the parameters, or text such as `"2 * rate"`.
        """

    @abstractmethod
    def _compound(self, law: Callable[..., object]) -> "Marginal":
        """The distribution that `law` gives for the parameters, averaged over the posterior."""

    def named_draws(self, size: int, rng: Seed) -> dict[str, FloatArray]:
        """`sample`, as a dict by name also for one parameter."""
        sample = self.sample(size, rng)
        return sample if isinstance(sample, dict) else {self.names[0]: sample}

    def weighted_draws(self) -> tuple[dict[str, FloatArray], Weights]:
        """A sampler's own draws with their weights, or else fixed draws of equal weight."""
        return self.named_draws(FIXED_DRAWS, seeded_generator(None)), Weights.equal(FIXED_DRAWS)

    def masked(self, invalid: Mask) -> "Posterior":
        """The same batch, with NaN for the elements that have no answer."""
        raise InputError(tr("Some elements of this batch have no posterior. Leave them out first."))

    @property
    def method(self) -> str:
        """How it was computed, such as `"conjugate"` or `"monte-carlo"`."""
        return self.fit.method

    @property
    def prior(self) -> object:
        """The prior that it came from."""
        return self.fit.prior

    @property
    def n_used(self) -> Count | None:
        """The complete rows of all the data so far, or None where they had no rows."""
        return None if self.fit.n_used is None else _plain_count(self.fit.n_used)

    @property
    def n_dropped(self) -> Count:
        """The rows that were left out for a missing value."""
        return _plain_count(self.fit.n_dropped)

    @property
    def diagnostics(self) -> Mapping[str, object]:
        """What the method counted, such as its calls of the likelihood."""
        return self.fit.diagnostics

    @property
    def log_evidence(self) -> Numbers:
        """The log marginal likelihood of the data."""
        return as_numbers(self._evidence().log)

    @property
    def log_evidence_error(self) -> Numbers:
        """The error of `log_evidence`; a standard error under Monte Carlo."""
        return as_numbers(self._evidence().error)

    def _evidence(self) -> LogValue:
        if not isinstance(self.fit.evidence, LogValue):
            raise InputError(self.fit.evidence)
        return self.fit.evidence

    def update(self, likelihood: "LikelihoodLike") -> "Posterior":
        """The posterior after more data. Its evidence is that of all the data together."""
        if self.fit.refit is None:
            raise InputError(
                tr("This posterior cannot take more data. Run the analysis again on all the data.")
            )
        return self.fit.refit(likelihood)

    def predictive(
        self, law: Callable[..., object] | None = None, **design: ArrayLike
    ) -> "Marginal":
        """The distribution of new data, with all the members of a posterior.

        A built-in likelihood takes the size of the new data, as in `predictive(trials=10)`. Any
        model takes a function from its parameters to the distribution of one new observation, as
        in `predictive(lambda mu, sigma: priors.Normal(mu, sigma))`.
        """
        if law is not None and not design:
            return self._compound(law)
        if law is not None or self.fit.predict is None:
            raise InputError(
                tr(
                    "Give either the size of the new data, for a built-in likelihood, or a "
                    "function from the parameters to the distribution of one new observation, "
                    "such as predictive(lambda mu: priors.Normal(mu, 1))."
                )
            )
        return self.fit.predict(**design)

    def to_arviz(self, draws: int = 4000, rng: Seed = 0) -> object:
        """Independent draws, as one chain of an ArviZ object."""
        named = self.named_draws(draws, rng)
        return arviz_object(posterior={name: values[None] for name, values in named.items()})

    def background(self) -> Background:
        return self.fit.background()

    def title(self) -> Message:
        return tr("Posterior")

    def question(self) -> Message:
        return tr("Which values are credible, given the prior and the data?")

    def plots(self) -> Mapping[str, PlotMaker]:
        return {"posterior": partial(posterior_plot, self, None, ())}

    def interpretation(self) -> Message:
        return summaries.interpretation(self)

    def tables(self) -> Sequence[Table]:
        return summaries.tables(self)

    def fields(self) -> dict[str, object]:
        return summaries.fields(self)

    def records(self) -> Mapping[str, object]:
        return summaries.records(self)


def _plain_count(count: Count) -> Count:
    return count if np.ndim(count) else int(count)
