import subprocess
import sys

import pytest

INTERRUPTED_AT_IMPORT = """
import signal, sys
sys.addaudithook(lambda event, args: event == "import" and args[0] == {module!r} and signal.raise_signal(signal.SIGINT))
from flickerlab.cli.main import main
main()
"""


@pytest.mark.parametrize("module", ["typer", "flickerlab.cli.common"])
def test_ctrl_c_while_the_command_loads_prints_nothing(module):
    code = INTERRUPTED_AT_IMPORT.format(module=module)
    done = subprocess.run([sys.executable, "-P", "-c", code, "--version"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")
