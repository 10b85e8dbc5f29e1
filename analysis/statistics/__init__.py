"""The numbers of the analysis: arrays in, frozen results out. See docs/analysis.md."""
