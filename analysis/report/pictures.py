"""What the analysis takes from the pictures: clutter, Ma's terms, a thumbnail, and the chance of a lucky hit."""

import hashlib
import io
import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec
import numpy as np
from PIL import Image

from ...controller.paradigms.scoring import px_per_deg
from ...controller.storage.results import Results
from ...controller.study import Study
from ...errors import UserError
from ...model.clutter import Clutter, measure_clutter
from ...model.features import FEATURES_VERSION
from ...model.ma import MA_VERSION, ma_terms
from ...model.region import Region, widened
from ...progress import Progress
from ...stimuli.cache import open_cache
from ...stimuli.reading.measuring import Stimulus
from ...stimuli.reading.pictures import read_picture
from ...stimuli.threads import MAX_THREADS
from ..statistics.sample import Sample

THUMBNAIL_PX = (400, 300)
_VERSION = 2
MIN_FOR_PROCESSES = 20  # pictures; starting one costs as much as measuring several


@dataclass(frozen=True)
class Seen:
    clutter: Clutter
    jpeg: bytes
    ma_terms: dict[str, float]


@dataclass(frozen=True)
class PairPicture:
    seen: Seen | None  # None if the pictures have left the study
    region: Region | None
    lucky_hit_chance: float
    with_tolerance: bool  # false where no station recorded the screen's geometry, so that only the change counts


@contextmanager
def measuring_pictures(
    study: Study, results: Results, sample: Sample, progress: Progress
) -> Iterator[Callable[[], list[PairPicture]]]:
    """Start on the pictures not yet in the cache, and give a function that waits for them all.

    Imports and statistics hold the interpreter, and would starve threads, so many pictures go to other processes.
    """
    from joblib.externals.loky import ProcessPoolExecutor

    try:
        present = {each.fingerprint: each for each in study.measure(progress).stimuli}
    except UserError:  # without pairs.csv or the colour table there are no pictures, but the results stand
        present = {}
    stimuli = {pair.fingerprint: present[pair.fingerprint] for pair in sample.pairs if pair.fingerprint in present}
    version = f"{_VERSION} {FEATURES_VERSION} {MA_VERSION}"
    keys = {
        name: f"report {version} {name} {hashlib.sha256(each.packed_region).hexdigest()}"
        for name, each in stimuli.items()
    }
    with open_cache(study.cache) as cache:
        seen = {name: msgspec.msgpack.decode(known, type=Seen) for name in keys if (known := cache.get(keys[name]))}
        executor = ProcessPoolExecutor if len(stimuli) - len(seen) >= MIN_FOR_PROCESSES else ThreadPoolExecutor
        pool = executor(min(MAX_THREADS, max((os.cpu_count() or 1) - 1, 1)))
        jobs = {name: pool.submit(_look, each) for name, each in stimuli.items() if name not in seen}

        def wait() -> list[PairPicture]:
            # From the far end, so that this process takes on those that no other has begun.
            for name in progress(reversed(jobs), total=len(jobs), description="Measuring pictures") if jobs else ():
                seen[name] = _look(stimuli[name]) if jobs[name].cancel() else jobs[name].result()
                cache.put(keys[name], msgspec.msgpack.encode(seen[name]))
            return _pictures(study, results, sample, stimuli, seen)

        try:
            yield wait
        finally:
            for job in jobs.values():
                job.cancel()
            pool.shutdown()


def _pictures(
    study: Study, results: Results, sample: Sample, stimuli: Mapping[str, Stimulus], seen: Mapping[str, Seen]
) -> list[PairPicture]:
    scales = {key: px_per_deg(session.station) for key, session in results.sessions.items() if session.station}
    tolerances: defaultdict[int, Counter[float]] = defaultdict(Counter)
    documents = {}
    for number, trial in zip(sample.pair.tolist(), sample.records, strict=True):
        if trial.session in scales and not trial.catch:
            tolerances[number][results.settings_of(trial).hit_tolerance_deg * scales[trial.session]] += 1
        if trial.region and not trial.catch:
            documents[number] = trial.region
    pictures = []
    with study.store() as store:
        for number, pair in enumerate(sample.pairs):
            region: Region | None
            if number in documents:
                region = Region.from_bytes(store.document(documents[number]))
            else:
                region = stimuli[pair.fingerprint].region if pair.fingerprint in stimuli else None
            chance = lucky_hit_chance(region, tolerances[number]) if region and tolerances[number] else None
            pictures.append(
                PairPicture(seen.get(pair.fingerprint), region, chance or pair.features.area_fraction, bool(chance))
            )
    return pictures


def lucky_hit_chance(region: Region, trials_by_tolerance_px: Mapping[float, int]) -> float:
    """The share of the picture where a click would have hit, averaged over the trials."""
    from scipy.ndimage import distance_transform_edt

    reach_px = math.ceil(max(trials_by_tolerance_px))
    window = widened(region.window, reach_px)
    distance_px = distance_transform_edt(~region.mask()[window])
    areas_px = [np.count_nonzero(distance_px <= each) for each in trials_by_tolerance_px]
    return float(np.average(areas_px, weights=list(trials_by_tolerance_px.values()))) / (region.width * region.height)


def _look(stimulus: Stimulus) -> Seen:
    pixels, jpeg = read_picture(stimulus.pair.original), io.BytesIO()
    thumbnail = Image.fromarray(pixels)
    thumbnail.thumbnail(THUMBNAIL_PX, Image.Resampling.HAMMING)
    thumbnail.save(jpeg, "JPEG", quality=72)
    region, changed = stimulus.region, read_picture(stimulus.pair.changed)
    return Seen(measure_clutter(pixels, region), jpeg.getvalue(), ma_terms(pixels, changed, region))
