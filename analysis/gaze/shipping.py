"""Learns the numbers that ship in model/gaze: `python -m flickerlab.analysis.gaze.shipping OSIE CHILDREN`.

Each of the two folders holds fixations.csv and images/. Of OSIE's pictures:

    1001-1030              `combined`: its cues were chosen, and its weights and its saccades' fitted, on these
    1001-1030, 1101-1270   `learned` was fitted on these while its layers and settings were chosen
    1271-1330              that choice was scored on these, and its saccades' weights fitted; then they joined the fit
    1031-1060, 1331-1400   held out from all of that, for the benchmark
    all but 1001-1060      the adults' viewing biases

The children's biases come from the pictures that have no file. Of the others, every second one gives their
saccades' weights, and the rest are held out.
"""

import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from ...files import replacing
from ...model.gaze.ages import ADULTS, OLDER_CHILDREN
from ...model.gaze.biases import ViewingBiases, learn_biases
from ...model.gaze.combined import CUES, cues
from ...model.gaze.fitting import fit_cues, fit_saccades
from ...model.gaze.learned import features
from ...model.gaze.priors import Priors
from ...model.gaze.readout import Readout, fit_readout
from ...model.gaze.resampling import Floats
from ...model.gaze.weights import (
    ADULTS_FILE,
    CHILDREN_FILE,
    READOUT_FILE,
    SACCADES_FILE,
    WEIGHTS_FILE,
    LearnedSaccades,
    SaccadeWeights,
    Weights,
)
from ...progress import silent
from ...stimuli.reading.pictures import read_picture
from ...stimuli.threads import in_threads
from ...tables.reading import read_table
from .fixation_table import FixationTable, read_fixations
from .folders import find_pictures, picture_key

OSIE = "OSIE (Xu, Jiang, Wang, Kankanhalli and Zhao 2014; MIT licence)"
SIZE = (800, 600)
PX_PER_DEG = 24
TUNING = [str(number) for number in range(1001, 1031)]
HELD_OUT = [str(number) for number in range(1031, 1061)]
READOUT_FITTING = [*TUNING, *map(str, range(1101, 1271))]
READOUT_CHOOSING = [str(number) for number in range(1271, 1331)]
MAPS_HELD_OUT = [*HELD_OUT, *map(str, range(1331, 1401))]

SALIENCY4ASD = "Saliency4ASD (Shanghai Jiao Tong University and Université de Nantes)"
CHILDREN_PX_PER_DEG = 43  # assumed, since our copy gives no geometry: a 17-inch 1280 × 1024 screen at 65 cm
CHILDREN_DURATIONS_MS = (50, 2000)  # the others are taken for faults of the tracker's filter


def read_osie(folder: Path) -> FixationTable:
    return read_fixations(folder / "fixations.csv", SIZE, origin=1)


def learn_shipped(folder: Path) -> tuple[Priors, Weights]:
    table = read_osie(folder)
    for_biases = sorted(set(table.pictures) - {*TUNING, *HELD_OUT})
    adults = learn_biases(
        table.fixations[table.showing(for_biases)].without_first(),
        px_per_deg=PX_PER_DEG,
        group=ADULTS,
        source=f"learned from {len(for_biases)} pictures of {OSIE}",
    )
    tuning = dict(table.by_picture(table.showing(TUNING)))
    stacks = [cues(read_picture(folder / "images" / f"{name}.jpg")) for name in tuning]
    by_cue = fit_cues(stacks, [looks.without_first() for looks in tuning.values()]).round(3)
    maps = [np.exp(np.tensordot(by_cue, stack, 1)) for stack in stacks]
    weights = Weights(
        source=f"fitted on pictures {TUNING[0]}-{TUNING[-1]} of {OSIE}",
        cues=dict(zip(CUES, by_cue.tolist(), strict=True)),
        saccades=fit_saccades(PX_PER_DEG, maps, list(tuning.values()), adults.biases()),
    )
    return Priors.of([adults]), weights


def read_children(folder: Path) -> FixationTable:
    path = folder / "fixations.csv"
    rows = read_table(path, required=("image", "width", "height")).rows
    sizes = {picture_key(row["image"]): (int(row["width"]), int(row["height"])) for row in rows}
    return read_fixations(path, sizes.get)


def children_held_out(folder: Path) -> list[str]:
    return sorted(find_pictures([folder / "images"]), key=int)[1::2]


def learn_children(folder: Path) -> Priors:
    table = read_children(folder)
    pictures = sorted(set(table.pictures) - set(find_pictures([folder / "images"])))
    looks = table.fixations[table.showing(pictures)].without_first()
    shortest_ms, longest_ms = CHILDREN_DURATIONS_MS
    plausible = (looks.duration_ms >= shortest_ms) & (looks.duration_ms <= longest_ms)
    looks = replace(looks, duration_ms=np.where(plausible, looks.duration_ms, np.nan))
    source = f"learned from 14 children aged 5-12 on {len(pictures)} pictures of {SALIENCY4ASD}"
    source += f", at an assumed {CHILDREN_PX_PER_DEG} pixels a degree"
    return Priors.of([learn_biases(looks, px_per_deg=CHILDREN_PX_PER_DEG, group=OLDER_CHILDREN, source=source)])


def learn_childrens_saccades(folder: Path, readout: Readout, children: ViewingBiases) -> SaccadeWeights:
    looks, held_out = dict(read_children(folder).by_picture()), children_held_out(folder)
    files = {name: path for name, path in find_pictures([folder / "images"]).items() if name not in held_out}
    maps = [readout.chances(features(read_picture(path))) for path in files.values()]
    return fit_saccades(CHILDREN_PX_PER_DEG, maps, [looks[name] for name in files], children)


def learn_readout(folder: Path, adults: ViewingBiases) -> tuple[Readout, SaccadeWeights]:
    """Saccades are fitted on maps of pictures that the read-out has not met, as users' pictures will be."""
    looks = dict(read_osie(folder).by_picture())

    def tokens_of(name: str) -> Floats:
        return features(read_picture(folder / "images" / f"{name}.jpg")).astype(np.float16)

    names = [*READOUT_FITTING, *READOUT_CHOOSING]
    tokens, later = list(in_threads(tokens_of, names, silent, "")), [looks[name].without_first() for name in names]
    count = len(READOUT_FITTING)
    first = fit_readout(tokens[:count], later[:count])
    maps = [first.chances(each) for each in tokens[count:]]
    saccades = fit_saccades(PX_PER_DEG, maps, [looks[name] for name in READOUT_CHOOSING], adults)
    return fit_readout(tokens, later), saccades


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    osie, children = map(Path, sys.argv[1:])
    priors, weights = learn_shipped(osie)
    readout, of_adults = learn_readout(osie, priors.groups[0].biases())
    young = learn_children(children)
    saccades = LearnedSaccades(of_adults, learn_childrens_saccades(children, readout, young.groups[0].biases()))
    for path, content in (
        (ADULTS_FILE, priors.to_json()),
        (CHILDREN_FILE, young.to_json()),
        (WEIGHTS_FILE, msgspec.json.encode(weights) + b"\n"),
        (SACCADES_FILE, msgspec.json.encode(saccades) + b"\n"),
    ):
        with replacing(path) as draft:
            draft.write_bytes(content)
    with replacing(READOUT_FILE) as draft:
        readout.save(draft)


if __name__ == "__main__":
    main()
