"""A dict of priors as a density on R^d, and the calls of the user's function."""

import math
import multiprocessing
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor

import distributed
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import jeffreys as jf
from jeffreys import likelihoods, priors
from jeffreys.inference.bijectors import from_free, to_free
from jeffreys.inference.model import Model
from jeffreys.inference.modes import find_modes, polish

NORMAL = priors.Normal(0, 1)
THREE = dict.fromkeys("abc", NORMAL)
X = np.linspace(-1, 1, 7)


def vectorized(function):
    return likelihoods.Custom(function, vectorized=True)


def bowl(a, b, c):
    return -((a - 1) ** 2) - (b - a) ** 2 - c**2


@settings(derandomize=True, deadline=None)
@given(
    u=st.floats(-4, 4),
    low=st.sampled_from([-np.inf, -3.0, 0.0]),
    high=st.sampled_from([np.inf, 0.5, 70.0]),
)
def test_unbounding_has_its_inverse_and_its_slope(u, low, high):
    x, log_slope = from_free(u + np.array([-1e-4, 0, 1e-4]), low, high)
    assert low < x[1] < high
    assert to_free(x, low, high)[1] == pytest.approx(u, abs=1e-8)
    assert abs(x[2] - x[0]) / 2e-4 == pytest.approx(np.exp(log_slope[1]), rel=1e-5)


@pytest.mark.parametrize(
    ("child", "layout"),
    [
        (lambda m, s: priors.Normal(m, s).repeat(7), "last"),
        (lambda m, s: priors.Normal(m + 0 * X, s), "first"),
        (lambda m, s: priors.Normal(float(m), math.exp(math.log(s))).repeat(7), "rows"),
    ],
)
def test_a_hierarchy_has_the_same_density_however_it_is_batched(child, layout):
    model = Model(lambda t: -np.sum((t - X) ** 2), {"m": NORMAL, "s": stats.gamma(2), "t": child})
    assert model.block("t").layout == layout
    u = np.random.default_rng(0).normal(size=(7, 9))
    m, s, z = u[:, :1], np.exp(u[:, 1:2]), u[:, 2:]
    prior = stats.norm.logpdf(u[:, 0]) + stats.gamma.logpdf(s[:, 0], 2) + u[:, 1]
    expected = prior + np.sum(stats.norm.logpdf(z) - (m + s * z - X) ** 2, axis=1)
    assert model.log_density(u) == pytest.approx(expected)
    assert model.free(model.values(u)) == pytest.approx(u)


def test_a_function_that_mixes_up_a_batch_is_called_point_by_point():
    declared = {"v": NORMAL.repeat(3), "t": lambda v: priors.Normal(np.sum(v), 1)}
    values = Model(lambda t: 0.0, declared).values(np.array([[1.0, 2, 3, 0], [0, 0, 1, 0]]))
    assert values["t"] == pytest.approx([6, 1])


def test_dirichlet_coordinates_carry_the_whole_mass():
    model = Model(vectorized(lambda p: 0 * p[:, 0]), {"p": priors.Dirichlet([2, 3, 1.5])})
    axis = np.arange(-20, 20, 0.25)
    u = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    weights = np.exp(model.log_density(u)) / 16
    assert weights @ model.values(u)["p"] == pytest.approx(np.array([2, 3, 1.5]) / 6.5)


def test_the_mode_and_its_curvature_are_those_of_the_closed_form():
    model = Model(vectorized(bowl), THREE)
    (rough,) = find_modes(model, np.random.default_rng(0)).modes
    peak = polish(model.log_density, rough)
    covariance = np.linalg.inv([[5, -2, 0], [-2, 3, 0], [0, 0, 3]])
    assert peak.covariance == pytest.approx(covariance, abs=1e-6)
    assert peak.point == pytest.approx(covariance @ [2, 0, 0], abs=1e-7)


def test_calls_are_counted():
    seen = []
    post = jf.posterior(vectorized(lambda a, b, c: seen.append(len(a)) or bowl(a, b, c)), THREE)
    # One more call records a value, by which `update` knows that the function has not changed.
    assert post.diagnostics["likelihood_calls"] + 1 == sum(seen)


def test_a_function_may_write_to_its_arguments():
    def careless(a, b, c):
        value = bowl(a, b, c)
        a += 5
        return value

    same = (jf.posterior(vectorized(f), THREE).log_evidence for f in (careless, bowl))
    assert len(set(same)) == 1


@pytest.mark.parametrize(
    ("likelihood", "prior", "message"),
    [
        (lambda a, b, c: np.log(a), THREE, r"is NaN at a=-0\.\d+, b="),
        (lambda a, b, c: math.log(a), THREE, r"raised ValueError.* at a=-0\.\d+"),
        (lambda a, b, c: np.inf, THREE, r"is \+inf at a="),
        (lambda a, b, c: X * a, THREE, r"one number.*shape \(7,\).* at a="),
        (lambda a, b, c: None, THREE, "real numbers, but returned None"),
        (vectorized(lambda a, b, c: np.sum(a)), THREE, r"shape \(512,\).*returned shape \(\)"),
        (vectorized(lambda a, b, c: X - a), THREE, "leading batch axis"),
        (lambda a, b, c: -np.inf, THREE, "no mass under the prior.*such as a="),
        (lambda a, b, d: 0.0, THREE, r"takes \['d'\], but the parameters are"),
        (lambda a, b: 0.0, THREE, r"takes \['a', 'b'\].*priors for \['a', 'b', 'c'\]"),
        (lambda t: 0.0, {"t": lambda s: NORMAL, "s": NORMAL}, "Put each parameter after"),
        (
            lambda t: 0.0,
            {"s": priors.Normal(2.5, 1), "t": lambda s: priors.Normal(0, s).repeat(2)},
            r"prior of 't' fails at s=-",
        ),
        (lambda t: 0.0, {"t": NORMAL.repeat(10**9)}, "the limit is 1,000"),
        (lambda t: 0.0, {"m": NORMAL, "t": lambda m: NORMAL.repeat(10**9)}, "the limit is"),
        (bowl, dict.fromkeys("abc", 1.0), "nothing to draw"),
    ],
)
def test_a_faulty_model_shows_the_offending_values(likelihood, prior, message):
    with pytest.raises(jf.InputError, match=message):
        jf.posterior(likelihood, prior)


@pytest.mark.parametrize(
    ("start", "message"),
    [({"z": 1}, "start must be a dict"), ({"a": [1, 2]}, "has shape"), ({"c": -1}, "outside")],
)
def test_a_faulty_start_is_refused(start, message):
    with pytest.raises(jf.InputError, match=message):
        jf.posterior(bowl, THREE | {"c": priors.Exponential(1)}, start=start)


def test_nan_is_forgiven_only_where_no_mass_can_be():
    spoilt = vectorized(lambda a, b, c: np.where(abs(a) > 15, np.nan, bowl(a, b, c)))
    clean = jf.posterior(vectorized(bowl), THREE).log_evidence
    assert jf.posterior(spoilt, THREE).log_evidence == pytest.approx(clean, abs=1e-9)


def digits(likelihood, executor):
    post = jf.posterior(likelihood, THREE, executor=executor)
    return post.log_evidence, post.log_evidence_error, post.mean(), post.mode()


@pytest.mark.parametrize("likelihood", [bowl, vectorized(bowl)])
def test_threads_give_the_digits_of_a_serial_run(likelihood):
    with ThreadPoolExecutor(3) as pool:
        assert digits(likelihood, pool) == digits(likelihood, None)


def test_processes_give_the_digits_of_a_serial_run_or_say_what_cannot_travel():
    normal, prior = likelihoods.Normal(X), {"mean": NORMAL, "variance": priors.Gamma(2, 1)}
    serial = jf.posterior(normal, prior, method="monte-carlo")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        spread = jf.posterior(normal, prior, method="monte-carlo", executor=pool)
        with pytest.raises(jf.InputError, match="top level of a module"):
            jf.posterior(lambda a, b, c: 0.0, THREE, executor=pool)
    assert (spread.log_evidence, spread.mean()) == (serial.log_evidence, serial.mean())


def test_dask_gives_the_digits_of_a_serial_run():
    likelihood = vectorized(lambda a, b, c: -((a - 1) ** 2) - (b - a) ** 2 - c**2)
    with (
        distributed.LocalCluster(
            n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        for executor in (client, client.get_executor()):
            assert digits(likelihood, executor) == digits(likelihood, None)


def test_ctrl_c_leaves_no_work_in_the_queue():
    class Waiting(Future):
        def result(self):
            raise KeyboardInterrupt

    class Queue(list):
        def submit(self, *_):
            self.append(Waiting())
            return self[-1]

    queue = Queue()
    with pytest.raises(KeyboardInterrupt):
        jf.posterior(bowl, THREE, executor=queue)
    assert len(queue) > 1
    assert all(future.cancelled() for future in queue)
