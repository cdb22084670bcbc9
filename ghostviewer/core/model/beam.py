"""Which rows are lit while a row is read."""

from collections.abc import Sequence

import numpy as np

from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.model.sensor import Sensor


def scan_weights(sensor: Sensor, *, beam_spill: Sequence[float] | None = None, band_rows: int = 0) -> Floats:
    """(read row, lit row) brightness of each row while another is read, from 0 to 1.

    `beam_spill` replaces the sensor's own. `band_rows` replaces the whole scan by the published method's
    band of that many rows, centred on the row that is read.
    """
    if band_rows:
        read, lit = np.ogrid[: sensor.rows, : sensor.rows]
        return np.asarray(abs(read - lit) <= band_rows // 2, np.float32)
    brightness = np.array([1, *(sensor.beam_spill if beam_spill is None else beam_spill), 0], np.float32)
    return np.asarray(brightness[np.minimum(scan_rings(sensor), len(brightness) - 1)])


def scan_rings(sensor: Sensor) -> Integers:
    """(read row, lit row) how many rows outside the group that is read each row lies; 0 inside it, and for flash."""
    if not sensor.rows_per_group:
        return np.zeros((sensor.rows, sensor.rows), int)
    read, lit = np.ogrid[: sensor.rows, : sensor.rows]
    first = read - (read + sensor.group_offset_rows) % sensor.rows_per_group
    return np.asarray(np.maximum(np.maximum(first - lit, lit - (first + sensor.rows_per_group - 1)), 0))
