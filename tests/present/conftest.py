import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import jeffreys as jf

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(params=["<script>alert(1)</script>", "$x^2$", "[red]a"])
def awkward_name(request):
    return request.param


@pytest.fixture
def two_groups():
    """A t-test on 9 + 8 rows and one missing value, under the names given."""

    def run(value="len", first="a"):
        values = np.random.default_rng(3).normal(size=18) + np.repeat([1.0, 0.0], 9)
        values[-1] = np.nan
        frame = {value: values, "g": [first] * 9 + ["zz"] * 9}
        return jf.on_frame(jf.ttest, frame, value=value, group="g", levels=[first, "zz"])

    return run
