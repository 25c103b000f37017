"""From an analysis and its statistics to a result."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Generic

import numpy as np

from jeffreys.content.background import Background
from jeffreys.distributions.base import no_width
from jeffreys.errors import AccuracyError, InputError, NoAnswerWarning
from jeffreys.evidence.checks import Check
from jeffreys.evidence.factor import BayesFactor
from jeffreys.evidence.hypothesis_pair import HypothesisPair
from jeffreys.numerics.arrays import (
    BoolArray,
    FloatArray,
    LogValue,
    Mask,
    everywhere,
    floats,
    unwrap,
)
from jeffreys.pipeline.analysis import Analysis, AnyAnalysis, Provenance, Statistics, with_values
from jeffreys.posteriors.base import Posterior
from jeffreys.text import Message, join, tr
from jeffreys.text.code import Code, call_of

Reasons = list[tuple[Mask, Message]]


@dataclass(slots=True)
class AppliedAnalysis(HypothesisPair, Generic[Statistics]):
    """An analysis with the statistics that it ran on, for the questions that a result is asked."""

    analysis: Analysis[Statistics]
    values: Statistics
    provenance: Provenance

    def title(self) -> Message:
        return self.analysis.title()

    def hypotheses(self) -> tuple[Message, Message]:
        return self.analysis.hypotheses(self.provenance.names)

    def prior(self) -> Message:
        return self.analysis.prior_description()

    def posterior(self) -> Posterior:
        reasons, names = _reasons(self.analysis, self.values), self.provenance.names
        if not reasons:
            post = self.analysis.posterior(self.values, names)
            post.fit = replace(post.fit, with_prior_width=self._posterior_with_width)
            return post
        invalid = _any_of(reasons)
        if invalid.all():
            raise InputError(reasons[0][1])
        return self.analysis.posterior(_with_valid_copies(self.values, invalid), names).masked(
            invalid
        )

    def _posterior_with_width(self, factor: float) -> Posterior:
        width = self.width()
        if width is None:
            raise no_width(self.prior())
        return replace(self, analysis=self.analysis.with_width(floats(factor * width))).posterior()

    def unrestricted(self) -> HypothesisPair | None:
        whole = self.analysis.unrestricted()
        return None if whole is None else AppliedAnalysis(whole, self.values, self.provenance)

    def sentence(self, log_bf10: float, posterior: Callable[[], Posterior]) -> Message | None:
        return self.analysis.sentence(self.values, self.provenance, log_bf10, posterior)

    def width(self) -> float | None:
        return self.analysis.width()

    def width_name(self) -> Message:
        return self.analysis.width_name()

    def log_bf_at(self, widths: FloatArray) -> LogValue:
        return evaluate(self.analysis.with_width(widths), self.values)[0]

    def statistics(self) -> dict[str, FloatArray]:
        return self.analysis.shown(self.values)

    def statistic_label(self, name: str) -> Message | str:
        return self.analysis.statistic_labels.get(name, Message(name))

    def checks(self) -> Sequence[Check]:
        return self.analysis.checks(self.values, self.provenance)

    def background(self) -> Background:
        provenance, analysis = self.provenance, self.analysis
        observed = None
        if not any(np.ndim(value) for value in self.statistics().values()):
            observed = analysis.observed(self.values, provenance.names)
            observed = observed or (provenance.observed() if provenance.observed else None)
        return Background(
            methods=analysis.methods(),
            references=analysis.references,
            code=code_of(analysis, provenance, self.values) if provenance.function else None,
            observed=observed,
            n_used=None if provenance.n_used is None else int(np.sum(provenance.n_used)),
            n_dropped=int(np.sum(provenance.n_dropped)),
        )


def code_of(
    analysis: AnyAnalysis, provenance: Provenance, statistics: tuple[FloatArray, ...] = ()
) -> Code:
    """The call that the provenance records, with the analysis's options."""
    assert provenance.function is not None
    options = analysis.changed_options() | dict(provenance.keywords)
    return call_of(provenance.function, *(provenance.arguments or statistics), **options)


def run(
    analysis: Analysis[Statistics],
    statistics: Statistics,
    provenance: Provenance,
    *,
    propagate: bool = False,
    stacklevel: int = 3,
) -> BayesFactor:
    """One problem without an answer is an error; in a batch it is NaN, with one warning.

    With `propagate`, one problem that had a missing value is NaN too, as in `scipy.stats`.
    """
    value, reasons = evaluate(analysis, statistics)
    log_bf, error = value.log, value.error
    if reasons:
        if not log_bf.ndim and not (propagate and provenance.n_dropped):
            raise InputError(reasons[0][1])
        sentences = [
            tr(
                "{count} of {size} tests have no answer and are NaN.",
                count=np.isnan(log_bf).sum(),
                size=log_bf.size,
            ),
            *([tr("A missing value takes all the rows of its test with it.")] if propagate else []),
            *(reason for _, reason in reasons),
        ]
        warnings.warn(NoAnswerWarning(join(sentences, " ")), stacklevel=stacklevel)
    # The result must not change when the caller later edits an array.
    own = with_values(
        statistics, (v.copy() if isinstance(v, np.ndarray) else v for v in statistics)
    )
    n_used, n_dropped = provenance.n_used, provenance.n_dropped
    if n_used is not None:
        n_used, n_dropped = unwrap(np.asarray(n_used, int)), unwrap(np.asarray(n_dropped, int))
    return analysis.result_type(
        log_bf if log_bf.ndim else float(log_bf),
        np.broadcast_to(error, log_bf.shape) if log_bf.ndim else float(error),
        analysis.computation,
        AppliedAnalysis(analysis, own, provenance),
        n_used,
        n_dropped,
    )


def evaluate(analysis: Analysis[Statistics], statistics: Statistics) -> tuple[LogValue, Reasons]:
    """The log Bayes factors, NaN where there is no answer; and the reasons for those."""
    reasons = _reasons(analysis, statistics)
    if not reasons:
        return _accurate(analysis, statistics), reasons
    invalid = _any_of(reasons)
    if invalid.all():
        return LogValue(np.full(invalid.shape, np.nan), np.full(invalid.shape, np.nan)), reasons
    value = _accurate(analysis, _with_valid_copies(statistics, invalid))
    return LogValue(*(np.where(invalid, np.nan, part) for part in value)), reasons


def _reasons(analysis: Analysis[Statistics], statistics: Statistics) -> Reasons:
    return [
        (mask, reason)
        for mask, reason in analysis.invalid_cases(statistics)
        if (mask.any() if isinstance(mask, np.ndarray) else mask)
    ]


def _any_of(reasons: Reasons) -> BoolArray:
    return np.asarray(np.any(np.broadcast_arrays(*(mask for mask, _ in reasons)), axis=0))


def _with_valid_copies(statistics: Statistics, invalid: BoolArray) -> Statistics:
    """Replace each invalid element by a valid one, so that kernels need no special case."""
    valid = np.unravel_index(np.argmin(invalid), invalid.shape)

    def filled(values: FloatArray) -> FloatArray:
        if not np.ndim(values):
            return values
        values = np.array(np.broadcast_to(values, invalid.shape + values.shape[invalid.ndim :]))
        values[invalid] = values[valid]
        return values

    return with_values(statistics, map(filled, statistics))


def _accurate(analysis: Analysis[Statistics], statistics: Statistics) -> LogValue:
    """The error must be within the tolerance, or within that share of a large log Bayes factor."""
    value, tolerance = analysis.log_bf(statistics), analysis.tolerance
    size = abs(value.log)
    within = ((value.error <= tolerance) | (value.error <= tolerance * size)) & (size < np.inf)
    if not everywhere(within):
        log_bf, error = (part.flat[np.argmin(within)] for part in np.broadcast_arrays(*value))
        raise AccuracyError(
            tr(
                "The log Bayes factor could not be computed to {tolerance:g}: it came out as "
                "{value:.6g} ± {error:.1g}. Check the input for extreme values.",
                tolerance=tolerance,
                value=log_bf,
                error=error,
            )
        )
    return value
