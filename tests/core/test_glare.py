"""The fast glare operator against the exact sum."""

from dataclasses import replace

import numpy as np
import pytest

from ghostviewer.core.glare.operator import glare_operator
from ghostviewer.core.kernels.pages import empty_runs, pages_of
from ghostviewer.core.model.gsf import LensGhost, parametric_gsf
from ghostviewer.simulation import Optics, Rig, light_of, named_scene, simulated_sensor
from tests.core import literal

SCANS = [{"rows_per_group": 0, "beam_spill": ()}, {"rows_per_group": 6}, {"rows_per_group": 1, "beam_spill": (0.5,)}]


def applied(light, gsf, sensor, **options):
    rows, cols, bins = light.shape
    runs = empty_runs(rows * cols)
    runs[:, :3] = 1, 0, bins // 8
    operator = glare_operator(gsf, sensor, bin_width_s=sensor.bin_width_s)
    values = np.ascontiguousarray(light, np.float32).reshape(-1, 8)
    return operator.apply(pages_of(runs, rows, cols, bins), values, **options).reshape(light.shape)


def relative_rms(found, exact):
    return np.linalg.norm(found - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize("scan", SCANS)
@pytest.mark.parametrize("size", [(3, 3), (1, 40), (33, 17), (70, 150)])
def test_a_reflectors_glare_is_within_one_per_cent(scan, size):
    sensor = simulated_sensor(*size, 8, **scan)
    gsf, light = Optics(dirt=0.3).gsf(*size), np.zeros(sensor.shape)
    top, left = size[0] // 3, size[1] // 4
    light[top : top + size[0] // 4 + 1, left : left + size[1] // 6 + 1] = np.arange(1, 9)
    found, exact = applied(light, gsf, sensor, exact_above=0), literal.glare(light, gsf, sensor)
    assert relative_rms(found, exact) < 0.01
    lit = exact > 0
    assert np.median(abs(found[lit] / exact[lit] - 1)) < 0.01
    assert abs(found[~lit]).max(initial=0) == 0


@pytest.mark.parametrize("scan", SCANS[:2])
def test_a_whole_scenes_glare_is_within_one_per_cent(scan):
    rig = Rig(simulated_sensor(96, 128, 96, **scan))
    light = light_of(named_scene("roadworks"), rig)
    assert relative_rms(applied(light.direct, rig.gsf, rig.sensor, exact_above=1), light.glare) < 0.01


@pytest.mark.parametrize("scan", SCANS)
def test_the_rough_sum_for_dim_surfaces_is_within_five_per_cent(scan):
    sensor = simulated_sensor(40, 90, 8, **scan)
    gsf, light = Optics().gsf(40, 90), np.zeros(sensor.shape)
    light[5:30, 20:70] = 1
    assert relative_rms(applied(light, gsf, sensor, rough=True), literal.glare(light, gsf, sensor)) < 0.05


@pytest.mark.parametrize("scan", SCANS)
@pytest.mark.parametrize("magnification", [1.0, 0.7])
def test_a_lens_ghost_lands_opposite_its_source(scan, magnification):
    sensor, random = simulated_sensor(24, 31, 8, **scan), np.random.default_rng(0)
    ghost = LensGhost(random.random((5, 7)) / 100, 11.3, 13.6, magnification)
    gsf = replace(parametric_gsf(24, 31, outscatter=0), lens_ghost=ghost)
    light = random.random(sensor.shape) * (random.random((24, 31, 1)) < 0.2)
    np.testing.assert_allclose(applied(light, gsf, sensor), literal.glare(light, gsf, sensor), atol=1e-6)


def test_a_delay_profile_makes_glare_late():
    sensor = simulated_sensor(6, 6, 24)
    prompt = parametric_gsf(6, 6)
    late = replace(prompt, delay_shares=np.array([0.25, 0, 0.75]), delay_step_s=1.5 * sensor.bin_width_s)
    light = np.zeros(sensor.shape)
    light[1, 1, 6] = 1
    at_once = literal.glare(light, prompt, sensor)
    expected = 0.25 * at_once + 0.75 * np.roll(at_once, 3, -1)
    np.testing.assert_allclose(applied(light, late, sensor), expected, atol=1e-5)


def test_band_and_growth_reshape_the_spread_as_the_paper_does():
    sensor, gsf = simulated_sensor(30, 40, 8), parametric_gsf(30, 40)
    operator = glare_operator(gsf, sensor, bin_width_s=1e-9, band_rows=5, growth_per_px=0.01)
    rows, cols = np.ogrid[-12:18, -9:31]
    expected = gsf.spread_onto(12, 9) * np.exp(0.01 * np.hypot(rows, cols)) * (abs(rows) <= 2)
    np.testing.assert_allclose(operator.spread_onto(12, 9), expected, rtol=1e-5)
