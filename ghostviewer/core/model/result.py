"""What a correction says about one frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats, Integers, Mask
from ghostviewer.core.model.sensor import Sensor, Timing
from ghostviewer.core.model.settings import Settings

if TYPE_CHECKING:
    from ghostviewer.core.glare.model import GlareModel

TARGET_REFLECTIVITY = 0.05
"""Of the target up to which `clear_m` vouches for a ray: 10 % over half of the pixel, as in data sheets."""


class Status(IntEnum):
    """What became of a pixel. All but BLINDED, NO_RETURN and BAD_PIXEL have a range."""

    CLEAR = 0
    GHOST_REMOVED = 1
    RECOVERED = 2
    """Its own light was told from stronger glare at the same range."""
    INFERRED = 3
    """Placed by reasoning, not by its own light."""
    BLINDED = 4
    """A surface here could not have been seen. Never free space."""
    NO_RETURN = 5
    BAD_PIXEL = 6
    DOUBTFUL = 7
    """It has a range, and in front of that an echo that could be glare or a surface."""


class Verdict(IntEnum):
    """What an echo was judged to be. REAL, RECOVERED and INFERRED are kept."""

    NONE = 0
    """An empty slot."""
    REAL = 1
    RECOVERED = 2
    INFERRED = 3
    GHOST = 4
    AFTERPULSE = 5
    """The SPADs' own echo of an earlier return, or that return's tail."""
    NOISE = 6
    GATED = 7
    """Outside the range gate."""
    DOUBTFUL = 8
    """Glare alone could give it, and so could a surface. It is not kept, and `clear_m` ends there."""
    HAZE = 9
    """Backscatter from the air."""
    COVER_GLASS = 10
    """The return of the sensor's own window."""
    CROSSTALK = 11
    """Set off by a neighbouring pixel's avalanches."""


@dataclass(frozen=True)
class ModelFit:
    """How well the calibration describes one frame, as measured from that frame."""

    ghost_echoes: int
    """How many echoes of glare alone these figures rest on; with none, the glare figures are the GSF's own."""
    glare_gain: float
    """Measured glare over calibrated glare."""
    glare_error: float
    """Relative scatter of glare about the prediction, once the gain is allowed for."""
    pulse_stretch: float
    """Measured pulse width over described pulse width."""
    dead_time_ratio: float
    """Measured dead time over described dead time."""
    afterpulse_share: float
    """Afterpulses for each detection."""
    warnings: tuple[str, ...]
    """One plain sentence for each way in which the calibration has drifted."""
    afterpulse_decay_s: float = 1e-9
    """The time constant with which afterpulses die away once a SPAD wakes."""
    sensor_fields: Mapping[str, Any] = field(default_factory=dict)
    """Fields of `Sensor` for which the frame shows another value than the description, ready to be saved in it."""
    findings: Mapping[str, str] = field(default_factory=dict)
    """What else the frame shows of its sensor and the air, as titles and plain text, such as crosstalk or haze."""


@dataclass(frozen=True, eq=False)
class Result:
    """Arrays named echo_* are (rows, cols, echoes), nearest first, with NaN or 0 in empty slots.

    The others are (rows, cols). Flux and glare are in photons a trial, with pile-up undone.
    A field is None where the method, or the lack of a GSF, leaves it unknown.
    """

    sensor: Sensor
    settings: Settings
    timing: Timing
    """The timing that was used: the sensor's, after any drift that was followed."""
    status: Integers
    best_echo: Integers
    """The slot that gives `range_m`; -1 for none."""
    background: Floats
    """Counts a bin."""
    echo_verdict: Integers
    echo_counts: Floats
    """Detections in the echo's window, less the background."""
    echo_window_start: Integers
    """First bin of the echo's window, which is `window_bins` long."""
    window_bins: int
    echo_measured_range_m: Floats
    """From the mean time of the detections, uncorrected."""
    echo_range_m: Floats
    echo_confidence: Floats
    """In sigma: how far the echo stands above all else that could explain it."""
    clear_m: Floats
    """How far each ray is known to be empty: a 10 % target over half the pixel would have been kept up to here."""
    echo_flux: Floats | None = None
    """All of the echo's light, glare included."""
    echo_glare: Floats | None = None
    """The part of `echo_flux` that glare is predicted to give; it may exceed it."""
    echo_range_sigma_m: Floats | None = None
    echo_dimmest_seen: Floats | None = None
    """At a ghost or a doubtful echo, the least reflectivity (1 is white) that a surface filling the pixel would need
    to be kept there. NaN at other echoes.
    """
    glare_model: "GlareModel | None" = None
    """Answers where the glare came from, on demand."""
    fit: ModelFit | None = None
    learnt: object = None
    """What the method learnt of the sensor, for `Corrector.correct(frame, after=result)`."""

    @property
    def pileup_corrected(self) -> bool:
        """False for a method that leaves pile-up alone, and for rates, in which it cannot be undone."""
        return self.settings.method not in ("raw", "photographic") and not self.sensor.rate_per_count

    @cached_property
    def echo_kept(self) -> Mask:
        return (self.echo_verdict >= Verdict.REAL) & (self.echo_verdict <= Verdict.INFERRED)

    @cached_property
    def range_m(self) -> Floats:
        """Corrected range along the ray; NaN where there is none."""
        return take_echo(self.echo_range_m, self.best_echo)

    @cached_property
    def brightest_echo(self) -> Integers:
        """The slot that an uncorrected sensor would report; -1 for none."""
        seen = ~np.isin(self.echo_verdict, (Verdict.NONE, Verdict.NOISE, Verdict.GATED))
        return np.where(seen.any(-1), np.where(seen, self.echo_counts, -np.inf).argmax(-1), -1)

    @cached_property
    def measured_range_m(self) -> Floats:
        """The range before any correction."""
        return take_echo(self.echo_measured_range_m, self.brightest_echo)


def take_echo(values: Array, slot: Integers) -> Floats:
    """(rows, cols) value of each pixel's echo in `slot`; NaN where that is -1."""
    first_slot = np.arange(0, values.size, values.shape[-1]).reshape(slot.shape)
    return np.where(slot >= 0, values.take(first_slot + slot), np.float32(np.nan))
