"""What a participant has seen, and so what is left for them."""

from collections.abc import Collection, Mapping, Sequence

from ...errors import UserError
from ...stimuli.reading.measuring import Stimulus, scenes_like
from ...words import counted
from ..procedures.steps import Plan
from ..scheduling.policy import Look
from ..storage.records import CataloguedPair, Mode, SessionRecord, TrialRecord, Venue
from ..storage.store import Store
from ..study import Study
from ..study.settings import Settings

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


def keep_thumbnails(store: Store, stimuli: Sequence[Stimulus]) -> None:
    """Of pairs that have trials but none yet: those of an import, a merge or an earlier release."""
    wanted = {each for (each,) in store.query("SELECT stimulus FROM trials EXCEPT SELECT stimulus FROM thumbnails")}
    with store.transaction():
        store.keep_thumbnails((each.fingerprint, each.thumbnail) for each in stimuli if each.fingerprint in wanted)


def scenes_seen(study: Study, store: Store, trials: Sequence[TrialRecord]) -> set[str]:
    """The study's scenes that these trials have spent, however its pairs have been edited since."""
    stimuli, catalogue = study.stimuli(), study.catalogue()
    present = {each.fingerprint for each in stimuli}
    distinct = {each.fingerprint for each in stimuli if each.pair.distinct}
    seen = []
    for pair, scene in store.pairs_seen(trials):
        # Only distinct_scene parts pairs that were once one scene.
        seen += [pair, *(each for each in scene if distinct.isdisjoint((each.fingerprint, pair.fingerprint)))]
    gone = sorted({trial.stimulus for trial in trials} - present)
    thumbnails = [thumbnail for each in gone if (thumbnail := store.thumbnail(each))]
    return spent_scenes(seen, catalogue).union(*(scenes_like(thumbnails, stimuli, study.cache) if thumbnails else ()))


def looks_of(
    trials: Sequence[TrialRecord], searches: Mapping[int, Search], spent: set[str], alike: Collection[str]
) -> list[Look]:
    """The scheduler's view of the trials at the positions in `searches`, with `spent` scenes ruled out too.

    Only those of the sessions that are `alike` fill cells.
    """
    looks = [
        Look(
            trial.stimulus,
            trial.scene,
            trial.position,
            time_s=search[0] if (search := searches[trial.position]) else None,
            found=bool(search and search[1]),
            condition=trial.condition,
            catch=trial.catch,
            cue=trial.cue,
            practice=trial.practice and trial.session in alike,
            dealt=not trial.practice and trial.session in alike,
        )
        for trial in trials
        if trial.position in searches
    ]
    return looks + [Look("", scene, 0, None, False) for scene in sorted(spent - {look.scene for look in looks})]


def describe_return(participant: str, earlier: Sequence[SessionRecord], trials: Sequence[TrialRecord]) -> str:
    """With what would show that the id is someone else's: a try-out's, or one merged from another site."""
    sites = " and ".join(sorted({session.site for session in earlier} - {""}))
    fact = f"{participant} is returning after {counted(len(trials), 'trial')}{f' at {sites}' if sites else ''}"
    if not (real := [session for session in earlier if session.mode == "real"]):
        return f"{fact}. This id was used for a try-out, whose scenes are not shown to it again."
    if real[-1].ending == "completed":
        return f"{fact}. They have completed their session, so this would be a whole new one, on other scenes."
    return f"{fact}, and will go on where they stopped."


def refuse_try_out(participant: str, earlier: Sequence[SessionRecord], mode: Mode) -> None:
    if mode != "real" and any(session.mode == "real" for session in earlier):
        raise UserError(
            f"{participant} is a real participant, and a {mode} session would show them their scenes; use another id."
        )


def plan_session(
    settings: Settings,
    earlier: Sequence[SessionRecord],
    trials: Sequence[TrialRecord],
    unseen_scenes: int,
    mode: Mode,
    venue: Venue,
) -> Plan:
    """A session that was cut short is taken up where it stopped; after a complete one, a whole new one starts.

    A try-out under the same id has spent scenes, but it stands in for no practice and no trial of a real session.
    """
    aim = settings.session.trials
    practice = max(settings.session.practice, len(settings.design.practice_pairs)) if venue == "lab" else 0
    earlier = [session for session in earlier if session.mode == mode]
    trials = [trial for session in earlier for trial in trials if trial.session == session.id]
    proper = [trial for trial in trials if not trial.practice]
    practice = 0 if proper else min(max(practice - len(trials), 0), max(unseen_scenes - 1, 0))
    wanted = unseen_scenes
    if aim != "all":
        done = 0
        for session in earlier:
            same_aim = session.settings.session.trials == aim and session.ending != "completed"
            done = done + sum(trial.session == session.id for trial in proper) if same_aim else 0
            done %= aim
        wanted = aim - done
    return Plan(practice=practice, trials=min(wanted, unseen_scenes - practice))
