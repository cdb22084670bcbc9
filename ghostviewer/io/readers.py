"""The table of readers."""

from ghostviewer.core.capture import Capture
from ghostviewer.core.sensor import Sensor
from ghostviewer.io.errors import PathLike


def load_capture(path: PathLike, *, sensor: Sensor | PathLike | None = None) -> Capture:
    from ghostviewer.io.capture_file import load_capture_file

    return load_capture_file(path)
