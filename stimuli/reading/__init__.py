"""Bringing in a lab's pairs: pairing, measuring and checking them."""
