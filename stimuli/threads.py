"""Working on several pairs at once. Decoding, hashing and array arithmetic release the GIL, so threads will do."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from ..progress import Progress

T = TypeVar("T")
R = TypeVar("R")

MAX_THREADS = 4  # each holds a pair's pixels


def in_threads(job: Callable[[T], R], items: Sequence[T], progress: Progress, description: str) -> Iterator[R]:
    """Yield the results in order. An error or an interrupt cancels the jobs that have not begun."""
    if not items:
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1))
    try:
        yield from progress(pool.map(job, items), total=len(items), description=description)
    finally:
        pool.shutdown(cancel_futures=True)
