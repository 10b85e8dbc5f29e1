"""Who may command a display: the one controller that started it, or those paired with its station."""

import json
import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import UserError

if TYPE_CHECKING:  # the window process imports this module, and has no use for ZeroMQ
    from ...protocol.keyring import Keyring
    from ...protocol.keys import KeyPair

log = logging.getLogger(__name__)


def announce(kind: str, text: str) -> None:
    """Tell the controller that started this display, on a stdout that graphics drivers write to as well."""
    print(f"\nflickerlab {kind} {json.dumps(text)}", flush=True)


@dataclass(frozen=True)
class OneController:
    public: str
    secret: str = field(repr=False)
    controller: str

    def keys(self) -> "KeyPair":
        from ...protocol.keys import KeyPair

        return KeyPair(public=self.public, secret=self.secret)

    def allowed(self) -> set[str]:
        return {self.controller}

    def listening(self, address: str) -> None:
        announce("address", address)


@dataclass(frozen=True)
class PairedControllers:
    config_folder: Path

    def keys(self) -> "KeyPair":
        return self._keyring().own()

    def allowed(self) -> set[str]:
        """Read afresh each time, so that pairing and revoking need no restart. An unreadable list allows nobody."""
        try:
            return {peer.key for peer in self._keyring().peers()}
        except (UserError, OSError):
            return set()

    def listening(self, address: str) -> None:
        names = ", ".join(peer.name for peer in self._keyring().peers())
        log.info("Listening on %s. Paired with %s.", address, names or "nobody: run `flickerlab station pair`")

    def _keyring(self) -> "Keyring":
        from ...protocol.keyring import Keyring

        return Keyring(self.config_folder, "station")


Access = OneController | PairedControllers
