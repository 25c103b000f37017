"""The server's answers: the page, its views and edits, its jobs, uploads and downloads."""

import json
import tempfile
from collections import OrderedDict
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from contextlib import aclosing
from functools import partial
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from jeffreys.app import jobs, views
from jeffreys.app.edits import EDITS, take_upload
from jeffreys.app.families import families
from jeffreys.app.forms import under_workflows
from jeffreys.app.problems import problem_of
from jeffreys.app.requests import Asked, malformed
from jeffreys.app.words import WORDS
from jeffreys.app.workers import Piece, Workers
from jeffreys.app.workspace import OutdatedError, Workspace
from jeffreys.atomic import writing_errors
from jeffreys.errors import InputError, require_choice
from jeffreys.present.formats import PLOT_FORMATS, REPORT_FORMATS
from jeffreys.spec.options import Option
from jeffreys.text import Language, tr

MOST_UPLOADED_BYTES = 10**9
_MOST_ASKED_BYTES, _MOST_KEPT_BYTES = 10**6, 10**8
_TEMPLATES = Environment(
    loader=ChoiceLoader([PackageLoader("jeffreys.app"), PackageLoader("jeffreys.present")]),
    autoescape=True,
    undefined=StrictUndefined,
)


class Routes:
    """`language` is that of the page unless its address names one; None follows the browser."""

    def __init__(self, workspace: Workspace, workers: Workers, language: Language | None) -> None:
        self._workspace, self._workers, self._default_language = workspace, workers, language
        # Plots and finished documents, the most recent last.
        self._kept: OrderedDict[str, bytes] = OrderedDict()

    def application(self, token: str) -> Starlette:
        routes = [
            Route("/", self._page),
            Route("/report.css", self._report_style),
            Route("/view/{name}", self._view, methods=["POST"]),
            Route("/edit/{name}", self._edit, methods=["POST"]),
            Route("/job/{name}", self._job, methods=["POST"]),
            Route("/upload", self._upload, methods=["POST"]),
            Route("/download/{name}", self._download),
            Mount("/static", StaticFiles(packages=[("jeffreys.app", "static")])),
        ]
        return Starlette(routes=[Mount(f"/{token}", routes=routes)])

    def _language(self, request: Request) -> Language:
        preferred = self._default_language or request.headers.get("accept-language", "")[:2]
        return "de" if request.query_params.get("lang", preferred) == "de" else "en"

    def _page(self, request: Request) -> Response:
        asked = Asked({}, language := self._language(request))
        said = {key: text.render(language) for key, text in WORDS.items()}
        setup = {
            "words": said,
            "families": families(language),
            "catalogue": views.catalogue(self._workspace, asked),
            "mostBytes": MOST_UPLOADED_BYTES,
            "tooLarge": _too_large().describe(language),
        }
        page = _TEMPLATES.get_template("page.html")
        return HTMLResponse(page.render(language=language, words=said, setup=setup))

    def _report_style(self, request: Request) -> Response:
        rules = _TEMPLATES.get_template("report.css").render()
        return Response(f".report {{\n{rules}\n}}", media_type="text/css")

    async def _view(self, request: Request) -> Response:
        def answer(asked: Asked) -> dict[str, object]:
            require_choice("name", name := request.path_params["name"], views.VIEWS)
            return views.VIEWS[name](self._workspace, asked)

        return await self._answered(request, answer)

    async def _edit(self, request: Request) -> Response:
        def answer(asked: Asked) -> dict[str, object]:
            require_choice("name", name := request.path_params["name"], EDITS)
            return self._edited(asked, partial(EDITS[name], self._workspace, asked))

        return await self._answered(request, answer)

    def _edited(self, asked: Asked, edit: Callable[[], str]) -> dict[str, object]:
        with self._workspace.lock:
            self._workspace.require_revision(asked.count("revision"))
            return {"place": edit(), **views.state(self._workspace, asked)}

    async def _answered(
        self, request: Request, answer: Callable[[Asked], dict[str, object]]
    ) -> Response:
        try:
            return JSONResponse(await run_in_threadpool(answer, await self._asked(request)))
        except Exception as error:
            return self._refusal(request, error)

    def _refusal(
        self, request: Request, error: Exception, options: Mapping[str, Option] = views.FILE_OPTIONS
    ) -> Response:
        """A refusal is an ordinary answer, which the page shows beside its cause."""
        if isinstance(error, ClientDisconnect):
            return Response(status_code=400)
        problem = problem_of(error, options, self._language(request))
        return JSONResponse({"problem": problem | {"outdated": isinstance(error, OutdatedError)}})

    async def _asked(self, request: Request) -> Asked:
        if _length(request) > _MOST_ASKED_BYTES:
            raise InputError(tr("This is too long for a study."))
        try:
            body = await request.json()
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise malformed("body")
        return Asked(body, self._language(request))

    async def _job(self, request: Request) -> Response:
        options: Mapping[str, Option] = views.FILE_OPTIONS
        try:
            asked = await self._asked(request)
            if "revision" in asked.body:
                await run_in_threadpool(self._workspace.require_revision, asked.count("revision"))
            options = views.options_at(self._workspace.study, asked)
            job, first = self._job_for(request.path_params["name"], asked)
        except Exception as error:
            return self._refusal(request, error, options)
        guarded = partial(jobs.reporting_errors, job, options, asked.language)
        lines = self._lines(first, self._workers.run(guarded, asked.language))
        return StreamingResponse(lines, media_type="application/x-ndjson")

    def _job_for(self, name: str, asked: Asked) -> tuple[Callable[[], Iterator[Piece]], Piece]:
        """The job, and what can be said before it runs."""
        study, language, suffix = self._workspace.study, asked.language, asked.text("suffix")
        if name == "document":
            require_choice("suffix", suffix, REPORT_FORMATS)
            return partial(jobs.document, study, suffix, language), {}
        if name == "picture":
            require_choice("suffix", suffix, PLOT_FORMATS)
            return partial(
                jobs.picture, self._kept_as(f"plot-{asked.text('plot')}"), suffix, language
            ), {}
        call = views.call_at(study, asked)
        if name == "workbook":
            return partial(jobs.workbook, study, call), {}
        require_choice("name", name, ["analysis"])
        workflows = {} if asked.text("workflow") else {"workflows": list(under_workflows(call))}
        return partial(jobs.analysis, study, call, language), dict(workflows)

    async def _lines(
        self, first: Piece, pieces: AsyncGenerator[Piece, None]
    ) -> AsyncGenerator[str, None]:
        """A page that stops reading ends this, and so the job."""
        async with aclosing(pieces):
            yield json.dumps(first) + "\n"
            async for piece in pieces:
                if isinstance(keep := piece.pop("keep", None), dict):
                    self._keep(keep)
                yield json.dumps(piece) + "\n"

    def _keep(self, contents: Mapping[str, bytes]) -> None:
        for name, content in contents.items():
            self._kept[name] = content
            self._kept.move_to_end(name)
            while len(self._kept) > 1 and sum(map(len, self._kept.values())) > _MOST_KEPT_BYTES:
                self._kept.popitem(last=False)

    def _kept_as(self, name: str) -> bytes:
        if name not in self._kept:
            raise malformed("plot")
        return self._kept[name]

    async def _download(self, request: Request) -> Response:
        if (content := self._kept.get(f"file-{request.path_params['name']}")) is None:
            return Response(status_code=404)
        headers = {"Content-Disposition": "attachment"}
        return Response(content, headers=headers, media_type="application/octet-stream")

    async def _upload(self, request: Request) -> Response:
        query, language = request.query_params, self._language(request)
        try:
            if _length(request) > MOST_UPLOADED_BYTES:
                raise _too_large()
            revision = query.get("revision", "")
            asked = Asked({"revision": int(revision) if revision.isdecimal() else None}, language)
            with tempfile.TemporaryDirectory() as scratch:
                with writing_errors(path := Path(scratch, "upload")), path.open("wb") as file:
                    async for chunk in request.stream():
                        file.write(chunk)
                name, add = query.get("name", ""), "add" in query
                edit = partial(take_upload, self._workspace, path, name, add=add)
                return JSONResponse(await run_in_threadpool(self._edited, asked, edit))
        except Exception as error:
            return self._refusal(request, error)


def _length(request: Request) -> int:
    """The server reads no more than a request declares, unless it comes in chunks."""
    if "transfer-encoding" in request.headers:
        raise malformed("Content-Length")
    return int(request.headers.get("content-length", 0))


def _too_large() -> InputError:
    return InputError(
        tr(
            "A file that is dropped or chosen here may have at most {most} GB, since it is copied. "
            "Open a larger one where it is, with “Browse this computer”.",
            most=MOST_UPLOADED_BYTES // 10**9,
        )
    )
