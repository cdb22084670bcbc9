"""Simulated optics, and the GSF that they truly have."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf

_NODES = (-1.0, 0.0, 1.0)
_DELAY_STEPS = 24


@dataclass(frozen=True)
class Optics:
    """Core, disc and floor are each that part's light over the light that stays in the source's own pixel.

    Lengths are shares of the sensor's longer side, so a scene glares alike at any resolution.
    """

    core: float = 0.1
    core_px: float = 0.8
    disc: float = 0.15
    disc_radius: float = 0.08
    disc_drift: float = 0.3
    """How far the disc lies off its source at the edge of the field, in radii."""
    floor: float = 0.2
    floor_radius: float = 0.35
    dirt: float = 0.0
    """Adds an uneven haze; at 1, about as much light again as the clean lens scatters."""
    delay_s: float = 0.0
    """Decay time of the glare's delay; 0 for none."""
    seed: int = 0
    """Places the dirt."""

    def __post_init__(self) -> None:
        for name in ("core", "disc", "floor", "dirt", "delay_s"):
            if not 0 <= getattr(self, name) <= 10:
                raise InputError(f"the optics' {name} must be from 0 to 10, not {getattr(self, name):g}")

    def gsf(self, rows: int, cols: int, *, margin_px: int = 0) -> Gsf:
        """Kernels at 3 x 3 places in the field, blended linearly between them.

        `margin_px` carries the same GSF on beyond each edge, where a source spreads as one on the edge does.
        """
        smears = np.random.default_rng(self.seed).uniform(0.6, 1.4, len(_NODES) ** 2)
        places = zip(product(_NODES, _NODES), smears, strict=True)
        kernels = np.stack([self._kernel(rows, cols, margin_px, place, smear) for place, smear in places])
        weights = np.einsum("ar,bc->abrc", _blend(rows), _blend(cols)).reshape(-1, rows, cols).astype(np.float32)
        delays = np.exp(-np.arange(_DELAY_STEPS) / 4)
        return Gsf(
            kernels,
            np.pad(weights, [(0, 0), (margin_px, margin_px), (margin_px, margin_px)], "edge"),
            uncertainty=0.02,
            delay_shares=delays / delays.sum() if self.delay_s else None,
            delay_step_s=self.delay_s / 4,
            notes={"origin": "simulated: the true GSF of the simulated optics"},
        )

    def _kernel(self, rows: int, cols: int, margin_px: int, place: tuple[float, ...], smear: float) -> Floats:
        (field_down, field_across), extra = place, 2 * margin_px
        down = np.arange(1 - rows - extra, rows + extra, dtype=np.float32)[:, None]
        across = np.arange(1 - cols - extra, cols + extra, dtype=np.float32)
        within_frame = slice(extra, extra + 2 * rows - 1), slice(extra, extra + 2 * cols - 1)
        size, squared = max(rows, cols), down**2 + across**2
        off_axis = (field_down**2 + field_across**2) / 2

        def moffat(radius_px: float, power: float) -> Floats:
            return np.asarray((1 + squared / radius_px**2) ** -power)

        radius_px = max(self.disc_radius * size, 1)
        drift_px = self.disc_drift * radius_px
        from_disc = np.hypot(down + drift_px * field_down, across + drift_px * field_across)
        parts = (
            (self.core * (1 + 0.3 * off_axis), moffat(self.core_px * (1 + 0.2 * off_axis), 1.4)),
            (self.disc, 1 - np.tanh((from_disc - radius_px) / (0.5 + 0.1 * radius_px))),
            (self.floor, moffat(self.floor_radius * size, 1.2)),
            (0.6 * self.dirt * float(smear), moffat(0.12 * size, 1.3)),
        )
        kernel = np.zeros(squared.shape, np.float32)
        for light, profile in parts:
            profile[rows - 1 + extra, cols - 1 + extra] = 0
            kernel += profile * (light / (profile[within_frame].sum() or 1))
        return kernel


def _blend(pixels: int) -> Floats:
    """(nodes, pixels) weight of each node along one side of the field."""
    return np.asarray(np.maximum(1 - abs(np.linspace(-1, 1, pixels) - np.array(_NODES)[:, None]), 0))


OPTICS = {
    "typical": Optics(),
    "dirty": Optics(dirt=0.6),
    "heavy": Optics(core=0.15, disc=0.3, floor=1.5),
    "delayed": Optics(delay_s=0.6e-9),
    "perfect": Optics(core=0, disc=0, floor=0),
}
