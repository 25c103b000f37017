"""The marginal likelihoods of a generalised linear model's submodels, each as exact as it matters.

A few points give every model a rough value. Where model i has the share sᵢ of a sum over models,
an error of at most t/√sᵢ in each leaves at most t in the sum. The same rule shares out the points
among the nodes in g of one model.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from jeffreys.evidence.model_space import Enumerated, Masks
from jeffreys.linear.evidence import ModelEvidence
from jeffreys.linear.glm.design import Design
from jeffreys.linear.glm.options import LARGEST_SCALE
from jeffreys.linear.glm.proposals import Approximations, SlopePrior
from jeffreys.linear.glm.sampling import FEWEST_PAIRS, Sampler
from jeffreys.linear.lattice import TermLattice, flags_of
from jeffreys.linear.model_prior import ModelPrior
from jeffreys.linear.scales import SMALLEST_SCALE
from jeffreys.linear.search import list_models
from jeffreys.numerics.arrays import BoolArray, FloatArray, IntArray, LogValue, seeded_generator
from jeffreys.numerics.special import log_sum_exp
from jeffreys.progress import progress
from jeffreys.text import tr

DEFAULT_STANDARD_ERROR = 1e-3
# Below 1/√2, since sampling stops more often where the error happens to be underestimated.
_SHARE_OF_ERROR = 0.6
_SHOWN_MODELS = 10
_BY_NODE_MISFIT = 0.5  # Past this, one expansion does not serve all values of g.
_NORMAL_MISFIT = 0.01  # Up to this, a posterior's quantiles are normal to a hundredth of an sd.
_ROUGHER = 10  # Robustness and the proposals for draws may have this many times the error.


class Draws(NamedTuple):
    """Coefficients of all columns. The weights of each `model`'s draws sum to about one."""

    model: IntArray
    theta: FloatArray
    weights: FloatArray


class GlmEvidence(ModelEvidence):
    """A prior within the models, with the means to compare them and to draw from them."""

    def __init__(self, design: Design, seed: int | None) -> None:
        self.design, self.lattice = design, design.lattice
        self._seed = int(seeded_generator(seed).integers(2**32))

    def generator(self, *keys: int) -> np.random.Generator:
        """One for each purpose, so that no digit depends on what was asked before."""
        return np.random.default_rng([self._seed, *keys])

    def compare(self, prior: ModelPrior) -> Enumerated:
        return list_models(self, prior)

    @abstractmethod
    def draws(self, models: BoolArray, counts: FloatArray) -> Iterator[Draws]:
        """From the posterior of each model, about as many as its count."""


def inclusion_shares(lattice: TermLattice, masks: Masks, log_weights: FloatArray) -> FloatArray:
    """Each model's largest share in a sum that is a side of some inclusion Bayes factor."""
    largest = np.zeros(len(masks))
    for term, (lower, higher) in enumerate(zip(lattice.lower, lattice.higher, strict=True)):
        holds = masks >> term & 1 == 1
        matched = [holds & (masks & higher == 0), ~holds & (masks & lower == lower)]
        for inside in filter(np.any, [holds, ~holds, *(matched if lower or higher else [])]):
            shares = np.exp(log_weights[inside] - log_sum_exp(log_weights[inside]))
            largest[inside] = np.maximum(largest[inside], shares)
    return largest


class SampledEvidence(GlmEvidence):
    """`tolerance` is the standard error of a sum of models. A Bayes factor has two of them."""

    monte_carlo = True

    def __init__(
        self, design: Design, prior: SlopePrior, rtol: float | None, seed: int | None
    ) -> None:
        super().__init__(design, seed)
        self.prior, self.tolerance = prior, _SHARE_OF_ERROR * (rtol or DEFAULT_STANDARD_ERROR)
        self._exact: dict[int, LogValue] = {}
        self._profiles: dict[int, Sampler] = {}

    def _samplers(
        self, columns: IntArray, allowed: FloatArray, rng: np.random.Generator
    ) -> Iterator[tuple[BoolArray, Sampler]]:
        """Samplers that have reached the `allowed` errors, each with the models that it serves."""
        approximations = Approximations(self.design, self.prior, columns)
        likelihood = self.design.with_intercept_prior
        whole = Sampler(likelihood, approximations.whole(), rng)
        whole.refine(lambda: np.where(whole.misfit > _BY_NODE_MISFIT, np.inf, allowed))
        poor = (whole.misfit > _BY_NODE_MISFIT) & (allowed < np.inf)
        yield ~poor, whole
        if poor.any():
            nodes = Sampler(likelihood, approximations.by_node(np.flatnonzero(poor)), rng)

            def allowed_by_node() -> FloatArray:
                _, error, shares = nodes.by_model(len(columns))
                unfinished = np.where(error > allowed, allowed, np.inf)[nodes.proposals.owner]
                return np.asarray(unfinished / np.sqrt(shares + 1e-300))

            nodes.refine(allowed_by_node)
            yield poor, nodes

    def _integrate(
        self, models: BoolArray, allowed: FloatArray, rng: np.random.Generator
    ) -> LogValue:
        log, error = np.empty((2, len(models)))
        with progress(tr("Comparing models"), len(models)) as advance:
            for rows, columns in self.design.batches(models):
                for served, sampler in self._samplers(columns, allowed[rows], rng):
                    logs, errors, _ = sampler.by_model(len(rows))
                    log[rows[served]], error[rows[served]] = logs[served], errors[served]
                advance(len(rows))
        return LogValue(log, error)

    def log_evidence(self, models: BoolArray) -> LogValue:
        """Rough values, which `compare` refines."""
        return self._integrate(models, np.full(len(models), np.inf), self.generator(0))

    def compare(self, prior: ModelPrior) -> Enumerated:
        rough, masks, rng = list_models(self, prior), self.lattice.masks, self.generator(1)
        log, error = rough.log_evidence(masks)
        shown = 1 if self.design.is_separated else _SHOWN_MODELS  # There, each takes seconds.
        while True:
            weights = log + prior.log_weight(masks)
            # A rough value may be too low by more than its error.
            shares = inclusion_shares(self.lattice, masks, weights) * np.exp(2 * error)
            # The models that are printed, and the null model, are as exact as a sum.
            shares[[0, *np.argsort(-weights)[:shown]]] = 1
            allowed = self.tolerance / np.sqrt(np.clip(shares, 1e-300, 1))
            if not (rows := np.flatnonzero(error > allowed)).size:
                for row in np.flatnonzero(error <= self.tolerance).tolist():
                    self._exact[int(masks[row])] = LogValue(log[row], error[row])
                return _Refinable(log, error, rough.masks, prior.log_weight, True, evidence=self)
            models = flags_of(masks[rows], len(self.lattice.free))
            log[rows], error[rows] = self._integrate(models, allowed[rows], rng)

    def exact(self, mask: int) -> LogValue:
        """A model's log evidence, to the tolerance."""
        if mask not in self._exact:
            model, allowed = flags_of([mask], len(self.lattice.free)), np.array([self.tolerance])
            (log,), (error,) = self._integrate(model, allowed, self.generator(2, mask))
            self._exact[mask] = LogValue(log, error)
        return self._exact[mask]

    def log_bf_at(self, mask: int, scales: FloatArray) -> LogValue:
        """One model against the null model. With the scale, only the weights of the nodes change.

        The curve is moved, within its error, to pass through the `exact` value at the scale in use.
        """
        logs, errors, both = [], [], np.append(scales, np.sqrt(self.prior.b))
        for model in (mask, 0):
            if model not in self._profiles:
                self._profiles[model] = self._profile(model)
            log, shares = _reweighted(self._profiles[model], both)
            logs.append(log)
            errors.append(np.linalg.norm(shares * self._profiles[model].error, axis=-1))
        curve, error = logs[0] - logs[1], np.hypot(*errors)
        curve += (self.exact(mask).log - self.exact(0).log) - curve[-1]
        error = np.hypot(error, error[-1])
        return LogValue(curve[:-1].reshape(scales.shape), error[:-1].reshape(scales.shape))

    def _profile(self, mask: int) -> Sampler:
        ((_, columns),) = self.design.batches(flags_of([mask], len(self.lattice.free)))
        approximations = Approximations(self.design, _NARROWEST, columns)
        proposals = approximations.by_node(np.arange(1), everywhere=True)
        nodes = Sampler(self.design.with_intercept_prior, proposals, self.generator(3, mask))
        scales = np.geomspace(SMALLEST_SCALE, LARGEST_SCALE, 200)
        tolerance = _ROUGHER * self.tolerance
        nodes.refine(lambda: tolerance / np.sqrt(_reweighted(nodes, scales)[1].max(0) + 1e-300))
        return nodes

    def draws(self, models: BoolArray, counts: FloatArray) -> Iterator[Draws]:
        rng, likelihood = self.generator(4), self.design.with_intercept_prior
        allowed = _ROUGHER * self.tolerance * np.sqrt(counts.sum() / counts)
        for rows, columns in self.design.batches(models):
            for served, sampler in self._samplers(columns, allowed[rows], rng):
                owner, (log, _, _) = sampler.proposals.owner, sampler.by_model(len(rows))
                shares = np.exp(sampler.log - log[owner])
                # A light proposal is used only by chance, and then weighs that much more.
                wanted = served[owner] * counts[rows][owner] * shares / 2
                chance = np.minimum(wanted / FEWEST_PAIRS, 1)
                pairs = 2 ** np.round(np.log2(np.maximum(wanted, FEWEST_PAIRS))).astype(int)
                kinds = np.where(sampler.misfit > _NORMAL_MISFIT, pairs, -pairs)
                used = rng.random(len(owner)) < chance
                for kind in np.unique(kinds[used]).tolist():
                    for some in sampler.batches(np.flatnonzero(used & (kinds == kind)), abs(kind)):
                        unit = np.exp(sampler.laplace[some] - log[owner[some]])
                        unit /= 2 * abs(kind) * chance[some]
                        for points in sampler.points(some, abs(kind), exact=kind > 0):
                            own = points.x @ sampler.proposals.root[some].mT
                            theta = likelihood.padded(columns[owner[some], None], own)
                            yield Draws(
                                np.repeat(rows[owner[some]], theta.shape[1]),
                                theta.reshape(-1, likelihood.width),
                                np.ravel(points.weights * unit[:, None]),
                            )


_NARROWEST = SlopePrior(1, SMALLEST_SCALE**2)


def _reweighted(nodes: Sampler, scales: FloatArray) -> tuple[FloatArray, FloatArray]:
    """From nodes under the narrowest prior, the log evidence at each scale, and their shares."""
    log_g = nodes.proposals.log_g[:, 0]
    logs = SlopePrior(1, scales[..., None] ** 2).log_density(log_g)
    logs += nodes.log - _NARROWEST.log_density(log_g)
    total = log_sum_exp(logs, -1)
    return total, np.exp(logs - total[..., None])


@dataclass(frozen=True, eq=False)
class _Refinable(Enumerated):
    """A model that is asked for by name gets the full accuracy, however improbable it is."""

    evidence: SampledEvidence = field(kw_only=True)

    def log_ratio(self, mask: int, against: int) -> LogValue:
        if mask == against:
            return LogValue(0.0, 0.0)
        first, second = self.evidence.exact(mask), self.evidence.exact(against)
        return LogValue(first.log - second.log, np.hypot(first.error, second.error))
