"""Sorting a table's observers into age groups."""

import re
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...errors import UserError
from ...model.gaze.ages import ADULTS, AGE_GROUPS, OLDEST, AgeGroup
from .fixation_table import FixationTable

Members = dict[AgeGroup, NDArray[np.bool_]]

_RANGE = re.compile(r"(\d{1,3})\s*(?:([-–+])\s*(\d{1,3})?)?\s*(?:y|yo|years?)?")


def parse_ages(text: str) -> AgeGroup:
    """`5`, `4-6`, `18+` or `adults`, in completed years with both ends included."""
    name = text.strip().casefold()
    if name in ("adult", "adults"):
        return ADULTS
    if match := _RANGE.fullmatch(name):
        youngest, dash, oldest = match.groups()
        first, last = int(youngest), int(oldest or (OLDEST if dash else youngest))
        if first <= last <= OLDEST:
            ages = f"{first}+" if last == OLDEST else f"{first}-{last}" if last > first else first
            return AgeGroup(f"{ages} years", first, last)
    raise UserError(f"{text[:40]!r} is not a range of ages. Write it like 5, 4-6 or 18+.")


def age_groups(table: FixationTable, ranges: list[AgeGroup] | None = None) -> tuple[Members, list[str]]:
    """Which fixations each group has, youngest first, and notes. Without `ranges`, the table's columns decide."""
    aged = bool(np.isfinite(table.age).any())
    labels = [str(label) for label in np.unique(table.age_group) if label]
    notes = []
    if aged and (ranges or not labels):
        members = {group: _within(table, group) for group in ranges or AGE_GROUPS}
    elif labels:
        members = _labelled(table, labels)
        if ranges:
            members = {group: _joined(table, members, group) for group in ranges}
    elif ranges and len(ranges) > 1:
        raise UserError(f"{table.path} has no column called age or age_group. Add one, or give one group for all.")
    else:
        group = ranges[0] if ranges else ADULTS
        members = {group: np.ones(len(table.age), bool)}
        notes.append(f"{table.path} gives no ages, so everyone in it counts as {group.name}.")
    ordered = sorted(members, key=lambda group: group.youngest)
    for younger, older in pairwise(ordered):
        if older.youngest <= younger.oldest:
            raise UserError(f"The groups {younger.name} and {older.name} share ages. Give each age one group.")
    if outside := np.count_nonzero(~np.any(list(members.values()), axis=0)):
        notes.append(f"{table.path}: left out {outside} fixations whose observers have no age in a group.")
    return {group: members[group] for group in ordered if ranges or members[group].any()}, notes


def _within(table: FixationTable, group: AgeGroup) -> NDArray[np.bool_]:
    return (table.age >= group.youngest) & (table.age < group.oldest + 1)


def _labelled(table: FixationTable, labels: list[str]) -> Members:
    """A label that is no range of ages gets that of its observers. Of 4-6 and 6-10, the second starts at 7."""
    found = []
    for label in labels:
        rows = table.age_group == label
        try:
            group = parse_ages(label)
        except UserError:
            ages = table.age[rows & np.isfinite(table.age)]
            if not len(ages):
                raise UserError(
                    f"{table.path} has the age_group {label!r}. Write it like 4-6 or 18+, or add a column called age."
                ) from None
            group = AgeGroup(label, int(ages.min()), int(ages.max()))
        found.append((group, rows))
    members: Members = {}
    for group, rows in sorted(found, key=lambda each: each[0][1:]):
        if group.youngest < group.oldest and any(other.oldest == group.youngest for other in members):
            group = group._replace(youngest=group.youngest + 1)
        if group == ADULTS and members:
            group = group._replace(youngest=max(group.youngest, *(other.oldest + 1 for other in members)))
        members[group] = members.get(group, False) | rows
    return members


def _joined(table: FixationTable, members: Members, group: AgeGroup) -> NDArray[np.bool_]:
    """The labelled groups that lie wholly in a range."""
    inside = [rows for each, rows in members.items() if group.holds(each.youngest) and group.holds(each.oldest)]
    return np.asarray(np.any([np.zeros(len(table.age), bool), *inside], axis=0))
