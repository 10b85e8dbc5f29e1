"""Reading eye trackers' files. Each gives a `Recording` for every person's session in it. See docs/eye-trackers.md."""

from .files import read_file, read_recordings

__all__ = ["read_file", "read_recordings"]
