"""A simulated instrument: its sensor, optics, detector, laser and flaws."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.lens import Lens
from ghostviewer.core.model.pulse import gaussian_pulse
from ghostviewer.core.model.sensor import Sensor, Timing
from ghostviewer.simulation.detector import Detector
from ghostviewer.simulation.flaws import Flaws
from ghostviewer.simulation.optics import Optics

MAX_CELLS = 200_000_000
MAX_SIDE = 1024
_WHITE_FLUX = 2.56  # Gives 0.04 photons a trial at 8 m.
_TICKS_A_BIN = 3  # Sorting ticks into shifted bins then widens a pulse by under a fifth of a bin, RMS.
_FOCUS_REACH_SIGMA = 3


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


def lens_of(sensor: Sensor) -> Lens:
    if sensor.lens is None:
        raise InputError("the sensor's description lacks a lens (fx, fy, cx, cy), so it cannot be simulated")
    return sensor.lens


@dataclass(frozen=True, eq=False)
class Rig:
    sensor: Sensor = field(default_factory=simulated_sensor)
    """As designed. `actual` is what the flaws make of it, and `header` what its files say."""
    optics: Optics = field(default_factory=Optics)
    detector: Detector = field(default_factory=Detector)
    laser: float = 1.0
    """Power, relative to the sensor's `white_flux`, or else to 0.04 photons a trial from a white wall 8 m away."""
    flaws: Flaws = field(default_factory=Flaws)

    def __post_init__(self) -> None:
        rows, cols, bins = self.sensor.shape
        cells = (rows + 2 * self._margin_px) * (cols + 2 * self._margin_px) * bins * self._ticks_a_bin
        if cells > MAX_CELLS or max(rows, cols) + 2 * self._margin_px > MAX_SIDE:
            why = " with light outside the frame, pixel clocks or uneven bins" if cells > rows * cols * bins else ""
            raise InputError(
                f"{rows} x {cols} x {bins} is too large to simulate{why}: "
                f"the limits are {MAX_SIDE} pixels a side and {MAX_CELLS:,} bins in a frame"
            )
        if not 0 <= self.laser <= 1000:
            raise InputError(f"the laser's power must be from 0 to 1000, not {self.laser:g}")
        if self.live_bins < 1:
            raise InputError(f"{self.flaws.padded_bins:g} padded bins leave none of the sensor's {bins}")
        if self.flaws.other_dead_time and self.sensor.timing.first_photon:
            raise InputError("a first-photon sensor never wakes, so it has no other kind of dead time")

    @property
    def white_flux(self) -> float:
        return self.laser * (self.sensor.white_flux or _WHITE_FLUX)

    @property
    def live_bins(self) -> int:
        return self.sensor.bins - round(self.flaws.padded_bins)

    @cached_property
    def header(self) -> Sensor:
        """The description that its files carry."""
        trials = max(round(self._stated.timing.trials * self.flaws.wrong_trials), 1)
        return replace(self._stated, trials=trials)

    @cached_property
    def actual(self) -> Sensor:
        """The description that would be true."""
        sensor, flaws = self._stated, self.flaws
        return replace(
            sensor,
            paralysable=sensor.paralysable != bool(flaws.other_dead_time),
            count_limit=min(filter(None, (sensor.count_limit, round(flaws.clipping_counts))), default=None),
            bin_widths=flaws.bin_widths(sensor.bins) if flaws.uneven_bins else sensor.bin_widths,
        )

    @cached_property
    def ticks(self) -> Timing:
        """The steps in which light is followed. They are finer than the bins where those are uneven or shifted."""
        timing, parts = self.actual.timing, self._ticks_a_bin
        return replace(timing, bins=timing.bins * parts, bin_width_s=timing.bin_width_s / parts)

    @cached_property
    def lit_field(self) -> Sensor:
        """The pixels that the sensor would need to see all that its laser lights."""
        sensor, lens, margin = self.sensor, lens_of(self.sensor), self._margin_px
        return Sensor(
            sensor.rows + 2 * margin,
            sensor.cols + 2 * margin,
            sensor.bins,
            lens=replace(lens, cx=lens.cx + margin, cy=lens.cy + margin),
            rows_per_group=sensor.rows_per_group,
            group_offset_rows=(sensor.group_offset_rows - margin) % (sensor.rows_per_group or 1),
            beam_spill=sensor.beam_spill,
        )

    @property
    def frame(self) -> tuple[slice, slice]:
        """The sensor's own pixels within `lit_field`."""
        margin = self._margin_px
        return slice(margin, margin + self.sensor.rows), slice(margin, margin + self.sensor.cols)

    @cached_property
    def gsf(self) -> Gsf:
        """The true GSF. As a calibration would, it holds a lens ghost, and of a soft focus only the reach."""
        return self._gsf_over(self.sensor, 0)

    @cached_property
    def lit_field_gsf(self) -> Gsf:
        return self._gsf_over(self.lit_field, self._margin_px) if self._margin_px else self.gsf

    def _gsf_over(self, pixels: Sensor, margin_px: int) -> Gsf:
        flaws = self.flaws
        return replace(
            self.optics.gsf(self.sensor.rows, self.sensor.cols, margin_px=margin_px),
            lens_ghost=flaws.ghost_of(lens_of(pixels)) if flaws.lens_ghost else None,
            core_px=flaws.soft_focus_px and 0.5 + _FOCUS_REACH_SIGMA * flaws.soft_focus_px,
        )

    @cached_property
    def _stated(self) -> Sensor:
        """The sensor with what its maker knows: the exposure, the laser's power and the pixels' clocks."""
        sensor, flaws, offsets_m = self.sensor, self.flaws, self.sensor.range_offset_m
        if flaws.clocks_bins:
            errors_m = flaws.clock_errors_bins(sensor.rows, sensor.cols) * sensor.timing.metres_per_bin
            offsets_m = np.asarray(errors_m if offsets_m is None else errors_m + offsets_m, np.float32)
        trials = round(flaws.short_exposure_trials) or sensor.trials
        return replace(sensor, trials=trials, white_flux=self.white_flux or None, range_offset_m=offsets_m)

    @property
    def _margin_px(self) -> int:
        return round(self.flaws.outside * max(self.sensor.rows, self.sensor.cols))

    @property
    def _ticks_a_bin(self) -> int:
        stated = self.sensor.range_offset_m is not None or self.sensor.bin_widths is not None
        return _TICKS_A_BIN if stated or self.flaws.clocks_bins or self.flaws.uneven_bins else 1
