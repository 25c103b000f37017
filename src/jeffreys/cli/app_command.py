"""`jeffreys app`, which serves the app until Ctrl-C."""

from collections.abc import Sequence
from pathlib import Path

from jeffreys.app.server import serve
from jeffreys.calls.output_options import LANGUAGE
from jeffreys.calls.parsing import parse_options
from jeffreys.cli import help_pages
from jeffreys.spec.options import Kind, Option
from jeffreys.text import Language, tr

_FILE = Option("file", Kind.FILE, tr("Data, or a study."), positional=True)
_PORT = Option(
    "port",
    Kind.COUNT,
    tr("The port to serve on. By default, a free one."),
)
_BROWSER = Option("browser", Kind.FLAG, tr("Only print the address."), default=True)
_FOLDER = Option(
    "folder",
    Kind.FILE,
    tr("Where new studies and copies of dropped files are kept."),
    default="~/jeffreys-studies",
)
_OPTIONS = (_FILE, _PORT, _BROWSER, _FOLDER, LANGUAGE)


def run_app(words: Sequence[str], language: Language) -> None:
    if "--help" in words or "-h" in words:
        print(help_pages.app_help(_OPTIONS, language))
        return
    arguments = parse_options("app", _OPTIONS, words)
    LANGUAGE.require_choice(arguments.get(LANGUAGE.name, language))
    serve(
        arguments.text(_FILE.name),
        home=Path(str(arguments.get(_FOLDER.name, _FOLDER.default))).expanduser().absolute(),
        port=int(arguments.number(_PORT.name) or 0),
        browser=_BROWSER.name not in arguments,
        language=language if LANGUAGE.name in arguments else None,
    )
