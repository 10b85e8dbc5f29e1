"""Learns the numbers that ship in model/gaze from OSIE: `python -m flickerlab.analysis.gaze.shipping OSIE_FOLDER`.

The folder holds fixations.csv and images/. No picture serves two purposes:

    1001-1030   the default model's cues were chosen and its weights fitted on these
    1031-1060   held out, for the benchmark
    the rest    the adults' viewing biases
"""

import sys
from pathlib import Path

import msgspec
import numpy as np

from ...files import replacing
from ...model.gaze.ages import ADULTS
from ...model.gaze.biases import learn_biases
from ...model.gaze.combined import CUES, cues
from ...model.gaze.field import Field
from ...model.gaze.fitting import fit_cues, fit_saccades
from ...model.gaze.priors import Priors
from ...model.gaze.weights import ADULTS_FILE, WEIGHTS_FILE, Weights
from ...stimuli.reading.pictures import read_picture
from .fixation_table import FixationTable, read_fixations

OSIE = "OSIE (Xu, Jiang, Wang, Kankanhalli and Zhao 2014; MIT licence)"
SIZE = (800, 600)
PX_PER_DEG = 24
TUNING = [str(number) for number in range(1001, 1031)]
HELD_OUT = [str(number) for number in range(1031, 1061)]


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
        saccades=fit_saccades(Field(*SIZE, PX_PER_DEG), maps, list(tuning.values()), adults.biases()),
    )
    return Priors.of([adults]), weights


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    priors, weights = learn_shipped(Path(sys.argv[1]))
    for path, content in ((ADULTS_FILE, priors.to_json()), (WEIGHTS_FILE, msgspec.json.encode(weights) + b"\n")):
        with replacing(path) as draft:
            draft.write_bytes(content)


if __name__ == "__main__":
    main()
