"""Subjects and items, whose models share one interpolant."""

import pickle

import numpy as np
import pandas as pd
import pytest

import jeffreys as jf
from jeffreys.linear.factorial import evidence as evidence_module
from jeffreys.linear.factorial import interpolant
from jeffreys.linear.factorial.gls import ExactGls, GlsLikelihood
from jeffreys.linear.factorial.interpolant import GlsInterpolant
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.progress import progress_told_to

UNITS = {"subject": "s", "random": "i"}


def trials(subjects=30, items=40, rows=500, effect=0.6):
    rng = np.random.default_rng(rows)
    s, i = np.divmod(rng.choice(subjects * items, rows, replace=False), items)
    a, b, x = s % 2, i % 2, rng.normal(size=rows)
    of_subject, of_item = rng.normal(size=(2, subjects))[:, s], rng.normal(size=(2, items))[:, i]
    y = of_subject[0] + of_item[0] + (effect + of_subject[1] / 2) * b + of_item[1] / 2 * a
    y += rng.normal(size=rows)
    return pd.DataFrame({"s": s, "i": i, "a": a, "b": b, "x": x, "y": y})


def interpolated(result):
    return [integral.interpolated for integral in result.family.evidence._known.values()]


def without_interpolant(monkeypatch):
    monkeypatch.setattr(evidence_module, "is_worth_sharing", lambda *_: False)


@pytest.fixture(scope="module")
def result():
    return jf.anova("y ~ a * b", trials(), **UNITS)


@pytest.mark.parametrize("fixed", [[], ["b"], ["a", "x"], ["a", "b", "x", "a:x"]])
def test_least_squares_give_the_dense_likelihood(dense, fixed):
    data = trials(6, 7, 36)
    options = {"covariates": "x", "random_slopes": False, "rtol": 0.5}
    evidence = jf.anova("y ~ a * x + b", data, **UNITS, **options).family.evidence
    names = [":".join(term.names) for term in evidence.design.terms]
    model, random = np.isin(names, [*fixed, "s", "i"]), np.isin(names, ["s", "i"])
    arguments = evidence.reduced, model, evidence.scales.of(evidence.design.terms)
    ours = GlsLikelihood(*arguments, ExactGls(evidence.reduced, random))
    whole = dense(data, " + ".join([*fixed, "s", "i"]), ["s", "i"], ["x"])
    points = np.random.default_rng(0).normal(0, 2, (8, len(whole.terms)))
    axes = [ours.g_of_term[names.index(term.replace("covariates", "x"))] for term in whole.terms]
    assert ours.log_density(points) == pytest.approx(whole.log_density(points[:, axes]), abs=1e-8)

    def moments(likelihood):
        to_fixed = likelihood.to_columns[evidence.reduced.fixed_columns]
        locations, roots = likelihood.coefficients(points)
        return np.c_[locations @ to_fixed.T, (to_fixed @ roots @ roots.mT @ to_fixed.T)[:, 0]]

    assert moments(ours) == pytest.approx(moments(Likelihood(*arguments)), abs=1e-9)


def test_two_random_intercepts_against_a_dense_grid(dense):
    data = trials(28, 30, 110)
    result = jf.anova("y ~ b", data, **UNITS, random_slopes=False)
    assert all(interpolated(result))
    null, full = (
        dense(data, model, ["s", "i"]).log_bf(step=0.5, high=high)
        for model, high in (("s + i", 3.5), ("b + s + i", 3.5))
    )
    # Above the grid, the Bayes factor falls as 1/√g and so does the prior of ln g.
    nodes, logs = dense(data, "b + s + i", ["s", "i"]).grid(step=0.5, high=3.5)
    last = np.logaddexp.reduce(logs[nodes[:, 0] == nodes[:, 0].max()])
    full = np.logaddexp(full, last - np.log(np.expm1(0.5)))
    assert result.log_bf("b") == pytest.approx(full - null, abs=3 * result.error("b"))


@pytest.mark.parametrize(("rows", "effect"), [(500, 0.6), (500, 8), (170, 0.6)])
def test_the_interpolant_gives_the_exact_likelihoods_integral(monkeypatch, rows, effect):
    data = trials(rows=rows, effect=effect)
    ours = jf.anova("y ~ a + b", data, **UNITS, keep="a")
    assert all(interpolated(ours))
    without_interpolant(monkeypatch)
    exact = jf.anova("y ~ a + b", data, **UNITS, keep="a", rtol=0.004, rng=1)
    error = np.hypot(ours.error("b"), exact.error("b"))
    assert ours.log_bf("b") == pytest.approx(exact.log_bf("b"), abs=3 * error)


def test_exact_values_correct_a_poor_interpolant(monkeypatch, result):
    call = GlsInterpolant.__call__

    def biased(self, points):
        gls = call(self, points)
        return gls._replace(log_det=gls.log_det + 0.05 * np.tanh(points[:, 1]))

    monkeypatch.setattr(GlsInterpolant, "__call__", biased)
    monkeypatch.setattr(interpolant, "_HIGHEST_DEGREE", 3)
    poor = jf.anova("y ~ a * b", trials(), **UNITS, rtol=0.003)
    assert all(interpolated(poor))
    for model in ("b", "a * b"):
        error = np.hypot(poor.error(model), result.error(model))
        assert poor.log_bf(model) == pytest.approx(result.log_bf(model), abs=3 * error)


def test_an_interpolant_with_false_peaks_is_soon_given_up(monkeypatch):
    options = {**UNITS, "random_slopes": False, "rtol": 0.003}
    smooth = jf.anova("y ~ b", trials(), **options)
    call, sizes = GlsInterpolant.__call__, []

    def peaked(self, points):
        gls = call(self, points)
        sizes.append(len(points))
        # The peaks lie between the few points at which the fit is tried.
        peaks = 20 * (np.cos(1000 * points.sum(axis=1)) > 0.999) * (len(points) > 1000)
        return gls._replace(log_det=gls.log_det - peaks)

    monkeypatch.setattr(GlsInterpolant, "__call__", peaked)
    rough = jf.anova("y ~ b", trials(), **options)
    assert all(interpolated(smooth)) and not any(interpolated(rough))
    assert sum(sizes) < 500_000
    error = np.hypot(rough.error("b"), smooth.error("b"))
    assert rough.log_bf("b") == pytest.approx(smooth.log_bf("b"), abs=3 * error)


def test_no_order_or_label_moves_a_digit(result):
    data = trials().sample(frac=1, random_state=0).assign(s=lambda d: -d.s, b=lambda d: 1 - d.b)
    other = jf.anova("y ~ b * a", data, subject="i", random="s")
    assert other.log_bf("a * b") == pytest.approx(result.log_bf("a * b"), abs=1e-6)


def test_the_posterior_reuses_the_fit(monkeypatch, result):
    result = pickle.loads(pickle.dumps(result))
    with monkeypatch.context() as patch:
        patch.setattr(ExactGls, "__call__", None)
        patch.setattr(Likelihood, "_cholesky", None)
        ours = result.posterior["b[1]"]
        interval = ours.interval()
    without_interpolant(monkeypatch)
    exact = jf.anova("y ~ a * b", trials(), **UNITS, rtol=0.01).posterior["b[1]"]
    assert interval == pytest.approx(exact.interval(), abs=0.02 * exact.sd())


def test_robustness_interpolates_between_scales(result):
    widths = [0.07, 0.3, 0.5, 1.7]
    curve = result.family.log_bf_at(result.family.mask("a * b"), np.array(widths))
    assert curve.error.max() <= 1.01e-3
    for width, ours, error in zip(widths, *curve, strict=True):
        direct = jf.anova("y ~ a * b", trials(), **UNITS, fixed_scale=width)
        allowed = 3 * np.hypot(error, direct.error("a * b"))
        assert ours == pytest.approx(direct.log_bf("a * b"), abs=allowed)


def test_progress_is_reported_before_the_first_model_is_done():
    heard = []
    with progress_told_to(lambda _, share: heard.append(share)):
        jf.anova("y ~ b", trials(), **UNITS, rtol=0.01)
    assert heard.count(0) > 10 and heard[-1] == 1


def test_too_many_slopes_are_refused_with_what_to_leave_out():
    with pytest.raises(jf.InputError, match=r"within s .* such terms, as b, or pass random_sl"):
        jf.anova("y ~ a * b", trials(800, 3000, 30_000), **UNITS)


def test_too_many_intercepts_are_not_blamed_on_the_slopes():
    with pytest.raises(jf.InputError, match=r"The largest term is s: leave it out"):
        jf.anova("y ~ a * b", trials(1600, 3000, 30_000), **UNITS)
