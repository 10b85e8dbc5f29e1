"""The settings out of doors. Heights are those at the front of the scene."""

from functools import partial

from . import animals, buildings, landscape, people, plants, props, sea_life, vehicles
from .canvas import Box, Canvas, Cast, Span
from .landscape import BLEED
from .paints import AUTUMN, LEAF, WHITE, mix
from .pen import Thing, rectangle

_TREES: Cast = ((plants.tree, 420), (plants.tree, 360), (plants.poplar, 400))
_UNDERGROWTH: Cast = ((plants.flowers, 84), (plants.flowers, 70), (plants.bush, 84), (plants.rock, 46))


def _depths(canvas: Canvas, near: float, far: float) -> Span:
    """The heights in the picture of two distances, given as shares of the way to the horizon."""
    return canvas.horizon * near, canvas.horizon * far


def _season(canvas: Canvas) -> None:
    canvas.leaves = canvas.rng.choice((LEAF, LEAF, AUTUMN + LEAF[1:2], (*LEAF, "#f2b5c8", "#f2b5c8")))


def _near_tree(canvas: Canvas, tree: Thing) -> None:
    """Now and then, a near tree at one side gives the scene depth."""
    rng = canvas.rng
    x, y = canvas.width * rng.choice((0.04, 0.96)), rng.uniform(20, 90)
    if canvas.chance(0.55) and canvas.is_clear(Box(x - 60, y, x + 60, y + 10)):
        canvas.put(tree, x, y, min(canvas.height, 800) * rng.uniform(0.68, 0.85))


def farm(canvas: Canvas) -> None:
    landscape.sky(canvas, 0.56, 0.45)
    landscape.hills(canvas, "#7fba6a")
    landscape.ridge(canvas, _scaled(_TREES, 0.22), canvas.count(2, 10), 0.3)
    landscape.grass(canvas)
    landscape.footpath(canvas, "#dfc08c")
    if canvas.chance(0.5):
        landscape.pond(canvas, [(animals.duck, 56)])
    _near_tree(canvas, plants.tree)
    canvas.scatter([(buildings.barn, 460)], 1, _depths(canvas, 0.72, 0.85))
    canvas.scatter(
        [(buildings.windmill, 560), (buildings.cottage, 350)], canvas.count(1, 2), _depths(canvas, 0.8, 0.96)
    )
    canvas.scatter(_TREES, canvas.count(1, 5), _depths(canvas, 0.6, 0.98))
    large: Cast = [
        (vehicles.tractor, 200),
        (animals.cow, 170),
        (animals.horse, 210),
        (props.haystack, 150),
        (props.fence, 85),
    ]
    canvas.scatter(
        [*large, (buildings.well, 190), (people.person, 195)], canvas.count(3, 9), _depths(canvas, 0.12, 0.75)
    )
    stock = [(animals.sheep, 110), (animals.pig, 92), (animals.hen, 74), (animals.hen, 66), (animals.dog, 88)]
    yard = [(props.barrel, 88), (vehicles.wheelbarrow, 86), (plants.pumpkin, 58), (plants.sunflower, 150)]
    tools = [(props.watering_can, 54), (props.bucket, 54)]
    canvas.scatter([*stock, *yard, *tools, *_UNDERGROWTH], canvas.count(6, 30), _depths(canvas, 0.03, 0.85))
    landscape.flyers(canvas)


def park(canvas: Canvas) -> None:
    _season(canvas)
    landscape.sky(canvas, 0.58, 0.48)
    landscape.ridge(canvas, [(buildings.townhouse, 190)], canvas.count(4, 11), 0.55)
    landscape.ridge(canvas, [(plants.bush, 62)], canvas.count(6, 14), 0.25)
    landscape.grass(canvas)
    landscape.footpath(canvas)
    landscape.pond(canvas, [(animals.duck, 54), (animals.duck, 44), (vehicles.sailing_boat, 84)])
    _near_tree(canvas, plants.tree)
    canvas.scatter(_scaled(_TREES, 1.15), canvas.count(2, 7), _depths(canvas, 0.5, 0.97))
    play = [(props.swing, 250), (props.slide, 210), (props.stall, 260), (props.bench, 105), (props.street_lamp, 320)]
    canvas.scatter([*play, (props.picnic, 80)], canvas.count(3, 7), _depths(canvas, 0.2, 0.85))
    canvas.scatter([(people.person, 200), (people.person, 150)], canvas.count(2, 6), _depths(canvas, 0.04, 0.75))
    small: Cast = [(animals.dog, 84), (vehicles.bicycle, 110), (props.ball, 44), (props.bin_, 80), (animals.rabbit, 66)]
    canvas.scatter([*small, (props.bird_house, 190), *_UNDERGROWTH], canvas.count(5, 26), _depths(canvas, 0.03, 0.9))
    landscape.flyers(canvas, (*landscape.FLYERS, (props.kite, 130)))


def campsite(canvas: Canvas) -> None:
    _season(canvas)
    landscape.sky(canvas, 0.54, 0.42)
    landscape.ridge(canvas, [(landscape.mountain, 250)], 4, 0.3)
    landscape.ridge(canvas, [(plants.fir, 95)], canvas.count(5, 26), 0.35)
    landscape.grass(canvas)
    if canvas.chance(0.6):
        landscape.pond(canvas, [(animals.duck, 50), (plants.reeds, 110)])
    _near_tree(canvas, plants.fir)
    shelters = [(buildings.tent, 200), (vehicles.caravan, 250), (buildings.tent, 170)]
    canvas.scatter(shelters, canvas.count(2, 3), _depths(canvas, 0.3, 0.75), overlap=0.1)
    canvas.scatter([(plants.fir, 480), (plants.fir, 400), *_TREES[:2]], canvas.count(3, 11), _depths(canvas, 0.5, 0.98))
    canvas.scatter(
        [(props.campfire, 100), (people.person, 190), (people.person, 150)],
        canvas.count(2, 3),
        _depths(canvas, 0.1, 0.45),
    )
    wild: Cast = [
        (animals.fox, 100),
        (animals.rabbit, 72),
        (animals.hedgehog, 44),
        (animals.snail, 34),
    ]
    floor = [(plants.toadstool, 48), (plants.toadstool, 38), (plants.stump, 60), (props.rucksack, 72)]
    canvas.scatter([*wild, *floor, *_UNDERGROWTH], canvas.count(7, 32), _depths(canvas, 0.03, 0.85))
    canvas.scatter([(animals.butterfly, 32)], canvas.count(0, 4), _depths(canvas, 0.3, 0.9), aloft=True, overlap=0)
    landscape.flyers(canvas)


def winter(canvas: Canvas) -> None:
    fir, person = partial(plants.fir, snowy=True), partial(people.person, wrapped_up=True)
    landscape.sky(canvas, 0.56, 0.45, (("#93b4e2", "#e6eef8"), ("#a5a6d8", "#f8e0dc"), ("#7fb0d6", "#dff0f2")))
    landscape.ridge(canvas, [(landscape.mountain, 260)], 4, 0.35)
    landscape.ridge(canvas, [(fir, 85)], canvas.count(3, 18), 0.4)
    landscape.ground(canvas, "#f2f5fa", "#d9e6f5", rise=40)
    landscape.texture(canvas, "M-22 0 Q0 9 22 0", "#9db8dc")
    if canvas.chance(0.6):
        landscape.pond(canvas, [(animals.penguin, 92), (person, 160)], "#b4dff0")
    _near_tree(canvas, fir)
    canvas.scatter([(partial(buildings.cottage, snowy=True), 370)], canvas.count(2, 4), _depths(canvas, 0.62, 0.95))
    canvas.scatter([(fir, 440), (fir, 330)], canvas.count(3, 10), _depths(canvas, 0.4, 0.98))
    figures: Cast = [(people.snowman, 200), (person, 195), (person, 150), (props.street_lamp, 300), (props.fence, 76)]
    canvas.scatter(figures, canvas.count(3, 9), _depths(canvas, 0.05, 0.65))
    small: Cast = [(vehicles.sledge, 62), (animals.rabbit, 68), (animals.fox, 92), (animals.dog, 84)]
    still: Cast = [(plants.stump, 52), (plants.rock, 44), (props.bird_house, 180), (props.bench, 92), (fir, 130)]
    canvas.scatter([*small, *still], canvas.count(4, 18), _depths(canvas, 0.03, 0.8))
    landscape.flyers(canvas, landscape.FLYERS[:3])
    with canvas.backdrop() as p:
        for _ in range(canvas.count(20, 140)):
            p.dot(p.between(0, canvas.width), p.between(canvas.horizon, canvas.height), p.between(1.5, 4), WHITE, 0.85)


def beach(canvas: Canvas) -> None:
    landscape.sky(canvas, 0.66, 0.36)
    shore = canvas.horizon * canvas.rng.uniform(0.58, 0.68)
    landscape.ridge(canvas, [(plants.bush, 30)], 2, 0.5)
    with canvas.backdrop() as p:
        sea = rectangle(-BLEED, 0, canvas.width + BLEED, canvas.horizon)
        p.wash(sea, p.paint(("#3f9fd0", "#38a9c0")), fade_to="#b5f0dc")
    landscape.texture(canvas, "M-30 0 Q-15 -9 0 0 Q15 -9 30 0", WHITE, (shore, canvas.horizon - 8))
    with canvas.backdrop() as p:
        p.wash(landscape.skyline(canvas, shore + 22, 30, 13), WHITE, 0.85)
    landscape.ground(canvas, "#f7e5b2", "#efd08c", y=shore, rise=30)
    landscape.texture(canvas, "M0 0 L2 0 M12 5 L14 5 M20 -2 L21 -2", "#b98d4e", (0, shore - 10))
    afloat = [(vehicles.sailing_boat, 290), (vehicles.sailing_boat, 230), (vehicles.steamer, 170)]
    at_sea = shore + 70, canvas.horizon - 10
    canvas.scatter([*afloat, (buildings.lighthouse, 520)], canvas.count(2, 5), at_sea, shadow=False, overlap=0.05)
    back = shore * 0.6, shore * 0.95
    canvas.scatter([(plants.palm, 500), (buildings.beach_hut, 290), (plants.palm, 420)], canvas.count(2, 5), back)
    bather = partial(people.person, summery=True)
    large: Cast = [(props.parasol, 240), (bather, 200), (bather, 150), (props.deckchair, 115), (props.surfboard, 190)]
    canvas.scatter([*large, (props.sandcastle, 115)], canvas.count(4, 11), (25, shore * 0.85))
    small: Cast = [
        (props.ball, 56),
        (props.bucket, 56),
        (sea_life.crab, 46),
        (sea_life.starfish, 40),
        (sea_life.scallop, 32),
    ]
    canvas.scatter([*small, (plants.rock, 42), (props.rucksack, 62)], canvas.count(5, 22), (12, shore * 0.92))
    landscape.flyers(canvas, (*landscape.FLYERS, (props.kite, 120)))


def desert(canvas: Canvas) -> None:
    landscape.sky(canvas, 0.55, 0.42, landscape.EVENING + landscape.DAY[3:])
    landscape.ridge(canvas, [(landscape.mesa, 180)], 3, 0.3)
    landscape.hills(canvas, "#e6ad68", 70)
    landscape.ground(canvas, "#f6dba0", "#eabd78")
    landscape.texture(canvas, "M-30 0 Q-15 7 0 0 Q15 -6 30 1", "#c98f50")
    if canvas.chance(0.6):
        landscape.pond(canvas, [(plants.reeds, 100)], "#6cc8cf")
    _near_tree(canvas, plants.palm)
    homes = [(buildings.adobe, 290), (buildings.adobe, 240), (props.stall, 250), (buildings.tent, 180)]
    canvas.scatter([(buildings.well, 180), (sea_life.chest, 64)], 1, _depths(canvas, 0.2, 0.6))
    canvas.scatter(homes, canvas.count(2, 4), _depths(canvas, 0.55, 0.95))
    large: Cast = [
        (plants.palm, 460),
        (plants.palm, 380),
        (animals.camel, 240),
        (plants.cactus, 250),
        (plants.cactus, 200),
    ]
    canvas.scatter([*large, (people.person, 185)], canvas.count(4, 12), _depths(canvas, 0.1, 0.9))
    small: Cast = [(plants.cactus, 110), (plants.rock, 56), (plants.rock, 36), (props.jug, 74), (props.barrel, 80)]
    canvas.scatter([*small, (props.bucket, 50), (animals.rabbit, 62)], canvas.count(6, 26), _depths(canvas, 0.03, 0.9))
    landscape.flyers(canvas)


def street(canvas: Canvas) -> None:
    rng = canvas.rng
    _season(canvas)
    landscape.sky(canvas, 0.38, 0.75)
    doorstep, kerb, near_kerb = canvas.horizon, canvas.horizon * 0.76, canvas.horizon * 0.2
    landscape.ridge(canvas, [(plants.poplar, 300), (plants.tree, 260)], 9, 0.55)
    landscape.ridge(canvas, [(plants.bush, 100)], 10, 0.2)
    with canvas.backdrop() as p:
        paving, left, right = p.paint(("#dcd3c6", "#d3d3d8", "#e2cdb4")), -BLEED, canvas.width + BLEED
        p.shape(rectangle(left, -BLEED, right, doorstep + 4), paving, shaded=False)
        for joint in range(0, int(canvas.width) + 90, 90):
            p.crease(f"M{joint} {doorstep} L{joint + (joint - canvas.width / 2) * 0.45} 0")
        p.shape(rectangle(left, near_kerb, right, kerb), mix(paving, "#555a70", 0.35), shaded=False)
        p.shape(rectangle(left, near_kerb + 6, right, kerb - 10), p.paint(("#7d8193",)), shaded=False)
        for dash in range(rng.randrange(-90, 0), int(canvas.width), 150):
            p.line(f"M{dash} {(kerb + near_kerb) / 2} L{dash + 76} {(kerb + near_kerb) / 2}", WHITE, 6, 0.85)
    x = rng.uniform(-120, 0)
    while x < canvas.width:
        height = rng.uniform(330, 410)
        if canvas.chance(0.3 - 0.25 * canvas.busyness):
            canvas.put(plants.tree, x + 0.28 * height, doorstep - 6, 0.7 * height)
        else:
            canvas.put(buildings.townhouse, x + 0.28 * height, doorstep, height, behind=True)
        x += 0.565 * height
    traffic = [(vehicles.car, 112), (vehicles.car, 104), (vehicles.bus, 170), (vehicles.lorry, 160)]
    for lane in (0.14, 0.66):
        y = near_kerb + (kerb - near_kerb) * lane
        canvas.scatter(traffic, canvas.count(1, 2.5), (y, y + 6), overlap=0.5)
    pavement = kerb + 10, doorstep - 22
    canvas.scatter([(props.street_lamp, 270), (plants.poplar, 260)], canvas.count(1, 4), (kerb + 8, kerb + 14))
    walkers = [(people.person, 145), (people.person, 115), (vehicles.bicycle, 80), (props.bench, 68)]
    small: Cast = [(animals.dog, 58), (animals.cat, 50), (props.bin_, 60), (plants.pot_plant, 72)]
    canvas.scatter([*walkers, *small], canvas.count(3, 14), pavement)
    front = [*small, (props.traffic_cone, 54), (people.person, 150), (plants.pot_plant, 80)]
    canvas.scatter(front, canvas.count(2, 8), (8, near_kerb - 14))
    canvas.scatter(
        landscape.FLYERS, canvas.count(1, 3), (canvas.height - 150, canvas.height - 70), aloft=True, overlap=0.05
    )


def reef(canvas: Canvas) -> None:
    rng = canvas.rng
    canvas.horizon, canvas.far_scale = canvas.height * rng.uniform(0.26, 0.34), 0.6
    surface, canvas.inker.air = rng.choice((("#8fdde6", "#3f93c4"), ("#9be3d6", "#35a0b4"), ("#8ccdf0", "#4a82c6")))
    with canvas.backdrop() as p:
        top = canvas.height + 1
        p.wash(rectangle(-BLEED, canvas.horizon, canvas.width + BLEED, top), surface, fade_to=canvas.inker.air)
        for _ in range(5):
            x, width = p.between(0, canvas.width), p.between(30, 90)
            p.wash(f"M{x} {top} L{x + width} {top} {x + 2.6 * width - 200} 0 {x - 200} 0 Z", WHITE, 0.08)
    landscape.hills(canvas, "#3a6f9f", 190)
    landscape.ridge(canvas, [(sea_life.seaweed, 220), (sea_life.coral, 120)], canvas.count(3, 11), 0.6)
    landscape.ground(canvas, "#cdd6ae", "#ecd59a", rise=40)
    landscape.texture(canvas, "M-24 0 Q-12 6 0 0 Q12 -6 24 0", "#b59a62")
    bed = _depths(canvas, 0.06, 0.95)
    tall = [(sea_life.seaweed, 340), (sea_life.seaweed, 240), (sea_life.coral, 180), (sea_life.sponge, 160)]
    canvas.scatter([*tall, (plants.rock, 120)], canvas.count(4, 13), bed)
    canvas.scatter([(sea_life.chest, 105), (sea_life.anchor, 160), (sea_life.octopus, 150), (props.jug, 100)], 2, bed)
    small: Cast = [(sea_life.crab, 62), (sea_life.starfish, 54), (sea_life.scallop, 46), (sea_life.coral, 80)]
    canvas.scatter(small, canvas.count(3, 14), bed)
    water = canvas.horizon + 30, canvas.height - 110
    giants = [(sea_life.whale, 180), (sea_life.submarine, 160), (sea_life.turtle, 110)]
    canvas.scatter(giants, canvas.count(1, 2), (water[0] + 60, water[1] - 70), aloft=True, overlap=0.05)
    fishes = [(sea_life.fish, 90), (sea_life.fish, 62), (sea_life.fish, 48), (sea_life.angelfish, 100)]
    drifters = [(sea_life.shoal, 100), (sea_life.jellyfish, 110), (sea_life.bubbles, 100)]
    canvas.scatter([*fishes, *drifters], canvas.count(7, 30), water, aloft=True, overlap=0.12)


def _scaled(cast: Cast, factor: float) -> Cast:
    return [(thing, height * factor) for thing, height in cast]
