"""Least squares within subspaces of the random coefficients, against the dense likelihood."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest

import jeffreys as jf
from jeffreys.linear.factorial import shared_fit, subspace
from jeffreys.linear.factorial.gls import ExactGls, GlsLikelihood
from jeffreys.linear.factorial.modes import first_mode
from jeffreys.linear.factorial.refinement import refine
from jeffreys.linear.factorial.subspace import SubspaceGls

UNITS = {"subject": "s", "random": "i"}


def trials(subjects, items, rows, seed=0):
    """Some subjects have several times as many rows as others."""
    rng = np.random.default_rng(seed)
    chances = np.repeat(rng.uniform(0.3, 1, subjects), items)
    cells = rng.choice(subjects * items, rows, replace=False, p=chances / chances.sum())
    s, i = np.divmod(cells, items)
    b, slopes = i % 3, rng.normal(size=(subjects, 3)) / 2
    y = rng.normal(size=subjects)[s] + rng.normal(size=items)[i] + slopes[s, b] + b / 2
    return pd.DataFrame({"s": s, "i": i, "b": b, "y": y + rng.normal(size=rows)})


def references(result):
    return [type(fit._interpolant.reference) for fit in result.family.evidence._fits.values()]


@pytest.fixture(scope="module")
def data():
    return trials(105, 500, 9000)


@pytest.fixture(scope="module")
def result(data):
    return jf.anova("y ~ b", data, **UNITS)


@pytest.mark.parametrize("seed", range(3))
def test_the_refined_subspace_gives_the_dense_likelihood(monkeypatch, dense, seed):
    monkeypatch.setattr(subspace, "_LARGEST_SHARE", 0.9)
    data = trials(40, 44, 700, seed)
    evidence = jf.anova("y ~ b", data, **UNITS, random_slopes=False, rtol=0.5).family.evidence
    reduced, scales = evidence.reduced, evidence.scales.of(evidence.design.terms)
    names = [term.names[0] for term in evidence.design.terms]
    random = np.isin(names, ["s", "i"])
    smallest, largest = (
        partial(GlsLikelihood, reduced, m, scales) for m in (random, np.ones(3, bool))
    )
    fit = SubspaceGls(reduced, random, ExactGls(reduced, random), 1e-4)
    assert refine(fit, smallest, largest, 1e-4, seed) < 1e-4
    ours = largest(fit)
    points = first_mode(ours) + ours.least_sds * np.random.default_rng(seed).normal(size=(4, 3))
    whole = dense(data, " + ".join(names), ["s", "i"])
    assert ours.log_density(points) == pytest.approx(whole.log_density(points), abs=3e-4)


def test_many_columns_take_few_exact_values_for_the_same_answer(monkeypatch, data):
    factors, counts = ExactGls._factors, []

    def counted(self, points):
        counts.append(len(points) * (len(self.random_columns) == 315))
        return factors(self, points)

    monkeypatch.setattr(ExactGls, "_factors", counted)
    ours = jf.anova("y ~ b", data, **UNITS)
    assert references(ours) == [SubspaceGls] and 0 < sum(counts) < 100
    monkeypatch.setattr(shared_fit, "has_many_columns", lambda *_: False)
    whole = jf.anova("y ~ b", data, **UNITS, rng=1)
    error = np.hypot(ours.error("b"), whole.error("b"))
    assert ours.log_bf("b") == pytest.approx(whole.log_bf("b"), abs=3 * error)


@pytest.mark.parametrize("fault", ["bias", "exception"])
def test_a_subspace_that_fails_gives_way_to_exact_values(monkeypatch, data, result, fault):
    call = SubspaceGls.__call__

    def faulty(self, points):
        gls = call(self, points)
        if fault == "exception":
            raise np.linalg.LinAlgError
        return gls._replace(log_det=gls.log_det + 0.1)

    monkeypatch.setattr(SubspaceGls, "__call__", faulty)
    other = jf.anova("y ~ b", data, **UNITS)
    assert references(other) == [ExactGls]
    error = np.hypot(other.error("b"), result.error("b"))
    assert other.log_bf("b") == pytest.approx(result.log_bf("b"), abs=3 * error)


def test_a_sparse_design_is_fitted_to_exact_values():
    result = jf.anova("y ~ b", trials(105, 400, 1100), **UNITS)
    assert references(result) == [ExactGls]


def test_no_order_or_label_moves_a_digit(data, result):
    other = data.sample(frac=1, random_state=0).assign(s=lambda d: -d.s, b=lambda d: (d.b + 1) % 3)
    other = jf.anova("y ~ b", other, subject="i", random="s")
    assert other.log_bf("b") == pytest.approx(result.log_bf("b"), abs=1e-6)


def test_a_restored_result_goes_on_to_other_scales(data, result):
    family = pickle.loads(pickle.dumps(result)).family
    curve = family.log_bf_at(family.mask("b"), np.array([2.0]))
    direct = jf.anova("y ~ b", data, **UNITS, fixed_scale=2)
    error = np.hypot(curve.error[0], direct.error("b"))
    assert curve.log[0] == pytest.approx(direct.log_bf("b"), abs=3 * error)
