"""What is learnt from many frames: over a sequence, and of a small sensor's pairs of zones."""

from dataclasses import replace

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.calibration.scenes.pairs import with_own_pairs
from ghostviewer.core.pipeline.corrector import KEY_FRAME_STEP
from ghostviewer.simulation import OPTICS, Flaws, Rig, expected_detections, moving_scene, simulate, simulated_sensor

ZONES = 9


def test_a_frames_result_is_the_same_in_any_order_and_in_a_fresh_corrector():
    clean = Rig(simulated_sensor(24, 32, 128))
    rig = replace(clean, optics=OPTICS["dirty"], flaws=Flaws(slow_tail=0.03, wrong_trials=1.5))
    capture = simulate(moving_scene("child", KEY_FRAME_STEP + 3), rig)
    indices = [0, 1, 5, KEY_FRAME_STEP - 1, KEY_FRAME_STEP, KEY_FRAME_STEP + 2]

    def results(order, corrector=None):
        return {at: (corrector or gv.Corrector(capture.sensor, clean.gsf)).correct_frame(capture, at) for at in order}

    used = gv.Corrector(capture.sensor, clean.gsf)
    in_turn = results(indices, used)
    for other in (results(indices), results([indices[at] for at in (5, 2, 4, 1, 3, 0)], used)):
        for index, result in other.items():
            for name in ("status", "echo_verdict", "echo_range_m", "echo_flux", "echo_confidence", "clear_m"):
                np.testing.assert_array_equal(getattr(result, name), getattr(in_turn[index], name))
    assert not np.array_equal(used.correct(capture.frame(5)).echo_confidence, in_turn[5].echo_confidence)


def leaks_of(gsf):
    """(victims, sources)"""
    return np.stack([gsf.spread_from(*place).ravel() for place in np.ndindex(gsf.shape)], 1)


def zone_frames(sensor, leaks, frames, random):
    """A capture in which one zone sees something near and all see a far wall."""
    times = random.uniform(30, 60, frames)
    near = np.eye(ZONES)[np.arange(frames) % ZONES] * random.uniform(0.3, 1, (frames, 1))
    light = sum(
        (flux + flux @ leaks.T)[..., None] * sensor.pulse.binned(time_bins, sensor.bins, sensor.bin_width_s)[:, None]
        for flux, time_bins in ((near, times), (0.005 * (near == 0), times + 50))
    )
    counts = random.poisson(expected_detections(light + 1e-5, sensor.timing) * sensor.trials).astype(np.uint32)
    return gv.Capture(sensor, frames, counts.reshape(frames, *sensor.shape).__getitem__)


@pytest.fixture
def zones(plain_sensor):
    """A sensor of nine zones, the GSF that they share, and their true leaks, which differ from it by a quarter."""
    shared, random = replace(gv.parametric_gsf(3, 3, outscatter=0.08), uncertainty=0.05), np.random.default_rng(0)
    leaks = leaks_of(shared) * np.exp(random.normal(0, 0.25, (ZONES, ZONES)))
    return plain_sensor(3, 3, dead_time_s=1e-6, trials=1_000_000), shared, leaks, random


def test_each_pair_of_zones_gets_its_own_leak(zones):
    sensor, shared, leaks, random = zones
    fitted, pairs = with_own_pairs(shared, [zone_frames(sensor, leaks, 90, random)]), leaks > 0
    before, after = (abs(np.log(leaks_of(gsf)[pairs] / leaks[pairs])) for gsf in (shared, fitted))
    assert np.median(before) > 0.1
    assert after.max() < 0.05


def test_a_gsf_of_pairs_removes_the_ghosts_that_a_shared_one_keeps(zones):
    sensor, shared, leaks, random = zones
    fitted = with_own_pairs(shared, [zone_frames(sensor, leaks, 90, random)])
    capture = zone_frames(sensor, leaks, 18, random)

    def kept(gsf):
        corrector = gv.Corrector(sensor, gsf)
        return np.array([corrector.correct(capture.frame(index)).echo_kept.sum(-1) for index in range(len(capture))])

    assert (kept(shared) > 1).sum() >= 5
    assert (kept(fitted) == 1).all()
