"""An eye tracker in the session: its checks, and the samples of each trial."""
