"""What the workers do: compute an analysis part by part, draw a plot, or write a document.

A piece with the key `keep` holds bytes for the server to keep, by the name that the page will use.
"""

import hashlib
import io
import pickle
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

from jeffreys.app.problems import problem_of, spelling
from jeffreys.app.workers import Piece
from jeffreys.calls.call import Call
from jeffreys.calls.commands import find_command
from jeffreys.content.charts import Plot, PlotMaker
from jeffreys.content.outline import Block, Listing, Outline, Section
from jeffreys.content.table import Table
from jeffreys.data.writing import write
from jeffreys.errors import JeffreysError, JeffreysWarning
from jeffreys.evidence.comparison import Comparison
from jeffreys.present.documents.elements import elements_of
from jeffreys.present.documents.html import as_block, as_inline
from jeffreys.present.documents.latex import latex_fragment
from jeffreys.present.documents.markdown import markdown
from jeffreys.results import Result, Supplement
from jeffreys.spec.options import Option
from jeffreys.study.editor import EditableStudy
from jeffreys.text import Language, Message, tr
from jeffreys.text.numbers import typeset_exponents
from jeffreys.text.option_names import options_spelt


def reporting_errors(
    job: Callable[[], Iterator[Piece]], options: Mapping[str, Option], language: Language
) -> Iterator[Piece]:
    """The job's pieces, and then its error if it has one. Options go by their labels."""
    try:
        with options_spelt(spelling(options, language)):
            yield from job()
    except Exception as error:
        yield {"problem": problem_of(error, options, language)}


def analysis(study: EditableStudy, call: Call, language: Language) -> Iterator[Piece]:
    """The parts of the report, the quickest first."""
    with warnings.catch_warnings(record=True, action="always", category=JeffreysWarning) as caught:
        result = study.run_call(call)
    warned = [one.message.message for one in caught if isinstance(one.message, JeffreysWarning)]
    title, tables, notices, answer = result.brief()
    asked = [table for more in result.supplements for table in more.tables]
    own = [table for table in tables if not any(table is other for other in asked)]
    parts = _Parts(language)
    headline = result.headline()
    # Where the tables only detail the sentence, the plots say more, and stand above them.
    under_workflow = find_command(call.command).workflow is not None
    plots_lead = under_workflow or not any(table.header and len(table.rows) > 1 for table in own)
    makers = result.plots() or dict(islice(result.all_plots().items(), 1))
    yield parts.of("answer", [answer]) | {
        "title": as_inline(title, language),
        "terms": [*result.family.kept, *result.terms] if isinstance(result, Comparison) else [],
        "question": as_inline(result.question(), language),
        "notices": [as_inline(notice, language) for notice in (*warned, *notices)],
    }
    yield parts.of("scale", [headline] if headline else [])
    yield parts.of("tables", own) | {"awaitsPlots": plots_lead and bool(makers)}
    yield parts.of("asked", asked)
    own_plots = (piece | {"leads": plots_lead} for piece in parts.plots("plot", makers))
    asked_plots = (p for more in result.supplements for p in parts.plots("asked", _plots_of(more)))
    yield from chain(own_plots, asked_plots) if plots_lead else chain(asked_plots, own_plots)
    for name, heading, blocks in _later_sections(result, study.as_python(call)):
        yield parts.of(name, blocks) | {"heading": as_inline(heading, language)}


def _plots_of(asked: Supplement) -> Mapping[str, PlotMaker]:
    own = asked.answer.plots() if asked.answer else {}
    return {**asked.plots, **{f"{asked.section}-{kind}": make for kind, make in own.items()}}


def _later_sections(result: Result, python: str) -> list[Section]:
    """Those after the result itself. The last has the command, and gets the Python call too."""
    *sections, call = (one for one in result.outline().sections if one.name != "result")
    *listings, versions = call.blocks
    return [*sections, call._replace(blocks=[*listings, Listing(python.splitlines()), versions])]


class _Parts:
    """A table or a plot is shown once, though a later section may hold it again."""

    def __init__(self, language: Language) -> None:
        self._language, self._shown = language, set[str]()

    def of(self, name: str, blocks: Iterable[Block]) -> Piece:
        shown, keep = [], dict[str, bytes]()
        for block in blocks:
            entry = {"kind": type(block).__name__.lower()}
            if isinstance(block, Plot):
                entry["plot"] = _digest(pickled := pickle.dumps(block))
                keep[f"plot-{entry['plot']}"] = pickled
            elif isinstance(block, Table | Message):
                entry |= self._as_text(block)
            if isinstance(block, Table | Plot) and str(entry) in self._shown:
                continue
            self._shown.add(str(entry))
            shown.append(entry | {"html": as_block(block, self._language)})
        return {"part": name, "blocks": shown, "keep": keep}

    def plots(self, name: str, makers: Mapping[str, PlotMaker]) -> Iterator[Piece]:
        """A plot that cannot be made is replaced by the reason."""
        for kind, make in makers.items():
            try:
                block: Block = make()
            except JeffreysError as error:
                block = tr("Not available. {why}", why=error.message)
            yield self.of(f"{name}-{kind}", [block])

    def _as_text(self, block: Table | Message) -> dict[str, str]:
        none = Message("")
        alone = Outline(none, None, None, [Section("", none, [block])])
        element = elements_of(alone, self._language)[-1]
        return {"markdown": markdown([element], {}), "latex": latex_fragment(element)}


def picture(plot: bytes, suffix: str, language: Language) -> Iterator[Piece]:
    """`plot` was pickled by `analysis`, and never left the server."""
    from jeffreys.present.plots.figures import as_bytes

    with typeset_exponents():
        yield _download(as_bytes(pickle.loads(plot), suffix, language), f"plot{suffix}")


def document(study: EditableStudy, suffix: str, language: Language) -> Iterator[Piece]:
    """The whole study. A format whose figures are separate files comes as a zip archive."""
    results = study.run()
    yield _written(study.path.stem + suffix, lambda path: results.report(path, language))


def workbook(study: EditableStudy, call: Call) -> Iterator[Piece]:
    result = study.run_call(call)
    name = f"{study.path.stem}-{call.command.replace(' ', '-')}.xlsx"
    yield _written(name, lambda path: write(result.to_frame(), path, result.further_records))


def _written(name: str, writer: Callable[[Path], None]) -> Piece:
    with tempfile.TemporaryDirectory() as folder:
        writer(path := Path(folder, name))
        files = sorted(one for one in Path(folder).rglob("*") if one.is_file())
        if files == [path]:
            return _download(path.read_bytes(), name)
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for file in files:
                archive.write(file, file.relative_to(folder))
    return _download(packed.getvalue(), f"{path.stem}.zip")


def _download(content: bytes, name: str) -> Piece:
    digest = _digest(content)
    return {"download": digest, "name": name, "keep": {f"file-{digest}": content}}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
