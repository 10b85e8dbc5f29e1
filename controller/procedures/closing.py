"""The last page of a visit: how it went, beside others of that age on the same pairs."""

from collections.abc import Sequence
from statistics import fmean

from ..paradigms.outcomes import was_seen_through
from ..storage.records import TrialRecord
from ..study.settings import Settings
from ..study.texts import Texts, fill
from . import artwork
from .steps import Page, page

MIN_OTHERS = 8  # on each pair
ADULT_AGE = 18
OFTEN_MISSED = 0.25

Time = float | None  # to find a change; None if it was not found


def judged(trials: Sequence[TrialRecord]) -> list[TrialRecord]:
    return [trial for trial in trials if not trial.catch and was_seen_through(trial)]


def time_to_find(trial: TrialRecord) -> Time:
    return trial.response_time_s if trial.outcome == "hit" else None


def comparison(text: Texts, age: int, looks: Sequence[tuple[Time, Sequence[Time]]]) -> list[str]:
    """`looks` has the visitor's time on each pair, with those of others. Nothing is estimated for a pair.

    Every sentence is true. A child who found fewer than others is spared that one.
    """
    if not looks or any(len(others) < MIN_OTHERS for _, others in looks):
        return []
    found = sum(own is not None for own, _ in looks)
    usual = round(sum(fmean(each is not None for each in others) for _, others in looks))
    sentences = [fill(text.kiosk_others_found, found=usual, total=len(looks))] * (age >= ADULT_AGE or found >= usual)
    quicker = sum(
        fmean(each is None or own < each for each in others) > 0.5 for own, others in looks if own is not None
    )
    if quicker:
        sentences.append(fill(text.kiosk_others_slower, quicker=quicker, total=len(looks)))
    misses = [(others.count(None) / len(others), len(others), others.count(None)) for own, others in looks if not own]
    if len(sentences) < 2 and misses and max(misses)[0] >= OFTEN_MISSED:
        _, others, missed = max(misses)
        sentences.append(fill(text.kiosk_others_missed, missed=missed, others=others))
    return sentences


def result_page(settings: Settings, trials: Sequence[TrialRecord], compared: Sequence[str], code: str | None) -> Page:
    text = settings.text
    found_s = [time_s for time_s in map(time_to_find, trials) if time_s]
    if found_s:
        title = fill(text.kiosk_result_title, done=len(found_s), total=sum(not trial.catch for trial in trials))
        remark = fill(text.kiosk_result, best_s=round(min(found_s), 1))
    else:
        title, remark = text.kiosk_result_none_title, text.kiosk_result_none
    kept = fill(text.kiosk_code, code=code) if code else text.kiosk_nothing_kept
    return page(
        title=title,
        picture=artwork.prize(len(found_s)),
        body="\n".join([remark, *compared]) + f"\n\n{kept}",
        hint=text.kiosk_go_on,
        timeout_s=settings.kiosk.idle_s,
    )
