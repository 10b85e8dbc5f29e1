"""The one rule by which a file becomes 8-bit sRGB pixels, for the display and the features alike."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import UserError
from ...files import replacing
from ...protocol.messages import Picture

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageCms import ImageCmsTransform

Pixels = NDArray[np.uint8]

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF")
SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".gif"})
MAX_FILE_BYTES = 500_000_000
MAX_PIXELS = 80_000_000
BACKDROP_GREY = 128

_SRGB_GAMMA = 2.2
_SAVE_AGAIN = "Save it again as an sRGB PNG."


class Reading(NamedTuple):
    """A file's pixels, and what else it holds that they do not show. `gamma` is a PNG's, if that is not sRGB's."""

    pixels: Pixels
    transparent: bool
    frames: int
    gamma: float | None


def is_svg(path: PurePath) -> bool:
    return path.suffix.lower() == ".svg"


def check_not_blank(pixels: Pixels, name: Path | str, remedy: str) -> None:
    if (pixels == pixels[0, 0]).all():
        raise UserError(f"No distinct object is in {name}: it comes out blank, all in one colour. {remedy}")


def read_picture(path: Path) -> Pixels:
    """The picture upright, in sRGB, at 8 bits, and over mid grey where it is transparent."""
    return read_fully(path).pixels


def read_fully(path: Path) -> Reading:
    with _decoded(path) as image:
        profile = image.info.get("icc_profile")
        gamma = None if profile or "srgb" in image.info else image.info.get("gamma")
        return Reading(
            *_flattened(image, profile, path),
            frames=_count_frames(image),
            gamma=1 / gamma if gamma and abs(1 / gamma - _SRGB_GAMMA) > 0.1 else None,
        )


def read_frames(path: Path) -> Iterator[Pixels]:
    """Each frame or page, as `read_picture` gives the first."""
    from PIL import ImageSequence

    with _decoded(path) as image:
        profile = image.info.get("icc_profile")
        for frame in ImageSequence.Iterator(image):
            if frame.width * frame.height > MAX_PIXELS:
                raise UserError(f"{path} has a frame of over {MAX_PIXELS // 10**6} million pixels. Scale it down.")
            yield _flattened(frame, profile, path)[0]


def count_frames(path: Path) -> int:
    """0 for a file that cannot be read."""
    try:
        with _decoded(path) as image:
            return _count_frames(image)
    except UserError:
        return 0


def _flattened(image: "Image", profile: bytes | None, path: Path) -> tuple[Pixels, bool]:
    """The pixels, and whether any was transparent."""
    from PIL import Image

    image = _eight_bits(image, path)
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    image = _in_srgb(image, profile, path)
    if alpha is not None:
        image = Image.composite(image, Image.new("RGB", image.size, (BACKDROP_GREY,) * 3), alpha)
    return np.array(image), alpha is not None and bool(np.asarray(alpha).min() < 255)


@cache
def decoder_version() -> str:
    """Another version may decode the same JPEG, or apply the same profile, a level differently."""
    import PIL

    return f"Pillow {PIL.__version__}"


def _count_frames(image: "Image") -> int:
    if image.format == "MPO":  # a camera's JPEG, whose further pictures are previews
        return 1
    try:
        return int(getattr(image, "n_frames", 1))
    except Exception:  # Pillow raises all kinds for a damaged later page, which does not spoil the first
        return 1


def read_mask(path: Path) -> NDArray[np.bool_]:
    """The marked part of a mask: the smaller of its light and dark parts, or of its opaque and clear ones."""
    with _decoded(path) as image:
        if image.mode.startswith(("I", "F")):
            levels = np.asarray(image)
        else:
            rgba = image.convert("RGBA")
            alpha = np.asarray(rgba.getchannel("A"))
            levels = alpha if alpha.min() < alpha.max() else np.asarray(rgba.convert("L"))
    marked: NDArray[np.bool_] = levels > (float(levels.min()) + float(levels.max())) / 2
    if not marked.any():
        raise UserError(f"The mask {path} is all one colour. Paint the change in white on black.")
    return marked if marked.mean() <= 0.5 else ~marked


def write_picture(path: Path, pixels: Pixels, *, transparent: bool = False) -> None:
    """Write atomically, in the format of the suffix. PNG, TIFF, BMP and WebP keep every pixel.

    A `transparent` PNG is clear wherever it has the backdrop's grey, and so is read back with the same pixels.
    """
    from PIL import Image

    clear: dict[str, Any] = {"transparency": (BACKDROP_GREY,) * 3} if transparent else {}
    with replacing(path) as draft:
        Image.fromarray(pixels).save(draft, compress_level=3, lossless=True, quality=_quality(path), **clear)


def as_picture(pixels: Pixels) -> Picture:
    """RGB or RGBA pixels as the display takes them. The digest of this is the stimulus's hash."""
    height, width, channels = pixels.shape
    return Picture.of(pixels.tobytes(), width=width, height=height, mode="RGBA" if channels == 4 else "RGB")


def check_file(path: Path) -> None:
    """Refuse what cannot be a picture, without reading it."""
    try:
        if not path.is_file():
            raise UserError(f"{path} is missing. Put the picture there, or correct its name in the table of pairs.")
        size = path.stat().st_size
    except OSError as error:
        raise UserError(f"{path} cannot be read ({error.strerror}). Check its name and permissions.") from None
    if size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB for a picture. Scale it down.")


def _quality(path: Path) -> int | None:
    return None if path.suffix.lower() in (".tif", ".tiff") else 90


@contextmanager
def _decoded(path: Path) -> Iterator["Image"]:
    from PIL import Image, ImageOps, UnidentifiedImageError

    check_file(path)
    too_large = f"{path} is over the limit of {MAX_PIXELS // 10**6} million pixels. Scale it down."
    # Pillow warns of sizes that are refused here anyway, and of faulty metadata that it skips.
    warnings.filterwarnings("ignore", module=r"PIL\.", category=Image.DecompressionBombWarning)
    warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin$", category=UserWarning)
    try:
        # Given a path, Pillow maps an uncompressed TIFF into memory, and scrambles it if it is stored on its side.
        with path.open("rb") as file, Image.open(file, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise UserError(too_large)
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            yield image
    except Image.DecompressionBombError:
        raise UserError(too_large) from None
    except UnidentifiedImageError:
        raise UserError(f"{path} is not a readable PNG, JPEG, TIFF, BMP, WebP or GIF picture. {_SAVE_AGAIN}") from None
    except PermissionError:
        raise UserError(f"{path} may not be read. Check its permissions.") from None
    except (OSError, SyntaxError, ValueError, IndexError, struct.error) as error:  # Pillow's decoders raise them all
        raise UserError(f"{path} is damaged ({error}). Copy or save it again.") from None


def _eight_bits(image: "Image", path: Path) -> "Image":
    """Keep the high byte of 16-bit grey, as Pillow does for 16-bit colour. Its `convert` would clip instead."""
    from PIL import Image

    if image.mode in ("I", "F", "LAB"):
        raise UserError(f"{path} has signed, 32-bit or Lab pixels, which have no one look on a screen. {_SAVE_AGAIN}")
    if not image.mode.startswith("I;16"):
        return image
    levels = np.asarray(image)
    grey = Image.fromarray((levels >> 8).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(levels != image.info["transparency"]))
    return grey


def _in_srgb(image: "Image", profile: bytes | None, path: Path) -> "Image":
    mode = "CMYK" if image.mode == "CMYK" else "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        image = image.convert("RGBA")
    if profile:
        from PIL import ImageCms

        try:
            transform = _transform(profile, mode)
        except (OSError, ImageCms.PyCMSError):
            raise UserError(f"{path} has a damaged colour profile. {_SAVE_AGAIN}") from None
        if transform is not None:
            return transform.apply(image.convert(transform.input_mode))
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """The step to sRGB, or None where pixels stay as they are."""
    from PIL import Image, ImageCms

    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    profile_mode = {"RGB": "RGB", "GRAY": "L", "CMYK": "CMYK"}.get(source.profile.xcolor_space.strip())
    if profile_mode != mode and (profile_mode, mode) != ("RGB", "L"):
        return None  # left behind by a conversion; it says nothing of these pixels
    transform = ImageCms.buildTransform(
        source,
        ImageCms.createProfile("sRGB"),
        profile_mode or mode,
        "RGB",
        ImageCms.Intent.RELATIVE_COLORIMETRIC,
        ImageCms.Flags.BLACKPOINTCOMPENSATION | ImageCms.Flags.NOCACHE,  # threads share the transform
    )
    if profile_mode != "RGB":
        return transform
    # Makers' sRGB profiles differ by rounding. Applying one would add a faint change to a half-tagged pair.
    probe = np.mgrid[0:256:17, 0:256:17, 0:256:17].reshape(3, 64, 64).transpose(1, 2, 0)
    moved = np.asarray(transform.apply(Image.fromarray(probe.astype(np.uint8)))) - probe
    return transform if np.abs(moved).mean() > 0.25 else None
