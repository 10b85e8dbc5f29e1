"""An archive holds nothing that tells who took part, and is a study that works elsewhere."""

import base64
import re
import shutil
import zipfile
from datetime import UTC, datetime

import pytest
from PIL import Image, PngImagePlugin

from flickerlab.analysis.analyse import analyse
from flickerlab.analysis.exchange.archive import archive
from flickerlab.analysis.exchange.importing import import_trials
from flickerlab.analysis.exchange.merging import merge
from flickerlab.controller.storage.records import ParticipantRecord, SessionRecord
from flickerlab.controller.study import Study
from flickerlab.controller.study.withdrawal import exclude, withdraw
from flickerlab.errors import UserError
from flickerlab.model.difficulty import prior
from flickerlab.stimuli.reading.pairs import read_pairs
from flickerlab.tables.reading import read_table
from tests.records import HEADER, at, imported
from tests.studies import make_study, reopen, scene, sit

CALIBRATION = {"gamma": 2.2, "luminance_cd_m2": 80, "cct_k": 6500, "within_tolerance": True, "corrected": False}
CALIBRATION |= {"simulated": False, "verification_passed": True, "verified_at": "2019-03-04T05:06:07"}
CALIBRATION |= {"profile_id": "secret-profile", "monitor": "secret-serial", "profile": {"origin": "secret-meter"}}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Everything that must not get out has the word "secret" in it."""
    folder = tmp_path_factory.mktemp("secret-home")
    (folder / "secret-fit.json").write_bytes(prior().to_json())
    Image.fromarray(scene(99)).save(blank := folder / "secret-blank.jpg", comment="secret-camera")
    study = make_study(
        folder,
        6,
        "secret-study",
        trial__solution_s=0,
        trial__blank=str(blank),
        model__predictor="measures",
        model__start_from=folder / "secret-fit.json",
        snapshots__also_to=str(folder / "secret-usb"),
        intake__questions=[{"id": "vision", "text": "Normal vision?", "answers": ["Yes", "No"]}],
        schedule__policy="target",
        design__groups=["control", "patient"],
    )
    info = PngImagePlugin.PngInfo()
    info.add_text("Author", "secret-photographer")
    Image.open(picture := study.stimuli()[0].pair.original).copy().save(folder / "outside.png", pnginfo=info)
    header, *lines = (study.folder / "pairs.csv").read_text().splitlines()
    lines[0] = lines[0].replace(f"stimuli/{picture.name}", str(folder / "outside.png"))
    lines = [f"{line},{'ab'[at % 2]},secret,C:\\secret\\a.psd,by Secret Zebedee" for at, line in enumerate(lines)]
    (study.folder / "pairs.csv").write_text("\n".join([f"{header},kind,Notes,source,made", *lines]))
    with (study.folder / "study.toml").open("a") as settings:
        settings.write("# secret-comment\n")
    study = reopen(study, design__factors=["kind"])
    station = at("secret-site", name="secret-host", monitor="secret-serial", vsync_detail="secret", software="secret")
    sit(study, "secret-Zebedee", station, age=77.2513579, answers={"vision": "No"})
    rows = [
        f"secret-mail,secret-note,{('control', 'patient')[n % 2]},{20 + n},secret-{n},{at + 1},s0{pair},"
        + ("timeout," if n == pair == 1 else f"hit,{2 + pair + (7 * n + 3 * pair) % 5 + 3 * (n % 2)}")
        for n in range(8)
        for at, pair in enumerate((n + each) % 6 for each in range(6))
    ]
    imported(study, f"email,timing_notes,group,age,{HEADER}" + "\n".join(rows), site="secret-ward", policy="random")
    imported(study, f"{HEADER}secret-pilot,1,s00,hit,3\n", mode="pilot")
    exclude(study, "secret-6", "secret-reason")
    withdraw(study, "secret-7")
    with study.store(write=True) as store:
        session = store.select(SessionRecord)[0]
        store.set_notes(session.id, "secret-note")
        store.log(session.id, "secret-alert")
        store.update(SessionRecord, {"calibration": CALIBRATION}, id=session.id)
        store.update(ParticipantRecord, {"withdrawal_code": "SECRET-CODE"}, uid=session.participant)
    return study


@pytest.fixture(scope="module")
def archived(study, tmp_path_factory):
    return archive(study, tmp_path_factory.mktemp("out") / "shared.zip")


def unpacked(archived, tmp_path):
    shutil.unpack_archive(archived.path, tmp_path / archived.path.stem)
    return Study(tmp_path / archived.path.stem)


def test_no_byte_tells_who_took_part_or_when_or_where(study, archived):
    results = study.results()
    traces = [
        "secret",
        "zebedee",
        "77.2513579",
        "2019-03",
        f"{datetime.now(UTC):%Y-%m-%d}",
        str(study.folder.parents[1]),
    ]
    traces += [*results.participants, *results.sessions, *(trial.id for trial in results.trials)]
    with study.store() as store:
        traces += [store.id, *(mark for (mark,) in store.query("SELECT mark FROM erased"))]
    with zipfile.ZipFile(archived.path) as zipped:
        assert {(each.date_time, each.extra, each.comment) for each in zipped.infolist()} == {
            ((1980, 1, 1, 0, 0, 0), b"", b"")
        }
        files = {name: name.encode() + zipped.read(name) for name in zipped.namelist()}
    assert {"report.html", "results.sqlite", "trials.columns.csv", "effects.R", "versions.json"} <= files.keys()
    for name, content in files.items():
        for _ in range(2):  # the page embeds figures, which embed pictures
            content += b"".join(map(base64.b64decode, re.findall(rb"base64,([\w+/=]+)", content)))
        assert [trace for trace in traces if trace.encode() in content.lower()] == [], name
    assert archived.left_out_columns == ["Notes", "email", "made", "source", "vision"]


def test_unpacked_it_gives_the_same_report_and_runs_new_people(study, archived, tmp_path):
    copy = unpacked(archived, tmp_path)
    shipped = (copy.folder / "report.html").read_bytes()
    theirs, ours = analyse(copy), analyse(study, out=tmp_path / "ours", splits=2)
    assert theirs.report.read_bytes() == shipped
    found = [
        [(each.factor, each.level, each.ratio) for each in one.findings.designed.fit.effects] for one in (ours, theirs)
    ]
    assert (
        found[0] == [(factor, level, pytest.approx(ratio)) for factor, level, ratio in found[1]] and len(found[0]) == 2
    )
    assert theirs.findings.sample.forecasts == pytest.approx(ours.findings.sample.forecasts)
    for name in ("measures.json", "measures-pairs-1.msgpack"):
        assert (copy.folder / "predictor" / name).read_bytes() == (study.folder / "predictor" / name).read_bytes()
    assert max(each.age for each in copy.results().sessions.values()) == 77
    assert copy.fit().trials == study.fit().trials > 0

    assert len(sit(copy, "new", answers={"vision": "Yes"})) == 6
    home = Study(shutil.copytree(study.folder, study.folder.with_name("home")))
    assert import_trials(home, copy.folder / "trials.csv").added == 0
    assert merge(home, copy, accept_differences=True).trials == 6


def test_without_stimuli_no_picture_is_in_it_and_the_effects_stand(study, tmp_path):
    copy = unpacked(archive(study, tmp_path / "bare.zip", stimuli=False, keep=["Vision"]), tmp_path)
    files = [path for path in copy.folder.rglob("*") if path.is_file()]
    assert not [path for path in files if path.suffix in (".png", ".jpg") or b"image/jpeg" in path.read_bytes()]
    assert {row["vision"] for row in read_table(copy.folder / "trials.csv").rows} == {"", "No"}
    assert 'effect("kind", 2' in (copy.folder / "effects.R").read_text()
    with pytest.raises(UserError, match="is missing"):
        copy.stimuli()
    for ours, theirs in zip(read_pairs(study.folder / "pairs.csv"), read_pairs(copy.folder / "pairs.csv"), strict=True):
        theirs.original.parent.mkdir(exist_ok=True)
        list(map(shutil.copyfile, ours.files, theirs.files))
    assert [each.fingerprint for each in Study(copy.folder).stimuli()] == [each.fingerprint for each in study.stimuli()]


def test_a_study_without_trials_and_bad_requests(study, tmp_path):
    assert not unpacked(archive(study, tmp_path / "plan.zip", mode="simulated"), tmp_path).results().trials
    with pytest.raises(UserError, match=r"ends in \.zip"):
        archive(study, tmp_path / "plan.csv")
    with pytest.raises(UserError, match="no such column"):
        archive(study, tmp_path / "plan.zip", keep=["colour"])
