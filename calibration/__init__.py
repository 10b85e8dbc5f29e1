"""Measuring, fitting and verifying a monitor. It is handed a way to show a patch, and knows nothing of stations."""
