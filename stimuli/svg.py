"""Rendering SVG."""

import io
from pathlib import Path

import numpy as np
import resvg_py
from numpy.typing import NDArray
from PIL import Image


def render_svg(source: Path | str, *, width: int | None = None, height: int | None = None) -> NDArray[np.uint8]:
    text = source.read_text() if isinstance(source, Path) else source
    png = resvg_py.svg_to_bytes(text, width=width, height=height, background="white", skip_system_fonts=True, dpi=96)
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))
