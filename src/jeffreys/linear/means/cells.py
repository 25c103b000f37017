"""The cells of some fixed factors, and their marginal means as sums of the coefficients."""

import math
import reprlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from jeffreys.data.factors import label
from jeffreys.data.formula import Term, parse_terms, term_name
from jeffreys.data.frames import is_default_index, suggestion
from jeffreys.data.orders import level_index
from jeffreys.errors import InputError
from jeffreys.evidence.model_family import ContrastWeights
from jeffreys.linear.contrasts import row_products
from jeffreys.linear.factorial.cells import CellDesign
from jeffreys.linear.factorial.columns import Coding
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.linear.factorial.reduced import INTERCEPT
from jeffreys.linear.frame import Standardised
from jeffreys.numerics.arrays import FloatArray, floats
from jeffreys.numerics.checks import finite
from jeffreys.text import argument, join, tr

_MOST_CELLS = 1000
# A sum of weights is zero if it is below this share of the sum of their sizes.
_ZERO_SUM = 1e-9

MARGINAL_MEANS = tr(
    "The marginal means weight the levels of any other factor equally, with covariates at their "
    "means and random effects at zero.",
)


@dataclass(frozen=True, eq=False)
class Cells:
    """Every combination of the levels of `factors`, the last one changing fastest.

    A cell's marginal mean weights the levels of the other factors equally. Covariates are at their
    means, and random effects at zero.
    """

    design: CellDesign
    factors: Term

    def __post_init__(self) -> None:
        if math.prod(self.shape) > _MOST_CELLS:
            raise InputError(
                tr(
                    "{term} has {count:,} cells, and the limit is {limit:,}. Name fewer factors.",
                    term=self.name,
                    count=math.prod(self.shape),
                    limit=_MOST_CELLS,
                )
            )

    @property
    def name(self) -> str:
        return term_name(self.factors)

    @property
    def outcome(self) -> Standardised:
        return self.design.frame.numbers[self.design.frame.outcome]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.design.levels(self.factors)

    @cached_property
    def levels(self) -> list[tuple[str, ...]]:
        """Each cell's level of each factor."""
        return list(product(*(self.design.factors[name].levels for name in self.factors)))

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(", ".join, self.levels))

    @cached_property
    def _by_term(self) -> dict[int, FloatArray]:
        """For each term of fixed factors, the weights of its columns in each cell's mean."""
        size = len(self.levels)
        codes = dict(zip(self.factors, np.indices(self.shape).reshape(-1, size), strict=True))
        found = {INTERCEPT: np.ones((size, 1))}
        for k, term in enumerate(self.design.terms):
            if not (term.random or term.covariates):
                _, *parts = Coding.of(self.design, term).parts
                blocks = (
                    table[codes[name]] if name in codes else np.tile(table.mean(axis=0), (size, 1))
                    for name, (table, _) in zip(term.fixed, parts, strict=True)
                )
                found[k] = row_products(blocks, size)
        return found

    def on_coefficients(self, likelihood: Likelihood) -> FloatArray:
        """The matrix that turns a model's coefficients into the means, in standardised units."""
        rows, terms = likelihood.to_columns, likelihood.column_terms
        return floats(sum(weights @ rows[terms == k] for k, weights in self._by_term.items()))

    def lengths(self, contrasts: FloatArray) -> dict[int, float]:
        """The terms that orthonormal rows of weights touch, with their rms length in each."""
        found = {
            k: float(np.linalg.norm(contrasts @ weights)) / math.sqrt(len(contrasts))
            for k, weights in self._by_term.items()
            if k != INTERCEPT
        }
        return {k: length for k, length in found.items() if length > _ZERO_SUM}

    def checked_weights(self, given: ContrastWeights) -> FloatArray:
        """One weight for each cell. A dict, or a Series with labels, may leave out zeros."""
        is_list = is_default_index(getattr(given, "index", None))
        items = list(given.items()) if hasattr(given, "items") and not is_list else None
        weights = finite("weights", given if items is None else [v for _, v in items]).copy()
        if items is not None and weights.ndim == 1:
            places = np.array([self._index(key) for key, _ in items], int)
            weights = np.bincount(places, weights, len(self.levels)).astype(float)
        if weights.shape != (len(self.levels),):
            raise InputError(
                tr(
                    "{name} must have one number for each of the levels {levels}, but is {given}.",
                    name=argument("weights"),
                    levels=reprlib.repr(list(self.labels)),
                    given=reprlib.repr(given),
                )
            )
        if not weights.any():
            raise InputError(tr("All the weights are zero, so they compare nothing."))
        if abs(weights.sum()) > _ZERO_SUM * abs(weights).sum():
            raise InputError(
                tr(
                    "The weights of a contrast must sum to zero, but these sum to {total}. Their "
                    "scale does not matter: for one level against the mean of three, give 3, -1, "
                    "-1, -1.",
                    total=float(weights.sum()),
                )
            )
        return weights

    def _index(self, key: object) -> int:
        """The cell that a label names, or a tuple of its levels."""
        if not isinstance(key, tuple) or len(key) != len(self.factors):
            return level_index(str(label(key)), self.labels)
        codes = [
            level_index(str(label(level)), self.design.factors[name].levels)
            for name, level in zip(self.factors, key, strict=True)
        ]
        return int(np.ravel_multi_index(codes, self.shape))

    def records(self, **values: FloatArray) -> Mapping[str, object]:
        """A table with a row for each cell. A factor that has a value's name is set apart."""
        names = (f"{name} (factor)" if name in values else name for name in self.factors)
        return {**dict(zip(names, zip(*self.levels, strict=True), strict=True)), **values}


def fixed_factors(text: str, known: Collection[str]) -> Term:
    """The factors that a text such as "a:b" names, in its order. A lone one needs no backticks."""
    if not known:
        raise InputError(tr("The formula has no fixed factor, so it has no means to compare."))
    terms = ((text,),) if isinstance(text, str) and text in known else parse_terms(text)
    if len(terms) != 1:
        raise InputError(
            tr(
                "Name one term, such as {example!r}, not {text!r}.",
                example=term_name(list(known)[:2]),
                text=text,
            )
        )
    for name in terms[0]:
        if name not in known:
            raise InputError(
                tr(
                    "{name!r} is not among the formula's fixed factors ({factors}). {suggestion}",
                    name=name,
                    factors=join(known),
                    suggestion=suggestion(name, list(known)),
                )
            )
    return terms[0]
