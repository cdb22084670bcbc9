"""A measured pulse, from a histogram in any format that can be read."""

import numpy as np

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.pulse import Pulse
from ghostviewer.io.errors import PathLike, reading
from ghostviewer.io.inputs.format_table import read_contents
from ghostviewer.io.inputs.images import only_array
from ghostviewer.io.inputs.layout import named

_FEWEST_SAMPLES = 3
_FAINTEST_SHARE_OF_PEAK = 1e-4
_FAINTEST_LOBE = 0.02
_DETECTION_SIGMA = 5


def load_pulse(path: PathLike, step_s: float, *, variable: str = "") -> Pulse:
    """Read one row of samples `step_s` apart, or two columns of time and value, and cut the pulse out of them."""
    with reading(path):
        everything = read_contents(path).arrays
        arrays = [named(everything, variable)] if variable else [array for array in everything if not array.is_cell]
        rows = [a for a in arrays if a.long_axes[1:] in ((), (2,)) and max(a.shape, default=0) >= _FEWEST_SAMPLES]
        values = only_array(rows, everything, "row of samples (name it with pulse_variable)").squeeze().astype(float)
        if not np.isfinite(values).all():
            raise InputError("a pulse must hold finite numbers only")
        return Pulse(isolated_pulse(values if values.ndim == 1 else values[:, 1]), step_s)


def isolated_pulse(histogram: Floats) -> Floats:
    """The pulse in a periodic histogram: less its background, unwrapped if it spans the ends, and trimmed."""
    # A timer's histogram is padded with zeros beyond the laser's period.
    padded = np.count_nonzero(histogram) > 0.5 * len(np.trim_zeros(histogram)) > 100
    period = np.trim_zeros(histogram) if padded else histogram
    width = max(int((period > (period.max() + np.median(period)) / 2).sum()), 1)
    if len(period) < 10 * width:
        return np.asarray(np.maximum(period, 0))
    peak = int(period.argmax())
    centred = np.roll(period, len(period) // 4 - peak)
    smooth = np.convolve(np.pad(centred, width // 2, "wrap"), np.ones(width // 2 * 2 + 1), "valid") / (
        width // 2 * 2 + 1
    )
    floor = np.median(smooth)
    noise = 1.48 * np.median(abs(smooth - floor))
    lit = smooth - floor > max(_DETECTION_SIGMA * noise, _FAINTEST_SHARE_OF_PEAK * (smooth.max() - floor))
    positions = np.flatnonzero(lit)
    if not positions.size:
        raise InputError("no pulse stands out from its background")
    runs = np.split(positions, np.flatnonzero(np.diff(positions) > width) + 1)
    lobes = [run for run in runs if smooth[run].max() - floor >= _FAINTEST_LOBE * (smooth.max() - floor)]
    return np.asarray(np.maximum(centred[lobes[0][0] : lobes[-1][-1] + 1] - floor, 0))
