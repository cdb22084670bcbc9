"""Fit the TMF8820 preset's bin width and time zero: python -m tests.benchmarks.tmf8820 distance_data.json

The file is the plane sweep of cpsiff/SPAD-ICCP-Summer-School. Every other distance is fitted, and the rest scored.
"""

import json
import sys
from pathlib import Path

import numpy as np

import ghostviewer as gv
from ghostviewer.core.model.sensor import LIGHT_SPEED_M_S

NEAREST_USABLE_M = 0.075


def plane_sweep(path):
    """The sensor, and the true and the corrected range of the central zone at each usable distance."""
    capture = gv.load_capture(path)
    true_m = np.array([frame["dist_to_plane"] for frame in json.loads(Path(path).read_text())])
    corrector = gv.Corrector(capture.sensor, gv.parametric_gsf(3, 3, outscatter=0.05))
    usable = np.flatnonzero(true_m >= NEAREST_USABLE_M)
    results = (corrector.correct(capture.frame(i), time_shift_s=capture.time_shift_s(i)) for i in usable)
    return capture.sensor, true_m[usable], np.array([result.range_m[1, 1] for result in results], float)


def rms_mm(error_m):
    return 1000 * np.sqrt(np.mean(np.square(error_m)))


if __name__ == "__main__":
    sensor, true_m, range_m = plane_sweep(sys.argv[1])
    scale, offset_m = np.polyfit(range_m[::2], true_m[::2], 1)
    bin_width_s = sensor.bin_width_s * scale
    zero_bins = sensor.time_zero_s / sensor.bin_width_s - offset_m / (bin_width_s * LIGHT_SPEED_M_S / 2)
    print(f"preset: {rms_mm((range_m - true_m)[1::2]):.2f} mm RMS on {len(true_m[1::2])} held-out distances")
    print(f"refit:  {rms_mm((scale * range_m + offset_m - true_m)[1::2]):.2f} mm RMS", end=" ")
    print(f"with bins of {bin_width_s * 1e12:.2f} ps and time zero at bin {zero_bins:.3f}")
