"""Coates's inversion on the lit pages, against the plain one on whole histograms."""

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.core.kernels.lanes import LANES
from ghostviewer.core.methods.joint.light.frame import light_of
from ghostviewer.core.methods.joint.survey.detector import DetectorFit, Trail
from ghostviewer.core.pipeline.frame_job import FrameJob, Setup
from ghostviewer.core.pipeline.stages import StageMemo, Stages
from tests.core.plain import model

DEAD_TIMES_S = {"whole bins": 10e-9, "part of a bin": 7.15e-9, "first-photon": 1e-6}
TIMES = 40 + np.linspace(0, 9, 20).reshape(4, 5)
NO_TRAIL = Trail(afterpulse_doubt=0)


def inverted(sensor, counts, trail=NO_TRAIL):
    """The kernel's light, noise gain and noise floor as cubes, with NaN in the pages that it leaves out."""
    setup, frame = Setup(sensor, None), np.rint(counts).astype(np.uint32)
    job = FrameJob(setup, gv.Settings(follow_drift=False), frame, setup.timing, Stages(None, StageMemo()))
    linear = light_of(job, None, DetectorFit(setup.timing, trail=trail, response_seen=True))().linear
    pixel = np.arange(sensor.rows * sensor.cols).repeat(np.diff(linear.pages.first_entry))
    cubes = np.full((3, sensor.rows * sensor.cols, sensor.bins // LANES, LANES), np.nan)
    cubes[:, pixel, linear.pages.page] = linear.light, linear.noise_gain, linear.noise_floor
    return cubes.reshape(3, *sensor.shape)


def three_echoes(timing, flux):
    """The second is in the dead time of the first, and the third comes as its SPADs wake."""
    return sum(model.pulses(timing, part, TIMES + lag) for part, lag in ((flux, 0), (0.05, 9), (0.02, 20)))


def assert_within_noise(found, light, variance, sigmas):
    lit = np.isfinite(found)
    assert light[lit].sum() > 0.999 * light.sum()
    assert (abs(found - light) / np.sqrt(variance))[lit].max() < sigmas


@pytest.mark.parametrize("dead_time", DEAD_TIMES_S)
@pytest.mark.parametrize("ambient", [1e-4, 4e-3])
@pytest.mark.parametrize("flux", [0.01, 0.5, 2.5])
def test_expected_counts_give_back_the_light(plain_sensor, dead_time, ambient, flux):
    sensor = plain_sensor(dead_time_s=DEAD_TIMES_S[dead_time], trials=1_000_000)
    timing, light = sensor.timing, three_echoes(sensor.timing, flux)
    counts = model.detected(light, timing, ambient=ambient)
    plain, armed = model.coates(counts, timing, ambient=ambient)
    np.testing.assert_allclose(plain, light * timing.trials, atol=1e-3)
    variance = model.shot_variance(plain, armed, timing, ambient=ambient)
    assert_within_noise(inverted(sensor, counts)[0], plain, variance, 0.5)


@pytest.mark.parametrize("dead_time", DEAD_TIMES_S)
def test_noisy_counts_give_the_plain_light_and_scatter_as_stated(plain_sensor, dead_time):
    sensor, ambient = plain_sensor(20, 20, dead_time_s=DEAD_TIMES_S[dead_time]), 3e-4
    timing = sensor.timing
    light = model.pulses(timing, np.full((20, 20), 1.5), 40.3) + model.pulses(timing, 0.1, 48.0)
    counts = model.detected(light, timing, ambient=ambient, random=np.random.default_rng(0))
    (plain, armed), true = model.coates(counts, timing, ambient=ambient), light * timing.trials
    variance = model.shot_variance(true, armed, timing, ambient=ambient)
    found, gain, floor = inverted(sensor, counts)
    # The ambient light is measured from each pixel's own bins, as few as 30, and the plain model is told it.
    assert np.nanmax(abs(found - plain) / np.sqrt(variance)) < 4 / np.sqrt(30)
    pulses, stated = np.s_[..., 37:51], gain * true + floor
    budgeted = variance + model.revival_variance(counts, true, armed, timing)
    np.testing.assert_allclose(stated[pulses].mean((0, 1)), budgeted[pulses].mean((0, 1)), rtol=0.1)
    assert np.std(((found - true) / np.sqrt(variance))[pulses]) == pytest.approx(1, abs=0.05)


def test_uneven_bins_are_evened_out(plain_sensor):
    widths = np.resize([1.2, 0.85, 1.05, 0.9], 160)
    sensor, ambient = plain_sensor(bin_widths=widths, trials=1_000_000), 1e-3
    timing, light = sensor.timing, three_echoes(sensor.timing, 0.5)
    counts = model.detected(light, timing, ambient=ambient, widths=widths)
    true = light * timing.trials
    variance = model.shot_variance(true, model.coates(counts, timing, ambient=ambient)[1], timing, ambient=ambient)
    assert_within_noise(inverted(sensor, counts)[0], true, variance, 0.5)


def left_of_trail(sensor, kind):
    """What a trail of 3 % adds to an echo's light, and what is left of that once the kernel is told of it."""
    timing, light, shape = sensor.timing, model.pulses(sensor.timing, 0.5, TIMES), model.fading(0.03, 8, sensor.bins)
    if kind == "afterpulses":
        counts, trail = model.detected(light, timing, ambient=1e-5, afterpulses=shape), Trail(0.03, 8, 0)
    else:
        counts = model.detected(light + model.delayed(light, shape), timing, ambient=1e-5)
        trail = Trail(afterpulse_doubt=0, tail_share=0.03, tail_decay_bins=8)
    return (np.nan_to_num(inverted(sensor, counts, each)[0] - light * timing.trials) for each in (NO_TRAIL, trail))


@pytest.mark.parametrize("kind", ["afterpulses", "slow tail"])
def test_a_known_trail_is_taken_out(plain_sensor, kind):
    before, after = left_of_trail(plain_sensor(trials=1_000_000), kind)
    assert (before.sum(-1) > 10_000).all()
    assert (abs(after.sum(-1)) < 0.05 * before.sum(-1)).all()


@pytest.mark.parametrize("kind", ["afterpulses", "slow tail"])
def test_a_trail_is_taken_out_of_the_right_bins(plain_sensor, kind):
    before, after = left_of_trail(plain_sensor(trials=1_000_000), kind)
    assert (abs(after).sum(-1) < 0.05 * before.sum(-1)).all()
