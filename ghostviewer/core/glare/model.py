"""Where a frame's glare came from, worked out on demand from its sources. All in photons a trial."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ghostviewer.core.glare.echo_pages import pages_around, render_pulses, window_sums
from ghostviewer.core.glare.operator import REFLECTOR_FLUX, GlareOperator
from ghostviewer.core.glare.outside import Edge, OutsideSource
from ghostviewer.core.kernels.lanes import LANES
from ghostviewer.core.kernels.pages import empty_runs, pages_of
from ghostviewer.core.kernels.template import Template, coarsened, pulse_template
from ghostviewer.core.model.arrays import Floats, Integers, Mask
from ghostviewer.core.model.sensor import Timing


@dataclass(frozen=True, eq=False)
class GlareModel:
    """Arrays are (rows, cols, echoes), in the slots of the result's echoes."""

    operator: GlareOperator
    timing: Timing
    merged_bins: int
    """How many of the sensor's bins make one of the operator's."""
    reach: int
    """The operator's bins on each side of an echo that count as its window."""
    source_flux: Floats
    """The direct light that casts glare."""
    source_time_bins: Floats
    echo_glare: Floats
    outside: tuple[OutsideSource, ...] = ()
    """Their glare is part of `echo_glare`. Their images are in counts, and their times in the operator's bins."""

    def sources_of(self, row: int, col: int, echo: int) -> Floats:
        """Each source's part in one echo's glare. The parts add up to its glare from within the frame."""
        parts = np.zeros(self.source_flux.shape, np.float32)
        if not self.echo_glare[row, col, echo] > 0:
            return parts
        spread = self.operator.spread_onto(row, col)
        lit = (spread > 0)[..., None] & (self.source_flux > 0)
        lag_bins = self._on_clock_of(row, col)[lit] - self.source_time_bins[row, col, echo]
        parts[lit] = (spread[..., None] * self.source_flux)[lit] * np.interp(lag_bins, *self._overlap, 0, 0)
        return np.asarray(parts * (self._inside_glare[row, col, echo] / (parts.sum() or np.inf)), np.float32)

    def cast_by(self, sources: Mask) -> Floats:
        """The part of every echo's glare that these sources give."""
        share = self._window_glare(self.source_flux * sources) / np.maximum(self._all_window_glare, 1e-30)
        return np.asarray(np.clip(share, 0, 1) * self._inside_glare, np.float32)

    def histograms(self, rows: ArrayLike, cols: ArrayLike) -> Floats:
        """(pixels, bins) glare in each bin of these pixels."""
        pixels = np.ravel_multi_index(np.broadcast_arrays(np.ravel(rows), np.ravel(cols)), self._shape[:2])
        if len(pixels) > 8:
            inside = self._spread(pixels, 0, self._shape[2])
        else:
            inside = np.array([self._exact_histogram(*divmod(pixel, self._shape[1])) for pixel in pixels])
        return inside + sum(source.image.ravel()[pixels, None] * self._profile(source) for source in self.outside)

    def time_slice(self, time_bin: int) -> Floats:
        """(rows, cols) glare in one bin."""
        rows, cols, bins = self._shape
        merged = min(time_bin // self.merged_bins, bins - 1)
        glare = self._spread(np.arange(rows * cols), merged, merged + 1)
        return glare[:, 0].reshape(rows, cols) + sum(
            each.image * self._profile(each)[time_bin] for each in self.outside
        )

    def from_outside(self, row: int, col: int, echo: int) -> dict[Edge, float]:
        """The glare in one echo that comes from beyond each edge of the frame."""
        return {
            edge: glare for edge, parts in self.outside_glare.items() if (glare := float(parts[row, col, echo])) > 0
        }

    @cached_property
    def outside_glare(self) -> dict[Edge, Floats]:
        """The part of every echo's glare that comes from beyond each edge that has a source."""
        times = self._times.reshape(self.source_flux.shape)
        parts: dict[Edge, Floats] = {}
        for source in self.outside:
            arrived, edges = np.r_[0, source.profile.cumsum()], np.arange(len(source.profile) + 1)
            share = np.interp(times + self.reach + 0.5, edges, arrived) - np.interp(
                times - self.reach - 0.5, edges, arrived
            )
            parts[source.edge] = parts.get(source.edge, 0) + share * source.image[..., None] / self.timing.trials
        # Windows and fitted pulses differ a little, so the parts are held to the echo's whole glare.
        whole = sum(parts.values()) + self._all_window_glare + 1e-30 if parts else 1
        return {
            edge: (part / whole * np.nan_to_num(self.echo_glare)).astype(np.float32) for edge, part in parts.items()
        }

    @cached_property
    def _inside_glare(self) -> Floats:
        return np.asarray(np.nan_to_num(self.echo_glare) - sum(self.outside_glare.values()))

    def _profile(self, source: OutsideSource) -> Floats:
        """Its glare's photons a trial in each of the sensor's bins, for each count of its image."""
        profile = np.pad(source.profile, (0, 1)).repeat(self.merged_bins)[: self.timing.bins]
        return profile / np.float32(self.merged_bins * self.timing.trials)

    @property
    def _shape(self) -> tuple[int, int, int]:
        return *self.operator.gsf.shape, self.timing.bins // self.merged_bins

    @cached_property
    def _template(self) -> Template:
        return pulse_template(self.timing.pulse, coarsened(self.timing, self.merged_bins).bin_width_s)

    @cached_property
    def _times(self) -> Floats:
        times = np.nan_to_num(self.source_time_bins / np.float32(self.merged_bins))
        return np.asarray(times.reshape(-1, times.shape[-1]), np.float32)

    @cached_property
    def _overlap(self) -> tuple[Floats, Floats]:
        """By a source's lag behind an echo, in bins: the share of its glare that falls in that echo's window."""
        lag = np.arange(-self.timing.bins, self.timing.bins, 0.25)
        centroid = lag[:, None] + np.arange(len(self.operator.delay)) * self.merged_bins
        half, pulse, width_s = (self.reach + 0.5) * self.merged_bins, self.timing.pulse, self.timing.bin_width_s
        inside = pulse.share_before((half - centroid) * width_s) - pulse.share_before((-half - centroid) * width_s)
        return lag, inside @ self.operator.delay

    @cached_property
    def _all_window_glare(self) -> Floats:
        return self._window_glare(self.source_flux)

    def _on_clock_of(self, row: int, col: int) -> Floats:
        """The sources' times as this pixel would stamp them."""
        if self.operator.clock_bins is None:
            return self.source_time_bins
        late_bins = self.operator.clock_bins.reshape(*self._shape[:2], 1) * self.merged_bins
        return np.asarray(self.source_time_bins + (late_bins[row, col] - late_bins))

    def _window_glare(self, flux: Floats) -> Floats:
        present = np.isfinite(self.source_time_bins).astype(np.float32).reshape(self._times.shape)
        flux = flux.astype(np.float32).reshape(self._times.shape)
        glare = echo_glare(self.operator, self._template, self._shape, present, flux, self._times, self.reach)
        return glare.reshape(self.source_flux.shape)

    def _exact_histogram(self, row: int, col: int) -> Floats:
        steps, timing = 8, self.timing
        arriving = self.operator.spread_onto(row, col)[..., None] * self.source_flux
        lit = arriving > 0
        step = np.clip(np.rint(self._on_clock_of(row, col)[lit] * steps).astype(int), 0, timing.bins * steps - 1)
        by_phase = np.bincount(step, arriving[lit], timing.bins * steps).reshape(-1, steps).T
        lead, length = (int(abs(edge_s) / timing.bin_width_s) + 2 for edge_s in timing.pulse.edges_s[[0, -1]])
        pulses = timing.pulse.binned(lead + np.arange(steps) / steps, lead + length, timing.bin_width_s)
        prompt = np.sum([np.convolve(sources, pulse) for sources, pulse in zip(by_phase, pulses, strict=True)], 0)
        delay = np.zeros((len(self.operator.delay) - 1) * self.merged_bins + 1)
        delay[:: self.merged_bins] = self.operator.delay
        return np.asarray(np.convolve(prompt, delay)[lead : lead + timing.bins], np.float32)

    def _spread(self, pixels: Integers, first_bin: int, end_bin: int) -> Floats:
        """Glare at many pixels between two of the operator's bins, given on the sensor's bins."""
        rows, cols, bins = self._shape
        flux = self.source_flux.reshape(self._times.shape)
        last_lag = self._template.share.shape[1] - self._template.lead - LANES + len(self.operator.delay)
        lit = flux > 0
        starts = np.where(lit, self._times - self._template.lead + LANES, bins).min(1)
        ends = np.where(lit, self._times + last_lag, 0).max(1)
        starts[pixels], ends[pixels] = 0, bins
        runs = empty_runs(rows * cols)
        runs[:, 1] = np.clip(starts, max(first_bin - len(self.operator.delay) + 1, 0), bins) // LANES
        runs[:, 2] = -(-np.clip(ends, 0, end_bin) // LANES)
        runs[:, 0] = runs[:, 2] > runs[:, 1]
        pages = pages_of(runs, rows, cols, bins)
        glare = self.operator.apply(pages, render_pulses(pages, self._template, flux, self._times)).reshape(-1)
        origin = (pages.first_entry[pixels] - runs[pixels, 1]) * LANES
        merged = np.maximum(glare[origin[:, None] + np.arange(first_bin, end_bin)], 0) / self.merged_bins
        left_out = self.timing.bins % self.merged_bins * (end_bin == bins)
        return np.pad(merged.repeat(self.merged_bins, 1), ((0, 0), (0, left_out)))


def echo_glare(
    operator: GlareOperator,
    template: Template,
    shape: tuple[int, int, int],
    present: Floats,
    flux: Floats,
    time_bins: Floats,
    reach: int,
) -> Floats:
    """(pixels, echoes) glare in each echo's window, with every echo as a source of `flux`.

    g(u, k) = sum over u' != u of a(u, u') * sum over k' of o(t(u', k') - t(u, k)) * flux(u', k'), where o is the
    share of a pulse that falls in the window.
    """
    after_bins = max(reach, 2 * LANES - template.core_lead) + len(operator.delay) - 1
    pages = pages_around(present, time_bins, shape, before_bins=max(reach, template.core_lead), after_bins=after_bins)
    glare = operator.apply(pages, render_pulses(pages, template, flux, time_bins), exact_above=REFLECTOR_FLUX)
    return window_sums(pages, glare, present, time_bins, reach)
