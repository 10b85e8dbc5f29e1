"""Timings and accuracy, beside peers. `./run bench [NAME...]` runs them and rewrites docs/benchmarks.md."""
