import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from scipy import stats

import jeffreys as jf
from jeffreys import likelihoods, priors
from jeffreys.workflows.by_group import each_group

URN, POLL = likelihoods.Binomial(1, 6), likelihoods.Binomial(57, 100)
NOISE = np.random.default_rng(5).normal(size=(4, 300))


def teeth():
    return pd.read_csv("examples/toothgrowth.csv")


def anova():
    return jf.anova("len ~ supp * dose", teeth())


RESULTS = {
    "discrete": lambda: jf.posterior(
        likelihoods.Hypergeometric(1, 6, 20), priors.Discrete(dict.fromkeys(range(21), 1))
    ),
    "spike": lambda: jf.posterior(POLL, priors.Mixture([0.5, priors.Beta(1, 1)], [1, 1])),
    "improper": lambda: jf.posterior(likelihoods.Poisson([3, 5]), priors.Flat()),
    "pole": lambda: jf.posterior(likelihoods.Binomial(0, 6), priors.Jeffreys()),
    "batch": lambda: jf.posterior(likelihoods.Binomial(np.arange(50), 50), priors.Beta(1, 1)),
    "joint": lambda: jf.posterior(
        likelihoods.Normal([1, 2, 4]), priors.NormalInverseGamma(0, 1, 2, 2)
    ),
    "impossible": lambda: jf.bayes_factor(URN, h1=priors.Beta(1, 1), h0=0),
    "overflow": lambda: jf.ttest_from_stats(1e4, 10**9),
    "many tests": lambda: jf.ttest_from_stats(2 * NOISE, 40),
    "table": lambda: jf.contingency([[10, 5, 3], [4, 9, 12]]),
    "matrix": lambda: jf.correlation_matrix(pd.read_csv("examples/attitude.csv")),
    "anova": anova,
    "post hoc": lambda: anova().post_hoc("supp:dose"),
    "regression": lambda: jf.regression("mpg ~ wt + hp", pd.read_csv("examples/mtcars.csv")),
    "meta": lambda: jf.meta_analysis([0.2, 0.5, 0.4], [0.1, 0.2, 0.15]),
    "named models": lambda: jf.compare(
        {f"{a}": jf.posterior(URN, priors.Beta(a, 2)) for a in (1, 9)}
    ),
    "groups": lambda: each_group(jf.ttest, teeth(), by="dose", value="len", group="supp"),
    "sequential": lambda: jf.sequential(jf.ttest, NOISE[0] + 0.3),
    "design": lambda: jf.design(jf.ttest, effect=0.5, n=80),
    "risk": lambda: jf.risk(URN, priors.Beta(1, 1)),
    "shrinkage": lambda: jf.empirical_bayes(likelihoods.Binomial([1, 9, 4, 17], 20)),
    "evidence": lambda: jf.evidence_from_draws({"a": NOISE}, lambda a: -a * a / 2, vectorized=True),
}


def line(ax, start):
    (found,) = [each for each in ax.lines if each.get_label().startswith(start)]
    return found


def words(ax):
    ax.figure.draw_without_rendering()
    return [text for text in ax.figure.findobj(Text) if text.get_visible() and text.get_text()]


@pytest.mark.parametrize("name", RESULTS)
def test_every_result_has_a_plot_and_a_report(name, tmp_path):
    result, settings = RESULTS[name](), dict(matplotlib.rcParams)
    _, ax = pyplot.subplots()
    assert result.plot(ax, language="de") is ax
    assert ax.has_data()
    assert ax.get_xlabel()
    result.report(tmp_path / "page.html", "de")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<svg" in page
    assert "Nicht verfügbar" not in page
    assert dict(matplotlib.rcParams) == settings


def test_the_urn_has_its_two_curves_and_three_estimates():
    ax = jf.posterior(URN, priors.Beta(1, 1)).plot()
    prior, posterior = line(ax, "prior"), line(ax, "posterior")
    assert (prior.get_linestyle(), posterior.get_linestyle()) == ("--", "-")
    assert prior.get_ydata() == pytest.approx(1)
    assert posterior.get_ydata() == pytest.approx(stats.beta.pdf(posterior.get_xdata(), 2, 6))
    marked = [line(ax, name).get_xdata()[0] for name in ("mean", "median", "mode")]
    assert marked == pytest.approx([1 / 4, stats.beta.median(2, 6), 1 / 6])


def test_the_poll_shows_the_priors_and_what_they_predicted():
    above = jf.bayes_factor(POLL, h1=priors.Beta(60, 40), h0=0.5).plot()
    below = above.figure.axes[1]
    p, density = line(above, "H1").get_data()
    assert density == pytest.approx(stats.beta.pdf(p, 60, 40))
    assert set(line(above, "H0").get_xdata()) == {0.5}
    for side, law in (("H1", stats.betabinom(100, 60, 40)), ("H0", stats.binom(100, 0.5))):
        k, chance = line(below, side).get_data()
        assert chance == pytest.approx(law.pmf(k))
    assert line(below, "observed").get_xdata()[0] == 57


def test_a_spike_and_its_density_stand_as_high_as_their_probabilities():
    post = RESULTS["spike"]()
    ax = post.plot()
    (spike,) = [each for each in ax.lines if each.get_marker() == "o" and each.get_ls() == "-"]
    chance = post.probability(0.5, 0.5)
    heights = np.nanmax(spike.get_ydata()) / line(ax, "posterior").get_ydata().max()
    assert heights == pytest.approx(chance / (1 - chance))


def test_a_narrow_posterior_fills_the_plot():
    ax = jf.posterior(likelihoods.Binomial(3 * 10**8, 10**9), priors.Beta(1, 1)).plot()
    assert 4 < np.ptp(ax.get_xlim()) / np.sqrt(0.21e-9) < 20


def test_a_test_names_its_direction(two_groups):
    result = two_groups()
    ax = result.plot()
    assert "a − zz" in ax.get_xlabel()
    assert line(ax, "median").get_xdata()[0] == pytest.approx(result.posterior.median())


def test_a_thinned_sequence_keeps_its_extremes():
    result = jf.sequential(jf.ttest, np.random.default_rng(0).normal(size=20_000))
    drawn = result.plot().lines[0].get_ydata()
    assert len(drawn) < 1500
    assert (drawn.min(), drawn.max()) == (result.log_bf10.min(), result.log_bf10.max())


def test_inclusion_bars_belong_to_their_terms():
    result = anova()
    ax = result.plot()
    terms = [label.get_text() for label in ax.get_yticklabels()]
    assert [bar.get_width() for bar in ax.patches] == [*map(result.inclusion_probability, terms)]


@pytest.mark.parametrize("kind", ["posterior", "data", "robustness"])
def test_german_plots_have_no_decimal_point(kind):
    texts = [t.get_text() for t in words(jf.ttest(NOISE[0] / 50).plot(kind=kind, language="de"))]
    assert any("0," in text for text in texts)
    assert not any("." in text for text in texts)


@pytest.mark.parametrize("kind", ["posterior", "data"])
def test_names_are_drawn_as_typed(two_groups, awkward_name, kind):
    texts = words(two_groups(awkward_name, awkward_name).plot(kind=kind))
    named = [text for text in texts if awkward_name in text.get_text()]
    assert named
    assert not any(text.get_parse_math() for text in named)


def test_panels_stay_within_the_axes_they_were_given():
    figure, (left, right) = pyplot.subplots(1, 2)
    space, other = left.get_position(), right.get_position().extents
    jf.bayes_factor(POLL, h1=0.6, h0=0.5).plot(left)
    panels = [ax.get_position() for ax in figure.axes if ax is not right]
    assert space.union(panels).extents == pytest.approx(space.extents)
    assert right.get_position().extents == pytest.approx(other)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kind": "pie"}, "'posterior', 'robustness', 'data'"),
        ({"colour": "red"}, "level"),
        ({"level": 95}, "between 0 and 1"),
        ({"language": "fr"}, "language"),
        ({"ax": "plot.png"}, "Axes"),
    ],
)
def test_bad_options_are_named_and_leave_no_figure(two_groups, options, cause):
    with pytest.raises(jf.InputError, match=cause):
        two_groups().plot(**options)
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a.svg", b"<?xml")]
)
def test_a_saved_plot_repeats_its_bytes(tmp_path, name, start):
    urn, path = jf.posterior(URN, priors.Beta(1, 1)), tmp_path / name
    urn.save_plot(path)
    first = path.read_bytes()
    urn.save_plot(path)
    assert first.startswith(start)
    assert path.read_bytes() == first
    assert not pyplot.get_fignums()


def test_an_unknown_format_writes_nothing(tmp_path, two_groups):
    with pytest.raises(jf.InputError, match="png"):
        two_groups().save_plot(tmp_path / "data.csv")
    assert not list(tmp_path.iterdir())


def test_a_forest_has_each_interval_and_the_pooled_effect():
    effects, errors = np.array([0.2, 0.5, 0.4]), np.array([0.1, 0.2, 0.15])
    ax = jf.meta_analysis(effects, errors, prior=priors.Normal(0, 1)).plot(level=0.9)
    ends = np.array(ax.collections[0].get_segments())[:, :, 0]
    assert pytest.approx(np.array(stats.norm.interval(0.9, effects, errors))) == ends.T
    precision = 1 + np.sum(errors**-2)
    fixed = stats.norm(np.sum(effects / errors**2) / precision, precision**-0.5)
    assert ax.patches[0].get_xy()[:3, 0] == pytest.approx(fixed.ppf([0.05, 0.5, 0.95]))


def test_a_forest_writes_every_row_to_the_same_decimals():
    ax = jf.meta_analysis([0.2, 0.5, 0.4], [0.1, 0.2, 0.15]).plot()
    written = [text.get_text() for text in ax.texts]
    assert written[:2] == ["0.20 [0.00, 0.40]", "0.50 [0.11, 0.89]"]
    assert {len(text.replace("-", "")) for text in written} == {17}


def test_a_long_name_is_not_split(two_groups):
    name = "reaction_time_in_the_second_block"
    assert two_groups(first=name).plot(kind="data").get_yticklabels()[0].get_text() == name
