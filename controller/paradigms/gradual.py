"""One picture fades into the other, a little at every refresh."""

from msgspec.structs import replace

from .plan import Paradigm, Presentation, TrialPlan, step


class Gradual(Paradigm):
    task = "You will see a picture in which one thing changes very slowly."

    def present(self, plan: TrialPlan) -> Presentation:
        fading = replace(plan.second, opacity=0, fade_to=1, part=plan.differing)
        return Presentation(
            search=[
                step("first", plan.settings.image_ms, plan.first),
                step("fade", plan.settings.fade_ms, plan.first, fading),
                step("second", None, plan.second),
            ]
        )
