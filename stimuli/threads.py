"""Working on several pairs at once. Decoding, hashing and array arithmetic release the GIL, so threads will do."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from ..progress import Progress

T = TypeVar("T")
R = TypeVar("R")

MAX_THREADS = 4  # each holds a pair's pixels
_QUEUED = 32  # queueing every job at once would cost memory for each


def in_threads(job: Callable[[T], R], items: Sequence[T], progress: Progress, description: str) -> Iterator[R]:
    """Yield the results in order. An error or an interrupt cancels the jobs that have not begun."""
    if not items:
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    from threadpoolctl import threadpool_limits

    pool = ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1))

    def results() -> Iterator[R]:
        waiting: deque[Future[R]] = deque()
        for item in items:
            waiting.append(pool.submit(job, item))
            if len(waiting) > _QUEUED:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)

    try:
        # BLAS's own threads spin between the small products, on the cores that these threads need.
        with threadpool_limits(1, "blas"):
            yield from progress(results(), total=len(items), description=description)
    finally:
        pool.shutdown(cancel_futures=True)
