"""Seeded cartoon scenes, drawn as SVG."""
