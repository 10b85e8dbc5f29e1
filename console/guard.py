"""What every request passes before it reaches a route, and the headers that every response leaves with."""

import re
from collections.abc import Collection

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .access import Access

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?))\.?(?::\d{1,5})?")
_OPEN = re.compile(r"/|/api/login|/static/[\w.]+")
_PRIVATE = re.compile(r"/b/[0-9a-f]{32}(?=/)")


def private_path(connection: HTTPConnection) -> str:
    """Browsers send a host's cookies to all its ports, but only under the cookie's path.

    So the page asks for everything under a random path, which no other port knows. Scripts need none.
    """
    return str(connection.scope.get("root_path", ""))


def cookie_name(connection: HTTPConnection) -> str:
    """Two consoles on one machine must not log each other out."""
    prefix = "__Secure-" if private_path(connection) else "__Host-"
    return f"{prefix * (connection.scope['scheme'] == 'https')}flickerlab-{connection.scope['server'][1]}"


def login_of(connection: HTTPConnection) -> str:
    return connection.cookies.get(cookie_name(connection), "")


class Guard:
    """`names` are the host names that the console answers to, beside the address that was dialled."""

    def __init__(self, app: ASGIApp, access: Access, names: Collection[str]) -> None:
        self._app, self._access = app, access
        self._names = {name.lower() for name in names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app
        scope["root_path"] = private[0] if (private := _PRIVATE.match(scope["path"])) else ""
        path = scope["path"].removeprefix(scope["root_path"])
        if refusal := self._refusal(HTTPConnection(scope), path):
            status, text = refusal
            app = JSONResponse({"error": text}, status) if path.startswith("/api/") else PlainTextResponse(text, status)
        await app(scope, receive, send_with_headers)

    def _refusal(self, connection: HTTPConnection, path: str) -> tuple[int, str] | None:
        headers, scope = connection.headers, connection.scope
        host = headers.get("host", "").lower()
        if not (named := _HOST.fullmatch(host)) or (named[1] or named[2]) not in {*self._names, scope["server"][0]}:
            return 421, "The console does not answer to this host name; add it with `serve --name`."
        own = f"{scope['scheme']}://{host}"
        foreign = headers.get("origin", own) != own or headers.get("sec-fetch-site", "none") not in (
            "same-origin",
            "none",
        )
        if foreign and (scope["method"], scope["path"]) != ("GET", "/"):  # a link to the page may stand anywhere
            return 403, "Only the console's own page may ask this."
        if scope["method"] == "POST" and headers.get("content-type", "").partition(";")[0] != "application/json":
            return 415, "Send application/json."
        if not _OPEN.fullmatch(path) and not self._access.admits(login_of(connection)):
            return 401, "Log in at the console's first page."
        return None
