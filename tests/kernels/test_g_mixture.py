import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from jeffreys.kernels import g_mixture


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    p=st.sampled_from([1, 2, 7, 60]),
    spare=st.floats(0, 9),
    strength=st.floats(-3, 8),
    width=st.floats(-14, 2),
)
def test_the_fixed_rules_agree_with_a_plain_fine_grid(p, spare, strength, width):
    nu = p + round(10**spare)
    odds, b = 10**strength / nu, nu * 10**width
    u = np.arange(-45, 130, 0.01)
    gain = np.log1p(odds / (1 + (1 + odds) * np.exp(-u)))
    terms = (nu * gain - p * np.logaddexp(0, u) + np.log(b / np.pi) - u) / 2 - b * np.exp(-u)
    exact = special.logsumexp(terms) + math.log(0.01)
    for log_c in (-math.log1p(odds), np.full(2, -math.log1p(odds))):
        assert g_mixture.log_bf(nu, p, log_c, b).log == pytest.approx(exact, rel=1e-9, abs=1e-9)
