"""Starting the agent. The window process imports this, so it leaves ZeroMQ and the rest to the agent."""

import contextlib
import logging
import multiprocessing
import os
import signal
import socket
import sys
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from ...errors import UserError
from ..options import DisplayOptions
from .access import Access

_NICENESS = 5


def launch_agent(options: DisplayOptions, access: Access, folder: Path) -> tuple[BaseProcess, Connection, Connection]:
    """The process, the pipe for `pipe_messages`, and the lifeline. Call it before any thread or window exists."""
    pipe, agents_pipe = _pipe()
    lifeline, agents_lifeline = _pipe()
    # A fork starts at once and shares the interpreter's memory, but only Linux forks safely.
    context = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")
    arguments = (options, access, folder, agents_pipe, agents_lifeline, (pipe, lifeline))
    process = context.Process(target=_agent_main, args=arguments, name="flickerlab agent")
    process.start()
    agents_pipe.close()
    agents_lifeline.close()
    return process, pipe, lifeline


def _pipe() -> tuple[Connection, Connection]:
    """Made of sockets on every system, since ZeroMQ cannot wait on a Windows pipe."""
    one, other = socket.socketpair()
    return Connection(one.detach()), Connection(other.detach())


def _agent_main(
    options: DisplayOptions,
    access: Access,
    folder: Path,
    pipe: Connection,
    lifeline: Connection,
    windows_ends: tuple[Connection, ...],
) -> None:
    for end in windows_ends:  # or the window's death would not close them
        end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the window process passes Ctrl-C on
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("flickerlab").setLevel(logging.INFO)
    if sys.platform != "win32":
        os.nice(_NICENESS)

    from .process import run_agent

    try:
        run_agent(options, access, folder, pipe, lifeline)
    except ChildProcessError:
        raise  # a crash, which a restart may cure
    except (UserError, OSError) as error:
        with contextlib.suppress(OSError):
            lifeline.send_bytes(str(error).encode(errors="replace"))
