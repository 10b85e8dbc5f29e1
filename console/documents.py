"""The routes to a study's own pages: its reports and its contact sheet. No GET changes anything."""

import base64
import hashlib
from functools import cache
from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from ..controller.study.folder import OTHER_REPORTS, REPORT_FILE, REPORT_FOLDER
from ..stimuli.reading import contact_sheet
from .guard import private_path
from .reports import KINDS, Reports, page_of

_CLOSED = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
# The report quotes users' text, so it can run no script, send no form and fetch nothing. It keeps its origin only so
# that its links to its tables and figures work.
REPORT_POLICY = f"sandbox allow-same-origin allow-downloads; {_CLOSED}; img-src data:"


@cache
def _sheet_policy() -> str:
    """The sheet may run this release's script and no other, since a study can come from anyone."""
    from jinja2 import Template

    page = Path(contact_sheet.__file__).with_suffix(".html").read_text("utf-8")
    source = Template(page.partition("<script>")[2].partition("</script>")[0], keep_trailing_newline=True)
    script = source.render(flicker_ms=(contact_sheet.FLICKER_IMAGE_MS, contact_sheet.FLICKER_BLANK_MS))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return f"{_CLOSED}; img-src 'self' data:; script-src 'sha256-{digest}'"


def document_routes(study: Path, reports: Reports) -> list[Route]:
    def report(request: Request) -> Response:
        """For a script, /report.html is whichever it has just asked for. The page links to each by its own path."""
        if kind := request.path_params.get("kind"):
            page = next((study / page_of(each) for each in KINDS if "-".join(each) == kind), None)
        else:
            page = study / REPORT_FILE if private_path(request) else reports.latest()
        if page and (name := request.path_params.get("name")):
            page = _listed(page.parent / REPORT_FOLDER, name)
        return _file(page, REPORT_POLICY, "There is no such report. Make one under Results.")

    def sheet(request: Request) -> Response:
        name = request.path_params.get("name")
        file = _listed(study / contact_sheet.THUMBNAIL_FOLDER, name) if name else study / contact_sheet.PAGE_NAME
        return _file(file, _sheet_policy(), "There is no contact sheet. Make one under Pairs.")

    folders, parts = ("", f"/{OTHER_REPORTS}/{{kind}}"), (REPORT_FILE, f"{REPORT_FOLDER}/{{name}}")
    return [
        *(Route(f"{folder}/{part}", report) for folder in folders for part in parts),
        Route(f"/{contact_sheet.PAGE_NAME}", sheet),
        Route(f"/{contact_sheet.THUMBNAIL_FOLDER}/{{name}}", sheet),
    ]


def _listed(folder: Path, name: str) -> Path | None:
    """A name from a request never becomes a path."""
    return next((each for each in folder.glob("*") if each.name == name), None)


def _file(path: Path | None, policy: str, missing: str) -> Response:
    if path and path.is_file():
        return FileResponse(path, headers={"Content-Security-Policy": policy})
    return PlainTextResponse(missing, 404)
