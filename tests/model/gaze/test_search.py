from dataclasses import replace

import numpy as np
import pytest

from flickerlab.model.gaze import search
from flickerlab.model.gaze.field import Field
from flickerlab.model.gaze.fitted import FittedModel
from flickerlab.model.gaze.priors import viewing_biases
from flickerlab.model.gaze.weights import shipped_weights
from flickerlab.model.region import Region
from tests.model.gaze.made_up_gaze import VIEW, spot

FLAT = np.ones((3, 4))


def square(x, y, half=8):
    mask = np.zeros((300, 400), bool)
    mask[max(y - half, 0) : y + half, max(x - half, 0) : x + half] = True
    return Region.from_mask(mask)


def time_s(saliency, region, **options):
    usual = {"biases": viewing_biases(), "px_per_deg": 12, "image_ms": 800, "blank_ms": 80}
    return search.search_time_s(saliency, region, **usual | options)


def test_a_change_everywhere_is_found_at_the_end_of_the_first_blank():
    assert time_s(FLAT, square(200, 150, 500)) == pytest.approx(0.88, abs=1e-3)


def test_salient_large_central_and_quickly_flickering_changes_are_found_sooner():
    usual = time_s(FLAT, square(200, 150))
    assert usual == time_s(FLAT, square(200, 150))
    assert time_s(spot(200, 150), square(200, 150)) < usual / 2
    assert time_s(FLAT, square(200, 150, 50)) < usual / 2
    assert time_s(FLAT, square(200, 150), image_ms=240) < usual / 2
    assert time_s(spot(200, 150, 80), square(10, 290)) > 2 * usual


def test_a_change_that_nobody_looks_at_has_a_finite_time():
    assert time_s(spot(390, 290, 5, floor=0), square(0, 0, 1)) == search.LONGEST_S


@pytest.mark.parametrize("blank_ms", [80, 400])
def test_the_weighted_estimate_agrees_with_waiting_for_each_searcher(blank_ms):
    count, fixations, cycle_ms = 200, 170, 300 + blank_ms
    biases = replace(viewing_biases(), durations_ms=np.array([150.0, 250, 500]))
    saliency, region = spot(200, 150, 60), square(220, 140, 35)
    field = Field(**VIEW, cell_deg=search.CELL_DEG)
    model = FittedModel(field, saliency, biases, shipped_weights().saccades)
    rng = np.random.default_rng(1)
    points = np.empty((count, fixations, 2))
    points[:, 0] = field.anywhere(count, rng)
    for index in range(1, fixations):
        points[:, index] = model.step(points[:, :index], rng)
    beyond = np.maximum(np.abs(points - (219.5, 139.5)) - 35, 0)
    near = np.linalg.norm(beyond, axis=-1) <= search.REACH_DEG * VIEW["px_per_deg"]
    waits = []
    for on in near:
        lasting = rng.choice(biases.durations_ms, fixations) + search.SACCADE_MS
        starts, ends = lasting.cumsum() - lasting, lasting.cumsum() - search.SACCADE_MS
        blanks = np.arange(cycle_ms, ends[-1], cycle_ms)
        seen = on[np.searchsorted(starts, blanks - blank_ms, "right") - 1] & on[np.searchsorted(ends, blanks)]
        waits.append(blanks[seen][0] / 1000)
    estimate = time_s(saliency, region, biases=biases, image_ms=300, blank_ms=blank_ms, searchers=300)
    assert estimate == pytest.approx(np.mean(waits), rel=0.2)
