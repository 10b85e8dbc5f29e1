"""The rooms. Heights are those at the front of the scene."""

from functools import partial

from . import animals, furniture, household, people, plants, props, vehicles
from .landscape import BLEED
from .paints import CREAM, PASTEL, WHITE, WOOD, mix
from .pen import ellipse, rectangle, star
from .stage import Cast, Stage

_PETS: Cast = ((animals.cat, 115), (animals.dog, 115))
_PICTURES: Cast = ((furniture.painting, 130), (furniture.painting, 95))


def _room(stage: Stage, *, tiled: bool = False) -> None:
    stage.horizon, stage.far_scale = stage.height * stage.rng.uniform(0.33, 0.4), 0.78
    _wall(stage)
    floor, left, right = stage.horizon, -BLEED, stage.width + BLEED

    def across(x: float, y: float) -> float:
        return stage.width / 2 + (x - stage.width / 2) * (1.6 - 0.6 * y / floor)

    with stage.backdrop() as p:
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


def _wall(stage: Stage) -> None:
    with stage.backdrop() as p:
        paper, right, top = mix(p.paint(PASTEL), WHITE, 0.25), stage.width + BLEED, stage.height + BLEED
        p.wash(rectangle(-BLEED, 0, right, top), paper)
        pattern = p.rng.choice(("stripes", "dots", "stars", "plain"))
        for column, x in enumerate(range(0, int(right), 72)):
            if pattern == "stripes":
                p.wash(rectangle(x, 0, x + 32, top), WHITE, 0.3)
            elif pattern != "plain":
                for y in range(int(stage.horizon) + 36 * (column % 2), int(top), 72):
                    p.wash(star(x, y, 9, 4) if pattern == "stars" else ellipse(x, y, 5, 5), WHITE, 0.55)
        if pattern == "plain" or p.chance(0.3):
            rail = stage.horizon + 120
            p.box(-BLEED, 0, right, rail, mix(paper, "#5f6f90", 0.25))
            for x in range(0, int(right), 44):
                p.line(f"M{x} 0 L{x} {rail}", opacity=0.15)
            p.box(-BLEED, rail, right, rail + 9, WHITE)


def _rug(stage: Stage) -> None:
    with stage.backdrop() as p, p.at(stage.width * p.between(0.3, 0.7), stage.horizon * 0.42, p.between(0.85, 1.15)):
        outer, inner = (mix(colour, CREAM, 0.3) for colour in p.paints(2))
        if p.chance():
            p.shape(ellipse(0, 0, 300, 72), outer, shaded=False)
            p.line(ellipse(0, 0, 255, 57), CREAM, 5)
            p.wash(ellipse(0, 0, 170, 36), inner)
        else:
            p.shape("M-310 -68 L-250 68 250 68 310 -68 Z", outer, shaded=False)
            p.line("M-276 -54 L-232 56 232 56 276 -54 Z", CREAM, 5)
            p.wash("M-170 0 L0 40 170 0 0 -40 Z", inner)


def _along_wall(stage: Stage, cast: Cast, count: int) -> None:
    stage.scatter(cast, count, (stage.horizon - 30, stage.horizon - 18), (90, stage.width - 90))


def _hang(stage: Stage, cast: Cast, *, above: float = 170) -> None:
    low, inside = stage.horizon + above, (110, stage.width - 110)
    stage.scatter([(furniture.window, 240)], 1, (low, low + 50), inside, aloft=True, overlap=0)
    stage.scatter([(furniture.hanging_lamp, 120)], 1, (stage.height - 106, stage.height - 104), aloft=True, overlap=0)
    stage.scatter([(furniture.clock, 84)], 1, (low + 60, stage.height - 140), inside, aloft=True, overlap=0)
    stage.scatter(cast, stage.count(2, 9), (low, stage.height - 140), inside, aloft=True, overlap=0)


def living_room(stage: Stage) -> None:
    _room(stage)
    _rug(stage)
    _along_wall(stage, [(furniture.sofa, 240)], 1)
    tall = [(furniture.bookcase, 440), (furniture.drawers, 290), (furniture.floor_lamp, 380), (plants.pot_plant, 220)]
    _along_wall(stage, tall, stage.count(3, 6))
    _hang(stage, [*_PICTURES, (furniture.shelf, 100)])
    large = [(furniture.armchair, 200), (furniture.table, 190), (people.person, 290)]
    stage.scatter(large, stage.count(2, 3), (30, stage.horizon * 0.55), overlap=0.35)
    small = [(furniture.pouffe, 76), (household.books, 66), (plants.pot_plant, 140), (household.present, 74)]
    toys = [(props.ball, 52), (household.teddy, 90), (props.rucksack, 86)]
    stage.scatter([*_PETS, *small, *toys], stage.count(3, 14), (12, stage.horizon * 0.75))


def kitchen(stage: Stage) -> None:
    _room(stage, tiled=True)
    rng, p = stage.rng, stage.pen()
    cupboard = partial(furniture.cupboard, colour=mix(p.paint(), WHITE, 0.35), worktop=p.paint(WOOD))
    units = [cupboard] * min(stage.count(3, 6), int(stage.width / 140) - 2) + [furniture.cooker]
    rng.shuffle(units)
    x, y = rng.uniform(170, max(170, stage.width - 140 * len(units))), stage.horizon - 22
    stage.put(furniture.fridge, x - 84, y, 330)
    for place, unit in enumerate(units):
        stage.put(unit, x + 70 + 140 * place, y, 172)
    _along_wall(stage, [(plants.pot_plant, 210), (props.bin_, 130), (furniture.chair, 210)], 3)
    shelf = partial(furniture.shelf, things=household.TABLEWARE)
    _hang(stage, [(shelf, 100), (shelf, 90), *_PICTURES[1:]], above=215)
    stage.scatter([(furniture.table, 230)], 1, (25, stage.horizon * 0.35), overlap=0.5)
    large = [(furniture.chair, 200), (people.person, 290), (furniture.chair, 200)]
    stage.scatter(large, stage.count(1, 3), (20, stage.horizon * 0.5), overlap=0.45)
    small = [(props.bucket, 78), (props.watering_can, 70), (plants.pumpkin, 70), (props.jug, 90), (props.ball, 48)]
    stage.scatter([*_PETS, *small], stage.count(2, 9), (12, stage.horizon * 0.7))


def playroom(stage: Stage) -> None:
    _room(stage)
    _rug(stage)
    with stage.backdrop() as p:
        p.line(f"M0 {stage.height - 8} Q{stage.width / 2} {stage.height - 88} {stage.width} {stage.height - 8}")
    for place in range(14):
        along = (place + 0.5) / 14
        with stage.backdrop() as p, p.at(stage.width * along, stage.height - 8 - 160 * along * (1 - along)):
            p.shape(f"M-22 {1.5 - 3 * along} L22 {3 * along - 1.5} 0 -42 Z", p.paint())
    _along_wall(stage, [(furniture.bed, 230)], 1)
    tall = [(furniture.wardrobe, 440), (furniture.drawers, 280), (furniture.bookcase, 360), (furniture.chair, 190)]
    _along_wall(stage, tall, stage.count(2, 5))
    _hang(stage, [*_PICTURES, (partial(furniture.shelf, things=household.TOYS), 105)], above=150)
    stage.scatter([(people.person, 220)], stage.count(0.5, 2), (25, stage.horizon * 0.6))
    toys = [(toy, 96) for toy in household.TOYS]
    more = [(props.ball, 64), (vehicles.car, 50), (animals.duck, 50), (animals.cat, 105), (vehicles.tractor, 70)]
    stage.scatter([*toys, *more, (household.books, 62)], stage.count(6, 24), (12, stage.horizon * 0.78))
