"""Measuring a sample's pairs for our reading of Ma et al., kept by content."""

import hashlib
from dataclasses import replace

import msgspec

from ...controller.study import Study
from ...errors import UserError
from ...model.ma import MA_VERSION, ma_terms
from ...progress import Progress
from ...stimuli.cache import open_cache
from ...stimuli.reading.measuring import Stimulus
from ...stimuli.reading.pictures import read_picture
from ...stimuli.threads import in_threads
from ..statistics.prediction import MIN_SCENES
from ..statistics.sample import Sample


def with_ma_terms(study: Study, sample: Sample, progress: Progress) -> Sample:
    """Unchanged if there are too few pairs to compare models on, or if the pictures of any have gone."""
    try:
        present = {each.fingerprint: each for each in study.measure(progress).stimuli}
    except UserError:
        return sample
    if len(sample.pairs) < MIN_SCENES or any(pair.fingerprint not in present for pair in sample.pairs):
        return sample
    stimuli = [present[pair.fingerprint] for pair in sample.pairs]
    keys = [f"ma {MA_VERSION} {each.fingerprint} {hashlib.sha256(each.packed_region).hexdigest()}" for each in stimuli]
    with open_cache(study.cache) as store:
        missing = {key: each for key, each in zip(keys, stimuli, strict=True) if not store.get(key)}
        fresh = in_threads(_measure, list(missing.values()), progress, "Measuring for Ma et al.")
        for packed, key in zip(fresh, missing, strict=True):
            store.put(key, packed)
        terms = [msgspec.json.decode(store.get(key) or b"") for key in keys]
    pairs = zip(sample.pairs, terms, strict=True)
    return replace(sample, pairs=[msgspec.structs.replace(pair, measures=pair.measures | own) for pair, own in pairs])


def _measure(stimulus: Stimulus) -> bytes:
    original, changed = read_picture(stimulus.pair.original), read_picture(stimulus.pair.changed)
    return msgspec.json.encode(ma_terms(original, changed, stimulus.region))
