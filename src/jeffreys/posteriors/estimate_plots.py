"""An estimate's plot: the loss, the expected loss of each action, and the posterior."""

from typing import TYPE_CHECKING

import numpy as np

from jeffreys.content.charts import Bars, Curves, Line, Marker, Panels, Plot, Rule, Span
from jeffreys.content.shapes import bulk
from jeffreys.distributions import Distribution
from jeffreys.distributions.expectation import Expectations
from jeffreys.numerics.arrays import FloatArray
from jeffreys.posteriors.estimates import cost_of
from jeffreys.posteriors.expected_utility import ROUGH, ExpectedUtility
from jeffreys.posteriors.plots import density_chart, usual_estimates
from jeffreys.posteriors.summaries import label
from jeffreys.text import Message, tr

if TYPE_CHECKING:
    from jeffreys.posteriors.estimate import Estimate

EXPECTED_LOSS = tr("expected loss")
LOSS = tr("loss")
ACTION = tr("action")
_ESTIMATE = tr("Bayes estimate")
_ACTIONS, _THETAS, _MOST_BARS = 61, 301, 12


def estimate_plot(estimate: "Estimate[object, object]", name: str, level: float) -> Plot:
    """The three panels for one scalar parameter."""
    post, loss, best = estimate.posterior, estimate.loss, estimate.parts[name]
    one, parameter = post[name], label(post, name)
    marks = usual_estimates(one)
    density = density_chart(one, parameter, level, estimates=marks)
    low, high = density.span
    # An action such as an order's size need not be on the parameter's scale.
    value = float(best.value) if isinstance(best.value, int | float | np.number) else np.nan
    on_scale = 2 * low - high <= value <= 2 * high - low
    if on_scale:
        density = density_chart(one, parameter, level, chosen=value, estimates=marks)
    theta = parameter_grid(one.law, density.span)
    costs = cost_of(loss, best.value)(theta)
    loss_line = Line(theta, costs, tr("loss of the estimate"))
    first = Curves(
        [loss_line, *([Rule(value, _ESTIMATE, "dotted", vertical=True)] if on_scale else [])],
        x_label=tr("true {p}", p=parameter),
        y_label=LOSS,
        title=loss.description(),
    )
    reach = float(np.ptp(bulk(one.law))) / 3 or 1.0
    reach = reach if on_scale else max(abs(value), reach)
    span = value - reach, value + reach
    second = (
        _listed_actions(estimate, one.law, best.value)
        if estimate.actions
        else _action_curve(estimate, one.law, span, value, float(best.expected_loss))
    )
    caption = tr(
        "From the top: what the estimate loses at each true value, the expected loss of each "
        "action, and the posterior of {name}.",
        name=parameter,
    )
    return Plot(caption, Panels([first, second, density]))


def parameter_grid(distribution: Distribution, span: Span) -> FloatArray:
    """The values at which to draw a function of the parameter."""
    if not distribution.has_density:
        values = distribution.atoms_between(*span).values
        return values[:: 1 + values.size // _THETAS]
    return np.linspace(max(span[0], distribution.low), min(span[1], distribution.high), _THETAS)


def _action_curve(
    estimate: "Estimate[object, object]", law: Distribution, span: Span, value: float, least: float
) -> Curves:
    utility = ExpectedUtility(law, estimate.loss, estimate.bounds)
    low, high = np.clip(span, *estimate.bounds)
    actions = np.union1d(np.linspace(low, high, _ACTIONS), [value])
    risks = np.array([utility.expected_loss(each) for each in utility(actions, ROUGH)[0]])
    marker = Marker(value, least, Message("{name} {x}", name=_ESTIMATE, x=value), "circle")
    return Curves([Line(actions, risks), marker], x_label=ACTION, y_label=EXPECTED_LOSS)


def _listed_actions(estimate: "Estimate[object, object]", law: Distribution, best: object) -> Bars:
    average, actions = Expectations(law), estimate.actions or []
    risks = np.array([average.of(cost_of(estimate.loss, action)).value for action in actions])
    shown = np.sort(np.argsort(risks, kind="stable")[:_MOST_BARS])
    return Bars(
        [Message("{action}", action=actions[index]) for index in shown],
        np.where(np.isfinite(risks), risks, 0)[shown],
        risks[shown].tolist(),
        np.array([float(actions[index] is best) for index in shown]),
        x_label=EXPECTED_LOSS,
    )
