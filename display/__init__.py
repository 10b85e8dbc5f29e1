"""The window, frame timing, input and the participant's screens."""
