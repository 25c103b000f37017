"""The weaker assumptions under which a t-test is answered again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from jeffreys.content.observed import Samples
from jeffreys.evidence.checks import Check
from jeffreys.evidence.factor import BayesFactor
from jeffreys.numerics.arrays import BoolArray, FloatArray
from jeffreys.pipeline.analysis import Provenance, Statistics
from jeffreys.pipeline.location_test import LocationTest
from jeffreys.pipeline.roles import configure
from jeffreys.pipeline.running import run
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.spec import registry
from jeffreys.spec.options import names_of
from jeffreys.text import tr, trn

UNEQUAL_VARIANCES = tr("unequal variances")
HEAVY_TAILS = tr("heavy tails")
RANKS = tr("ranks")
# Up to this many values, a check takes about a tenth of a second at most.
_QUICK_SIZE = 500
# Tukey's outer fences, in interquartile ranges beyond the quartiles.
_FAR_OUT = 3
_LEAST_FOR_OUTLIERS = 8


def t_test_checks(test: LocationTest[Statistics], provenance: Provenance) -> list[Check]:
    """Printing tries unequal variances and, where a small sample has an outlier, a check of that.

    For two groups this is the model with heavy tails. One sample is tested without its outliers.
    """
    options, checks = test.option_values(), []
    if provenance.observed is None and not provenance.arguments:
        return []
    small = provenance.n_used is None or provenance.n_used <= _QUICK_SIZE
    names = provenance.names
    if not test.paired and len(names.levels[0] if names.levels else names.numbers) == 2:
        again = partial(_again, test.name, test, provenance)
        if options["variances"] == "equal":
            quick = options["errors"] == "normal" and (
                small or test.effect.cauchy_scale is not None
            )
            unequal = partial(again, {"variances": "unequal"})
            checks.append(Check("unequal variances", UNEQUAL_VARIANCES, unequal, bool(quick)))
        if options["errors"] == "normal" and provenance.observed:
            samples = _samples(test, provenance) if small else []
            quick = any(v.size >= _LEAST_FOR_OUTLIERS for v in samples if _far_out(v).any())
            checks.append(Check("heavy tails", HEAVY_TAILS, partial(again, {"errors": "t"}), quick))
    elif provenance.observed:
        (values,) = _samples(test, provenance)
        far = _far_out(values)
        if values.size >= _LEAST_FOR_OUTLIERS and far.any() and np.ptp(values[~far]):
            label = trn("without {count} outlier", "without {count} outliers", far.sum())
            rest = partial(_on_rows, test, provenance, ~far)
            checks.append(Check("without outliers", label, rest, bool(small)))
    if provenance.observed:
        # Never quick: the rank test loads scipy.linalg.
        ranks = partial(_again, "rank_test", test, provenance, {})
        checks.append(Check("ranks", RANKS, ranks))
    return checks


def _far_out(values: FloatArray) -> BoolArray:
    quarter = (values.size - 1) // 4
    low, high = np.sort(values)[[quarter, -1 - quarter]]
    return np.asarray(np.maximum(values - high, low - values) > _FAR_OUT * (high - low))


def _on_rows(
    test: LocationTest[Statistics], provenance: Provenance, kept: BoolArray
) -> BayesFactor:
    """The same test of one sample or of pairs, on some of its rows."""
    observed = provenance.observed() if provenance.observed else None
    assert isinstance(observed, Samples)
    groups = {name: values[kept] for name, values in observed.groups.items()}
    part = replace(
        provenance,
        function=None,
        observed=partial(replace, observed, groups=groups),
        n_used=kept.sum(),
        n_dropped=provenance.n_dropped + (~kept).sum(),
    )
    return run(test, test.statistics_of_samples(_samples(test, part)), part)


def _samples(test: LocationTest[Statistics], provenance: Provenance) -> Sequence[FloatArray]:
    observed = provenance.observed() if provenance.observed else None
    assert isinstance(observed, Samples)
    columns = list(observed.groups.values())
    return [test.differences(*columns)] if observed.paired else columns


def _again(
    name: str, test: LocationTest[Statistics], provenance: Provenance, changes: Mapping[str, object]
) -> BayesFactor:
    """The registered test of this name on the same data, with the options that the two share."""
    spec, original = registry.find(name), registry.find(test.name).function
    assert isinstance(spec, StandardTest)
    if provenance.observed is None:
        assert provenance.function is not None
        from_summary: Callable[..., object] = provenance.function
        found = from_summary(*provenance.arguments, **test.changed_options() | dict(changes))
        assert isinstance(found, BayesFactor)
        return found
    shared = {k: v for k, v in test.changed_options().items() if k in names_of(spec.model)}
    other = configure(spec.analysis, shared | dict(changes))
    assert isinstance(other, LocationTest)
    called = replace(
        provenance,
        function=spec.function if provenance.function is original else provenance.function,
        arguments=tuple(spec.function if a is original else a for a in provenance.arguments),
    )
    return run(other, other.statistics_of_samples(_samples(other, provenance)), called)
