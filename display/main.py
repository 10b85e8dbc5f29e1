"""Running a display: the agent in a process of its own, and the window in this one."""

import contextlib
import shutil
import signal
import threading
from collections.abc import Callable
from pathlib import Path

from ..errors import UserError
from .agent.access import Access, PairedControllers
from .agent.launch import launch_agent
from .agent.picture_store import new_pixel_folder
from .options import DisplayOptions, config_folder
from .pipe_messages import STOP


def serve(
    options: DisplayOptions,
    access: Access | None = None,
    *,
    watch: Callable[[], bytes] | None = None,
    pixel_folder: Path | None = None,
) -> None:
    """Run until the window closes. SIGINT and SIGTERM end a running trial as `aborted` and save it first.

    By default it obeys the paired controllers, and waits for a monitor if there is none. `watch` is called in a thread,
    and blocks until it has a word for the agent's lifeline.
    """
    folder = pixel_folder or new_pixel_folder(options.state_folder)
    agent, pipe, lifeline = launch_agent(options, access or PairedControllers(config_folder()), folder)

    def say(word: bytes) -> None:
        with contextlib.suppress(OSError):
            lifeline.send_bytes(word)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: say(STOP))
    if watch:
        threading.Thread(target=lambda: say(watch()), daemon=True).start()
    try:
        from .window.loop import run_window

        with contextlib.suppress(EOFError, ConnectionError):  # the agent has gone, and says why below
            run_window(options, pipe, await_monitor=access is None)
    finally:
        pipe.close()
        agent.join(timeout=2)
        agent.kill()
        agent.join()
        shutil.rmtree(folder, ignore_errors=True)
    with contextlib.suppress(EOFError, OSError):
        raise UserError(lifeline.recv_bytes().decode())
    if agent.exitcode:
        raise ChildProcessError(f"The display's agent process ended with status {agent.exitcode}")
