"""One participant at one station: admission, the session machine and its shell."""
