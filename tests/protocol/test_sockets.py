"""Real sockets on loopback: who gets through."""

import json
import select
import socket
import stat
import threading
import time
from contextlib import ExitStack, closing

import pytest
import zmq

from flickerlab.errors import UserError
from flickerlab.protocol.keyring import Keyring, Peer
from flickerlab.protocol.keys import KeyPair
from flickerlab.protocol.sockets import MAX_CONNECTIONS, Dialler, Listener
from flickerlab.protocol.wire import MAX_FRAME_BYTES
from tests.waiting import until

SERVER, PAIRED, STRANGER = (KeyPair.generate() for _ in range(3))


@pytest.fixture
def listener():
    with closing(Listener("tcp://127.0.0.1:0", SERVER, {PAIRED.public})) as listener:
        yield listener


def dial(listener, keys, server_key=SERVER.public):
    return closing(Dialler(listener.address, server_key=server_key, keys=keys, now=0))


def gets_through(listener, wait_s=0.25, *, authenticate=True):
    """Looks at the socket itself, below the listener's second check of each frame's key."""
    deadline_s = time.monotonic() + wait_s
    while time.monotonic() < deadline_s:
        listener.accept()
        if authenticate:
            listener.authenticate()
        if listener.socket.poll(5):
            return True
    return False


def test_a_paired_key_gets_through_until_it_is_revoked(listener):
    with dial(listener, PAIRED) as dialler:
        dialler.send(b"hello")
        assert gets_through(listener, 10)
        assert [(arrival.key, arrival.frame) for arrival in listener.receive()] == [(PAIRED.public, b"hello")]
        listener.allowed = set()
        dialler.send(b"again")
        assert gets_through(listener, 10)
        assert list(listener.receive()) == [None]


def test_a_stranger_is_turned_away_and_knows_it(listener):
    with dial(listener, STRANGER) as dialler:
        dialler.send(b"hello")
        deadline_s = time.monotonic() + 10
        while not dialler.turned_away():
            assert not gets_through(listener, 0.05) and time.monotonic() < deadline_s


def test_a_controller_does_not_talk_to_an_impostor(listener):
    with dial(listener, PAIRED, server_key=STRANGER.public) as dialler:
        dialler.send(b"hello")
        assert not gets_through(listener)


@pytest.mark.parametrize("authenticator", ["stuck", "closed", "on another context"])
def test_nobody_gets_through_without_a_working_authenticator(listener, authenticator):
    with zmq.Context() as context, context.socket(zmq.REP) as elsewhere:
        if authenticator != "stuck":
            listener.authenticator.unbind("inproc://zeromq.zap.01")
            listener.authenticator.close()
        if authenticator == "on another context":
            elsewhere.bind("inproc://zeromq.zap.01")
        with dial(listener, STRANGER) as dialler:
            dialler.send(b"hello")
            assert not gets_through(listener, authenticate=False)


def test_the_domain_is_named_since_an_empty_one_bypasses_the_authenticator(listener):
    with dial(listener, STRANGER):
        assert select.select([listener.door], [], [], 10)[0]
        listener.accept()
        assert listener.authenticator.poll(10_000)
        assert listener.authenticator.recv_multipart()[2] == b"flickerlab"


@pytest.mark.parametrize("mechanism", ["NULL", "PLAIN"])
def test_there_is_no_way_in_without_curve(listener, mechanism):
    with zmq.Context() as context, context.socket(zmq.DEALER) as peer:
        peer.linger = 0
        if mechanism == "PLAIN":
            peer.plain_username = peer.plain_password = PAIRED.public.encode()
        peer.connect(listener.address)
        peer.send(b"hello")
        assert not gets_through(listener)


def test_a_controller_recovers_from_an_oversize_frame(listener, caplog):
    with dial(listener, PAIRED) as dialler:
        replies, heard = iter([bytes(MAX_FRAME_BYTES + 1)]), []
        for now in range(200):
            dialler.send(b"hello")
            gets_through(listener, 0.05)
            for arrival in listener.receive():
                listener.send(arrival.route, next(replies, b"welcome"))
            if heard := list(dialler.receive(now / 4)):
                break
        assert set(heard) == {b"welcome"}
    assert f"{listener.address} was dropped: it sent a frame of 524,3" in caplog.text


def test_idle_connections_are_limited_and_do_not_displace_one_in_use(listener):
    with dial(listener, PAIRED) as dialler, ExitStack() as stack:

        def route():
            dialler.send(b"hello")
            assert gets_through(listener, 10)
            return next(listener.receive()).route

        first, idle = route(), []
        for _ in range(MAX_CONNECTIONS + 4):
            idle.append(stack.enter_context(socket.create_connection(listener.door.getsockname(), timeout=10)))
            listener.accept()
        for dropped in idle[:5]:
            while dropped.recv(100):  # the start of a greeting
                pass
        assert route() == first


def test_last_words_arrive_however_late_they_are_read_and_nothing_is_left_behind(listener):
    before = set(threading.enumerate())
    with dial(listener, PAIRED) as dialler:
        dialler.send(b"hello")
        assert gets_through(listener, 10)
        dialler.send(b"goodbye")
        dialler.close(linger_ms=10_000)
    heard = []

    def all_gone():
        heard.extend(arrival.frame for arrival in listener.receive())
        return not any(thread.name == "relay" for thread in set(threading.enumerate()) - before)

    until(all_gone)
    assert heard == [b"hello", b"goodbye"]


@pytest.mark.parametrize("address", ["lab-3", "tcp://lab-3", "tcp://lab-3:99999", "tcp://a..b:1", "tcp://[::1:1"])
def test_an_address_that_is_none_is_refused(address):
    with pytest.raises(OSError, match="Invalid argument"):
        Dialler(address, server_key=SERVER.public, keys=PAIRED, now=0)


def test_sending_to_nobody_never_blocks(listener):
    with dial(listener, STRANGER) as dialler:
        for _ in range(5000):
            dialler.send(b"beat")
        assert list(dialler.receive(0)) == []


def test_keys_are_kept_private_and_stay_the_same(tmp_path):
    keyring = Keyring(tmp_path / "keys", "station")
    keyring.add(Peer(name="laptop", key=PAIRED.public, paired_at=""))
    assert keyring.own() == keyring.own()
    assert keyring.own().secret not in repr(keyring.own())
    assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "keys").iterdir()} == {0o600}
    with pytest.raises(UserError, match="already paired as laptop"):
        keyring.add(Peer(name="laptop", key=STRANGER.public, paired_at=""))
    (tmp_path / "keys" / "station.key").chmod(0o644)
    with pytest.raises(UserError, match="chmod 600"):
        keyring.own()


@pytest.mark.parametrize(("text", "words"), [("", "damaged"), ('{"format": 2, "keys": 0}', "newer")])
def test_an_unreadable_key_is_never_taken_as_no_key(tmp_path, text, words):
    (tmp_path / "station.key").touch(0o600)
    (tmp_path / "station.key").write_text(text)
    with pytest.raises(UserError, match=words):
        Keyring(tmp_path, "station").own()


def test_a_stored_peer_is_not_held_to_the_rules_for_new_ones(tmp_path):
    peer = {"name": "n" * 101, "key": PAIRED.public, "role": "observer"}
    (tmp_path / "controllers.json").write_text(json.dumps({"format": 1, "content": [peer], "written_by": "0.2"}))
    keyring = Keyring(tmp_path, "station")
    keyring.add(Peer(name="laptop", key=STRANGER.public))
    assert [each.key for each in keyring.peers()] == [PAIRED.public, STRANGER.public]
