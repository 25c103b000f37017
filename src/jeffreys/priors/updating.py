"""Any prior on one number, meeting any likelihood of it: the evidence and the updated law."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jeffreys.errors import AccuracyError, InputError
from jeffreys.numerics.arrays import EPSILON, FloatArray, LogValue, Values, chunks
from jeffreys.numerics.panels import log_integral
from jeffreys.numerics.special import log_sum_exp
from jeffreys.priors.base import Prior
from jeffreys.priors.density import TOLERANCE, Density, scan
from jeffreys.priors.derived import Stack
from jeffreys.priors.discrete import Discrete
from jeffreys.priors.mixture import Mixture

_UNDERFLOW = -700.0


class Curve(NamedTuple):
    """A batch of log likelihoods of one parameter: `log_f(theta, *arguments)`, which broadcasts.

    `landmarks(*arguments)` marks each peak and its flanks on a new last axis. Without it, a search
    looks for the peaks.
    """

    log_f: Callable[..., Values]
    arguments: tuple[Values, ...] = ()
    landmarks: Callable[..., FloatArray] | None = None

    def shape_with(self, prior: Prior) -> tuple[int, ...]:
        try:
            return np.broadcast_shapes(prior.shape, *map(np.shape, self.arguments))
        except ValueError:
            raise InputError(
                f"The prior is a batch of shape {prior.shape}, which does not line up with the "
                f"data's {np.broadcast(*self.arguments).shape}. Give them equal lengths."
            ) from None

    def take(self, index: Values, shape: tuple[int, ...]) -> "Curve":
        taken = (np.broadcast_to(a, shape).flat[index] if np.ndim(a) else a for a in self.arguments)
        return self._replace(arguments=tuple(taken))

    def __call__(self, theta: Values) -> Values:
        return self.log_f(theta, *self.arguments)


def flanks(centre: Values, sd: Values) -> FloatArray:
    """Landmarks for a likelihood that is roughly bell-shaped."""
    steps = np.array([-8, -5.5, -3.5, -1.7, 0, 1.7, 3.5, 5.5, 8])
    return np.asarray(np.asarray(centre)[..., None] + np.asarray(sd)[..., None] * steps)


def _times(prior: Prior, curve: Curve, theta: Values) -> Values:
    log_pdf = prior.log_pdf(theta)
    return np.where(log_pdf == -np.inf, -np.inf, log_pdf + curve(theta))


@np.errstate(all="ignore")
def log_marginal(prior: Prior, curve: Curve) -> LogValue:
    """ln ∫ likelihood × prior, for the whole batch."""
    shape = curve.shape_with(prior)
    size, positions = math.prod(shape), prior.positions(shape)
    log, error = np.empty(size), np.empty(size)
    if isinstance(prior, Stack) or curve.landmarks is None:
        for index in range(size):
            law, one = prior.take(positions.flat[index]), curve.take(index, shape)
            log[index], error[index] = (
                log_marginal(law, one) if one.landmarks else meet(law, one)[1]
            )
    else:
        shared = None if prior.shape or not prior.has_density else prior.landmarks()
        for part in chunks(size, max(1, 2**16 // max(prior.atoms.values.size, 16))):
            some = np.arange(*part.indices(size))
            laws, curves = prior.take(positions.flat[some]), curve.take(some, shape)
            log[part], error[part] = _flat_marginal(laws, curves, some.size, shared)
    _require_known(prior, curve, log.reshape(shape))
    return LogValue(log.reshape(shape)[()], error.reshape(shape)[()])


def _require_known(prior: Prior, curve: Curve, log_evidence: Values) -> None:
    for x in prior.frontiers:
        if np.any(curve(np.full(1, x)) + _UNDERFLOW > log_evidence - 30):
            raise beyond_frontier(x)


def beyond_frontier(x: float) -> AccuracyError:
    return AccuracyError(
        f"The data pull the posterior beyond {x:.6g}, where SciPy's density of the prior "
        "underflows. Check the prior's units, or write it in logs with priors.Custom."
    )


def _flat_marginal(prior: Prior, curve: Curve, size: int, marks: FloatArray | None) -> LogValue:
    values, log_weights = prior.atoms
    on_atoms = np.full(size, -np.inf)
    if values.size:
        on_atoms[:] = log_sum_exp(curve(values[:, None]) + log_weights[:, None], axis=0)
    if not prior.has_density or curve.landmarks is None:
        return LogValue(on_atoms, 8 * EPSILON * np.abs(on_atoms))
    parts = (prior.landmarks() if marks is None else marks, curve.landmarks(*curve.arguments))
    points = np.concatenate([np.broadcast_to(p, (size, p.shape[-1])) for p in parts], axis=1)
    log, error = log_integral(
        lambda x, owner: _times(prior.take(owner), curve.take(owner, (size,)), x),
        prior.low,
        prior.high,
        points,
    )
    return LogValue(np.logaddexp(log, on_atoms), error)


def updated(prior: Prior, curve: Curve) -> Prior:
    """The posterior law. In a batch, each is tabulated when it is first needed."""
    shape = curve.shape_with(prior)
    positions = prior.positions(shape)

    def one(index: int) -> Prior:
        before = prior.take(positions.flat[index])
        law, _ = meet(before, curve.take(index, shape))
        if law is None:
            raise impossible(before)
        return law

    return Stack.of(one, shape)


def impossible(prior: Prior) -> InputError:
    return InputError(
        f"The data are impossible under the prior {prior.phrase().say()}: the likelihood is zero "
        "wherever it has mass. Check the data, or widen the prior."
    )


@np.errstate(all="ignore")
def meet(
    prior: Prior, curve: Curve, hints: Values = (), tolerance: float = TOLERANCE
) -> tuple[Prior | None, LogValue]:
    """One problem's posterior, or None where the data are impossible; and its log evidence."""
    laws: list[Prior] = []
    logs, error = [], 0.0
    values, log_weights = prior.atoms
    if values.size and np.any((log_weights := log_weights + curve(values)) > -np.inf):
        laws.append(Discrete.from_logs(values, log_weights))
        logs.append(log_sum_exp(log_weights))
    if prior.has_density:

        def log_f(theta: FloatArray) -> Values:
            return _times(prior, curve, theta)

        marks = np.append(prior.landmarks(), hints)
        if curve.landmarks:
            points = np.append(marks, curve.landmarks(*curve.arguments))
        else:
            points = scan(log_f, prior.low, prior.high, marks)
        if density := Density.unless_zero(log_f, prior.low, prior.high, points, tolerance):
            laws.append(density)
            logs.append(density.log_total.log)
            error = density.log_total.error
    total = log_sum_exp(np.array(logs))
    _require_known(prior, curve, total)
    law = Mixture.from_logs(laws, logs) if laws else None
    return law, LogValue(total, error + 8 * EPSILON * abs(total) if laws else 0.0)
