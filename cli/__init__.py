"""Argument parsing and printing. Commands import what they use only when they run."""
