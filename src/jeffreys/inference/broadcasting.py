"""Searching with a likelihood that was written for one point, but happens to broadcast.

`stats.norm.logpdf(data, mu).sum(-1)` takes a column of values of mu in about the time of one.
Only a search for peaks relies on that; every value that is integrated comes from a plain call.
"""

import contextlib
import functools
import math
from collections.abc import Callable

import numpy as np

from jeffreys.inference.calls import LogFunction, batch_size
from jeffreys.inference.model import Model
from jeffreys.likelihoods import Custom
from jeffreys.numerics.arrays import FloatArray, chunks

# Few, since the function builds arrays of this many times the size of its data.
_ROWS = 32


def model_for_search(model: Model) -> Model:
    """The same model of scalar parameters, whose likelihood is given columns where that works."""
    given = model.likelihood
    if not isinstance(given, Custom) or given.vectorized or model.executor is not None:
        return model
    faster = Model(Custom(_Broadcasting(given.function), vectorized=True), model.priors)
    faster.on_calls = model.on_calls
    return faster


class _Broadcasting:
    """Passes columns for as long as the highest value of each equals that of a plain call."""

    def __init__(self, function: Callable[..., object]) -> None:
        functools.update_wrapper(self, function, updated=())  # For its signature.
        self._plain, self._broadcasts = LogFunction(function, vectorized=False), True

    def __call__(self, /, **values: FloatArray) -> FloatArray:
        if not (self._broadcasts and values):
            return self._plain.unchecked(values)
        parts = chunks(batch_size(values), _ROWS)
        return np.concatenate([self._of({k: v[rows] for k, v in values.items()}) for rows in parts])

    def _of(self, values: dict[str, FloatArray]) -> FloatArray:
        if self._broadcasts:
            with contextlib.suppress(Exception):  # A real fault shows again in a plain call.
                columns = {name: batch[:, None].copy() for name, batch in values.items()}
                logs = np.asarray(self._plain.function(**columns), float)
                logs = logs.reshape(batch_size(values))
                top = logs.argmax()
                (check,) = self._plain.unchecked({k: v[top : top + 1] for k, v in values.items()})
                both_nan = math.isnan(logs[top]) and math.isnan(check)
                if both_nan or math.isclose(logs[top], check, rel_tol=1e-12, abs_tol=1e-12):
                    return logs
            self._broadcasts = False
        return self._plain.unchecked(values)
