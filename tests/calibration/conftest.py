import numpy as np
import pytest


@pytest.fixture
def assert_calibrated():
    """Among the low and among the high probabilities, events occur as often as was said."""

    def check(chances, truths):
        chances, truths = np.ravel(chances), np.ravel(truths)
        for side in (chances < 0.5, chances >= 0.5):
            spread = np.sqrt(chances[side] @ (1 - chances[side]))
            assert abs(np.sum(truths[side] - chances[side])) < 3.5 * spread

    return check
