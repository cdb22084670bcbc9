"""What a frame says about its own GSF, read from the echoes that are glare and nothing else.

The model is gain * GSF + haloes, under a beam spill that may also have changed. Real light can only add to an
echo, so the fit leans on those that lie at or below it.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ghostviewer.core.glare.operator import GlareOperator
from ghostviewer.core.glare.tables import HALO_WIDTHS_PX, halo_profiles
from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.lanes import LANES, above, get, larger, load, store, total
from ghostviewer.core.kernels.memory import recycled
from ghostviewer.core.kernels.pages import Pages
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.methods.joint.linear import Linear
from ghostviewer.core.methods.joint.solver import Solution
from ghostviewer.core.model.arrays import Floats, Integers

_FEWEST_WITNESSES = 30
_FITTED_WITNESSES = 400
_SOURCES_PER_WITNESS = 400
_FAINTEST_SPILL = 0.003
_TIGHTENING = 1.6
_SAMPLED_PIXELS = 1100
_SOURCE_CONTRAST = 5.0
"""A witness's sources outshine it this many times, so that it cannot be part of the same surface."""
_OUTLYING = 0.06
"""A witness disagrees when it is off by three times this share of its glare, besides shot noise."""
_LEAST_ERROR = 0.008


class Spread(NamedTuple):
    """A GSF as the fit sees it: the same at every pixel, and cut up by the row that the light comes from."""

    terms: Floats
    """(2 * reach + 1, 2 * cols - 1, LANES) the field's mean GSF and each halo, by offset."""
    ring: Integers
    """(read row, lit row) 0 for rows lit in full, 1, 2, ... for those of the spill, -1 for the rest."""
    spill: Floats
    """The brightness of each ring."""
    halo_scale: Floats
    """How much of each halo would double the GSF at that halo's width."""


@dataclass(frozen=True)
class GlareFit:
    gain: float
    halos: Floats
    spill: Floats
    witnesses: int = 0
    error: float = 0.0
    """Relative scatter of the witnesses about the fit."""
    change: float = 0.0
    """How far the fit moves most witnesses' predicted glare, besides one common factor."""
    factor: float = 1.0
    """That factor."""
    shape_error: float = 0.0
    """Relative scatter of the witnesses' single bins, once each one's size is allowed for."""


def spread_of(operator: GlareOperator, ring: Integers) -> Spread:
    rows, cols = operator.gsf.shape
    read, lit = np.nonzero(ring >= 0)
    reach = int(abs(read - lit).max())
    distance_px = np.hypot(*np.ogrid[-reach : reach + 1, 1 - cols : cols])
    mean = np.einsum(
        "k,kij->ij", operator.gsf.weights.mean((1, 2)), operator.gsf.kernels[:, rows - 1 - reach : rows + reach]
    )
    mean *= np.exp(operator.growth_per_px * distance_px)
    halos = halo_profiles(distance_px)
    terms = np.zeros((*mean.shape, LANES), np.float32)
    terms[..., 0], terms[..., 1 : 1 + len(halos)] = mean, np.moveaxis(halos, 0, -1)
    rims = [abs(np.log(np.maximum(distance_px, 0.1) / min(width, cols / 2 + 1))) < 0.4 for width in HALO_WIDTHS_PX]
    scale = np.array([abs(mean[rim]).sum() / max(halo[rim].sum(), 1e-9) for halo, rim in zip(halos, rims, strict=True)])
    spill = np.array([operator.scan[ring == index].max(initial=0) for index in range(ring.max() + 1)])
    return Spread(terms, ring.astype(np.int32), spill, scale)


def unfitted(spread: Spread) -> GlareFit:
    return GlareFit(1.0, np.zeros(len(HALO_WIDTHS_PX)), spread.spill)


def fit_glare(linear: Linear, solution: Solution, spread: Spread, used: GlareFit, base_gain: float) -> GlareFit:
    """Improve `used`, the fit under which `solution` was found. It comes back unchanged without enough witnesses."""
    light, glare, variance, misshapen, parts = _witnesses(linear, solution, spread, used, base_gain)
    if len(light) < _FEWEST_WITNESSES:
        return replace(used, change=0.0, factor=1.0)
    factor = float(np.exp(_densest(np.log(light / np.maximum(glare, 0.01 * light)), variance / light**2)))
    error = _scatter(light, glare * factor, variance)
    outliers = np.mean(abs(light - glare * factor) > 3 * np.sqrt(variance + (_OUTLYING * glare) ** 2))
    shape_error = float(np.sqrt(max(np.sort(misshapen)[len(light) * 2 // 3], 0)))
    plain = GlareFit(used.gain * factor, used.halos * factor, used.spill, len(light), error, 0.0, factor, shape_error)
    if error < 0.025 and outliers < 0.02:
        return plain

    scale = np.r_[1, spread.halo_scale]
    parts, few = parts * scale, slice(None, None, len(light) // _FITTED_WITNESSES + 1)
    mix, spill = np.r_[plain.gain, plain.halos] / scale, plain.spill.astype(float)
    _refine(mix, spill, light[few], variance[few], np.ascontiguousarray(parts[few]), spread.spill, error)
    spill[spill < _FAINTEST_SPILL] = 0
    model = np.maximum(parts @ mix @ spill, 0.01 * light)
    fitted_error = _scatter(light, model, variance)
    still = np.mean(abs(light - model) > 3 * np.sqrt(variance + (_OUTLYING * model) ** 2))
    if fitted_error > 0.8 * error and still > 0.7 * outliers:
        return plain
    moved = model / np.maximum(glare, 0.01 * light)
    change = float(np.sort(abs(moved / factor - 1))[len(light) * 9 // 10])
    return GlareFit(
        mix[0], (mix * scale)[1:], spill, len(light), fitted_error, change, float(np.median(moved)), shape_error
    )


def _refine(
    mix: Floats, spill: Floats, light: Floats, variance: Floats, parts: Floats, stated_spill: Floats, error: float
) -> None:
    """Gauss-Newton on `mix` and `spill`, in place, with ever less patience for witnesses that disagree."""
    terms = len(mix)
    unstated = np.cumprod(np.where(stated_spill > 0, stated_spill, 0.5))[1:] * (stated_spill[1:] == 0)
    expected = np.concatenate([np.eye(terms)[0], stated_spill[1:]])
    doubts = np.concatenate([np.full(terms, 0.3), 0.02 + 0.5 * np.maximum(stated_spill[1:], unstated)])
    slopes, loosest, tightest = np.empty((len(light), len(doubts))), 3 * max(error, 0.02), max(0.1 * error, 0.03)
    # Neighbouring witnesses share their errors, so together they count for fewer than they are.
    independent = min(1, 60 / len(light))
    steps = math.ceil(math.log(loosest / tightest) / math.log(_TIGHTENING)) + 1
    for step in range(steps):
        tolerance = loosest / _TIGHTENING**step
        slopes[:, :terms], slopes[:, terms:] = spill @ parts, (parts @ mix)[:, 1:]
        residual = light - slopes[:, :terms] @ mix
        noise = variance + (tolerance * (light - np.minimum(np.maximum(residual, 0), 0.7 * light))) ** 2
        weight = independent / (noise * (1 + residual**2 / (noise * (6 - 4 * (residual > 0)))) ** 2)
        # Lenses gather dirt far more often than they lose it.
        doubts[1:terms] = 1.5 - 1.35 * (mix[1:] < 0)
        weighted, pull = slopes.T * weight, (expected - np.concatenate([mix, spill[1:]])) / doubts**2
        change = np.linalg.solve(weighted @ slopes + np.diag(doubts**-2.0), weighted @ residual + pull)
        mix += change[:terms]
        mix[0], spill[1:] = max(mix[0], 0.2), np.minimum(np.maximum(spill[1:] + change[terms:], 0), 1)


def _densest(values: Floats, variance: Floats) -> float:
    """The middle of the tightest half of the values that are least noisy."""
    values = np.sort(values[variance <= np.sort(variance)[len(values) // 2]])
    half = len(values) // 2
    start = int((values[half:] - values[: len(values) - half]).argmin())
    return float(values[start + half // 2])


def _scatter(light: Floats, model: Floats, variance: Floats) -> float:
    """The relative error that, with shot noise, covers the witnesses as a standard deviation would."""
    relative = np.sqrt(np.maximum((light - model) ** 2 / 1.28**2 - variance, 0)) / np.maximum(model, 0.01 * light)
    precise = variance / light**2
    relative = np.sort(relative[precise <= np.sort(precise)[len(light) * 2 // 3]])
    return float(np.clip(relative[int(0.8 * len(relative))], _LEAST_ERROR, 1))


def _witnesses(
    linear: Linear, solution: Solution, spread: Spread, used: GlareFit, base_gain: float
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Light, predicted glare, variance, squared error of shape, and (witnesses, rings, terms) glare by term."""
    pages, brightness = linear.pages, solution.brightness
    pixels = np.arange(0, pages.rows * pages.cols, pages.rows * pages.cols // _SAMPLED_PIXELS | 1)
    lit_pixels = pixels[pages.first_entry[pixels + 1] > pages.first_entry[pixels]]
    terms = 1 + len(HALO_WIDTHS_PX)
    readings, parts = (
        np.zeros((len(pixels), 7), np.float32),
        np.zeros((len(pixels), len(spread.spill), LANES), np.float32),
    )
    if len(lit_pixels):
        starts, found = np.empty(len(pages.first_in_row), np.int32), recycled(len(brightness), 3).view(np.int32)
        faintest = max(0.02 * float(brightness.max()), 1.0)
        lit_share = min(1.0, spread.terms.shape[0] / pages.rows * 2)
        thinning = int(np.count_nonzero(brightness > faintest) * lit_share) // _SOURCES_PER_WITNESS | 1
        _list_sources(pages, brightness, faintest, thinning, starts, found)
        inputs = (pixels, linear, solution.glare, brightness, starts, found, spread)
        in_parallel(_witness, len(pixels), *inputs, readings, parts, even=True)
        parts *= thinning * base_gain
    light, glare, variance, elsewhere, source, beyond, misshapen = readings.T.astype(float)
    ordinary = np.median((elsewhere + light)[light + elsewhere > 0]) if (light + elsewhere > 0).any() else 0.0
    parts = parts[..., :terms].astype(float)
    from_gsf, from_halos = parts[..., 0] @ used.spill * used.gain, parts[..., 1:] @ used.halos @ used.spill
    good = (
        (light > 8 * np.sqrt(variance))
        & (source > _SOURCE_CONTRAST * light)
        & (glare < 2 * (from_gsf + from_halos) + 0.2 * light)
    )
    good &= parts[..., 0].sum(1) > 0.05 * light
    # The operator knows the GSF at each source's own place, and the dim sources too.
    parts[..., 0] *= np.where(
        from_gsf > 0.05 * light, np.clip((glare - from_halos) / np.maximum(from_gsf, 1e-9), 0.3, 3), 1
    )[:, None]
    # A pixel that shows no surface elsewhere may show one right here, under the glare, unless there is none
    # beyond the band of rows that the glare fills.
    variance = variance + (elsewhere < 0.2 * ordinary) * np.minimum(ordinary, beyond) ** 2
    good &= light > 3 * np.sqrt(variance)
    return light[good], glare[good], variance[good], misshapen[good], parts[good]


@kernel
def _list_sources(
    pages: Pages, brightness: Floats, faintest: float, step: int, starts: Integers, sources: Integers
) -> None:
    """Row, column and number of every `step`th bright entry. `starts` is to this list as `first_in_row` is to all."""
    count = seen = 0
    for line in range(len(starts) - 1):
        starts[line] = count
        for place in range(pages.first_in_row[line], pages.first_in_row[line + 1]):
            entry = get(pages.by_page, 2 * place)
            if get(brightness, entry) > faintest:
                if seen % step == 0:
                    sources[count, 0], sources[count, 1], sources[count, 2] = (
                        line % pages.rows,
                        pages.by_page[place, 1],
                        entry,
                    )
                    count += 1
                seen += 1
    starts[len(starts) - 1] = count


@kernel
def _witness(
    first: int,
    end: int,
    pixels: Integers,
    linear: Linear,
    glare: Floats,
    brightness: Floats,
    starts: Integers,
    sources: Integers,
    spread: Spread,
    readings: Floats,
    parts: Floats,
) -> None:
    """For each pixel, read the page in which the most bright light lies near it."""
    pages, reach = linear.pages, spread.terms.shape[0] // 2
    for index in range(first, end):
        pixel = pixels[index]
        row, col = pixel // pages.cols, pixel % pages.cols
        chosen, most, low, high = -1, 0.0, 0, 0
        for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
            line = pages.page[entry] * pages.rows
            start, stop = starts[line + max(row - reach, 0)], starts[line + min(row + reach + 1, pages.rows)]
            amount = get(linear.brightness, entry)
            if stop > start and amount > most:
                chosen, most, low, high = entry, amount, start, stop
        for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
            if chosen < 0 or abs(pages.page[entry] - pages.page[chosen]) > 1:
                readings[index, 3] += max(brightness[entry], 0.0)
        if chosen < 0 or above(load(linear.noise_gain, chosen * LANES), 8.0):
            continue
        at, weighted, plain = chosen * LANES, 0.0, 1e-30
        noise = load(linear.noise_gain, at) * load(linear.light, at) + load(linear.noise_floor, at)
        readings[index, 0], readings[index, 1], readings[index, 2] = (
            most,
            total(load(glare, at)),
            max(total(noise), 1.0),
        )
        predicted = load(glare, at) * (most / max(readings[index, 1], 1e-3 * most))
        nearby = larger(
            larger(load(glare, max(at - 1, 0)), load(glare, min(at + 1, glare.size - LANES))), load(glare, at)
        )
        nearby = larger(nearby * (most / max(readings[index, 1], 1e-3 * most)), 1.0)
        telling, off = (
            nearby * nearby / (nearby * nearby + 400.0 * larger(noise, 1.0)),
            load(linear.light, at) - predicted,
        )
        readings[index, 6] = total(telling * (off * off - 1.5 * noise) / (nearby * nearby)) / max(total(telling), 1.0)
        for source in range(low, high):
            source_row = get(sources, 3 * source)
            ring, amount = (
                get(spread.ring, row * pages.rows + source_row),
                get(brightness, get(sources, 3 * source + 2)),
            )
            if ring >= 0:
                offset = (
                    (row - source_row + reach) * spread.terms.shape[1]
                    + col
                    - get(sources, 3 * source + 1)
                    + pages.cols
                    - 1
                )
                part = (index * parts.shape[1] + ring) * LANES
                store(parts, part, load(parts, part) + load(spread.terms, offset * LANES) * amount)
                weighted, plain = weighted + amount * amount, plain + amount
        readings[index, 4] = weighted / plain
        readings[index, 5] = _light_beyond(linear, spread, row, col, pages.page[chosen])


@helper
def _light_beyond(linear: Linear, spread: Spread, row: int, col: int, page: int) -> float:
    """The most light in this page of the nearest rows that are dark while `row` is read; infinite if there are none."""
    pages, most = linear.pages, -1.0
    for step in (-1, 1):
        other = row
        while 0 <= other < pages.rows and spread.ring[row, other] >= 0:
            other += step
        other += step * (spread.terms.shape[0] // 2)
        if 0 <= other < pages.rows:
            most, pixel = max(most, 0.0), other * pages.cols + col
            for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
                if pages.page[entry] == page:
                    most = max(most, get(linear.brightness, entry))
    return most if most >= 0 else np.inf
