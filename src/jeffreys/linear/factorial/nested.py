"""Exact Bayes factors of a balanced design, by nested trapezoid rules.

With σ² as the outer integral, terms that share no stratum are independent:

    BF ∝ ∫ σ^(−ν) Π_blocks E_g[Π_j λ_j^(−d_j/2) exp(−S_j / (2 σ² λ_j))] d ln σ²

Here stratum j has d_j degrees of freedom, the sum of squares S_j and λ_j = 1 + Σ_k load_jk g_k. In
a block, the g of the widest term is integrated outermost, and given it the rest fall apart again.
A node is skipped only where an upper bound shows that it cannot matter, so no peak is missed.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from jeffreys.linear.factorial import rules
from jeffreys.linear.factorial.strata import Strata
from jeffreys.numerics.arrays import (
    DEFAULT_RTOL,
    BoolArray,
    FloatArray,
    IntArray,
    LogValue,
    chunks,
    floats,
)
from jeffreys.numerics.special import log_sum_exp
from jeffreys.progress import still_working

# Each level of nesting multiplies the work by about thirty.
DEEPEST = 4
_NODES_AT_ONCE = 2**15
# A lattice in ln σ² of more nodes than this is searched: first at a few, then in quarters of a gap.
_MOST_PLAIN_NODES, _FIRST_NODES = 128, 17

# For each term, the strata that it enters.
TermStrata = Mapping[int, frozenset[int]]


def _term_strata(strata: Strata) -> TermStrata:
    return {k: frozenset(np.flatnonzero(load).tolist()) for k, load in enumerate(strata.loads.T)}


def _blocks(terms: TermStrata) -> list[TermStrata]:
    """The terms, in sets that share no stratum."""
    blocks: list[TermStrata] = []
    for term, entered in terms.items():
        linked = [block for block in blocks if entered & _entered(block)]
        merged = {k: rows for block in linked for k, rows in block.items()} | {term: entered}
        blocks = [block for block in blocks if block not in linked] + [merged]
    return blocks


def _entered(terms: TermStrata) -> frozenset[int]:
    return frozenset().union(*terms.values())


def _outermost(block: TermStrata) -> tuple[int, TermStrata]:
    term = max(block, key=lambda k: len(block[k]))
    return term, {k: rows for k, rows in block.items() if k != term}


def nesting(strata: Strata) -> int:
    """How many integrals over g's lie within one another."""

    def levels(terms: TermStrata) -> int:
        return max((1 + levels(_outermost(block)[1]) for block in _blocks(terms)), default=0)

    return levels(_term_strata(strata))


def log_bfs(strata: Strata, scales: FloatArray, models: BoolArray) -> LogValue:
    """Each row of `models` marks a model's terms. The Bayes factors are against the first."""

    def integrate(depth: float) -> FloatArray:
        log_evidence = _Integral(strata, scales, depth).over_variance(models)
        return floats(log_evidence - log_evidence[0])

    nu = strata.df.sum()
    return rules.converged(integrate, rules.rounding(nu, strata.squares[-1] / nu), DEFAULT_RTOL / 2)


@dataclass(frozen=True)
class _Integral:
    """`precision` is 1/σ² at some nodes, and `variances` holds each stratum's λ there so far."""

    strata: Strata
    scales: FloatArray
    depth: float

    def over_variance(self, models: BoolArray) -> FloatArray:
        """Given the g's, σ² is inverse gamma about a value between the residual's and the total."""
        nu, depth = float(self.strata.df.sum()), self.depth
        # χ²/ν exceeds 1 + tail once in e^depth times (Laurent and Massart 2000).
        tail = 2 * math.sqrt(depth / nu) + 2 * depth / nu
        low, width = math.log(self.strata.squares[-1] / nu / (1 + tail)), rules.step(nu, depth)
        lattice = np.arange(low, tail + width, width)
        log_variance, log_likelihood = _nodes_that_matter(
            self._tables(models), lattice, nu / 2, depth
        )
        total: FloatArray = log_sum_exp(log_likelihood + nu / 2 * (1 - log_variance), 1)
        return total

    def _tables(self, models: BoolArray) -> Callable[[FloatArray], FloatArray]:
        """The log likelihood (model, node). Models share each choice of a block's terms."""
        shared = []
        for block in _blocks(_term_strata(self.strata)):
            # Python's integers, as a block may have more terms than a machine word has bits.
            keys = models[:, list(block)] @ (1 << np.arange(len(block), dtype=object))
            _, examples, choice = np.unique(keys, return_index=True, return_inverse=True)
            choices = [{k: block[k] for k in block if models[row, k]} for row in examples]
            shared.append((_entered(block), choices, choice))

        def log_likelihood(precision: FloatArray) -> FloatArray:
            ones, own_depth = np.ones_like(precision), np.full_like(precision, self.depth)
            total = np.tile(-self.strata.squares[-1] / 2 * precision, (len(models), 1))
            for entered, choices, choice in shared:
                variances = dict.fromkeys(entered, ones)
                table = [
                    self._log_mean(terms, precision, variances, own_depth) for terms in choices
                ]
                total += np.array(table)[choice]
            return total

        return log_likelihood

    def _log_likelihood(
        self, rows: Iterable[int], precision: FloatArray, variances: Mapping[int, FloatArray]
    ) -> FloatArray:
        df, squares, _ = self.strata
        logs = (
            -df[j] / 2 * np.log(variances[j]) - squares[j] / 2 * precision / variances[j]
            for j in rows
        )
        return sum(logs, floats(0))

    def _log_mean(
        self,
        terms: TermStrata,
        precision: FloatArray,
        variances: Mapping[int, FloatArray],
        own_depth: FloatArray,
    ) -> FloatArray:
        """The log likelihood of some strata, averaged over the g's in `terms`.

        A node of little weight needs less accuracy: e^(−own_depth).
        """
        total = self._log_likelihood(variances.keys() - _entered(terms), precision, variances)
        for block in _blocks(terms):
            total = total + self._log_block_mean(block, precision, variances, own_depth)
        return total

    def _log_block_mean(
        self,
        block: TermStrata,
        precision: FloatArray,
        variances: Mapping[int, FloatArray],
        own_depth: FloatArray,
    ) -> FloatArray:
        """The rule for the block's outermost g, with the mean over the other g's inside it."""
        term, inner = _outermost(block)
        rows = list(block[term])
        df, squares, loads = (part[rows] for part in self.strata)
        load = loads[0, term]  # A term has the same load in all its strata.
        # The likelihood bends where load × g passes a stratum's λ so far, or its mean square.
        mean_square = squares.sum() / df.max() * precision.max()
        bend = max(mean_square, *(variances[j].max() for j in rows)) / load
        log_g, log_weights = rules.prior_rule(self.scales[term], df.sum(), bend, self.depth)
        added, batches = load * np.exp(log_g), []
        for part in chunks(len(precision), 1 + _NODES_AT_ONCE // len(added)):
            with_g = {j: variances[j][part, None] + added * (j in rows) for j in _entered(block)}
            complete = with_g.keys() - _entered(inner)
            logs = log_weights + self._log_likelihood(complete, precision[part, None], with_g)
            if inner:
                logs = self._with_inner(inner, logs, precision[part], with_g, own_depth[part])
            batches.append(log_sum_exp(logs, 1))
            still_working()
        return np.concatenate(batches)

    def _with_inner(
        self,
        inner: TermStrata,
        log_terms: FloatArray,
        precision: FloatArray,
        variances: Mapping[int, FloatArray],
        own_depth: FloatArray,
    ) -> FloatArray:
        """Add the inner integrals, which cannot exceed the likelihood at the best λ's."""
        df, squares, _ = self.strata
        rows, column = _entered(inner), precision[:, None]
        best = {j: np.maximum(variances[j], squares[j] / df[j] * column) for j in rows}
        upper_bound = log_terms + self._log_likelihood(rows, column, best)
        log_terms = np.broadcast_to(log_terms, upper_bound.shape)

        def at(nodes: tuple[IntArray, ...], own_depth: FloatArray) -> FloatArray:
            there = {j: variances[j][nodes] for j in rows}
            return log_terms[nodes] + self._log_mean(inner, precision[nodes[0]], there, own_depth)

        lower_bound = at((np.arange(len(precision)), upper_bound.argmax(1)), own_depth)
        depth_left = np.minimum(upper_bound - lower_bound[:, None], 0) + own_depth[:, None]
        needed = np.nonzero(depth_left >= 0)
        completed = np.full(upper_bound.shape, -np.inf)
        completed[needed] = at(needed, depth_left[needed])
        return completed


def _nodes_that_matter(
    log_likelihood: Callable[[FloatArray], FloatArray],
    lattice: FloatArray,
    shape: float,
    depth: float,
) -> tuple[FloatArray, FloatArray]:
    """The ln σ² at which some model has weight, and the models' `log_likelihood` there.

    A mixture of exponentials is log-convex, so between two nodes it lies below its chord in 1/σ².
    A gap is split for as long as that bound comes within `depth` of some model's peak.
    """
    size = len(lattice)
    known = np.arange(size)
    if size > _MOST_PLAIN_NODES:
        known = np.linspace(0, size - 1, _FIRST_NODES).astype(int)
    values = log_likelihood(np.exp(-lattice[known]))
    while len(gaps := np.flatnonzero(np.diff(known) > 1)):
        left, right = np.exp(-lattice[known[gaps + 1]]), np.exp(-lattice[known[gaps]])
        slope = (values[:, gaps] - values[:, gaps + 1]) / (right - left)
        # The bound is shape ln x + slope x + constant, at its highest in the gap.
        top = np.clip(shape / np.maximum(-slope, shape / right), left, right)
        bound = shape * np.log(top) + values[:, gaps + 1] + slope * (top - left)
        peak = np.max(values - shape * lattice[known], 1, keepdims=True)
        gaps = gaps[np.any(bound > peak - depth, 0)]
        if not len(gaps):
            break
        fresh = np.setdiff1d(np.linspace(known[gaps], known[gaps + 1], 5).astype(int), known)
        known = np.append(known, fresh)
        order = np.argsort(known)
        values = np.hstack([values, log_likelihood(np.exp(-lattice[fresh]))])
        known, values = known[order], values[:, order]
    return lattice[known], values
