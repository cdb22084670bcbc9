"""Running the window as a program."""

import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy.ma  # noqa: F401  (or the first percentile would import it, and stall the open window)
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication, QMainWindow

from ghostviewer.app.commands.opening import open_capture
from ghostviewer.app.context import Context
from ghostviewer.app.session.shown import Opened
from ghostviewer.app.shell.liveness import Liveness
from ghostviewer.app.shell.main_window import MainWindow
from ghostviewer.app.widgets.cloud.point_renderer import renderer
from ghostviewer.app.widgets.errors import describe, log_to_file
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.settings import Settings
from ghostviewer.io.atomic import atomic_write
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.workflows.session.documents import read_gsf
from ghostviewer.workflows.session.view_state import Pixel, View

if TYPE_CHECKING:
    from ghostviewer.app.session.live import GsfFor
    from ghostviewer.io.live.source import Source

_FIRST_LIVE_FRAME_S = 60
"""How long a screenshot waits. An 8 x 8 board at 115,200 baud needs a quarter of that for a frame."""


@dataclass(frozen=True)
class Start:
    """What to open at first."""

    path: Path
    options: ImportOptions | None = None
    gsf_path: Path | None = None
    read: Callable[[], Opened] | None = None
    """Gives the files, where reading them has begun already."""
    settings: Settings | None = None
    pixel: Pixel | None = None
    size: tuple[int, int] | None = None
    theme: str = ""
    source: "Source | None" = None
    """A live source, in place of `path`."""
    gsf_for: "GsfFor | None" = None
    """The GSF for a live source, once its sensor is known; by default that of `gsf_path`."""


def open_window(start: Start) -> MainWindow:
    window = MainWindow(start.theme)
    state = window.state
    if start.size:
        window.resize(*start.size)
    if start.settings:
        state.settings.set(start.settings)

    def select() -> None:
        state.document.changed.disconnect(select)
        try:
            assert state.capture
            View(selected=start.pixel).require_fit(state.capture.sensor)
            state.selected.set(start.pixel)
        except InputError as error:
            state.failed.emit(error, "Selecting the pixel")

    if start.pixel:
        state.document.changed.connect(select)
    window.show()
    if start.source or start.path.is_dir():
        _follow(window.context, start)
    if start.source:
        return window
    if start.read or start.gsf_path:
        open_capture(window.context, start.path, start.options, gsf_path=start.gsf_path, read=start.read)
    else:
        window.open_path(start.path, start.options)
    return window


def _follow(context: Context, start: Start) -> None:
    from ghostviewer.app.commands import live

    gsf_for = start.gsf_for or (lambda capture: read_gsf(start.gsf_path, capture) if start.gsf_path else None)
    if start.source:
        live.follow(context, start.source, gsf_for)
    else:
        live.follow_once_it_grows(context, start.path, start.options, gsf_for)


def run_window(app: QApplication, start: Start, prepare: Callable[[Context], object] | None = None) -> int:
    """Show the window until it is closed. `prepare` is called before the first event."""
    log_to_file()
    window = open_window(start)
    liveness, hook_before = Liveness(window), sys.excepthook
    sys.excepthook = lambda _, error, __: window.state.failed.emit(error, "")
    interrupt_before = signal.signal(signal.SIGINT, signal.SIG_DFL)
    window.closed.connect(lambda: app.exit(0))
    if may_have_graphics_card():
        _start_opengl_when_idle(window)
    if prepare:
        prepare(window.context)
    status = app.exec()
    renderer.stop_opengl()
    # A program that called `show_live` goes on.
    liveness.stop()
    sys.excepthook = hook_before
    signal.signal(signal.SIGINT, interrupt_before)
    return status


def save_screenshot(start: Start, path: Path, *, overwrite: bool = False) -> None:
    """Correct, draw and save the window. Raises InputError for whatever the window would have complained of."""
    window, loop = open_window(start), QEventLoop()
    window.context.may_ask = False
    errors: list[BaseException] = []
    window.state.failed.disconnect(window.show_error)
    window.state.failed.connect(lambda error, _: errors.append(error))
    # A saved calibration opens in a window of its own.
    own = window.findChild(QMainWindow, "calibration")
    if own:
        own.state.failed.connect(lambda error, _: errors.append(error))  # type: ignore[attr-defined]
    poll, until_s = QTimer(interval=30), time.monotonic() + _FIRST_LIVE_FRAME_S

    def look() -> None:
        if live := window.state.live.value:
            live.first_frame_only = True
            if not live.stream.count and (live.stream.ended or time.monotonic() > until_s):
                errors.append(InputError(f"{start.path}: no frame came; {live.news}"))
        if errors or (window.settled and (live is None or live.on_show)):
            loop.quit()

    poll.timeout.connect(look)
    poll.start()
    try:
        loop.exec()
        shown = window.state.shown.value
        if errors or not (shown or own):
            raise InputError(describe(errors[0]) if errors else f"{start.path}: it is not a capture")
        inputs = [*(shown.document.files if shown else ()), *filter(None, [start.path, start.gsf_path])]
        with atomic_write(path, overwrite=overwrite, inputs=inputs) as temporary:
            if not (own or window).grab().save(str(temporary), "PNG"):
                raise InputError(f"{path}: it could not be written")
    finally:
        poll.stop()
        window.shut_down()
        window.hide()
        window.deleteLater()


def may_have_graphics_card() -> bool:
    """Without one there is only a software driver, which the cloud passes over, and which takes 60 MB to load."""
    return sys.platform != "linux" or any(Path("/dev", name).exists() for name in ("dri", "nvidiactl", "dxg"))


def _start_opengl_when_idle(window: MainWindow) -> None:
    """Loading the driver holds the GIL for a moment, so it waits until the first result has been drawn."""

    def start() -> None:
        if window.state.result and window.settled:
            timer.stop()
            renderer.make_surface()
            window.state.analysis.submit("Starting OpenGL", lambda _: renderer.start_opengl())

    timer = QTimer(window, interval=100)
    timer.timeout.connect(start)
    timer.start()
