"""The live window in one call, for a user's own driver."""

from pathlib import Path

from ghostviewer.app.shell.system import start_qt
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.settings import Settings
from ghostviewer.io.errors import PathLike
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.readers import LoadedCapture
from ghostviewer.io.live.arrays import Frames
from ghostviewer.io.live.opening import open_source
from ghostviewer.io.live.source import Source
from ghostviewer.workflows.session.documents import OpenGsf, read_gsf


def show_live(
    source: Source | PathLike | Frames,
    sensor: Sensor | PathLike | None = None,
    gsf: Gsf | PathLike | None = None,
    *,
    settings: Settings | None = None,
    options: ImportOptions | None = None,
) -> None:
    """Show and correct frames as they arrive, until the window is closed. Call it from the main thread.

    `source`, `sensor` and `options` are as for `open_source`. An iterator is run on a thread of its own.
    """
    opened = open_source(source, sensor=sensor, options=options)
    app = start_qt(headless=False)
    from ghostviewer.app.shell.launch import Start, run_window

    def gsf_for(capture: Capture) -> OpenGsf | None:
        if not isinstance(gsf, Gsf):
            return read_gsf(Path(gsf), capture) if gsf else None
        carried = capture.carry_gsf(gsf) if isinstance(capture, LoadedCapture) else gsf
        carried.require_fit(capture.sensor)
        return OpenGsf(carried, "From Python")

    run_window(app, Start(Path(opened.name), settings=settings, source=opened, gsf_for=gsf_for))
