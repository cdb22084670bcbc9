"""The glare operator: g(u, t) = sum over u' of scan(u, u') * a(u, u') * x(u', t), on the pages that hold light."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ghostviewer.core.glare.lens_ghost import add_lens_ghost
from ghostviewer.core.glare.sums import Sources, Strips, entry_sums, sum_glare
from ghostviewer.core.glare.tables import HALO_WIDTHS_PX, Levels, glare_levels, halo_profiles
from ghostviewer.core.glare.timing import MOST_SHIFT_BINS, clock_bins_of, delayed, shifted
from ghostviewer.core.kernels.pages import Pages, empty_values, page_count
from ghostviewer.core.kernels.threads import THREADS, in_parallel
from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.model.beam import scan_rings, scan_weights
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Sensor

REFLECTOR_FLUX = 1.0
"""Photons a trial in one page above which a source is always worth summing exactly."""
_EXACT_PRODUCTS_PER_PIXEL = 80
"""The work that one application may spend on summing its brightest sources pixel by pixel."""


@dataclass(frozen=True, eq=False)
class GlareOperator:
    gsf: Gsf
    levels: Levels
    scan: Floats
    """(read row, lit row) from `scan_weights`."""
    delay: Floats
    """The share of glare that arrives 0, 1, 2, ... bins late."""
    gain: float = 1.0
    growth_per_px: float = 0.0
    halos: Floats = field(default_factory=lambda: np.zeros(len(HALO_WIDTHS_PX), np.float32))
    """How much of each of `halo_profiles` has been added to the GSF, before the gain."""
    clock_bins: Floats | None = None
    """(pixels,) how late each pixel's clock runs. Glare comes at its source's true time, and is stamped by its victim.
    """

    @property
    def margin_bins(self) -> tuple[int, int]:
        """How much earlier and later than its source glare may appear."""
        shift = 0 if self.clock_bins is None else math.ceil(min(float(abs(self.clock_bins).max()), MOST_SHIFT_BINS))
        return shift, shift + len(self.delay) - 1

    def on_one_clock(self, pages: Pages, values: Floats) -> Floats:
        return values if self.clock_bins is None else shifted(pages, values, -self.clock_bins)

    def on_own_clocks(self, pages: Pages, values: Floats) -> Floats:
        return values if self.clock_bins is None else shifted(pages, values, self.clock_bins)

    @cached_property
    def strips(self) -> Strips:
        """Rows that are read under the same light form a strip, and each strip is summed on its own."""
        first = np.flatnonzero(np.r_[True, (self.scan[1:] != self.scan[:-1]).any(1)])
        lit = self.scan[first] > 0
        bounds = [first, np.r_[first[1:], len(self.scan)], lit.argmax(1), lit.shape[1] - lit[:, ::-1].argmax(1)]
        return Strips(np.stack(bounds, 1).astype(np.int32), np.ascontiguousarray(self.scan[first], np.float32))

    @cached_property
    def veil(self) -> float:
        """Glare over direct light at the centre of an evenly lit frame: about the operator's largest eigenvalue."""
        rows, cols = self.gsf.shape
        return self.gain * float(self._unit_spread_onto(rows // 2, cols // 2).sum())

    def spread_onto(self, row: int, col: int) -> Floats:
        """(rows, cols) glare that this pixel receives from a source of 1 at each pixel, without approximation."""
        return self.gain * self._unit_spread_onto(row, col)

    def _unit_spread_onto(self, row: int, col: int) -> Floats:
        rows, cols = self.gsf.shape
        lit_rows = np.flatnonzero(self.scan[row])
        lit = slice(lit_rows[0], lit_rows[-1] + 1)
        kernels = self.gsf.kernels[:, row : row + rows, col : col + cols][:, ::-1, ::-1]
        distance_px = np.hypot(*np.ogrid[lit.start - row : lit.stop - row, -col : cols - col])
        spread = np.zeros((rows, cols), np.float32)
        spread[lit] = np.einsum("kij,kij->ij", self.gsf.weights[:, lit], kernels[:, lit])
        spread[lit] *= np.exp(self.growth_per_px * distance_px)
        if self.halos.any():
            spread[lit] += np.einsum("k,kij->ij", self.halos, halo_profiles(distance_px))
        if self.gsf.lens_ghost:
            spread[lit] += self.gsf.lens_ghost.spread_onto(row, col, (rows, cols))[lit]
        spread[lit] *= self.scan[row, lit, None]
        return spread

    def times(self, gain: float) -> "GlareOperator":
        scaled = replace(self, gain=self.gain * gain)
        vars(scaled).update(strips=self.strips, veil=self.veil * gain)
        return scaled

    def drifted(self, gain: float, halos: Floats, scan: Floats) -> "GlareOperator":
        """`gain` times this operator with these haloes added, under another scan."""
        halos = halos.astype(np.float32)
        levels = Levels._make(
            level._replace(table=level.table + np.einsum("k,kij->ij", halos, level.halos)) for level in self.levels
        )
        return replace(self, levels=levels, scan=scan, gain=self.gain * gain, halos=self.halos + halos)

    def apply(
        self,
        pages: Pages,
        light: Floats,
        *,
        brightness: Floats | None = None,
        faintest: float = 0.0,
        exact_above: float = np.inf,
        rough: bool = False,
    ) -> Floats:
        """The glare in each entry, from the (entries, LANES) direct light in all of them.

        An entry whose `brightness`, by default its sum, is no more than `faintest` casts none. Those above
        `exact_above` are summed pixel by pixel, and so are as many more of the brightest as there is time for.
        If `rough`, none are, and the faint entries count as evenly lit.
        """
        if self.clock_bins is not None:
            light, brightness = self.on_one_clock(pages, light), None
        if len(self.delay) > 1:
            light, brightness = delayed(pages, light, self.delay), None
        brightness = entry_sums(light) if brightness is None else brightness
        if not rough:
            exact_above = max(min(exact_above, self._affordable(pages, brightness)), faintest)
        sources = Sources(light, brightness, float(self.gain), float(faintest), float(exact_above), rough * self.veil)
        page_starts, bounds = np.arange(page_count(pages.bins)) * pages.rows, self.strips.bounds
        first, end = (pages.first_in_row[page_starts + bounds[:, side, None]] for side in (0, 1))
        tasks, glare = np.flatnonzero(end > first), empty_values(pages)
        # A few long tasks are dealt out in turn, since the bright pages lie together.
        few = len(bounds) == 1
        tasks = tasks[np.argsort(np.arange(len(tasks)) % THREADS, kind="stable")] if few else tasks
        inputs = tasks, pages, self.levels, self.strips, sources
        in_parallel(sum_glare, len(tasks), *inputs, glare, even=few, work=len(light) // 4)
        if self.gsf.lens_ghost and not rough:
            add_lens_ghost(self.gsf.lens_ghost, tasks, pages, self.strips, sources, glare)
        return self.on_own_clocks(pages, glare)

    def _affordable(self, pages: Pages, brightness: Floats) -> float:
        """The brightness above which there is time to sum entries exactly."""
        near, bounds = self.levels.near, self.strips.bounds
        lit_rows = min(2 * near.reach_rows + 1, int((bounds[:, 3] - bounds[:, 2]).max()))
        budget = _EXACT_PRODUCTS_PER_PIXEL * max(pages.rows * pages.cols, 50_000)
        share = budget / (lit_rows * (2 * near.reach_cols + 1) * max(len(brightness), 1))
        if share >= 1:
            return 0.0
        sample = brightness[:: len(brightness) // 2048 | 1]
        rank = int((1 - share) * len(sample))
        return float(np.partition(sample, rank)[rank])


def glare_operator(
    gsf: Gsf, sensor: Sensor, *, bin_width_s: float, band_rows: int = 0, growth_per_px: float = 0.0
) -> GlareOperator:
    """Prepare the operator for a sensor whose histograms, as they are processed, have bins of `bin_width_s`."""
    gsf.require_fit(sensor)
    scan = scan_weights(sensor, beam_spill=gsf.beam_spill, band_rows=band_rows)
    read, lit = np.nonzero(scan if band_rows else scan_rings(sensor) <= widest_spill_rows(sensor, gsf))
    reach_rows = int(abs(read - lit).max())
    levels = glare_levels(gsf, reach_rows=reach_rows, growth_per_px=growth_per_px)
    delay = _delay_by_bin(gsf, bin_width_s)
    return GlareOperator(
        gsf, levels, scan, delay, growth_per_px=growth_per_px, clock_bins=clock_bins_of(sensor, bin_width_s)
    )


def widest_spill_rows(sensor: Sensor, gsf: Gsf) -> int:
    """The rows beside a group that the tables cover: the beam may be wider than stated, or not stated at all."""
    return max(len(sensor.beam_spill if gsf.beam_spill is None else gsf.beam_spill) + 1, 3)


def _delay_by_bin(gsf: Gsf, bin_width_s: float) -> Floats:
    if gsf.delay_shares is None:
        return np.ones(1, np.float32)
    whole: Integers
    whole, part = np.divmod(np.arange(len(gsf.delay_shares)) * gsf.delay_step_s / bin_width_s, 1)
    both = np.r_[whole, whole + 1].astype(int)
    shares = np.bincount(both, np.r_[gsf.delay_shares * (1 - part), gsf.delay_shares * part])
    return np.asarray(shares[: np.searchsorted(shares.cumsum(), 1 - 1e-4) + 1], np.float32)
