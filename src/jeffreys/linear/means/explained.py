"""The posterior of the share of variance that the fixed terms explain.

    R² = s² / (s² + Σ_k g_k l_k + 1)

Here s² is the variance over the rows of the fixed terms' fit, in units of σ². The sum is over the
random terms, whose rows have the mean squared length l_k. Without these it is the model-based R² of
Gelman, Goodrich, Gabry and Vehtari (2019); with them, the marginal R² of Nakagawa and Schielzeth
(2013).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from jeffreys.content.background import Background
from jeffreys.distributions import Uniform
from jeffreys.linear.factorial.cells import AnovaTerm, CellDesign
from jeffreys.linear.factorial.columns import Coding
from jeffreys.linear.factorial.effects import Effects, ModelPosterior
from jeffreys.linear.residuals import indicator_columns
from jeffreys.numerics.arrays import FloatArray, Floats, floats, seeded_generator
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.sampled import Sampled
from jeffreys.posteriors.sampled_element import Element, Support
from jeffreys.posteriors.weighted import Weights
from jeffreys.progress import progress
from jeffreys.text import Message, literature, tr

_DRAWS = 2**14
_NAME = "r_squared"


@dataclass
class _Draws:
    draws: dict[str, FloatArray]
    weights: Weights

    def element(self, name: str, index: int) -> Element:
        values = self.draws[name]
        return Element(values, self.weights, Support(0, 1, values == 0), Uniform(0, 1).log_pdf)

    def mode(self) -> Mapping[str, Floats]:
        return {_NAME: self.element(_NAME, 0).distribution.mode()}


class _Variances:
    """What a design's rows make of the coefficients and of the g's."""

    def __init__(self, design: CellDesign) -> None:
        from scipy import sparse  # Slow to load.

        self._design, terms = design, dict(enumerate(design.terms))
        fixed = {k: term for k, term in terms.items() if not term.random}
        self._codings = {k: self._coding(term) for k, term in fixed.items()}
        self._lengths = {k: self._length(term) for k, term in terms.items() if term.random}
        names = [(), *((*term.fixed, *term.covariates) for term in fixed.values())]
        columns = sparse.hstack([indicator_columns(design.frame, one) for one in names])
        moments = (columns.T @ columns).toarray() / design.rows
        self._covariance = moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])

    def _coding(self, term: AnovaTerm) -> FloatArray:
        """From the coefficients of a term's fixed part to those of its `indicator_columns`."""
        design = self._design
        coding = Coding.of(design, term._replace(random=())).at(
            design.groups(term.fixed).examples()
        )
        return floats(coding * design.contrast_scale ** len(term.covariates))

    def _length(self, term: AnovaTerm) -> float:
        columns = indicator_columns(self._design.frame, (*term.fixed, *term.covariates))
        return float(np.mean(columns.power(2) @ np.square(self._coding(term)).sum(axis=1)))

    def draw(self, model: ModelPosterior, size: int, rng: np.random.Generator) -> FloatArray:
        likelihood = model.likelihood
        rows = (
            c @ likelihood.to_columns[likelihood.column_terms == k]
            for k, c in self._codings.items()
        )
        to_cells = np.vstack([likelihood.to_columns[:0], *rows])
        covariance = to_cells.T @ self._covariance @ to_cells
        chosen = rng.choice(len(model.points), size, p=model.weights)
        # In the order of the shifts, so that the replicates also show the error of the points.
        points = model.points[chosen if model.shifts is None else np.sort(chosen)]
        locations, noises = [], []
        for location, root in model.conditionals(points):
            locations.append(location)
            noises.append(np.vecdot(root, rng.standard_normal(location.shape)[:, None]))
        precision = rng.chisquare(likelihood.nu, (size, 1)) / likelihood.nu
        effects = np.vstack(locations) * np.sqrt(precision) + np.vstack(noises)
        fixed = np.vecdot(effects @ covariance, effects) / likelihood.parts(points).residual
        random = sum(
            length * np.exp(points[:, axis])
            for k, length in self._lengths.items()
            if (axis := likelihood.g_of_term[k]) < points.shape[1]
        )
        return floats(fixed / (fixed + random + 1))


@progress(tr("Sampling"))
def posterior(
    design: CellDesign, effects: Effects, background: Callable[[], Background]
) -> Posterior:
    weights, models = zip(*effects.weighted_models(), strict=True)
    rng, variances, draws = seeded_generator(None), _Variances(design), np.empty(_DRAWS)
    chosen = rng.choice(len(models), _DRAWS, p=weights)
    for index, count in zip(*np.unique(chosen, return_counts=True), strict=True):
        draws[chosen == index] = variances.draw(models[index], count, rng)
    fit = Fit(method="monte-carlo", background=background)
    found = Sampled(_Draws({_NAME: draws}, Weights.equal(_DRAWS)), fit)[_NAME]
    found.label, found.fit = Message("R²"), fit
    return found


def background(of_anova: Callable[[], Background], prior: Message, model: str | None) -> Background:
    methods = tr(
        "R² is the variance of the fixed terms' fit, as a share of its sum with the variances of "
        "any random terms and of the residual (Gelman et al., 2019; Nakagawa & Schielzeth, 2013). "
        "It was estimated in the default ANOVA of Rouder et al. (2012). Prior: {prior}.",
        prior=prior,
    )
    called = of_anova().then("explained_variance", model=model)
    return replace(
        called,
        methods=methods,
        references=(*called.references, literature.GELMAN_2019, literature.NAKAGAWA_2013),
    )
