"""Runs one program on the rig and judges it from outside, by the photodiode and by when the clicks were sent."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import pairwise

import psutil

from tests.rig.screen import rig

from .plan import GREY, HEIGHT, WIDTH, Job

MB = 1e6


@dataclass
class Watched:
    job: Job
    onset_s: float
    click_s: float
    resident_mb: float
    exact: list[bool]  # for each whole phase before the click
    click_error_ms: float
    response_error_ms: float
    cpu_s: float
    opening_s: float  # of the blank before its first picture


@dataclass
class Run:
    first_frame_s: float
    trials: list[Watched]

    def of(self, kind):
        return [trial for trial in self.trials if trial.job.kind == kind]

    def added_ms(self, kind):
        """From each click to the next first picture, less the solution and the blank that were asked for."""
        return [
            1000 * (after.onset_s - before.click_s - before.job.solution_s) - after.job.blank_ms
            for before, after in pairwise(self.of(kind))
        ]

    def opening_excess(self, hz):
        """The refreshes by which each opening blank was longer than asked."""
        return [round(trial.opening_s * hz) - round(trial.job.blank_ms * hz / 1000) for trial in self.trials[1:]]


def watch(start, hz, jobs, folder):
    with (
        rig(hz) as screen,
        screen.photodiode(screen.width // 2 - WIDTH // 3, (screen.height - HEIGHT) // 2 + 3) as diode,
        closing(start(screen, folder)) as program,
        ThreadPoolExecutor(1) as hand,
    ):

        def respond(job):
            onset_s = diode.wait_for(job.colour(second=False))
            resident_mb, click_s = _resident_mb(program, processes), math.nan
            if job.click_after_s:
                time.sleep(max(0, onset_s + job.click_after_s - time.monotonic()))
                click_s = screen.click(screen.width // 2, screen.height // 2)
            return onset_s, click_s, resident_mb

        program.wait_ready()
        program.instruct()
        trials = []
        for job in jobs:
            if not trials or job.kind != trials[-1].job.kind:  # looking for them takes milliseconds
                processes = program.processes()
            cpu_s = -program.cpu_s() if job.kind == "paper" else 0.0
            response = hand.submit(respond, job)
            said_onset_s, said_click_s = program.play(job)
            onset_s, click_s, resident_mb = response.result()
            cpu_s += program.cpu_s() if job.kind == "paper" else 0.0
            changes = [change for change in diode.changes if onset_s <= change.time_s < click_s]
            click_error_s = said_click_s - click_s
            response_error_s = click_error_s - (said_onset_s - onset_s)
            errors_ms = 1000 * click_error_s, 1000 * response_error_s
            before = max((change for change in diode.changes if change.time_s < onset_s), default=None)
            opening_s = onset_s - before.time_s if before and before.colour == (GREY,) * 3 else 0.0
            trials.append(
                Watched(
                    job, onset_s, click_s, resident_mb, exact_phases(job, changes, hz), *errors_ms, cpu_s, opening_s
                )
            )
        return Run(diode.changes[0].time_s - program.launched_s, trials)


def exact_phases(job, changes, hz):
    """Whether each phase lasted its number of refreshes and gave way to the right one."""
    first, second, blank = job.colour(second=False), job.colour(second=True), (GREY,) * 3
    exact, picture = [], first
    for (began_s, colour), (ended_s, following) in pairwise(changes):
        if colour == blank:
            planned_ms, expected = job.blank_ms, second if picture == first else first
        else:
            planned_ms, expected, picture = job.image_ms, blank, colour
        exact.append(following == expected and round((ended_s - began_s) * hz) == round(planned_ms * hz / 1000))
    return exact


def _resident_mb(program, processes):
    total = program.file_bytes()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / MB
