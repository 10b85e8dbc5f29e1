"""The rooms. Heights are those at the front of the scene."""

from functools import partial

from . import animals, furniture, household, people, plants, props, vehicles
from .canvas import Canvas, Cast
from .landscape import BLEED
from .paints import CREAM, PASTEL, WHITE, WOOD, mix
from .pen import ellipse, rectangle, star

_PETS: Cast = ((animals.cat, 115), (animals.dog, 115))
_PICTURES: Cast = ((furniture.painting, 130), (furniture.painting, 95))


def _room(canvas: Canvas, *, tiled: bool = False) -> None:
    canvas.horizon, canvas.far_scale = canvas.height * canvas.rng.uniform(0.33, 0.4), 0.78
    _wall(canvas)
    floor, left, right = canvas.horizon, -BLEED, canvas.width + BLEED

    def across(x: float, y: float) -> float:
        return canvas.width / 2 + (x - canvas.width / 2) * (1.6 - 0.6 * y / floor)

    with canvas.backdrop() as p:
        colour = mix(p.paint(PASTEL if tiled else WOOD), CREAM, 0.35)
        p.shape(rectangle(left, -BLEED, right, floor), colour, shaded=False)
        rows = [floor * share for share in (0, 0.32, 0.59, 0.81, 1)]
        step = 96 if tiled else 56
        for column, x in enumerate(range(0, int(right), step)):
            p.line(f"M{x} {floor} L{across(x, 0)} 0", opacity=0.18)
            for row in range(column % 2, 4, 2) if tiled else [p.rng.randrange(4)]:
                low, high = rows[row], rows[row + 1]
                corners = [(x, low), (x + step, low), (x + step, high), (x, high)]
                p.wash("M" + " ".join(f"{across(*at)} {at[1]}" for at in corners) + " Z", WHITE, 0.5 if tiled else 0.1)
        p.box(left, floor, right, floor + 20, WHITE)


def _wall(canvas: Canvas) -> None:
    with canvas.backdrop() as p:
        paper, right, top = mix(p.paint(PASTEL), WHITE, 0.25), canvas.width + BLEED, canvas.height + BLEED
        p.wash(rectangle(-BLEED, 0, right, top), paper)
        pattern = p.rng.choice(("stripes", "dots", "stars", "plain"))
        for column, x in enumerate(range(0, int(right), 72)):
            if pattern == "stripes":
                p.wash(rectangle(x, 0, x + 32, top), WHITE, 0.3)
            elif pattern != "plain":
                for y in range(int(canvas.horizon) + 36 * (column % 2), int(top), 72):
                    p.wash(star(x, y, 9, 4) if pattern == "stars" else ellipse(x, y, 5, 5), WHITE, 0.55)
        if pattern == "plain" or p.chance(0.3):
            rail = canvas.horizon + 120
            p.box(-BLEED, 0, right, rail, mix(paper, "#5f6f90", 0.25))
            for x in range(0, int(right), 44):
                p.line(f"M{x} 0 L{x} {rail}", opacity=0.15)
            p.box(-BLEED, rail, right, rail + 9, WHITE)


def _rug(canvas: Canvas) -> None:
    with canvas.backdrop() as p, p.at(canvas.width * p.between(0.3, 0.7), canvas.horizon * 0.42, p.between(0.85, 1.15)):
        outer, inner = (mix(colour, CREAM, 0.3) for colour in p.paints(2))
        if p.chance():
            p.shape(ellipse(0, 0, 300, 72), outer, shaded=False)
            p.line(ellipse(0, 0, 255, 57), CREAM, 5)
            p.wash(ellipse(0, 0, 170, 36), inner)
        else:
            p.shape("M-310 -68 L-250 68 250 68 310 -68 Z", outer, shaded=False)
            p.line("M-276 -54 L-232 56 232 56 276 -54 Z", CREAM, 5)
            p.wash("M-170 0 L0 40 170 0 0 -40 Z", inner)


def _along_wall(canvas: Canvas, cast: Cast, count: int) -> None:
    canvas.scatter(cast, count, (canvas.horizon - 30, canvas.horizon - 18), (90, canvas.width - 90))


def _hang(canvas: Canvas, cast: Cast, *, above: float = 170) -> None:
    low, inside = canvas.horizon + above, (110, canvas.width - 110)
    canvas.scatter([(furniture.window, 240)], 1, (low, low + 50), inside, aloft=True, overlap=0)
    canvas.scatter(
        [(furniture.hanging_lamp, 120)], 1, (canvas.height - 106, canvas.height - 104), aloft=True, overlap=0
    )
    canvas.scatter([(furniture.clock, 84)], 1, (low + 60, canvas.height - 140), inside, aloft=True, overlap=0)
    canvas.scatter(cast, canvas.count(2, 9), (low, canvas.height - 140), inside, aloft=True, overlap=0)


def living_room(canvas: Canvas) -> None:
    _room(canvas)
    _rug(canvas)
    _along_wall(canvas, [(furniture.sofa, 240)], 1)
    tall = [(furniture.bookcase, 440), (furniture.drawers, 290), (furniture.floor_lamp, 380), (plants.pot_plant, 220)]
    _along_wall(canvas, tall, canvas.count(3, 6))
    _hang(canvas, [*_PICTURES, (furniture.shelf, 100)])
    large = [(furniture.armchair, 200), (furniture.table, 190), (people.person, 290)]
    canvas.scatter(large, canvas.count(2, 3), (30, canvas.horizon * 0.55), overlap=0.35)
    small = [(furniture.pouffe, 76), (household.books, 66), (plants.pot_plant, 140), (household.present, 74)]
    toys = [(props.ball, 52), (household.teddy, 90), (props.rucksack, 86)]
    canvas.scatter([*_PETS, *small, *toys], canvas.count(3, 14), (12, canvas.horizon * 0.75))


def kitchen(canvas: Canvas) -> None:
    _room(canvas, tiled=True)
    rng, p = canvas.rng, canvas.pen()
    cupboard = partial(furniture.cupboard, colour=mix(p.paint(), WHITE, 0.35), worktop=p.paint(WOOD))
    units = [cupboard] * min(canvas.count(3, 6), int(canvas.width / 140) - 2) + [furniture.cooker]
    rng.shuffle(units)
    x, y = rng.uniform(170, max(170, canvas.width - 140 * len(units))), canvas.horizon - 22
    canvas.put(furniture.fridge, x - 84, y, 330)
    for place, unit in enumerate(units):
        canvas.put(unit, x + 70 + 140 * place, y, 172)
    _along_wall(canvas, [(plants.pot_plant, 210), (props.bin_, 130), (furniture.chair, 210)], 3)
    shelf = partial(furniture.shelf, things=household.TABLEWARE)
    _hang(canvas, [(shelf, 100), (shelf, 90), *_PICTURES[1:]], above=215)
    canvas.scatter([(furniture.table, 230)], 1, (25, canvas.horizon * 0.35), overlap=0.5)
    large = [(furniture.chair, 200), (people.person, 290), (furniture.chair, 200)]
    canvas.scatter(large, canvas.count(1, 3), (20, canvas.horizon * 0.5), overlap=0.45)
    small = [(props.bucket, 78), (props.watering_can, 70), (plants.pumpkin, 70), (props.jug, 90), (props.ball, 48)]
    canvas.scatter([*_PETS, *small], canvas.count(2, 9), (12, canvas.horizon * 0.7))


def playroom(canvas: Canvas) -> None:
    _room(canvas)
    _rug(canvas)
    with canvas.backdrop() as p:
        p.line(f"M0 {canvas.height - 8} Q{canvas.width / 2} {canvas.height - 88} {canvas.width} {canvas.height - 8}")
    for place in range(14):
        along = (place + 0.5) / 14
        with canvas.backdrop() as p, p.at(canvas.width * along, canvas.height - 8 - 160 * along * (1 - along)):
            p.shape(f"M-22 {1.5 - 3 * along} L22 {3 * along - 1.5} 0 -42 Z", p.paint())
    _along_wall(canvas, [(furniture.bed, 230)], 1)
    tall = [(furniture.wardrobe, 440), (furniture.drawers, 280), (furniture.bookcase, 360), (furniture.chair, 190)]
    _along_wall(canvas, tall, canvas.count(2, 5))
    _hang(canvas, [*_PICTURES, (partial(furniture.shelf, things=household.TOYS), 105)], above=150)
    canvas.scatter([(people.person, 220)], canvas.count(0.5, 2), (25, canvas.horizon * 0.6))
    toys = [(toy, 96) for toy in household.TOYS]
    more = [(props.ball, 64), (vehicles.car, 50), (animals.duck, 50), (animals.cat, 105), (vehicles.tractor, 70)]
    canvas.scatter([*toys, *more, (household.books, 62)], canvas.count(6, 24), (12, canvas.horizon * 0.78))
