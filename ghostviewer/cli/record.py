"""ghostviewer record"""

import argparse
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Timer

from ghostviewer.cli import arguments
from ghostviewer.cli.printing import note, say
from ghostviewer.cli.progress import progress_bar
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.atomic import require_extension, require_writable
from ghostviewer.io.checks import shape_text
from ghostviewer.io.inputs.readers import LoadedCapture
from ghostviewer.io.live.opening import SOURCE_HELP, open_source
from ghostviewer.io.live.recording import record
from ghostviewer.io.live.source import Arrival

_REPEAT_AFTER_S = 10.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_HELP)
    arguments.add_output_arguments(parser, "the capture file, .h5")
    parser.add_argument("--frames", type=int, metavar="N", help="stop after N frames; by default at Ctrl+C")
    parser.add_argument("--seconds", type=float, metavar="S", help="stop after S seconds")
    arguments.add_import_arguments(parser)


@contextmanager
def _stopping(seconds: float | None) -> Iterator[Event]:
    """An event that is set by Ctrl+C, by a request to terminate, and after so many seconds."""
    stop = Event()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    timer = Timer(seconds or 0, stop.set)
    if seconds:
        timer.start()
    try:
        yield stop
    finally:
        timer.cancel()
        for number, handler in before.items():
            signal.signal(number, handler)


def run(args: argparse.Namespace) -> None:
    if args.seconds is not None and not 0 < args.seconds < 1e8:
        raise InputError(f"--seconds must be a positive time, not {args.seconds:g}")
    require_extension(args.output, ".h5", ".hdf5")
    require_writable(args.output, overwrite=args.overwrite)
    source = open_source(args.source, options=arguments.options_from(args))
    described: LoadedCapture | None = None
    saved, said_at_s = 0, dict[str, float]()

    def tell(event: Arrival | str) -> None:
        nonlocal described, saved, said_at_s
        if isinstance(event, Arrival):
            described, saved = event.described, saved + 1
            show(f"{saved:,} frames", saved / args.frames if args.frames else 0)
            return
        said_at_s = {text: at_s for text, at_s in said_at_s.items() if time.monotonic() - at_s < _REPEAT_AFTER_S}
        if event not in said_at_s:
            said_at_s[event] = time.monotonic()
            note(event)

    with _stopping(args.seconds) as stop, progress_bar() as show:
        record(source, args.output, frames=args.frames, overwrite=args.overwrite, stop=stop, on_event=tell)
    if described is None:
        raise InputError(f"{args.source}: no frame came, so nothing is written")
    say(f"Wrote {saved} x {shape_text(described.sensor.shape)} to {args.output}")
    note(*described.cautions)
    if described.sensor.missing:
        note(f"before it can be corrected, the sensor needs {', '.join(described.sensor.missing)}")
