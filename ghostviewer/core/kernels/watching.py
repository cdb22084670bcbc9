"""Hearing of kernels as they are compiled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from numba.core import event

event.Listener.register(SimpleNamespace)


@contextmanager
def watching_compilation(on_start: Callable[[], object]) -> Iterator[None]:
    """Call `on_start` for each function of this package that is compiled. An error in it is taken for numba's own."""

    def notify(happened: Any) -> None:
        if happened.is_start and happened.data["dispatcher"].py_func.__module__.startswith("ghostviewer"):
            on_start()

    with event.install_listener("numba:compile", SimpleNamespace(notify=notify)):
        yield
