"""Calling resvg. Nothing can interrupt it, so a user's file is drawn in a process that can be stopped."""

import importlib.util
import io
import json
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import UserError

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_DRAWING_S = 30.0

_FONT = "DejaVu Sans"
_PROGRAM = "import json, sys, resvg_py; sys.stdout.buffer.write(resvg_py.svg_to_bytes(**json.load(sys.stdin)))"


def draw(markup: str, file: Path | None, **options: Any) -> "Image":
    """`markup` has been checked, and `file` is where it came from, if it is a user's. `options` are resvg's."""
    import resvg_py
    from PIL import Image

    options |= dict.fromkeys(("font_family", "serif_family", "sans_serif_family"), _FONT)
    options |= {"svg_string": markup, "dpi": 96, "skip_system_fonts": True}
    options["font_files"] = [_font_file()] if "<text" in markup else None
    png = resvg_py.svg_to_bytes(**options) if file is None else _draw_in_subprocess(file, options)
    return Image.open(io.BytesIO(png))


def _draw_in_subprocess(file: Path, options: dict[str, Any]) -> bytes:
    command = [sys.executable, "-P", "-c", _PROGRAM]
    try:
        done = subprocess.run(
            command, input=json.dumps(options).encode(), capture_output=True, timeout=MAX_DRAWING_S, check=True
        )
    except subprocess.TimeoutExpired:
        raise UserError(
            f"{file} is over the limit of {MAX_DRAWING_S:g} s to draw. Remove its filters, or export it as a PNG."
        ) from None
    except subprocess.CalledProcessError as error:
        cause = error.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "the renderer stopped"
        raise UserError(f"{file} cannot be drawn ({cause}). Save it again as plain SVG.") from None
    return done.stdout


def _font_file() -> str:
    """One font that comes with our dependencies, so that text is the same on every machine."""
    spec = importlib.util.find_spec("matplotlib")
    assert spec and spec.origin
    return str(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf")
