"""A simulated eye tracker, and a session that records it. Both must run with loopback only."""
