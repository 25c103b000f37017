"""A long row of tests, each with its answer or the reason why it has none."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jeffreys.analyses.base import Analysis
from jeffreys.analyses.running import evaluate
from jeffreys.numerics.arrays import FloatArray, IntArray, Values, chunks
from jeffreys.progress import progress


class Answers(NamedTuple):
    """`reasons` is empty text where there is an answer."""

    log_bf10: FloatArray
    error: FloatArray
    reasons: Values
    statistics: dict[str, Values]


def answer(analysis: Analysis[Any], statistics: Any) -> Answers:
    (log_bf, error), faults = evaluate(analysis, statistics)
    reasons = np.full(log_bf.shape, "", dtype=object)
    for mask, why in reversed(faults):
        reasons[np.broadcast_to(mask, log_bf.shape)] = why
    shown = {k: np.broadcast_to(v, log_bf.shape) for k, v in analysis.shown(statistics).items()}
    return Answers(log_bf, np.broadcast_to(error, log_bf.shape), reasons, shown)


def answer_runs(
    analysis: Analysis[Any], columns: Sequence[FloatArray], starts: IntArray, sizes: IntArray
) -> Answers:
    """Test each run of rows, where no tally will do. Like sizes go together, padded with NaN."""
    padded = [np.append(column, np.nan) for column in columns]
    classes = np.ceil(2 * np.log2(np.maximum(sizes, 2)))
    order = np.argsort(classes, kind="stable")
    parts = []
    with progress("Testing", len(sizes)) as advance:
        for members in np.split(order, np.flatnonzero(np.diff(classes[order])) + 1):
            steps = np.arange(max(sizes[members].max(), 2))
            for some in chunks(members.size, max(1, 2**18 // steps.size)):
                runs = members[some, None]
                rows = np.where(steps < sizes[runs], starts[runs] + steps, -1)
                statistics = analysis.statistics_of_rows(*(column[rows] for column in padded))
                parts.append(answer(analysis, statistics))
                advance(len(runs))
    back = np.argsort(order)
    log_bf, error, reasons = (np.concatenate([part[i] for part in parts])[back] for i in range(3))
    shown = {
        name: np.concatenate([part.statistics[name] for part in parts])[back]
        for name in parts[0].statistics
    }
    return Answers(log_bf, error, reasons, shown)
