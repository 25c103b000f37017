"""A regression from its R²."""

import mpmath
import numpy as np
import pytest
from pytest import approx

import jeffreys as jf


def test_from_stats_broadcasts_and_agrees_with_mpmath():
    cases = [(0.3, 25, 2), (0.985, 40_000, 3), (0.0, 12, 10)]

    def exact(r_squared, n, p):
        def integrand(u):
            g, b = mpmath.exp(u), mpmath.mpf(n) / 16
            gain = (1 + g) ** ((n - 1 - p) / 2) / (1 + (1 - r_squared) * g) ** ((n - 1) / 2)
            return gain * mpmath.sqrt(b / g / mpmath.pi) * mpmath.exp(-b / g)

        return float(mpmath.log(mpmath.quad(integrand, mpmath.linspace(-6, 34, 21))))

    batch = jf.regression_from_stats(*np.transpose(cases))
    assert batch.log_bf10 == approx([exact(*case) for case in cases], rel=1e-8)
    with pytest.warns(jf.NoAnswerWarning):
        assert np.isnan(jf.regression_from_stats([0.2, 1], 30, 2).log_bf10[1])
