"""Results in and out: import, export, merge and archive."""
