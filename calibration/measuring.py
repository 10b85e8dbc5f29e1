"""Taking readings so that none is lost."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from ..errors import UserError
from ..progress import Progress, silent
from .meters import Meter, PatchScreen
from .patches import WHITE, Rgb
from .profile import Origin
from .reading_files import read_readings, write_readings
from .readings import Readings
from .screening import refuse_at_once


def measure(
    patches: Sequence[Rgb],
    meter: Meter,
    screen: PatchScreen,
    *,
    origin: Origin,
    path: Path | None = None,
    progress: Progress = silent,
) -> Readings:
    """Each reading is in the table at `path` as soon as it is taken. An unfinished table there is carried on."""
    if path and path.suffix.lower() != ".csv":
        raise UserError(f"{path} is no name for readings. End it with .csv.")
    values = _earlier(path, patches, origin) if path and path.exists() else []

    def so_far() -> Readings:
        taken = Readings.of(patches[: len(values)], values)
        return Readings(taken.rgb, taken.xyz, range(2, len(values) + 2), str(path or "The readings"), origin)

    left = patches[len(values) :]
    try:
        for xyz in progress(meter.read(left, screen), total=len(left), description="Measuring"):
            whites = (value[1] for rgb, value in zip(patches, values, strict=False) if rgb == WHITE)
            refuse_at_once(patches[len(values)], xyz, next(whites, None))
            values.append(list(xyz))
            if path:
                write_readings(path, so_far())
    except (UserError, KeyboardInterrupt, EOFError) as stop:
        why = str(stop) if isinstance(stop, UserError) else "Stopped before the last patch."
        if not (path and path.exists()):
            raise UserError(f"{why} Nothing was recorded.") from None
        raise UserError(
            f"{why}\n{len(values)} of {len(patches)} readings are in {path}. To go on, repeat the command with "
            f"--out {shlex.quote(str(path))}"
        ) from None
    return so_far()


def _earlier(path: Path, patches: Sequence[Rgb], origin: Origin) -> list[list[float]]:
    earlier = read_readings(path)
    same_patches = earlier.rgb.tolist() == [list(rgb) for rgb in patches[: len(earlier)]]
    if earlier.origin != origin or not same_patches:
        raise UserError(
            f"{path} holds readings of another monitor, LUT, meter, display type or set of patches. Choose a new name."
        )
    if len(earlier) == len(patches):
        raise UserError(f"{path} holds a finished measurement. Choose a new name, or fit it with `calibrate fit`.")
    values: list[list[float]] = earlier.xyz.tolist()
    return values
