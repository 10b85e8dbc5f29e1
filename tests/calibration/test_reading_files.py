import numpy as np
import pytest

from flickerlab.calibration.fitting import fit_profile
from flickerlab.calibration.meters import parse_reading
from flickerlab.calibration.reading_files import read_readings
from flickerlab.calibration.settings import Target
from flickerlab.errors import UserError

TI3 = """CTI3
# a comment
LUMINANCE_XYZ_CDM2 "76 80 87"
BEGIN_DATA_FORMAT
SAMPLE_ID SAMPLE_LOC XYZ_X XYZ_Y XYZ_Z
RGB_R RGB_G RGB_B
END_DATA_FORMAT
BEGIN_DATA
1 "A 1" 25 50 50 100 0 20
END_DATA
CAL
BEGIN_DATA
0 0 0 0
END_DATA
"""


def read(tmp_path, text, name="readings.csv"):
    (tmp_path / name).write_text(text, "utf-8")
    return read_readings(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        "R,G,B,X,Y,Z\n255,0,51,20,40,40",
        "z,y,x,blue,green,red\n40,40,20,51,0,255",
        "Monitor 3\n\nR;G;B;x;y;Y\n255;0;51;0,2;0,4;40",
        "r,g,b,Lv (cd/m²),x,y\n1,0,0.2,40,0.2,0.4",
        "RGB_R,RGB_G,RGB_B,XYZ_X,XYZ_Y,XYZ_Z\n100,0,20,20,40,40",
        "R,G,B,X,Y,Z,x,y\n255,0,51,20,40,40,0.2,0.4",
        "R,G,B,Y,X,Y\n255,0,51,40,0.2,0.4",
        TI3,
    ],
)
def test_one_reading_in_many_forms(tmp_path, text):
    readings = read(tmp_path, text, "a.ti3" if text is TI3 else "a.csv")
    np.testing.assert_allclose(np.c_[readings.rgb, readings.xyz], [[255, 0, 51, 20, 40, 40]])


def test_greys_with_luminance_alone(tmp_path):
    readings = read(tmp_path, "Gray,Luminance (cd/m2)\n0,0.1\n255,80")
    assert readings.rgb.tolist() == [[0] * 3, [255] * 3] and readings.xyz[:, 1].tolist() == [0.1, 80]
    assert not readings.coloured.any()


@pytest.mark.parametrize(
    "text",
    [
        "Intensity Luminance\n0.000e+00 1.0e-01\n1.000e+00 8.0e+01",
        "# level   Lv (cd/m2)\n    0   0,1\n  255  80,0\n",
        "IntensityIn IntensityOut Luminance\n0.1 0 0.1\n0.9 1 80",
        "Intensity Luminance0 Luminance1 Luminance2\n0 0.1 nan 0.1\n0.5 nan nan nan\n1 79 80 616",
        "grey,Luminance,Luminance\n0,0.1,0.1\n255,79,81",
        "grey;Lum 1 (cd/m2);Lum 2 (cd/m2);Lum SD\n0;0,1;0,1;0\n255;79;81;1,4",
        "Gray value,Reading 1,Reading 2,Mean\n0,0.1,,0.1\n255,79,81,80",
        "grey,Y1,Y2\n0,0.1,0.1\n255,79,81",
        "red green blue\ngrey,Y\n0,0.1\n255,80",
    ],
)
def test_photometer_tables_with_spaces_and_repeats(tmp_path, text):
    readings = read(tmp_path, text)
    assert readings.rgb.tolist() == [[0] * 3, [255] * 3] and readings.xyz[:, 1].tolist() == [0.1, 80]


def test_columns_and_an_encoding_can_be_named(tmp_path):
    (path := tmp_path / "a.csv").write_bytes("Уровень;Яркость;L\n0;0,1;1\n255;80;2".encode("cp1251"))
    readings = read_readings(path, columns={"grey": "Уровень", "luminance": "Яркость"}, encoding="cp1251")
    assert readings.xyz[:, 1].tolist() == [0.1, 80]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", "R,G,B,X,Y,Z\n255,0,0,1,,1", "row 2: Y has no number"),
        ("a.csv", "R,G,B,x,y,Y\n\n255,0,0,0.9,0.5,1", "row 3: no light has"),
        ("a.csv", "R,G,B,X,Y\n255,0,0,1,1", "It needs R, G, B"),
        ("a.csv", "grey,Y,monitor\n0,0,m-1\n255,80,m-2", "row 3: its monitor"),
        ("a.csv", "R,G,B,X,Y,Z\n", "has 0 readings"),
        ("a.ti3", TI3.replace("25 50", "25 nan"), "row 9"),
        ("a.ti3", TI3.replace("LUMINANCE", "X"), "how bright"),
        ("a.ti3", TI3[:170], "no END_DATA"),
        ("a.cal", TI3.replace("XYZ_X", "RGB_I"), "holds no readings"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, text, words):
    with pytest.raises(UserError, match=f"{name}.*{words}"):
        read(tmp_path, text, name)


@pytest.mark.parametrize("text", ["20.5 40 40", "20,5 40 40", "20.5, 40, 40", "20.5,40,40", " 20,5;40;40\n"])
def test_typed_readings(text):
    assert parse_reading(text, "XYZ") == (20.5, 40, 40)


@pytest.mark.parametrize(("name", "gamma", "luminance"), [("on-target", 2.2, 80), ("off-target", 2.4, 120)])
def test_argylls_own_files(outside_data, name, gamma, luminance):
    summary = fit_profile(read_readings(outside_data / "calibration" / f"{name}.ti3")).profile.summary
    assert (summary.gamma, summary.luminance_cd_m2, summary.cct_k) == pytest.approx((gamma, luminance, 6503), rel=0.001)
    assert bool(summary.misses(Target())) == (name == "off-target")
