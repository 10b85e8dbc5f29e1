"""Pair features beside the plain way, and the regions found on pairs with compression noise.

Both ways may use every core. Their values are compared with the noise outside the region removed.
"""

import io
import math
import time

import colour
import numpy as np
from PIL import Image, ImageDraw
from scipy.fft import dctn
from scipy.interpolate import RegularGridInterpolator

from flickerlab.model.change import find_region
from flickerlab.model.colour_space import CHROMA_LIMIT, load_colour_space
from flickerlab.model.features import compute_features
from flickerlab.model.salience import DCT_ZERO

from .tools import OUTSIDE_DATA, median_s, table

TITLE = "Pair features and change regions"

SIZE = (1720, 970)


def plain_colours(pixels, space):
    white = colour.XYZ_to_xy(colour.sRGB_to_XYZ([1, 1, 1]))
    lab = colour.XYZ_to_Lab(colour.sRGB_to_XYZ(pixels / 255), white)
    axis = np.linspace(-CHROMA_LIMIT, CHROMA_LIMIT, len(space.chroma))
    grid = np.dstack([space.chroma.real, space.chroma.imag])
    lightness = np.interp(lab[..., 0], np.linspace(0, 100, len(space.lightness)), space.lightness)
    return np.dstack([lightness, RegularGridInterpolator((axis, axis), grid)(lab[..., [2, 1]])])


def plain_features(original, changed, space):
    """Equations 1 to 3 as written: colour-science on every pixel, scipy's DCT on both pictures."""
    before, after = plain_colours(original, space), plain_colours(changed, space)
    differs = (original != changed).any(axis=2)
    coefficients = (dctn(picture, axes=(0, 1), norm="ortho", workers=-1) for picture in (before, after))
    one, other = (np.sign(each) * (np.abs(each) > DCT_ZERO) for each in coefficients)
    return np.linalg.norm(after[differs] - before[differs], axis=1).mean(), (one != other).mean()


def cartoon(size, seed):
    """Flat, outlined, anti-aliased shapes."""
    random = np.random.default_rng(seed)
    canvas = Image.new("RGB", (2 * size[0], 2 * size[1]), (170, 210, 240))
    pen = ImageDraw.Draw(canvas)
    for index in range(120):
        corner = random.uniform(-0.05, 1, 2) * canvas.size
        box = [*corner, *(corner + random.uniform(0.02, 0.15, 2) * canvas.width)]
        draw = pen.ellipse if index % 2 else pen.rectangle
        draw(box, fill=tuple(random.integers(30, 226, 3)), outline=(40, 30, 30), width=4)
    return np.asarray(canvas.reduce(2))


def oval(shape, centre, radii):
    y, x = np.ogrid[: shape[0], : shape[1]]
    return ((x - centre[0]) / radii[0]) ** 2 + ((y - centre[1]) / radii[1]) ** 2 < 1


def recoloured(pixels, mask, magnitude, space):
    """Moved by `magnitude` in lightness and chroma at once, towards mid-grey so as to stay inside the gamut."""
    colours = space.from_srgb(pixels[mask])
    step = np.where(colours.mean(axis=0) > [38, 0, 0], -1, 1) * magnitude / math.sqrt(3)
    changed = pixels.copy()
    changed[mask] = space.to_srgb(colours + step).round().clip(0, 255)
    return changed


def jpeg(pixels, quality):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return read(file)


def read(file):
    return np.asarray(Image.open(file).convert("RGB"))


def overlap(region, mask) -> float:
    """Intersection over union."""
    return 0.0 if region is None else float((region.mask() & mask).sum() / (region.mask() | mask).sum())


def photographs():
    return sorted((OUTSIDE_DATA / "photo-pairs").glob("*_changed.jpg"))


def wall_and_cpu_s(job, repeats):
    started = time.process_time()
    return median_s(job, repeats), (time.process_time() - started) / (repeats + 1)


def speed_row(name, original, changed, space):
    region = find_region(original, changed, space)
    ours = compute_features(original, changed, region, space)
    plain = plain_features(original, np.where(region.mask()[..., None], changed, original), space)
    gap = np.abs(np.subtract(plain, [ours.change_magnitude, ours.salience_imbalance])).max()

    def whole():
        return compute_features(original, changed, find_region(original, changed, space), space)

    plain_s, plain_cpu_s = wall_and_cpu_s(lambda: plain_features(original, changed, space), 2)
    whole_s, whole_cpu_s = wall_and_cpu_s(whole, 7)
    assert gap < 1e-6, gap
    times = (f"{1000 * each_s:.0f} ms" for each_s in (plain_s, whole_s))
    return [name, *times, f"{plain_s / whole_s:.1f}×", f"{plain_cpu_s / whole_cpu_s:.1f}×"]


def speed(space) -> str:
    mask = oval(SIZE[::-1], (1100, 400), (70, 50))
    drawn = cartoon(SIZE, seed=0)
    rows = [speed_row("cartoon", drawn, recoloured(drawn, mask, 8, space), space)]
    if photographs():
        # Tiled, not enlarged, to keep a photograph's detail in every pixel.
        tiles = [read(path)[:490, :690] for path in photographs()[:6]]
        photo = np.vstack([np.hstack(tiles[:3]), np.hstack(tiles[3:])])[: SIZE[1], : SIZE[0]].copy()
        edited = recoloured(photo, mask, 8, space)
        rows.append(speed_row("photograph", photo, edited, space))
        rows.append(speed_row("noisy JPEGs", jpeg(photo, 95), jpeg(edited, 85), space))
    return (
        "The plain way computes equations 1 to 3 with colour-science and scipy on every pixel. Ours also finds the"
        " region and the edge density. The values agree to 10⁻⁶.\n\n"
        + table(["1720×970 pair", "plain way", "ours", "faster", "in CPU time"], rows)
    )


def compressed(space) -> str:
    scenes = [cartoon((700, 500), seed) for seed in range(5)] + [read(path)[3:, 3:] for path in photographs()[::4]]
    magnitudes = (1.2, 3, 20)
    masks = [oval(scene.shape, (150 + 40 * index, 330 - 17 * index), (45, 30)) for index, scene in enumerate(scenes)]
    rows = []
    for first, second in ((75, 75), (95, 85), (75, 50)):
        originals = [jpeg(scene, first) for scene in scenes]
        row = [f"{first} and {second}"]
        for magnitude in magnitudes:
            overlaps = [
                overlap(find_region(original, jpeg(recoloured(scene, mask, magnitude, space), second), space), mask)
                for scene, original, mask in zip(scenes, originals, masks, strict=True)
            ]
            found = [each for each in overlaps if each]
            row.append(f"{len(found)} ({np.median(found):.2f})" if found else "0")
        invented = (find_region(a, jpeg(b, second), space) for a, b in zip(originals, scenes, strict=True))
        rows.append([*row, sum(region is not None for region in invented)])
    return (
        f"An oval recoloured in {len(scenes)} scenes, which were then compressed: how many changes were found, and"
        " their median overlap with the oval.\n\n"
        + table(["JPEG qualities", *(f"{each} units" for each in magnitudes), "no change"], rows)
    )


def run() -> str:
    space = load_colour_space()
    return f"{speed(space)}\n\n{compressed(space)}"
