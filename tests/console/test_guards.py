"""Who gets in, and what is refused."""

import http.client
import json
import stat
import subprocess
import sys
from datetime import timedelta
from urllib.parse import urlsplit

import pytest

from flickerlab.console import access, certificates
from flickerlab.console.access import Access, load_token
from flickerlab.console.client import Client
from flickerlab.console.refusals import NotLoggedIn, TooManyTries
from flickerlab.console.routes import MAX_BODY_BYTES
from flickerlab.errors import UserError
from tests.console.labs import served
from tests.rig.isolation import can_isolate, isolated
from tests.scripted import ScriptedStation

GETS = ["/api/state", "/api/study", "/api/still?pair=s00", "/api/participants", "/api/exposure", "/api/results"]
GETS += ["/api/cells", "/api/contact-sheet", f"/b/{'0' * 32}/api/state"]
FILES = ["/report.html", "/report/pairs.csv", "/reports/pilot-lab/report.html", "/contact-sheet.html"]
POSTS = ["start", "pause", "resume", "skip", "stop", "connect", "notes", "exclude", "withdraw", "report", "export"]


def ask(service, path, body=None, **headers):
    connection = http.client.HTTPConnection(urlsplit(service.console.url).netloc, timeout=30)
    headers = {"Content-Type": "application/json"} | {name.replace("_", "-"): value for name, value in headers.items()}
    content = json.dumps(body) if isinstance(body, dict) else body
    connection.request("GET" if body is None else "POST", path, content, headers)
    response = connection.getresponse()
    response.content = response.read()
    connection.close()
    return response


def log_in(service):
    return ask(service, "/api/login", {"token": service.token}).headers["Set-Cookie"].partition(";")[0]


def test_nothing_of_the_study_is_served_without_a_login(service):
    cookie = log_in(service)
    assert {ask(service, path, Cookie=cookie).status for path in GETS} == {200}
    assert service.token not in cookie
    assert ask(service, "/api/logout", {}, Cookie=cookie).status == 200
    for headers in ({}, {"Cookie": cookie}):
        assert {ask(service, path, **headers).status for path in (*GETS, *FILES)} == {401}
        assert {ask(service, f"/api/{name}", {}, **headers).status for name in POSTS} == {401}
    assert "default-src 'none'" in ask(service, "/").headers["Content-Security-Policy"]
    flags = ask(service, "/api/login", {"token": service.token}).headers["Set-Cookie"].lower()
    assert "httponly" in flags and "samesite=strict" in flags


def test_other_hosts_and_origins_are_refused(study):
    with served(study, names=["Lab.example"]) as service:
        station, cookie, start = (
            service.add("a", ScriptedStation()),
            log_in(service),
            {"station": "a", "participant": "P1"},
        )
        for headers, status in (
            ({"Host": "other.example"}, 421),
            ({"Host": "localhost.other.example"}, 421),
            ({"Origin": "http://other.example"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": "null"}, 403),
            ({"Sec_Fetch_Site": "same-site"}, 403),
            ({"Content_Type": "text/plain"}, 415),
        ):
            assert ask(service, "/api/start", start, Cookie=cookie, **headers).status == status
        assert "trial" not in station.titles and not study.results().sessions
        own = {"Host": "lab.example:99", "Origin": "http://lab.example:99"}
        assert ask(service, "/api/start", start, Cookie=cookie, **own).status == 200


def test_bad_requests_get_a_reason_and_change_nothing(service):
    service.add("a", ScriptedStation())
    cookie, start = log_in(service), {"station": "a", "participant": "P1"}
    for path, body, words in (
        ("/api/start", b"{", "not understood"),
        ("/api/start", b'{"station": "\xff"}', "not understood"),
        ("/api/start", b"[" * 100_000, "not understood"),
        ("/api/start", start | {"participant": "\ud800"}, "not understood"),
        ("/api/start", start | {"agee": 3}, "agee"),
        ("/api/start", start | {"age": 300}, "age of 300"),
        ("/api/start", start | {"participant": " "}, "printable"),
        ("/api/start", start | {"answers": {"shoe": "9"}}, "no question"),
        ("/api/start", start | {"station": "z"}, "no station"),
        ("/api/connect", {"station": "z"}, "not paired"),
        ("/api/notes", {"session": "z", "notes": ""}, "no such session"),
        ("/api/withdraw", {"participant": "z"}, "no participant"),
        ("/api/still?pair=../study.toml", None, "no pair"),
        ("/api/state?wait_s=nan", None, "not understood"),
    ):
        response = ask(service, path, body, Cookie=cookie)
        assert response.status == 400 and words in json.loads(response.content)["error"], body
    assert ask(service, "/api/login", b"", Content_Length=str(MAX_BODY_BYTES + 1)).status == 413
    assert {
        ask(service, path, Cookie=cookie).status for path in ("/report/..%2Fstudy.toml", "/static/../service.py")
    } == {404}
    assert service.client.station("a").state == "idle" and not service.lab.study.results().sessions


def test_wrong_tokens_are_slowed_and_links_and_logins_run_out():
    now_s = 0.0
    door = Access("t" * 32, lambda: now_s)
    login, used, late = door.log_in("t" * 32, "a"), door.ticket(), door.ticket()
    assert door.admits(door.log_in(used, "a"))
    for _ in range(access.MAX_FAILURES):
        with pytest.raises(NotLoggedIn):
            door.log_in(used, "a")
    with pytest.raises(TooManyTries):
        door.log_in("t" * 32, "a")
    assert door.admits(login) and door.log_in("t" * 32, "b")
    now_s = access.TICKET_S
    with pytest.raises(NotLoggedIn):
        door.log_in(late, "a")
    assert door.log_in("t" * 32, "a")
    now_s = access.IDLE_S
    assert not door.admits(login)


def test_the_token_is_kept_for_its_owner_alone(tmp_path):
    path = tmp_path / "token"
    assert load_token(path) == load_token(path) and stat.S_IMODE(path.stat().st_mode) == 0o600
    path.write_text("\n")
    with pytest.raises(UserError, match="under 20"):
        load_token(path)
    path.chmod(0o644)
    with pytest.raises(UserError, match="Other users"):
        load_token(path)


def test_the_client_sends_the_token_to_the_pinned_certificate_alone(study, tmp_path):
    own = certificates.self_signed(tmp_path / "own.pem", ["lab.example"])
    with served(study, certificate=tmp_path / "own.pem") as service:
        url = service.console.url
        assert url.startswith("https://") and service.console.fingerprint == own.fingerprint
        for address, pin, words in (
            (url, "00" * 32, "another certificate"),
            (url, "", "another certificate"),
            (url, None, "No authority"),
            (url.replace("https", "http"), own.fingerprint, "unprotected"),
        ):
            with pytest.raises(UserError, match=words):
                Client(address, service.token, fingerprint=pin)
        with pytest.raises(NotLoggedIn):
            Client(url, "wrong", fingerprint=own.fingerprint)


def test_a_certificate_is_kept_until_it_expires(tmp_path, monkeypatch):
    path = tmp_path / "tls.pem"
    with monkeypatch.context() as patched:
        patched.setattr(certificates, "LIFETIME", timedelta(hours=1))
        expired = certificates.self_signed(path, ["localhost"])
    fresh = certificates.self_signed(path, ["localhost"])
    assert expired.fingerprint != fresh.fingerprint == certificates.self_signed(path, ["other"]).fingerprint
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with pytest.raises(UserError, match="PEM certificate"):
        certificates.given(tmp_path / "missing.pem")


WIDE_OPEN = """
import sys
from flickerlab.console.client import Client
from flickerlab.console.server import serving
from flickerlab.controller.lab import Lab
from flickerlab.controller.study import Study

with serving(Lab(Study(sys.argv[1]), []), host="0.0.0.0") as console:
    Client("https://127.0.0.2:8750", console.token_file.read_text(), fingerprint=console.fingerprint).state()
    print(console.url)
"""


@pytest.mark.skipif(not can_isolate(), reason="no network namespace to listen in")
def test_beyond_loopback_there_is_always_tls(study):
    done = subprocess.run(
        isolated([sys.executable, "-P", "-c", WIDE_OPEN, study.folder]), capture_output=True, text=True
    )
    assert done.stdout.startswith("https://"), done.stderr
