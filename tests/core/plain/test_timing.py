"""Light that is moved in time, by a pixel's clock or a delay of the glare, against pulses that are drawn there."""

from dataclasses import replace

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.core.glare.timing import MOST_SHIFT_BINS, clock_bins_of, delayed, shifted
from ghostviewer.core.kernels.lanes import LANES
from ghostviewer.core.kernels.pages import empty_runs, pages_of
from ghostviewer.core.methods.joint import budget
from tests.core.plain import model

TIMES = 60 + np.linspace(0, 8, 20).reshape(4, 5)
LIT = np.s_[..., 4 * LANES : 14 * LANES]


def paged(cube):
    """The pages that hold LIT in every pixel, and their values."""
    runs = empty_runs(TIMES.size)
    runs[:, :3] = 1, 4, 14
    return pages_of(runs, *cube.shape), np.ascontiguousarray(cube[LIT], np.float32).reshape(-1, LANES)


@pytest.mark.parametrize("most_bins", [1, MOST_SHIFT_BINS])
def test_a_shifted_pulse_is_the_pulse_at_the_later_time(plain_sensor, most_bins):
    timing, later = plain_sensor().timing, np.linspace(-most_bins, most_bins, 20, dtype=np.float32)
    found = shifted(*paged(model.pulses(timing, 1.0, TIMES)), later).reshape(4, 5, -1)
    plain = model.pulses(timing, 1.0, TIMES + later.reshape(4, 5))[LIT]
    assert abs(found - plain).max() < budget.GLARE_LEAST * plain.max()
    np.testing.assert_allclose(found.sum(-1), 1, atol=1e-3)


@pytest.mark.parametrize("taps", [1, 3, 20])
def test_a_delay_is_a_convolution(plain_sensor, taps):
    light, shares = model.pulses(plain_sensor().timing, 1.0, TIMES), model.fading(1, 4, taps).astype(np.float32)
    found = delayed(*paged(light), shares).reshape(4, 5, -1)
    np.testing.assert_allclose(found, model.delayed(light, shares)[LIT], atol=1e-6)


def test_clocks_count_from_the_usual_pixel_and_a_broken_one_is_held_back(plain_sensor):
    metres_per_bin = plain_sensor().timing.metres_per_bin
    offsets_m = (7 + np.array([[0, 0.5, -2, np.nan, 0, 100]])) * metres_per_bin
    found = clock_bins_of(plain_sensor(1, 6, range_offset_m=offsets_m), 500e-12)
    np.testing.assert_allclose(found, [0, 0.5, -2, 0, 0, MOST_SHIFT_BINS], atol=1e-5)
    assert clock_bins_of(plain_sensor(1, 6, range_offset_m=np.full((1, 6), 0.4)), 500e-12) is None


@pytest.mark.parametrize("clocks_bins", [0, 2])
def test_glare_is_summed_in_true_time_and_stamped_by_each_pixels_clock(plain_sensor, clocks_bins):
    random, timing = np.random.default_rng(3), plain_sensor().timing
    offsets_m = random.normal(0, clocks_bins * timing.metres_per_bin, (12, 16))
    sensor, gsf = plain_sensor(12, 16, range_offset_m=offsets_m), replace(gv.parametric_gsf(12, 16), uncertainty=0.02)
    sign = np.zeros((12, 16))
    sign[4:8, 3:7] = 2.0
    direct, glare = model.arriving(sensor, gsf, (sign, 40.0))
    counts = np.rint(model.detected(direct + glare, timing, ambient=1e-5)).astype(np.uint32)
    result = gv.Corrector(sensor, gsf, settings=gv.Settings(follow_drift=False, infer_hidden=False)).correct(counts)
    assert (result.echo_kept.sum(-1) == (sign > 0)).all()
    assert (result.echo_verdict[sign == 0, 0] == gv.Verdict.GHOST).all()
    np.testing.assert_allclose(result.echo_glare[sign == 0, 0], glare.sum(-1)[sign == 0], rtol=0.03)
    np.testing.assert_allclose(timing.time_bins(result.echo_range_m[..., 0]), 40, atol=0.2)
