"""ghostviewer [CAPTURE]: the window."""

import argparse
import re
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from ghostviewer.app.session.shown import Opened, read_opened
from ghostviewer.app.shell.system import start_qt
from ghostviewer.cli.arguments import (
    add_gsf_argument,
    add_import_arguments,
    add_setting_arguments,
    options_from,
    settings_from,
)
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.atomic import require_extension, require_writable
from ghostviewer.io.errors import reading
from ghostviewer.io.gsf_file import WORK_SUFFIX
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.live.folder import frame_names
from ghostviewer.io.live.opening import names_a_source, open_source
from ghostviewer.workflows.samples import SAMPLE_CAPTURE
from ghostviewer.workflows.session.documents import is_recipe
from ghostviewer.workflows.session.view_state import SESSION_EXTENSIONS, Pixel

if TYPE_CHECKING:
    from ghostviewer.app.context import Context

_SCREENSHOT_SIZE = (1366, 768)


def add_opening_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "capture",
        nargs="?",
        type=Path,
        help="a capture, a folder of frames, a workspace, a case, a saved calibration, or a live source",
    )
    add_gsf_argument(parser)
    parser.add_argument("--frame", type=int, default=0, metavar="N", help="the frame to show first")
    add_import_arguments(parser)
    add_setting_arguments(parser)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_opening_arguments(parser)
    parser.add_argument("--pixel", type=_pair, metavar="ROW,COL", help="the pixel to select and explain")
    parser.add_argument("--size", type=_pair, metavar="WIDTHxHEIGHT", help="of the window")
    parser.add_argument("--theme", choices=("light", "dark"), help="by default the system's")
    parser.add_argument("--screenshot", type=Path, metavar="OUT.png", help="correct, save the window and exit")
    parser.add_argument("--overwrite", action="store_true", help="replace the screenshot if it exists")


def run(args: argparse.Namespace, prepare: "Callable[[Context], object] | None" = None) -> int:
    path, gsf_path = args.capture or SAMPLE_CAPTURE, Path(args.gsf) if args.gsf else None
    options, settings = options_from(args), settings_from(args)
    is_live = names_a_source(path) or (path.is_dir() and not args.screenshot and not frame_names(path))
    for each in filter(None, (None if is_live else path, None if is_recipe(args.gsf or "") else gsf_path)):
        with reading(each):  # A mistyped name is refused here, and not in a window.
            pass
    if args.size and max(args.size) > 8192:
        raise InputError("the window can be at most 8192 pixels wide and high")
    if args.screenshot:
        require_extension(args.screenshot, ".png")
        require_writable(args.screenshot, overwrite=args.overwrite)
    is_workspace = path.name.lower().endswith((*SESSION_EXTENSIONS, WORK_SUFFIX))
    if is_workspace and gsf_path:
        raise InputError(f"{path}: it has a GSF of its own, so --gsf cannot be given")
    source = open_source(path, options=options) if is_live else None
    read = None if is_workspace or is_live else _read_meanwhile(path, options, gsf_path, args.frame).result
    app = start_qt(headless=bool(args.screenshot))
    from ghostviewer.app.demo.welcome import Welcome
    from ghostviewer.app.shell.launch import Start, run_window, save_screenshot

    size = args.size or (_SCREENSHOT_SIZE if args.screenshot else None)
    pixel = Pixel(*args.pixel) if args.pixel else None
    start = Start(path, options, gsf_path, read, settings, pixel, size, args.theme or "", source)
    if not args.screenshot:
        return run_window(app, start, prepare or (None if args.capture else Welcome))
    save_screenshot(start, args.screenshot, overwrite=args.overwrite)
    return 0


def _read_meanwhile(path: Path, options: ImportOptions, gsf_path: Path | None, frame: int) -> Future[Opened]:
    """Decompress the first frame on the other core while Qt loads on this one."""
    future: Future[Opened] = Future()

    def read() -> None:
        try:
            future.set_result(read_opened(path, options, gsf_path, frame))
        except Exception as error:
            future.set_exception(error)

    # No daemon: stopped at exit while it holds h5py's lock, it would hang the process.
    Thread(target=read, name="ghostviewer-first-read").start()
    return future


def _pair(text: str) -> tuple[int, int]:
    if found := re.fullmatch(r"(\d+)\s*[x,]\s*(\d+)", text):
        return int(found[1]), int(found[2])
    raise argparse.ArgumentTypeError(f"{text!r} is not two whole numbers, such as 61,128 or 1366x768")
