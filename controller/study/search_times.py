"""When a simulated viewer's gaze would be on each pair's change across a blank, kept by content."""

import hashlib
import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...model.gaze.ages import ADULTS, age_group, completed_years
from ...model.gaze.weights import ADULTS_FILE, WEIGHTS_FILE
from ...progress import Progress, silent
from ...stimuli.cache import open_cache
from ...stimuli.reading.measuring import Stimulus
from ...stimuli.reading.pictures import read_picture
from ...stimuli.threads import in_threads

if TYPE_CHECKING:
    from ...model.gaze.priors import Priors

SEARCH_VERSION = 2  # raise it when the code of the saliency map or the search changes
LABEL = "extrapolated from free viewing"


def search_times(
    stimuli: Sequence[Stimulus],
    *,
    age: float | None,
    px_per_deg: float,
    image_ms: float,
    blank_ms: float,
    cache: Path,
    progress: Progress = silent,
    priors: Path | None = None,
) -> dict[str, float]:
    """Expected seconds by fingerprint; show them with `search_label`. `priors` is a file from `gaze learn`."""
    own = _own_priors(priors)
    viewer = f"{_digest(own.to_json())} {completed_years(age)}" if own else age_group(age).name
    px_per_deg = round(px_per_deg, 1)
    model = f"{SEARCH_VERSION} {_digest(WEIGHTS_FILE.read_bytes() + ADULTS_FILE.read_bytes())}"
    settings = f"{viewer} {float(px_per_deg)} {float(image_ms)} {float(blank_ms)}"
    distinct = {stimulus.fingerprint: stimulus for stimulus in stimuli}

    def map_key(stimulus: Stimulus) -> str:
        return f"saliency {model} {stimulus.original_digest} {stimulus.changed_digest}"

    def time_key(stimulus: Stimulus) -> str:
        # Not the fingerprint: the colour space, and how regions are found, reach the search through the region.
        return f"search {_digest(f'{map_key(stimulus)} {settings}'.encode() + stimulus.packed_region)}"

    with open_cache(cache) as store:
        times = {key: float(known) for key, each in distinct.items() if (known := store.get(time_key(each)))}
        if missing := [stimulus for key, stimulus in distinct.items() if key not in times]:
            from ...model.gaze.priors import viewing_biases
            from ...model.gaze.search import search_time_s

            # Studies replay their schedules from these times, so the map and the biases stay what they first were.
            biases = viewing_biases(age, own, from_adults=True)
            maps = {stimulus.fingerprint: store.get(map_key(stimulus)) for stimulus in missing}

            def simulate(stimulus: Stimulus) -> tuple[Stimulus, bytes, float]:
                packed = maps[stimulus.fingerprint] or _packed_map(stimulus)
                time_s = search_time_s(
                    np.load(io.BytesIO(packed)),
                    stimulus.region,
                    biases=biases,
                    px_per_deg=px_per_deg,
                    image_ms=image_ms,
                    blank_ms=blank_ms,
                )
                return stimulus, packed, time_s

            for stimulus, packed, time_s in in_threads(simulate, missing, progress, "Simulating searches"):
                store.put(map_key(stimulus), packed)
                store.put(time_key(stimulus), repr(time_s).encode())
                times[stimulus.fingerprint] = time_s
    return {key: times[key] for key in distinct}


def search_label(age: float | None, priors: Path | None = None) -> str:
    """What must be said wherever these times are shown."""
    own = _own_priors(priors)
    if own and (learned := own.covering(age)):
        return f"{LABEL}, with the lab's own viewing biases for {learned.group.name}"
    if (group := age_group(age)) == ADULTS:
        return f"{LABEL} by adults"
    return f"{LABEL}, with viewing biases for {group.name} that are an approximation from adults' data"


def _own_priors(path: Path | None) -> "Priors | None":
    if path is None:
        return None
    from ...model.gaze.priors import Priors

    return Priors.read(path)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _packed_map(stimulus: Stimulus) -> bytes:
    """The map of the two pictures' mean, since each is on the screen half of the time."""
    from ...model.gaze.combined import combined_grid

    original, changed = read_picture(stimulus.pair.original), read_picture(stimulus.pair.changed)
    mean = (original & changed) + ((original ^ changed) >> 1)  # without leaving eight bits
    packed = io.BytesIO()
    np.save(packed, combined_grid(mean))
    return packed.getvalue()
