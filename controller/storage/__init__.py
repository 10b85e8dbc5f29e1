"""results.sqlite: its records, its formats, and erasing from it."""
