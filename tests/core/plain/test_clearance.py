"""`clear_m` and the dimmest surface that would be seen, tried by putting that surface there."""

from dataclasses import replace

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.core.model.settings import METHOD_NAMES
from tests.core.plain import model

ROWS, COLS = 16, 24
GSF = replace(gv.parametric_gsf(ROWS, COLS), uncertainty=0.02)
SIGN_M, WALL_M = 4.0, 8.0
SIGN = np.zeros((ROWS, COLS), bool)
SIGN[5:11, 2:8] = True


@pytest.fixture
def sensor(plain_sensor):
    return plain_sensor(ROWS, COLS, white_flux=1.0)


def corrected(sensor, light, method="joint", ambient=1e-4):
    counts = model.detected(light, sensor.timing, ambient=ambient, random=np.random.default_rng(4)).astype(np.uint32)
    return gv.Corrector(sensor, GSF, settings=gv.Settings(method=method, infer_hidden=False)).correct(counts)


def sign_and_wall(sensor, sign_flux=3.0):
    wall = model.surface_flux(sensor, 0.5, WALL_M) * ~SIGN, sensor.timing.time_bins(WALL_M)
    return sum(model.arriving(sensor, GSF, (sign_flux * SIGN, sensor.timing.time_bins(SIGN_M)), wall))


def kept_at(result, range_m):
    return (result.echo_kept & (abs(result.echo_range_m - np.asarray(range_m)[..., None]) < 0.3)).any(-1)


def targets(sensor, range_m, where):
    return model.pulses(sensor.timing, model.target_flux(sensor, range_m) * where, sensor.timing.time_bins(range_m))


def every(step):
    where = np.zeros((ROWS, COLS), bool)
    where[::step, ::step] = True
    return where & ~SIGN


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_a_ray_is_clear_up_to_its_first_kept_echo(sensor, method):
    light = model.pulses(sensor.timing, np.full((ROWS, COLS), 0.02), sensor.timing.time_bins(6.0))
    light += targets(sensor, 3.0, every(4))
    np.testing.assert_allclose(corrected(sensor, light, method).clear_m, np.where(every(4), 3.0, 6.0), atol=0.05)


@pytest.mark.parametrize("method", METHOD_NAMES)
@pytest.mark.parametrize("ambient", [3e-4, 5e-3])
def test_an_empty_ray_is_clear_until_the_target_sinks_into_the_background(sensor, method, ambient):
    clear_m = corrected(sensor, np.zeros(sensor.shape), method, ambient).clear_m
    # At the threshold itself noise hides every second target. At 0.8 of the range it is 1.56 times as bright.
    for share, least, most in ((0.8, 0.95, 1), (1.5, 0, 0.1)):
        range_m = np.minimum(share * clear_m, 11)
        kept = kept_at(corrected(sensor, targets(sensor, range_m, every(2)), method, ambient), range_m)
        assert least <= kept[every(2)].mean() <= most


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_no_target_in_glare_is_lost_in_silence(sensor, method):
    """The target takes half of the light from the wall behind it."""
    light, where = sign_and_wall(sensor), every(3)
    light[where, round(sensor.timing.time_bins(6.0)) :] /= 2
    result = corrected(sensor, light + targets(sensor, SIGN_M, where), method)
    silent = ~kept_at(result, SIGN_M) & (result.clear_m > SIGN_M + 0.3)
    assert not silent[where].any()


def test_only_glare_that_could_hide_the_target_ends_a_ray(sensor):
    light = sign_and_wall(sensor)
    result, target = corrected(sensor, light), model.target_flux(sensor, SIGN_M)
    glare = light[..., : round(sensor.timing.time_bins(6.0))].sum(-1)
    strong, faint = ~SIGN & (glare > 25 * target), ~SIGN & (glare < target)
    assert min(strong.sum(), faint.sum()) > 10
    assert ((result.clear_m[strong] <= SIGN_M + 0.02) & (result.clear_m[strong] > SIGN_M - 0.5)).all()
    np.testing.assert_allclose(result.clear_m[faint], WALL_M, atol=0.05)


def test_the_dimmest_seen_surface_is_about_where_surfaces_begin_to_be_kept(sensor):
    light, where = sign_and_wall(sensor), every(3)
    result = corrected(sensor, light)
    ghost = result.echo_verdict[..., 0] == gv.Verdict.GHOST
    assert ghost[where].all()
    assert np.isnan(result.echo_dimmest_seen[result.echo_kept]).all()
    flux = model.surface_flux(sensor, np.nan_to_num(result.echo_dimmest_seen[..., 0]), SIGN_M) * where
    for times, least, most in ((2, 0.95, 1), (0.5, 0, 0.1)):
        surfaces = model.pulses(sensor.timing, times * flux, sensor.timing.time_bins(SIGN_M))
        assert least <= kept_at(corrected(sensor, light + surfaces), SIGN_M)[where].mean() <= most
