"""A progress bar on a terminal, and nothing elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ghostviewer.cli.main import printable


@contextmanager
def frame_progress() -> Iterator[Callable[[int, int, str], None]]:
    """Gives a function of frames done, frames in all, and what is under way."""
    if not sys.stderr.isatty():
        yield lambda done, total, text: None
        return
    from tqdm import tqdm

    with tqdm(unit="frame", leave=False, dynamic_ncols=True, miniters=0) as bar:

        def show(done: int, total: int, text: str) -> None:
            if total and not bar.total:
                bar.reset(total)
                bar.initial = bar.last_print_n = bar.n = done
            bar.set_postfix_str(printable(text)[-50:], refresh=text.startswith("writing") and done == total)
            bar.update(done - bar.n)

        yield show
