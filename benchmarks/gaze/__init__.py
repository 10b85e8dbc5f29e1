"""The yardsticks of the gaze benchmarks."""
