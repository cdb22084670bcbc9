"""Running kernels on every core. numba's own `parallel` can abort when two threads call it."""

import math
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from itertools import pairwise
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Output = TypeVar("Output")

THREADS = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)
_SHARED_JOB, _LONG_JOB = 256, 8192
"""Pixels or entries from which a job is worth a second thread, and worth more than one block for each."""


@cache
def _pool_of(process_id: int) -> ThreadPoolExecutor:
    """A thread for each core but the caller's. A forked process inherits none, so each has a pool of its own."""
    return ThreadPoolExecutor(max(THREADS - 1, 1), "ghostviewer-kernel")


@lru_cache(maxsize=1)
def _blas_libraries(imported_modules: int) -> ThreadpoolController:
    """The search takes milliseconds, so it is repeated only when an import may have loaded another."""
    return ThreadpoolController()


_blas_lock, _blas_users, _blas_limit = Lock(), 0, ExitStack()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Small matrix products gain nothing from more threads, which then spin against the kernels. Also a decorator.

    The limit is the whole process's, so the last thread to leave lifts it.
    """
    global _blas_users
    with _blas_lock:
        if not _blas_users:
            _blas_limit.enter_context(_blas_libraries(len(sys.modules)).limit(limits=1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.close()


def meanwhile(function: Callable[[], Output]) -> Callable[[], Output]:
    """Start a function on another core. Call the result once, to wait for it, or to run it if no core was free.

    That gains only while one side or the other is in a kernel.
    """
    started = _pool_of(os.getpid()).submit(function)
    return lambda: function() if started.cancel() else started.result()


def in_parallel(
    function: Callable[..., None], count: int, *arguments: Any, even: bool = False, work: int | None = None
) -> None:
    """Call function(start, stop, *arguments) on blocks that cover range(count).

    The blocks shrink, so that all cores finish together. Each costs a call, so a short job, or an `even` one, is cut
    only once for each core. `work` is the job's size in pixels or entries, where `count` is not.
    """
    work, edges = count if work is None else work, [0]
    while edges[-1] < count:
        size = max((count - edges[-1]) / (2 * THREADS), count / (24 * THREADS))
        if even or work < _LONG_JOB:
            size = count / THREADS if work >= _SHARED_JOB else count
        edges.append(min(edges[-1] + math.ceil(size), count))
    blocks, spans = len(edges) - 1, iter(list(pairwise(edges)))

    def take_blocks() -> None:
        for start, stop in spans:
            function(start, stop, *arguments)

    others = [meanwhile(take_blocks) for _ in range(min(THREADS, blocks) - 1)]
    take_blocks()
    for finish in others:
        finish()
