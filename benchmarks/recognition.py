"""How well copies of a scene are recognised. It is part of the import benchmark."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from flickerlab.stimuli.cache import open_cache
from flickerlab.stimuli.reading.groups import first_of_group
from flickerlab.stimuli.reading.likeness import look_alikes, looking_like
from flickerlab.stimuli.reading.pictures import read_picture

from .scene_copies import ARRAYS, array, cartoons, copy_of, thumbnail_of
from .tools import OUTSIDE_DATA, table

CUTS = (0.1, 0.25, 0.45)  # of the width and of the height
OSIE_FOR_TUNING = 180  # thresholds were chosen on these, and on cartoons and arrays of other seeds

METHOD = (
    "Each simulated copy is also patched, resized and compressed, and most are mirrored or tinted. No scene here was "
    "used to choose thresholds. Photographs are from OSIE (Xu et al. 2014), which holds one scene twice, and the CB "
    "Database (Sareen et al. 2016)."
)


def _photographs(files: Iterable[Path]) -> Iterator[Image.Image]:
    return (Image.fromarray(read_picture(file)) for file in files)


def _sets(random: np.random.Generator) -> dict[str, Iterable[Image.Image]]:
    osie = sorted(OUTSIDE_DATA.glob("gaze/osie/images/*.jpg"))[OSIE_FOR_TUNING:]
    return {
        "photographs": _photographs([*osie, *sorted(OUTSIDE_DATA.glob("timed-pairs/scene???.jpg"))]),
        "cartoons": cartoons(100, "report"),
        "arrays": [array(kind, random) for kind in ARRAYS for _ in range(20)],
    }


def recognition() -> str:
    """Each copy is sought among the scenes of all sets."""
    random = np.random.default_rng(2027)
    sets, scenes, copies = [], [], []
    for name, images in _sets(random).items():
        for image in images:
            sets.append(name)
            scenes.append(thumbnail_of(image, random))
            copies += [thumbnail_of(copy_of(image, (cut, cut), random), random) for cut in CUTS]
    with tempfile.TemporaryDirectory() as folder, open_cache(Path(folder)) as store:
        found = [at // len(CUTS) in like for at, like in enumerate(looking_like(copies, scenes, store))]
        joined = np.array(first_of_group(len(scenes), look_alikes(scenes, store))) != np.arange(len(scenes))
    rows = []
    for name in dict.fromkeys(sets):
        own = np.array(sets) == name
        shares = np.reshape(found, (-1, len(CUTS)))[own].mean(axis=0)
        rows.append((f"{own.sum()} {name}", *(f"{share:.0%}" for share in shares), joined[own].sum()))
    header = ["copies recognised", *(f"cropped {cut:.0%}" for cut in CUTS), "scenes joined"]
    return "\n\n".join(["### Recognising a scene", table(header, rows), METHOD])
