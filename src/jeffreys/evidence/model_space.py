"""The arithmetic of many models. A model is a bit mask: bit j says that it holds term j."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special

from jeffreys.errors import InputError
from jeffreys.numerics.arrays import BoolArray, FloatArray, Floats, LogValue, chunks
from jeffreys.text import tr

Masks: TypeAlias = NDArray[np.integer]

_CHUNK = 2**16


class Odds(NamedTuple):
    """The log odds that a term belongs in the model, before and after the data."""

    prior: float
    posterior: float
    error: float

    @property
    def log_bf(self) -> float:
        return self.posterior - self.prior


class ModelSpace(ABC):
    """Models with their evidences and prior probabilities. Mask 0 is the null model."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of models."""

    @abstractmethod
    def __contains__(self, mask: int) -> bool: ...

    @abstractmethod
    def log_evidence(self, masks: list[int] | Masks) -> LogValue:
        """The log marginal likelihoods, up to a constant that all the models share."""

    @abstractmethod
    def log_prior(self, masks: list[int] | Masks) -> FloatArray:
        """The models' log probabilities before the data."""

    @abstractmethod
    def log_mean_evidence(self) -> LogValue:
        """The evidence averaged over the models' prior."""

    @abstractmethod
    def odds(self, term: int, higher: int | None = None) -> Odds:
        """Over all models; or over matched ones, given the mask of terms that contain this one."""

    @abstractmethod
    def ranked(self, count: int) -> list[int]:
        """The most probable models, the best first."""

    def log_probability(self, masks: list[int] | Masks) -> FloatArray:
        """The models' log probabilities after the data."""
        share = self.log_evidence(masks).log - self.log_mean_evidence().log
        return np.asarray(np.minimum(self.log_prior(masks) + share, 0))

    def log_ratios(self, masks: list[int], against: int) -> LogValue:
        """The log Bayes factors of models against one. Its own is exactly zero."""
        log, error = self.log_evidence([*masks, against])
        others = [mask != against for mask in masks]
        return LogValue(log[:-1] - log[-1], np.hypot(error[:-1], error[-1]) * others)

    def log_ratio(self, mask: int, against: int) -> LogValue:
        """That of one model that was asked for by name. A space may compute it more exactly."""
        log, error = self.log_ratios([mask], against)
        return LogValue(log[0], error[0])

    def only(self, mask: int) -> "ModelSpace":
        """The space that holds this model alone, so that an average over it is the model's own."""
        return Enumerated(*self.log_evidence([mask]), np.array([mask]))

    def holding(self, term: int) -> "ModelSpace":
        """The space of the models that hold a term, with their prior odds as they are here."""
        raise InputError(
            tr(
                "These models are too many to list, so they cannot be averaged given one term. "
                "Keep that term in every model instead."
            )
        )


def even(masks: Masks) -> FloatArray:
    """The log weights of a prior that is uniform over the models."""
    return np.zeros(len(masks))


class Pool(NamedTuple):
    """Sets of models, each summed up: log prior mass, log prior × evidence, and its error."""

    prior: FloatArray
    weight: FloatArray
    error: FloatArray


@dataclass(frozen=True, eq=False)
class Enumerated(ModelSpace):
    """Every model, listed.

    `masks` ascend; None stands for 0, 1, 2 and so on. `errors` may be one bound for all.
    They add in squares if `independent`, and else plainly, which holds however they correlate.
    `log_weight` gives the log prior of masks, up to a constant.
    """

    values: FloatArray
    errors: Floats
    masks: Masks | None = None
    log_weight: Callable[[Masks], FloatArray] = even
    independent: bool = False

    @property
    def size(self) -> int:
        return len(self.values)

    def __contains__(self, mask: int) -> bool:
        return mask < 2**63 and bool(self._holds(np.array([mask]))[0])

    def log_evidence(self, masks: list[int] | Masks) -> LogValue:
        index = self.index(np.asarray(masks))
        return LogValue(self.values[index], self._errors[index].astype(float))

    def log_prior(self, masks: list[int] | Masks) -> FloatArray:
        return self.log_weight(np.asarray(masks)) - float(self._total.prior)

    def log_mean_evidence(self) -> LogValue:
        return LogValue(float(self._total.weight - self._total.prior), float(self._total.error))

    def odds(self, term: int, higher: int | None = None) -> Odds:
        bit = 1 << term
        if self.masks is None and not higher:
            inside, outside = self._halves(term)
        elif higher is None:
            inside = self._where(lambda masks: masks & bit != 0)
            outside = self._where(lambda masks: masks & bit == 0)
        else:
            inside = self._where(lambda m: (m & (bit | higher) == bit) & self._holds(m ^ bit))
            outside = self._where(lambda m: (m & (bit | higher) == 0) & self._holds(m ^ bit))
        errors = (inside.error, outside.error)
        error = np.hypot(*errors) if self.independent else sum(errors)
        return Odds(
            float(inside.prior - outside.prior), float(inside.weight - outside.weight), float(error)
        )

    def ranked(self, count: int) -> list[int]:
        best, weights = np.zeros(0, int), np.zeros(0)
        for masks, pool in self.pieces():
            better = pool.weight > weights[-1] if len(best) == count else slice(None)
            best, weights = np.r_[best, masks[better]], np.r_[weights, pool.weight[better]]
            if len(best) > count:
                kept = weights >= np.partition(weights, -count)[-count]
                best, weights = best[kept], weights[kept]
            order = np.argsort(-weights, kind="stable")[:count]
            best, weights = best[order], weights[order]
        return [int(mask) for mask in best]

    def holding(self, term: int) -> "Enumerated":
        masks = np.arange(self.size) if self.masks is None else self.masks
        kept = (masks >> term) & 1 == 1
        return replace(self, values=self.values[kept], errors=self._errors[kept], masks=masks[kept])

    def sample(self, size: int, rng: np.random.Generator) -> Masks:
        """Models, drawn by their probabilities after the data."""
        _, shares = _shares(np.array([self._merge(pool).weight for _, pool in self.pieces()]), 0)
        drawn = [
            rng.choice(masks, count, p=_shares(pool.weight, 0)[1])
            for (masks, pool), count in zip(
                self.pieces(), rng.multinomial(size, shares), strict=True
            )
            if count
        ]
        return rng.permutation(np.concatenate([np.zeros(0, int), *drawn]))

    def pieces(self) -> Iterator[tuple[Masks, Pool]]:
        """All the models in order, few enough at a time to stay in cache."""
        for part in chunks(self.size, _CHUNK):
            values = self.values[part]
            masks = part.start + np.arange(len(values)) if self.masks is None else self.masks[part]
            prior = self.log_weight(masks)
            yield masks, Pool(prior, prior + values, self._errors[part])

    @cached_property
    def _errors(self) -> FloatArray:
        return np.broadcast_to(self.errors, self.size)

    def index(self, masks: Masks) -> Masks:
        """Where models stand in `values`."""
        if self.masks is None:
            return masks
        # In the stored type, or NumPy would convert the whole list for each search.
        return np.searchsorted(self.masks, masks.astype(self.masks.dtype))

    def _holds(self, masks: Masks) -> BoolArray:
        if self.masks is None:
            return masks < self.size
        return np.equal(self.masks.take(self.index(masks), mode="clip"), masks)

    def _merge(self, pool: Pool, axis: int = 0) -> Pool:
        """The union of sets. Each one's error counts by its share of the weight."""
        prior, _ = _shares(pool.prior, axis)
        weight, shares = _shares(pool.weight, axis)
        error = np.linalg.norm(shares * pool.error, 2 if self.independent else 1, axis)
        return Pool(prior, weight, error)

    def _where(self, chosen: Callable[[Masks], BoolArray | slice]) -> Pool:
        """The models that `chosen` picks from their masks, pooled."""
        parts = [self._merge(_take(pool, chosen(masks))) for masks, pool in self.pieces()]
        return self._merge(Pool(*np.transpose(parts))) if len(parts) > 1 else parts[0]

    @cached_property
    def _total(self) -> Pool:
        return self._where(lambda _: slice(None))

    @cached_property
    def _margins(self) -> tuple[Pool, Pool]:
        """All subsets, pooled by their low bits and by their high bits: one pass for all terms."""
        width = min(self.size, _CHUNK // 64)
        low, high = [], []
        for _, pool in self.pieces():
            grid = Pool(*(part.reshape(-1, width) for part in pool))
            low.append(self._merge(grid, 0))
            high.append(self._merge(grid, 1))
        return self._merge(Pool(*np.stack(low, axis=1))), Pool(*np.concatenate(high, axis=1))

    def _halves(self, term: int) -> tuple[Pool, Pool]:
        """The subsets with a term, and those without it."""
        low, high = self._margins
        bits = len(low.prior).bit_length() - 1
        pool, shift = (low, term) if term < bits else (high, term - bits)
        inside = np.arange(len(pool.prior)) >> shift & 1 == 1
        return self._merge(_take(pool, inside)), self._merge(_take(pool, ~inside))


def _take(pool: Pool, index: BoolArray | slice) -> Pool:
    return Pool(*(part[index] for part in pool))


def _shares(logs: FloatArray, axis: int) -> tuple[FloatArray, FloatArray]:
    """The log of the sum, and each part's share of it. An empty sum is -inf."""
    peak = np.max(logs, axis, keepdims=True, initial=np.finfo(float).min)
    parts = np.exp(logs - peak)
    total = parts.sum(axis, keepdims=True)
    return np.squeeze(peak + special.xlogy(1, total), axis), parts / np.maximum(total, 1)
