"""The settings that imported trials were run under: the study's, but for what their table says."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import NamedTuple

from msgspec import to_builtins
from msgspec.structs import replace

from ...controller.paradigms.settings import TrialSettings
from ...controller.paradigms.timeline import BUILT_IN
from ...controller.storage.procedure import read_procedure
from ...controller.storage.records import UNKNOWN_POLICY
from ...controller.study.settings import Settings
from ...controller.study.settings_file import make_settings
from .foreign_table import SETTINGS

Stated = frozenset[tuple[str, object]]  # trial settings and their values
ByCondition = frozenset[tuple[str, Stated]]  # under "" stand those of the session as a whole


class Statement(NamedTuple):
    """What a row says of how its trial was run."""

    sitting: Hashable
    procedure: str
    condition: str
    stated: Stated


def by_condition(statements: Iterable[Statement], designed: Collection[str]) -> dict[Statement, ByCondition]:
    """For each statement, the settings of its whole session. `designed` names the study's own conditions.

    A setting that follows the condition belongs to the condition, so that its trials stay one procedure. One that
    varies within a condition splits the session.
    """
    distinct = list(dict.fromkeys(statements))
    in_cell: dict[Hashable, list[Stated]] = defaultdict(list)
    in_procedure: dict[str, list[Statement]] = defaultdict(list)
    for each in distinct:
        in_cell[each.sitting, each.condition].append(each.stated)
        in_procedure[each.procedure].append(each)
    splitting = {
        name for cell in in_cell.values() for name, _ in frozenset.union(*cell) - frozenset.intersection(*cell)
    }
    found: dict[Statement, ByCondition] = {}
    for alike in in_procedure.values():
        common = frozenset.intersection(*(each.stated for each in alike))
        if len(conditions := {each.condition for each in alike}) == 1 and conditions.pop() in designed:
            common = frozenset()  # one condition says nothing of the others
        # Whoever met only some conditions was in the same procedure as the rest.
        usual: dict[Stated, dict[str, Stated]] = {}
        own: dict[tuple[Hashable, Stated], dict[str, Stated]] = defaultdict(dict)
        splits = {each: frozenset(item for item in each.stated if item[0] in splitting) for each in alike}
        for each, split in splits.items():
            usual.setdefault(split, {"": common | split}).setdefault(each.condition, each.stated)
            own[each.sitting, split][each.condition] = each.stated
        found |= {each: frozenset((usual[split] | own[each.sitting, split]).items()) for each, split in splits.items()}
    return found


def as_run(settings: Settings, procedure: str, conditions: ByCondition, policy: str) -> Settings:
    stated = {name: dict(each) for name, each in sorted(conditions, key=lambda each: each[0])}
    if (named := read_procedure(procedure)) and procedure != settings.procedure:
        checked = _checked(named.others)
        settings = replace(
            settings,
            conditions={name: each for name, each in settings.conditions.items() if name in named.trials},
            design=replace(settings.design, catch_share=checked.design.catch_share),
            calibration=checked.calibration,
        )
        stated = {name: stated.get(name, {}) | named.trials.get(name, {}) for name in ("", *named.trials)}
    trial, changes = _changed(settings.trial, stated.pop("")), dict(settings.conditions)
    for name, each in stated.items():
        own = _changed(trial, {key: value for key, value in changes.get(name, {}).items() if key in SETTINGS} | each)
        changes[name] = {key: getattr(own, key) for key in SETTINGS if getattr(own, key) != getattr(trial, key)}
    if not (settings.conditions or any(changes.values()) or (named and "" not in named.trials)):
        changes = {}  # they are labels alone
    policy = policy if ":" in policy else policy.casefold()
    if policy != UNKNOWN_POLICY:  # which no study can be set to
        _checked({"schedule.policy": policy})
    return replace(settings, trial=trial, conditions=changes, schedule=replace(settings.schedule, policy=policy))


def _changed(trial: TrialSettings, changes: Mapping[str, object]) -> TrialSettings:
    """No limit on flashes applies, since nothing is shown. A paradigm that a table names is never imported."""
    written = {**to_builtins(trial), **changes, "allow_fast_flicker": True}
    changed = _checked({f"trial.{name}": value for name, value in written.items()}).trial
    return replace(changed, allow_fast_flicker=changed.recorded.paradigm in BUILT_IN and changed.fast)


def _checked(written: Mapping[str, object]) -> Settings:
    return make_settings({}, written=(("as run", key, value) for key, value in written.items()))
