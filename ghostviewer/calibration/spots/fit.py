"""A GSF from flashlight spots, with its leave-one-out error. No shape is assumed.

The spots' mean gives the fine detail. How each part of it changes over the field is then regressed on the spots'
positions, and the result is cut down to the few components that matter to the glare of an extended source.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ghostviewer.calibration.fitness import CONTINUATION_ERROR, remark
from ghostviewer.calibration.spots import bench_faults
from ghostviewer.calibration.spots.field_regression import FieldFit, field_bases, fit_fields
from ghostviewer.calibration.spots.finding import Flag, Spot, SpotEdit, are_wide, find_spots
from ghostviewer.calibration.spots.lens_ghost import fit_lens_ghost
from ghostviewer.calibration.spots.offset_cells import Cells, cells_of
from ghostviewer.calibration.spots.stack import CentredSpot, centre_spots, flat_fielded, levelled, mean_kernel
from ghostviewer.core.kernels.threads import one_blas_thread
from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.progress import Progress, unreported
from ghostviewer.core.model.spots import Spots

MOST_COMPONENTS = 12
MOST_ERROR = 0.25
"""Beyond it, four errors are all of the glare, and a surface in it can no longer be told from a ghost."""
_UNKNOWN_PEAK_ERROR = 0.5
_PEAK_GAIN_SPREADS = (0.002, 0.004, 0.01, 0.025, 0.06)
_NEGLIGIBLE_ERROR = 0.002
_SCANNED_ROWS = 8
_SCANNED_ROWS_WEIGHT = 10
_UNVALIDATED_ERROR = 0.2
_LEAST_SPOTS_TO_VALIDATE = 4


@dataclass(frozen=True, eq=False)
class SpotFit:
    gsf: Gsf
    spots: tuple[Spot, ...]
    """The spots that were used."""
    errors: Floats
    """For each, the relative error of its glare as the other spots predict it; NaN if they are too few."""


def gsf_from_spots(
    spots: Spots,
    *,
    edits: Mapping[int, SpotEdit] | None = None,
    components: int = MOST_COMPONENTS,
    blocked_darks: bool = False,
) -> Gsf:
    """The GSF, of at most `components` components, that flashlight frames show. Flagged spots are left out.

    `blocked_darks` says that the darks were taken with the lamp on and its direct path blocked. What speaks against the
    GSF is in its notes; see `faults_of` and `doubts_of`.
    """
    return fit_spots(
        find_spots(spots, edits), components=components, simulated=spots.simulated, blocked_darks=blocked_darks
    ).gsf


@one_blas_thread()
def fit_spots(
    found: Sequence[Spot],
    *,
    components: int = MOST_COMPONENTS,
    simulated: bool = False,
    blocked_darks: bool = False,
    progress: Progress = unreported,
) -> SpotFit:
    used = tuple(spot for spot in found if spot.included)
    if not used:
        reasons = [f"spot {spot.frame + 1} is {flag}: {why}" for spot in found for flag, why in spot.flags.items()]
        raise InputError("no spot can be used" + (f" ({reasons[0]})" if reasons else ""))
    if components < 1:
        raise InputError(f"a GSF needs at least 1 component, not {components}")
    shape = used[0].signal.shape
    positions = np.array([(spot.row, spot.col) for spot in used])
    progress("Averaging the spots", 0.0)
    bases = field_bases((shape[0], shape[1]))
    even = flat_fielded(used)
    wide = are_wide(even)
    spots = centre_spots(even, wide=wide)
    progress("Looking for a lens ghost", 0.15)
    if ghost := fit_lens_ghost(even, [spot.direct for spot in spots], wide=wide):
        spots = centre_spots(ghost.spots, wide=wide)
    kernel = mean_kernel(spots)
    if not kernel.any():
        raise InputError("the spots show no light outside their own pixels")
    spots, level_error = levelled(spots, kernel)
    spots, kernel, scale_error = _with_smooth_scale(spots, kernel, positions, bases)
    progress("Comparing the spots", 0.3)
    cells = cells_of(spots, kernel)
    progress("Interpolating over the field", 0.55)
    field = fit_fields(cells.ratio - 1, cells.precision, positions, bases)
    progress("Validating", 0.85)
    mix, weights = _compressed(field, cells, kernel, components)
    mix = _never_negative(mix, weights)
    lost = 1 + field.coefficients @ field.basis[:, *positions.T] - mix @ weights[:, *positions.T]
    core_px = round(float(np.median([spot.core.radius_px for spot in even])), 1) if wide else 0.0
    outside_core = np.hypot(*np.ogrid[1 - shape[0] : shape[0], 1 - shape[1] : shape[1]]) > core_px
    errors = np.hypot(_left_out_errors(field.left_out + lost, cells, kernel * outside_core), scale_error)
    if ghost:
        share = ghost.ghost.image.sum() / (ghost.ghost.image.sum() + np.mean([s.glare.sum() / s.direct for s in spots]))
        errors = np.sqrt((1 - share) * errors**2 + share * ghost.error**2)
    if len(used) < _LEAST_SPOTS_TO_VALIDATE:
        errors = np.full(len(used), np.nan)
    kernels = rounded(mix.T.astype(np.float32)[:, cells.label] * kernel.astype(np.float32))
    notes = {"origin": f"fitted to {len(used)} {'simulated ' * simulated}spots"}
    shared_error, remarks = _shared_error(spots, kernel, blocked_darks)
    shared_error = float(np.hypot(shared_error, _wing_noise(field.left_out, level_error, cells, kernel)))
    uncertainty = np.hypot(_error_map(errors, positions, shape), shared_error, dtype=np.float32)
    if len(used) < _LEAST_SPOTS_TO_VALIDATE:
        remarks |= remark("error", f"{len(used)} spots are too few to leave one out, so its error is a guess")
    elif (typical := np.median(uncertainty)) > MOST_ERROR:
        advice = "leave out the worst spots, add more, or make them brighter and narrower"
        remarks |= remark("error", f"its error is {typical:.0%}, over {MOST_ERROR:.0%}; {advice}", fault=True)
    gsf = Gsf(
        kernels,
        weights,
        uncertainty if uncertainty.ndim else round(float(uncertainty), 6),
        notes=notes | remarks,
        lens_ghost=ghost.ghost if ghost else None,
        core_px=core_px,
    )
    return SpotFit(gsf, used, errors)


def _shared_error(spots: Sequence[CentredSpot], kernel: Floats, blocked_darks: bool) -> tuple[float, dict[str, str]]:
    """The error that all spots have alike, so that leaving one out cannot show it, and remarks on its causes."""
    remarks: dict[str, str] = {}
    errors = [CONTINUATION_ERROR * float(np.median([spot.continued for spot in spots]))]
    if not blocked_darks and (share := bench_faults.flat_floor(kernel)[1]) > bench_faults.DOUBTFUL_FLOOR:
        unlikely = share > bench_faults.UNLIKELY_FLOOR
        errors.append(unlikely * share / (1 - share))
        text = (
            f"{share:.0%} of its far glare is a flat floor. If that is the room's light, far glare is "
            f"{1 / (1 - share):.1f} times too high: take darks with the lamp on and its direct path blocked, "
            "or refine it on a scene"
        )
        remarks |= remark(bench_faults.FLAT_FLOOR, text, fault=unlikely)
    if too_low := np.mean([bool({Flag.PILED_UP, Flag.SATURATED} & set(each.spot.flags)) for each in spots]):
        errors.append(_UNKNOWN_PEAK_ERROR * too_low)
        remarks |= remark("peaks", f"{too_low:.0%} of its spots pile up or clip, so its glare is too strong")
    elif excess := bench_faults.compression([each.spot for each in spots]):
        errors.append(excess)
        text = (
            "brighter spots show more glare, as when their peaks pile up; dim the light, or give cubes and their timing"
        )
        remarks |= remark("peaks", text)
    return float(np.linalg.norm(errors)), remarks


def _never_negative(mix: Floats, weights: Floats) -> Floats:
    """The nearest (cells, components) mixes that give no source a negative glare, as a cut series can at an edge."""
    from scipy.optimize import nnls

    down, across = (np.linspace(0, side - 1, min(side, 20)).round().astype(int) for side in weights.shape[1:])
    nodes, mix = weights[:, down[:, None], across].reshape(len(weights), -1).astype(float), mix.copy()
    for cell in np.flatnonzero((mix @ nodes).min(1) < 0):
        mix[cell] += nodes @ nnls(nodes, -mix[cell])[0]
    # Between the nodes a little may be left, and rounding adds to it.
    reach = np.abs(mix[:, 1:]) @ np.abs(weights[1:]).max((1, 2))
    margin, everywhere = 1e-3 * (np.abs(mix[:, 0]) + reach), weights.reshape(len(weights), -1)
    for cell in np.flatnonzero((mix @ nodes).min(1) < 0.2 * reach + margin):
        mix[cell, 0] += max(margin[cell] - (mix[cell].astype(np.float32) @ everywhere).min(), 0)
    return mix


def rounded(values: Floats) -> Floats:
    """As float32 of 12 significant bits: far finer than any fit, and half the size on disk."""
    bits = np.ascontiguousarray(values, np.float32).view(np.uint32)
    return np.asarray(((bits + np.uint32(0x800)) & np.uint32(0xFFFFF000)).view(np.float32))


def _with_smooth_scale(
    spots: Sequence[CentredSpot], kernel: Floats, positions: Integers, bases: list[Floats]
) -> tuple[list[CentredSpot], Floats, float]:
    """Correct each spot's direct light for the gain of the one pixel that measured it.

    The strength of glare changes smoothly over the field; what is left of it, spot by spot, is that gain.
    Also gives the mean of spots of equal strength, which has no step where a frame ends, and the strength's error.
    """
    bright = kernel >= np.quantile(kernel, max(1 - 150 / kernel.size, 0.5))
    strength, noise = np.zeros((2, len(spots)))
    for index, spot in enumerate(spots):
        at = bright[spot.window] & (spot.measured > 0)
        expected = kernel[spot.window][at] * spot.direct
        strength[index] = np.median(spot.glare[at] / expected) - 1 if at.any() else 0
        noise[index] = 1.6 * np.median(spot.variance(kernel)[at] / expected**2) / at.sum() if at.any() else 1
    precision = 1 / (noise + np.square(_PEAK_GAIN_SPREADS)[:, None])
    fit = fit_fields(np.broadcast_to(strength, precision.shape), precision, positions, bases)
    best = int(fit.log_evidence.argmax())
    smooth = fit.coefficients[best] @ fit.basis[:, *positions.T]
    gain = np.clip((1 + strength) / (1 + smooth), 0.5, 2) ** (1 - noise * precision[best])
    # The held-out spot's own gain and noise are no error of the prediction.
    error = np.sqrt(max(np.mean(fit.left_out[best] ** 2 - (strength - smooth) ** 2), 0))
    equalised, corrected = (
        [replace(spot, direct=spot.direct * factor) for spot, factor in zip(spots, factors, strict=True)]
        for factors in (gain * np.clip(1 + smooth, 0.2, 5), gain)
    )
    return corrected, mean_kernel(equalised), float(error)


def _patch_sums(cells: Cells, kernel: Floats, side: int) -> tuple[sparse.csr_array, Floats]:
    """(patches, cells) glare that each cell gives a square patch of offsets, and each patch's rows from the source."""
    down, across = (np.arange(count) - count // 2 + side // 2 for count in kernel.shape)
    down, across = down // side, across // side
    columns = across[-1] - across[0] + 1
    patch = (down - down[0])[:, None] * columns + across - across[0]
    sums = sparse.csr_array((kernel.ravel(), (patch.ravel(), cells.label.ravel())))
    return sums, np.abs(np.arange(sums.shape[0]) // columns + down[0]) * side


def _source_side_px(kernel: Floats) -> int:
    """The side of a modest extended source, such as a small sign."""
    return int(np.clip(min(kernel.shape) // 24, 1, 8))


def _compressed(field: FieldFit, cells: Cells, kernel: Floats, most: int) -> tuple[Floats, Floats]:
    """(cells, components) mixes and (components, rows, cols) weights that best keep the glare of extended sources."""
    rows, cols = field.basis.shape[1:]
    down, across = (np.linspace(0, side - 1, min(side, 25)).round().astype(int) for side in (rows, cols))
    basis = field.basis[:, down[:, None], across].reshape(len(field.basis), -1).astype(float)
    mean = field.coefficients @ basis.mean(1)
    # Orthonormal functions over the nodes, without the constant, which is the first component.
    left, strength, _ = np.linalg.svd(basis - basis.mean(1, keepdims=True), full_matrices=False)
    real = strength > 1e-5 * max(strength[0], 1)
    to_orthonormal = left[:, real] / strength[real]
    variation = field.coefficients @ (left[:, real] * strength[real])

    moments = np.zeros((real.sum(), real.sum()))
    side = _source_side_px(kernel)
    for patch_side, emphasis in ((max(side // 2, 1), 0.2), (side, 0.4), (2 * side, 0.4)):
        sums, rows_away = _patch_sums(cells, kernel, patch_side)
        glare = np.maximum(sums.sum(1), 1e-30)
        # Where the sensor scans, as most do, only the rows near the source count.
        worth = np.sqrt(glare) * np.where(rows_away <= _SCANNED_ROWS, _SCANNED_ROWS_WEIGHT, 1)
        relative = sums @ variation * (np.sqrt(emphasis * worth / worth.sum()) / glare)[:, None]
        moments += relative.T @ relative / basis.shape[1]
    power, directions = np.linalg.eigh(moments)
    needed = min(int((np.cumsum(power) > _NEGLIGIBLE_ERROR**2).sum()), most - 1)
    directions = directions[:, ::-1][:, :needed]

    scale = np.sqrt(basis.shape[1])
    terms = (to_orthonormal @ directions).T * scale
    weights = np.tensordot(terms, field.basis, 1) - (terms @ basis.mean(1))[:, None, None]
    mix = np.column_stack([1 + mean, variation @ directions / scale])
    return mix, np.concatenate([np.ones((1, rows, cols)), weights], dtype=np.float32)


def _left_out_errors(residual: Floats, cells: Cells, kernel: Floats) -> Floats:
    """Each spot's RMS relative error over patches, weighted by their glare, less the spot's own noise."""
    sums, _ = _patch_sums(cells, kernel, 2 * _source_side_px(kernel))
    seen = cells.precision > 0
    glare = sums @ seen.astype(float)
    noise = sums.power(2) @ np.where(seen, 1 / np.where(seen, cells.precision, 1), 0)
    safe = np.where(glare > 0, glare, np.inf)
    # A patch that is mostly noise can say little of the error.
    worth = glare / (1 + noise / safe**2 / 0.03**2) ** 2
    squares = ((sums @ (residual * seen)) ** 2 - noise) / safe**2
    return np.asarray(np.sqrt(np.maximum((worth * squares).sum(0) / np.maximum(worth.sum(0), 1e-300), 0)))


def _wing_noise(residual: Floats, level_error: float, cells: Cells, kernel: Floats) -> float:
    """What noise and drifting darks leave in the far wings of the spots' mean. `_left_out_errors` passes over those."""
    if residual.shape[1] < _LEAST_SPOTS_TO_VALIDATE:
        return 0.0
    rows, cols = (side // 2 + 1 for side in kernel.shape)
    down, across = np.ogrid[1 - rows : rows, 1 - cols : cols]
    occurring = (rows - abs(down)) * (cols - abs(across)) * (np.hypot(down, across) >= bench_faults.FAR_PX)
    glare = np.bincount(cells.label.ravel(), (kernel * occurring).ravel())
    share = cells.precision / np.maximum(cells.precision.sum(1, keepdims=True), 1e-300)
    noise = glare @ np.minimum(np.linalg.norm(share * residual, axis=1), 1)
    return float(np.hypot(noise, level_error * occurring.sum()) / max(glare.sum(), 1e-300))


def _error_map(errors: Floats, positions: Integers, shape: tuple[int, ...]) -> Floats | float:
    """The spots' errors, smoothed over the field and raised where no spot is near."""
    if np.isnan(errors).any():
        return _UNVALIDATED_ERROR
    reach_px = max(np.sqrt(shape[0] * shape[1] / len(errors)), 1)
    down, across = (
        np.exp(-0.5 * np.square((np.arange(side) - at[:, None]) / reach_px))
        for side, at in zip(shape, positions.T, strict=True)
    )
    doubt = 0.002
    variance = ((down.T * errors**2) @ across + doubt * _UNVALIDATED_ERROR**2) / (down.T @ across + doubt)
    return np.asarray(np.sqrt(variance), np.float32)
