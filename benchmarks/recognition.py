"""How well, and how quickly, copies of a scene are recognised. It is part of the import benchmark."""

import tempfile
import time
import tracemalloc
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from flickerlab.stimuli.cache import Cache, open_cache
from flickerlab.stimuli.making.svg import read_svg
from flickerlab.stimuli.reading.groups import first_of_group
from flickerlab.stimuli.reading.likeness import keypoints_of, look_alikes, looking_like
from flickerlab.stimuli.reading.pictures import read_picture

from .scene_copies import ARRAYS, array, cartoons, copy_of, shapes, thumbnail_of
from .tools import OUTSIDE_DATA, table

CUTS = {
    "none": (0, 0),
    "5%": (0.05, 0.05),
    "10%": (0.1, 0.1),
    "25% of the width": (0.25, 0),
    "25%": (0.25, 0.25),
    "35%": (0.35, 0.35),
    "45%": (0.45, 0.45),
}
COPIED = 200  # of each set
OSIE_FOR_TUNING = 180

METHOD = (
    "The share of copies that were recognised, by how much was cut from both the width and the height, on random "
    f"sides. Up to {COPIED} scenes of a set are copied once for each column, and sought among the scenes of all sets. "
    "Every copy also has a patch over 2% of the scene, is resized by 0.6 to 1.2 and is saved as a JPEG of quality 40 "
    "to 89; half are mirrored, a quarter are stretched back to the old shape, and four in five are made grey, sepia, "
    "darker or lighter. The last column counts scenes joined to another when all sets are one study; OSIE holds one "
    "scene twice. Thresholds were "
    f"chosen on the first {OSIE_FOR_TUNING} OSIE pictures and on cartoons and arrays of other seeds, none of which is "
    "scored here. The photographs are from OSIE (Xu et al. 2014), the CB Database (Sareen, Ehinger and Wolfe 2016) "
    "and GitHub gapJ/change_blindness; the clip art is from openclipart and GCompris."
)
SCALE_METHOD = (
    "Synthetic scenes of 30 shapes, of which 50 are copies cut by 25% as above. Times are CPU time on one thread, "
    "without finding keypoints, which is part of measuring a pair. Memory is the peak that a comparison "
    "allocates with a pair removed."
)


def _photographs(files: Iterable[Path]) -> Iterator[Image.Image]:
    return (Image.fromarray(read_picture(file)) for file in files)


def _sets(random: np.random.Generator) -> dict[str, Iterable[Image.Image]]:
    drawings = map(read_svg, sorted(OUTSIDE_DATA.glob("scenes/*.svg")))
    return {
        "OSIE photographs": _photographs(sorted(OUTSIDE_DATA.glob("gaze/osie/images/*.jpg"))[OSIE_FOR_TUNING:]),
        "CB Database rooms": _photographs(sorted(OUTSIDE_DATA.glob("timed-pairs/scene???.jpg"))),
        "outdoor photographs": _photographs(sorted(OUTSIDE_DATA.glob("photo-pairs/*_changed.jpg"))),
        "clip art": (Image.fromarray(each.render(each.fitted(640, 480))) for each in drawings),
        "generated cartoons": cartoons(1000, "report"),
        **{f"arrays: {kind}": [array(kind, random) for _ in range(50)] for kind in ARRAYS},
    }


def _accuracy(store: Cache) -> str:
    random = np.random.default_rng(2027)
    sets: list[str] = []
    scenes, copies = [], []
    for name, images in _sets(random).items():
        for number, image in enumerate(images):
            if number < COPIED:
                copies.append([thumbnail_of(copy_of(image, cut, random), random) for cut in CUTS.values()])
            else:
                copies.append([])
            sets.append(name)
            scenes.append(thumbnail_of(image, random))
    found = iter(looking_like([copy for own in copies for copy in own], scenes, store))
    hits = [[at in next(found) for _ in own] for at, own in enumerate(copies)]
    firsts = first_of_group(len(scenes), look_alikes(scenes, store))
    rows = []
    for name in dict.fromkeys(sets):
        places = [at for at, each in enumerate(sets) if each == name]
        shares = np.mean([hits[at] for at in places if hits[at]], axis=0)
        rows.append((name, len(places), *(f"{share:.0%}" for share in shares), sum(firsts[at] != at for at in places)))
    return table(["set", "scenes", *CUTS, "joined to another"], rows)


def _scale_row(count: int, store: Cache) -> tuple[str, ...]:
    random = np.random.default_rng(count)
    copied = [shapes(random) for _ in range(50)]
    thumbnails = [thumbnail_of(each, random) for each in copied]
    thumbnails += [thumbnail_of(copy_of(each, CUTS["25%"], random), random) for each in copied]
    thumbnails += [thumbnail_of(shapes(random), random) for _ in range(count - 100)]
    for thumbnail in thumbnails:
        keypoints_of(thumbnail, store)
    times = []
    for study in (thumbnails, thumbnails, thumbnails[:-1]):
        started = time.process_time()
        links = look_alikes(study, store)
        times.append(f"{time.process_time() - started:.2f} s")
        if study is thumbnails:
            firsts = first_of_group(count, links)
    tracemalloc.start()
    look_alikes(thumbnails[1:], store)
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    found = sum(firsts[at] == firsts[at + 50] for at in range(50))
    wrong = count - found - len(set(firsts))
    return f"{count:,}", *times, f"{peak_mb:.0f} MB", f"{found} of 50", str(wrong)


def recognition() -> str:
    with tempfile.TemporaryDirectory() as folder, open_cache(Path(folder)) as store:
        accuracy = _accuracy(store)
        rows = [_scale_row(count, store) for count in (100, 1000, 20_000)]
    header = ["pairs", "first comparison", "again", "with a pair removed", "memory", "copies joined", "false joins"]
    return "\n\n".join(["### Recognising a scene", accuracy, METHOD, table(header, rows), SCALE_METHOD])
