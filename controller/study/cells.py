"""How full the cells of a study's design are."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from ..paradigms.outcomes import was_seen_through
from ..scheduling.design import levels_of
from ..storage.records import CataloguedPair
from ..storage.results import Results
from ..storage.store import Store
from .design_checks import changing_pairs, proper_pairs
from .settings import Settings


@dataclass(frozen=True)
class FilledCell:
    """`group` and `condition` are empty in a design without them. Catch trials have no `levels`."""

    group: str
    condition: str
    catch: bool
    levels: dict[str, str]  # by factor
    participants: int
    trials: int
    least_shown: int  # how often the cell's least shown pair has been shown in it
    most_shown: int


def filled_cells(
    store: Store, settings: Settings, pairs: Sequence[CataloguedPair], *, mode: str = "real", venue: str = "all"
) -> list[FilledCell]:
    """Every cell of the design, empty ones too, and then any others that have trials. None without a design.

    Practice, trials that were cut short and excluded participants do not count.
    """
    design = settings.design
    if not settings.has_design:
        return []
    levels = dict(zip((pair.fingerprint for pair in pairs), levels_of(pairs, design.factors), strict=True))
    members: dict[tuple[str, ...] | None, list[str]] = defaultdict(list)  # None for catch trials
    for pair in changing_pairs(settings, pairs):
        members[levels[pair.fingerprint]].append(pair.fingerprint)
    if design.catch_share:
        proper = proper_pairs(settings, pairs)
        members[None] = [pair.fingerprint for pair in [each for each in proper if each.identical] or proper]

    planned = product(design.groups or [""], settings.conditions or [""], members)
    shown: dict[tuple[str, str, tuple[str, ...] | None], Counter[str]] = {cell: Counter() for cell in planned}
    people = defaultdict(set)
    results = Results.read(store).select(mode=mode, venue=venue).without_excluded()
    for trial in (each for each in results.trials if was_seen_through(each) and not each.practice):
        level = None if trial.catch else levels.get(trial.stimulus, ("",) * len(design.factors))
        cell = results.sessions[trial.session].group, trial.condition, level
        shown.setdefault(cell, Counter())[trial.stimulus] += 1
        people[cell].add(trial.participant)
    return [
        FilledCell(
            group=group,
            condition=condition,
            catch=level is None,
            levels=dict(zip(design.factors, level or (), strict=False)),
            participants=len(people[group, condition, level]),
            trials=counts.total(),
            least_shown=min((counts[key] for key in members[level]), default=0),
            most_shown=max(counts.values(), default=0),
        )
        for (group, condition, level), counts in shown.items()
    ]
