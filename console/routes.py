"""The HTTP API: each route decodes a request, asks the service, and encodes the answer."""

import asyncio
import json
import threading
import time
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ..errors import UserError
from . import views
from .access import Access
from .documents import document_routes
from .editor import ACTIONS, MAX_UPLOAD_BYTES
from .guard import Guard, cookie_name, login_of, private_path
from .refusals import STATUSES
from .service import ConsoleService
from .stills import Still

T = TypeVar("T")

STATIC = Path(__file__).with_name("static")
MAX_BODY_BYTES = 512 * 1024  # the longest notes, twice over, with every character escaped
LOOK_EVERY_S = 0.02


class _Since(Struct):
    after: int | None = None
    wait_s: Annotated[float, Meta(ge=0, le=30)] = 0


class _Search(Struct):
    search: str = ""


class _Still(Struct):
    pair: str
    image: Still = "original"


class _EditorPicture(Struct):
    draft: str
    name: str


async def _asked(request: Request, kind: type[T]) -> T:
    try:
        if request.method == "POST":
            return msgspec.json.decode(await request.body(), type=kind)
        return msgspec.convert(dict(request.query_params), kind, strict=False)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise UserError(f"The request is not understood: {str(error)[:200]}.") from error


def _json(answer: object) -> Response:
    return Response(msgspec.json.encode(answer), media_type="application/json")


def _route(method: str, path: str, kind: type[T], act: Callable[[T], Any], *, quick: bool = False) -> Route:
    """A `quick` act runs at once, so that a stop never queues for a thread."""

    async def endpoint(request: Request) -> Response:
        asked = await _asked(request, kind)
        answer = act(asked) if quick else await run_in_threadpool(act, asked)
        return answer if isinstance(answer, Response) else _json(answer)

    return Route(path, endpoint, methods=[method])


async def _refuse(_: Request, error: Exception) -> Response:
    status = next((status for kind, status in STATUSES.items() if isinstance(error, kind)), 400)
    return JSONResponse({"error": str(error), "kind": type(error).__name__}, status)


def make_app(service: ConsoleService, access: Access, *, names: Collection[str], closing: threading.Event) -> ASGIApp:
    get, post = partial(_route, "GET"), partial(_route, "POST")

    async def log_in(request: Request) -> Response:
        login = access.log_in((await _asked(request, views.Login)).token, request.client.host if request.client else "")
        response = _json({"api": views.API_VERSION})
        secure, path = request.scope["scheme"] == "https", f"{private_path(request)}/"
        response.set_cookie(cookie_name(request), login, path=path, httponly=True, samesite="strict", secure=secure)
        return response

    async def log_out(request: Request) -> Response:
        access.log_out(login_of(request))
        return _json(None)

    async def state(request: Request) -> Response:
        since = await _asked(request, _Since)
        give_up_s = time.monotonic() + since.wait_s
        while service.watch.latest == since.after and time.monotonic() < give_up_s and not closing.is_set():
            await asyncio.sleep(LOOK_EVERY_S)
        return _json(await run_in_threadpool(service.watch.state, since.after))

    def still(wanted: _Still) -> Response:
        return Response(service.still(wanted.pair, wanted.image), media_type="image/jpeg")

    def report(selection: views.Selection) -> Response:
        page, notes = service.reports.make(selection)
        return JSONResponse(notes, headers={"Flickerlab-Report": f"/{page}"})

    def export(wanted: views.Export) -> Response:
        name, content, notes = service.jobs.export(wanted)
        headers = {"Content-Disposition": f'attachment; filename="{name}"', "Flickerlab-Notes": json.dumps(notes)}
        return Response(content, headers=headers, media_type="application/octet-stream")

    def editing(action: str) -> Route:
        async def endpoint(request: Request) -> Response:
            answer = await run_in_threadpool(service.editor.ask, action, await request.body())
            return Response(answer, media_type="application/json")

        upload_bytes = MAX_UPLOAD_BYTES * 4 // 3 * (action == "open")  # in base 64
        return Route(f"/api/editor/{action}", endpoint, methods=["POST"], max_body_size=MAX_BODY_BYTES + upload_bytes)

    routes = [
        get("/", Struct, lambda _: FileResponse(STATIC / "index.html")),
        Mount("/static", StaticFiles(directory=STATIC)),
        Route("/api/login", log_in, methods=["POST"]),
        Route("/api/logout", log_out, methods=["POST"]),
        Route("/api/state", state),
        get("/api/study", Struct, lambda _: service.study()),
        get("/api/still", _Still, still),
        post("/api/connect", views.AtStation, service.connect),
        post("/api/disconnect", views.AtStation, service.disconnect),
        post("/api/start", views.Start, service.start),
        *(
            post(f"/api/{each}", views.AtStation, partial(service.order, each), quick=True)
            for each in get_args(views.Order)
        ),
        post("/api/dismiss", views.Dismiss, lambda alert: service.watch.dismiss(alert.number)),
        get("/api/participants", _Search, lambda asked: service.participants(asked.search)),
        get("/api/participant", views.Person, service.participant),
        post("/api/notes", views.Notes, service.set_notes),
        post("/api/exclude", views.Exclude, service.exclude),
        post("/api/withdraw", views.Person, service.withdraw),
        get("/api/exposure", views.Selection, lambda asked: service.exposure(asked.mode, asked.venue)),
        get("/api/cells", views.Selection, lambda asked: service.cells(asked.mode, asked.venue)),
        get("/api/results", Struct, lambda _: service.results()),
        post("/api/report", views.Selection, report),
        get("/api/contact-sheet", Struct, lambda _: service.contact_sheet()),
        post("/api/contact-sheet", views.Request, lambda _: service.make_contact_sheet()),
        post("/api/export", views.Export, export),
        *map(editing, ACTIONS),
        get("/api/editor/picture", _EditorPicture, lambda at: FileResponse(service.editor.picture(at.draft, at.name))),
        *document_routes(service.folder, service.reports),
    ]
    app = Starlette(routes=routes, exception_handlers={UserError: _refuse}, max_body_size=MAX_BODY_BYTES)
    return Guard(app, access, names)
