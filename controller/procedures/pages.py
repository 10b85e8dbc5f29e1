"""The pages that may come up in any procedure."""

from ..storage.records import Mode, Venue
from ..study.settings import Settings
from .steps import Page, page


def banner(settings: Settings, mode: Mode) -> str:
    """A study can reword it, but not hide it."""
    text = settings.text
    pilot, simulated = text.pilot_banner.strip() or "PILOT", text.simulated_banner.strip() or "SIMULATED"
    return {"real": "", "pilot": pilot, "simulated": simulated}[mode]


def waiting(settings: Settings) -> Page:
    return page(title=settings.text.waiting_title, body=settings.text.waiting, answerable=False)


def paused(settings: Settings) -> Page:
    return page(title=settings.text.paused_title, body=settings.text.paused, answerable=False)


def ready(settings: Settings, venue: Venue, *, titled: bool = True) -> Page:
    text, kiosk = settings.text, venue == "kiosk"
    return page(
        title=text.ready_title * titled,
        body=text.ready,
        hint=text.kiosk_go_on if kiosk else text.go_on,
        timeout_s=settings.kiosk.idle_s if kiosk else None,
    )
