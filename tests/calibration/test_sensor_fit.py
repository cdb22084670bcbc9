from dataclasses import replace

import numpy as np
import pytest

from ghostviewer.calibration.sensor.fit import estimate_bad_pixels, estimate_timing, with_estimates
from ghostviewer.calibration.sensor.known_range import estimate_time_zero
from ghostviewer.core.model.capture import Capture, Label
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.pulse import gaussian_pulse
from ghostviewer.core.model.sensor import Provenance
from ghostviewer.simulation import Detector, Rig, simulate, simulated_sensor


def undescribed(scene, rig):
    return simulate(scene, rig, header=replace(rig.sensor, pulse=None, dead_time_s=None, trials=None))


@pytest.mark.parametrize(
    ("scene", "changes"),
    [
        ("child", {}),
        ("street", {"trials": 50_000, "dead_time_s": 20e-9}),
        ("roadworks", {"bin_width_s": 400e-12, "pulse": gaussian_pulse(1.5e-9), "dead_time_s": 7e-9}),
        ("stop_sign", {"paralysable": True}),
    ],
)
def test_pulse_dead_time_and_trials_lie_within_their_error_bars(scene, changes):
    true = simulated_sensor(**changes)
    capture = undescribed(scene, Rig(true))
    found = estimate_timing(capture)
    for name, most_error in (("trials", 0.005), ("dead_time_s", 0.06)):
        assert found[name].error < most_error * getattr(true, name)
        assert found[name].value == pytest.approx(getattr(true, name), abs=3 * found[name].error)
    assert found["pulse"].value.width_s == pytest.approx(true.pulse.width_s, abs=3 * found["pulse"].error)
    assert np.abs(found["pulse"].value.share_before(true.pulse.edges_s) - true.pulse.cumulative).max() < 0.02
    sensor = with_estimates(capture.sensor, found)
    assert not sensor.missing
    assert sensor.provenance_of("trials") is Provenance.ESTIMATED


def test_a_first_photon_detector_is_recognised():
    found = estimate_timing(undescribed("street", Rig(simulated_sensor(dead_time_s=1e-6))))
    assert found["dead_time_s"].value > 200 * 750e-12
    assert found["trials"].value == pytest.approx(200_000, rel=0.005)


@pytest.mark.parametrize(("scene", "rig"), [("plain", Rig()), ("child", Rig(simulated_sensor(count_limit=4095)))])
def test_without_pile_up_it_says_what_cannot_be_found(scene, rig):
    capture = undescribed(scene, rig)
    found = estimate_timing(capture)
    assert with_estimates(capture.sensor, found).missing == ("dead_time_s", "trials")
    assert "no return piles up" in found["trials"].text


def test_noise_alone_gives_nothing_and_the_bin_width_is_never_invented(rig):
    noise = Capture(rig.sensor, 1, lambda _: np.random.default_rng(0).poisson(5, rig.sensor.shape))
    assert all(found.value is None and "no return" in found.text for found in estimate_timing(noise).values())
    with pytest.raises(InputError, match="bin width"):
        estimate_timing(replace(noise, sensor=replace(rig.sensor, bin_width_s=None)))


@pytest.mark.parametrize("label", [Label.ORDINARY, Label.RETROREFLECTOR])
def test_time_zero_from_a_known_distance_with_and_without_pile_up(rig, label):
    capture = simulate("stop_sign", rig, header=replace(rig.sensor, time_zero_s=None))
    truth = capture.truth(0)
    row, col = (2, 32) if label is Label.ORDINARY else np.median(np.argwhere(truth.label == label), 0).astype(int)
    found = estimate_time_zero(capture, row, col, float(truth.range_m[row, col]))
    assert found.error < 0.1e-9
    assert found.value == pytest.approx(rig.sensor.time_zero_s, abs=3 * found.error)
    fired_late = replace(capture, time_shifts_s=np.array([1e-9]))
    shifted = estimate_time_zero(fired_late, row, col, float(truth.range_m[row, col]))
    assert shifted.value == pytest.approx(found.value - 1e-9, abs=1e-12)


def test_bad_pixels_from_darks():
    gain, dark_hz = Detector(hot_share=0.004, dead_share=0.004).pixel_maps(48, 64)
    found = estimate_bad_pixels(np.random.default_rng(0).poisson(dark_hz))
    np.testing.assert_array_equal(found.value, (gain == 0) | (dark_hz > 100))
