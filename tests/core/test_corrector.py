"""The corrector's contract: refusals, staging, gates and offsets."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.core.kernels.memory import recycled
from ghostviewer.core.model.errors import Cancelled
from ghostviewer.core.model.settings import METHOD_NAMES
from ghostviewer.core.pipeline.stages import StageMemo
from ghostviewer.simulation import Rig, simulate

RIG = Rig()


@pytest.fixture(scope="module")
def frame():
    return simulate("child", RIG).frame(0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda cube: cube[:-1], r"the frame is \(47, 64, 200\)"),
        (lambda cube: cube.astype(int) - 1, "run from -1"),
        (lambda cube: np.where(cube > 9, np.nan, cube), "nan"),
        (lambda cube: cube.astype(complex), "complex128"),
        (lambda cube: cube * 40, "more than the sensor's 200000 trials"),
        (lambda cube: cube + np.uint32(2**31), "counts must lie from 0 to 2147483647"),
    ],
)
def test_a_frame_that_cannot_be_counts_is_refused(frame, spoil, message):
    with pytest.raises(gv.InputError, match=message):
        gv.Corrector(RIG.sensor, settings=gv.Settings(follow_drift=False)).correct(spoil(frame))


def test_what_is_missing_or_does_not_fit_is_named():
    with pytest.raises(gv.InputError, match="lacks bin_width_s, trials"):
        gv.Corrector(replace(RIG.sensor, bin_width_s=None, trials=None))
    with pytest.raises(gv.InputError, match="GSF is for 3 x 3 pixels"):
        gv.Corrector(RIG.sensor, gv.parametric_gsf(3, 3))
    with pytest.raises(gv.InputError, match="method = 'best'"):
        gv.Corrector(RIG.sensor, method="best")


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_an_empty_frame_has_no_returns(method):
    result = gv.Corrector(RIG.sensor, RIG.gsf, method=method).correct(np.zeros(RIG.sensor.shape, np.uint32))
    assert (result.status == gv.Status.NO_RETURN).all()
    assert np.isnan(result.range_m).all()


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_offsets_and_time_shifts_move_ranges_and_the_gate_follows_them(frame, method):
    plain = gv.Corrector(RIG.sensor, RIG.gsf, method=method).correct(frame)
    sensor = replace(RIG.sensor, range_offset_m=np.full((48, 64), 0.25))
    moved = gv.Corrector(sensor, RIG.gsf, method=method).correct(frame, time_shift_s=1e-9)
    np.testing.assert_allclose(moved.range_m, plain.range_m - 0.25 - 0.1499, atol=1e-3)
    gated = gv.Corrector(sensor, RIG.gsf, settings=gv.Settings(method=method, min_range_m=5)).correct(frame)
    assert np.nanmin(gated.range_m) >= 5
    assert (gated.echo_verdict == gv.Verdict.GATED).any()


def test_a_change_of_settings_reruns_only_what_it_touches(frame):
    corrector, memo, ran = gv.Corrector(RIG.sensor, RIG.gsf), StageMemo(), []
    corrector.correct(frame, memo=memo)
    for change, stages in (({"balance": 0.9}, 1), ({"glare_gain": 1.5}, 2), ({"detection_sigma": 4}, 3)):
        ran.clear()
        settings = gv.Settings(**change)
        staged = corrector.with_settings(settings).correct(frame, memo=memo, on_stage=lambda name, _: ran.append(name))
        assert len(ran) == stages
        fresh = gv.Corrector(RIG.sensor, RIG.gsf, settings=settings).correct(frame)
        np.testing.assert_array_equal(staged.echo_range_m, fresh.echo_range_m)


def test_a_correction_can_be_cancelled_between_stages(frame):
    def stop_late(name, done):
        if done > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        gv.Corrector(RIG.sensor, RIG.gsf).correct(frame, on_stage=stop_late)


def test_results_outlive_later_frames_and_other_threads(frame):
    corrector = gv.Corrector(RIG.sensor, RIG.gsf)
    first = corrector.correct(frame)
    remembered = first.echo_flux.copy()
    with ThreadPoolExecutor(4) as pool:
        later = list(pool.map(corrector.correct, [frame, frame[::-1]] * 8))
    np.testing.assert_array_equal(first.echo_flux, remembered)
    for result in later[::2]:
        np.testing.assert_array_equal(result.echo_flux, remembered)
    with pytest.raises(ValueError, match="read-only"):
        first.echo_flux[0] = 0


def test_memory_is_recycled_only_once_no_view_of_it_is_left():
    view = recycled(1_234_567)[5:]
    address = view.ctypes.data - 20
    assert not np.shares_memory(view, recycled(1_234_567))
    del view
    held = [recycled(1_234_567) for _ in range(40)]
    assert address in [array.ctypes.data for array in held]


def test_a_dead_pixel_is_told_from_an_empty_view():
    cube = np.array(simulate("street", RIG).frame(0))
    cube[3, 30] = 0
    status = gv.Corrector(RIG.sensor, RIG.gsf).correct(cube).status
    assert (status[3, 30], status[3, 32]) == (gv.Status.BAD_PIXEL, gv.Status.NO_RETURN)


def test_points_project_back_to_their_pixels_through_distortion():
    lens = gv.Lens(118.65, 118.8, 130.68, 100.36, k1=-0.2579, k2=0.0532, p1=0.001, p2=-0.002)
    points = gv.points_from_ranges(np.full((192, 256), 7.0), lens.rays(192, 256)).astype(float)
    x, y = points[..., 0] / points[..., 2], points[..., 1] / points[..., 2]
    r2 = x * x + y * y
    radial = 1 + lens.k1 * r2 + lens.k2 * r2 * r2
    col = lens.cx + lens.fx * (x * radial + 2 * lens.p1 * x * y + lens.p2 * (r2 + 2 * x * x))
    row = lens.cy + lens.fy * (y * radial + lens.p1 * (r2 + 2 * y * y) + 2 * lens.p2 * x * y)
    np.testing.assert_allclose([row, col], np.mgrid[:192, :256], atol=0.01)
    np.testing.assert_allclose(np.linalg.norm(points, axis=-1), 7, rtol=1e-5)
