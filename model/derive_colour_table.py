"""Derive the built-in LAB2000HL-like table: `python -m flickerlab.model.derive_colour_table hung_berns.json`.

The authors' table states no licence, so the project makes its own and never reads theirs. Lightness is the integral of
CIEDE2000's 1/S_L. Chroma is compressed by the integral of 1/S_C, then given a smooth correction, fitted so that small
steps have their CIEDE2000 length and Hung and Berns's (1995) loci of constant hue become straight.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..files import replacing
from .colour_space import BUILT_IN_TABLE, CHROMA_LIMIT, CHROMA_WEIGHT, SRGB, ColourSpace, Floats, cell_areas

Complexes = NDArray[np.complex128]

GRID_SIZE = 129
HARMONICS, POWERS = 7, 5
HUE_WEIGHT = 5.5  # A hue error of one radian against a relative error of one in a step's length.
SMOOTHING = 2e-3


def hue_loci(hung_berns: Path, *, constant_lightness: bool = True) -> list[Floats]:
    """CIELAB colours that observers matched in hue, one array a hue. The white is illuminant C."""
    import colour

    tables = json.loads(hung_berns.read_text(encoding="utf-8"))
    white = tables["table 1"]["White"][:2]
    if constant_lightness:
        loci = [list(locus.values()) for locus in tables["table 3"].values()]
    else:
        loci = [[row[1:] for row in locus] for locus in tables["table 4"].values()]
    return [colour.XYZ_to_Lab(np.array(locus) / 100, white).astype(np.float64) for locus in loci]


def hue_errors(ab: Complexes) -> Floats:
    """Each colour's angle from the mean hue of its locus (the last axis), in radians."""
    errors: Floats = np.angle(ab * (ab / np.abs(ab)).sum(axis=-1, keepdims=True).conj())
    return errors


def hue_scatter_deg(space: ColourSpace, loci: list[Floats]) -> float:
    """The root mean square of the hue errors."""
    errors = np.concatenate([hue_errors(_ab(space.from_lab(locus))) for locus in loci])
    return float(np.degrees(np.sqrt(np.mean(errors**2))))


def small_steps(count: int, seed: int) -> tuple[Floats, Floats]:
    """Pairs of CIELAB colours one unit apart in any direction, spread evenly over the sRGB cube."""
    random = np.random.default_rng(seed)
    start = SRGB.to_lab(random.integers(0, 256, (3, count), dtype=np.uint8)).T
    step = random.normal(size=start.shape)
    return start, start + step / np.linalg.norm(step, axis=1, keepdims=True)


def derive(loci: list[Floats]) -> ColourSpace:
    import colour
    from scipy.integrate import cumulative_simpson
    from scipy.optimize import least_squares

    from_middle = (np.linspace(0, 100, 2001) - 50) ** 2
    lightness = cumulative_simpson(1 / (1 + 0.015 * from_middle / np.sqrt(20 + from_middle)), dx=0.05, initial=0)

    # Pictures are mostly dull colours, and the rim must not fold: train on both as well as on the gamut.
    random = np.random.default_rng(0)
    gamut = _ab(small_steps(3000, seed=0)[0])
    rim = random.uniform(-CHROMA_LIMIT, CHROMA_LIMIT, (800, 2)) @ [1, 1j]
    start: Complexes = np.concatenate([gamut, gamut[:1000] * random.uniform(0, 0.5, 1000), rim])
    end: Complexes = start + np.exp(2j * np.pi * random.random(len(start)))
    one, other = (np.stack([np.full(len(ab), 50), ab.real, ab.imag], axis=1) for ab in (start, end))
    wanted = colour.delta_E(one, other, "CIE 2000")
    steps = np.subtract(_terms(end), _terms(start)) / wanted[:, None]
    hues = _terms(_ab(np.array(loci)))
    count = steps.shape[1]
    plain = np.eye(count)[0]
    step_weight, hue_weight = len(steps) ** -0.5, HUE_WEIGHT * hues[..., 0].size ** -0.5

    def residuals(parts: Floats) -> Floats:
        weights = parts[:count] + 1j * parts[count:]
        lengths, angles = np.abs(steps @ weights) - 1, hue_errors(hues @ weights).ravel()
        return np.concatenate([step_weight * lengths, hue_weight * angles, SMOOTHING**0.5 * (parts - first_guess)])

    def slopes(parts: Floats) -> Floats:
        weights = parts[:count] + 1j * parts[count:]
        moved = steps @ weights
        lengths = steps * (moved.conj() / np.abs(moved))[:, None]
        angles = hues / (hues @ weights)[..., None]
        angles = (angles - angles.mean(axis=1, keepdims=True)).reshape(-1, count)
        return np.vstack(
            [
                step_weight * np.hstack([lengths.real, -lengths.imag]),
                hue_weight * np.hstack([angles.imag, angles.real]),
                SMOOTHING**0.5 * np.eye(2 * count),
            ]
        )

    first_guess = np.concatenate([plain, 0 * plain])
    parts = least_squares(residuals, first_guess, slopes, max_nfev=30).x
    axis = np.linspace(-CHROMA_LIMIT, CHROMA_LIMIT, GRID_SIZE)
    chroma = _terms(axis + 1j * axis[:, None]) @ (parts[:count] + 1j * parts[count:])
    if cell_areas(chroma).min() <= 0:
        raise ArithmeticError("The fitted table folds over, so it could not be inverted.")
    return ColourSpace("derived", lightness, chroma)


def _terms(ab: Complexes) -> Complexes:
    """The compressed colour, then its products with waves in hue and polynomials in chroma. Grey stays at zero."""
    radius = np.log1p(CHROMA_WEIGHT * np.abs(ab)) / CHROMA_WEIGHT
    hue = np.angle(ab)[..., None]
    waves = np.exp(1j * hue * (1 + np.array(sorted(range(-HARMONICS, HARMONICS + 1), key=abs))))
    polynomials = np.polynomial.chebyshev.chebvander(radius / 25 - 1, POWERS - 1) * radius[..., None]
    terms: Complexes = (waves[..., None] * polynomials[..., None, :]).reshape(*ab.shape, -1)
    return terms


def _ab(colours: Floats) -> Complexes:
    return colours[..., 1] + 1j * colours[..., 2]


def main() -> None:
    parser = argparse.ArgumentParser(description="Derive the built-in LAB2000HL-like colour table.")
    parser.add_argument("hung_berns", type=Path, help="hung_berns.json from the vsl_ial project")
    parser.add_argument("--out", type=Path, default=BUILT_IN_TABLE)
    arguments = parser.parse_args()
    loci = hue_loci(arguments.hung_berns)
    space = derive(loci)
    with replacing(arguments.out) as draft:
        np.savez_compressed(draft, lightness=space.lightness, chroma=space.chroma.astype(np.complex64))
    print(f"Wrote {arguments.out}; hue scatter {hue_scatter_deg(space, loci):.2f}°.")


if __name__ == "__main__":
    main()
