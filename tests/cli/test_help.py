import typer
from typer.testing import CliRunner

from flickerlab.cli.app import app


def commands(command, words=()):
    yield words, command
    for name, each in getattr(command, "commands", {}).items():
        yield from commands(each, (*words, name))


def test_every_option_is_explained_and_no_summary_is_cut_short():
    for words, command in commands(typer.main.get_command(app)):
        assert command.help and [each.name for each in command.params if not each.help] == [], words
        if names := getattr(command, "commands", None):
            lines = CliRunner().invoke(app, [*words, "--help"], terminal_width=78).output.splitlines()
            listed = {line.split()[0]: line for line in lines if line.startswith("  ")}
            assert [name for name in names if not listed[name].endswith(".") or "..." in listed[name]] == []
