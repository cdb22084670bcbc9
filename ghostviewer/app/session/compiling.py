"""numba's first compilation: telling the user of it, and sharing it with a second process."""

import atexit
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from threading import Thread

from ghostviewer.app.session.jobs import Job
from ghostviewer.core.model.errors import Cancelled

_FIRST_PICTURE_S = 0.06


@contextmanager
def reporting_compilation(job: Job) -> Iterator[None]:
    if "numba" not in sys.modules:
        time.sleep(_FIRST_PICTURE_S)  # Importing it takes half the GIL from the window, which is drawing the capture.
    from ghostviewer.core.kernels.watching import watching_compilation

    numbers = count(1)

    def report() -> None:
        if (os.cpu_count() or 1) > 1:
            _start_second_compiler()
        with suppress(Cancelled):
            job.progress(f"compiling for this computer, on the first run only (part {next(numbers)})")

    with watching_compilation(report):
        yield


@cache
def _start_second_compiler() -> None:
    """Once. The two meet in numba's cache. If this one fails, the window compiles the rest itself."""
    command = [sys.executable, "-P", "-m", "ghostviewer.app.session.warm_up"]
    with suppress(OSError):
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        atexit.register(process.kill)
        Thread(target=process.wait, daemon=True).start()
