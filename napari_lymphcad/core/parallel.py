"""Spread work over the cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from napari_lymphcad.core.progress import Job, Progress

T = TypeVar("T")
R = TypeVar("R")

_THREAD_NAME = "lymphcad-worker"
_MOST_WORKERS = 6
"""Each holds a tile, so this bounds memory."""


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(cores, int(limit) if limit.isdigit() else _MOST_WORKERS), 1)


def in_worker() -> bool:
    """Whether this thread is one of several at work, so that a library should not start threads of its own."""
    return threading.current_thread().name.startswith(_THREAD_NAME)


def in_order(function: Callable[[T], R], items: Iterable[T], workers: int | None = None) -> Generator[R, None, None]:
    """Like `map` on threads, but only a few results ahead of the consumer. Closing it drops the work not started."""
    workers = workers or default_workers()
    pool = ThreadPoolExecutor(workers, thread_name_prefix=_THREAD_NAME)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def aside(work: Callable[[], object], progress: Callable[[], Progress], stop: Callable[[], object]) -> Job:
    """For work that is one long call: it runs on another thread, and `stop` must make it end early."""
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work)
        try:
            yield progress()
            while wait([working], 0.2).not_done:
                yield progress()
        finally:
            if not working.done():
                stop()
        working.result()
