"""A call is a value: it prints in three forms, and each reads back as the same call."""

import shlex

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jeffreys as jf
from jeffreys import losses, priors
from jeffreys.calls.commands import find_command
from jeffreys.calls.parsing import parse


def from_shell(call):
    words = shlex.split(call.to_shell())[1 + len(call.command.split()) :]
    return parse(find_command(call.command), words)[0]


@pytest.mark.parametrize(
    "prior",
    [
        priors.Normal(0.1, 1 / 3),
        priors.StudentT(3, 0.35, 0.1).truncate(low=0),
        priors.Mixture([priors.Point(0), priors.Cauchy(0, 1)], [0.25, 0.75]),
        priors.Discrete({0.2: 1, 0.5: 3}),
        0.3,
    ],
    ids=repr,
)
def test_a_prior_becomes_text_that_gives_the_same_digits(prior):
    call = jf.Call("ttest", t=2.5, n1=20, prior=prior, loss=losses.LinEx(2))
    expected = jf.ttest_from_stats(2.5, 20, prior=prior)
    assert from_shell(call) == call
    assert jf.run(call).log_bf10 == pytest.approx(expected.log_bf10, rel=1e-14)


def test_priors_by_name_and_every_option_stay_in_the_call():
    prior = {"mean": priors.Normal(0, 10), "variance": priors.InverseGamma(1, 1)}
    call = jf.Call(
        "estimate", family="normal", x=[1, 2, 4], prior=prior, method="monte-carlo", rng=7
    )
    names = {}
    exec(call.to_python(), names)
    assert "rng=7" in names["result"].background().code.source
    assert names["result"].mean() == jf.run(from_shell(call)).mean()


names = (
    st.text(st.characters(exclude_categories=("Cc", "Cs", "Zl", "Zp")), min_size=1)
    .map(str.strip)
    .filter(bool)
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    value=names,
    levels=st.lists(names, min_size=1, max_size=3),
    mu=st.floats(allow_nan=False, allow_infinity=False),
    null=st.lists(st.floats(allow_nan=False), min_size=1, max_size=2),
)
def test_any_name_and_number_survives_the_shell(value, levels, mu, null):
    call = jf.Call("ttest", file="a b.csv", value=value, levels=levels, mu=mu, null=null)
    assert from_shell(call) == call
    assert jf.Call.from_dict(call.to_dict()) == call
    assert eval(repr(call), {"jf": jf, "np": np}) == call


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("ttets", {}, "Did you mean 'ttest'"),
        ("design regression", {}, "name one of these"),
        ("ttest", {"t": 2, "n1": 9, "alternatve": "less"}, "Did you mean 'alternative'"),
        ("ttest", {"t": "2", "n1": 9}, "t: '2' is not a number"),
        ("ttest", {"t": 2, "n1": 9, "mu": 1}, "mu cannot be used without a file"),
        ("ttest", {"t": 2, "n1": 9, "loss": lambda action, delta: 0}, "cannot be written as text"),
        ("ttest", {"t": 2, "n1": 9, "prior": priors.Custom(lambda x: -x * x)}, "as text"),
        ("ttest", {"t": 2, "n1": 9, "hdi": "yes"}, "True or False"),
        ("proportion", {"successes": 2, "trials": 9, "p0": 1}, "p0 must be strictly between"),
    ],
)
def test_a_call_is_checked_as_it_is_made(command, options, message):
    with pytest.raises(jf.InputError, match=message):
        jf.Call(command, **options)


def test_a_flag_from_numpy_means_what_it_says():
    plain = jf.Call("ttest", t=2, n1=20)
    assert jf.Call("ttest", t=2, n1=20, hdi=np.False_) == plain
    assert jf.Call("ttest", t=2, n1=20, hdi=np.True_).to_shell().endswith("--hdi")


@pytest.mark.parametrize("levels", [{"VC", "OJ"}, {"supp": ["VC", "OJ"]}])
def test_levels_without_an_order_are_refused(levels):
    with pytest.raises(jf.InputError, match="not a list"):
        jf.Call("ttest", file="a.csv", value="len", group="supp", levels=levels)


def test_a_number_as_a_label_is_spelt_as_in_a_column():
    assert jf.Call("proportion", file="a.csv", value="am", success=1.0).options["success"] == "1"


def test_only_a_dict_is_read_as_a_call():
    with pytest.raises(jf.InputError, match="takes a dict"):
        jf.Call.from_dict(["ttest"])
