import numpy as np
import pytest

from ghostviewer.display.camera import VIEW_ANGLES_DEG, Camera, camera_showing


@pytest.mark.parametrize("view", VIEW_ANGLES_DEG)
def test_every_view_frames_the_points(view):
    points_m = np.random.default_rng(0).uniform((-3, -1, 2), (3, 1, 9), (2000, 3))
    camera = camera_showing(points_m, view)
    x, y, _ = camera.project(points_m, 300, 300)
    assert ((x > 0) & (x < 300) & (y > 0) & (y < 300)).mean() > 0.97
    assert max(np.ptp(x), np.ptp(y)) > 220
    np.testing.assert_allclose(np.cross(camera.axes[0], camera.axes[1]), camera.axes[2], atol=1e-12)


def test_the_top_view_is_a_plan_true_to_scale():
    x, y, depth = Camera((0, 0, 5), 10, 0, 90).project(np.array([[1, 1, 6.0], [1, -2, 6], [2, 0, 7]]), 300, 300)
    assert (x[0], y[0]) == pytest.approx((x[1], y[1]), abs=1e-3)
    assert (x[2] - 150, y[2] - 150) == pytest.approx((2 * (x[0] - 150), 2 * (y[0] - 150)))
    assert depth[1] < depth[2] < depth[0]
