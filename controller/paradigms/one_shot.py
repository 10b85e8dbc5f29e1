"""Each picture is shown once."""

from .flicker import blank
from .plan import Paradigm, Presentation, TrialPlan, step


class OneShot(Paradigm):
    task = "You will see a picture, and then a second version of it, once each. They differ in one place."

    def present(self, plan: TrialPlan) -> Presentation:
        settings = plan.settings
        second = step("second", settings.second_ms or None, plan.second)
        return Presentation(
            before=[step("first", settings.image_ms, plan.first), *blank(plan)],
            search=[second, step("blank", None)] if settings.second_ms else [second],
        )
