"""A progress bar on a terminal, and nothing elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ghostviewer.cli.printing import printable


@contextmanager
def progress_bar(unit: str = "frame") -> Iterator[Callable[[int, int, str], None]]:
    """Gives a function of units done, units in all, and what is under way."""
    if not sys.stderr.isatty():
        yield lambda done, total, text: None
        return
    from tqdm import tqdm

    with tqdm(unit=unit, leave=False, dynamic_ncols=True, miniters=0) as bar:

        def show(done: int, total: int, text: str) -> None:
            if total and not bar.total:
                bar.reset(total)
                bar.initial = bar.last_print_n = bar.n = done
            bar.set_postfix_str(printable(text)[-50:], refresh=text.startswith("writing") and done == total)
            bar.update(done - bar.n)

        yield show
