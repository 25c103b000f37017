"""The members that every posterior has, whatever engine made it."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from jeffreys.errors import InputError
from jeffreys.numerics.arrays import LogValue, Seed, Values, unwrap
from jeffreys.phrases import Phrase
from jeffreys.results import Background, Result, Table

if TYPE_CHECKING:
    from jeffreys.losses import LossLike

METHODS = {
    "conjugate": Phrase("closed form", "geschlossene Form"),
    "quadrature": Phrase("quadrature", "Quadratur"),
    "laplace": Phrase("Laplace's approximation", "Laplace-Näherung"),
    "monte-carlo": Phrase("Monte Carlo", "Monte Carlo"),
}
IMPROPER_PRIOR = (
    "An improper prior gives no evidence and no Bayes factor, since its constant is arbitrary. "
    "Choose a proper prior."
)


@dataclass(frozen=True)
class Estimate:
    """The action of least expected loss.

    `error` is the numerical (or Monte Carlo standard) error of `value`. Where other actions are
    as good, `ties` lists them all; for a whole interval of them, it gives the two ends.
    """

    value: Values
    expected_loss: Values
    error: Values
    ties: tuple[Any, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Fit:
    """How a posterior came about.

    `evidence` is the log marginal likelihood, or a sentence on why there is none. `refit` gives
    the posterior after one more likelihood, and `predict` the law of new data of a built-in one.
    """

    method: str
    evidence: LogValue | str = "This posterior has no evidence of its own; use its Bayes factor."
    prior: Any = None
    likelihood: Any = None
    n_used: Values = None
    n_dropped: Values = 0
    refit: Callable[[Any], "Posterior"] | None = None
    predict: Callable[..., "Posterior"] | None = None
    background: Callable[[], Background] = Background
    diagnostics: Mapping[str, Any] = field(default_factory=dict)


class Posterior(Result):
    """What is known of one parameter, or of several, after the data.

    With several parameters, the summaries are dicts by name and `post[name]` is a marginal.
    """

    fit: Fit
    names: tuple[str, ...]

    @abstractmethod
    def __getitem__(self, key: Any) -> "Posterior":
        """A parameter's marginal by name; an element of a vector or a batch by position."""

    @abstractmethod
    def mean(self) -> Values:
        """The Bayes estimate under squared loss. It is an error where it does not exist."""

    @abstractmethod
    def sd(self) -> Values:
        """The standard deviation. It is an error where it does not exist."""

    @abstractmethod
    def mode(self) -> Values:
        """The most probable value."""

    @abstractmethod
    def quantile(self, q: Values) -> Values:
        """The value at which `cdf` reaches `q`."""

    @abstractmethod
    def cdf(self, x: Values) -> Values:
        """The probability of `x` or less."""

    @abstractmethod
    def pdf(self, x: Values) -> Values:
        """The density; for a discrete parameter, the probability."""

    @abstractmethod
    def interval(self, level: float = 0.95, kind: str = "central") -> Values:
        """A credible interval `(low, high)`: `"central"`, or `"hdi"` for highest density."""

    @abstractmethod
    def regions(self, level: float = 0.95) -> Values:
        """The set of highest density, as a list of intervals."""

    @abstractmethod
    def probability(self, low: Values = -np.inf, high: Values = np.inf) -> Values:
        """The probability between `low` and `high`, both included."""

    @abstractmethod
    def expect(self, fn: Callable[..., Any]) -> Values:
        """The posterior mean of `fn`, which takes several parameters by name."""

    @abstractmethod
    def sample(self, size: int, rng: Seed = None) -> Values:
        """Fresh draws, along a new first axis."""

    @abstractmethod
    def estimate(
        self, loss: "LossLike | None" = None, *, actions: Iterable[Any] | None = None
    ) -> Estimate:
        """The Bayes estimate under `loss` (squared by default), among `actions` if given."""

    def median(self) -> Values:
        """The Bayes estimate under absolute loss."""
        return self.quantile(0.5)

    def without(self, faulty: Values) -> "Posterior":
        """The same batch, with NaN for the elements that have no answer."""
        raise InputError("Some elements of this batch have no posterior. Leave them out first.")

    @property
    def method(self) -> str:
        """How it was computed, such as `"conjugate"` or `"monte-carlo"`."""
        return self.fit.method

    @property
    def prior(self) -> Any:
        """The prior that it came from."""
        return self.fit.prior

    @property
    def n_used(self) -> Values:
        """The complete rows of all the data so far, or None where they had no rows."""
        return unwrap(self.fit.n_used)

    @property
    def n_dropped(self) -> Values:
        """The rows that were left out for a missing value."""
        return unwrap(self.fit.n_dropped)

    @property
    def diagnostics(self) -> Mapping[str, Any]:
        """What the method counted, such as its calls of the likelihood."""
        return self.fit.diagnostics

    @property
    def log_evidence(self) -> Values:
        """The log marginal likelihood of the data."""
        return unwrap(self._evidence().log)

    @property
    def log_evidence_error(self) -> Values:
        """The error of `log_evidence`; a standard error under Monte Carlo."""
        return unwrap(self._evidence().error)

    def _evidence(self) -> LogValue:
        if isinstance(self.fit.evidence, str):
            raise InputError(self.fit.evidence)
        return self.fit.evidence

    def update(self, likelihood: Any) -> "Posterior":
        """The posterior after more data. Its evidence is that of all the data together."""
        if self.fit.refit is None:
            raise InputError(
                "This posterior cannot take more data. Run the analysis again on all the data."
            )
        return self.fit.refit(likelihood)

    def predictive(self, law: Callable[..., Any] | None = None, **design: Any) -> "Posterior":
        """The law of new data, with all the members of a posterior.

        A built-in likelihood takes the size of the new data, as in `predictive(trials=10)`. Any
        model takes a function from its parameters to the law of one new observation, as in
        `predictive(lambda mu, sigma: priors.Normal(mu, sigma))`.
        """
        from jeffreys.posteriors.compound import compound

        if law is not None and not design:
            return compound(self, law)
        if law is not None or self.fit.predict is None:
            raise InputError(
                "Give either the size of the new data, for a built-in likelihood, or a function "
                "from the parameters to the law of one new observation, such as "
                "predictive(lambda mu: priors.Normal(mu, 1))."
            )
        return self.fit.predict(**design)

    def to_arviz(self, draws: int = 4000, rng: Seed = 0) -> Any:
        """Independent draws, as one chain of an ArviZ object."""
        from jeffreys.posteriors.export import to_arviz

        return to_arviz(self, draws, rng)

    def background(self) -> Background:
        return self.fit.background()

    def title(self) -> Phrase:
        return Phrase("Posterior", "Posterior-Verteilung")

    def reading(self) -> Phrase:
        from jeffreys.posteriors.summaries import reading

        return reading(self)

    def tables(self) -> Sequence[Table]:
        from jeffreys.posteriors.summaries import tables

        return tables(self)

    def members(self) -> dict[str, Any]:
        from jeffreys.posteriors.summaries import members

        return members(self)

    def records(self) -> Mapping[str, Any]:
        from jeffreys.posteriors.summaries import records

        return records(self)
