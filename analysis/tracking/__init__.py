"""The gaze that a study holds: joining a tracker's files to it, its measures, and its way out."""
