"""The observed data in a table, and in a plot."""

import math
from collections.abc import Iterable
from functools import partial

import numpy as np
from scipy import special

from jeffreys.content.charts import Plot, PlotMaker
from jeffreys.content.interaction import InteractionPlot
from jeffreys.content.intervals import central_probabilities, forest
from jeffreys.content.observed import CellSamples, Counts, Observed, Samples, Scatter, Studies
from jeffreys.content.table import Table
from jeffreys.numerics.arrays import FloatArray
from jeffreys.text import Digits, Message, join, tr

_MOST_ROWS, _MOST_COLUMNS = 60, 12
_MOST_POINTS = 60
_SUBJECT_MEANS = tr("Each value is one subject's mean, and n counts subjects.")


def data_plot(observed: Observed) -> PlotMaker:
    match observed:
        case Studies():
            return lambda *, level=0.95: Plot(tr("The studies."), forest(observed, {}, level))
        case CellSamples():
            return partial(_interaction_plot, observed)
        case Samples():
            caption = tr(
                "The data. Each box spans the middle half; its bar is the median, and the diamond "
                "is the mean."
            )
            if observed.subject_means:
                caption = join([caption, _SUBJECT_MEANS], " ")
        case Scatter():
            caption = tr("The data.")
        case Counts():
            caption = tr("The counts, and their shares of each row.")
    return partial(Plot, caption, observed)


def _interaction_plot(samples: CellSamples, *, level: float = 0.95) -> Plot:
    """Under flat priors, a cell's mean is Student t about that of its values."""
    groups = list(samples.groups.values())
    counts, means = np.transpose([(len(sample), sample.mean()) for sample in groups])
    sds, df = np.array([_sd(sample) if len(sample) > 1 else 0 for sample in groups]), counts - 1
    interval = tr(
        "The data, and each cell's mean with the {share} % credible interval from its own SD.",
        share=100 * level,
    )
    if samples.independent and df.any():
        sds[:], df[:] = math.hypot(*(sds * np.sqrt(df / df.sum()))), df.sum()
        interval = tr(
            "The data, and each cell's mean with the {share} % credible interval from the pooled "
            "SD.",
            share=100 * level,
        )
    half = sds / np.sqrt(counts) * special.stdtrit(df, central_probabilities(level)[2])
    cells, shown = (
        math.prod(map(len, samples.factors.values())),
        int(min(counts.max(), _MOST_POINTS)),
    )
    bounds, values = np.full((cells, 3), np.nan), np.full((cells, shown), np.nan)
    bounds[list(samples.places)] = np.column_stack([means - half, means, means + half])
    for place, sample in zip(samples.places, groups, strict=True):
        ranks = np.linspace(0, len(sample) - 1, min(len(sample), shown)).round().astype(int)
        values[place, : len(ranks)] = np.sort(sample)[ranks]
    thinned = tr("The points of a large cell are {k} evenly spaced quantiles.", k=shown)
    notes = [_SUBJECT_MEANS] * samples.subject_means + [thinned] * int(counts.max() > shown)
    chart = InteractionPlot(samples.factors).chart(samples.outcome, bounds, values=values)
    return Plot(join([interval, *notes], " "), chart)


def _sd(values: FloatArray) -> float:
    """Scaled, so that the squares do not overflow."""
    size = np.abs(values).max() or 1.0
    return float(size * (values / size).std(ddof=1))


def descriptives(observed: Observed) -> Table:
    match observed:
        case Samples(outcome, groups, paired, subject_means):
            columns: list[tuple[object, FloatArray]] = list(groups.items())
            if paired and len(columns) == 2:
                (first, x), (second, y) = columns
                columns.append((Message("{a} − {b}", a=first, b=second), x - y))
            return _measurements(outcome, columns, _SUBJECT_MEANS if subject_means else None)
        case Scatter(_, y_name, _, y, predictors) if predictors is not None:
            return _measurements("", [(y_name, y), *predictors.items()])
        case Scatter(x_name, y_name, x, y):
            return _measurements("", [(x_name, x), (y_name, y)])
        case Counts():
            return _counts(observed)
        case Studies(labels, effects, errors):
            header = ("", tr("effect"), tr("standard error"))
            rows = list(zip(labels, effects, errors, strict=True))
            return Table(tr("Studies"), header, rows).head(_MOST_ROWS, rest=None)


def _measurements(
    corner: str, columns: list[tuple[object, FloatArray]], note: Message | None = None
) -> Table:
    header = (
        corner,
        Message("n"),
        tr("mean"),
        Message("SD"),
        tr("minimum"),
        tr("median"),
        tr("maximum"),
    )
    rows = [(name, *_summary(values)) for name, values in columns[:_MOST_ROWS]]
    return Table(tr("Descriptives"), header, rows, note).head(
        _MOST_ROWS, total=len(columns), rest=None
    )


def _summary(values: FloatArray) -> Iterable[object]:
    values = values[~np.isnan(values)]
    if not values.size:
        return 0, *[None] * 5
    size, sd = np.abs(values).max(), _sd(values) if values.size > 1 else None
    # Far from zero, four digits would print every location alike.
    digits = int(np.clip(3 + np.log10(size / sd), 4, 15)) if sd else 4
    locations = values.mean(), values.min(), np.median(values), values.max()
    mean, *order = (Digits(location, digits) for location in locations)
    return values.size, mean, sd, *order


def _counts(observed: Counts) -> Table:
    header = ("", *observed.columns[:_MOST_COLUMNS])
    rows = [
        (name, *(int(count) if count.is_integer() else count for count in row[:_MOST_COLUMNS]))
        for name, row in zip(observed.rows[:_MOST_ROWS], observed.counts, strict=False)
    ]
    part = tr("Part of a table of {r} × {c} cells.", r=len(observed.rows), c=len(observed.columns))
    whole = len(observed.rows) <= _MOST_ROWS and len(observed.columns) <= _MOST_COLUMNS
    return Table(tr("Counts"), header, rows, None if whole else part)
