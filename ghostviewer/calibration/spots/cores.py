"""The core of a spot: how wide it is, and the wings that it hides.

A wide spot is its core's profile convolved with the GSF. The core is the flashlight's width and the lens's focus,
and no glare: so all of its light is the direct light, and the wings are continued into it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from ghostviewer.core.model.arrays import Floats, Mask

CORE_REACH_PX = 12
LEAST_SIDE_PX = 12
"""A smaller frame has no room for wings beside a wide core."""
_FWHM_PER_SIGMA = 2.355
_PIXEL_VARIANCE = 1 / 12
_HIDDEN_VARIANCE = 0.1
_MOMENT_STEPS, _SETTLED = 8, 0.005
_LEAST_SHOULDER = 0.015
_SURE_SHOULDER = 0.08
_STEEPEST_SCATTER = 3.0
"""From a side neighbour to a corner one, scatter that falls as the cube of distance falls by less than this."""
_CORE_LEFT_IN_WINGS = 0.05
_LEAST_RADIUS_PX = 1.2
_RIM_PX = 2.5
_FALLOFFS = np.linspace(0, 2.5, 11)
_SHARPENING_STEPS = 5
_SHARPENED_FROM_SIGMA = 8


@dataclass(frozen=True, eq=False)
class Core:
    """Measured on the square of CORE_REACH_PX around a spot's brightest pixel."""

    counts: Floats
    """NaN where they are not measured."""
    offset: Floats
    """Rows and columns from the brightest pixel to the centre."""
    variance: float
    """Along one axis, in square pixels."""

    @property
    def width_px(self) -> float:
        """Full width at half maximum; 1 for a spot that is no wider than a pixel."""
        return max(_FWHM_PER_SIGMA * max(self.variance - _PIXEL_VARIANCE, 0) ** 0.5, 1.0)

    @property
    def is_wide(self) -> bool:
        """Whether light that is no scatter lies also on the side that a straddling spot leaves dark."""
        at = CORE_REACH_PX
        row, col = at - np.where(self.offset < 0, -1, 1)
        peak, corner = self.counts[at, at], self.counts[row, col]
        shoulder = np.fmax(self.counts[row, at], self.counts[at, col])
        return bool(shoulder > np.fmin(max(_STEEPEST_SCATTER * corner, _LEAST_SHOULDER * peak), _SURE_SHOULDER * peak))

    @property
    def distance_px(self) -> Floats:
        return _distance_px(self.offset)

    @property
    def bell(self) -> Floats:
        """The Gaussian of this centre and width, 1 at the brightest pixel."""
        return np.asarray(np.exp((self.offset @ self.offset - self.distance_px**2) / (2 * max(self.variance, 0.05))))

    @property
    def radius_px(self) -> float:
        """Where the core has sunk into the wings."""
        distance_px, peak = self.distance_px, self.counts[CORE_REACH_PX, CORE_REACH_PX]
        # Pixels draw a narrow spot's centre to theirs, and so hide some of its width.
        tail = Core(self.counts, self.offset, self.variance + _HIDDEN_VARIANCE).bell
        sunk = tail * peak < _CORE_LEFT_IN_WINGS * np.maximum(np.nan_to_num(self.counts, nan=np.inf), 1e-6 * peak)
        return float(np.clip(distance_px[~sunk].max(initial=0) + 0.2, _LEAST_RADIUS_PX, CORE_REACH_PX - _RIM_PX))


@dataclass(frozen=True, eq=False)
class Unblurred:
    glare: Floats
    """(rows, cols) counts of glare, had all direct light fallen on the brightest pixel."""
    direct: float
    continued: float
    """The glare within the core, over the direct light. It is not measured, but continued from outside."""


def square_around(image: Floats, valid: Mask, row: int, col: int, reach: int) -> Floats:
    """The square around a pixel, with NaN where it is not measured."""
    rows, cols = (np.arange(middle - reach, middle + reach + 1) for middle in (row, col))
    inside = ((rows >= 0) & (rows < image.shape[0]))[:, None] & (cols >= 0) & (cols < image.shape[1])
    at = np.ix_(rows % image.shape[0], cols % image.shape[1])
    return np.where(inside & valid[at], image[at], np.nan)


def measure_core(signal: Floats, valid: Mask, row: int, col: int) -> Core:
    """Moments under a Gaussian window that adapts to the core, so that the wings hardly count."""
    counts = square_around(signal, valid, row, col, CORE_REACH_PX).astype(float)
    counts[CORE_REACH_PX, CORE_REACH_PX] = max(float(signal[row, col]), 1e-30)
    core, steps = Core(counts, np.zeros(2), 0.5), np.arange(-CORE_REACH_PX, CORE_REACH_PX + 1)
    for _ in range(_MOMENT_STEPS):
        window = core.variance + 0.5
        filled = np.where(np.isnan(counts), core.bell * counts[CORE_REACH_PX, CORE_REACH_PX], np.maximum(counts, 0))
        weighted = filled * np.exp(-(core.distance_px**2) / (2 * window))
        weighted /= weighted.sum()
        offset = np.clip([weighted.sum(1) @ steps, weighted.sum(0) @ steps], -2, 2)
        seen = min(float((weighted * _distance_px(offset) ** 2).sum()) / 2, 0.8 * window)
        before, core = core, Core(counts, offset, min(seen * window / (window - seen), CORE_REACH_PX**2 / 4))
        if abs(core.variance - before.variance) + np.abs(offset - before.offset).sum() < _SETTLED:
            break
    return core


def wing_falloff(cores: Sequence[Core]) -> float:
    """The power of distance by which the wings fall just outside these cores."""

    def best(core: Core) -> float:
        rim, blur = _rim(core), _blur(core)
        models = np.array([_blurred(_wings(core, falloff), blur)[rim] for falloff in _FALLOFFS])
        misfit = core.counts[rim] - models * (core.counts[rim].sum() / models.sum(1, keepdims=True))
        return float(_FALLOFFS[np.abs(misfit).sum(1).argmin()])

    return float(np.mean([best(core) for core in cores if _rim(core).any()] or [0]))


def unblurred(
    signal: Floats, valid: Mask, row: int, col: int, core: Core, falloff: float, dark_variance: float
) -> Unblurred:
    rim, blur, wings = _rim(core), _blur(core), _wings(core, falloff)
    wings *= max(core.counts[rim].sum(), 0) / max(_blurred(wings, blur)[rim].sum(), 1e-30)
    soft, inside = _blurred(wings, blur), core.distance_px <= core.radius_px
    known = inside & np.isfinite(core.counts)
    direct = (core.counts - soft)[known].sum() * core.bell[inside].sum() / core.bell[known].sum()

    def placed(square: Floats, outside: float) -> Floats:
        frame = np.full(np.add(signal.shape, 2 * CORE_REACH_PX), outside, np.float32)
        frame[row : row + len(square), col : col + len(square)] = square
        return frame[CORE_REACH_PX:-CORE_REACH_PX, CORE_REACH_PX:-CORE_REACH_PX]

    in_core = placed(inside.astype(float), 0) > 0
    measured = np.where(in_core, placed(soft, 0), _patched(signal, valid))
    start = placed(np.where(inside | rim, wings / np.maximum(soft, 1e-30), 1), 1)
    # Sharpening raises the noise, and faint wings are smooth, so they are left as they are.
    power = np.maximum(ndimage.uniform_filter(measured, 5), 0) ** 2
    clear = power / (power + _SHARPENED_FROM_SIGMA**2 * dark_variance + 1e-30)
    glare = np.where(in_core, placed(wings, 0), measured + clear * (sharpened(measured, blur, start) - measured))
    return Unblurred(glare, max(float(direct), 1e-30), float(wings[inside].sum() / max(direct, 1e-30)))


def sharpened(image: Floats, blur: tuple[Floats, Floats], start: Floats | float = 1.0) -> Floats:
    """A few steps of Richardson and Lucy's deconvolution, which scale the image smoothly and so keep its noise."""
    # The pedestal keeps noisy wings positive.
    pedestal = max(-3 * float(image.min()), 1e-6 * float(image.max()), 1e-30)
    raised, estimate = image + pedestal, image * start + pedestal
    for _ in range(_SHARPENING_STEPS):
        estimate = estimate * _blurred(raised / _blurred(estimate, blur), (blur[0][::-1], blur[1][::-1]))
    return np.asarray(estimate - pedestal, np.float32)


def round_blur(variance: float) -> tuple[Floats, Floats]:
    """The Gaussian's twin on whole pixels, which has this variance however small it is."""
    line = special.ive(np.arange(-CORE_REACH_PX, CORE_REACH_PX + 1), variance)
    return line / line.sum(), line / line.sum()


def _distance_px(offset: Floats) -> Floats:
    steps = np.arange(-CORE_REACH_PX, CORE_REACH_PX + 1)
    return np.asarray(np.hypot(steps[:, None] - offset[0], steps - offset[1]))


def _rim(core: Core) -> Mask:
    beyond_px = core.distance_px - core.radius_px
    return np.asarray((beyond_px > 0) & (beyond_px <= _RIM_PX) & np.isfinite(core.counts))


def _blur(core: Core) -> tuple[Floats, Floats]:
    """The core's profile down and across, each of sum 1."""
    rim, peak = _rim(core), core.counts[CORE_REACH_PX, CORE_REACH_PX]
    above = np.where(np.isnan(core.counts), core.bell * peak, core.counts - (core.counts[rim].max(initial=0)))
    light = np.maximum(above, 0) * (core.distance_px <= core.radius_px)
    light[CORE_REACH_PX, CORE_REACH_PX] += 1e-9 * peak
    reach = min(int(core.radius_px) + 2, CORE_REACH_PX)
    kept = slice(CORE_REACH_PX - reach, CORE_REACH_PX + reach + 1)
    return light.sum(1)[kept] / light.sum(), light.sum(0)[kept] / light.sum()


def _blurred(image: Floats, blur: tuple[Floats, Floats]) -> Floats:
    down = ndimage.convolve1d(image, blur[0], 0, mode="nearest")
    return np.asarray(ndimage.convolve1d(down, blur[1], 1, mode="nearest"))


def _wings(core: Core, falloff: float) -> Floats:
    """A power law that levels off halfway into the core, in any scale."""
    wings = (1 + (2 * _distance_px(np.zeros(2)) / core.radius_px) ** 2) ** (-falloff / 2)
    wings[CORE_REACH_PX, CORE_REACH_PX] = 0
    return np.asarray(wings)


def _patched(signal: Floats, valid: Mask) -> Floats:
    around = ndimage.uniform_filter(signal * valid, 3) / np.maximum(ndimage.uniform_filter(valid * 1.0, 3), 0.1)
    return np.where(valid, signal, around).astype(np.float32)
