"""Two pictures take turns, with a blank between them, until a click or the timeout."""

from ...protocol.messages import Trial
from .plan import TrialPlan


def timeline(plan: TrialPlan) -> Trial:
    timing = plan.settings
    return Trial(
        id=plan.id,
        first=plan.first,
        second=plan.second,
        outline=plan.outline,
        image_ms=timing.image_ms,
        blank_ms=timing.blank_ms,
        timeout_s=timing.timeout_s,
        solution_s=timing.solution_s,
        grey=timing.grey,
        backdrop=plan.backdrop,
        photodiode=timing.photodiode,
        allow_fast_flicker=timing.allow_fast_flicker,
        banner=plan.banner,
    )
