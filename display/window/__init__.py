"""The window process: drawing, flipping and input, with no threads, sockets or disk writes."""
