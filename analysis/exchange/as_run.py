"""The settings that imported trials were run under: the study's, but for what their table says."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

from msgspec import to_builtins
from msgspec.structs import replace

from ...controller.paradigms.settings import TrialSettings
from ...controller.storage.records import UNKNOWN_POLICY
from ...controller.study.settings import Settings
from ...controller.study.settings_file import make_settings

PROCEDURE = re.compile(r"([\d.]+)/([\d.]+) ms, ([\d.]+) s, grey (\d+), within ([\d.]+) deg")
IN_PROCEDURE = ("image_ms", "blank_ms", "timeout_s", "grey", "hit_tolerance_deg")
CORRECTION = re.compile(r"corrected to gamma ([\d.]+), ([\d.]+) cd/m2, ([\d.]+) K")

Stated = frozenset[tuple[str, object]]  # trial settings and their values
ByCondition = frozenset[tuple[str, Stated]]  # under "" stand those of the session as a whole


class Statement(NamedTuple):
    """What a row says of how its trial was run."""

    sitting: Hashable
    procedure: str
    condition: str
    stated: Stated


def by_condition(statements: Iterable[Statement]) -> dict[Statement, ByCondition]:
    """For each statement, the settings of its whole session.

    A setting that follows the condition belongs to the condition, so that its trials stay one procedure. One that
    varies within a condition splits the session.
    """
    distinct = set(statements)
    in_cell, in_procedure = defaultdict(set), defaultdict(list)
    for each in distinct:
        in_cell[each.sitting, each.condition].add(each.stated)
        in_procedure[each.procedure].append(each.stated)
    splitting = {
        name for cell in in_cell.values() for name, _ in frozenset.union(*cell) - frozenset.intersection(*cell)
    }
    common = {procedure: frozenset.intersection(*stated) for procedure, stated in in_procedure.items()}

    def session_of(each: Statement) -> tuple[Hashable, Stated]:
        return each.sitting, frozenset(item for item in each.stated if item[0] in splitting)

    sessions: dict[tuple[Hashable, Stated], dict[str, Stated]] = {}
    for each in distinct:
        key = session_of(each)
        sessions.setdefault(key, {"": common[each.procedure] | key[1]})[each.condition] = each.stated
    frozen = {key: frozenset(conditions.items()) for key, conditions in sessions.items()}
    return {each: frozen[session_of(each)] for each in distinct}


def as_run(settings: Settings, procedure: str, conditions: ByCondition, policy: str) -> Settings:
    of_condition = {name: dict(stated) for name, stated in sorted(conditions, key=lambda each: each[0])}
    of_session = of_condition.pop("")
    if match := PROCEDURE.match(procedure):
        of_session |= zip(IN_PROCEDURE, match.groups(), strict=True)
    trial = _changed(settings.trial, of_session)
    changes = dict(settings.conditions)
    for name, stated in of_condition.items():
        own = _changed(trial, changes.get(name, {}) | stated)
        changes[name] = {
            key: value for key, value in to_builtins(own).items() if getattr(own, key) != getattr(trial, key)
        }
    policy = policy if ":" in policy else policy.casefold()
    others: dict[str, object] = (
        {} if policy == UNKNOWN_POLICY else {"schedule.policy": policy}
    )  # no study can have that
    if corrected := CORRECTION.search(procedure):
        target = ("calibration.gamma", "calibration.luminance_cd_m2", "calibration.cct_k")
        others |= dict(zip(target, corrected.groups(), strict=True)) | {"calibration.correct": True}
    checked = _checked(others)
    return replace(
        settings,
        trial=trial,
        conditions=changes,
        schedule=replace(settings.schedule, policy=policy),
        calibration=(checked if match else settings).calibration,
    )


def _changed(trial: TrialSettings, changes: Mapping[str, object]) -> TrialSettings:
    """No limit on flashes applies, since nothing is shown."""
    written = {**to_builtins(trial), **changes, "allow_fast_flicker": True}
    changed = _checked({f"trial.{name}": value for name, value in written.items()}).trial
    return replace(changed, allow_fast_flicker=changed.fast)


def _checked(written: Mapping[str, object]) -> Settings:
    return make_settings({}, written=(("as run", key, value) for key, value in written.items()))
