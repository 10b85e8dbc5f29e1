"""Two ends over a network that loses, doubles and reorders."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from flickerlab.protocol import wire
from flickerlab.protocol.handshake import OTHER_STORE_WAIT_S, SAME_STORE_WAIT_S, ControllerEnd, DisplayEnd
from flickerlab.protocol.link import BEAT_S, LOST_AFTER_S, WINDOW_SEGMENTS, Link
from flickerlab.protocol.wire import SEGMENT_BYTES, PeerError, Refused, Welcome
from tests.protocol.samples import new_id


class Network:
    def __init__(self, seed=0, loss=0.0, doubling=0.0, delay_s=(0.0, 0.0)):
        self.random, self.loss, self.doubling, self.delay_s = random.Random(seed), loss, doubling, delay_s
        self.now = 0.0
        self.display = DisplayEnd()
        self.controller = ControllerEnd(store_id="store", name="laptop", now=0.0)
        self.at_display, self.at_controller, self.flying, self.carried = [], [], [], []

    def post(self, to, packet):
        self.carried.append(packet)
        for _ in range(1 + (self.random.random() < self.doubling)):
            if self.random.random() >= self.loss:
                self.flying.append((self.now + self.random.uniform(*self.delay_s), to, wire.encode_packet(packet)))

    def run(self, duration_s):
        for _ in range(round(duration_s / 0.05)):
            self.now += 0.05
            for packet in self.controller.outgoing(self.now):
                self.post("display", packet)
            for packet in self.display.outgoing(self.now, well=True):
                self.post("controller", packet)
            due = sorted((flight for flight in self.flying if flight[0] <= self.now), key=lambda flight: flight[0])
            self.flying = [flight for flight in self.flying if flight[0] > self.now]
            for _, to, frame in due:
                self.deliver(to, wire.decode_packet(frame))

    def deliver(self, to, packet):
        if to == "controller":
            if (message := self.controller.receive(packet, self.now)) is not None:
                self.at_controller.append(message)
        elif isinstance(outcome := self.display.receive(packet, "key", self.now), bytes):
            self.at_display.append(outcome)
        elif outcome:
            self.post("controller", outcome)

    def until(self, condition):
        while not condition():
            self.run(0.05)
            assert self.now < 600


sizes = st.lists(st.sampled_from([0, 1, 100, SEGMENT_BYTES, SEGMENT_BYTES + 1, 3 * SEGMENT_BYTES]), max_size=8)
rough = st.builds(
    Network,
    seed=st.integers(),
    loss=st.floats(0, 0.5),
    doubling=st.floats(0, 0.5),
    delay_s=st.tuples(st.just(0.0), st.floats(0, 1)),
)


@given(rough, sizes, sizes)
def test_messages_arrive_once_and_in_order_both_ways(network, down_sizes, up_sizes):
    down, up = ([network.random.randbytes(size) for size in group] for group in (down_sizes, up_sizes))
    for message in down:
        network.controller.link.send(message)
        network.run(0.1)
    network.until(lambda: network.display.lease)
    for message in up:
        network.display.lease.link.send(message)
    network.until(lambda: not network.controller.link.backlog and not network.display.lease.link.backlog)
    network.run(2)
    assert (network.at_display, network.at_controller) == (down, up)
    assert network.controller.attempt == 1


@given(rough, st.lists(st.sampled_from(["send", "send", "wait", "restart"]), max_size=30))
def test_no_command_reaches_two_lives_or_follows_a_lost_one(network, steps):
    lives, sent = [network.at_display], {}
    for step in steps:
        if step == "send":
            numbers = sent.setdefault(network.controller.attempt, [])
            numbers.append(bytes([network.controller.attempt, len(numbers)]))
            network.controller.link.send(numbers[-1])
        elif step == "restart":
            network.display, network.at_display = DisplayEnd(), []
            lives.append(network.at_display)
        network.run(0.3)
    network.run(5)
    for attempt, commands in sent.items():
        heard = [got for life in lives if (got := [command for command in life if command[0] == attempt])]
        assert len(heard) <= 1
        assert all(got == commands[: len(got)] for got in heard)


def test_a_slow_network_gets_no_copies_and_a_bounded_amount_at_once():
    network = Network(delay_s=(1.5, 1.5))
    network.until(lambda: network.controller.link_id)
    network.controller.link.send(bytes(80 * SEGMENT_BYTES))
    network.run(1)
    assert sum(isinstance(packet, wire.Segment) for packet in network.carried) == WINDOW_SEGMENTS
    network.until(lambda: not network.controller.link.backlog)
    assert sum(isinstance(packet, wire.Segment) for packet in network.carried) == 80


def test_a_cut_is_noticed_and_loses_nothing():
    network = Network()
    network.run(1)
    network.loss = 1
    network.controller.link.send(b"during the cut")
    network.run(LOST_AFTER_S + BEAT_S)
    assert network.controller.link.silent(network.now) and network.display.lease.link.silent(network.now)
    network.run(60)
    network.loss = 0
    network.run(3 * BEAT_S)
    assert network.at_display == [b"during the cut"]
    assert not network.controller.link.silent(network.now)


def test_a_cut_in_one_direction_is_noticed_at_both_ends():
    network = Network()
    network.run(1)
    link, post = network.controller.link, network.post
    network.post = lambda to, packet: to == "controller" and post(to, packet)
    network.run(LOST_AFTER_S + 3 * BEAT_S)
    assert network.display.lease.link.silent(network.now)
    assert link.unheard(network.now) and not link.silent(network.now)
    network.post = post
    network.run(3 * BEAT_S)
    assert not link.unheard(network.now)


def test_a_replayed_beat_is_no_sign_of_life():
    one, other = (Link(now=0, max_message_bytes=10) for _ in range(2))
    (beat,) = one.outgoing(new_id(), 0)
    other.receive(beat, 0)
    other.receive(beat, 10)
    assert other.silent(10)


@pytest.mark.parametrize(("store", "wait_s"), [("store", SAME_STORE_WAIT_S), ("another", OTHER_STORE_WAIT_S)])
def test_a_second_controller_waits_for_the_first_to_fall_silent_and_the_first_is_then_refused(store, wait_s):
    network = Network()
    network.run(1)
    (hello,) = ControllerEnd(store_id=store, name="second", now=0).outgoing(0)
    refusal = network.display.receive(hello, "key", network.now + wait_s - 2 * BEAT_S)
    assert refusal.reason == "busy" and "laptop" in refusal.text
    assert isinstance(network.display.receive(hello, "key", network.now + wait_s), Welcome)
    network.controller.link.send(b"too late")
    network.run(0.5)
    assert network.at_display == []
    assert network.controller.attempt == 2 and network.controller.refusal.reason == "busy"


def test_a_link_belongs_to_one_key():
    network = Network()
    network.run(1)
    refusal = network.display.receive(wire.Leave(link=network.controller.link_id), "another key", network.now)
    assert isinstance(refusal, Refused) and network.display.lease


def test_a_peer_that_breaks_the_rules_is_refused():
    sender = Link(now=0, max_message_bytes=0)
    sender.send(bytes(SEGMENT_BYTES + 1))
    first, second = sender.outgoing(new_id(), 0)
    for packets, words in [
        ([first, second], f"at most {SEGMENT_BYTES:,} bytes"),
        ([replace(first, received=1)], "never sent"),
        ([replace(first, data=b"")], "may be short"),
    ]:
        receiver = Link(now=0, max_message_bytes=SEGMENT_BYTES)
        with pytest.raises(PeerError, match=words):
            for packet in packets:
                receiver.receive(packet, 0)
