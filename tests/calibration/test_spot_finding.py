from dataclasses import replace

import numpy as np
import pytest

from ghostviewer.calibration.spots.coverage import coverage_of
from ghostviewer.calibration.spots.finding import Flag, SpotEdit, bad_pixels_in, find_spots
from ghostviewer.calibration.spots.fit import gsf_from_spots
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.spots import Spots
from ghostviewer.simulation import Detector, Rig, simulate_spots
from tests.calibration.checks import median_error


def with_middle(spots, lit=None, dark=None):
    changed = replace(spots, lit=spots.lit.copy(), dark=spots.dark.copy())
    changed.lit[4] = spots.lit[4] if lit is None else lit
    changed.dark[4] = spots.dark[4] if dark is None else dark
    return changed


def test_clean_spots_are_found_and_unflagged(few_spots):
    found = find_spots(few_spots)
    assert [(spot.row, spot.col) for spot in found] == [(row, col) for row in (8, 24, 40) for col in (10, 32, 53)]
    assert all(spot.included and not spot.flags and spot.straddle == (0, 0) for spot in found)


def test_a_straddle_is_measured(few_spots):
    lit = 0.7 * few_spots.lit[4] + 0.3 * np.roll(few_spots.lit[4], -1, 1)
    assert find_spots(with_middle(few_spots, lit))[4].straddle == pytest.approx((0, -0.3), abs=0.01)


@pytest.mark.parametrize(
    ("flag", "reason", "spoil"),
    [
        (Flag.SATURATED, "clip at 16777215", lambda s: {"lit": np.minimum(3 * s.lit[4], 2**24 - 1)}),
        (Flag.FAINT, "sigma above the dark", lambda s: {"lit": s.dark[3, 0]}),
        (Flag.DOUBLED, "row 8, column 10", lambda s: {"lit": s.lit[4] + s.lit[0] // 5}),
        (Flag.SMEARED, "outside 2 x 2", lambda s: {"lit": sum(np.roll(s.lit[4], n, 1) for n in range(4)) // 4}),
        (Flag.DRIFTING_DARK, "differ by", lambda s: {"dark": s.dark[4] + np.array([0, 100])[:, None, None]}),
    ],
)
def test_a_flaw_is_flagged_with_its_reason(few_spots, flag, reason, spoil):
    spoilt = with_middle(few_spots, **spoil(few_spots))
    found = find_spots(spoilt)
    assert list(found[4].flags) == [flag]
    assert reason in found[4].flags[flag]
    assert [spot.included for spot in found] == [True] * 4 + [False] + [True] * 4
    assert find_spots(spoilt, {4: SpotEdit(included=True)})[4].included


def test_a_steady_drift_in_all_frames_is_flagged_but_cancels(rig, few_spots):
    drifting = replace(few_spots, lit=few_spots.lit + 100, dark=few_spots.dark + np.array([0, 200])[:, None, None])
    assert all(spot.included and Flag.DRIFTING_DARK in spot.flags for spot in find_spots(drifting))
    assert median_error(gsf_from_spots(drifting), gsf_from_spots(few_spots)) < 0.003


@pytest.mark.parametrize("exposure_s", [None, np.repeat([0.001, 0.1], 25)])
def test_a_short_and_a_long_exposure_are_merged(rig, exposure_s):
    short = simulate_spots(rig, grid=(5, 5), peak_counts=5e4, exposure_s=0.001, count_limit=65535)
    long = simulate_spots(rig, grid=(5, 5), peak_counts=5e6, count_limit=65535)
    both = Spots(np.r_[short.lit, long.lit], np.r_[short.dark, long.dark], exposure_s)
    found = find_spots(both)
    assert [spot.merged_into for spot in found] == [None] * 25 + list(range(25))
    assert median_error(gsf_from_spots(both), rig.gsf) < min(0.015, median_error(gsf_from_spots(short), rig.gsf))


def test_bad_pixels_are_found_and_never_taken_for_the_spot():
    rig = Rig(detector=Detector(hot_share=0.005, dead_share=0.005, hot_rate_hz=1e9))
    spots = simulate_spots(rig, grid=(3, 3))
    gain, dark_hz = rig.detector.pixel_maps(48, 64)
    np.testing.assert_array_equal(bad_pixels_in(spots), (gain == 0) | (dark_hz == 1e9))
    assert (find_spots(spots)[4].row, find_spots(spots)[4].col) == (24, 32)


def test_a_spot_can_be_moved_but_not_out_of_its_frame(few_spots):
    moved = find_spots(few_spots, {0: SpotEdit(position=(9, 10))})[0]
    assert (moved.row, moved.col) == (9, 10)
    with pytest.raises(InputError, match="spot 1 cannot lie at row 48"):
        find_spots(few_spots, {0: SpotEdit(position=(48, 0))})


def test_coverage_points_at_the_gap(spots):
    assert coverage_of(find_spots(spots), (48, 64)).next_aim is None
    gap = {frame: SpotEdit(included=False) for frame in (17, 23, 24, 25, 31)}
    assert coverage_of(find_spots(spots, gap), (48, 64)).next_aim == pytest.approx((24, 32), abs=1)
