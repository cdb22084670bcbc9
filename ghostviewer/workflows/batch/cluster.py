"""The frames of a batch on a Dask cluster. Workers read the inputs at the same paths; this machine writes."""

import secrets
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import islice
from typing import Any

from ghostviewer.core.model.errors import InputError
from ghostviewer.io.errors import cause_of, importing
from ghostviewer.workflows.batch.frame import Outcome, Task, run_on_worker

_CONNECT_TIMEOUT_S = 10
_POLL_S = 0.5


def outcomes_from_cluster(
    address: str, tasks: Sequence[Task], on_wait: Callable[[str], object]
) -> Generator[tuple[Task, Outcome], None, None]:
    """As they finish. The scheduler gives a lost worker's frames to the others."""
    with importing("--scheduler", "cluster"):
        import distributed
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there ({cause_of(error)})") from None
    waiting = iter(tasks)
    running: dict[Any, Task] = {}
    with client:
        try:
            while True:
                # Only a few frames are under way at once, so that finished ones never pile up in memory.
                threads = sum(client.nthreads().values())
                for task in islice(waiting, max(2 * threads + 1 - len(running), 0)):
                    running[client.submit(run_on_worker, task, key=f"ghostviewer-{secrets.token_hex(8)}")] = task
                if not running:
                    return
                on_wait("" if threads else "waiting for a worker")
                with suppress(TimeoutError):
                    distributed.wait(list(running), _POLL_S, return_when="FIRST_COMPLETED")
                for future in [future for future in running if future.done()]:
                    if outcome := _outcome(future, running[future]):
                        yield running.pop(future), outcome
        except (OSError, CancelledError) as error:
            message = f"{address}: the cluster was lost ({cause_of(error)}); run the same command again to resume"
            raise InputError(message) from None


def _outcome(future: Any, task: Task) -> Outcome | None:
    """None if the worker that held it has just been lost, so that it is being computed anew."""
    import distributed

    try:
        outcome: Outcome = future.result(timeout=10 * _POLL_S)
    except TimeoutError:
        return None
    except distributed.KilledWorker:
        return Outcome(None, {"error": f"{task.label}: every worker that took it died"})
    except ImportError as error:
        raise InputError(f"a worker lacks {error.name}; install the same ghostviewer on each") from None
    return outcome
