"""Each pair's change in the colours that a measured monitor really gives it."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from ...calibration.profile import Floats, Response
from ...calibration.settings import Target
from ...model.colour_space import ColourSpace, Primaries
from ...model.features import FEATURES_VERSION, Features, compute_features
from ...progress import Progress, silent
from ...stimuli.cache import open_cache
from ...stimuli.reading.measuring import Stimulus
from ...stimuli.reading.pictures import read_picture
from ...stimuli.threads import in_threads

SHOWN_VERSION = 1  # raise it when correction gives other pixels
LOST_BELOW = 0.5  # of the change that was meant
ALTERED_BEYOND = 0.2


class Shown(msgspec.Struct, frozen=True, kw_only=True):
    features: Features
    meant_magnitude: float  # on the target monitor
    clipped_share: float  # of the change's pixels, in either picture

    @property
    def kept(self) -> float:
        return self.features.change_magnitude / self.meant_magnitude if self.meant_magnitude else 1.0

    @property
    def lost(self) -> bool:
        return self.kept < LOST_BELOW

    @property
    def remark(self) -> str:
        """What has become of the change, if that is worth saying."""
        if abs(self.kept - 1) <= ALTERED_BEYOND:
            return ""
        if not self.lost:
            return "weaker" if self.kept < 1 else "stronger"
        return "clipped" if self.clipped_share >= 1 - LOST_BELOW else "rounded away"


class Viewing:
    """A monitor as a study uses it: corrected to the target, or left alone."""

    def __init__(self, monitor: Response, target: Target, *, correct: bool) -> None:
        self.monitor, self.target, self.correct = monitor, target, correct

    def measure(
        self, stimuli: Sequence[Stimulus], space: ColourSpace, cache: Path, progress: Progress = silent
    ) -> list[Shown]:
        """Only pairs that are not in the folder `cache` are read."""
        decisive = SHOWN_VERSION, FEATURES_VERSION, space.key, self.monitor, self.target, self.correct
        setting = hashlib.sha256(msgspec.json.encode(decisive)).hexdigest()
        keys = [f"shown {setting} {each.fingerprint}" for each in stimuli]
        with open_cache(cache) as store:
            known = {key: packed for key in keys if (packed := store.get(key))}
            if unknown := {key: each for key, each in zip(keys, stimuli, strict=True) if key not in known}:
                measurer = _Measurer(self, space)
                fresh = in_threads(measurer, list(unknown.values()), progress, "Measuring pairs as shown")
                for shown, key in zip(fresh, unknown, strict=True):
                    known[key] = msgspec.msgpack.encode(shown)
                    store.put(key, known[key])
        return [msgspec.msgpack.decode(known[key], type=Shown) for key in keys]


class _Measurer:
    def __init__(self, viewing: Viewing, space: ColourSpace) -> None:
        from ...calibration.correction import Correction, ideal

        monitor = viewing.monitor
        self._correction = Correction(monitor, viewing.target) if viewing.correct else None
        white_lights = self._correction.white_lights.clip(1e-3, 1) if self._correction else np.ones(3)
        self._shown = space.with_primaries(_primaries(monitor, white_lights))
        self._meant = space.with_primaries(_primaries(ideal(viewing.target), np.ones(3)))

    def __call__(self, stimulus: Stimulus) -> Shown:
        region = stimulus.region
        pictures = [read_picture(path) for path in (stimulus.pair.original, stimulus.pair.changed)]
        before, after = (picture[region.window][region.crop] for picture in pictures)
        meant = np.linalg.norm(self._meant.from_srgb(after) - self._meant.from_srgb(before), axis=1).mean()
        clipped = 0.0
        if correction := self._correction:
            clipped = float((correction.clipped(before) | correction.clipped(after)).mean())
            pictures = [correction(picture) for picture in pictures]
        features = compute_features(pictures[0], pictures[1], region, self._shown)
        return Shown(features=features, meant_magnitude=float(meant), clipped_share=clipped)


def _primaries(monitor: Response, white_lights: Floats) -> Primaries:
    """The eye adapts to the white that it is shown, which under correction is not the monitor's brightest."""
    return Primaries(np.array(monitor.curves) / white_lights[:, None], monitor.matrix * white_lights, monitor.black)
