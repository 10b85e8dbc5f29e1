"""The gaze models applied to files: pictures, maps and tables of fixations. `api` gathers the public names."""
