import math

import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import special, stats

import jeffreys as jf
from jeffreys.posteriors.export import arviz_object

PAIR = np.array([[0, 1], [1, 0]])
TRANSFORMS = pm.distributions.transforms


def standard(size):
    return pm.Normal.dist(size=size)


@pytest.fixture(autouse=True)
def without_a_compiler():
    """Compiling these small models would take far longer than running them."""
    with pytensor.config.change_flags(cxx="", mode="FAST_COMPILE"):
        yield


def assert_near(evidence, truth, largest_error=0.06):
    assert evidence.log_evidence_error < largest_error
    assert abs(evidence.log_evidence - truth) < 3.5 * evidence.log_evidence_error


def test_a_model_with_log_logit_and_simplex_transforms():
    with pm.Model() as model:
        rate, p = pm.Gamma("rate", 2, 1), pm.Beta("p", 1, 1)
        shares = pm.Dirichlet("shares", np.ones(3))
        pm.Deterministic("odds", p / (1 - p))
        pm.Poisson("count", rate, observed=4)
        pm.Binomial("hits", 10, p, observed=3)
        pm.Multinomial("votes", 12, shares, observed=[6, 4, 2])
    random, size = np.random.default_rng(0), (2, 400)
    exact = {
        "rate": random.gamma(6, 1 / 2, size),
        "p": random.beta(4, 8, size),
        "shares": random.dirichlet([7, 5, 3], size),
    }
    truth = stats.nbinom.logpmf(4, 2, 0.5) - math.log(11) - math.log(special.comb(14, 2))
    assert_near(jf.evidence_from_pymc(model, arviz_object(posterior=exact)), truth, 0.02)


def test_a_sampled_model_whose_bound_is_another_variable():
    with pm.Model() as model:
        upper = pm.Gamma("upper", 2, 1)
        rate = pm.Uniform("rate", 0, upper)  # On its own, Exponential(1).
        pm.Poisson("count", rate, observed=2)
        idata = pm.sample(
            400,
            tune=100,
            chains=1,
            step=pm.Slice(),
            random_seed=1,
            progressbar=False,
            compute_convergence_checks=False,
        )
    assert_near(jf.evidence_from_pymc(model, idata), math.log(1 / 8))


def test_without_data_the_evidence_is_one_under_ordered_and_circular_transforms():
    with pm.Model() as model:
        pm.Normal("cuts", shape=3, transform=pm.distributions.transforms.ordered)
        pm.VonMises("angle", 3, 0.5)
    random = np.random.default_rng(0)
    draws = {
        "cuts": np.sort(random.standard_normal((2, 400, 3))),
        "angle": random.vonmises(3, 0.5, (2, 400)),
    }
    assert_near(jf.evidence_from_pymc(model, draws), 0)


def test_a_narrower_interval_than_the_priors_own_is_normalised_again():
    with pm.Model() as model:
        pm.Uniform("x", 0, 20, default_transform=TRANSFORMS.Interval(0, 2))
    draws = {"x": np.random.default_rng(0).uniform(0, 2, (2, 400))}
    assert_near(jf.evidence_from_pymc(model, draws), 0)


@pytest.mark.filterwarnings("ignore:Scan return signature")
def test_composed_priors_have_mass_one_and_a_potential_counts_as_likelihood():
    with pm.Model() as model:
        pm.LogitNormal("share")
        pm.Truncated("cut", pm.Laplace.dist(0, 1), -1, 2)
        pm.NormalMixture("mixed", [0.3, 0.7], [0, 1], [1, 2])
        pm.GaussianRandomWalk("walk", init_dist=pm.Normal.dist(), steps=1)
        pm.ZeroSumNormal("effects", shape=3)
        pm.Censored("seen", pm.Normal.dist(), 0, None, observed=0.0)
        pm.HurdlePoisson("count", 0.5, 2, observed=0)
        pm.Potential("extra", pm.math.constant(3.0))
    drawn = pm.draw(model.free_RVs, 600, random_seed=0)
    draws = {v.name: values[None] for v, values in zip(model.free_RVs, drawn, strict=True)}
    assert_near(jf.evidence_from_pymc(model, draws), 3 + math.log(1 / 4))


def test_an_lkj_prior_has_mass_one():
    with pm.Model() as model:
        pm.LKJCorr("r", n=3, eta=2)
    draws = pm.draw(model["r"], 600, random_seed=0)
    assert_near(jf.evidence_from_pymc(model, {"r": draws[None]}), 0)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: pm.Flat("x"), "improper"),
        (lambda: pm.Poisson("x", 3), "discrete"),
        (lambda: pm.Normal("y"), "no draws of 'y'"),
        (lambda: pm.Normal("x", shape=2), "draws of this model"),
        (lambda: None, "free variables"),
        (lambda: pm.GaussianRandomWalk("x", init_dist=pm.Flat.dist(), steps=2), "improper"),
        (lambda: pm.ICAR("x", W=PAIR), "improper"),
        (lambda: pm.CAR("x", np.zeros(2), PAIR, 0.5, 1), "'x' .CAR. is not known"),
        (lambda: pm.CAR("y", np.zeros(2), PAIR, 0.5, pm.HalfNormal("x"), observed=[0, 1]), "CAR"),
        (lambda: pm.CustomDist("x", logp=lambda value: -(value**2)), "not known"),
        (lambda: pm.CustomDist("x", dist=standard, logp=lambda value: -(value**2)), "not known"),
        (lambda: pm.CustomDist("x", dist=lambda size: standard(size).clip(0, 1)), "not known"),
        (lambda: pm.Mixture("x", [0.5, 0.5], [pm.Normal.dist(), pm.Flat.dist()]), "improper"),
        (lambda: pm.Censored("x", pm.Normal.dist(), 0, 1), "not known"),
        (lambda: pm.Normal("y", pm.Normal("x"), observed=[1.0], total_size=9), "not known"),
        (lambda: pm.Normal("x", shape=3, transform=TRANSFORMS.simplex), "transform of 'x'"),
        (lambda: pm.Normal("x", transform=TRANSFORMS.circular), "transform of 'x'"),
        (lambda: pm.Dirichlet("x", np.ones(3), default_transform=None), "transform of 'x'"),
        (lambda: pm.LKJCholeskyCov("x", n=2, eta=1, sd_dist=pm.Normal.dist()), "all positive"),
    ],
)
def test_models_without_an_evidence_are_refused(build, message):
    with pm.Model() as model:
        build()
    with pytest.raises(jf.InputError, match=message):
        jf.evidence_from_pymc(model, {"x": np.random.default_rng(0).normal(size=(2, 200))})


def test_of_an_arviz_object_only_the_named_variables_count():
    x = np.random.default_rng(0).normal(size=(2, 300))
    idata = arviz_object(posterior={"x": x, "twice": 2 * x})
    found = jf.evidence_from_draws(idata, lambda x, sd=1: -((x / sd) ** 2) / 2)
    assert_near(found, math.log(math.tau) / 2)
    with pytest.raises(jf.InputError, match="with a posterior"):
        jf.evidence_from_draws(arviz_object(prior={"x": x}), lambda x: -(x**2) / 2)
