import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from flickerlab.errors import UserError
from flickerlab.stimuli.reading.pictures import MAX_FILE_BYTES, as_picture, read_mask, read_picture, write_picture
from tests.stimuli.samples import BOX, mask_of, scene

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def png(width, height, depth, kind, rows):
    def chunk(tag, data):
        return struct.pack(">I", len(data)) + tag + data + struct.pack(">I", zlib.crc32(tag + data))

    header = struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def read_back(tmp_path, image, name="x.png", **options):
    image.save(tmp_path / name, **options)
    return read_picture(tmp_path / name)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp", ".webp"])
def test_lossless_formats_keep_every_pixel_at_an_odd_width(tmp_path, suffix):
    pixels = scene(0, (61, 40))
    write_picture(tmp_path / f"x{suffix}", pixels)
    assert as_picture(read_picture(tmp_path / f"x{suffix}")) == as_picture(pixels)


@pytest.mark.parametrize(
    ("mode", "name", "stored", "shown"),
    [
        ("1", "x.bmp", 1, (255, 255, 255)),
        ("L", "x.png", 77, (77, 77, 77)),
        ("I;16", "x.png", 77 * 257, (77, 77, 77)),
        ("I;16B", "x.tif", 77 * 257, (77, 77, 77)),
        ("P", "x.png", (10, 20, 30), (10, 20, 30)),
        ("RGBA", "x.png", (255, 0, 0, 0), (128, 128, 128)),
        ("RGBA", "x.tif", (228, 28, 128, 128), (178, 78, 128)),
        ("LA", "x.png", (0, 0), (128, 128, 128)),
        ("CMYK", "x.tif", (255, 0, 0, 0), (0, 255, 255)),
        ("CMYK", "x.jpg", (0, 0, 0, 255), (0, 0, 0)),
    ],
)
def test_each_mode_has_its_rule(tmp_path, mode, name, stored, shown):
    pixels = read_back(tmp_path, Image.new(mode, (3, 2), stored), name)
    assert pixels.shape == (2, 3, 3) and (pixels == shown).all()


@pytest.mark.parametrize(
    ("mode", "colour", "key"), [("P", (9, 9, 9), 0), ("RGB", (9, 9, 9), (9, 9, 9)), ("I;16", 9, 9)]
)
def test_a_transparent_colour_is_grey(tmp_path, mode, colour, key):
    assert (read_back(tmp_path, Image.new(mode, (2, 2), colour), transparency=key) == 128).all()


def test_sixteen_bit_colour_keeps_its_high_byte_like_grey(tmp_path):
    (tmp_path / "x.png").write_bytes(png(1, 1, 16, 2, b"\0" + struct.pack(">3H", 0x10FF, 0x2000, 0xFFFF)))
    assert read_picture(tmp_path / "x.png").tolist() == [[[0x10, 0x20, 0xFF]]]


@pytest.mark.parametrize("name", ["x.png", "x.tif", "x.webp", "x.jpg"])
def test_exif_rotation_is_applied_once(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    pixels = read_back(tmp_path, Image.fromarray(scene(0)), name, exif=exif, lossless=True)
    assert np.abs(pixels.astype(int) - np.rot90(scene(0), -1)).mean() < 8


def test_an_srgb_profile_moves_no_pixel(tmp_path):
    assert np.array_equal(read_back(tmp_path, Image.fromarray(scene(0)), icc_profile=SRGB), scene(0))


def test_another_profile_is_converted_before_transparency(tmp_path):
    red_and_blue_swapped = SRGB.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    image = Image.fromarray(np.array([[[200, 50, 10, 255], [200, 50, 10, 0]]], np.uint8))
    pixels = read_back(tmp_path, image, icc_profile=red_and_blue_swapped)
    np.testing.assert_allclose(pixels[0], [[10, 50, 200], [128, 128, 128]], atol=1)


def test_a_photograph_tagged_by_another_maker_is_left_alone(outside_data):
    path = outside_data / "noisy-pairs" / "054_L_filler_absent_firewood.jpg"
    with Image.open(path) as image:
        assert image.info["icc_profile"] and np.array_equal(read_picture(path), image)


def test_unusable_files_are_named_with_the_cause(tmp_path):
    write_picture(tmp_path / "whole.png", scene(0))
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:400])
    (tmp_path / "text.png").write_text("hello")
    (tmp_path / "vast.png").write_bytes(png(10_000, 10_000, 8, 2, b""))
    (tmp_path / "vaster.png").write_bytes(png(60_000, 60_000, 8, 2, b""))
    Image.new("F", (2, 2)).save(tmp_path / "float.tif")
    Image.new("RGB", (2, 2)).save(tmp_path / "profile.png", icc_profile=b"nonsense")
    with (tmp_path / "heavy.png").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    for name, cause in {
        "absent.png": "missing",
        "cut.png": "damaged",
        "text.png": "not a readable",
        "vast.png": "million pixels",
        "vaster.png": "million pixels",
        "float.tif": "32-bit",
        "profile.png": "colour profile",
        "heavy.png": "500 MB",
    }.items():
        with pytest.raises(UserError, match=f"{name}.*{cause}"):
            read_picture(tmp_path / name)


@pytest.mark.parametrize(
    "paint",
    [
        lambda mask: mask,
        lambda mask: 255 - mask,
        lambda mask: mask // 255,
        lambda mask: (mask // 255).astype(np.uint16),
        lambda mask: np.dstack([mask, 0 * mask, 0 * mask]),
        lambda mask: np.dstack([0 * mask] * 3 + [mask // 2]),
    ],
    ids=["white on black", "black on white", "labels", "16-bit labels", "red on black", "a painted layer"],
)
def test_masks_as_people_paint_them(tmp_path, paint):
    Image.fromarray(paint(mask_of(BOX))).save(tmp_path / "mask.png")
    assert np.array_equal(read_mask(tmp_path / "mask.png"), mask_of(BOX) > 0)


@pytest.mark.parametrize("mode", ["L", "RGBA", "RGB", "P", "CMYK", "I;16"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_uncompressed_tiff_is_read_upright(tmp_path, mode, orientation):
    levels = np.arange(35, dtype=np.uint8).reshape(5, 7) * 7
    image = Image.fromarray(levels * np.uint16(257)) if mode == "I;16" else Image.fromarray(levels).convert(mode)
    image.save(tmp_path / "raw.tif", tiffinfo={274: orientation})
    turned = levels.T if orientation > 4 else levels
    upright = turned[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
    assert np.array_equal(read_picture(tmp_path / "raw.tif")[..., 1], upright)
