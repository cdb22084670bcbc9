"""Simulated logs in the layouts of the makers' tools."""

import numpy as np

from ghostviewer.core.model.presets import SENSOR_PRESETS
from ghostviewer.core.model.pulse import Pulse, gaussian_pulse

HALF_C = 299_792_458 / 2
PRESET = SENSOR_PRESETS["tmf8820"]()
# Where each channel of the eight blocks looks, in ams's numbering of 8 x 8 zones.
ZONES_8X8 = np.array([56, 60, 40, 44, 24, 28, 8, 12]) + np.array([0, 1, 2, 3, -8, -7, -6, -5])[:, None]
ZONES = {
    (3, 3): np.array([[8, 5, 2, 7, 4, 1, 6, 3, 0]]),
    (4, 4): np.arange(16).reshape(2, 8),
    (6, 3): np.arange(18).reshape(2, 9),
    (8, 8): ZONES_8X8,
}


def ramp_m(grid, near_m=0.6, far_m=1.3):
    return np.linspace(near_m, far_m, grid[0] * grid[1]).reshape(grid)


def first_photons(rate, trials, rng):
    return rng.poisson(trials * np.exp(rate - rate.cumsum(-1)) * -np.expm1(-rate))


def tmf_frames(range_m, *, frames=2, bin_s=375e-12, trials=125_000, ambient=3e-3, seed=0):
    """(frames, rows, cols, bins) counts, and the reference channel's."""
    rng, zero = np.random.default_rng(seed), 14.99 - 0.54 * PRESET["bin_width_s"] / bin_s
    pulse = PRESET["pulse"]
    window = rng.uniform(0.005, 0.03, (*range_m.shape, 1)) * pulse.binned(zero, 128, bin_s)
    rate = ambient + window + 0.03 * pulse.binned(zero + range_m / HALF_C / bin_s, 128, bin_s)
    # The reference has a far longer tail than a return.
    tail = Pulse(np.exp(-np.arange(400) / 60), PRESET["bin_width_s"] / 8)
    core = pulse.binned(15.1 + 0.5 * PRESET["bin_width_s"] / bin_s, 128, bin_s)
    after = tail.binned(15.3 + 7.5 * PRESET["bin_width_s"] / bin_s, 128, bin_s)
    reference = np.rint(0.057 * trials * (0.72 * core + 0.28 * after)).astype(int)
    return first_photons(np.tile(rate, (frames, 1, 1, 1)), trials, rng), reference


def tmf_lines(cubes, reference, range_m, *, raw=True, combined=False, address=65, first_number=0):
    zones = ZONES[range_m.shape]
    number, range_mm = first_number, np.nan_to_num(1000 * range_m.ravel()).astype(int)
    for cube in cubes:
        for result in zones.reshape(-1, min(len(zones), 2), zones.shape[1]):
            pairs = np.zeros((4, 9, 2), int)
            for turn, channels in enumerate(result):
                block = np.zeros((10, 128), int)
                block[0], block[1 : 1 + len(channels)] = reference, cube.reshape(-1, 128)[channels]
                pairs[turn, : len(channels)] = np.c_[range_mm[channels], 200 * (range_mm[channels] > 0)]
                for packet in range(30):
                    values = block[packet % 10] >> 8 * (packet // 10) & 255
                    if raw:
                        yield f"#Raw,{address},{packet}," + ",".join(map(str, values.tolist()))
                    if combined and packet >= 20:
                        yield f"#RCo{packet % 10}," + ",".join(map(str, block[packet % 10].tolist()))
            yield f"#Obj,{address},{number % 256},22,9,{500_000 * number}," + ",".join(map(str, pairs.ravel()))
            number += 1


def tmf8829_log(range_m, *, fp_mode=2, bins=64, bin_s=812e-12, frames=2):
    rng, pulse, zero = np.random.default_rng(0), gaussian_pulse(1e-9, tail_s=0.3e-9), 3.6 * 812e-12 / bin_s
    mean = 50 + 3000 * pulse.binned(zero + range_m / HALF_C / bin_s, bins, bin_s)
    results = [[{"peaks": [{"distance": round(1000 * each)}]} for each in row] for row in range_m]
    reference = [{"bin": np.rint(40_000 * pulse.binned(3.6, 64, 812e-12)).tolist()}]
    return {
        "configuration": {"fp_mode": fp_mode, "iterations": 1800, "bin_shift": 2 * (bins == 64), "ref_bin_shift": 2},
        "Result_Set": [
            {
                "mp_histo": [[{"bin": zone} for zone in row] for row in rng.poisson(mean).tolist()],
                "ref_histo": reference,
                "results": results,
            }
            for _ in range(frames)
        ],
    }


def vl53_table(rates, range_m, *, ambient=0.5):
    """Rows of text, from (frames, side, side, bins) rates and ranges as the scene is seen."""
    frames, side, _, bins = rates.shape
    slope = (np.arange(side) - (side - 1) / 2) * 2 * np.tan(np.radians(22.5)) / side
    depth_mm = (1000 * range_m / np.sqrt(1 + slope**2 + slope[:, None] ** 2))[:, ::-1].ravel()
    zones = rates[:, :, ::-1].reshape(frames, -1, bins) - ambient
    columns = {".HostTimestamp": 1.7e9 + np.arange(frames) / 10}
    for zone in range(side**2):
        columns[f"distance_mm_z{zone}"] = np.full(frames, depth_mm[zone])
        columns[f"cnh__ambient_level_a{zone}"] = np.full(frames, ambient)
    columns |= {f"cnh__hist_bin_{b}_a{zone}": zones[:, zone, b] for b in range(bins) for zone in range(side**2)}
    return [list(columns), *([f"{value:.4f}" for value in row] for row in zip(*columns.values(), strict=True))]


def rates_of(range_m, steps, start, bins):
    step_s = 0.0375348 / HALF_C
    centre = (range_m / 0.0375348 + 1.5 - start) / steps
    return 2 + 4000 * gaussian_pulse(7.3 * step_s, tail_s=step_s).binned(centre, bins, steps * step_s)
