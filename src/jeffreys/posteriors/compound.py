"""The law of a new observation: its law given the parameters, averaged over the posterior."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from jeffreys.errors import InputError
from jeffreys.numerics.arrays import FloatArray, Values, generator
from jeffreys.numerics.special import log_sum_exp
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.marginal import Marginal
from jeffreys.priors import Discrete, Prior, as_prior
from jeffreys.priors.density import Density
from jeffreys.priors.derived import Stack
from jeffreys.priors.updating import Curve, log_marginal

NEW_DATA = "The law of new data has no evidence. Ask the posterior that it came from."
_DRAWS = 2**14


def compound(post: Posterior, law_given: Callable[..., Any]) -> Posterior:
    """By quadrature for a density given one parameter; else over 16,384 fixed draws."""
    wanted = list(inspect.signature(law_given).parameters) if callable(law_given) else []
    if not wanted or not set(wanted) <= set(post.names):
        raise InputError(
            f"predictive takes a function of some of the parameters {list(post.names)}, but this "
            f"one takes {wanted}."
        )

    def given(**values: Values) -> Any:
        return law_given(**{name: values[name] for name in wanted})

    rng = generator(None)
    draws = post.sample(_DRAWS, rng)
    returned = given(**(draws if isinstance(draws, dict) else {post.names[0]: draws}))
    law: Prior
    if hasattr(getattr(returned, "dist", None), "logpmf"):  # A count, as SciPy gives it.
        values = returned.rvs(random_state=rng)
        law, method = Discrete.from_logs(values, np.zeros(len(values))), "monte-carlo"
    else:
        laws = as_prior(returned, "The function's value")
        if laws.shape != (_DRAWS,) or isinstance(laws, Stack):
            raise InputError(
                "The function gets each parameter with a leading batch axis, and must return one "
                "of the families in jeffreys.priors, or a discrete SciPy law, for each row."
            )
        alone, method = post[wanted[0]], "monte-carlo"
        log_f = _averaged(laws)
        if len(wanted) == 1 and isinstance(alone, Marginal) and not alone.law.shape:
            method = "monte-carlo" if post.method == "monte-carlo" else "quadrature"
            log_f = _integrated(alone.law, lambda theta: as_prior(given(**{wanted[0]: theta})))
        marks = np.quantile(laws.sample(1, rng), [0, 0.001, 0.05, 0.25, 0.5, 0.75, 0.95, 0.999, 1])
        law = Density(log_f, np.min(laws.low), np.max(laws.high), marks)
    return Marginal(law, "y", Fit(method=method, evidence=NEW_DATA))


def _averaged(laws: Prior) -> Callable[[FloatArray], FloatArray]:
    def log_f(y: FloatArray) -> FloatArray:
        logs = [log_sum_exp(laws.log_pdf(value)) for value in y.flat]
        return np.reshape(logs, y.shape)

    return log_f


def _integrated(law: Prior, given: Callable[[Values], Prior]) -> Callable[[FloatArray], Values]:
    def curve(y: FloatArray) -> Curve:
        return Curve(lambda theta, y: given(theta).log_pdf(y), (y,), lambda y: y[..., None])

    return lambda y: log_marginal(law, curve(y)).log
