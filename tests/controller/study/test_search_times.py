from dataclasses import replace

import numpy as np
import pytest

from flickerlab.controller.study import search_times as module
from flickerlab.controller.study.search_times import search_label, search_times
from flickerlab.model.colour_space import load_colour_space
from flickerlab.model.gaze import search
from flickerlab.model.gaze.ages import AgeGroup
from flickerlab.model.gaze.biases import learn_biases
from flickerlab.model.gaze.priors import Priors
from flickerlab.model.region import Region
from flickerlab.stimuli.reading.measuring import measure_pairs
from flickerlab.stimuli.reading.pairs import Pair
from flickerlab.stimuli.reading.pictures import write_picture
from tests.model.gaze.made_up_gaze import scene, steps


@pytest.fixture(scope="module")
def stimuli(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    pairs = []
    for name, (x, y) in {"on the disc": (200, 150), "in a corner": (20, 280)}.items():
        original = scene(200, 150)
        changed = original.copy()
        changed[y - 8 : y + 8, x - 8 : x + 8, 2] += 60
        paths = folder / f"{name}.png", folder / f"{name} changed.png"
        for path, pixels in zip(paths, (original, changed), strict=True):
            write_picture(path, pixels)
        pairs.append(Pair(name, name, *paths, None, {}))
    return measure_pairs(pairs, space=load_colour_space(), cache=folder / "cache").stimuli


def times(stimuli, cache, **options):
    return search_times(
        stimuli, cache=cache, **{"age": 30, "px_per_deg": 12, "image_ms": 800, "blank_ms": 80} | options
    )


def test_times_are_repeatable_and_kept_by_what_they_depend_on(stimuli, tmp_path, monkeypatch):
    first = times(stimuli, tmp_path / "a")
    easy, hard = (first[each.fingerprint] for each in stimuli)
    assert 0.88 <= easy < hard / 3
    assert times(stimuli[::-1], tmp_path / "b") == first

    monkeypatch.delattr(module, "read_picture")
    for other in ({"age": 5}, {"image_ms": 400}, {"blank_ms": 200}, {"px_per_deg": 20}):
        assert times(stimuli, tmp_path / "a", **other) != first
    monkeypatch.delattr(search, "search_time_s")
    assert times(stimuli, tmp_path / "a", age=None) == times(stimuli, tmp_path / "a", age=61) == first


def test_a_labs_priors_are_used_and_the_label_says_whose(stimuli, tmp_path):
    rng = np.random.default_rng(0)
    viewers = steps(rng.uniform(5, 140, 400), rng.uniform(0, 360, 400))
    path = tmp_path / "own.json"
    path.write_bytes(
        Priors.of([learn_biases(viewers, px_per_deg=12, group=AgeGroup("five", 5, 5), source="")]).to_json()
    )
    shipped = times(stimuli, tmp_path, age=5)
    assert times(stimuli, tmp_path, age=5, priors=path) != shipped == times(stimuli, tmp_path, age=6, priors=path)
    labels = search_label(30), search_label(5), search_label(5, path), search_label(6, path)
    assert all("extrapolated from free viewing" in label for label in labels)
    assert ["approximation" in label for label in labels] == [False, True, False, True]


def test_a_time_follows_the_region_that_was_found_in_the_same_pictures(stimuli, tmp_path):
    everywhere = Region.from_mask(np.ones((stimuli[1].height, stimuli[1].width)))
    other = [replace(stimuli[1], packed_region=everywhere.to_bytes())]
    assert times(stimuli[1:], tmp_path / "a") != times(other, tmp_path / "a") == times(other, tmp_path / "b")


@pytest.mark.parametrize("shipped", ["WEIGHTS_FILE", "ADULTS_FILE"])
def test_times_are_simulated_again_when_the_shipped_numbers_change(stimuli, tmp_path, monkeypatch, shipped):
    times(stimuli[:1], tmp_path)
    (tmp_path / "other.json").write_text("{}")
    monkeypatch.setattr(module, shipped, tmp_path / "other.json")
    monkeypatch.setattr(search, "search_time_s", lambda *_, **__: 123.0)
    assert list(times(stimuli[:1], tmp_path).values()) == [123.0]


@pytest.mark.parametrize(("age", "time_s"), [(5, 1.41671), (8, 1.40732), (30, 1.50922)])
def test_times_are_those_of_the_first_release(stimuli, tmp_path, age, time_s):
    assert times(stimuli[:1], tmp_path, age=age) == {stimuli[0].fingerprint: pytest.approx(time_s, abs=1e-3)}
