"""A simulated instrument: its sensor, optics, detector and laser."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.lens import Lens
from ghostviewer.core.model.pulse import gaussian_pulse
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.simulation.detector import Detector
from ghostviewer.simulation.optics import Optics

MAX_CELLS = 200_000_000
MAX_SIDE = 1024


def simulated_sensor(rows: int = 48, cols: int = 64, bins: int = 200, **changes: Any) -> Sensor:
    """A line-scanned, free-running sensor that sees 67 degrees across; `changes` replace any of its fields."""
    if min(rows, cols, bins) < 1:
        raise InputError(f"a sensor needs at least one row, column and bin, not {rows} x {cols} x {bins}")
    focal_px = 0.75 * max(rows, cols)
    sensor = Sensor(
        rows,
        cols,
        bins,
        name=f"simulated {rows} x {cols}",
        bin_width_s=750e-12,
        time_zero_s=6e-9,
        dead_time_s=11e-9,
        trials=200_000,
        pulse=gaussian_pulse(2.2e-9, tail_s=1.2e-9),
        lens=Lens(focal_px, focal_px, (cols - 1) / 2, (rows - 1) / 2),
        rows_per_group=6 if rows >= 96 else 3,
        beam_spill=(0.4, 0.12, 0.03) if rows >= 96 else (0.3, 0.05),
    )
    return replace(sensor, **changes)


@dataclass(frozen=True, eq=False)
class Rig:
    sensor: Sensor = field(default_factory=simulated_sensor)
    optics: Optics = field(default_factory=Optics)
    detector: Detector = field(default_factory=Detector)
    laser: float = 1.0
    """Power, relative to one that gets 0.04 photons a trial back from a white wall 8 m away."""

    def __post_init__(self) -> None:
        rows, cols, bins = self.sensor.shape
        if rows * cols * bins > MAX_CELLS or max(rows, cols) > MAX_SIDE:
            raise InputError(
                f"{rows} x {cols} x {bins} is too large to simulate: "
                f"the limits are {MAX_SIDE} pixels a side and {MAX_CELLS:,} bins in a frame"
            )
        if not 0 <= self.laser <= 1000:
            raise InputError(f"the laser's power must be from 0 to 1000, not {self.laser:g}")

    @cached_property
    def gsf(self) -> Gsf:
        """The true GSF."""
        return self.optics.gsf(self.sensor.rows, self.sensor.cols)
