"""The replication Bayes factor: under H1, the effect has the original study's posterior.

Verhagen and Wagenmakers (2014), Journal of Experimental Psychology: General 143, 1457-1475.
"""

from contextlib import nullcontext
from dataclasses import replace

from jeffreys.content.background import Background
from jeffreys.content.table import Table
from jeffreys.distributions.base import parameter_value
from jeffreys.errors import InputError
from jeffreys.evidence.factor import BayesFactor
from jeffreys.pipeline.running import AppliedAnalysis
from jeffreys.pipeline.sentence import rounded
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.results import Result, Supplement
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.labels import label_of
from jeffreys.spec.options import FILE, WITH_FILE, Kind, Option, names_of
from jeffreys.spec.registry import Spec
from jeffreys.spec.table_file import TableFile
from jeffreys.text import Message, Ratio, literature, tr

_PREFIX = "original_"
_TITLE = tr("Original study")
_ORIGINAL = Option(
    "original",
    Kind.FILE,
    tr(
        "The original study's data, with the same columns.",
    ),
    needs=WITH_FILE,
    label=_TITLE,
)
# These restrict the hypotheses, and so apply to the replication alone.
_RESTRICTIONS = ("alternative", "null")
_METHODS = Background(
    methods=tr(
        "This is a replication Bayes factor (Verhagen & Wagenmakers, 2014): the prior under H1 was "
        "the effect's two-sided posterior from the original study.",
    ),
    references=[literature.VERHAGEN_WAGENMAKERS_2014],
)


def original_options(spec: Spec) -> tuple[Option, ...] | None:
    """The original study's file, and its version of each summary statistic."""
    if not (isinstance(spec, StandardTest) and spec.replicable):
        return None
    statistics = (
        replace(
            one,
            name=_PREFIX + one.name,
            help=_of_original(one.help),
            label=_of_original(label_of(one)),
            required=False,
            needs=(),
            excludes=(_ORIGINAL.name,),
        )
        for one in spec.summary
    )
    return _ORIGINAL, *statistics


def replication(spec: Spec, file: TableFile | None, arguments: Arguments) -> Result:
    assert isinstance(spec, StandardTest)
    original = _original(spec, arguments)
    assert isinstance(original.pair, AppliedAnalysis)
    post = original.posterior[original.posterior.names[0]]
    own = {name: x for name, x in arguments.items() if name != original.pair.analysis.width_option}
    result = _run(spec, file, Arguments(own | {"prior": post}))
    low, high = post.interval()
    rows = [
        *(
            (original.pair.statistic_label(name), parameter_value(x))
            for name, x in original.statistics.items()
        ),
        (tr("prior"), original.pair.prior()),
        (Message("BF10"), Ratio(original.log_bf10)),
        (tr("median"), post.median()),
        (tr("2.5 %"), low),
        (tr("97.5 %"), high),
    ]
    sentence = tr(
        "This is a replication Bayes factor: H1 is that the effect is as the original study found "
        "it (95 % credible interval {low} to {high}).",
        low=rounded(low, high - low),
        high=rounded(high, high - low),
    )
    fields = {"original": original.fields()}
    answer = Supplement([Table(_TITLE, (), rows)], fields, sentence=sentence, methods=_METHODS)
    return result.with_supplement(answer).with_notices(*map(_of_original, original.origin.notices))


def _of_original(message: Message) -> Message:
    return Message("{a}: {b}", a=_TITLE, b=message)


def _run(spec: Spec, file: TableFile | None, arguments: Arguments) -> BayesFactor:
    result = spec.run_on_table(file, arguments) if file else spec.run_on_summary(arguments)
    assert isinstance(result, BayesFactor)
    return result


def _original(spec: Spec, arguments: Arguments) -> BayesFactor:
    shared = Arguments({name: x for name, x in arguments.items() if name not in _RESTRICTIONS})
    if path := arguments.text(_ORIGINAL.name):
        own = Arguments(shared | {FILE.name: path})
    else:
        names = names_of(spec.summary)
        statistics = {name: x for name in names if (x := arguments.get(_PREFIX + name)) is not None}
        needed = [one.name for one in spec.summary if one.required] if statistics else names[:1]
        without = tr("where there is no file of the original study")
        arguments.require([_PREFIX + name for name in needed], without)
        model = (one for one in spec.model if one.needs != WITH_FILE)
        own = Arguments(shared.among(*model) | statistics)
    try:
        with TableFile(own) if path else nullcontext() as file:
            result = _run(spec, file, own)
    except InputError as error:
        raise InputError(_of_original(error.message)) from None
    return result.with_notices(*(file.notices if file else ()))
