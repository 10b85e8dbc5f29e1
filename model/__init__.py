"""Arrays in, numbers out: colour space, features, difficulty and gaze."""
