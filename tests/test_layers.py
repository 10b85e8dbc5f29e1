"""Each folder imports only those below it, and start-up stays light."""

import ast
import subprocess
import sys
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    "cli",
    "console",
    "analysis",
    "controller",
    "display",
    "stimuli",
    "model",
    "calibration",
    "protocol",
    "tables",
]
HEAVY = {"scipy", "sklearn", "colour", "matplotlib", "skimage"}


def folders_imported_by(folder):
    for path in (ROOT / folder).rglob("*.py"):
        package = ".".join(("flickerlab", *path.relative_to(ROOT).parent.parts))
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                for name in node.names:
                    top, second, *_ = f"{module}.{name.name}".split(".")
                    if top == "flickerlab" and second in LAYERS:
                        yield second


@pytest.mark.parametrize("folder", LAYERS)
def test_a_folder_imports_only_those_below_it(folder):
    allowed = {"display", "protocol"} if folder == "display" else set(LAYERS[LAYERS.index(folder) :])
    assert set(folders_imported_by(folder)) <= allowed


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {path.parent for name in (*LAYERS, "systemd") for path in (ROOT / name).rglob("*.py")}
    assert {".".join(("flickerlab", *folder.relative_to(ROOT).parts)) for folder in folders} | {"flickerlab"} == set(
        listed
    )


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("flickerlab.cli.app", HEAVY | {"numpy", "rich", "msgspec", "zmq"}),
        ("flickerlab.display.main, flickerlab.display.agent", HEAVY | {"numpy"}),
        ("flickerlab.controller.controller, flickerlab.analysis.exchange.export", HEAVY | {"pyglet"}),
    ],
)
def test_heavy_libraries_wait_until_they_are_used(modules, unwanted):
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True).stdout
    assert unwanted.isdisjoint(loaded.split())
