"""Flashlight frames, from which a GSF is calibrated."""

from dataclasses import dataclass

from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.errors import InputError


@dataclass(frozen=True, eq=False)
class Spots:
    lit: Array
    """(spots, rows, cols) counts summed over time."""
    dark: Array | None
    """(spots, darks, rows, cols) frames taken around each lit one; None if they are already subtracted."""
    exposure_s: Floats | None = None
    """(spots,)"""
    count_limit: float | None = None
    simulated: bool = False

    def __post_init__(self) -> None:
        if self.lit.ndim != 3 or not self.lit.size:
            raise InputError(f"lit frames must be (spots, rows, cols), not {self.lit.shape}")
        if self.dark is not None and (self.dark.shape[:1] + self.dark.shape[2:] != self.lit.shape):
            raise InputError(f"dark frames {self.dark.shape} do not fit the lit frames {self.lit.shape}")
