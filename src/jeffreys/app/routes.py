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
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from jeffreys.app import jobs, views
from jeffreys.app.edits import EDITS, take_upload
from jeffreys.app.families import families
from jeffreys.app.forms import under_workflows
from jeffreys.app.problems import problem_of
from jeffreys.app.requests import Request, malformed
from jeffreys.app.words import WORDS
from jeffreys.app.workers import Piece, Workers
from jeffreys.app.workspace import OutdatedError, Workspace
from jeffreys.atomic import writing_errors
from jeffreys.errors import InputError, require_choice
from jeffreys.present.formats import PLOT_FORMATS, REPORT_FORMATS
from jeffreys.spec.options import Option
from jeffreys.text import Language, tr

MOST_UPLOADED_BYTES = 10**9
_MOST_REQUEST_BYTES, _MOST_KEPT_BYTES = 10**6, 10**8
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

    def _language(self, http: HttpRequest) -> Language:
        preferred = self._default_language or http.headers.get("accept-language", "")[:2]
        return "de" if http.query_params.get("lang", preferred) == "de" else "en"

    def _page(self, http: HttpRequest) -> Response:
        request = Request({}, language := self._language(http))
        said = {key: text.render(language) for key, text in WORDS.items()}
        setup = {
            "words": said,
            "families": families(language),
            "catalogue": views.catalogue(self._workspace, request),
            "mostBytes": MOST_UPLOADED_BYTES,
            "tooLarge": _too_large().describe(language),
        }
        page = _TEMPLATES.get_template("page.html")
        return HTMLResponse(page.render(language=language, words=said, setup=setup))

    def _report_style(self, http: HttpRequest) -> Response:
        rules = _TEMPLATES.get_template("report.css").render()
        return Response(f".report {{\n{rules}\n}}", media_type="text/css")

    async def _view(self, http: HttpRequest) -> Response:
        def answer(request: Request) -> dict[str, object]:
            require_choice("name", name := http.path_params["name"], views.VIEWS)
            return views.VIEWS[name](self._workspace, request)

        return await self._answered(http, answer)

    async def _edit(self, http: HttpRequest) -> Response:
        def answer(request: Request) -> dict[str, object]:
            require_choice("name", name := http.path_params["name"], EDITS)
            return self._edited(request, partial(EDITS[name], self._workspace, request))

        return await self._answered(http, answer)

    def _edited(self, request: Request, edit: Callable[[], str]) -> dict[str, object]:
        with self._workspace.lock:
            self._workspace.require_revision(request.count("revision"))
            return {"place": edit(), **views.state(self._workspace, request)}

    async def _answered(
        self, http: HttpRequest, answer: Callable[[Request], dict[str, object]]
    ) -> Response:
        try:
            return JSONResponse(await run_in_threadpool(answer, await self._request(http)))
        except Exception as error:
            return self._refusal(http, error)

    def _refusal(
        self,
        http: HttpRequest,
        error: Exception,
        options: Mapping[str, Option] = views.FILE_OPTIONS,
    ) -> Response:
        """A refusal is an ordinary answer, which the page shows beside its cause."""
        if isinstance(error, ClientDisconnect):
            return Response(status_code=400)
        problem = problem_of(error, options, self._language(http))
        return JSONResponse({"problem": problem | {"outdated": isinstance(error, OutdatedError)}})

    async def _request(self, http: HttpRequest) -> Request:
        if _length(http) > _MOST_REQUEST_BYTES:
            raise InputError(tr("This is too long for a study."))
        try:
            body = await http.json()
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise malformed("body")
        return Request(body, self._language(http))

    async def _job(self, http: HttpRequest) -> Response:
        options: Mapping[str, Option] = views.FILE_OPTIONS
        try:
            request = await self._request(http)
            if "revision" in request.body:
                await run_in_threadpool(self._workspace.require_revision, request.count("revision"))
            options = views.options_at(self._workspace.study, request)
            job, first = self._job_for(http.path_params["name"], request)
        except Exception as error:
            return self._refusal(http, error, options)
        guarded = partial(jobs.reporting_errors, job, options, request.language)
        lines = self._lines(first, self._workers.run(guarded, request.language))
        return StreamingResponse(lines, media_type="application/x-ndjson")

    def _job_for(self, name: str, request: Request) -> tuple[Callable[[], Iterator[Piece]], Piece]:
        """The job, and what can be said before it runs."""
        study, language, suffix = self._workspace.study, request.language, request.text("suffix")
        if name == "document":
            require_choice("suffix", suffix, REPORT_FORMATS)
            return partial(jobs.document, study, suffix, language), {}
        if name == "picture":
            require_choice("suffix", suffix, PLOT_FORMATS)
            return partial(
                jobs.picture, self._kept_as(f"plot-{request.text('plot')}"), suffix, language
            ), {}
        call = views.call_at(study, request)
        if name == "workbook":
            return partial(jobs.workbook, study, call), {}
        require_choice("name", name, ["analysis"])
        workflows = {} if request.text("workflow") else {"workflows": list(under_workflows(call))}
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

    async def _download(self, http: HttpRequest) -> Response:
        if (content := self._kept.get(f"file-{http.path_params['name']}")) is None:
            return Response(status_code=404)
        headers = {"Content-Disposition": "attachment"}
        return Response(content, headers=headers, media_type="application/octet-stream")

    async def _upload(self, http: HttpRequest) -> Response:
        query, language = http.query_params, self._language(http)
        try:
            if _length(http) > MOST_UPLOADED_BYTES:
                raise _too_large()
            revision = query.get("revision", "")
            request = Request(
                {"revision": int(revision) if revision.isdecimal() else None}, language
            )
            with tempfile.TemporaryDirectory() as scratch:
                with writing_errors(path := Path(scratch, "upload")), path.open("wb") as file:
                    async for chunk in http.stream():
                        file.write(chunk)
                name, add = query.get("name", ""), "add" in query
                edit = partial(take_upload, self._workspace, path, name, add=add)
                return JSONResponse(await run_in_threadpool(self._edited, request, edit))
        except Exception as error:
            return self._refusal(http, error)


def _length(http: HttpRequest) -> int:
    """The server reads no more than a request declares, unless it comes in chunks."""
    if "transfer-encoding" in http.headers:
        raise malformed("Content-Length")
    return int(http.headers.get("content-length", 0))


def _too_large() -> InputError:
    return InputError(
        tr(
            "A file that is dropped or chosen here may have at most {most} GB, since it is copied. "
            "Open a larger one where it is, with “Browse this computer”.",
            most=MOST_UPLOADED_BYTES // 10**9,
        )
    )
