import pytest

from flickerlab.display.options import config_folder, load_options
from flickerlab.errors import UserError


def write(text):
    config_folder().mkdir(parents=True)
    (config_folder() / "station.toml").write_text(text)


def test_a_station_listens_on_loopback_until_told_otherwise():
    assert load_options().address == "tcp://127.0.0.1:7520"


def test_options_lie_over_the_file():
    write('site = "Museum"\nviewing_distance_cm = 57\nscreen = 1\n')
    options = load_options(screen=0, site=None)
    assert (options.site, options.viewing_distance_cm, options.screen) == ("Museum", 57, 0)


@pytest.mark.parametrize("line", ["viewing_distance = 57", "viewing_distance_cm = 0.57", "viewing_distance_cm = nan"])
def test_a_wrong_setting_is_named_with_its_file(line):
    write(line)
    with pytest.raises(UserError, match=r"station\.toml: .*`\S*viewing_distance"):
        load_options()
