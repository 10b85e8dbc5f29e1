"""Working on several items at once.

Decoding, hashing and array arithmetic release the GIL, so threads mostly do. Joblib's are not used: they run ahead of
a slow reader without bound, and go on running after an error. It serves for processes alone.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir
from pathlib import Path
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

    import scipy  # noqa: F401 - two jobs that both import it first can find it half made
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


def in_processes(job: Callable[..., R], arguments: Sequence[tuple[object, ...]], most: int) -> Iterator[R]:
    """Yield the results in order, for work that holds the GIL. With `most` 1 it is done in this process."""
    from joblib import Parallel, cpu_count, delayed

    calls = (delayed(_in_folder)(Path.cwd(), job, *each) for each in arguments)
    yield from Parallel(min(cpu_count(), most), return_as="generator", max_nbytes=None)(calls)


def _in_folder(folder: Path, job: Callable[..., R], *arguments: object) -> R:
    """Workers outlive a call, and would otherwise keep the working folder of the first."""
    with chdir(folder):
        return job(*arguments)
