"""The agent process: the socket, the journal, and all else that can block."""
