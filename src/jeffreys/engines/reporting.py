"""The methods paragraph and the call behind a posterior."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jeffreys import literature
from jeffreys.likelihoods import Likelihood
from jeffreys.phrases import Phrase
from jeffreys.posteriors.base import METHODS, Posterior
from jeffreys.posteriors.summaries import describe_prior
from jeffreys.results import Background


def spelt(prior: Any) -> str:
    """A prior as it would stand in a call."""
    if isinstance(prior, Mapping):
        return "{" + ", ".join(f"{name!r}: {spelt(law)}" for name, law in prior.items()) + "}"
    if callable(prior):
        return str(getattr(prior, "__name__", "...")).replace("<lambda>", "...")
    if hasattr(prior, "dist"):
        from jeffreys.priors import as_prior

        return repr(as_prior(prior))
    return repr(prior)


def about(likelihood: Likelihood, methods: Phrase, references: list[str], call: str) -> Background:
    return Background(
        methods=methods,
        references=references,
        call=call,
        observed=likelihood.observed(),
        n_used=None if likelihood.n_used is None else int(np.sum(likelihood.n_used)),
        n_dropped=int(np.sum(likelihood.n_dropped)),
    )


def background(post: Posterior, prior: Any, method: str) -> Background:
    likelihood = post.fit.likelihood
    methods = Phrase(
        "The posterior combines the data, {data}, with the prior {prior} (method: {method}). Its "
        "mean, median and mode are the Bayes estimates under squared, absolute and zero-one loss "
        "(Berger, 1985). Credible intervals are central.",
        "Die Posterior-Verteilung verbindet die Daten ({data}) mit dem Prior {prior} (Methode: "
        "{method}). Mittelwert, Median und Modus sind die Bayes-Schätzer bei quadratischem, "
        "absolutem und Null-Eins-Verlust (Berger, 1985). Die Glaubwürdigkeitsintervalle sind "
        "zentral.",
        data=likelihood.phrase(),
        prior=describe_prior(post.prior),
        method=METHODS[post.method],
    )
    option = "" if method == "auto" else f", method={method!r}"
    call = f"jf.posterior({likelihood!r}, {spelt(prior)}{option})"
    return about(likelihood, methods, [literature.BERGER_1985], call)
