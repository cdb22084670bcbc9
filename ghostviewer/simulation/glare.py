"""The glare sum, in full: every source, every pixel and every bin, with nothing compressed or left out."""

import numpy as np

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.gsf import Gsf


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
        sources = np.ascontiguousarray(direct[lit][:, :, bins].transpose(1, 0, 2))
        spectrum = np.zeros((length // 2 + 1, len(read), len(bins)), np.complex64)
        for kernel_spectrum, weights in zip(kernel_spectra, gsf.weights[:, lit] * beam[lit, None], strict=True):
            if weights.any():
                coupling = np.ascontiguousarray(kernel_spectrum[:, read[:, None] - lit + rows - 1])
                spectrum += coupling @ fft.rfft(sources * weights.T[..., None], length, axis=0)
        spread = fft.irfft(spectrum, length, axis=0)[cols - 1 : 2 * cols - 1]
        glare[read[:, None], :, bins] = np.maximum(spread, 0).transpose(1, 2, 0)
    if gsf.delay_shares is None:
        return glare
    return _delayed(glare, gsf.delay_shares, gsf.delay_step_s / bin_width_s)


def _delayed(glare: Floats, shares: Floats, step_bins: float) -> Floats:
    """Each share of the glare moved later by its delay, split between the two bins that it then straddles."""
    delays = np.arange(len(shares)) * step_bins
    bins = glare.shape[-1]
    delayed = np.zeros_like(glare)
    for lag in range(min(int(delays[-1]) + 2, bins)):
        delayed[..., lag:] += float(shares @ np.maximum(1 - abs(delays - lag), 0)) * glare[..., : bins - lag]
    return delayed
