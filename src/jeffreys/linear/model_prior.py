"""Priors over a formula's models. Each depends only on a model's number of free terms."""

import math
import reprlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy import special

from jeffreys.errors import InputError
from jeffreys.evidence.model_space import Masks
from jeffreys.numerics.arrays import BoolArray, FloatArray
from jeffreys.numerics.special import log_sum_exp
from jeffreys.text import Message, argument, tr

_MOST_SKELETONS = 2**16


def _log_binomials(total: int) -> FloatArray:
    """ln C(total, k), for k from 0 to `total`."""
    k = np.arange(total + 1)
    return np.asarray(-special.betaln(k + 1, total - k + 1) - np.log(total + 1))


@dataclass(frozen=True, eq=False)
class ModelPrior:
    """`by_size[k]` is the log prior of a model with k free terms, up to a constant."""

    by_size: FloatArray
    description: Message

    @staticmethod
    def of(choice: object, terms: int) -> "ModelPrior":
        """With p = `terms`, a model of k terms weighs 1, or 1 / C(p, k), or π^k (1 − π)^(p − k).

        Scott and Berger (2010), Annals of Statistics 38, 2587-2619.
        """
        match choice:
            case str("uniform"):
                return ModelPrior(np.zeros(terms + 1), tr("uniform"))
            case str("beta-binomial"):
                return ModelPrior(-_log_binomials(terms), tr("beta-binomial(1, 1)"))
            case Real() if 0 < (probability := float(choice)) < 1:
                log_odds = math.log(probability / (1 - probability))
                description = Message("Bernoulli({p})", p=probability)
                return ModelPrior(log_odds * np.arange(terms + 1.0), description)
        raise InputError(
            tr(
                "{name} must be 'beta-binomial', 'uniform' or a probability strictly between 0 "
                "and 1, but is {value}.",
                name=argument("model_prior"),
                value=reprlib.repr(choice),
            )
        )

    @property
    def is_uniform(self) -> bool:
        return not self.by_size.any()

    def beside(self, effects: Message) -> Message:
        """The prior of the effects in words, and then this one."""
        if self.is_uniform:
            return tr("{effects}; all models equally likely", effects=effects)
        return tr("{slopes}; models ~ {models}", slopes=effects, models=self.description)

    def log_weight(self, masks: Masks) -> FloatArray:
        return self.by_size[np.bitwise_count(masks)]


class ModelCounter:
    """Counts models, and sums their prior, without listing them.

    A *skeleton* is a choice among the terms that some interaction contains. Given the skeleton,
    each other term is either barred or *optional*, independently of the rest.
    """

    def __init__(self, contains: BoolArray) -> None:
        """`contains[j, k]` says that term j contains term k."""
        inner = contains.any(axis=0)
        skeletons = np.zeros((1, len(contains)), bool)
        for term in np.flatnonzero(inner):
            extended = skeletons[skeletons[:, contains[term]].all(axis=1)]
            extended[:, term] = True
            skeletons = np.concatenate([skeletons, extended])
            if len(skeletons) > _MOST_SKELETONS:
                raise InputError(
                    tr(
                        "The model space is past the limit: there are too many models to list, "
                        "and sampling allows {limit:,} choices among the terms within "
                        "interactions (16 predictors). Leave some interactions out, or keep terms.",
                        limit=_MOST_SKELETONS,
                    )
                )
        allowed = np.column_stack([skeletons[:, lower].all(axis=1) for lower in contains])
        self._skeletons, self._optional = skeletons, allowed & ~inner

    def count(self) -> int:
        by_optional = Counter(self._optional.sum(axis=1).tolist())
        return sum(skeletons * 2**optional for optional, skeletons in by_optional.items())

    def log_mass(self, prior: ModelPrior, inside: Sequence[int], outside: Sequence[int]) -> float:
        """The log of the summed weight of the models with all of `inside` and none of `outside`."""
        can_hold = (self._skeletons | self._optional)[:, inside].all(axis=1)
        fitting = can_hold & ~self._skeletons[:, outside].any(axis=1)
        certain, optional = self._skeletons[fitting], self._optional[fitting]
        certain[:, inside], optional[:, [*inside, *outside]] = True, False
        sizes = zip(certain.sum(axis=1).tolist(), optional.sum(axis=1).tolist(), strict=True)
        masses = [
            np.log(n) + log_sum_exp(_log_binomials(more) + prior.by_size[least : least + more + 1])
            for (least, more), n in Counter(sizes).items()
        ]
        return float(log_sum_exp(np.array(masses)))
