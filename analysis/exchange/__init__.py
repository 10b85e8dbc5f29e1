"""Results in and out: import, export and merge."""
