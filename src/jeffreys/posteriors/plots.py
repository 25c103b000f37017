"""A posterior's plot: a density over its prior, an interval for each element, or several panels."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jeffreys.content import shapes
from jeffreys.content.charts import (
    MOST_ROWS,
    POSTERIOR,
    PRIOR,
    Band,
    Densities,
    Intervals,
    Label,
    Panels,
    Plot,
    first_of,
    row_count,
)
from jeffreys.content.intervals import central_probabilities
from jeffreys.distributions import Distribution
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import FloatArray
from jeffreys.posteriors.summaries import is_spiked, label
from jeffreys.text import Message, join, tr

if TYPE_CHECKING:
    from jeffreys.posteriors.base import Posterior
    from jeffreys.posteriors.marginal import Marginal

_MOST_PANELS = 16
_ROWS_IN_A_PANEL = 10
# An improper prior has a shape but no height, and is drawn at this share of the posterior's.
_IMPROPER_HEIGHT = 0.2


def posterior_plot(
    post: "Posterior",
    title: Message | None = None,
    names: Sequence[Label] = (),
    *,
    level: float = 0.95,
    top: int | None = None,
) -> Plot:
    """`names` are those of a vector's elements, where it has more than their positions."""
    most = None if top is None else row_count(top)
    if len(post.names) > 1:
        return _parameters_plot(post, level, most or _MOST_PANELS)
    one = post[post.names[0]]
    name = label(post, one.name)
    caption = tr("The posterior of {name}.", name=name)
    chosen = _chosen(post, one.name)
    if chosen:
        marked = tr("The Bayes estimate is that for {loss}.", loss=chosen.loss)
        caption = join([caption, marked], " ")
    if one.law.shape:
        return Plot(caption, _elements(one, level, most or MOST_ROWS, title, names, chosen))
    value, usual = _chosen_value(post, one.name), [] if chosen else usual_estimates(one)
    return Plot(caption, density_chart(one, name, level, title, value, usual))


def effects_plot(
    post: "Posterior", names: Sequence[str], *, level: float = 0.95, top: int | None = None
) -> Plot:
    """The intervals of parameters that are in the same units, and so can share an axis."""
    shown = [post[name] for name in names[: MOST_ROWS if top is None else row_count(top)]]
    bounds = np.array([one.quantile(central_probabilities(level)) for one in shown])
    chosen = [each for one in shown if (each := _chosen(post, one.name))]
    loss = chosen[0].loss if chosen and len(chosen) == len(shown) else None
    if loss:
        bounds[:, 1] = [each.value for each in chosen]
    chart = Intervals(
        [one.label for one in shown],
        bounds,
        x_label=_interval_label(level, loss),
        title=first_of(len(shown), len(names)),
    )
    if loss:
        return Plot(tr("The effects, averaged over the models."), chart)
    caption = tr("The effects, averaged over the models: posterior medians and credible intervals.")
    return Plot(caption, chart)


def _parameters_plot(post: "Posterior", level: float, top: int) -> Plot:
    shown = [post[name] for name in post.names[:top]]
    charts = [
        _elements(one, level, _ROWS_IN_A_PANEL, chosen=_chosen(post, one.name))
        if one.law.shape
        else density_chart(one, label(post, one.name), level, None, _chosen_value(post, one.name))
        for one in shown
    ]
    caption = tr(
        "The posterior of each parameter. Curves are shaded over the credible interval, and "
        "a dashed one is the prior; a spike is the probability of exactly that value."
    )
    return Plot(caption, Panels(charts, compact=True, title=first_of(len(shown), len(post.names))))


class _Chosen(NamedTuple):
    loss: Message
    value: FloatArray


def _chosen(post: "Posterior", name: str) -> _Chosen | None:
    chosen = post.chosen_estimates()
    return _Chosen(chosen.loss, chosen.values[name]) if chosen and name in chosen.values else None


def _chosen_value(post: "Posterior", name: str) -> float | None:
    chosen = _chosen(post, name)
    return float(chosen.value) if chosen else None


def usual_estimates(one: "Marginal") -> list[tuple[Label, float]]:
    wanted = [(tr("mean"), one.mean), (tr("median"), one.median), (tr("mode"), one.mode)]
    found: list[tuple[Label, float]] = []
    for name, estimate in wanted[:-1] if is_spiked(one) else wanted:
        with suppress(InputError):  # Heavy tails have no mean.
            found.append((name, float(np.asarray(estimate()))))
    return found


def density_chart(
    one: "Marginal",
    name: Message,
    level: float,
    title: Message | None = None,
    chosen: float | None = None,
    estimates: Sequence[tuple[Label, float]] = (),
) -> Densities:
    """A `chosen` estimate is marked after the named `estimates`, and is always in view."""
    distribution, prior = one.law, _own_prior(one)
    low, _, high = distribution.quantile(central_probabilities(level))
    span = shapes.bulk(distribution)
    marked = [low, high, *span]
    if chosen is not None:
        estimates = [*estimates, (tr("Bayes estimate"), chosen)]
        marked.append(chosen)
    span = shapes.widened((min(marked), max(marked)), prior or distribution)
    drawn = [shapes.shape(each, span) for each in (distribution, prior) if each]
    labels = [POSTERIOR, PRIOR][: len(drawn)]
    if prior and not prior.proper:
        factor = _IMPROPER_HEIGHT * shapes.peak(drawn[0]) / (shapes.peak(drawn[1]) or 1)
        drawn[1] = drawn[1]._replace(density=factor * drawn[1].density)
        labels[1] = tr("prior (improper)")
    interval = Band(low, high, tr("{p} % interval", p=100 * level))
    return Densities(drawn, labels, span, interval, estimates, x_label=name, title=title)


def _own_prior(one: "Marginal") -> Distribution | None:
    prior = one.prior.get(one.name) if isinstance(one.prior, Mapping) else one.prior
    return prior if isinstance(prior, Distribution) and not prior.shape else None


def _elements(
    one: "Marginal",
    level: float,
    top: int,
    title: Message | None = None,
    names: Sequence[Label] = (),
    chosen: _Chosen | None = None,
) -> Intervals:
    indices = list(islice(np.ndindex(one.law.shape), top))
    given = [Message("{name}", name=name) for name in (names or one.elements)[:top]]
    bounds, probabilities = np.full((len(indices), 3), np.nan), central_probabilities(level)
    for row, index in enumerate(indices):
        with suppress(InputError):  # An element without an answer leaves its row empty.
            bounds[row] = one[index].quantile(probabilities)
    if chosen:
        bounds[:, 1] = chosen.value.flat[: len(indices)]
    centres = _interval_label(level, chosen.loss if chosen else None)
    return Intervals(
        given or [str(list(index)) for index in indices],
        bounds,
        x_label=Message("{a}: {b}", a=label(one, one.name), b=centres),
        title=first_of(len(indices), math.prod(one.law.shape)) or title,
    )


def _interval_label(level: float, loss: Message | None) -> Message:
    if loss:
        return tr(
            "{estimate} and {p} % interval",
            estimate=tr("Bayes estimate ({loss})", loss=loss),
            p=100 * level,
        )
    return tr("median and {p} % interval", p=100 * level)
