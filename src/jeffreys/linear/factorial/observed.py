"""An ANOVA's data as a reader sees them: by cell, and by subject."""

import math
from collections.abc import Sequence

import numpy as np

from jeffreys.content.charts import Curves, Line, Plot
from jeffreys.content.interaction import InteractionPlot
from jeffreys.content.observed import CellSamples, Samples
from jeffreys.linear.frame import ModelFrame
from jeffreys.linear.groups import Groups
from jeffreys.numerics.arrays import IntArray
from jeffreys.text import Message, join, tr

_MOST_CELLS, _MOST_SUBJECTS = 48, 100


def _few(frame: ModelFrame, factors: Sequence[str], least: int = 0) -> dict[str, Sequence[str]]:
    """The levels of as many of the first factors as a reader can take in."""
    names = list(factors)
    while len(names) > least and math.prod(frame.levels(names)) > _MOST_CELLS:
        names.pop()
    return {name: frame.factors[name].levels for name in names}


def _cell_of_rows(frame: ModelFrame, names: Sequence[str]) -> IntArray:
    """Among all combinations of the factors, empty ones too."""
    codes = [frame.factors[name].codes for name in names]
    return np.asarray(np.ravel_multi_index(codes, frame.levels(names)))


def samples(frame: ModelFrame, factors: Sequence[str], subject: str | None) -> Samples:
    """The outcome by cell. Where a subject has several rows in a cell, their mean is one value."""
    levels = _few(frame, factors)
    names = list(levels)
    cells, values = frame.groups(names), frame.observed
    rows = cells.examples()
    if subject is not None:
        by_subject = frame.groups([*names, subject])
        values = by_subject.sums(values) / by_subject.sums()
        cells = Groups(cells.codes[by_subject.examples()], cells.size)
    labels = frame.labels(names) if names else [frame.outcome]
    groups = {label: values[cells.codes == k] for k, label in enumerate(labels)}
    averaged = len(values) < frame.n_used
    if len(names) < 2 or len(groups) < cells.size:  # Levels with commas can share a label.
        return Samples(frame.outcome, groups, subject_means=averaged)
    places = _cell_of_rows(frame, names)[rows].tolist()
    return CellSamples(
        frame.outcome,
        groups,
        subject_means=averaged,
        factors=levels,
        places=places,
        independent=subject is None or frame.levels([subject]) == (len(values),),
    )


def subjects_by_factor(
    frame: ModelFrame, subject: str, within: Sequence[str], between: Sequence[str]
) -> Plot:
    """Each subject's means, over the within factor of the most levels."""
    across = max(reversed(within), key=lambda name: frame.levels([name]))
    levels = _few(frame, list(dict.fromkeys([across, *between, *within])), least=1)
    cells, size = _cell_of_rows(frame, list(levels)), math.prod(frame.levels(list(levels)))
    pairs = frame.groups([subject, *levels])
    rows, means = pairs.examples(), pairs.sums(frame.observed) / pairs.sums()
    shown, part = _shown_subjects(frame, subject)
    own = frame.factors[subject].codes[rows]
    used = np.isin(own, shown)
    values, bounds = np.full((size, len(shown)), np.nan), np.full((size, 3), np.nan)
    values[cells[rows[used]], np.searchsorted(shown, own[used])] = means[used]
    by_cell = Groups(cells[rows], size)
    np.divide(by_cell.sums(means), by_cell.sums(), out=bounds[:, 1], where=by_cell.sums() > 0)
    caption = tr(
        "Each thin line joins the means of one subject, and a thick line is the mean of all.",
    )
    chart = InteractionPlot(levels, across).chart(frame.outcome, bounds, values=values, linked=True)
    return Plot(join([caption, *part], " "), chart)


def subjects_by_covariate(frame: ModelFrame, subject: str, covariate: str) -> Plot:
    """Each subject's least-squares line, over the range of its own values."""
    x, units = frame.numbers[covariate], frame.groups([subject])
    (shown, part), rows, lines = _shown_subjects(frame, subject), units.sorted_rows(), []
    for own in (rows[k] for k in shown):
        centred, y = x.values[own] - x.values[own].mean(), frame.observed[own]
        if np.ptp(centred) > x.rounding:
            ends = [centred.argmin(), centred.argmax()]
            fitted = y.mean() + centred[ends] * (centred @ (y - y.mean())) / (centred @ centred)
            lines.append(Line(x.mean + x.sd * x.values[own[ends]], fitted, style="faint"))
    caption = tr("Each line is one subject's least-squares fit.")
    return Plot(join([caption, *part], " "), Curves(lines, frame.outcome, x_label=covariate))


def _shown_subjects(frame: ModelFrame, subject: str) -> tuple[IntArray, list[Message]]:
    """All of them; or some, evenly spaced in their order, and a sentence that says so."""
    (count,) = frame.levels([subject])
    shown = np.linspace(0, count - 1, min(count, _MOST_SUBJECTS)).round().astype(np.intp)
    part = tr("{k} of the {n} subjects are shown.", k=len(shown), n=count)
    return shown, [part] * (len(shown) < count)
