"""A study's own fixations, as `gaze learn` takes them."""

import numpy as np

from ...controller.study import Study
from ...errors import UserError
from ...model.gaze.fixations import Fixations, on_picture
from ...words import counted
from ..gaze.fixation_table import FixationTable
from .measures import UNUSABLE, measure_gaze, recorded
from .missing import missing_gaze_notes


def study_fixations(study: Study, *, mode: str | None = None) -> tuple[FixationTable, float]:
    """Those of the searches, without practice and excluded people; and the pixels a degree that all are scaled to."""
    results = study.results().select(mode=mode, venue="all").without_excluded()
    with study.store() as store:
        searches = ((trial, gaze) for trial, gaze in recorded(store, results) if not trial.practice)
        measures = list(measure_gaze(store, results, searches, 0))
        notes = [*results.left_out, *missing_gaze_notes(store, results)]
    limit_deg = study.settings.tracking.max_error_deg
    if not (usable := sorted((each for each in measures if each.usable(limit_deg)), key=lambda each: each.trial.pair)):
        raise UserError(f"{study.folder} has no trial with usable gaze. Record some, or add it with `gaze join`.")
    common = float(np.median([each.px_per_deg for each in usable]))
    pictures = {name: at for at, name in enumerate(dict.fromkeys(each.trial.pair for each in usable))}
    people = {uid: at for at, uid in enumerate(results.participants)}
    parts = []
    for number, each in enumerate(usable):
        (start_s, end_s, x, y), scale = each.fixations, common / each.px_per_deg
        pair, age = results.pair(each.trial), results.sessions[each.trial.session].age
        index = each.fixations.numbered()
        sizes = round(pair.width * scale), round(pair.height * scale)
        columns = number, index, x * scale, y * scale, *sizes, 1000 * (end_s - start_s), people[each.trial.participant]
        parts.append(np.broadcast_arrays(*columns, pictures[pair.name], np.nan if age is None else float(age)))
    *fields, picture, ages = (np.concatenate(column) for column in zip(*parts, strict=True))
    every = Fixations(*fields)
    kept = on_picture(every.x, every.y, every.width, every.height)
    if poor := len(measures) - len(usable):
        notes.append(f"Left out {counted(poor, 'trial')} {UNUSABLE}.")
    if off := int((~kept).sum()):
        notes.append(f"Left out {off} of {len(kept)} fixations that are off the picture.")
    if (kind := results.sessions[usable[0].trial.session].mode) != "real":
        notes.append(f"These are {kind} trials, not real data.")
    path = study.folder.resolve()
    path = path if kind == "real" else path.with_name(f"{path.name} ({kind} trials)")  # the priors name their source
    groups = np.full(int(kept.sum()), "")
    return FixationTable(path, every[kept], picture[kept], list(pictures), ages[kept], groups, [], notes), common
