"""One page that shows every change of a study, what is wrong, and how well the set is balanced."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from ...files import replacing
from ...progress import Progress, silent
from ..threads import in_threads
from .balance import balance_of
from .measuring import Problem, Stimulus
from .sheet_pictures import ENDINGS, VERSION, draw_pictures

PAGE_NAME = "contact-sheet.html"
THUMBNAIL_FOLDER = "contact-sheet"

# Slower than a trial's flicker, so that a page which anyone may open stays well under three flashes a second.
FLICKER_IMAGE_MS, FLICKER_BLANK_MS = 400, 100


def write_contact_sheet(
    study_folder: Path,
    stimuli: Sequence[Stimulus],
    *,
    problems: Sequence[Problem] = (),
    predicted_s: Mapping[str, float] | None = None,
    reasons: Mapping[str, str] = MappingProxyType({}),
    design: Sequence[str] = (),
    progress: Progress = silent,
) -> Path:
    """Write the page and return its path. Only new thumbnails are drawn.

    `predicted_s` and `reasons`, a few words on why a pair should be hard or easy, are by pair name. `design` has
    sentences on the study's design.
    """
    from ...templates import template

    predicted_s = predicted_s or {}
    catch_rows = [stimulus.pair.name for stimulus in stimuli if stimulus.identical]
    stimuli = [stimulus for stimulus in stimuli if not stimulus.identical]
    folder = study_folder / THUMBNAIL_FOLDER
    names = [_thumbnail_name(stimulus) for stimulus in stimuli]
    wanted = dict(zip(names, stimuli, strict=True))
    present = {path.name for path in folder.glob("pair-*.jpg")}
    for name in present - {name + ending for name in wanted for ending in ENDINGS}:
        (folder / name).unlink(missing_ok=True)
    new = [name for name in wanted if not present.issuperset(name + ending for ending in ENDINGS)]
    list(
        in_threads(lambda name: draw_pictures(wanted[name], folder / name), new, progress, "Drawing the contact sheet")
    )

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
        catch_rows=catch_rows,
        design=design,
        predicted_s=predicted_s,
        reasons=reasons,
        endings=ENDINGS,
        flicker_ms=(FLICKER_IMAGE_MS, FLICKER_BLANK_MS),
        balance=balance_of(stimuli, predicted_s),
    )
    path = study_folder / PAGE_NAME
    with replacing(path) as draft:
        page.dump(str(draft), encoding="utf-8", errors="replace")
    return path


def _thumbnail_name(stimulus: Stimulus) -> str:
    content = VERSION + stimulus.fingerprint.encode() + stimulus.packed_region
    return f"pair-{hashlib.sha256(content).hexdigest()[:20]}"
