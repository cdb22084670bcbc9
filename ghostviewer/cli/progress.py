"""A progress bar on a terminal, and nothing elsewhere."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ghostviewer.cli.printing import printable
from ghostviewer.core.model.progress import Progress, unreported


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield unreported
        return
    from tqdm import tqdm

    look = "{percentage:3.0f} %|{bar}| {elapsed}<{remaining}{postfix}"
    with tqdm(total=1.0, leave=False, dynamic_ncols=True, miniters=0, bar_format=look) as bar:

        def show(text: str, done: float) -> None:
            if not bar.n:  # A resumed batch did not do in a moment all that it starts with.
                bar.initial = bar.last_print_n = bar.n = done
            bar.set_postfix_str(printable(text)[-70:], refresh=done == 1)
            bar.update(done - bar.n)

        yield show
