"""Smooth functions of the position in the field, fitted to noisy values at scattered spots.

Each is a Gaussian process about a free constant, written in its leading eigenfunctions. Each picks its own
length scale by its evidence, so a steady wing is pooled over the whole field while a moving edge is followed.
"""

from dataclasses import dataclass

import numpy as np

from ghostviewer.core.model.arrays import Floats, Integers

_LENGTHS_IN_FRAMES = (0.9, 0.35, 0.16)
_MOST_FUNCTIONS = 56
_FUNCTIONS_AT_ONCE = 64
"""Their matrices then stay in the cache."""
_LEAST_SPREAD = 0.01
_ROUGHNESS = 0.002
"""The share of a function's variance that is left to no length scale; it keeps exact data from ringing."""


@dataclass(frozen=True, eq=False)
class FieldFit:
    basis: Floats
    """(terms, rows, cols)"""
    coefficients: Floats
    """(functions, terms)"""
    left_out: Floats
    """(functions, spots) each value less what all the other spots predict for it."""
    log_evidence: Floats
    """(functions,)"""


def field_bases(shape: tuple[int, int]) -> list[Floats]:
    """For each length scale, (terms, rows, cols) functions whose sum, with unit normal factors, is the process."""
    bases = []
    for length in _LENGTHS_IN_FRAMES:
        (row_power, row_shapes), (col_power, col_shapes) = (_axis_modes(side, length) for side in shape)
        power = np.outer(row_power, col_power)
        order = np.argsort(-power, axis=None)[:_MOST_FUNCTIONS]
        down, across = np.unravel_index(order[power.flat[order] > 1e-4 * power.max()], power.shape)
        modes = row_shapes.T[down, :, None] * col_shapes.T[across, None, :]
        modes *= np.sqrt(power[down, across])[:, None, None]
        modes /= np.sqrt(modes.var((1, 2)).sum() or 1)
        row, col = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape), indexing="ij")
        bases.append(np.concatenate([[np.full(shape, 10.0), row, col], modes], dtype=np.float32))
    return bases


def fit_fields(values: Floats, precision: Floats, positions: Integers, bases: list[Floats]) -> FieldFit:
    """Fit (functions, spots) values, which are zero if nothing is known, at (spots, 2) rows and columns."""
    spread = _excess_variance(values, precision) + _LEAST_SPREAD**2
    weight = precision / (1 + precision * _ROUGHNESS * spread[:, None]) * spread[:, None]
    fits = [_fit(values, weight, spread, basis[:, *positions.T].astype(float)) for basis in bases]
    evidence = np.array([fit[2] for fit in fits])
    share = np.exp(evidence - evidence.max(0))
    share /= share.sum(0)
    return FieldFit(
        np.concatenate(bases),
        np.hstack([fit[0] * part[:, None] for fit, part in zip(fits, share, strict=True)]),
        np.sum([fit[1] * part[:, None] for fit, part in zip(fits, share, strict=True)], axis=0),
        evidence.max(0) + np.log(np.where(weight > 0, weight / spread[:, None], 1)).sum(1) / 2,
    )


def _axis_modes(side: int, length_in_frames: float) -> tuple[Floats, Floats]:
    place = np.linspace(0, 1, side)
    power, shapes = np.linalg.eigh(np.exp(-0.5 * np.square((place[:, None] - place) / length_in_frames)))
    return np.maximum(power[-12:], 0), shapes[:, -12:]


def _excess_variance(values: Floats, precision: Floats) -> Floats:
    """How much more the values vary than their noise explains."""
    total = np.maximum(precision.sum(1), 1e-30)
    mean = (values * precision).sum(1) / total
    excess = (precision * (values - mean[:, None]) ** 2).sum(1) - (precision > 0).sum(1)
    return np.asarray(np.clip(excess / total, 0, 25))


def _fit(values: Floats, weight: Floats, spread: Floats, terms: Floats) -> tuple[Floats, Floats, Floats]:
    products = (terms[:, None] * terms).reshape(len(terms) ** 2, -1)
    batches = (slice(start, start + _FUNCTIONS_AT_ONCE) for start in range(0, len(values), _FUNCTIONS_AT_ONCE))
    fits = [_fit_batch(values[some], weight[some], spread[some], terms, products) for some in batches]
    coefficients, left_out, evidence = map(np.concatenate, zip(*fits, strict=True))
    return coefficients, left_out, evidence


def _fit_batch(
    values: Floats, weight: Floats, spread: Floats, terms: Floats, products: Floats
) -> tuple[Floats, Floats, Floats]:
    count = len(terms)
    normal = (weight @ products.T).reshape(-1, count, count)
    normal += np.eye(count)
    covariance = np.linalg.inv(normal)
    pull = (weight * values) @ terms.T
    coefficients = np.einsum("fij,fj->fi", covariance, pull)
    leverage = weight * (covariance.reshape(len(values), -1) @ products)
    left_out = (values - coefficients @ terms) / np.maximum(1 - leverage, 1e-9)
    misfit = ((weight * values**2).sum(1) - (pull * coefficients).sum(1)) / spread
    log_volume = np.log(np.linalg.cholesky(normal).diagonal(axis1=1, axis2=2)).sum(1)
    return coefficients, left_out, -misfit / 2 - log_volume
