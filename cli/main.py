"""The `flickerlab` command's entry. It imports next to nothing before it can catch Ctrl-C."""

import os
import signal
import sys


def main() -> None:
    try:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that drafts are cleared away
        # Work is spread over the cores by pair or by fold. Idle BLAS threads would spin beside it and the display.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from .app import run_app

        run_app()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)  # as typer does, once a command runs
