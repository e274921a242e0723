"""The server's routes."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import Field, TypeAdapter, ValidationError

from edgewalk.errors import InputError, first_line
from edgewalk.results.pages import TEMPLATES
from edgewalk.results.record import Undo
from edgewalk.results.result import Result
from edgewalk.review.changes import AddNote, Change, Context
from edgewalk.review.desk import Desk, NoSuchResultError
from edgewalk.review.guard import HEADERS, refusal
from edgewalk.review.shared_result import OutdatedError
from edgewalk.review.tasks import TASKS

FROM_REPORTS = ("drawing.js", "page.css", "scans.css", "study_details.css")
PAGE_FILES = {
    path.name: path for path in (*(Path(__file__).parent / "page").iterdir(), *map(TEMPLATES.joinpath, FROM_REPORTS))
}
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
STATUSES: dict[type[Exception], int] = {NoSuchResultError: 404, OutdatedError: 409, InputError: 400, OSError: 500}


def make_app(desk: Desk, token: str, model: str | None = None) -> FastAPI:
    task = TASKS[desk.cohort.job.task]
    any_change: Any = Annotated[task.changes, Field(discriminator="do")]
    changes: TypeAdapter[Change] = TypeAdapter(any_change)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        desk.open()
        yield
        await run_in_threadpool(desk.close)

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    for kind in (*STATUSES, ValidationError, RequestValidationError):
        app.add_exception_handler(kind, _explain)

    @app.middleware("http")
    async def guard(request: Request, go_on: Callable[[Request], Awaitable[Response]]) -> Response:
        refused = refusal(request.method, request.scope["path"], request.headers, token)
        response = _error(*refused) if refused else await go_on(request)
        response.headers.update(HEADERS)
        return response

    @app.get("/api/queue")
    def queue() -> Response:
        return _json({"task": task.job.task, "folder": desk.cohort.out.name, "rows": desk.queue()})

    @app.get("/api/status")
    def status(name: str | None = None) -> Response:
        revision = desk.result(name).read().record.revision if name else None
        return _json({"writing": desk.deriver.is_busy, "problems": desk.problems, "revision": revision})

    @app.get("/api/result")
    def result(name: str) -> Response:
        current = desk.result(name).read()
        return _json(_about(current) | task.view(current, None))

    @app.get("/api/pixels")
    def pixels(name: str, index: int) -> Response:
        frames = task.pixels(desk.result(name).read(), index)
        shape = {"X-Shape": ",".join(map(str, frames.shape))}
        return Response(frames.tobytes(), headers=shape, media_type="application/octet-stream")

    @app.get("/api/details")
    def details(name: str) -> Response:
        return _json({"html": task.details(desk.result(name).read())})

    def apply(name: str, revision: int, change: Change) -> Response:
        context = Context(model)
        needed = None if isinstance(change, AddNote) else revision  # a note holds whatever has happened since
        before, after = desk.result(name).change(needed, lambda current: change.corrections(current, context))
        shown = before if before.record.revision == revision else None
        return _json(_about(after) | task.view(after, shown) | {"walk": context.walk, "whole": shown is None})

    @app.post("/api/change")
    async def change(name: str, revision: int, request: Request) -> Response:
        return await run_in_threadpool(apply, name, revision, changes.validate_json(await request.body()))

    @app.get("/{file:path}")
    def page(file: str) -> Response:
        path = PAGE_FILES.get(file or "index.html")
        if path is None or path.suffix not in MEDIA_TYPES:
            return _error(404, "there is no such page")
        return Response(path.read_bytes(), media_type=MEDIA_TYPES[path.suffix])

    return app


def _about(result: Any) -> dict[str, Any]:
    return {
        "revision": result.record.revision,
        "answer": result.record.first_revision,  # another once a batch has redone it
        "note": result.verdict_note,
        "undo": _step(result, result.record.step_back()),
        "redo": _step(result, result.record.step_forward()),
        "in_force": result.record.standing(),
        **{name: getattr(result, name) for name in ("name", "verdict", "confidence", "doubtful", "edited")},
    }


def _step(result: Result, step: Undo | None) -> dict[str, Any] | None:
    """Describe the correction that a step would undo or bring back, and say where to look for it."""
    if step is None:
        return None
    entry = result.record.entries[step.numbers[0] - 1]
    if isinstance(entry, Undo) and not entry.is_reset:
        return _step(result, entry)
    place = {axis: index for axis in ("slice", "phase", "scan") if (index := getattr(entry, axis, None)) is not None}
    return {"text": entry.describe(), "place": place or None}


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, ValidationError | RequestValidationError):
        problem = error.errors()[0]
        return _error(400, f"{'.'.join(map(str, problem['loc'])) or 'the request'}: {problem['msg']}")
    return _error(next(status for kind, status in STATUSES.items() if isinstance(error, kind)), first_line(error))


def _error(status: int, cause: str) -> Response:
    return _json({"error": cause}, status)


def _json(content: dict[str, Any], status: int = 200) -> Response:
    """Encode plain values directly: FastAPI's encoder would visit each of a cine's points in Python."""
    return Response(json.dumps(content, separators=(",", ":")), status, media_type="application/json")
