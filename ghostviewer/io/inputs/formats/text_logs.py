"""Text: a maker's log, which only its contents give away, or else a table."""

import re
from pathlib import Path

from ghostviewer.io.inputs.formats import text
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.stored import Contents
from ghostviewer.io.inputs.vendors import tmf882x_logs, vl53l8ch

_HEAD_BYTES = 2**17
_TMF882X_LINE = re.compile(rb'#(Raw|Obj|Cal|RCo\d)[\s",;|]+\d')


def read(path: Path, options: ImportOptions) -> Contents:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).replace(b"\0", b"")  # As ASCII, also where it is UTF-16.
    if vl53l8ch.HISTOGRAM_COLUMN.encode() in head.lower():
        return vl53l8ch.read(path, options)
    if _TMF882X_LINE.search(head):
        return tmf882x_logs.read_serial_log(path, options)
    return text.read(path, options)
