"""The priors and the losses that a form offers to pick, and the picture of a prior."""

from collections.abc import Mapping

import numpy as np

from jeffreys.content import shapes
from jeffreys.content.charts import Span
from jeffreys.distributions import Distribution, as_prior
from jeffreys.present.documents.html import as_inline
from jeffreys.spec.notation import parse_prior
from jeffreys.text import Digits, Language, Message, join, tr

# Each parameter has a label, a starting value and a range: "real", "positive" or "fraction".
_Family = tuple[Message, *tuple[tuple[Message, float, str], ...]]
_LOCATION, _SCALE = (tr("Location"), 0, "real"), (tr("Scale"), 1, "positive")
_MEAN, _SD = (tr("Mean"), 0, "real"), (Message("SD"), 1, "positive")
_SHAPE, _RATE = (tr("Shape"), 2, "positive"), (tr("Rate"), 1, "positive")
_ENDS = (tr("From"), 0, "real"), (tr("To"), 1, "real")
_INTERVAL = (_ENDS[0][0], 0.1, "real"), (_ENDS[1][0], 0.6, "real")
_PRIORS: dict[str, _Family] = {
    "cauchy": (tr("Cauchy"), _LOCATION, _SCALE),
    "normal": (Message("normal"), _MEAN, _SD),
    "student-t": (tr("Student's t"), (Message("df"), 3, "positive"), _LOCATION, _SCALE),
    "beta": (tr("beta"), (Message("a"), 1, "positive"), (Message("b"), 1, "positive")),
    "uniform": (tr("uniform"), *_ENDS),
    "gamma": (tr("gamma"), _SHAPE, _RATE),
    "inverse-gamma": (tr("inverse gamma"), _SHAPE, _SCALE),
    "exponential": (tr("exponential"), _RATE),
    "log-normal": (tr("log-normal"), _LOCATION, _SCALE),
    "half-normal": (tr("half-normal"), _SCALE),
    "half-cauchy": (tr("half-Cauchy"), _SCALE),
    "point": (tr("a single value"), (tr("Value"), 0.5, "real")),
    "jeffreys": (tr("Jeffreys's prior"),),
    "normal.from_interval": (tr("normal, from a 95 % interval"), *_INTERVAL),
    "beta.from_interval": (tr("beta, from a 95 % interval"), *_INTERVAL),
    "gamma.from_interval": (tr("gamma, from a 95 % interval"), *_INTERVAL),
}
_LOSSES: dict[str, _Family] = {
    "squared": (tr("squared error: the mean"),),
    "absolute": (tr("absolute error: the median"),),
    "zero-one": (tr("all or nothing: the mode"),),
    "pinball": (
        tr("unequal costs: a quantile"),
        (tr("Quantile"), 0.75, "fraction"),
    ),
    "linex": (tr("linear-exponential (LINEX)"), (Message("a"), 2, "real")),
    "huber": (tr("Huber's loss"), (Message("δ"), 0.1, "positive")),
    "entropy": (tr("entropy loss"), (Message("q"), 1, "real")),
}
# An axis stays while the prior's central 70 % lie on it and take at least this share of it.
_LEAST_SHARE = 0.04
_MOST_PICTURES = 6


def families(language: Language) -> dict[str, object]:
    return {
        kind: [
            {
                "name": name,
                "label": label.render(language),
                "parameters": [[text.render(language), *rest] for text, *rest in parameters],
            }
            for name, (label, *parameters) in offered.items()
        ]
        for kind, offered in (("prior", _PRIORS), ("loss", _LOSSES))
    }


def pictures_of(text: str, before: Span | None, language: Language) -> list[dict[str, object]]:
    """One for each parameter whose prior is a proper distribution of one number."""
    parsed = parse_prior(text)
    named = parsed if isinstance(parsed, Mapping) else {"": parsed}
    priors = {name: as_prior(one) if isinstance(one, float) else one for name, one in named.items()}
    return [
        _picture(name, prior, before if len(priors) == 1 else None, language)
        for name, prior in list(priors.items())[:_MOST_PICTURES]
        if isinstance(prior, Distribution) and prior.proper and not prior.shape
    ]


def _picture(
    name: str, prior: Distribution, before: Span | None, language: Language
) -> dict[str, object]:
    low, left, right, high = prior.quantile(np.array([0.025, 0.15, 0.85, 0.975]))
    span = shapes.widened(shapes.bulk(prior), prior)
    if span[0] == span[1]:
        span = (0, 1) if 0 < left < 1 else (left - 1 - abs(left), left + 1 + abs(left))
    # On an axis that followed every change, a wider prior would look just the same.
    elif before and before[0] <= left and right <= before[1]:
        span = before if right - left > _LEAST_SHARE * (before[1] - before[0]) else span
    drawn = shapes.shape(prior, span)
    between = tr("95 % between {low} and {high}", low=Digits(low, 3), high=Digits(high, 3))
    words = [*([name] if name else []), between if low < high else prior.description()]
    return {
        **{key: values.tolist() for key, values in drawn._asdict().items()},
        "span": list(map(float, span)),
        "peak": shapes.peak(drawn),
        "caption": as_inline(join(words, ": "), language),
    }
