"""One page that shows every change of a study, what is wrong, and how well the set is balanced."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from ...files import replacing
from ...progress import Progress, silent
from ..threads import in_threads
from .balance import balance_of
from .measuring import Problem, Stimulus
from .pictures import read_picture

if TYPE_CHECKING:
    from PIL.Image import Image

PAGE_NAME = "contact-sheet.html"
THUMBNAIL_FOLDER = "contact-sheet"

_OVERVIEW_PX = (480, 320)
_CLOSE_UP_PX = 160
_THUMBNAIL_VERSION = b"1"


def write_contact_sheet(
    study_folder: Path,
    stimuli: Sequence[Stimulus],
    *,
    problems: Sequence[Problem] = (),
    predicted_s: Mapping[str, float] | None = None,
    reasons: Mapping[str, str] = MappingProxyType({}),
    progress: Progress = silent,
) -> Path:
    """Write the page and return its path. Only new thumbnails are drawn.

    `predicted_s` and `reasons`, a few words on why a pair should be hard or easy, are by pair name.
    """
    from ...templates import template

    predicted_s = predicted_s or {}
    folder = study_folder / THUMBNAIL_FOLDER
    names = [_thumbnail_name(stimulus) for stimulus in stimuli]
    wanted = dict(zip(names, stimuli, strict=True))
    present = {path.name for path in folder.glob("pair-*.jpg")}
    for name in present - wanted.keys():
        (folder / name).unlink(missing_ok=True)
    new = [name for name in wanted if name not in present]
    list(in_threads(lambda name: _draw(wanted[name], folder / name), new, progress, "Drawing the contact sheet"))

    warnings = defaultdict(list)
    for problem in problems:
        warnings[problem.pair.name].append(problem.text)
    page = template(Path(__file__).with_name("contact_sheet.html")).stream(
        study=study_folder.resolve().name,
        cards=[(stimulus, f"{THUMBNAIL_FOLDER}/{name}") for stimulus, name in zip(stimuli, names, strict=True)],
        scenes=len({stimulus.scene for stimulus in stimuli}),
        places={stimulus.pair.name: at for at, stimulus in enumerate(stimuli)},
        problems=sorted(problems, key=lambda problem: not problem.fatal),
        warnings=warnings,
        predicted_s=predicted_s,
        reasons=reasons,
        balance=balance_of(stimuli, predicted_s),
    )
    path = study_folder / PAGE_NAME
    with replacing(path) as draft:
        page.dump(str(draft), encoding="utf-8", errors="replace")
    return path


def _thumbnail_name(stimulus: Stimulus) -> str:
    content = _THUMBNAIL_VERSION + stimulus.fingerprint.encode() + stimulus.packed_region
    return f"pair-{hashlib.sha256(content).hexdigest()[:20]}.jpg"


def _draw(stimulus: Stimulus, path: Path) -> None:
    """The outlined original, and beside it the change close up: as it was above, as it becomes below."""
    from PIL import Image, ImageOps

    original, changed = (Image.fromarray(read_picture(file)) for file in stimulus.pair.files[:2])
    region = stimulus.region
    sheet = Image.new("RGB", (_OVERVIEW_PX[0] + _CLOSE_UP_PX, _OVERVIEW_PX[1]), (128, 128, 128))
    overview = ImageOps.contain(original, _OVERVIEW_PX, Image.Resampling.HAMMING)
    _outline(overview, Image.fromarray(region.mask()))
    sheet.paste(overview, ((_OVERVIEW_PX[0] - overview.width) // 2, (_OVERVIEW_PX[1] - overview.height) // 2))
    box = _square_around(region.box, original.size)
    for row, picture in enumerate((original, changed)):
        close_up = ImageOps.pad(picture.crop(box), (_CLOSE_UP_PX - 2,) * 2, color=(128, 128, 128))
        sheet.paste(ImageOps.expand(close_up, 1, "white"), (_OVERVIEW_PX[0], row * _CLOSE_UP_PX))
    with replacing(path) as draft:
        sheet.save(draft, quality=85, subsampling=0)


def _outline(overview: "Image", mask: "Image") -> None:
    """Ring the change at the thumbnail's own scale, where the participant's outline would be too thin to see."""
    import numpy as np
    from PIL import Image
    from scipy.ndimage import distance_transform_edt

    inside = np.asarray(mask.convert("F").resize(overview.size, Image.Resampling.BOX)) > 0
    distance_px = distance_transform_edt(~inside)
    for colour, half_width_px in (("black", 2.6), ("yellow", 1.3)):
        cover = np.clip(half_width_px + 0.5 - np.abs(distance_px - 6), 0, 1)
        overview.paste(colour, mask=Image.fromarray((cover * 255).astype(np.uint8)))


def _square_around(box: tuple[int, int, int, int], size: tuple[int, int]) -> tuple[int, int, int, int]:
    left, top, right, bottom = box
    side = max(48, round(1.4 * max(right - left, bottom - top)))
    width, height = min(side, size[0]), min(side, size[1])
    x = min(max((left + right - width) // 2, 0), size[0] - width)
    y = min(max((top + bottom - height) // 2, 0), size[1] - height)
    return x, y, x + width, y + height
