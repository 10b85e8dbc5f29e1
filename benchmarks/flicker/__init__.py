"""The parts of the flicker benchmark."""
