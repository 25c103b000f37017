"""The posterior of one number: in closed form where there is one, else by quadrature."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from jeffreys.engines.conjugate import conjugate
from jeffreys.errors import AccuracyError, InputError, NoAnswerWarning
from jeffreys.likelihoods import Hypergeometric, Likelihood, Normal
from jeffreys.likelihoods.base import OneParameter
from jeffreys.numerics.arrays import DEFAULT_RTOL, FloatArray, LogValue, Values, everywhere
from jeffreys.priors import Discrete, Flat, Jeffreys, Prior, as_prior
from jeffreys.priors.density import TOLERANCE, ImproperError
from jeffreys.priors.derived import Stack
from jeffreys.priors.improper import PowerLaw
from jeffreys.priors.updating import Curve, impossible, log_marginal, meet, updated

_MOST_BALLS = 10**7


@dataclass(frozen=True)
class Solution:
    """`evidence` is −∞ where the data are impossible, and +∞ where the posterior is improper."""

    prior: Prior
    evidence: LogValue
    method: str
    make_law: Callable[[], Any]

    def law(self) -> tuple[Prior, Values]:
        """The posterior, and which elements of a batch have none."""
        faulty = ~np.isfinite(self.evidence.log)
        if faulty.all():
            raise impossible(self.prior) if np.min(self.evidence.log) < 0 else improper()
        law: Prior = self.make_law()
        if not faulty.any():
            return law, False
        warnings.warn(
            f"{faulty.sum()} of {faulty.size} problems have no posterior and are NaN: their data "
            "are impossible under the prior, or too few for an improper one.",
            NoAnswerWarning,
            stacklevel=4,
        )
        sound = np.where(faulty, np.argmin(faulty), law.positions(law.shape))
        return law.take(sound), faulty


def improper() -> InputError:
    return InputError(
        "The posterior is improper: these data are too few to give the improper prior a finite "
        "mass. Choose a proper prior, or add data."
    )


def fitted(given: Any, likelihood: Likelihood, name: str, role: str = "prior") -> Prior:
    """The prior as it applies to this parameter. Its mass must lie within the parameter's range."""
    low, high = likelihood.bounds.get(name, (-np.inf, np.inf))
    if isinstance(given, Jeffreys):
        return _jeffreys(likelihood, name).truncate(given.low, given.high)
    prior = as_prior(given, role)
    if isinstance(likelihood, Hypergeometric):
        prior = _whole_numbers(prior, high, role)
    if isinstance(prior, Flat):
        return prior.truncate(low, high)
    if not everywhere((prior.low >= low) & (prior.high <= high)):
        mend = (
            f"Cut it with .truncate({low:g}, {high:g})" if prior.take(0).has_density else "Move it"
        )
        raise InputError(
            f"{role} is {prior.phrase().say()}, which has mass outside the range of {name}, from "
            f"{low:g} to {high:g}. {mend}, or choose another."
        )
    return prior


def _jeffreys(likelihood: Likelihood, name: str) -> Prior:
    if isinstance(likelihood, OneParameter):
        return likelihood.jeffreys()
    if isinstance(likelihood, Normal):  # Each parameter's own, given the other.
        return Flat() if name == "mean" else PowerLaw(-1.0)
    raise InputError(
        "Jeffreys() needs the Fisher information, which a custom likelihood does not give. "
        "Write the prior out, with Flat() or Custom(log_density, low, high)."
    )


def _whole_numbers(prior: Prior, population: float, role: str) -> Prior:
    if isinstance(prior, Flat):
        if population > _MOST_BALLS:
            raise InputError(
                f"A population above {_MOST_BALLS:,} is as good as endless: use Binomial."
            )
        every = np.arange(population + 1)
        return Discrete.from_logs(every, 0 * every).truncate(prior.low, prior.high)
    if any(law.has_density or np.any(law.atoms.values % 1) for law in prior.elements()):
        raise InputError(
            f"k counts members of the population, so {role} must be on whole numbers: a number, "
            "Flat(), Discrete(...) or a discrete SciPy distribution."
        )
    return prior


def solve(
    likelihood: Likelihood,
    prior: Prior,
    *,
    name: str = "",
    method: str = "auto",
    rtol: float | None = None,
    executor: Any = None,
    start: Values = (),
) -> Solution:
    """`prior` has been through `fitted`. `start` adds points to the search for peaks."""
    if isinstance(likelihood, OneParameter):
        curve = likelihood.curve()
        curve.shape_with(prior)
        if method != "quadrature" and (closed := conjugate(likelihood, prior)):
            return Solution(prior, closed[1], "conjugate", closed[0])
    elif prior.shape:
        options: dict[str, Any] = {
            "name": name,
            "method": method,
            "rtol": rtol,
            "executor": executor,
        }
        parts = [solve(likelihood, law, start=start, **options) for law in prior.elements()]
        evidence = np.array([part.evidence for part in parts]).T.reshape(2, *prior.shape)
        laws = Stack(lambda index: parts[index].make_law(), prior.shape)
        return Solution(prior, LogValue(*evidence), parts[0].method, lambda: laws)
    else:
        curve = _custom_curve(likelihood, prior, name or likelihood.names[0], executor)
    if method == "conjugate" and prior.has_density:
        raise InputError(
            f"The prior {prior.phrase().say()} is not conjugate to this likelihood. "
            "Leave out method=, or use method='quadrature'."
        )
    return _by_quadrature(prior, curve, rtol or DEFAULT_RTOL, start)


def _by_quadrature(prior: Prior, curve: Curve, rtol: float, start: Values) -> Solution:
    make_law: Callable[[], Any]
    if curve.shape_with(prior):
        evidence, make_law = log_marginal(prior, curve), lambda: updated(prior, curve)
    else:
        try:
            law, evidence = meet(prior, curve, start, min(TOLERANCE, rtol / 10))
        except ImproperError:
            raise improper() from None
        make_law = lambda: law  # noqa: E731
    shortfall = np.isfinite(evidence.log) & ~(
        evidence.error <= rtol * np.maximum(1, abs(evidence.log))
    )
    if np.any(shortfall) or np.any(np.isnan(evidence.log)):
        raise AccuracyError(
            f"Quadrature reached an error of only {np.max(evidence.error):.1g} on the log "
            "evidence. The likelihood may be noisy, or the posterior too narrow for doubles: "
            "centre the parameter, or allow more with rtol=."
        )
    return Solution(prior, evidence, "quadrature", make_law)


def _custom_curve(likelihood: Likelihood, prior: Prior, name: str, executor: Any) -> Curve:
    from jeffreys.engines.model import Model

    model = Model(likelihood, {name: Flat()}, executor)

    def log_f(theta: FloatArray) -> FloatArray:
        # The prior tells the model where a failure of the function does no harm.
        flat = np.ravel(theta)
        log_prior = np.where(np.isin(flat, prior.atoms.values), 0.0, prior.log_pdf(flat))
        return model.log_likelihood({name: flat}, log_prior).reshape(np.shape(theta))

    return Curve(log_f)
