"""What a frame says about its own GSF, read from probes: echoes that lie where a bright source casts its glare.

A probe's light is gain * GSF + haloes, under a beam spill that may also have changed. Either it is that glare alone,
with a heavy-tailed relative error, or a surface of any brightness adds to it. The fit maximises the likelihood of
that mixture, so surfaces neither pull it up nor widen its error.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ghostviewer.core.glare.operator import GlareOperator
from ghostviewer.core.glare.outside import OutsideSource
from ghostviewer.core.glare.tables import HALO_WIDTHS_PX, halo_profiles
from ghostviewer.core.kernels.jit import kernel
from ghostviewer.core.kernels.lanes import LANES, get, load, store
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.methods.joint import budget
from ghostviewer.core.methods.joint.echoes.table import EchoTable, any_other, echoes_of
from ghostviewer.core.methods.joint.glare.sheet_glare import glare_at
from ghostviewer.core.model.arrays import Array, Floats, Integers, median, percentile
from ghostviewer.core.pipeline.clearance import Reference, usual_counts, white_counts_at

_FEWEST_PROBES, _MOST_PROBES, _SAMPLED_PIXELS = 30, 400, 1100
_INDEPENDENT_PROBES = 100
"""Neighbouring probes share their errors, so against the priors all of them count as only this many."""
_SOURCE_SHARE, _SOURCES_PER_PROBE = 0.02, 300
"""A source has this share of the brightest echo's light. Beyond _NEAR_PX, only so many of them are summed."""
_NEAR_PX = 3
_SOURCE_CONTRAST = 5.0
"""A probe's sources outshine it this many times, so that it cannot be part of the same surface."""
_PROBE_SIGMA = 8.0
_OUTSHINING = 10.0
"""Glare that is this many times a usual surface's light shows its own strength, whatever lies under it."""
_MOST_OUTSIDE = 0.3
"""Of a probe's light. Glare from outside the frame was fitted to the frame, so it says nothing of the GSF."""
_CLEAR_PRIOR, _OPAQUE_PRIOR = 0.9, 0.5
"""That a probe is glare alone: if its pixel sees a surface at another range, and if not."""
_SURFACE_DECADES = 2.0
"""Over which the brightness of a surface under glare is spread evenly, on a log scale."""
_FREEDOM = 4
"""Of the Student's t with which glare errs."""
_GOOD_ERROR, _GOOD_OUTLIERS = 0.025, 0.03
"""With no more error and outliers than these, one gain is enough."""
_LEAST_EVIDENCE = 0.15
"""The log likelihood for each probe that haloes and spill must gain over one gain."""
_GAIN_DOUBT, _DIRT_DOUBT, _CLEANING_DOUBT, _CORE_DOUBT = 0.3, 1.5, 0.15, 10.0
"""Priors, as shares of the GSF. Lenses gather dirt more often than they lose it, and wide spots hide the core."""
_FAINTEST_SPILL = 0.003
_PLAIN_STEPS, _FULL_STEPS = 4, 10


class Basis(NamedTuple):
    """A GSF as the fit sees it: the same at every pixel, and cut up by the row that the light comes from."""

    terms: Floats
    """(2 * reach + 1, 2 * cols - 1, LANES) the field's mean GSF and each halo, by offset."""
    ring: Integers
    """(read row, lit row) 0 for rows lit in full, 1, 2, ... for those of the spill, -1 for the rest."""
    spill: Floats
    """The brightness of each ring."""
    halo_scale: Floats
    """How much of each halo would double the GSF at that halo's width."""
    in_core: Array
    """Which haloes lie where the calibration could not measure."""


@dataclass(frozen=True)
class Drift:
    """The glare of a frame, as `gain` times the calibrated GSF with these haloes added."""

    gain: float
    halos: Floats
    spill: Floats
    probes: int = 0
    """How many echoes of glare alone it rests on."""
    error: float = 0.0
    """Their relative scatter about it."""
    strength: float = 1.0
    """Their light over what the calibration predicts."""


class Probes(NamedTuple):
    light: Floats
    glare: Floats
    variance: Floats
    prior: Floats
    parts: Floats
    """(probes, rings, terms) their glare by where it comes from and by term of the basis."""


def basis_of(operator: GlareOperator, ring: Integers) -> Basis:
    gsf, (rows, cols) = operator.gsf, operator.gsf.shape
    read, lit = np.nonzero(ring >= 0)
    reach = int(abs(read - lit).max())
    distance_px = np.hypot(*np.ogrid[-reach : reach + 1, 1 - cols : cols], dtype=np.float32)
    mean = np.tensordot(gsf.weights.mean((1, 2)), gsf.kernels[:, rows - 1 - reach : rows + reach], 1)
    mean *= np.exp(operator.growth_per_px * distance_px)
    halos = halo_profiles(distance_px)
    terms = np.zeros((*mean.shape, LANES), np.float32)
    terms[..., 0], terms[..., 1 : 1 + len(halos)] = mean, np.moveaxis(halos, 0, -1)
    log_distance = np.log(np.maximum(distance_px, 0.1))
    rims = [abs(log_distance - np.log(np.clip(width, 1, cols / 2 + 1))) < 0.4 for width in HALO_WIDTHS_PX]
    scale = np.array([abs(mean[rim]).sum() / max(halo[rim].sum(), 1e-9) for halo, rim in zip(halos, rims, strict=True)])
    spill = np.array([operator.scan[ring == index].max(initial=0) for index in range(ring.max() + 1)])
    return Basis(terms, ring.astype(np.int32), spill, scale, gsf.core_px > HALO_WIDTHS_PX)


def no_drift(basis: Basis) -> Drift:
    return Drift(1.0, np.zeros(len(HALO_WIDTHS_PX)), basis.spill)


def fit_drift(probes: Probes, basis: Basis, used: Drift) -> tuple[Drift, float, float]:
    """Improve `used`, the drift under which the probes' glare was predicted.

    Also returns the common factor by which that glare changes, and how far most of it changes besides. With too few
    probes, `used` stands.
    """
    if len(probes.light) < _FEWEST_PROBES:
        return used, 1.0, 0.0
    glare = np.maximum(probes.glare, 0.01 * probes.light)
    factor, error = _densest(probes.light / glare)
    for _ in range(_PLAIN_STEPS):
        weight, error, alone, evidence = _weigh(probes, glare * factor, error)
        factor = float(weight @ (glare * probes.light) / (weight @ glare**2))
    count, outliers = round(alone.sum()), np.mean((alone < 0.5)[probes.prior == _CLEAR_PRIOR].sum() / len(alone))
    plain = Drift(used.gain * factor, used.halos * factor, used.spill, count, error, used.strength * factor)
    if error < _GOOD_ERROR and outliers < _GOOD_OUTLIERS:
        return plain, factor, 0.0

    fitted, model, fitted_evidence = _fit_shape(probes, basis, plain, glare * factor)
    if fitted_evidence < evidence + _LEAST_EVIDENCE:
        return (plain, factor, 0.0) if count >= _FEWEST_PROBES else (used, 1.0, 0.0)
    moved = model / glare
    factor = float(median(moved))
    return replace(fitted, strength=used.strength * factor), factor, float(percentile(abs(moved / factor - 1), 95))


def _densest(ratios: Floats) -> tuple[float, float]:
    """The middle of the tightest third of the ratios, and about the relative scatter that its width implies."""
    logs, third = np.sort(np.log(ratios)), len(ratios) // 3
    widths = logs[third:] - logs[: len(logs) - third]
    start = int(widths.argmin())
    return float(np.exp(logs[start + third // 2])), max(float(widths[start]), budget.GLARE_LEAST)


def _weigh(probes: Probes, model: Floats, error: float) -> tuple[Floats, float, Floats, float]:
    """One step of expectation-maximisation: each probe's weight in least squares, a better error, each one's chance of
    being glare alone, and their mean log likelihood.
    """
    excess, scatter = probes.light - model, error**2 * model * np.maximum(probes.light, model / 4)
    variance = probes.variance + scatter
    deviation, squared = np.sqrt(variance), excess**2 / variance
    alone = probes.prior * 0.375 * (1 + squared / _FREEDOM) ** (-(_FREEDOM + 1) / 2) / deviation
    brighter = np.clip(excess / (2 * deviation), 0.001, 1) / (abs(excess) + 2 * deviation)
    likelihood = alone + (1 - probes.prior) * brighter / (_SURFACE_DECADES * np.log(10))
    chance = alone / likelihood
    weight, say = chance * (_FREEDOM + 1) / (_FREEDOM + squared), (scatter / variance) ** 2
    growth = ((say * weight) @ squared + 1) / (say @ chance + 1)
    better = min(max(error * float(growth) ** 0.75, budget.GLARE_LEAST / 2), 1.0)
    return weight / variance, better, chance, float(np.log(likelihood).mean())


def _fit_shape(probes: Probes, basis: Basis, start: Drift, model: Floats) -> tuple[Drift, Floats, float]:
    """Gauss-Newton in the gain, the haloes and the spill, from so wide an error that every probe has a say at first."""
    scale = np.r_[1, basis.halo_scale]
    parts, terms = probes.parts * scale, len(scale)
    values = np.r_[np.r_[start.gain, start.halos] / scale, start.spill[1:]]
    # What the basis leaves of the glare that was predicted, such as a lens ghost or an outside source's, stays.
    rest = model - parts @ values[:terms] @ start.spill
    expected = np.r_[np.eye(terms)[0], basis.spill[1:]]
    unstated = np.cumprod(np.where(basis.spill > 0, basis.spill, 0.5))[1:] * (basis.spill[1:] == 0)
    doubts = np.r_[np.full(terms, _GAIN_DOUBT), 0.02 + 0.5 * np.maximum(basis.spill[1:], unstated)]
    error, independent = min(max(4 * start.error, 0.15), 1.0), min(1, _INDEPENDENT_PROBES / len(model))
    for _ in range(_FULL_STEPS):
        weight, better, alone, evidence = _weigh(probes, model, error)
        error = max(better, error / 2)
        slopes = np.hstack([np.r_[1, values[terms:]] @ parts, (parts @ values[:terms])[:, 1:]])
        doubts[1:terms] = np.where(
            values[1:terms] < 0, _CLEANING_DOUBT, np.where(basis.in_core, _CORE_DOUBT, _DIRT_DOUBT)
        )
        weighted = slopes.T * weight * independent
        pull = weighted @ (probes.light - model) + (expected - values) / doubts**2
        values += np.linalg.solve(weighted @ slopes + np.diag(doubts**-2.0), pull)
        values[0], values[terms:] = max(values[0], 0.2), np.clip(values[terms:], 0, 1)
        model = np.maximum(rest + parts @ values[:terms] @ np.r_[1, values[terms:]], 0.01 * probes.light)
    spill = np.r_[1, np.where(values[terms:] < _FAINTEST_SPILL, 0, values[terms:])]
    return Drift(values[0], (values[:terms] * scale)[1:], spill, round(alone.sum()), error), model, evidence


def probes_in(
    table: EchoTable,
    basis: Basis,
    used: Drift,
    base_gain: float,
    reference: Reference,
    outside: list[OutsideSource],
    open_view: bool,
) -> Probes:
    pixel_count, reach = len(table.filled), basis.terms.shape[0] // 2
    least = max(_SOURCE_SHARE * float(table.brightest.max()), 1.0)
    sources = np.flatnonzero(table.brightest > least)
    if outside:
        # Ordinary surfaces are then lit beyond the frame too, so only a reflector's glare can be held against the GSF.
        light, time_bins = table.brightest[sources], table.brightest_bins[sources]
        white = white_counts_at(reference, time_bins)
        sources = sources[light > white + glare_at(outside, sources, time_bins, reference.width_bins)]
    thinning = int(len(sources) * min(1.0, 4 * reach / table.rows)) // _SOURCES_PER_PROBE | 1
    # An even sample, and pixels close to sources, which are few and show the GSF's core.
    close = sources[:: len(sources) // 40 + 1, None] + [-3, -2, 2, 3]
    pixels = np.union1d(np.arange(0, pixel_count, pixel_count // _SAMPLED_PIXELS | 1), close % pixel_count)
    echoes, index = echoes_of(table, pixels)
    light, noise = echoes["own"] + echoes["glare"], echoes["noise"]
    solid = echoes["own"] > np.maximum(echoes["by_gain"], _PROBE_SIGMA * noise)
    clear = any_other(solid, index)
    usual = usual_counts(reference, echoes["time_bins"])
    telling = (light > _PROBE_SIGMA * noise) & (clear | open_view | (echoes["glare"] > _OUTSHINING * usual))
    telling &= glare_at(outside, pixels[index], echoes["time_bins"], reference.width_bins) < _MOST_OUTSIDE * light
    chosen = np.flatnonzero(telling & (light < least / _SOURCE_SHARE / _SOURCE_CONTRAST))

    sources = sources[::thinning]
    first_in_row = np.searchsorted(sources, np.arange(table.rows + 1) * table.cols)
    inputs = table, sources, first_in_row, thinning, least, reference.width_bins, basis
    # Where most of these echoes are probes, a sample of them is enough.
    for tried in (chosen[:: len(chosen) // _MOST_PROBES + 1], chosen):
        parts, contrast = np.zeros((len(tried), len(basis.spill), LANES), np.float32), np.zeros(len(tried), np.float32)
        at = pixels[index[tried]], echoes["time_bins"][tried]
        in_parallel(_sum_parts, len(tried), *at, *inputs, parts, contrast, work=16 * len(tried))
        lit = np.flatnonzero(
            (contrast > _SOURCE_CONTRAST * light[tried]) & (parts[..., 0].sum(1) > 0.02 * light[tried])
        )
        if len(lit) >= _MOST_PROBES / 2 or len(tried) == len(chosen):
            break
    lit = lit[:: len(lit) // _MOST_PROBES + 1]
    chosen, parts = tried[lit], parts[lit, :, : 1 + len(HALO_WIDTHS_PX)] * base_gain
    echoes, clear = echoes[chosen], clear[chosen]
    light, glare = (echoes["own"] + echoes["glare"]).astype(float), echoes["glare"].astype(float)

    # The operator knows the GSF at each source's own place, and the dim sources too.
    from_gsf, from_halos = parts[..., 0] @ used.spill * used.gain, parts[..., 1:] @ used.halos @ used.spill
    exact = np.clip((glare - from_halos) / np.maximum(from_gsf, 1e-9), 0.3, 3)
    parts[..., 0] *= np.where(from_gsf > 0.05 * light, exact, 1)[:, None]
    # A pixel that shows no surface elsewhere may have a dark one right here, whose light is no outlier.
    dark = np.minimum(usual[chosen] / (4 if open_view else 1), 0.2 * light)
    variance = echoes["noise"].astype(float) ** 2 + ~clear * dark**2
    return Probes(light, glare, variance, np.where(clear, _CLEAR_PRIOR, _OPAQUE_PRIOR), parts.astype(float))


@kernel
def _sum_parts(
    first_probe: int,
    end_probe: int,
    pixels: Integers,
    time_bins: Floats,
    table: EchoTable,
    sources: Integers,
    first_in_row: Integers,
    thinning: int,
    least: float,
    width_bins: float,
    basis: Basis,
    parts: Floats,
    contrast: Floats,
) -> None:
    """Each probe's glare by ring and term, and the light of its usual source."""
    rows, cols, reach, side = table.rows, table.cols, basis.terms.shape[0] // 2, 2 * _NEAR_PX + 1
    source_rows, source_bins = sources // cols, table.brightest_bins[sources]
    for probe in range(first_probe, end_probe):
        row, col, weighted, plain = pixels[probe] // cols, pixels[probe] % cols, 0.0, 1e-30
        first, end = first_in_row[max(row - reach, 0)], first_in_row[min(row + reach + 1, rows)]
        for index in range(first, end + side * side * (end > first)):
            if index < end:
                if abs(source_bins[index] - time_bins[probe]) > 1.5 * width_bins:
                    continue
                down, across = row - source_rows[index], col - (sources[index] - source_rows[index] * cols)
                weight = thinning * (max(abs(down), abs(across)) > _NEAR_PX)
            elif weighted > 0 or thinning > 1 or end - first < side * side:
                down, across = (index - end) // side - _NEAR_PX, (index - end) % side - _NEAR_PX
                weight = int(0 <= row - down < rows and 0 <= col - across < cols and abs(down) <= reach)
            else:
                break
            source = pixels[probe] - down * cols - across
            if weight and table.brightest[source] > least and basis.ring[row, row - down] >= 0:
                # About the overlap of two pulses that far apart.
                overlap = (
                    max(1 - ((table.brightest_bins[source] - time_bins[probe]) / (1.5 * width_bins)) ** 2, 0.0) ** 3
                )
                amount = table.brightest[source] * overlap
                at = (probe * parts.shape[1] + get(basis.ring, row * rows + row - down)) * LANES
                offset = ((down + reach) * basis.terms.shape[1] + across + cols - 1) * LANES
                store(parts, at, load(parts, at) + load(basis.terms, offset) * (amount * weight))
                weighted, plain = weighted + weight * amount * amount, plain + weight * amount
        contrast[probe] = weighted / plain
