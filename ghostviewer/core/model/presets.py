"""What is known of sensors on the market, as partial descriptions. What differs between units is left out."""

from collections.abc import Callable
from math import erfc, exp, sqrt
from typing import Any

import numpy as np

from ghostviewer.core.model.pulse import Pulse
from ghostviewer.core.model.sensor import Provenance

# The TMF8820's figures are fitted to every other distance of Carter Sifferman's plane sweep
# (cpsiff/SPAD-ICCP-Summer-School, MIT licence), by tests/benchmarks/tmf8820.py. They hold for the chip's short-range
# mode at 4,000,000 iterations, which is not its default, so they are assumed until a log shows that mode.
_TMF8820_BIN_S = 93.84e-12
_TMF8820_ZERO_BINS = 14.450
# Share, centre, sigma and decay, in bins, of three Gaussians with exponential tails.
_TMF8820_LOBES = ((0.5135, 0.0, 0.4862, 0.4489), (0.2678, 1.1369, 0.5237, 0.695), (0.2187, 1.1369, 0.5237, 3.6773))
_TMF8820_ZONE_PITCH_RAD = (0.1884, 0.1934)


def _tailed_gaussian(time: float, sigma: float, decay: float) -> float:
    return exp(sigma**2 / (2 * decay**2) - time / decay) * erfc((sigma / decay - time / sigma) / sqrt(2)) / decay


def _tmf8820() -> dict[str, Any]:
    steps_per_bin = 8
    samples = [
        sum(share * _tailed_gaussian(time - centre, sigma, decay) for share, centre, sigma, decay in _TMF8820_LOBES)
        for time in np.arange(-2.5, 36, 1 / steps_per_bin)
    ]
    fx, fy = 1 / np.tan(_TMF8820_ZONE_PITCH_RAD)
    return {
        "name": "TMF8820",
        "rows": 3,
        "cols": 3,
        "bins": 128,
        "bin_width_s": _TMF8820_BIN_S,
        "time_zero_s": _TMF8820_ZERO_BINS * _TMF8820_BIN_S,
        "dead_time_s": 1e-6,
        "trials": 4_000_000,
        "pulse": Pulse(np.array(samples), _TMF8820_BIN_S / steps_per_bin),
        # The package's own window returns a little light, whose tail reaches 4.5 cm.
        "range_gate_m": (0.05, np.inf),
        "fx": float(fx),
        "fy": float(fy),
        "cx": 1.0,
        "cy": 1.0,
        "provenance": dict.fromkeys(("dead_time_s", "pulse", "range_gate_m", "lens"), Provenance.ESTIMATED)
        | dict.fromkeys(("bin_width_s", "time_zero_s", "trials"), Provenance.ASSUMED),
    }


def _ads6311() -> dict[str, Any]:
    return {
        "name": "ADS6311",
        "rows": 192,
        "cols": 256,
        "bins": 672,
        "time_zero_bins": 17.5,  # The middle of the bin that has index 17.
        "rows_per_group": 6,
        "fx": 118.65,
        "fy": 118.80,
        "cx": 130.68,
        "cy": 100.36,
        "k1": -0.2579,
        "k2": 0.0532,
        "provenance": dict.fromkeys(("time_zero_s", "rows_per_group", "lens"), Provenance.ASSUMED),
    }


SENSOR_PRESETS: dict[str, Callable[[], dict[str, Any]]] = {"ads6311": _ads6311, "tmf8820": _tmf8820}
