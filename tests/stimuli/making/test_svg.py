import base64
import io

import numpy as np
import pytest
from PIL import Image

from flickerlab.errors import UserError
from flickerlab.stimuli.making import svg, svg_renderer
from tests.stimuli.samples import render_svg

RED = (255, 0, 0)
FILLED = '<rect width="100%" height="100%" fill="red"/>'


def drawing(body, size='width="40" height="20"'):
    return f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:x="http://www.w3.org/1999/xlink" {size}>{body}</svg>'


def embedded(data, kind="png"):
    return f'<image width="40" height="20" href="data:image/{kind};base64,{base64.b64encode(data).decode()}"/>'


@pytest.mark.parametrize(
    ("size", "asked", "shape"),
    [
        ('width="40" height="20"', {}, (20, 40)),
        ('width="1in" height="12.7mm"', {}, (48, 96)),
        ('viewBox="0,0,30,10" width="100%"', {"width": 90}, (30, 90)),
        ('width="40" height="20"', {"height": 50}, (50, 100)),
    ],
)
def test_size_follows_the_drawing_or_the_request(size, asked, shape):
    pixels = render_svg(drawing(FILLED, size), **asked)
    assert pixels.shape == (*shape, 3)
    assert (pixels == RED).all()


@pytest.mark.parametrize("size", ["", 'width="100%" height="100%"'])
@pytest.mark.parametrize("width", [10, 700])
def test_a_drawing_of_no_stated_size_ends_with_its_shapes(tmp_path, size, width):
    (path := tmp_path / "a.svg").write_text(drawing(f'<rect width="{width}" height="20" fill="red"/>', size))
    assert np.array_equal(render_svg(path), np.full((20, width, 3), RED))


def test_a_drawing_that_takes_too_long_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(svg_renderer, "MAX_DRAWING_S", 0.2)
    slow = '<filter id="f"><feMorphology radius="500"/></filter><rect width="40" height="20" filter="url(#f)"/>'
    (path := tmp_path / "a.svg").write_text(drawing(slow))
    with pytest.raises(UserError, match=r"a\.svg is over the limit of 0\.2 s"):
        render_svg(path, width=2000)


def test_files_as_editors_save_them(tmp_path):
    entities = '<!DOCTYPE svg [<!ENTITY paint "red">]>' + drawing(FILLED.replace("red", "&paint;"))
    bare = f'<svg width="40" height="20">{FILLED}</svg>'
    for data in (entities.encode(), bare.encode(), drawing(FILLED).encode("utf-16")):
        (tmp_path / "a.svg").write_bytes(data)
        assert (render_svg(tmp_path / "a.svg") == RED).all()


def test_text_and_embedded_bitmaps_are_drawn():
    assert render_svg(drawing('<text y="16" font-family="Unknown">Ab</text>')).min() < 100
    Image.new("RGB", (2, 1), RED).save(png := io.BytesIO(), "PNG")
    assert (render_svg(drawing(embedded(png.getvalue())))[10, 20] == RED).all()


@pytest.mark.parametrize(
    "element",
    [
        '<image width="40" height="20" href="{}"/>',
        '<image width="40" height="20" x:href="file://{}"/>',
        '<image width="40" height="20" href="#{}"/>',
        '<filter id="f"><feImage href="{}"/></filter><rect width="40" height="20" filter="url(#f)"/>',
        '<use href="{}#a"/>',
    ],
)
def test_another_file_is_refused(tmp_path, element):
    Image.new("RGB", (2, 1), RED).save(tmp_path / "other.png")
    with pytest.raises(UserError, match="only its own shapes"):
        render_svg(drawing(element.format(tmp_path / "other.png")))


def test_entities_style_sheets_and_embedded_svgs_bring_in_nothing(tmp_path):
    (other := tmp_path / "other").write_text(FILLED)
    with pytest.raises(UserError, match="not a self-contained SVG"):
        render_svg(f'<!DOCTYPE svg [<!ENTITY e SYSTEM "{other}">]>' + drawing("&e;"))
    with pytest.raises(UserError, match="only its own shapes"):
        render_svg(drawing(embedded(drawing(FILLED).encode(), "svg+xml")))
    with pytest.raises(UserError, match="damaged"):
        render_svg(drawing(embedded(drawing(FILLED).encode())))
    other.write_text("rect {fill: red}")
    pixels = render_svg(drawing(f'<style>@import url("{other}");</style><rect width="40" height="20"/>'))
    assert not np.any(pixels)


@pytest.mark.parametrize(
    "body",
    [
        "<g>" * 200 + "</g>" * 200,
        '<g id="a"><use href="#a"/></g>',
        '<g id="a0"/>' + "".join(f'<g id="a{n + 1}">' + f'<use href="#a{n}"/>' * 10 + "</g>" for n in range(9)),
        "<filter>" + "<feFlood/>" * 2001 + "</filter>",
        "<style>"
        + "".join(f".c{n} {{fill: url(#p{n + 1})}}" for n in range(9))
        + "</style>"
        + "".join(f'<pattern id="p{n}">' + f'<rect class="c{n}"/>' * 10 + "</pattern>" for n in range(9)),
        "<style>" + "* {fill: red}" * 500 + "</style>" + "<g/>" * 5000,
    ],
    ids=["nesting", "loop", "reuse", "filters", "style sheet", "selectors"],
)
def test_too_much_work_is_refused(body):
    with pytest.raises(UserError, match="over the limits"):
        render_svg(drawing(body))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a self-contained SVG"),
        ("<html/>", "not SVG"),
        (drawing("", 'width="0" height="5"'), "no usable size"),
        (drawing("", 'viewBox="0 0 0 nan"'), "no usable size"),
        (drawing("", 'width="900000" height="900000"'), "the limits are"),
        (" " * (svg.MAX_SVG_BYTES + 1), "20 MB"),
    ],
    ids=range(6),
)
def test_unusable_text_gets_a_message(text, message):
    with pytest.raises(UserError, match=message):
        render_svg(text)
