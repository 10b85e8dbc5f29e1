"""Runs each shell script that the host sends, and answers with its status and output."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

PORT = Path("/dev/virtio-ports/commands")

while not PORT.exists():
    time.sleep(0.1)
with PORT.open("r+b", buffering=0) as port:
    answers = open(port.fileno(), "w", closefd=False)  # noqa: SIM115
    print("booted", file=answers, flush=True)
    for line in port:
        with tempfile.TemporaryFile("w+", errors="replace") as output:  # a pipe would be held open by a background job
            done = subprocess.run(["bash", "-ec", json.loads(line)], stdout=output, stderr=output)
            output.seek(0)
            print(json.dumps([done.returncode, output.read()]), file=answers, flush=True)
