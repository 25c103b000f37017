import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jeffreys as jf


def test_the_data_plot_of_a_factorial_design_has_each_cells_t_interval(crossed):
    data = crossed(a=2, b=3, k=4).query("not (a == 0 and b == 1) and (k == 0 or a + b < 3)")
    cell, rest = (
        data.query("a == 1 and b == 0").y,
        data.y - data.groupby(["a", "b"]).y.transform("mean"),
    )
    for subject, df, error in [(None, 12, (rest @ rest / 12 / 4) ** 0.5), ("k", 3, cell.sem())]:
        result = jf.anova("y ~ a + b", data, subject=subject, rtol=0.1)
        chart = result.plot_description("data", level=0.9).chart
        low, high = stats.t.interval(0.9, df, cell.mean(), error)
        assert chart.x_label == "b" and chart.bounds[1, 0] == pytest.approx(
            [low, cell.mean(), high]
        )
        assert np.isnan(chart.bounds[0, 1]).all()  # An empty cell.
    assert np.isnan(chart.bounds[1, 2]).tolist() == [True, False, True]  # One of a single row.


def test_a_third_factor_gives_panels_with_one_scale(crossed):
    data = crossed(a=2, b=4, c=3, k=2)
    result = jf.anova("y ~ a + b + c", data)
    panels = result.plot_description("data").chart.charts
    assert len(panels) == 3 and len({panel.span for panel in panels}) == 1
    assert panels[2].bounds[1, 3, 1] == pytest.approx(data.query("a==1 and b==3 and c==2").y.mean())
    assert len(result.plot(kind="data").figure.axes) == 3


def test_each_subject_has_a_line(crossed):
    data = crossed(s=6, t=3, k=2).assign(g=lambda d: d.s % 2).query("not (s == 3 and t == 1)")
    result = jf.anova("y ~ g + t", data, subject="s", rtol=0.05)
    chart = result.plot_description("subjects").chart
    own = data.query("s == 3").groupby("t").y.mean().reindex(range(3))
    assert chart.values[1, :, 3] == pytest.approx(own, nan_ok=True)
    assert np.isnan(chart.values[0, :, 3]).all() and result.plot(kind="subjects").lines
    slopes = jf.anova("y ~ x", data, subject="s", covariates="x").plot_description("subjects")
    first, line = data.query("s == 0"), slopes.chart.elements[0]
    assert line.y == pytest.approx(np.polyval(np.polyfit(first.x, first.y, 1), line.x))


@pytest.mark.parametrize("analysis", ["anova", "regression"])
def test_residuals_are_those_of_least_squares(crossed, analysis):
    data = crossed(drop=7, s=6, a=3, k=3).astype({"a": str})
    columns = [pd.get_dummies(data.a), pd.get_dummies(data.a).mul(data.x, axis=0)]
    if analysis == "anova":
        result = jf.anova(
            "y ~ a * x", data, covariates="x", subject="s", rtol=0.1, random_slopes=False
        )
        columns.append(pd.get_dummies(data.s))
    else:
        result = jf.regression("y ~ a * x", data)
    x = np.hstack(columns).astype(float)
    residuals = (data.y - x @ np.linalg.lstsq(x, data.y)[0]).to_numpy()
    assert result.plot_description("residuals").chart.elements[1].y == pytest.approx(residuals)
    points = result.plot_description("quantiles").chart.elements[1]
    assert points.y == pytest.approx(np.sort(residuals) / residuals.std())
    assert points.x == pytest.approx(-points.x[::-1])
    assert "fit" in [section.name for section in result.further_sections()]
