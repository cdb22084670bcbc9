"""A live source from whatever names one."""

import os
from pathlib import Path

from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.io.errors import PathLike
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.live.arrays import ArraySource, Frames
from ghostviewer.io.live.folder import FolderSource
from ghostviewer.io.live.source import Source

SOURCE_HELP = "serial:PORT, a folder that is growing, or simulated:SCENE"
_KINDS = ("serial:", "folder:", "simulated:")


def names_a_source(name: PathLike) -> bool:
    """Whether it can only be a live source. A plain folder can also be a finished sequence."""
    return str(name).startswith(_KINDS) and not Path(name).exists()


def open_source(
    source: Source | PathLike | Frames, *, sensor: Sensor | PathLike | None = None, options: ImportOptions | None = None
) -> Source:
    """`source` is serial:PORT, a folder, simulated:SCENE, an iterator of arrays, or a function that returns one.

    `sensor` and `options` are as for `load_capture`, but only arrays take a Sensor itself.
    """
    if isinstance(source, Source):
        return source
    options = options or ImportOptions()
    if sensor is not None and not isinstance(sensor, Sensor):
        options, sensor = options.changed(sensor=str(sensor)), None
    if not isinstance(source, str | os.PathLike):
        return ArraySource(source, sensor, options)
    if sensor:
        raise InputError(f"{source}: give its sensor as a preset or a file; `save_sensor` writes one")
    kind, _, rest = str(source).partition(":") if names_a_source(source) else ("", "", str(source))
    if kind == "serial":
        from ghostviewer.io.live.serial_board import SerialSource

        return SerialSource(rest, options)
    if kind == "simulated":
        from ghostviewer.io.live.simulator import SceneSource, TorchSource

        return TorchSource(options) if rest == "flashlight" else SceneSource(rest or "child", options)
    if not kind and not Path(rest).is_dir():
        raise InputError(f"{source}: a live source is {SOURCE_HELP}")
    return FolderSource(Path(rest).expanduser(), options)
