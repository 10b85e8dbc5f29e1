"""Backdrops out of doors, in scene units."""

from collections.abc import Sequence

from . import animals, props, vehicles
from .canvas import Box, Canvas, Cast, Span
from .paints import INK, SHADE, WHITE, mix
from .pen import Outline, Pen, ellipse, rectangle, wave

BLEED = 30  # backdrops reach this far beyond the picture, so that their ink lines stay outside it

DAY = (("#7fc4ee", "#e2f3f6"), ("#8fd0e6", "#f4f6dc"), ("#9bbdf0", "#eef0fa"), ("#8ccbf0", "#fdf6e0"))
EVENING = (("#a9a5dd", "#fcd9b0"), ("#f0b3a2", "#fdeebb"))
FLYERS: Cast = ((animals.bird, 44), (animals.bird, 36), (vehicles.hot_air_balloon, 140), (vehicles.aeroplane, 56))


def sky(
    canvas: Canvas, horizon: float, far_scale: float, moods: Sequence[tuple[str, str]] = DAY + DAY + EVENING
) -> None:
    """`horizon` is a share of the height, varied a little."""
    canvas.horizon, canvas.far_scale = canvas.height * (horizon + canvas.rng.uniform(-0.05, 0.05)), far_scale
    top, canvas.inker.air = canvas.rng.choice(moods)
    with canvas.backdrop() as p:
        p.wash(
            rectangle(-BLEED, canvas.horizon - 60, canvas.width + BLEED, canvas.height + 1),
            top,
            fade_to=canvas.inker.air,
        )
    high = canvas.height - 130
    canvas.scatter([(props.sun, 130)], int(canvas.chance(0.6)), (high - 40, high), aloft=True)
    clouds = [(props.cloud, 80), (props.cloud, 55), (props.cloud, 42)]
    canvas.scatter(clouds, canvas.count(2, 6), (canvas.horizon + 110, high + 70), aloft=True, overlap=0.1)


def flyers(canvas: Canvas, cast: Cast = FLYERS) -> None:
    canvas.scatter(cast, canvas.count(1, 5), (canvas.horizon + 100, canvas.height - 120), aloft=True, overlap=0)


def skyline(canvas: Canvas, y: float, rise: float, bends: int) -> Outline:
    """All that lies under a rolling line between `y` and `y + rise`."""
    step, start = (canvas.width + 2 * BLEED) / bends, canvas.rng.randrange(2)
    points = [
        complex(bend * step - BLEED, y + rise * ((bend + start) % 2 * 0.6 + canvas.rng.uniform(0, 0.4)))
        for bend in range(bends + 1)
    ]
    return [
        *wave(points),
        ("L", (complex(canvas.width + BLEED, -BLEED),)),
        ("L", (complex(-BLEED, -BLEED),)),
        ("Z", ()),
    ]


def hills(canvas: Canvas, colour: str, rise: float = 130) -> None:
    for haze, share in ((0.5, 1.0), (0.25, 0.55)):
        with canvas.backdrop() as p:
            edge, tint = skyline(canvas, canvas.horizon + 10, rise * share, p.rng.randint(3, 6)), p.paint([colour])
            p.wash(edge, mix(tint, canvas.inker.air, haze))
            p.line(edge, mix(tint, canvas.inker.air, haze / 3))


def mountain(p: Pen) -> None:
    slopes = "M-110 0 L-52 58 -38 52 0 100 30 62 44 68 112 0 Z"
    p.shape(slopes, p.paint(("#8590b5", "#8d9db3", "#9a8fb3")), shaded=False)
    p.shape("M0 100 L-24 70 -12 74 -4 62 7 73 25 68 Z", WHITE, shaded=False)
    p.wash("M0 100 L8 60 -2 40 18 0 112 0 44 68 30 62 Z", SHADE, 0.13)


def mesa(p: Pen) -> None:
    p.shape("M-110 0 Q-66 22 -58 92 L-20 98 22 94 28 66 52 64 Q62 20 112 0 Z", p.paint(("#cf7f58", "#c98f66")))
    p.crease("M-60 70 L20 72 M-68 44 L-10 46 M8 38 L60 40")


def ridge(canvas: Canvas, cast: Cast, count: int, haze: float) -> None:
    """Things spread along the horizon, to be half hidden by the ground."""
    for place in canvas.rng.sample(range(count), count):
        thing, height = canvas.rng.choice(cast)
        x = canvas.width * (place + canvas.rng.uniform(0.1, 0.9)) / count
        canvas.put(thing, x, canvas.horizon - 4, height * canvas.rng.uniform(0.7, 1.15), behind=True, haze=haze)


def ground(canvas: Canvas, far: str, near: str, *, y: float | None = None, rise: float = 26) -> None:
    top = canvas.horizon if y is None else y
    with canvas.backdrop() as p:
        edge, near = skyline(canvas, top, rise, p.rng.randint(3, 5)), p.paint([near])
        p.wash(edge, p.paint([far]), fade_to=near)
        p.line(edge, mix(near, INK, 0.3))
        for _ in range(7):
            at = p.between(0, top - 50)
            reach = p.between(70, 190) * canvas.nearness(at)
            p.wash(ellipse(p.between(0, canvas.width), at, reach, reach * 0.11), p.rng.choice((WHITE, "#3d4a6a")), 0.07)


def texture(canvas: Canvas, mark: str, colour: str, ys: Span | None = None) -> None:
    """Repeat a small line all over the ground: tufts, ripples, grains."""
    with canvas.backdrop() as p:
        for _ in range(canvas.count(14, 110)):
            y = p.between(*(ys or (0, canvas.horizon - 20)))
            with p.at(p.between(0, canvas.width), y, canvas.nearness(y) * p.between(0.7, 1.2)):
                p.line(mark, colour, 2.2, 0.55)


def grass(canvas: Canvas) -> None:
    far, near = canvas.rng.choice((("#bcdc7e", "#8cc563"), ("#cadb80", "#9fc45e"), ("#a9d88e", "#74bd72")))
    ground(canvas, far, near)
    texture(canvas, "M-5 0 L-10 11 M0 0 L0 15 M5 0 L11 10", "#4f9a4c")


def footpath(canvas: Canvas, colour: str = "#ecd7a4") -> None:
    with canvas.backdrop() as p:
        far, near = (canvas.width * p.between(0.25, 0.75) for _ in range(2))
        swing, top = p.rng.choice((-1, 1)) * p.between(180, 340), canvas.horizon + 4
        edge = (
            f"M{far} {top} C{far + swing - 40} {top * 0.7} {near - swing - 90} {top * 0.5} {near - 130} -9 "
            f"L{near + 130} -9 C{near - swing + 90} {top * 0.5} {far + swing + 40} {top * 0.7} {far} {top} Z"
        )
        p.wash(edge, colour)
        p.line(edge, mix(colour, "#7d5a3a", 0.4))
    for step in range(16):
        t = (step + 0.5) / 16
        x = (1 - t) ** 3 * far + 3 * t * (1 - t) * ((1 - t) * (far + swing) + t * (near - swing)) + t**3 * near
        y = top * ((1 - t) ** 3 + 3 * t * (1 - t) * (0.7 - 0.2 * t))
        canvas.keep_clear(Box(x - 10 - 90 * t, y - 22, x + 10 + 90 * t, y + 22))


def pond(canvas: Canvas, swimmers: Cast, water: str = "#7cc6e4") -> None:
    rng = canvas.rng
    for _ in range(20):
        x, y = canvas.width * rng.uniform(0.12, 0.88), canvas.horizon * rng.uniform(0.2, 0.5)
        reach = rng.uniform(160, 230)
        banks = Box(x - reach, y - 0.36 * reach, x + reach, y + 0.36 * reach)
        if canvas.is_clear(banks):
            break
    else:
        return
    with canvas.backdrop() as p, p.at(x, y, reach / 100):
        shore = "M-100 0 C-104 26 -50 30 -14 25 C30 34 100 26 100 2 C102 -24 40 -22 8 -27 C-40 -32 -96 -24 -100 0 Z"
        p.limb(shore, mix(water, "#e6d3a0", 0.85), 6)
        p.shape(shore, p.paint([water]), shaded=False)
        p.gleam("M-70 6 L-44 6 M30 -12 L62 -12 M10 14 L36 14 M-40 -14 L-22 -14", 1.3)
    inner = (y - 0.16 * reach, y + 0.1 * reach), (x - 0.65 * reach, x + 0.65 * reach)
    canvas.scatter(swimmers, canvas.count(1, 3), *inner, shadow=False)
    canvas.keep_clear(banks)
