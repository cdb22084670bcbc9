"""Thousands of small matrix products are far slower on several threads than on one."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Also serves as a decorator."""
    with threadpool_limits(1, "blas"):
        yield
