"""What holds for any frame of counts, however unlike a real one, in every method."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ghostviewer as gv
from ghostviewer.core.model.settings import METHOD_NAMES
from ghostviewer.simulation import simulated_sensor

SENSORS = {
    "scanned": simulated_sensor(6, 5, 64, trials=5000),
    "first photon": simulated_sensor(3, 3, 48, trials=5000, dead_time_s=1e-6, rows_per_group=0),
    "one pixel": simulated_sensor(1, 1, 64, trials=5000, count_limit=900),
}
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=25)
every_method = pytest.mark.parametrize("method", METHOD_NAMES)


@cache
def corrector(name, method):
    return gv.Corrector(SENSORS[name], gv.parametric_gsf(*SENSORS[name].shape[:2]), method=method)


@st.composite
def frames(draw):
    """A sensor's name, and pulses of any height anywhere over any background, clipped at the number of trials."""
    name, rng = draw(st.sampled_from(list(SENSORS))), np.random.default_rng(draw(st.integers(0, 2**32)))
    sensor, background = SENSORS[name], draw(st.sampled_from([0, 0.05, 3, 60]))
    heights = draw(st.lists(st.sampled_from([10, 300, 4000, 50_000]), max_size=3))
    places = (rng.uniform(-2, sensor.bins + 2, sensor.shape[:2]) for _ in heights)
    pulses = sum(
        h * sensor.pulse.binned(at, sensor.bins, sensor.bin_width_s) for h, at in zip(heights, places, strict=True)
    )
    return name, rng.poisson(background + pulses, sensor.shape).clip(0, sensor.trials).astype(np.uint32)


@every_method
@seeded
@given(case=frames())
def test_a_result_agrees_with_itself(method, case):
    name, frame = case
    result = corrector(name, method).correct(frame)
    has_range = ~np.isin(result.status, (gv.Status.BLINDED, gv.Status.NO_RETURN, gv.Status.BAD_PIXEL))
    np.testing.assert_array_equal(np.isfinite(result.range_m), has_range)
    np.testing.assert_array_equal(result.echo_kept.any(-1), has_range)
    assert (result.echo_range_m[result.echo_kept] >= 0).all()
    assert (result.echo_confidence[result.echo_kept] >= 0).all()


@every_method
@seeded
@given(case=frames(), dtype=st.sampled_from(["u2", ">u4", "i8", "f4"]), order=st.sampled_from("CF"))
def test_the_way_counts_are_stored_changes_nothing(method, case, dtype, order):
    name, frame = case
    stored, before = np.array(frame, dtype, order=order), frame.copy()
    correct = corrector(name, method).correct
    np.testing.assert_array_equal(correct(stored).range_m, correct(frame).range_m)
    np.testing.assert_array_equal(frame, before)


@every_method
@settings(seeded, max_examples=5)
@given(case=frames())
def test_a_bad_pixel_never_gets_a_range(method, case):
    name, frame = case
    bad = np.eye(*frame.shape[:2], dtype=bool)
    masked = gv.Corrector(replace(SENSORS[name], bad_pixels=bad), corrector(name, method).gsf, method=method)
    result = masked.correct(frame)
    assert (result.status[bad] == gv.Status.BAD_PIXEL).all()
    assert np.isnan(result.range_m[bad]).all()
