"""What a paired peer gone wrong can make the other end hold. Both ends are the test's own, on loopback."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
import zmq

from flickerlab.controller.stations import connect_station, controller_keyring, known_stations
from flickerlab.controller.stations.connection import PairedConnection
from flickerlab.controller.stations.station import Station
from flickerlab.protocol import wire
from flickerlab.protocol.handshake import DisplayEnd
from flickerlab.protocol.keys import KeyPair
from flickerlab.protocol.messages import TrialResult
from flickerlab.protocol.sockets import Listener
from tests.controller.stations.driving import begin, next_of, poll_until, processes
from tests.controller.stations.paired_display import configure_paired, display
from tests.protocol.samples import new_id
from tests.rig.screen import rig
from tests.waiting import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of resident memory from /proc")

ALLOWED_MB = 25

CONTROLLER = """
import sys
from flickerlab.controller.stations.station import Station
from flickerlab.protocol.keys import KeyPair
address, server, public, secret = sys.stdin.readline().split()
Station.connect(address, server_key=server, keys=KeyPair(public=public, secret=secret), store_id="s", timeout_s=600)
"""


def peak_mb(pid):
    with Path(f"/proc/{pid}/status").open() as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1000


@contextmanager
def bare_socket(kind, keys):
    """With a monitor that says when its connection has ended."""
    with zmq.Context() as context, context.socket(kind) as socket:
        socket.linger = 0
        socket.curve_publickey, socket.curve_secretkey = keys.public.encode(), keys.secret.encode()
        with socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
            try:
                yield socket, monitor
            finally:
                socket.disable_monitor()


def send_frames(socket, size_bytes, count):
    frame = zmq.Frame(bytes(size_bytes), copy=False)
    for _ in range(count):
        socket.send(frame, zmq.SNDMORE, copy=False)
    socket.send(b"")


@pytest.mark.parametrize(("size_bytes", "count"), [(400_000, 1000), (1, 500_000)])
def test_a_message_of_many_frames_costs_a_display_neither_memory_nor_its_trial(size_bytes, count):
    configure_paired()
    homes = {name: value for name, value in os.environ.items() if name.startswith("XDG_")}
    with (
        rig(60, 320, 240) as screen,
        display(screen.env | homes) as process,
        connect_station("bench", store_id="store", timeout_s=30) as station,
        bare_socket(zmq.DEALER, controller_keyring().own()) as (peer, hung_up),
        ThreadPoolExecutor() as pool,
    ):
        played = begin(station, timeout_s=600)
        agent, (known,) = processes(process.pid)["agent"].pid, known_stations()
        before_mb = peak_mb(agent)
        peer.curve_serverkey = known.key.encode()
        peer.connect(known.address)
        poll_until(station, pool.submit(send_frames, peer, size_bytes, count).done)
        poll_until(station, lambda: hung_up.poll(0) or peer.poll(0))
        print(f"display: {before_mb:.0f} MB, then at most {peak_mb(agent):.0f} MB")
        assert peak_mb(agent) - before_mb < ALLOWED_MB
        screen.click(160, 120)
        result = next_of(station, TrialResult)
        process.terminate()
        assert "was dropped: it sent a message of many frames" in process.stderr.read()
    assert (result.trial_id, result.ending) == (played.id, "click")


def test_a_message_of_many_frames_costs_a_controller_no_memory():
    server, client = KeyPair.generate(), KeyPair.generate()
    with (
        bare_socket(zmq.ROUTER, server) as (peer, hung_up),
        subprocess.Popen([sys.executable, "-c", CONTROLLER], stdin=-1, stderr=-1, text=True) as process,
    ):
        try:
            peer.curve_server = True
            port = peer.bind_to_random_port("tcp://127.0.0.1")
            print(
                f"tcp://127.0.0.1:{port}", server.public, client.public, client.secret, file=process.stdin, flush=True
            )
            assert peer.poll(30_000)
            before_mb = peak_mb(process.pid)
            peer.send(peer.recv_multipart()[0], zmq.SNDMORE)
            send_frames(peer, 400_000, 1000)
            assert hung_up.poll(30_000)
            print(f"controller: {before_mb:.0f} MB, then at most {peak_mb(process.pid):.0f} MB")
            assert peak_mb(process.pid) - before_mb < ALLOWED_MB
        finally:
            process.kill()
        assert "was dropped: it sent a message of many frames" in process.stderr.read()


def test_a_controller_does_not_collect_an_endless_greeting(monkeypatch, caplog):
    monkeypatch.setattr(wire, "MAX_WAITING_BYTES", 100_000)
    server, client, end = KeyPair.generate(), KeyPair.generate(), DisplayEnd()
    result = wire.encode(TrialResult(trial_id=new_id(), ending="unshown"))
    with closing(Listener("tcp://127.0.0.1:0", server, {client.public})) as listener, ExitStack() as stack:
        link = {"server_key": server.public, "keys": client, "store_id": "s", "timeout_s": 60, "name": ""}
        stack.enter_context(Station(connection := PairedConnection(listener.address, **link)))

        def begun_again():
            listener.authenticate()
            for arrival in listener.receive():
                outcome = end.receive(wire.decode_packet(arrival.frame), arrival.key, time.monotonic())
                if isinstance(outcome, wire.Welcome):
                    listener.send(arrival.route, wire.encode_packet(outcome))
                for _ in range(10):
                    end.lease.link.send(result)
                for packet in end.outgoing(time.monotonic(), well=True):
                    listener.send(arrival.route, wire.encode_packet(packet))
            assert len(connection._greeting) <= 100
            return end.lease and end.lease.hello.attempt > 1

        until(begun_again)
    assert "sends without end" in caplog.text
