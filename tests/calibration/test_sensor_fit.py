from dataclasses import replace

import numpy as np
import pytest

from ghostviewer.calibration.sensor.fit import estimate_bad_pixels, estimate_timing, with_estimates
from ghostviewer.calibration.sensor.known_range import estimate_time_zero, returns_in_pixel
from ghostviewer.calibration.sensor.wall import estimate_from_wall
from ghostviewer.core.model.capture import Capture, Label
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.pulse import gaussian_pulse
from ghostviewer.core.model.sensor import Provenance, Sensor
from ghostviewer.simulation import OPTICS, Detector, Rig, simulate, simulated_sensor
from tests.calibration.benches import tilted_wall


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


def test_time_zero_is_not_taken_from_a_ghost(rig):
    capture = simulate("stop_sign", rig)
    truth, counts = capture.truth(0), capture.frame(0)
    sign = np.argwhere(truth.label == Label.RETROREFLECTOR)
    row, col = int(np.median(sign[:, 0])), int(sign[:, 1].max()) + 3
    range_m = float(truth.range_m[row, col])
    ghost, *_, wall = returns_in_pixel(counts, row, col, 4)
    assert (ghost.may_be_glare, ghost.height > wall.height) == (True, True)
    found = estimate_time_zero(capture, row, col, range_m)
    assert found.value is None
    assert f"bin {ghost.peak_bin} (may be glare)" in found.text
    picked = estimate_time_zero(capture, row, col, range_m, wall.peak_bin + 1)
    assert picked.value == pytest.approx(rig.sensor.time_zero_s, abs=0.15e-9)
    assert estimate_time_zero(capture, row, col, range_m, 150).value is None


@pytest.mark.parametrize("unknown", [{}, {"trials": None, "dead_time_s": None}], ids=["timed", "untimed"])
def test_a_flat_wall_gives_time_zero_the_focal_length_and_the_clocks(unknown):
    clocks_m = np.random.default_rng(0).normal(0, 0.05, (24, 32)).astype(np.float32)
    true = simulated_sensor(24, 32, range_offset_m=clocks_m)
    header = replace(true, time_zero_s=None, lens=None, range_offset_m=None, **unknown)
    found = estimate_from_wall(simulate(tilted_wall(4, 0.1), Rig(true, laser=0.3), header=header), 4)
    assert found["time_zero_s"].value == pytest.approx(
        true.time_zero_s, abs=min(3 * found["time_zero_s"].error, 0.15e-9)
    )
    assert found["lens"].value.fx == pytest.approx(true.lens.fx, abs=min(3 * found["lens"].error, 0.5))
    assert np.std(found["range_offset_m"].value - clocks_m) < 0.015


def test_a_room_is_no_wall_and_equal_clocks_are_not_invented():
    rig = Rig(simulated_sensor(24, 32), OPTICS["perfect"])
    assert all(found.value is None for found in estimate_from_wall(simulate("child", rig), 8).values())
    assert estimate_from_wall(simulate(tilted_wall(4, 0), rig), 4)["range_offset_m"].value is None


def first_photons(ambient, flux, trials):
    """(16, 16, 128) counts of a first-photon detector, with a return of this (16, 16) flux in ambient light."""
    rate = ambient + flux[..., None] * gaussian_pulse(3.0).binned(40 + np.linspace(0, 1, 256).reshape(16, 16), 128, 1)
    chances = -np.diff(np.exp(-rate.cumsum(-1)), prepend=1)
    counts = np.random.default_rng(0).multinomial(
        trials, np.concatenate([chances, 1 - chances.sum(-1, keepdims=True)], -1)
    )
    return Capture(Sensor(16, 16, 128, bin_width_s=1e-9), 1, lambda _: counts[..., :-1])


def test_trials_come_from_the_backgrounds_slope_where_nothing_piles_up():
    found = estimate_timing(first_photons(0.003, np.full((16, 16), 0.03), 50_000))
    assert found["trials"].value == pytest.approx(50_000, abs=min(3 * found["trials"].error, 2000))
    assert ("slope" in found["trials"].text, found["dead_time_s"].value > 128e-9) == (True, True)


@pytest.mark.parametrize("ambient", [1e-5, 1e-3])
@pytest.mark.parametrize("limit", ["total", "peak"])
def test_pixels_that_stop_early_do_not_pass_for_few_trials(ambient, limit):
    flux = np.where(np.arange(256).reshape(16, 16) < 60, np.linspace(2, 20, 256).reshape(16, 16), 0.01)
    whole = first_photons(ambient, flux, 50_000).frame(0)
    trials = np.minimum(50_000 * 900 // (whole.sum(-1) if limit == "total" else whole.max(-1)), 50_000)
    found = estimate_timing(first_photons(ambient, flux, trials))["trials"]
    assert found.value is None or found.value == pytest.approx(50_000, abs=3 * found.error)


def test_bad_pixels_from_darks():
    gain, dark_hz = Detector(hot_share=0.004, dead_share=0.004).pixel_maps(48, 64)
    found = estimate_bad_pixels(np.random.default_rng(0).poisson(dark_hz))
    np.testing.assert_array_equal(found.value, (gain == 0) | (dark_hz > 100))
