"""`jeffreys run`, which repeats a study."""

import json
import warnings
from collections.abc import Sequence

from jeffreys.atomic import require_writable
from jeffreys.calls.output_options import JSON, LANGUAGE, REPORT
from jeffreys.calls.parsing import parse_options
from jeffreys.cli import help_pages
from jeffreys.cli.output import as_json
from jeffreys.errors import InputError, ReadingNotice
from jeffreys.present.formats import require_report_format
from jeffreys.spec.options import Kind, Option
from jeffreys.study.study import Study
from jeffreys.text import Language, tr

_STUDY = Option("study", Kind.FILE, tr("The study's file, as --save writes it."), positional=True)
_ACCEPT = Option(
    "accept_data",
    Kind.FLAG,
    tr("Run on data that have changed, and record their new checksums in the study."),
    default=False,
)
_OPTIONS = (_STUDY, REPORT, JSON, LANGUAGE, _ACCEPT)


def run_study(words: Sequence[str], language: Language) -> None:
    """Nothing is printed or written until every analysis has its answer."""
    if "--help" in words or "-h" in words:
        print(help_pages.run_help(_OPTIONS, language))
        return
    arguments = parse_options("run", _OPTIONS, words)
    LANGUAGE.require_choice(arguments.get(LANGUAGE.name, language))
    if (path := arguments.text(_STUDY.name)) is None:
        raise InputError(tr("Name a study, as in: jeffreys run study.toml"))
    study = Study(path)
    if report := arguments.text(REPORT.name):
        require_report_format(report)
        require_writable(report)
    changed = study.accept_data() if _ACCEPT.name in arguments else []
    for name in changed:
        notice = tr(
            "The study now takes the file {name!r} as it is, so its "
            "results may differ from before.",
            name=name,
        )
        warnings.warn(ReadingNotice(notice), stacklevel=1)
    results = study.run()
    if report:
        results.report(report, language)
    if changed:
        study.save()
    if JSON.name in arguments:
        print(json.dumps([as_json(one, language) for one in results], indent=2, allow_nan=False))
    else:
        print(results.summary(language))
