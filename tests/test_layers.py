"""Each folder imports only those below it, and start-up stays light."""

import ast
import graphlib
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


def imports_of(path):
    """All that a file names in the project, also within functions and for type checking alone."""
    package = ".".join(("flickerlab", *path.relative_to(ROOT).parent.parts))
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{name.name}" for name in node.names if module.startswith("flickerlab"))


def folders_imported_by(folder):
    imported = {name.split(".")[1] for path in (ROOT / folder).rglob("*.py") for name in imports_of(path)}
    return imported & set(LAYERS)


def test_no_modules_import_each_other():
    files = {
        ".".join(("flickerlab", *path.relative_to(ROOT).with_suffix("").parts)).removesuffix(".__init__"): path
        for folder in LAYERS
        for path in (ROOT / folder).rglob("*.py")
    }
    graph = {
        module: {name if name in files else name.rpartition(".")[0] for name in imports_of(path)}
        for module, path in files.items()
    }
    assert set(files) <= set(graphlib.TopologicalSorter(graph).static_order())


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
        ("flickerlab.display.main, flickerlab.display.agent.commands", HEAVY | {"numpy"}),
        ("flickerlab.controller.controller, flickerlab.analysis.exchange.export", HEAVY | {"pyglet"}),
    ],
)
def test_heavy_libraries_wait_until_they_are_used(modules, unwanted):
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True).stdout
    assert unwanted.isdisjoint(loaded.split())
