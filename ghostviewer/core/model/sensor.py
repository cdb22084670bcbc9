"""What is known about a sensor, and how it is known."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from ghostviewer.core.model.arrays import Floats, Mask
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.lens import Lens
from ghostviewer.core.model.pulse import Pulse

LIGHT_SPEED_M_S = 299_792_458.0
TIMING_FIELDS = ("bin_width_s", "time_zero_s", "dead_time_s", "trials", "pulse")
_WITHOUT_PILEUP: dict[str, Any] = {"dead_time_s": 1.0, "trials": 10**9}
"""For rates, whose trials are unknown: so many that no count comes near them."""


class Provenance(StrEnum):
    MEASURED = "measured"
    ESTIMATED = "estimated"
    ASSUMED = "assumed"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Timing:
    """All that a correction needs to know about time, with nothing left unknown."""

    bins: int
    bin_width_s: float
    time_zero_s: float
    dead_time_s: float
    trials: int
    pulse: Pulse
    paralysable: bool = False
    count_limit: int | None = None

    @property
    def dead_bins(self) -> float:
        return self.dead_time_s / self.bin_width_s

    @property
    def revival_bins(self) -> int:
        """From a detection to the bin in which its SPAD wakes; 0 if it never does."""
        return 0 if self.first_photon else int(self.dead_bins + 0.5)

    @property
    def first_photon(self) -> bool:
        """Whether a SPAD fires at most once a period."""
        return self.dead_bins >= self.bins

    @property
    def metres_per_bin(self) -> float:
        return self.bin_width_s * LIGHT_SPEED_M_S / 2

    def range_m(self, time_bins: Floats) -> Floats:
        """Range of a pulse whose centroid lies at `time_bins`; bin i covers i to i + 1."""
        return (time_bins - self.time_zero_s / self.bin_width_s) * self.metres_per_bin

    def time_bins(self, range_m: Floats) -> Floats:
        return range_m / self.metres_per_bin + self.time_zero_s / self.bin_width_s


@dataclass(frozen=True, eq=False)
class Sensor:
    """A sensor's description. None means unknown: nothing is ever filled in silently."""

    rows: int
    cols: int
    bins: int
    name: str = ""
    bin_width_s: float | None = None
    time_zero_s: float | None = None
    """Range = c / 2 * (time of the pulse's centroid - time_zero_s)."""
    dead_time_s: float | None = None
    """Longer than the histogram means first-photon detection."""
    trials: int | None = None
    """Laser pulses times SPADs per pixel."""
    pulse: Pulse | None = None
    paralysable: bool = False
    """Whether a photon that arrives during the dead time restarts it."""
    count_limit: int | None = None
    """The count at which a bin clips."""
    lens: Lens | None = None
    rows_per_group: int = 0
    """Rows read together; 0 means flash."""
    group_offset_rows: int = 0
    """Rows of the first group that lie above row 0, after a crop or a flip."""
    beam_spill: tuple[float, ...] = ()
    """How brightly the 1st, 2nd, ... row outside a group is lit while that group is read."""
    range_offset_m: Floats | None = None
    """(rows, cols) metres to subtract from each pixel's ranges."""
    bad_pixels: Mask | None = None
    range_gate_m: tuple[float, float] | None = None
    white_flux: float | None = None
    """Photons a trial that a white matte surface returns when it faces a pixel 1 m away."""
    bin_widths: Floats | None = None
    """(bins,) each bin's width over `bin_width_s`, where they are uneven."""
    rate_per_count: float | None = None
    """Where the sensor gives rates, the rate that a count stands for. Pile-up cannot be undone in those."""
    serial: str = ""
    provenance: Mapping[str, Provenance] = field(default_factory=dict)
    """How each field is known. A field that has a value and no entry here counts as measured."""

    def __post_init__(self) -> None:
        for name in ("rows", "cols", "bins", "bin_width_s", "trials", "count_limit", "white_flux", "rate_per_count"):
            value = getattr(self, name)
            if value is not None and not 0 < value < np.inf:
                raise InputError(f"the sensor's {name} must be positive, not {value}")
        for name in ("dead_time_s", "rows_per_group", "group_offset_rows"):
            value = getattr(self, name)
            if value is not None and not value >= 0:
                raise InputError(f"the sensor's {name} must be zero or more, not {value}")
        if self.time_zero_s is not None and not np.isfinite(self.time_zero_s):
            raise InputError(f"the sensor's time_zero_s must be finite, not {self.time_zero_s}")
        if not all(0 <= share <= 1 for share in self.beam_spill):
            raise InputError(f"the sensor's beam_spill must lie between 0 and 1, not {self.beam_spill}")
        widths = self.bin_widths
        if widths is not None and not (widths.shape == (self.bins,) and ((widths > 0) & (widths < np.inf)).all()):
            raise InputError(f"the sensor's bin_widths must be {self.bins} positive numbers, one for each bin")
        for name in ("range_offset_m", "bad_pixels"):
            image = getattr(self, name)
            if image is not None and image.shape != (self.rows, self.cols):
                raise InputError(f"{name} is {image.shape}, but the sensor is {(self.rows, self.cols)}")

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.rows, self.cols, self.bins

    @property
    def missing(self) -> tuple[str, ...]:
        """The unknown fields without which no range can be given."""
        needless = _WITHOUT_PILEUP if self.rate_per_count else ()
        return tuple(name for name in TIMING_FIELDS if getattr(self, name) is None and name not in needless)

    @cached_property
    def timing(self) -> Timing:
        """Raises InputError, naming what is missing, unless every timing field is known."""
        if self.missing:
            raise InputError(f"the sensor's description lacks {', '.join(self.missing)}")
        known = {name: getattr(self, name) for name in TIMING_FIELDS} | (_WITHOUT_PILEUP if self.rate_per_count else {})
        return Timing(self.bins, paralysable=self.paralysable, count_limit=self.count_limit, **known)

    @cached_property
    def rays(self) -> Floats:
        """(rows, cols, 3) unit vector along which each pixel looks."""
        if self.lens is None:
            raise InputError("the sensor's description lacks a lens (fx, fy, cx, cy), so ranges cannot become points")
        return self.lens.rays(self.rows, self.cols)

    def provenance_of(self, name: str) -> Provenance:
        return Provenance.UNKNOWN if getattr(self, name) is None else self.provenance.get(name, Provenance.MEASURED)
