"""Log-linear models: which of a table's factors are associated?

They are Poisson regressions of the cells' counts, and all of them hold every main effect.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.content.observed import Counts
from jeffreys.data.formula import Term, quote
from jeffreys.data.frames import DataFrameLike
from jeffreys.errors import InputError
from jeffreys.evidence.comparison import Comparison
from jeffreys.linear.glm.design import Design
from jeffreys.linear.glm.evidence import SampledEvidence
from jeffreys.linear.glm.family import GlmFamily
from jeffreys.linear.glm.likelihoods import Poisson
from jeffreys.linear.glm.options import slope_scale, standard_error
from jeffreys.linear.glm.outcome import require_variation
from jeffreys.linear.glm.proposals import SlopePrior
from jeffreys.linear.glm.table import is_frame, read_table
from jeffreys.linear.lattice import TermLattice
from jeffreys.linear.model_prior import ModelPrior
from jeffreys.linear.options import name_list, whole_seed
from jeffreys.linear.scales import DEFAULT_SLOPE_SCALE
from jeffreys.numerics.arrays import Seed
from jeffreys.numerics.checks import as_scalar, counts, require
from jeffreys.text import Message, join, option, tr
from jeffreys.text.code import Code, call_of

_MOST_MODELS = 2**15
_JASP_PRIOR = SlopePrior(-1, 0)  # As JASP calls the R package conting.


def log_linear(
    data: DataFrameLike | ArrayLike,
    *,
    count: str | None = None,
    names: str | Iterable[str] = (),
    order: int | None = None,
    scale: float | None = None,
    prior: Literal["jasp"] | None = None,
    keep: str | Iterable[str] = (),
    rtol: float | None = None,
    rng: Seed = None,
) -> Comparison:
    """Which factors of a table of counts are associated? Compare all hierarchical models.

    The terms are the interactions, and the null model is that of independence. The models are
    equally likely before the data.

    Parameters
    ----------
    data
        A data frame or a dict of columns, with a row for each case or cell. Or an array of counts
        with an axis for each factor, or a pandas cross table.
    count
        The column that says how many cases each row stands for. A cell without rows counts as zero.
    names
        The columns that are the factors, by default all but `count`. For an array, the names of its
        axes, by default A, B, C and so on.
    order
        The most factors in one interaction. By default, all of them.
    scale
        The scale r of Zellner and Siow's prior on the effects. By default √2/4.
    prior
        `"jasp"` takes JASP's improper prior on g in its place.
    keep
        Interactions that every model holds, the null model too.
    rtol
        The largest standard error of a log Bayes factor. By default 0.001.
    rng
        The seed of the points that the models are integrated on. By default a fixed one.

    Returns
    -------
    Comparison
        Its `ratios()` are the odds ratios of each interaction, against the first levels.
    """
    names, keep, seed = name_list("names", names), name_list("keep", keep), whole_seed(rng)
    width, rtol = slope_scale(prior, scale, DEFAULT_SLOPE_SCALE), standard_error(rtol)
    table = read_table(data, count, names)
    cells, factors = table.cells, list(table.cells.factors)
    require_variation(cells.outcome, cells.observed, None)
    highest = len(factors) if order is None else as_scalar("order", counts("order", order))
    require("order", highest, highest >= 2, tr("at least {n}", n=2))
    terms = [t for k in range(len(factors)) if k < highest for t in combinations(factors, k + 1)]
    lattice = TermLattice(terms, [*map(quote, factors), *keep], _MOST_MODELS)
    if not lattice.n_listed:
        raise InputError(
            tr(
                "These factors make more than {limit:,} models, which is the limit. Choose fewer "
                "with {names}, or allow only pairs with {order}.",
                limit=_MOST_MODELS,
                names=option("names"),
                order=option("order", 2),
            )
        )
    # With fewer, the likelihood is flat in too many directions for an improper prior.
    if width is None and np.count_nonzero(cells.observed) < 3:
        raise InputError(
            tr(
                "{jasp} needs three cells that are not empty. Leave that option out.",
                jasp=option("prior", "jasp"),
            )
        )
    design = Design(cells, lattice, Poisson, np.ones(cells.length))
    slopes = _JASP_PRIOR if width is None else SlopePrior(1, width**2)
    source = Code("data") if is_frame(data) else cells.observed.reshape(cells.levels(factors))
    code = call_of(
        log_linear,
        source,
        count=count,
        names=names,
        order=order,
        scale=scale,
        prior=prior,
        keep=keep,
        rtol=rtol,
        rng=seed,
    )
    model_prior = ModelPrior.of("uniform", len(lattice.free))
    evidence = SampledEvidence(design, slopes, rtol, seed)
    family = _LogLinearFamily(evidence, width, model_prior, code, table)
    return family.compare().with_notices(*table.notices)


class _LogLinearFamily(GlmFamily):
    def title(self) -> Message:
        return tr(
            "Bayesian log-linear analysis of {factors}", factors=join(self.frame.factors, " × ")
        )

    def label(self, mask: int) -> Message | str:
        if mask or len(self.kept) > len(self.frame.factors):
            return super().label(mask)
        return tr("independence")

    def model_sentence(self) -> Message:
        return tr(
            "The counts of the cells were Poisson, under hierarchical log-linear models with a "
            "flat prior on the intercept.",
        )

    def jasp_prior(self) -> Message:
        return tr("effects ~ g prior with p(g) ∝ 1/√g, as in JASP")

    def has_ratio(self, term: Term) -> bool:
        return len(term) > 1

    def facts(self) -> Sequence[tuple[object, object]]:
        shape = self.frame.levels(list(self.frame.factors))
        return [
            (tr("cells"), join(shape, " × ")),
            (tr("cases"), int(self.frame.observed.sum())),
            (tr("empty cells"), int(np.sum(self.frame.observed == 0))),
        ]

    def observed(self) -> Counts:
        *others, last = self.frame.factors
        columns = self.frame.factors[last].levels
        return Counts(
            self.frame.labels(others), columns, self.frame.observed.reshape(-1, len(columns))
        )
