"""A lab with its console, served from a thread of this process."""

import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING

import uvicorn

from ..controller.lab import Lab
from ..display.options import config_folder
from ..errors import UserError
from .access import Access, load_token
from .routes import make_app
from .service import ConsoleService
from .views import LOOPBACK_NAMES

if TYPE_CHECKING:
    from .certificates import Tls

DEFAULT_PORT = 8750


@dataclass(frozen=True)
class Console:
    url: str
    token_file: Path
    fingerprint: str | None  # of the certificate, under TLS
    _access: Access

    def link(self) -> str:
        """An address that logs in once. Browsers send no fragment, and the page takes it out of the address bar."""
        return f"{self.url}#login={self._access.ticket()}"


@contextmanager
def serving(
    lab: Lab,
    *,
    host: str = "127.0.0.1",
    port: int = DEFAULT_PORT,
    names: Sequence[str] = (),
    tls: bool = False,
    certificate: Path | None = None,
    key: Path | None = None,
) -> Iterator[Console]:
    """Enter `lab` and serve its console. Beyond loopback there is always TLS. Port 0 takes a free one."""
    if key and not certificate:
        raise UserError("--key needs --certificate.")
    token_file = config_folder() / "console" / "token"
    access = Access(load_token(token_file))
    with _listen(host, port) as listener:
        address, port = ip_address(listener.getsockname()[0]), listener.getsockname()[1]
        shown = (*names, socket.gethostname())[0] if address.is_unspecified else host
        known = [shown, *names, *LOOPBACK_NAMES]
        if not address.is_loopback:
            known += [socket.gethostname(), f"{socket.gethostname().partition('.')[0]}.local"]
        secured = None
        if tls or certificate or not address.is_loopback:
            from .certificates import given, self_signed

            secured = given(certificate, key) if certificate else self_signed(token_file.with_name("tls.pem"), known)
        service = ConsoleService(lab)
        known += secured.names if secured and certificate else ()
        with lab, service.watch.following_record(), _answering(listener, service, access, known, secured):
            service.restore_stations()
            url = f"{'https' if secured else 'http'}://{f'[{shown}]' if ':' in shown else shown}:{port}/"
            yield Console(url, token_file, secured.fingerprint if secured else None, access)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        raise UserError(
            f"The console cannot listen on {host}:{port} ({error}); choose another --host or --port."
        ) from error
    # asyncio does this only for sockets that it made itself. Without it an answer's body waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _answering(
    listener: socket.socket, service: ConsoleService, access: Access, names: Sequence[str], tls: "Tls | None"
) -> Iterator[None]:
    closing = threading.Event()
    config = uvicorn.Config(
        make_app(service, access, names=names, closing=closing),
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="error",
        access_log=False,  # addresses have participants' ids in them
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=3,
        ssl_context_factory=(lambda *_: tls.context) if tls else None,
    )
    config.load()
    server = uvicorn.Server(config)
    threads = (
        threading.Thread(target=server.run, args=([listener],), name="console", daemon=True),
        threading.Thread(target=service.follow_record, args=(closing,), name="record", daemon=True),
    )
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        closing.set()
        service.jobs.close()
        service.editor.close()
        server.should_exit = True
        for thread in threads:
            thread.join()
