"""A station's monitor: calibrating and examining it through its display, and using its profile in a session."""
