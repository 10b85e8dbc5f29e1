"""Driving a station from a test."""

import time

import psutil

from flickerlab.protocol.messages import Began
from tests.protocol.samples import PICTURES, trial
from tests.waiting import until


def events_until(station, kind, timeout_s=30):
    """All events up to the end of the poll that brings one of this kind, or one that this function accepts."""
    wanted = (lambda event: isinstance(event, kind)) if isinstance(kind, type) else kind
    events, deadline_s = [], time.monotonic() + timeout_s
    while not any(map(wanted, events)):
        assert time.monotonic() < deadline_s, f"no {kind} among {events}"
        events += station.poll(0.2)
    return events


def kept(station):
    """The results that the display held when the link began."""
    station.wait_ready()
    return list(iter(lambda: station.receive(0), None))


def next_of(station, kind):
    return next(event for event in events_until(station, kind) if isinstance(event, kind))


def begin(station, **changes):
    for picture in PICTURES:
        station.load(picture)
    station.send(played := trial(**changes))
    next_of(station, Began)
    return played


def poll_until(station, condition):
    until(lambda: (station.poll(0.02), condition())[1], 60)


def processes(pid):
    """A display's window and agent."""
    window = psutil.Process(pid)
    return {"window": window, "agent": window.children()[0]}


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE or not process.is_running()
    except psutil.NoSuchProcess:
        return True
