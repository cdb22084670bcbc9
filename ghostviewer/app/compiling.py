"""Telling the user when a wait is numba's first compilation."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from types import SimpleNamespace
from typing import Any

from ghostviewer.app.jobs import Job
from ghostviewer.core.errors import Cancelled

_FIRST_PICTURE_S = 0.06


@contextmanager
def reporting_compilation(job: Job) -> Iterator[None]:
    if "numba" not in sys.modules:
        time.sleep(_FIRST_PICTURE_S)  # Importing it takes half the GIL from the window, which is drawing the capture.
    from numba.core import event

    numbers = count(1)

    def notify(happened: Any) -> None:
        if happened.is_start and happened.data["dispatcher"].py_func.__module__.startswith("ghostviewer"):
            with suppress(Cancelled):  # An error thrown through the compiler would be taken for its own.
                job.progress(None, f"compiling for this computer, on the first run only (part {next(numbers)})")

    event.Listener.register(SimpleNamespace)
    with event.install_listener("numba:compile", SimpleNamespace(notify=notify)):
        yield
