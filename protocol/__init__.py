"""Typed messages, the reliable link and keys."""
