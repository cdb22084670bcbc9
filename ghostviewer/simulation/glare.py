"""The glare sum, in full: every source, every pixel and every bin, with nothing compressed or left out."""

import numpy as np

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.gsf import Gsf, LensGhost


def glare_of(direct: Floats, gsf: Gsf, scan: Floats, bin_width_s: float) -> Floats:
    """g(u, t) = sum over u' of scan[row, row'] * a(u, u') * direct(u', t), for a (rows, cols, bins) cube.

    Along a row the sum is a convolution, taken by FFT; across rows it is a product of matrices.
    """
    from scipy import fft

    rows, cols, _ = direct.shape
    length = fft.next_fast_len(2 * cols - 1, real=True)
    kernel_spectra = fft.rfft(gsf.kernels.transpose(0, 2, 1), length, axis=1)
    holds_light = np.asarray(direct.any(axis=1))
    glare = np.zeros_like(direct)
    beams, beam_of_row = np.unique(scan, axis=0, return_inverse=True)
    for index, beam in enumerate(beams):
        read, lit = np.flatnonzero(beam_of_row.ravel() == index), np.flatnonzero(beam)
        bins = np.flatnonzero(holds_light[lit].any(axis=0))
        if not bins.size:
            continue
        sources = np.ascontiguousarray(direct[lit][:, :, bins].transpose(1, 0, 2))
        spectrum = np.zeros((length // 2 + 1, len(read), len(bins)), np.complex64)
        for kernel_spectrum, weights in zip(kernel_spectra, gsf.weights[:, lit] * beam[lit, None], strict=True):
            if weights.any():
                coupling = np.ascontiguousarray(kernel_spectrum[:, read[:, None] - lit + rows - 1])
                spectrum += coupling @ fft.rfft(sources * weights.T[..., None], length, axis=0)
        spread = fft.irfft(spectrum, length, axis=0)[cols - 1 : 2 * cols - 1]
        glare[read[:, None], :, bins] = np.maximum(spread, 0).transpose(1, 2, 0)
    if gsf.lens_ghost:
        glare += _lens_ghost(direct, gsf.lens_ghost, scan)
    if gsf.delay_shares is None:
        return glare
    return _delayed(glare, gsf.delay_shares, gsf.delay_step_s / bin_width_s)


def softly_focused(direct: Floats, sigma_px: float, scan: Floats) -> Floats:
    """The (rows, cols, bins) light, taken as even over each pixel, blurred by a Gaussian and put into pixels again."""
    from scipy.special import ndtr

    def shares(pixels: int) -> Floats:
        # A pixel-wide source on a pixel-wide target: the second difference of the Gaussian's second integral.
        sigmas = (np.array([-1, 0, 1])[:, None, None] - abs(np.subtract(*np.ogrid[:pixels, :pixels]))) / sigma_px
        integral = sigma_px * (sigmas * ndtr(sigmas) + np.exp(-(sigmas**2) / 2) / np.sqrt(2 * np.pi))
        # Shares too small for float32 would only slow the sum.
        return np.asarray(np.diff(integral, 2, axis=0)[0].round(12))

    return _separable_sum(direct, scan * shares(direct.shape[0]), shares(direct.shape[1]))


def _lens_ghost(direct: Floats, ghost: LensGhost, scan: Floats) -> Floats:
    """The ghost's image is split into outer products, each of which moves rows and columns apart."""

    def placed(profile: Floats, places: Floats) -> Floats:
        offsets = np.arange(len(profile) + 2) - (len(profile) + 1) // 2
        return np.asarray(np.interp(np.arange(len(places))[:, None] - places, offsets, np.pad(profile, 1)))

    rows, cols = ghost.place_of(np.arange(direct.shape[0]), np.arange(direct.shape[1]))
    down, sizes, across = np.linalg.svd(ghost.image.astype(float))
    glare = np.zeros_like(direct)
    for part in range(np.linalg.matrix_rank(ghost.image)):
        glare += _separable_sum(direct, scan * placed(down[:, part] * sizes[part], rows), placed(across[part], cols))
    return np.maximum(glare, 0)


def _separable_sum(cube: Floats, by_row: Floats, by_col: Floats) -> Floats:
    """out[r, c, t] = sum over r' and c' of by_row[r, r'] * by_col[c, c'] * cube[r', c', t]"""
    return by_col.astype(np.float32) @ np.tensordot(by_row.astype(np.float32), cube, 1)


def _delayed(glare: Floats, shares: Floats, step_bins: float) -> Floats:
    """Each share of the glare moved later by its delay, split between the two bins that it then straddles."""
    delays = np.arange(len(shares)) * step_bins
    bins = glare.shape[-1]
    delayed = np.zeros_like(glare)
    for lag in range(min(int(delays[-1]) + 2, bins)):
        delayed[..., lag:] += float(shares @ np.maximum(1 - abs(delays - lag), 0)) * glare[..., : bins - lag]
    return delayed
