"""A row's outcome and time. Few programs have a word for a timeout, so it is told by what they write instead."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ...controller.paradigms.settings import TrialSettings
from ...controller.storage.records import Outcome
from ...errors import UserError
from ...tables.numbers import Mark, parse
from ...tables.reading import Row
from .foreign_table import OUTCOMES, TRUTH, ForeignTrial, Reading, Remarks, refuse
from .layouts import Layout
from .programs import MISSING, OPENSESAME, listed_items

OVERRUN = 1.05  # another tool may stamp a click a little after its timeout
REFRESH_S = 0.02  # or end a trial on the last refresh before it
MISSES_PAST_CHANCE = 3  # two real clicks can share the longest time; more do not
SHORTEST_LIMIT_S = 5  # that a search is likely to be given
NO_TIME = (None, 0, -1)  # E-Prime writes 0 for no response, and jsPsych before version 6 wrote -1

USUAL_WORDS: dict[Outcome, tuple[str, ...]] = {
    "hit": ("1", "true", "yes", "correct"),
    "miss": ("0", "false", "no", "incorrect", "wrong"),
}
OF_A_CATCH: dict[Outcome | None, Outcome] = {"hit": "correct_rejection", "miss": "false_alarm"}
_TIMED_OUT = re.compile(r"timed?[ _]?out|too[ _]?slow|no[ _]?response", re.IGNORECASE)


class Response(NamedTuple):
    outcome: Outcome
    time_s: float | None
    as_written: tuple[str, float | None]
    catch: bool = False


@lru_cache(256)
def _word(cell: str) -> str:
    """1, 1.0 and 1E+00 are one code."""
    return cell.casefold() if (number := parse(cell, Mark.POINT)) is None else f"{number:.15g}"


class ResponseReader:
    def __init__(self, layout: Layout, reading: Reading, remarks: Remarks) -> None:
        self._layout, self._remarks = layout, remarks
        self._given = {_word(theirs): ours.casefold() for theirs, ours in reading.outcomes.items()}
        # Whoever says that 2 is a hit does not mean that 1 is one too.
        unsaid = (ours for ours in USUAL_WORDS if ours not in self._given.values())
        self._usual = {word: ours for ours in unsaid for word in USUAL_WORDS[ours]}
        self._flags = [name for name in layout.table.columns if _TIMED_OUT.fullmatch(name)]
        time = layout.names.get("response_time_s", "")
        is_opensesames = layout.program is OPENSESAME and time.startswith("response_time")
        self._answer = layout.column(time.replace("_time", "", 1)) if is_opensesames else None

    def read(self, scored: Row, timed: Sequence[Row], trial: TrialSettings, *, catch: bool | None) -> Response:
        """The outcome is in `scored`, and the time in the one row of `timed`."""
        row = timed[0]
        if len(timed) > 1:
            raise scored.error(
                f"this trial has response times in rows {' and '.join(str(each.line) for each in timed)}. Say which "
                "screen is the search, as in --time-from trial_type=NAME."
            )
        if row is not scored:
            self._remarks.count("Took the time of {} from another screen of the same trial", scored)
        word, outcome = self._outcome(scored)
        if outcome in OF_A_CATCH.values() and catch is False:
            raise scored.error(f"a {outcome} is the outcome of a catch trial, yet catch is false. Correct one of them.")
        if outcome and self._is_as_exported(row, outcome, trial):
            time = self._layout.number(row, "response_time_s")
            time_s = self._in_seconds(row, time, trial.timeout_s) if time else None
            return Response(outcome, time_s, (outcome, time_s), bool(catch))
        if catch or outcome in OF_A_CATCH.values():
            return self._of_a_catch(row, outcome, trial)._replace(catch=True)
        return self._of_a_change(row, word, outcome, trial.timeout_s)

    def _is_as_exported(self, row: Row, outcome: Outcome, trial: TrialSettings) -> bool:
        """A timeout with a time, whose click never came; or a miss without one, from before the change began."""
        layout = self._layout
        if outcome == "timeout":
            return layout.is_export and trial.response == "key-click"
        return outcome == "miss" and layout.is_export and bool(TRUTH.get(layout.text(row, "anticipation").casefold()))

    def _of_a_catch(self, row: Row, outcome: Outcome | None, trial: TrialSettings) -> Response:
        """Where only a change is responded to, to let the time run out is the right answer."""
        if outcome in ("aborted", "interrupted") or (outcome == "timeout" and self._layout.is_export):
            return Response(outcome, None, (outcome, None))
        time = None if outcome == "timeout" else self._layout.number(row, "response_time_s")
        time_s = None if time is None or time in NO_TIME else self._in_seconds(row, time, trial.timeout_s)
        if outcome in OF_A_CATCH.values():
            assert outcome
            return Response(outcome, time_s, (outcome, time_s))
        if time_s is None or self._ran_out(row, time_s, trial.timeout_s):
            meant: Outcome = "timeout" if trial.response == "yes-no" else "correct_rejection"
            self._remarks.count(f"Took {{}} of a catch trial without a response for a {meant}", row)
            return Response(meant, None, (outcome or "timeout", time_s))
        if outcome is None:
            raise row.error("it has a response time but no outcome. Say what that means, as in --outcome =false_alarm.")
        self._remarks.count(f"Took {{}} of a catch trial, scored as a {outcome}, for a {OF_A_CATCH[outcome]}", row)
        return Response(OF_A_CATCH[outcome], time_s, (outcome, time_s))

    def _in_seconds(self, row: Row, time: float, timeout_s: float) -> float:
        if time < 0:
            raise row.error(f"the response time is {time:g}, and must be above 0.")
        if (time_s := time * self._layout.seconds) > OVERRUN * timeout_s:
            raise row.error(
                f"the response time, {time_s:g} s, is past the timeout of {timeout_s:g} s. If it is in milliseconds, "
                "add --time-unit ms; if the timeout was longer, add --set trial.timeout_s=SECONDS."
            )
        return time_s

    def _of_a_change(self, row: Row, word: str, outcome: Outcome | None, timeout_s: float) -> Response:
        layout = self._layout
        if outcome == "timeout":
            self._require_whole(row, timeout_s)
        if outcome not in ("hit", "miss", None):
            return Response(outcome, None, (outcome, None))
        if "response_time_s" not in layout.names and outcome == "hit":
            raise row.error("this file lacks the column of response times that the others have.")
        time = layout.number(row, "response_time_s")
        if time in NO_TIME and (outcome != "hit" or (word != "hit" and (time is not None or layout.program))):
            return self._unanswered(row, outcome)
        if time is None or time <= 0:
            raise row.error(f"a {outcome or 'trial'} needs a response time above 0; one without a click is a timeout.")
        time_s = self._in_seconds(row, time, timeout_s)
        if outcome != "hit" and self._ran_out(row, time_s, timeout_s):
            self._require_whole(row, timeout_s)
            self._remarks.count(f"Took {{}} with a miss at the limit of {timeout_s:g} s for a timeout", row)
            return Response("timeout", None, ("miss", time_s))
        if outcome is None:
            raise row.error("it has a response time but no outcome. Say what that means, as in --outcome =miss.")
        if len(listed_items(layout.cell(row, "response_time_s")) or ()) > 1:
            self._remarks.count("Took the last of several response times in {}", row)
        return Response(outcome, time_s, (outcome, time_s))

    def _outcome(self, row: Row) -> tuple[str, Outcome | None]:
        cell = self._layout.cell(row, "outcome")
        word = _word((listed_items(cell) or [cell])[-1])
        meant = self._given.get(word, self._given.get("", word) if word in MISSING else word)
        meant = re.sub("[ -]", "_", meant)
        if meant in OUTCOMES:
            return word, meant
        if word in self._usual:
            self._remarks.say(f"Took the outcome {word} for a {self._usual[word]}; --outcome gives another meaning.")
            return word, self._usual[word]
        if word in MISSING:
            return word, None
        raise row.error(
            f"outcome is {cell[:60]!r}, but must be one of {', '.join(OUTCOMES)}. Say what it means, as in "
            f"--outcome {cell[:20] if cell[:20].replace('_', '').isalnum() else 'WORD'}=hit."
        )

    def _unanswered(self, row: Row, outcome: Outcome | None) -> Response:
        layout = self._layout
        if not (outcome or layout.cell(row, "outcome") or layout.cell(row, "response_time_s")):
            if layout.has_own("outcome"):
                raise row.error(f"outcome is empty, but must be one of {', '.join(OUTCOMES)}.")
            if row is layout.table.rows[-1]:  # PsychoPy saves the trial during which a run was stopped
                self._remarks.count("Took {} that ends its file, with nothing recorded, for an aborted trial", row)
                return Response("aborted", None, ("aborted", None))
        scored = ", though scored as correct," * (outcome == "hit")
        self._remarks.count(f"Took {{}} without a response{scored} for a timeout", row)
        return Response("timeout", None, ("timeout", None))

    def _ran_out(self, row: Row, time_s: float, timeout_s: float) -> bool:
        if any(TRUTH.get(row[flag].casefold()) for flag in self._flags) or (
            self._answer and row[self._answer] == "None"
        ):
            return True
        return time_s >= timeout_s - REFRESH_S and not (self._layout.is_export or self._layout.text(row, "click_x"))

    def _require_whole(self, row: Row, timeout_s: float) -> None:
        """A timeout counts as a search for the whole limit, so one that came sooner must not pass for it."""
        try:
            time_s = (self._layout.number(row, "response_time_s") or 0) * self._layout.seconds
        except UserError:  # a word in place of the time
            return
        if 0 < time_s < timeout_s / OVERRUN:
            raise row.error(
                f"a timeout came at {time_s:g} s, before the limit of {timeout_s:g} s. If that was the limit, add "
                f"--set trial.timeout_s={time_s:.3g}; if the trial was given up, call it aborted."
            )


def look_for_a_shorter_limit(trials: Sequence[ForeignTrial], remarks: Remarks) -> None:
    """Misses that share the longest time of all, a whole second, are timeouts under a limit that nobody has stated."""
    timed = [(each.fields["response_time_s"], each) for each in trials if each.fields["response_time_s"]]
    limit_s = round(max((time_s for time_s, _ in timed), default=0))
    last = [each for time_s, each in timed if time_s >= limit_s - REFRESH_S]
    at_limit = [each for each in last if each.fields["response_time_s"] <= limit_s + 3 * REFRESH_S]
    are_misses = all(
        each.fields["outcome"] == "miss" and not each.id and not each.fields.get("click_x") for each in last
    )
    if are_misses and limit_s >= SHORTEST_LIMIT_S and 1 < len(at_limit) == len(last) < len(timed):
        found = f"{len(last)} misses lie at {limit_s} s, and no response is later"
        if len(last) >= MISSES_PAST_CHANCE:
            refuse([f"{found}, so they are timeouts. Add --set trial.timeout_s={limit_s}."])
        remarks.say(
            f"{found}. If that was the limit, they are timeouts: `restore` the snapshot before this import, and "
            f"import with --set trial.timeout_s={limit_s}."
        )
