"""Choosing the next pair."""
