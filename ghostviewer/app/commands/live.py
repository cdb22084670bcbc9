"""Commands that start and work a live source."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, Qt
from PySide6.QtWidgets import QInputDialog

from ghostviewer.app.commands.live_bar import LiveBar
from ghostviewer.app.context import Context
from ghostviewer.app.importing import memory
from ghostviewer.app.session.live import GsfFor, LiveSession
from ghostviewer.app.widgets.choosing import ask_folder, ask_save_file
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.live.folder import FolderSource, frame_names
from ghostviewer.io.live.opening import open_source
from ghostviewer.io.live.source import Source


def follow(context: Context, source: Source, gsf_for: GsfFor | None = None) -> LiveSession:
    """Show this source's frames from its first on."""
    bar = context.window.findChild(LiveBar) or LiveBar(context)
    session = LiveSession(context.state, source, gsf_for)
    session.changed.connect(bar.draw)
    session.start()
    context.show_page()
    return session


def connect(context: Context, make: Callable[[], Source], then: Callable[[LiveSession], object] | None = None) -> None:
    def start() -> None:
        if live := context.state.live.value:
            live.stop()  # It may hold the very port that is wanted.
        context.state.loading.submit("Connecting", lambda _: make(), connected, key="capture")

    def connected(source: Source) -> None:
        session = follow(context, source)
        if then:
            then(session)

    context.state.when_free_to_leave(None, start)


def follow_once_it_grows(context: Context, folder: Path, options: ImportOptions | None, gsf_for: GsfFor) -> None:
    """A folder that was opened as a sequence goes live when a frame is added, unless the user has begun to work."""
    state, watcher = context.state, QFileSystemWatcher([str(folder)], context.window)

    def look() -> None:
        document = state.document.value
        elsewhere = document and (document.path != folder.absolute() or document.options.sum_frames > 1)
        if state.live.value or elsewhere or not folder.is_dir():
            watcher.removePath(str(folder))
        elif set(frame_names(folder)) - names and not state.unsaved_work(None) and state.jobs.idle:
            state.loading.cancel("capture")
            follow(context, FolderSource(folder, document.options if document else options), gsf_for)

    names = set(frame_names(folder))
    watcher.directoryChanged.connect(look)


def choose_port(context: Context) -> None:
    from ghostviewer.io.live.serial_board import serial_ports

    dialog = QInputDialog(context.window)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle("Connect a board")
    dialog.setLabelText("The serial port of a TMF8820, 8821 or 8828 board that runs ams's Arduino driver:")
    dialog.setComboBoxEditable(True)
    dialog.setComboBoxItems(list(serial_ports()) or [""])
    dialog.textValueSelected.connect(lambda port: connect(context, partial(open_source, f"serial:{port.strip()}")))
    dialog.open()


def choose_folder(context: Context) -> None:
    if folder := ask_folder(context.window, "Watch a folder for frames"):
        connect(context, partial(FolderSource, folder, memory.recall(memory.file_key(folder))))


def simulate(context: Context) -> None:
    connect(context, partial(open_source, "simulated:child"))


def calibrate(context: Context) -> None:
    """Without a sensor, the simulated flashlight stands in."""
    from ghostviewer.app.calibration.aiming import aim
    from ghostviewer.io.live.simulator import SceneSource, TorchSource

    live = context.state.live.value
    if live is None or isinstance(live.stream.source, SceneSource):
        connect(context, TorchSource, partial(aim, context))
    else:
        aim(context, live)


def toggle_pause(context: Context) -> None:
    if live := context.state.live.value:
        live.set_paused(not live.paused)


def freeze(context: Context) -> None:
    if live := context.state.live.value:
        live.freeze()
        context.show_panel("compare")


def toggle_recording(context: Context) -> None:
    if (live := context.state.live.value) is None:
        return
    name = time.strftime("recording-%Y%m%d-%H%M%S.h5")
    if live.stream.recorder:
        live.stop_recording()
    elif path := ask_save_file(context.window, "Record every frame", name, "Capture files (*.h5)"):
        try:
            live.start_recording(path)
        except InputError as error:
            context.state.failed.emit(error, "Recording")


def stop(context: Context) -> None:
    if live := context.state.live.value:
        live.set_paused(True)
        live.stop()
