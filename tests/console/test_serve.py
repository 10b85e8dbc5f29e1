"""`flickerlab serve` as a process."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from flickerlab.console.client import Client
from flickerlab.errors import UserError
from tests.rig.screen import rig
from tests.studies import COMMAND
from tests.waiting import until


@contextmanager
def serve(study, *options, env=None, ended_by=signal.SIGTERM):
    command = [*COMMAND, "serve", study.folder, "--port", "0", "--json", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | (env or {}), **pipes) as process:
        try:
            printed = ""
            while not printed.endswith("}\n"):
                printed += (line := process.stdout.readline())
                assert line, process.stderr.read()
            said = json.loads(printed)
            token = Path(said["token_file"]).read_text().strip()
            yield Client(said["url"], token, fingerprint=said["fingerprint"])
            process.send_signal(ended_by)
            logged = printed + "".join(process.communicate(timeout=60))
            assert process.returncode == 0 and "Traceback" not in logged and token not in logged, logged
        finally:
            process.kill()


def test_without_a_screen_it_serves_and_says_why(study):
    with serve(study, "--tls", ended_by=signal.SIGINT) as client:
        until(lambda: "No window can be opened" in client.station("local").problem)  # at first it is only starting
        problem = client.station("local").problem
        assert client.station("local").state == "offline" and len(client.exposure()) == 6
        with pytest.raises(UserError, match="offline") as refusal:
            client.start("local", "P1")
        assert problem in str(refusal.value)
        with pytest.raises(UserError, match="still offline") as refusal:
            client.wait_until_idle("local", timeout_s=0.1)
        assert problem in str(refusal.value)


def test_sigterm_saves_the_running_trial_of_a_real_display(study):
    def in_trial():
        screen.press("space")
        return client.station("local").picture

    with rig(width=640, height=480) as screen, serve(study, "--pilot", env=screen.env) as client:
        client.wait_until_idle("local")
        client.start("local", "P1")
        picture = until(in_trial)
    results = study.results()
    assert [(trial.id, trial.outcome) for trial in results.trials] == [(picture.trial.id, "aborted")]
    assert [(each.mode, each.ending) for each in results.sessions.values()] == [("pilot", "stopped")]
