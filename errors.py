"""The error that users can put right themselves."""


class UserError(Exception):
    """A mistake in a file, setting or command. Its text names the cause and the remedy; commands exit 2 with it."""
