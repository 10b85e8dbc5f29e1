"""A local display, as controller/local_display.py starts it.

Its orders and keys are one line of JSON on stdin, where no other user can read them. One more byte there stops it, and
the end of stdin says that the controller has died. On stdout it tells its address, or why it cannot start.
"""

import json
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UserError
from .agent_launch import ORPHANED, STOP
from .main import serve
from .options import load_options

if TYPE_CHECKING:
    from ..protocol.keys import KeyPair


@dataclass(frozen=True)
class OneController:
    public: str
    secret: str = field(repr=False)
    controller: str
    local = True

    def keys(self) -> "KeyPair":
        from ..protocol.keys import KeyPair

        return KeyPair(public=self.public, secret=self.secret)

    def allowed(self) -> set[str]:
        return {self.controller}

    def listening(self, address: str) -> None:
        _announce("address", address)


def _announce(kind: str, text: str) -> None:
    print(f"\nflickerlab {kind} {json.dumps(text)}", flush=True)  # graphics drivers write here too


def main() -> None:
    with open(0, "rb", buffering=0, closefd=False) as stdin:
        orders = json.loads(stdin.readline())
    try:
        options = load_options(
            state_folder=Path(orders["state_folder"]),
            screen=orders["screen"],
            windowed=orders["windowed"],
            kiosk=orders["kiosk"],
            listen="127.0.0.1",
            port=0,
        )
        serve(options, OneController(**orders["keys"]), watch=lambda: STOP if os.read(0, 1) else ORPHANED)
    except UserError as error:
        _announce("error", str(error))
        sys.exit(2)
    except ChildProcessError as error:
        sys.exit(f"{error}.")


if __name__ == "__main__":
    main()
