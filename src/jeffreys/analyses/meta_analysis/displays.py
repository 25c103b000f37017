"""The tables and the plots of a meta-analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from jeffreys.analyses.meta_analysis.ensemble import VARIANTS
from jeffreys.analyses.meta_analysis.estimates import P_INTERVALS, Estimates
from jeffreys.analyses.meta_analysis.measures import MEASURES
from jeffreys.content.charts import Curves, Intervals, Line, Plot, Points, Rule
from jeffreys.content.intervals import central_probabilities, forest
from jeffreys.content.table import Table
from jeffreys.distributions import Distribution
from jeffreys.numerics.arrays import FloatArray, floats
from jeffreys.text import Message, join, tr

SYMBOLS = {"mu": Message("μ"), "tau": Message("τ"), "rho": Message("ρ")}
_NEW_STUDY = tr("new study")
_WEIGHTS = tr(
    "The weights ω are the relative probabilities of publication, by the one-sided p-value.",
)
_SAMPLED = tr(
    "Some values come from posterior draws, and are accurate to about two digits.",
)
_P_LABELS = [Message("{low:g} < p ≤ {high:g}", low=low, high=high) for low, high in P_INTERVALS]
_CENTRAL = central_probabilities(0.95)


def _summary(draws: FloatArray) -> FloatArray:
    """The mean and the quantiles of `_CENTRAL`, with a row for each column of draws."""
    return np.column_stack([draws.mean(axis=0), np.quantile(draws, _CENTRAL, axis=0).T])


def _around_mean(draws: FloatArray, level: float) -> FloatArray:
    """Bounds for a plot. The mean is their centre, since the median often lies on a point mass."""
    low, high = np.quantile(draws, central_probabilities(level)[::2], axis=0)
    return np.column_stack([low, draws.mean(axis=0), high])


def _table(
    title: Message, rows: Sequence[tuple[object, FloatArray]], notes: list[Message]
) -> Table:
    """Each row has what `_summary` gives. A mean that does not exist is left blank."""
    header = ("", tr("mean"), tr("median"), tr("2.5 %"), tr("97.5 %"))
    cells = [
        (name, "" if np.isnan(values[0]) else float(values[0]), *values[[2, 1, 3]].tolist())
        for name, values in rows
    ]
    return Table(title, header, cells, join([*notes, _SAMPLED], " "))


def estimates_table(estimates: Estimates, notes: list[Message]) -> Table:
    found = {name: estimates.summary(name, _CENTRAL) for name in estimates.names}
    rows: list[tuple[object, FloatArray]] = [(SYMBOLS.get(k, k), v) for k, v in found.items()]
    shares = estimates.i_squared(estimates.draws.parameters["tau"])
    rows.insert(2, (Message("I²"), np.append(shares.mean(), estimates.i_squared(found["tau"][1:]))))
    # The mean of 2 sinh(θ / 2) does not exist under the long tail of τ.
    mean = np.nan if estimates.ensemble.stabilised else found["mu"][0]
    rows.append((_NEW_STUDY, np.append(mean, estimates.new_study(_CENTRAL))))
    said = [
        tr("These estimates are averaged over the models."),
        tr(
            "The last row is the prediction of the true effect in a new study.",
        ),
    ]
    if estimates.ensemble.sample.moderators:
        said.append(
            tr(
                "That and μ hold at average moderators. A slope is for one standard deviation, and "
                "a level's value is its distance from μ.",
            )
        )
    if estimates.ensemble.stabilised:
        said.append(tr("The prediction is of d. The parameters are those of 2 asinh(d / 2)."))
    return _table(tr("Pooled estimates"), rows, [*said, *notes])


def bias_table(estimates: Estimates) -> Table:
    names = [Message("ω, {p}", p=p) for p in _P_LABELS]
    names += [Message("b, {name}", name=one.name) for one in VARIANTS if one.power]
    values = _summary(np.hstack([estimates.draws.omega, estimates.draws.small_studies]))
    notes = [tr("These estimates are averaged over the models."), _WEIGHTS]
    if estimates.ensemble.settings.sign < 0:
        notes.append(tr("Here p is small for negative effects, and b lowers the estimates."))
    return _table(tr("Publication bias"), list(zip(names, values, strict=True))[1:], notes)


def fields(estimates: Estimates) -> dict[str, object]:
    def described(values: FloatArray) -> dict[str, float]:
        return dict(zip(("mean", "low", "median", "high"), values.tolist(), strict=True))

    ensemble, tau = estimates.ensemble, estimates.summary("tau", _CENTRAL)
    studies = zip(ensemble.sample.studies.labels, _summary(estimates.true_effects), strict=True)
    shares = estimates.i_squared(estimates.draws.parameters["tau"])
    found: dict[str, object] = {
        "prediction_interval": tuple(estimates.new_study(_CENTRAL[::2]).tolist()),
        "i_squared": described(np.append(shares.mean(), estimates.i_squared(tau[1:]))),
        "study_effects": [{"study": name} | described(row) for name, row in studies],
    }
    if ensemble.settings.bias:
        weights = zip(P_INTERVALS, _summary(estimates.draws.omega), strict=True)
        found["direction"] = ensemble.settings.direction or "positive"
        found["selection_weights"] = [
            {"p_from": low, "p_to": high} | described(row) for (low, high), row in weights
        ]
    return found


def _axis_label(estimates: Estimates) -> Message:
    units = estimates.ensemble.settings.units
    return tr("effect") if units is MEASURES[None] else units.label


def forest_plot(estimates: Estimates, pooled: Mapping[Message, Distribution], level: float) -> Plot:
    ensemble = estimates.ensemble
    chart = forest(ensemble.sample.studies, pooled, level)
    studies, diamonds = np.split(chart.bounds, [len(chart.weights)])
    low, high = estimates.new_study(central_probabilities(level)[::2])
    centre = ensemble.as_given(floats(estimates.draws.parameters["mu"].mean()))
    chart = replace(
        chart,
        names=[*chart.names, _NEW_STUDY],
        bounds=np.vstack([studies, ensemble.as_given(diamonds), [low, centre, high]]),
        shrunk=_around_mean(estimates.true_effects[:, : len(studies)], level),
        x_label=tr("{measure}, with {p} % interval", measure=_axis_label(estimates), p=100 * level),
    )
    caption = tr(
        "Each study with its confidence interval, and in grey its shrunk estimate with its "
        "credible interval. The diamonds are the posterior median and credible interval of the "
        "mean effect, given that there is one. The last row is the prediction interval. It and the "
        "shrunk estimates are averaged over all the models.",
    )
    return Plot(caption, chart)


def funnel_plot(estimates: Estimates, *, level: float = 0.95) -> Plot:
    studies, mean = estimates.ensemble.sample.studies, estimates.mean_effect
    errors = 1.05 * studies.standard_errors.max() * np.array([1, 0, 1])
    sides = errors * [-1, 0, 1]
    reach = special.ndtri(central_probabilities(level)[-1])
    chart = Curves(
        [
            Rule(mean, tr("mean effect"), "thin", vertical=True),
            Line(mean + reach * sides, errors, tr("{p} % of estimates", p=100 * level), "dashed"),
            Line(special.ndtri(0.975) * sides, errors, Message("p = {p:g}", p=0.05), "dotted"),
            Points(studies.effects, studies.standard_errors),
        ],
        y_label=tr("standard error"),
        x_label=_axis_label(estimates),
        y_axis="downward",
    )
    caption = tr(
        "The funnel plot. Without heterogeneity or bias, the estimates would scatter evenly "
        "between the dashed lines, around the posterior mean of μ. Studies outside the dotted "
        "lines are significant in a two-sided test.",
    )
    return Plot(caption, chart)


def weights_plot(estimates: Estimates, *, level: float = 0.95) -> Plot:
    bounds = _around_mean(estimates.draws.omega, level)
    label = tr("mean weight ω, with {p} % interval", p=100 * level)
    caption = join([_WEIGHTS, tr("These estimates are averaged over the models.")], " ")
    return Plot(caption, Intervals(_P_LABELS[1:], bounds[1:], x_label=label))
