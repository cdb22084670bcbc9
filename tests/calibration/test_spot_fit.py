from dataclasses import replace

import numpy as np
import pytest

from ghostviewer.calibration.comparison import outscatter_map
from ghostviewer.calibration.spots.field_regression import field_bases, fit_fields
from ghostviewer.calibration.spots.finding import SpotEdit, find_spots
from ghostviewer.calibration.spots.fit import fit_spots, gsf_from_spots
from ghostviewer.core.model.errors import Cancelled, InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.spots import Spots
from ghostviewer.simulation import OPTICS, Detector, Rig, simulate_spots, simulated_sensor
from tests.calibration.checks import glare_errors, median_error, with_gsf


@pytest.mark.parametrize("optics", ["typical", "heavy", "dirty"])
def test_49_spots_predict_glare_within_one_per_cent(optics):
    rig = Rig(optics=OPTICS[optics])
    gsf = gsf_from_spots(simulate_spots(rig))
    assert median_error(gsf, rig.gsf) < 0.01
    assert len(gsf.kernels) <= 12


def test_sources_beyond_the_outermost_spots(rig, spots):
    gsf = gsf_from_spots(spots)
    for corner in ((0, 0), (47, 63), (0, 63)):
        assert gsf.spread_from(*corner).sum() == pytest.approx(rig.gsf.spread_from(*corner).sum(), rel=0.05)


def test_faint_wings_are_denoised_without_bias(rig):
    faint = simulate_spots(rig, peak_counts=1e5)
    assert np.median(faint.lit - faint.dark.mean(1)) < np.sqrt(faint.dark.mean() * 1.5)
    errors = glare_errors(gsf_from_spots(faint), rig.gsf, side=1)
    assert abs(np.median(errors)) < 0.02
    assert np.median(np.abs(errors)) < 0.08


def test_straddling_spots(rig):
    straddling = simulate_spots(rig, straddle=0.5)
    assert all(spot.included for spot in find_spots(straddling))
    gsf = gsf_from_spots(straddling)
    assert median_error(gsf, rig.gsf) < 0.015
    assert gsf.spread_from(24, 32)[24, 33] == pytest.approx(rig.gsf.spread_from(24, 32)[24, 33], rel=0.3)


def test_many_bad_pixels_and_a_wide_gain_spread():
    rig = Rig(detector=Detector(hot_share=0.01, dead_share=0.01, gain_spread=0.04))
    assert median_error(gsf_from_spots(simulate_spots(rig)), rig.gsf) < 0.025


def test_a_thin_streak_and_an_offset_ghost_keep_their_shape():
    down, across = np.ogrid[-31:32, -39:40]
    kernel = 2e-5 + 1e-3 * (down == 0) + 2e-3 * (np.hypot(down - 7, across + 11) < 3)
    kernel[31, 39] = 0
    true = Gsf(kernel[None], np.linspace(0.7, 1.3, 40) * np.ones((1, 32, 1)))
    errors = np.abs(glare_errors(gsf_from_spots(simulate_spots(with_gsf(true))), true, side=1))
    assert np.quantile(errors, 0.99) < 0.06


def test_the_uncertainty_covers_the_error_and_grows_away_from_the_spots(rig, spots):
    assert 0.002 < np.median(gsf_from_spots(spots).uncertainty) < 0.03
    on_the_right = {spot.frame: SpotEdit(included=False) for spot in find_spots(spots) if spot.col > 25}
    gsf = gsf_from_spots(spots, edits=on_the_right)
    assert gsf.uncertainty[24, 60] > 3 * gsf.uncertainty[24, 12]
    for col in (12, 60):
        error = gsf.spread_from(24, col).sum() / rig.gsf.spread_from(24, col).sum() - 1
        assert abs(error) < 2 * gsf.uncertainty[24, col]


def test_the_odd_spot_has_the_worst_left_out_error(rig, spots):
    lit = spots.lit.copy()
    lit[17] = simulate_spots(replace(rig, optics=OPTICS["dirty"])).lit[17]
    assert fit_spots(find_spots(replace(spots, lit=lit))).errors.argmax() == 17


def test_left_out_residuals_match_refitting_without_each_spot():
    random = np.random.default_rng(0)
    positions, bases = random.integers(0, 30, (20, 2)), field_bases((30, 30))[:1]
    values, precision = 0.002 * random.normal(size=(1, 20)) + 1e-4 * positions[:, 0], np.full((1, 20), 1e4)
    for left in range(3):
        without = fit_fields(values, precision * (np.arange(20) != left), positions, bases)
        missed = values[0, left] - without.coefficients[0] @ without.basis[:, *positions[left]]
        assert fit_fields(values, precision, positions, bases).left_out[0, left] == pytest.approx(missed, abs=1e-7)


@pytest.mark.parametrize("scale", [1, 1e-7])
def test_dark_subtracted_frames_in_any_scale(rig, spots, scale):
    subtracted = Spots((spots.lit - spots.dark.mean(1)) * scale, None)
    assert median_error(gsf_from_spots(subtracted), rig.gsf) < 0.01


def test_one_spot_gives_a_gsf_that_says_it_is_unvalidated(rig):
    gsf = gsf_from_spots(simulate_spots(rig, grid=(1, 1)))
    assert gsf.uncertainty == 0.2
    assert gsf.outscatter_ratio(24, 32) == pytest.approx(rig.gsf.outscatter_ratio(24, 32), rel=0.03)


@pytest.mark.parametrize("size", [(3, 3), (1, 40), (8, 8)])
def test_tiny_sensors(size):
    rig = Rig(simulated_sensor(*size))
    gsf = gsf_from_spots(simulate_spots(rig, grid=(min(size[0], 4), min(size[1], 5))))
    assert median_error(gsf, rig.gsf, side=1) < 0.05


def test_no_usable_spot_is_refused_with_the_reason(rig):
    with pytest.raises(InputError, match="spot 1 is saturated"):
        gsf_from_spots(simulate_spots(rig, grid=(2, 2), count_limit=65535))


def test_a_fit_can_be_cancelled(few_spots):
    def cancel(stage, done):
        if done:
            raise Cancelled

    with pytest.raises(Cancelled):
        fit_spots(find_spots(few_spots), progress=cancel)


def test_the_outscatter_map_is_each_pixels_ratio(rig):
    for pixel in ((0, 0), (10, 50), (47, 20)):
        assert outscatter_map(rig.gsf)[pixel] == pytest.approx(rig.gsf.outscatter_ratio(*pixel), rel=1e-4)
