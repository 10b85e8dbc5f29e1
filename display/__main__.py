"""A local display, as controller/stations/local.py starts it.

Its orders and keys are one line of JSON on stdin, where no other user can read them. One more byte there stops it, and
the end of stdin says that the controller has died. On stdout it tells its address, or why it cannot start.
"""

import json
import os
import sys
from pathlib import Path

from ..errors import UserError
from .agent.access import OneController, announce
from .main import serve
from .options import load_options
from .pipe_messages import ORPHANED, STOP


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
        access, folder = OneController(**orders["keys"]), Path(orders["pixel_folder"])
        serve(options, access, watch=lambda: STOP if os.read(0, 1) else ORPHANED, pixel_folder=folder)
    except UserError as error:
        announce("error", str(error))
        sys.exit(2)
    except ChildProcessError as error:
        sys.exit(f"{error}.")


if __name__ == "__main__":
    main()
