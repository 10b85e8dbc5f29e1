"""A whole trial around what a paradigm presents.

    opening -> wait -> preview -> search -> locate -> confidence -> solution, right or wrong

`opening` has the fixation mark and the cue. `wait` is what precedes the time's zero. `preview` is the part of the
search before the change can be seen, and stands apart only where the display has to tell right from wrong.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np
from msgspec.structs import replace

from ...errors import UserError
from ...protocol.messages import Accept, Corner, Image, LastImages, Overlay, Stage, Step, Trial
from ..plugins import instance_named
from . import marks
from .flicker import Flicker
from .gradual import Gradual
from .mudsplash import Mudsplash
from .one_shot import OneShot
from .plan import Paradigm, Pixels, TrialPlan, corrected_grey, step
from .scoring import BEFORE_CHANGE

BUILT_IN: dict[str, type[Paradigm]] = {
    "flicker": Flicker,
    "one-shot": OneShot,
    "mudsplash": Mudsplash,
    "gradual": Gradual,
}
OPENING_MS = 80  # where there is no blank to go by
FIXATION_DEG, CUE_DEG = 0.6, 2.0


def find_paradigm(name: str) -> Paradigm:
    return instance_named(name, BUILT_IN, Paradigm)


@dataclass(frozen=True, kw_only=True)
class Framing:
    """What a paradigm is not told of its trial."""

    outline: Overlay
    captions: Mapping[str, Pixels] = field(default_factory=dict)  # by their names in [text]
    catch: bool = False
    cue: str | None = None
    banner: str = ""
    labels: dict[str, str] = field(default_factory=dict)


def timeline(plan: TrialPlan, framing: Framing) -> Trial:
    """The pictures that it makes are in `plan.pictures` afterwards."""
    settings, paradigm = plan.settings, find_paradigm(plan.settings.paradigm)
    routes = _Routes(plan, framing.catch)
    looks = list(_looks(paradigm, plan, routes))
    if framing.catch:
        looks = [replace(stage, steps=_unchanged(stage.steps, plan)) for stage in looks]
    stages = [_opening(plan, framing.cue, looks[0].name), *looks, *_questions(plan, framing, routes)]
    stages += _feedback(paradigm, plan, framing)
    if framing.catch:  # nothing leads here, but the display loads as much as for any trial, and so takes as long
        unused = step("unused", 1, plan.second, *[framing.outline] * (settings.feedback == "outline"))
        stages.append(Stage(name="unused", steps=(unused,), feedback=True))
    corner: Corner = settings.photodiode  # type: ignore[assignment]
    return Trial(
        id=plan.id,
        stages=tuple(stages),
        background=corrected_grey(settings.grey, plan.correct),
        photodiode=corner,
        allow_fast_flashes=settings.allow_fast_flicker,
        banner=framing.banner,
        labels=framing.labels,
    )


class _Routes:
    """Which input each stage takes, and where it leads. The display shows the feedback unasked, so it has to judge."""

    def __init__(self, plan: TrialPlan, catch: bool) -> None:
        self._settings, self._catch = (settings := plan.settings), catch
        self.target = None
        if settings.clicks and (settings.feedback == "right-wrong" or not settings.end_on_wrong_click):
            self.target = plan.overlay(*marks.target(plan.region, settings.hit_tolerance_deg * plan.px_per_deg))

    def feedback(self, right: bool) -> str | None:
        return {"outline": "solution", "right-wrong": "right" if right else "wrong"}.get(self._settings.feedback)

    def answered(self, right: bool) -> str | None:
        if not self._settings.confidence_keys:
            return self.feedback(right)
        return "confidence" if right or self._settings.feedback != "right-wrong" else "confidence_wrong"

    @property
    def silence(self) -> str | None:
        return self.feedback(self._catch and self._settings.response != "yes-no")

    def clicks(self, *, early: bool = False) -> list[Accept]:
        wrong = Accept(input="click", ends=self._settings.end_on_wrong_click, then=self.answered(False))
        if early or not self.target:
            return [wrong]
        return [replace(wrong, within=self.target) if self._catch else self._hit, wrong]

    @property
    def _hit(self) -> Accept:
        return Accept(input="click", within=self.target, then=self.answered(True))

    def responses(self, *, early: bool = False) -> tuple[Accept, ...]:
        """`early` is before the change can be seen."""
        settings = self._settings
        if settings.response == "click":
            found = self.clicks(early=early)
        elif settings.response == "key-click" and not early:
            found = [Accept(input=settings.change_key, then="locate")]
        else:
            found = [Accept(input=settings.change_key, then=self.answered(not (early or self._catch)))]
        if settings.offers_no and not early:
            found.append(Accept(input=settings.no_key, then=self.answered(self._catch)))
        return tuple(found)


def _opening(plan: TrialPlan, cue: str | None, then: str) -> Stage:
    settings, region = plan.settings, plan.region
    steps, fixation = [step("blank", settings.blank_ms or OPENING_MS)], []
    if settings.fixation_ms:
        fixation = [_centred(plan, marks.cross(round(FIXATION_DEG * plan.px_per_deg)))]
        steps.append(step("fixation", settings.fixation_ms, *fixation))
    if settings.cue_ms and cue:
        side_px = max(8, round(CUE_DEG * plan.px_per_deg))
        clear_px = side_px + settings.hit_tolerance_deg * plan.px_per_deg
        place = marks.on_change(region) if cue == "valid" else marks.off_change(region, clear_px, plan.random("cue"))
        steps.append(step("cue", settings.cue_ms, *fixation, plan.overlay(marks.ring(side_px), *place)))
    return Stage(name="opening", steps=tuple(steps), then=then)


def _looks(paradigm: Paradigm, plan: TrialPlan, routes: _Routes) -> Iterator[Stage]:
    settings, shown = plan.settings, paradigm.present(plan)
    before, search = tuple(shown.before), tuple(shown.search)
    lead = tuple(takewhile(lambda each: _unchanged([each], plan) == (each,), search))
    if lead == search:
        raise UserError(f"The paradigm {settings.paradigm!r} never shows plan.second in its search.")
    if not shown.repeat and search[-1].duration_ms:
        search = (*search, replace(search[-1], duration_ms=None, layers=(LastImages(),)))
    from_change = search[len(lead) :] + lead * shown.repeat
    if shown.repeat and settings.max_onset_cycles:
        cycles = int(plan.random("onset").integers(settings.min_onset_cycles, settings.max_onset_cycles + 1))
        # The photodiode's patch goes on as if the pictures took turns.
        same = (replace(each, phase="first") if each.phase == "second" else each for each in _unchanged(search, plan))
        before, search, lead = before + tuple(same) * cycles + lead, from_change, ()
    if (lead_s := sum(each.duration_ms or np.inf for each in lead) / 1000) >= settings.timeout_s:
        raise UserError(
            f"trial.timeout_s ({settings.timeout_s:g} s) ends before the second picture appears, after {lead_s:g} s; "
            "make it longer."
        )
    plain = settings.response == "click" and not (routes.target or settings.offers_no)
    preview = () if plain and all(each.phase in BEFORE_CHANGE for each in lead) else lead
    early = routes.responses(early=True)
    if before:  # a slip of the finger must not cost the only look
        yield Stage(
            name="wait", steps=before, accepts=early * settings.searches, then="preview" if preview else "search"
        )
    if preview:
        yield Stage(name="preview", steps=preview, accepts=early, then="search")
    yield Stage(
        name="search",
        steps=from_change if preview else search,
        repeat=shown.repeat,
        accepts=routes.responses(),
        timeout_s=settings.timeout_s - lead_s * bool(preview),
        then=routes.silence,
    )


def _questions(plan: TrialPlan, framing: Framing, routes: _Routes) -> Iterator[Stage]:
    settings = plan.settings
    if settings.response == "key-click":
        still, clicks = (step("still", None, LastImages()),), tuple(routes.clicks())
        yield Stage(
            name="locate", steps=still, accepts=clicks, timeout_s=settings.answer_s, then=routes.feedback(False)
        )
    if settings.confidence_keys:
        asking = (step("confidence", None, _centred(plan, framing.captions["confidence"])),)
        for name, right in {routes.answered(right) or "": right for right in (True, False)}.items():
            then = routes.feedback(right)
            ratings = tuple(Accept(input=key, then=then) for key in settings.rating_keys)
            yield Stage(name=name, steps=asking, accepts=ratings, timeout_s=settings.answer_s, then=then)


def _feedback(paradigm: Paradigm, plan: TrialPlan, framing: Framing) -> Iterator[Stage]:
    def stage(name: str, steps: Sequence[Step]) -> Stage:
        return Stage(name=name, steps=tuple(steps), repeat=True, timeout_s=plan.settings.solution_s, feedback=True)

    def caption(text: str) -> list[Step]:
        return [step("caption", None, _centred(plan, framing.captions[text]))]

    if plan.settings.feedback == "right-wrong":
        yield from (stage(name, caption(name)) for name in ("right", "wrong"))
    elif plan.settings.feedback == "outline":
        yield stage("solution", caption("no_change") if framing.catch else paradigm.solution(plan, framing.outline))


def _unchanged(steps: Sequence[Step], plan: TrialPlan) -> tuple[Step, ...]:
    """With the first picture wherever the second was, drawn in the same way."""

    def mended(each: Step) -> Step:
        second = [isinstance(layer, Image) and layer.digest == plan.second.digest for layer in each.layers]
        layers = zip(each.layers, second, strict=True)
        return replace(each, layers=tuple(replace(one, digest=plan.first.digest) if it else one for one, it in layers))

    return tuple(map(mended, steps))


def _centred(plan: TrialPlan, rgba: Pixels) -> Overlay:
    return plan.overlay(rgba, (plan.region.width - 1) / 2, (plan.region.height - 1) / 2)
