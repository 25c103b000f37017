"""Interaction plots: the means of the cells of a factorial design, as lines."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from jeffreys.content.charts import Interaction, Panels, first_of
from jeffreys.numerics.arrays import FloatArray, floats
from jeffreys.text import Message, join

MOST_SERIES, _MOST_PANELS = 6, 8


@dataclass(frozen=True)
class InteractionPlot:
    """The factors with their levels. Cells are in that order, the last factor changing fastest.

    One factor runs `across` the plot: by default, the last of those with the most levels. Of the
    others, the first that has few enough levels gives the lines, and the rest give panels.
    """

    factors: Mapping[str, Sequence[str]]
    across: str | None = None

    def chart(
        self,
        outcome: str,
        bounds: FloatArray,
        *,
        values: FloatArray | None = None,
        linked: bool = False,
    ) -> Interaction | Panels:
        """`bounds` and `values` have a row for each cell, and are otherwise as in `Interaction`."""
        factors = self.factors
        across = self.across or max(reversed(list(factors)), key=lambda name: len(factors[name]))
        series = [name for name in factors if name != across and len(factors[name]) <= MOST_SERIES][
            :1
        ]
        rest = [name for name in factors if name not in (across, *series)]
        order = [list(factors).index(name) for name in (*rest, *series, across)]
        shape = [len(levels) for levels in factors.values()]
        cells = np.arange(len(bounds)).reshape(shape).transpose(order)
        cells = cells.reshape(math.prod(cells.shape[: len(rest)]), -1, cells.shape[-1])
        values = np.empty((len(bounds), 0)) if values is None else values
        shown = floats(np.hstack([bounds, values])[cells[:_MOST_PANELS]])
        charts = [
            Interaction(
                factors[across],
                [_condition(name, level) for name in series for level in factors[name]],
                bounds[own],
                values[own],
                outcome,
                (np.nanmin(shown), np.nanmax(shown)),
                linked,
                x_label=across,
                title=join(map(_condition, rest, levels)) if rest else None,
            )
            for own, levels in zip(
                cells[:_MOST_PANELS], product(*map(factors.__getitem__, rest)), strict=False
            )
        ]
        return Panels(charts, title=first_of(len(charts), len(cells))) if rest else charts[0]


def _condition(factor: str, level: str) -> Message:
    return Message("{a} = {b}", a=factor, b=level)
