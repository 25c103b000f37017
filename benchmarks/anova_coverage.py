"""Does the error that an ANOVA reports cover the true one?

The truth for an unbalanced design with three g's is a full grid, which needs no search for peaks.
Designs with more g's are balanced ones, integrated as if they were not, against their exact
values. Half of each kind are made to have two peaks or a ridge.

Subjects and items are integrated on an interpolant. They are compared with the integral of the
exact likelihood on other points, whose own error is added to the reported one.
"""

from functools import partial

import numpy as np
from scipy import special

import jeffreys as jf
from jeffreys.linear.factorial.absorbed import Absorbed
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.linear.factorial.marginal_likelihood import integrate_over_g
from jeffreys.linear.factorial.reduced import reduce_design
from jeffreys.linear.lattice import flags_of

DESIGNS, CROSSED_DESIGNS = 200, 40


def unbalanced(seed: int) -> tuple[float, float]:
    """The true and the reported error of one largest model."""
    rng = np.random.default_rng(seed)
    first, second = rng.integers(2, 4, 2)
    cells = np.indices((first, second)).reshape(2, -1)
    a, b = np.repeat(cells, rng.integers(1, 7, first * second) + (cells[0] == 0), 1)
    formula, c = "a * b", np.arange(len(a)) % 2
    if seed % 2:
        formula, b = "a + b + c", np.where(np.isin(np.arange(len(a)), rng.choice(len(a), 3)), b, a)
    effects = rng.choice([0, 0.5, 2, 6], 2)[:, None] * rng.normal(size=(2, 3))
    data = {"a": a, "b": b, "c": c, "y": effects[0, a] + effects[1, b] + rng.normal(size=len(a))}
    try:
        result = jf.anova(f"y ~ {formula}", data)
    except jf.InputError:
        return unbalanced(seed + 2 * DESIGNS)
    if result.method == "quadrature":
        return unbalanced(seed + 2 * DESIGNS)
    likelihood = largest(result, None)
    axis, step = np.linspace(-5.5, 16, 44, retstep=True)
    grid = np.stack(np.meshgrid(axis, axis, axis), -1).reshape(-1, 3)
    truth = special.logsumexp(likelihood.log_density(grid)) + 3 * np.log(step)
    return result.log_bf(formula) - truth, result.error(formula)


def with_slopes(seed: int) -> tuple[float, float]:
    rng = np.random.default_rng(seed)
    subjects, levels = rng.choice([3, 6, 20]), rng.integers(2, 5)
    s, a, _ = np.indices((subjects, levels, 3)).reshape(3, -1)
    slopes = rng.choice([0, 1]) * rng.normal(size=(subjects, levels))
    effects = (4 if seed % 2 else 0.3) * rng.normal(size=levels)
    y = rng.normal(size=subjects)[s] + slopes[s, a] + effects[a] + rng.normal(size=len(s))
    result = jf.anova("y ~ a * s", {"s": s, "a": a, "y": y}, random="s")
    target = result.family.evidence.target_error
    log_bf, error = integrate_over_g(largest(result, "s"), target, seed).log_bf
    return log_bf - result.log_bf("a * s"), error


def subjects_and_items(seed: int, sparse: bool) -> tuple[float, float]:
    """One random model. An effect may be so large that either random factor could take it over."""
    rng = np.random.default_rng([seed, sparse])
    subjects, items = rng.integers(16, 40), rng.integers(24, 100)
    rows = rng.integers(7, 13) * subjects if sparse else rng.uniform(0.4, 0.9) * subjects * items
    s, i = np.divmod(rng.choice(subjects * items, round(rows), replace=False), items)
    # Between subjects or within both; between items or continuous.
    a, b = (s if seed % 2 else s + i // 2) % 2, i % 2 if seed % 3 else rng.normal(size=items)[i]
    columns = np.array([np.ones(len(s)), a - a.mean(), b - b.mean()])
    of_subject, of_item = (
        rng.choice([0, 0.3, 1, 3], (3, 1)) * rng.normal(size=(3, count))
        for count in (subjects, items)
    )
    fixed = rng.choice([0, 0.3, 1, 4], 3) @ [*columns[1:], columns[1] * columns[2]]
    y = fixed + np.sum(columns * (of_subject[:, s] + of_item[:, i]), 0) + rng.normal(size=len(s))
    data, covariates = {"s": s, "i": i, "a": a, "b": b, "y": y}, () if seed % 3 else "b"
    try:
        result = jf.anova("y ~ a * b", data, subject="s", random="i", covariates=covariates)
    except jf.InputError:
        return subjects_and_items(seed + 6 * DESIGNS, sparse)
    evidence, model = result.family.evidence, str(rng.choice(["a", "b", "a + b", "a * b"]))
    scales = evidence.scales.of(evidence.design.terms)
    null, exact = (
        integrate_over_g(Likelihood(evidence.reduced, flags, scales), 4e-4, seed).log_bf
        for flags in evidence.design_terms(flags_of([0, result.family.mask(model)], 3))
    )
    error = np.linalg.norm([result.error(model), null.error, exact.error])
    return result.log_bf(model) - (exact.log - null.log), error


def largest(result: jf.Comparison, absorbed: str | None) -> Likelihood:
    design, scales = result.family.design, result.family.evidence.scales
    every = np.ones(len(design.terms), bool)
    return Likelihood(
        reduce_design(design, Absorbed.of(design, (absorbed,) if absorbed else ())),
        every,
        scales.of(design.terms),
    )


def main() -> None:
    print("\n### ANOVA: the reported error against the true one\n")
    print("| designs | number | within 1 error | within 2 | within 3 | rms error | largest |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    print("| a normal error, for comparison | | 68 % | 95 % | 99.7 % | at most 1e-03 | |")
    studies = {
        "unbalanced": unbalanced,
        "with random slopes": with_slopes,
        "subjects and items": partial(subjects_and_items, sparse=False),
        "subjects and items, 7 to 12 rows a subject": partial(subjects_and_items, sparse=True),
    }
    for name, study in studies.items():
        count = CROSSED_DESIGNS if "items" in name else DESIGNS
        true, reported = np.transpose([study(seed) for seed in range(count)])
        shares = (f"{100 * np.mean(np.abs(true) <= k * reported):.1f} %" for k in (1, 2, 3))
        sizes = (f"{size:.1e}" for size in (np.sqrt(np.mean(true**2)), np.abs(true).max()))
        print(f"| {' | '.join([name, str(count), *shares, *sizes])} |", flush=True)


if __name__ == "__main__":
    main()
