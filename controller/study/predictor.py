"""A study's own copy of its predictor, and what that has measured of its pairs.

Unlike the cache, the folder is part of the study: with it, an upgrade changes no measure, and no weights are needed.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from ...errors import UserError
from ...files import replacing
from ...model.difficulty import PairInfo
from ...model.predictor.measures import LAYERS, Appearance, measure_appearance
from ...model.predictor.shipped import Predictor, shipped_file
from ...model.vision import Network, find_weights
from ...progress import Progress
from ...stimuli.reading.measuring import Stimulus
from ...stimuli.reading.pictures import read_picture
from ...stimuli.threads import in_threads
from ..storage.records import CataloguedPair
from .folder import PREDICTOR_FOLDER, StudyFolder

# By fingerprint, the measures and the embedding as little-endian half floats. Another layout takes another name.
_Stored = dict[str, tuple[dict[str, float], bytes]]
_PAIRS_SUFFIX = "-pairs-1.msgpack"


@dataclass(frozen=True)
class StudyPredictor:
    """Without a `predictor` the study starts from a prior, and pairs pass through unchanged."""

    predictor: Predictor | None
    appearances: Mapping[str, Appearance]

    def measured(self, pairs: Sequence[CataloguedPair]) -> list[CataloguedPair]:
        return [msgspec.structs.replace(pair, measures=self._measures(pair)) for pair in pairs]

    def info(self, pair: CataloguedPair) -> PairInfo:
        """With the embedding, which sessions do not store: all that it teaches is in their fit."""
        known = self.appearances.get(pair.fingerprint)
        return replace(pair.info, measures=self._measures(pair), embedding=known.embedding if known else None)

    def _measures(self, pair: CataloguedPair) -> dict[str, float]:
        known = self.appearances.get(pair.fingerprint)
        return self.predictor.measures(known) if self.predictor and known else pair.measures


def open_predictor(study: StudyFolder, stimuli: Collection[Stimulus], progress: Progress) -> StudyPredictor:
    """Any of `stimuli` that it has not met are measured and kept."""
    name = study.settings.model.predictor
    if name == "prior" or name == "prior-0.1":
        return StudyPredictor(None, {})
    study.require_in_place()
    own, pairs_file = (study.folder / PREDICTOR_FOLDER / f"{name}{ending}" for ending in (".json", _PAIRS_SUFFIX))
    if not own.exists():
        _keep(own, shipped_file(name).read_bytes())
    predictor, stored = Predictor.read(own if own.exists() else shipped_file(name)), _read(pairs_file)
    if missing := {each.fingerprint: each for each in stimuli if not (each.fingerprint in stored or each.identical)}:
        network = _network(study) if predictor.readout else None

        def measure(each: Stimulus) -> tuple[str, Appearance]:
            original, changed = read_picture(each.pair.original), read_picture(each.pair.changed)
            return each.fingerprint, measure_appearance(original, changed, each.region, network)

        try:
            for key, got in in_threads(measure, list(missing.values()), progress, "Predicting difficulty"):
                stored[key] = got.measures, b"" if got.embedding is None else got.embedding.astype("<f2").tobytes()
        finally:  # an interrupted job keeps its work
            _keep(pairs_file, msgspec.msgpack.encode(stored))
    return StudyPredictor(
        predictor,
        {
            key: Appearance(measures, np.frombuffer(packed, "<f2").reshape(3, -1) if packed else None)
            for key, (measures, packed) in stored.items()
        },
    )


def weights_of(study: StudyFolder) -> Path:
    folder = study.settings.model.weights
    return find_weights(study.path(folder) if folder else None)


def _network(study: StudyFolder) -> Network:
    try:
        return Network(weights_of(study), LAYERS)
    except UserError as error:
        raise UserError(
            f"{error} The study's predictor needs them for pairs that it has not measured. Connect this machine once, "
            'name their folder in model.weights, or change every prediction with model.predictor = "measures".'
        ) from None


def _read(path: Path) -> _Stored:
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=_Stored) if path.exists() else {}
    except (OSError, msgspec.DecodeError) as error:
        raise UserError(f"{path} cannot be read ({error}); put it back, or delete it to measure again.") from None


def _keep(path: Path, content: bytes) -> None:
    with suppress(OSError), replacing(path, durable=True) as draft:  # a read-only study can still be predicted
        draft.write_bytes(content)
