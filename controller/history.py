"""What a participant has seen, and so what is left for them."""

from collections.abc import Mapping, Sequence

from .procedure import Plan
from .records import CataloguedPair, SessionRecord, TrialRecord
from .scheduling.scheduler import Look
from .settings import SessionSettings

Search = tuple[float, bool] | None


def spent_scenes(seen: Sequence[CataloguedPair], catalogue: Sequence[CataloguedPair]) -> set[str]:
    """The catalogue's scenes that these pairs have spent.

    pairs.csv may have been edited since, so a shared name or picture counts as well as a shared scene.
    """

    def marks(pair: CataloguedPair) -> set[tuple[str, str]]:
        pictures = {("picture", pair.original_digest), ("picture", pair.changed_digest)}
        return {("scene", pair.scene), ("pair", pair.name), *pictures}

    known = set().union(*map(marks, seen))
    return {pair.scene for pair in catalogue if not known.isdisjoint(marks(pair))} if known else set()


def looks_of(trials: Sequence[TrialRecord], searches: Mapping[int, Search], spent: set[str]) -> list[Look]:
    """The scheduler's view of the trials at the positions in `searches`, with `spent` scenes ruled out too."""
    looks = [
        Look(trial.stimulus, trial.scene, trial.position, *(searches[trial.position] or (None, False)))
        for trial in trials
        if trial.position in searches
    ]
    return looks + [Look("", scene, 0, None, False) for scene in sorted(spent - {look.scene for look in looks})]


def plan_session(
    settings: SessionSettings, earlier: Sequence[SessionRecord], trials: Sequence[TrialRecord], unseen_scenes: int
) -> Plan:
    """A session that was cut short is taken up where it stopped; after a complete one, a whole new one starts."""
    counted = [trial for trial in trials if not trial.practice]
    practice = 0 if counted else min(max(settings.practice - len(trials), 0), max(unseen_scenes - 1, 0))
    wanted = unseen_scenes
    if settings.trials != "all":
        done = 0
        for session in earlier:
            same_aim = session.settings.session.trials == settings.trials and session.ending != "completed"
            done = done + sum(trial.session == session.id for trial in counted) if same_aim else 0
            done %= settings.trials
        wanted = settings.trials - done
    return Plan(practice=practice, trials=min(wanted, unseen_scenes - practice))
