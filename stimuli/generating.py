"""A set of pairs from drawn scenes."""

import re
from pathlib import Path
from random import Random

import numpy as np

from ..model.colour_space import ColourSpace
from ..progress import Progress, silent
from .cartoon.scenes import SETTINGS, draw_scene
from .pairs import Pair, write_pairs
from .pictures import write_picture
from .svg import render_svg


def generate_pairs(
    study_folder: Path,
    count: int,
    *,
    seed: int,
    space: ColourSpace,
    size: tuple[int, int] = (1280, 800),
    magnitudes: tuple[float, float] = (1.2, 22),
    progress: Progress = silent,
) -> list[Pair]:
    """Draw `count` scenes, recolour one object in each, and write stimuli/ and pairs.csv."""
    pairs = []
    for index, magnitude in enumerate(progress(np.geomspace(*magnitudes, count), total=count, description="Drawing")):
        rng = Random(f"{seed}/{index}")
        setting = list(SETTINGS)[(seed + 3 * index) % len(SETTINGS)]
        svg = draw_scene(setting, seed=f"{seed}/{index}", aspect=size[0] / size[1], busyness=rng.random())
        original = render_svg(svg, width=size[0], height=size[1])
        fills = sorted(set(re.findall(r'fill="#\w+" fill-opacity="1', svg)))
        rng.shuffle(fills)
        for fill in fills:
            probe = render_svg(svg.replace(fill, 'fill="#000" fill-opacity="1'), width=size[0], height=size[1])
            cover = np.abs(probe.astype(int) - original).max(axis=2)
            if 0.002 < (cover > 0).mean() < 0.05:
                break
        inside = cover > 0
        colours, weight = space.from_srgb(original[inside]), cover[inside][:, None] / cover.max()
        away = -colours.mean(axis=0) * (0, 1, 1)
        changed = original.copy()
        moved = colours + weight * away / np.linalg.norm(away) * magnitude / weight.mean()
        changed[inside] = space.to_srgb(moved).round().clip(0, 255)
        name = f"scene{index + 1:03}"
        paths = [study_folder / "stimuli" / f"{name}{ending}.png" for ending in ("", "_changed")]
        write_picture(paths[0], original)
        write_picture(paths[1], changed)
        pairs.append(Pair(name=name, scene=name, original=paths[0], changed=paths[1], mask=None, extra={}))
    write_pairs(study_folder / "pairs.csv", pairs)
    return pairs
