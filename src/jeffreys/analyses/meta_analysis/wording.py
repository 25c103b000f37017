"""The models, the priors and the methods of a meta-analysis, in words."""

import numpy as np

from jeffreys.analyses.meta_analysis.ensemble import VARIANTS, Ensemble, Variant
from jeffreys.analyses.meta_analysis.measures import MEASURES
from jeffreys.analyses.meta_analysis.settings import Settings
from jeffreys.distributions import HalfCauchy, Normal, Uniform
from jeffreys.numerics.arrays import FloatArray
from jeffreys.text import Message, argument, join, literature, tr

TITLE = tr("Bayesian meta-analysis")
BIAS = tr("publication bias")
_BASES = (tr("fixed H0"), tr("fixed H1"), tr("random H0"), tr("random H1"))
_BASE_NAMES = ("fixed H0", "fixed H1", "random H0", "random H1")
_LARGEST_TYPICAL_D = 3
_EXACT_T = tr("standardised mean difference, by the exact likelihood of t")


def model_name(ensemble: Ensemble, mask: int) -> str:
    base = " + ".join([_BASE_NAMES[mask % 4], *(one.name for one in ensemble.moderators(mask))])
    return f"{base}, {variant.name}" if (variant := ensemble.variant(mask)) else base


def model_label(ensemble: Ensemble, mask: int) -> Message:
    base = join([_BASES[mask % 4], *(one.name for one in ensemble.moderators(mask))], " + ")
    return join([base, _variant_label(one)]) if (one := ensemble.variant(mask)) else base


def _variant_label(variant: Variant) -> Message | str:
    if not variant.steps:
        return variant.name
    cuts = join((Message("{p:g}", p=cut) for cut in variant.steps.cuts), " ")
    if variant.steps.sides == 1:
        return tr("one-sided {cuts}", cuts=cuts)
    return tr("two-sided {cuts}", cuts=cuts)


def selection_label(settings: Settings) -> Message:
    if settings.sign > 0:
        return tr("publication bias towards positive effects")
    return tr("publication bias towards negative effects")


def direction_sentence(settings: Settings) -> Message:
    if settings.sign > 0:
        return tr(
            "The models of bias assume that positive effects are more likely to be published."
        )
    return tr("The models of bias assume that negative effects are more likely to be published.")


def measure_label(ensemble: Ensemble) -> Message:
    settings = ensemble.settings
    return _EXACT_T if ensemble.exact_t else settings.form.label or settings.units.label


def estimate_sentences(ensemble: Ensemble, summary: FloatArray) -> list[Message]:
    """From the posterior mean of μ and the ends of its 95 % interval."""
    units, (mean, low, high) = ensemble.settings.units, summary
    sentences = [
        tr(
            "Averaged over the models, the mean effect is μ = {mean} (95 % credible interval {low} "
            "to {high}).",
            mean=mean,
            low=low,
            high=high,
        )
    ]
    if units.familiar and not ensemble.exact_t:
        with np.errstate(over="ignore"):
            mean, low, high = units.to_familiar(summary)
        sentences.append(
            tr(
                "That corresponds to {name} = {value} ({low} to {high}).",
                name=units.familiar,
                value=mean,
                low=low,
                high=high,
            )
        )
    if _beyond_the_default_priors(ensemble):
        sentences.append(
            tr(
                "The default priors are meant for much smaller effects than these, so the results "
                "may mislead. Give {prior} and {heterogeneity} in the units of the effects.",
                prior=argument("prior"),
                heterogeneity=argument("heterogeneity"),
            )
        )
    return sentences


def _beyond_the_default_priors(ensemble: Ensemble) -> bool:
    settings, studies = ensemble.settings, ensemble.sample.studies
    typical = np.median(np.hypot(studies.effects, studies.standard_errors))
    unknown = settings.units is MEASURES[None] and not settings.form.label
    return bool(unknown and settings.has_default_prior and typical > _LARGEST_TYPICAL_D)


def facts(ensemble: Ensemble) -> list[tuple[object, object]]:
    settings, clusters = ensemble.settings, ensemble.sample.clusters
    rows: list[tuple[object, object]] = [(tr("effect size"), measure_label(ensemble))]
    if settings.has_default_prior:
        units = MEASURES["d"] if settings.units is MEASURES[None] else settings.units
        rows.append((tr("scale of the default priors"), units.label))
    if settings.bias:
        rows.append((tr("adjusted for"), selection_label(settings)))
    if clusters is not None:
        rows.append((tr("clusters"), int(clusters.max()) + 1))
        rows.append((BIAS, tr("not checked, since its models need independent studies")))
    return rows


def priors(settings: Settings, *, moderators: bool = False, clusters: bool = False) -> Message:
    mu, tau, slope = (
        p.description() for p in (settings.mu, settings.tau, Normal(0, settings.slope))
    )
    parts = [Message("μ ~ {mu}; τ ~ {tau}", mu=mu, tau=tau)]
    parts += [Message("β ~ {slope}", slope=slope)] * moderators
    parts += [Message("ρ ~ {rho}", rho=Uniform(0, 1).description())] * clusters
    return join(parts, "; ")


def general_methods(settings: Settings, prior: Message) -> list[Message]:
    """What the options settle, whatever the studies are."""
    sentences = [
        tr(
            "The analysis averaged over models with and without a mean effect μ, and with and "
            "without a standard deviation τ between the studies, each with probability ½ (Gronau "
            "et al., 2021). The priors were {prior}.",
            prior=prior,
        )
    ]
    if settings.bias:
        pet, peese = (HalfCauchy(v.scale_in(settings.units)) for v in VARIANTS if v.power)
        bias = tr(
            "Publication bias had probability ½, shared equally between six selection models and "
            "the regressions PET and PEESE (Bartoš et al., 2023). The selection weights were "
            "uniform over their order, and the coefficients had the priors {pet} and {peese}.",
            pet=pet.description(),
            peese=peese.description(),
        )
        sentences += [bias, direction_sentence(settings)]
    return sentences


def methods(ensemble: Ensemble, prior: Message) -> Message:
    settings, sample = ensemble.settings, ensemble.sample
    sentences = general_methods(settings, prior)
    if settings.form.label or settings.measure:
        sentences.append(tr("Effect size: {measure}.", measure=measure_label(ensemble)))
    if ensemble.stabilised:
        sentences.append(
            tr(
                "The models were fitted to 2 asinh(d / 2), whose standard error does not depend "
                "on d.",
            )
        )
    if sample.moderators:
        sentences.append(
            tr(
                "Each moderator was included with probability ½. Numeric moderators were "
                "standardised, and factors had orthonormal contrasts (Bartoš et al., 2025).",
            )
        )
    if sample.clusters is not None:
        sentences.append(
            tr(
                "The true effects within a cluster had the correlation ρ (Konstantopoulos, 2011).",
            )
        )
    if ensemble.sampled:
        sentences.append(
            tr(
                "Selection models with moderators were integrated by importance sampling, and all "
                "others by quadrature.",
            )
        )
    else:
        sentences.append(tr("All the models were integrated by quadrature."))
    return join(sentences, " ")


def references(
    settings: Settings, *, moderators: bool = False, clusters: bool = False
) -> tuple[str, ...]:
    return (
        literature.GRONAU_HECK_2021,
        *[literature.BARTOS_2023] * bool(settings.bias),
        *[literature.BARTOS_2025] * moderators,
        *[literature.KONSTANTOPOULOS_2011] * clusters,
    )
