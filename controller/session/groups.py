"""A participant's group and their order of conditions, which hold for all their sessions."""

import random
from collections import Counter
from collections.abc import Sequence

import msgspec

from ...errors import UserError
from ...stimuli.reading.pairs import folded
from ..scheduling.orders import counterbalanced_orders
from ..storage.records import Mode, ParticipantRecord, SessionRecord, Venue
from ..storage.store import Store

# Someone who left before their first trial holds no place, and nor does someone who has been excluded.
_PLACES = """
    SELECT participant, [group], condition_order, coalesce(ending, 'completed') = 'completed'
    FROM sessions JOIN participants ON uid = participant
    WHERE mode = ? AND venue = ? AND excluded IS NULL
    AND (ending IS NULL OR EXISTS (SELECT 1 FROM trials WHERE session = sessions.id))
"""


def known_group(groups: Sequence[str], participant: str, asked: str | None, earlier: Sequence[SessionRecord]) -> str:
    """The group that was asked for or that they have already, as the study spells it; empty if there is neither."""
    spelt = {folded(name): name for name in groups}
    asked = (asked or "").strip()
    if asked and not groups:
        raise UserError(f"This study has no groups, so none is called {asked!r}; list them in design.groups.")
    if asked and folded(asked) not in spelt:
        raise UserError(f"There is no group {asked!r}; choose from {', '.join(groups)}.")
    theirs = next((session.group for session in reversed(earlier) if session.group), "")
    if theirs and asked and folded(theirs) != folded(asked):
        raise UserError(f"{participant} is in the group {theirs}, and stays in it; check the id, or give no group.")
    if theirs and groups and folded(theirs) not in spelt:
        raise UserError(f"{participant} is in the group {theirs}, which design.groups no longer has; put it back.")
    return spelt.get(folded(asked or theirs), theirs)


def smallest_group(store: Store, groups: Sequence[str], person: ParticipantRecord, mode: Mode, venue: Venue) -> str:
    """Ties go by the person's random uid, so that the experimenter cannot foresee them."""
    sizes = Counter({uid: folded(group) for uid, group, *_ in store.query(_PLACES, mode, venue)}.values())
    lots = random.Random(person.uid)
    return min(groups, key=lambda name: (sizes[folded(name)], lots.random()))


def condition_order(
    store: Store, conditions: Sequence[str], group: str, earlier: Sequence[SessionRecord], mode: Mode, venue: Venue
) -> tuple[str, ...]:
    """Their own, or the one that the fewest of their group have completed: a quitter's is given again."""
    for session in reversed(earlier):
        if set(session.condition_order) == set(conditions):
            return session.condition_order
    if not conditions:
        return ()
    begun: dict[str, str] = {}
    completed: dict[str, str] = {}
    for uid, their_group, order, whole in store.query(_PLACES, mode, venue):
        if their_group == group:
            begun[uid] = order
            completed |= {uid: order} if whole else {}
    counts = Counter(completed.values()), Counter(begun.values())
    return min(
        counterbalanced_orders(conditions),
        key=lambda order: [each[msgspec.json.encode(order).decode()] for each in counts],
    )
