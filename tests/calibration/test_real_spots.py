"""Spots as a bench gives them: wide, and through a lens that has a ghost."""

from dataclasses import replace

import h5py
import numpy as np
import pytest

from ghostviewer.calibration.comparison import outscatter_map
from ghostviewer.calibration.fitness import outscatter_error
from ghostviewer.calibration.spots.finding import Flag, find_spots
from ghostviewer.calibration.spots.fit import gsf_from_spots
from ghostviewer.core.model.transforms import crop_gsf, flip_gsf
from ghostviewer.io.gsf_file import load_gsf, save_gsf
from ghostviewer.simulation import simulate_spots
from tests.calibration.checks import far_error, round_ghost, smooth_gsf, with_gsf

PLAIN = smooth_gsf(48, 64, outscatter=0.065)
HAUNTED = replace(PLAIN, lens_ghost=round_ghost(0.01, 3.0, (25.2, 29.6), 0.8))


@pytest.mark.parametrize("width_px", [0.9, 2.0, 4.0])
def test_wide_spots_give_the_wings_over_all_of_the_cores_light(width_px):
    spots = simulate_spots(with_gsf(PLAIN), grid=(4, 4), width_px=width_px)
    assert np.median([spot.core.width_px for spot in find_spots(spots)]) == pytest.approx(max(width_px, 1), rel=0.1)
    gsf = gsf_from_spots(spots)
    assert far_error(gsf, PLAIN) < min(0.06, 2 * np.median(gsf.uncertainty))
    assert abs(gsf.outscatter_ratio(24, 32) - 0.065) < min(2 * outscatter_error(gsf, 24, 32), 0.025)
    assert width_px < gsf.core_px < 2.5 * width_px + 0.5
    assert gsf.lens_ghost is None


def test_a_spot_that_is_too_wide_is_flagged():
    found = find_spots(simulate_spots(with_gsf(PLAIN), grid=(1, 2), width_px=7))
    assert all(Flag.TOO_WIDE in spot.flags and not spot.included for spot in found)


def test_narrow_spots_have_no_core_and_no_glare_is_negative(rig):
    gsf = gsf_from_spots(simulate_spots(rig, grid=(4, 4), straddle=0.5, peak_counts=1e6))
    assert (gsf.core_px, gsf.lens_ghost) == (0, None)
    assert min(gsf.spread_from(row, col).min() for row in range(0, 48, 3) for col in range(0, 64, 3)) >= 0


@pytest.mark.parametrize("width_px", [0, 2.5])
def test_a_lens_ghost_is_found_in_twelve_spots(width_px):
    gsf = gsf_from_spots(simulate_spots(with_gsf(HAUNTED), grid=(3, 4), width_px=width_px))
    ghost = gsf.lens_ghost
    assert (ghost.centre_row, ghost.centre_col) == pytest.approx((25.2, 29.6), abs=0.1)
    assert ghost.magnification == pytest.approx(0.8, abs=0.005)
    assert ghost.image.sum() == pytest.approx(0.01, rel=0.05)
    assert far_error(gsf, HAUNTED) < 0.05


def test_a_lens_ghost_follows_flips_and_crops_and_counts_as_outscatter():
    lopsided = replace(HAUNTED.lens_ghost, image=np.triu(HAUNTED.lens_ghost.image))
    gsf = replace(HAUNTED, lens_ghost=lopsided)
    whole = gsf.spread_from(10, 20)
    np.testing.assert_allclose(flip_gsf(gsf, rows=True).spread_from(37, 20), whole[::-1], atol=1e-9)
    np.testing.assert_allclose(flip_gsf(gsf, cols=True).spread_from(10, 43), whole[:, ::-1], atol=1e-9)
    np.testing.assert_allclose(crop_gsf(gsf, (4, 44), (9, 60)).spread_from(6, 11), whole[4:44, 9:60], atol=1e-9)
    for pixel in ((0, 0), (10, 20)):
        assert outscatter_map(gsf)[pixel] == pytest.approx(gsf.outscatter_ratio(*pixel), rel=1e-4)


@pytest.mark.parametrize(("gsf", "version"), [(PLAIN, 1), (replace(HAUNTED, core_px=3.5), 2)])
def test_a_file_keeps_the_ghost_and_the_core_and_says_who_can_read_it(tmp_path, gsf, version):
    save_gsf(gsf, tmp_path / "a.gsf.h5")
    read = load_gsf(tmp_path / "a.gsf.h5")
    np.testing.assert_array_equal(read.spread_from(5, 6), gsf.spread_from(5, 6))
    assert read.core_px == gsf.core_px
    with h5py.File(tmp_path / "a.gsf.h5") as file:
        assert file.attrs["version"] == version
