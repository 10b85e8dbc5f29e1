"""Dry runs of the scheduler on simulated participants. See docs/scheduling.md."""

from .running import SimulatedStudy, SimulatedTrial, simulate_design, simulate_study
from .world import Observers, Person, World, planted_world

__all__ = [
    "Observers",
    "Person",
    "SimulatedStudy",
    "SimulatedTrial",
    "World",
    "planted_world",
    "simulate_design",
    "simulate_study",
]
