"""The models of a formula: every choice of its terms in which an interaction has its lower terms.

A model is written in two ways. In a *mask*, bit j says that the model holds free term j. In an
array of *flags*, each row is a model, with a column for each free term.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import numpy as np

from jeffreys.data.formula import Term, parse_terms, term_name
from jeffreys.data.frames import suggestion
from jeffreys.errors import InputError
from jeffreys.evidence.model_space import Masks
from jeffreys.numerics.arrays import BoolArray
from jeffreys.text import tr

_NULL = "null"
_BITS_IN_A_MASK = 62


def flags_of(masks: Sequence[int] | Masks, terms: int) -> BoolArray:
    """Masks, which may be longer than a machine word, as rows of flags."""
    length = terms // 8 + 1
    joined = b"".join(int(mask).to_bytes(length, "little") for mask in masks)
    packed = np.frombuffer(joined, np.uint8).reshape(-1, length)
    return np.unpackbits(packed, axis=1, count=terms, bitorder="little") > 0


def masks_of(flags: BoolArray) -> list[int]:
    return [int.from_bytes(row, "little") for row in np.packbits(flags, axis=1, bitorder="little")]


class TermLattice:
    """The `kept` terms are in every model: those that `keep` names, and their lower terms.

    The others are `free`. Terms come by degree. Up to `most_listed` models can be listed. With
    `nested`, the formula may leave out an interaction's lower term, as `a / b` does. A nested
    `random` factor needs none of those that nest it: rooms can differ where their methods do not.
    """

    def __init__(
        self,
        terms: Sequence[Term],
        keep: Sequence[str],
        most_listed: int,
        *,
        nested: bool = False,
        random: Collection[str] = (),
    ) -> None:
        self.terms, self.most_listed = tuple(terms), most_listed
        self._by_names = {frozenset(term): term for term in terms}
        if not nested:
            self._require_lower_terms()
        self._random = frozenset(random)
        named = [term for text in keep for term in self.parse(text)]
        self.kept = tuple(
            t for t in terms if any(t == high or self._needs(high, t) for high in named)
        )
        self.free = tuple(term for term in terms if term not in self.kept)
        self.free_names = tuple(map(term_name, self.free))
        if not self.free:
            raise InputError(
                tr(
                    "There is nothing to compare: the formula needs a term that is not kept in "
                    "every model, as in 'y ~ a + b'."
                )
            )

    def _require_lower_terms(self) -> None:
        for term in self.terms:
            for dropped in term:
                lower = [name for name in term if name != dropped]
                if lower and lower not in self:
                    raise InputError(
                        tr(
                            "The interaction {term} comes only with its lower terms, but the "
                            "formula lacks {lower}. Write * in the place of the colon.",
                            term=term_name(term),
                            lower=term_name(lower),
                        )
                    )

    def _needs(self, high: Term, low: Term) -> bool:
        """Whether a model holds the first term only with the second."""
        if not set(low) < set(high):
            return False
        inner = self._without_nesting(high)
        return inner.isdisjoint(self._random) or self._without_nesting(low) < inner

    def _without_nesting(self, term: Term) -> set[str]:
        return {name for name in term if len(term) == 1 or set(term) - {name} in self}

    def __contains__(self, names: Iterable[str]) -> bool:
        """Whether the formula has the term of these columns, in any order."""
        return frozenset(names) in self._by_names

    @cached_property
    def lower(self) -> tuple[int, ...]:
        """For each free term, the mask of the free terms that it contains."""
        return tuple(
            sum(1 << j for j, low in enumerate(self.free) if self._needs(high, low))
            if len(high) > 1
            else 0
            for high in self.free
        )

    @cached_property
    def contains(self) -> BoolArray:
        """`contains[j, k]` says that free term j contains free term k."""
        return flags_of(self.lower, len(self.free))

    @cached_property
    def higher(self) -> tuple[int, ...]:
        """For each free term, the mask of the free terms that contain it."""
        return tuple(masks_of(np.ascontiguousarray(self.contains.T)))

    def allowed(self, models: BoolArray) -> BoolArray:
        """For each model and term, whether the model holds all of the term's lower terms."""
        lacking: BoolArray = ~models @ self.contains.T.astype(float) > 0
        return ~lacking

    @property
    def is_power_set(self) -> bool:
        """Whether every subset of the free terms is a model, so that the masks are 0, 1, 2, …"""
        return not any(self.lower)

    @property
    def n_listed(self) -> int:
        """The number of models, or zero where they are too many to list."""
        if not self.is_power_set:
            return len(self.masks)
        count = 1 << len(self.free)
        return count if count <= self.most_listed else 0

    @cached_property
    def masks(self) -> Masks:
        """Every model, ascending; empty where they are too many to list."""
        masks: Masks = np.zeros(1, np.int32 if len(self.free) < 32 else np.int64)
        none = masks[:0]
        if len(self.free) > _BITS_IN_A_MASK or 2 ** self.lower.count(0) > self.most_listed:
            return none
        for term, lower in enumerate(self.lower):
            ready = masks[masks & lower == lower]
            if len(masks) + len(ready) > self.most_listed:
                return none
            masks = np.concatenate([masks, ready | 1 << term])
        return masks

    def name(self, mask: int) -> str:
        """A model's name, such that `mask` reads it back."""
        if not mask:
            return "1" if (_NULL,) in self else _NULL
        return " + ".join(name for term, name in enumerate(self.free_names) if mask >> term & 1)

    def mask(self, model: str) -> int:
        """The model that a user's text means."""
        if model in ("", self.name(0)):
            return 0
        terms = [self.free.index(term) for term in self.parse(model) if term not in self.kept]
        mask = sum(1 << term for term in terms)
        for term in terms:
            if lacking := self.lower[term] & ~mask:
                raise InputError(
                    tr(
                        "A model holds {term} only with its lower terms. Add {lacking}.",
                        term=self.free_names[term],
                        lacking=self.name(lacking),
                    )
                )
        return mask

    def parse(self, text: str) -> list[Term]:
        """The formula's own terms that a text names. A lone column needs no backticks."""
        if isinstance(text, str) and (text,) in self:
            return [(text,)]
        terms = parse_terms(text)
        for term in terms:
            if term not in self:
                raise InputError(
                    tr(
                        "The formula has no term {term}. {suggestion}",
                        term=term_name(term),
                        suggestion=suggestion(term_name(term), list(map(term_name, self.terms))),
                    )
                )
        return [self._by_names[frozenset(term)] for term in terms]

    def one_term(self, text: str) -> Term:
        terms = self.parse(text)
        if len(terms) != 1:
            raise InputError(
                tr(
                    "Name one term, such as {example!r}, not {text!r}.",
                    example=self.free_names[0],
                    text=text,
                )
            )
        return terms[0]
