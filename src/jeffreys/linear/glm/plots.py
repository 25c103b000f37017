"""The fitted probability or rate against one predictor, and the odds or rate ratios."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jeffreys.content.charts import Curves, Intervals, Line, Plot, Points, first_of
from jeffreys.data.factors import Factor
from jeffreys.expressions.parser import parse
from jeffreys.expressions.tree import names_in
from jeffreys.linear.frame import ModelFrame
from jeffreys.linear.glm.averaging import ModelAverage
from jeffreys.linear.glm.design import Design
from jeffreys.numerics.arrays import FloatArray
from jeffreys.text import Message, tr

_CURVE_POINTS, _BINS, _MOST_UNBINNED = 80, 10, 30


def fitted_plot(
    design: Design, average: ModelAverage, name: str, response: Message, level: float
) -> Plot:
    """`response` says what the vertical axis shows."""
    frame, related = design.frame, _related(design.frame, name)
    rows = _along(frame, name, related)
    varies = [False, *(related >= set(term) for term in design.terms)]
    x = design.rows(rows) * np.repeat(varies, [1, *design.widths])
    x[:, 0] = 1
    low, median, high = average.response_quantiles(x, 0.5 + np.array([-level, 0, level]) / 2)
    values = {"name": name, "share": 100.0 * level}
    if name in frame.factors:
        caption = tr(
            "The fit at each level of {name}, with its {share} % credible interval. It is averaged "
            "over the models, with any other predictors at their means.",
            **values,
        )
        bounds = np.column_stack([low, median, high])
        return Plot(
            caption, Intervals(frame.factors[name].levels, bounds, x_label=response, title=name)
        )
    at = rows.numbers[name].original()
    interval = tr("{share} % credible interval", share=100.0 * level)
    elements = (
        Line(at, median, tr("median")),
        Line(at, low, interval, "dotted"),
        Line(at, high, style="dotted"),
        _observed(design, name),
    )
    caption = tr(
        "The fitted curve along {name}, averaged over the models, with any other predictors at "
        "their means. The points are the data in groups of similar {name}, without that "
        "adjustment.",
        name=name,
    )
    axis = design.likelihood.is_unbounded
    return Plot(
        caption,
        Curves(elements, response, y_axis="non-negative" if axis else "probability", x_label=name),
    )


def _related(frame: ModelFrame, name: str) -> set[str]:
    """The variables that must move with this one, as x² does with x."""

    def sources(variable: str) -> set[str]:
        return set(names_in(parse(variable))) if variable in frame.functions else {variable}

    own = sources(name)
    others = (*frame.numbers, *frame.factors) if len(own) == 1 and name in frame.numbers else ()
    return {name, *(other for other in others if sources(other) == own)}


def _along(frame: ModelFrame, name: str, related: set[str]) -> ModelFrame:
    """Rows in which a variable runs through its range. Only the `related` ones mean anything."""
    values = frame.factors[name].codes if name in frame.factors else frame.numbers[name].values
    distinct, rows = np.unique(values, return_index=True)
    if name in frame.numbers:
        grid = np.linspace(distinct[0], distinct[-1], _CURVE_POINTS)
        rows = rows[np.searchsorted(distinct, grid)]
    numbers = {key: one._replace(values=one.values[rows]) for key, one in frame.numbers.items()}
    if name in numbers and len(related) == 1:
        numbers[name] = numbers[name]._replace(values=grid)
    factors = {key: Factor(one.codes[rows], one.levels) for key, one in frame.factors.items()}
    return replace(
        frame, factors=factors, length=len(rows), observed=frame.observed[rows], numbers=numbers
    )


def _observed(design: Design, name: str) -> Points:
    """The share or rate at each value of a predictor or, with many values, in each tenth."""
    x = design.frame.numbers[name].original()
    cuts = np.unique(x)
    if len(cuts) > min(_MOST_UNBINNED, design.sizes.sum() / 3):
        cuts = np.quantile(x, np.arange(_BINS) / _BINS)
    groups = np.unique(np.searchsorted(cuts, x, "right"), return_inverse=True)[1]
    sizes, events, places = (
        np.bincount(groups, one) for one in (design.sizes, design.frame.observed, x * design.sizes)
    )
    return Points(places / sizes, events / sizes)


def ratios_plot(
    names: Sequence[str], log_bounds: FloatArray, ratio: Message, level: float, top: int
) -> Plot:
    caption = tr(
        "The log of each ratio, with its {share} % credible interval, in the models that hold its "
        "term.",
        share=100.0 * level,
    )
    label, title = Message("ln({ratio})", ratio=ratio), first_of(top, len(names))
    return Plot(caption, Intervals(names[:top], log_bounds[:top], x_label=label, title=title))
