"""The experimenter's web page, the server behind it and a Python client of that server."""
