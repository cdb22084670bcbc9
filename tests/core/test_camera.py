import numpy as np
import pytest

from ghostviewer.display.camera import VIEW_ANGLES_DEG, Camera, camera_showing
from ghostviewer.display.splat import splat


@pytest.mark.parametrize("view", VIEW_ANGLES_DEG)
def test_every_view_frames_the_points(view):
    points_m = np.random.default_rng(0).uniform((-3, -1, 2), (3, 1, 9), (2000, 3))
    camera = camera_showing(points_m, view)
    x, y, _ = camera.project(points_m, 300, 300)
    assert ((x > 0) & (x < 300) & (y > 0) & (y < 300)).mean() > 0.97
    assert max(np.ptp(x), np.ptp(y)) > 220
    np.testing.assert_allclose(np.cross(camera.axes[0], camera.axes[1]), camera.axes[2], atol=1e-12)


def test_the_nearer_point_covers_the_farther_and_none_shows_from_behind():
    camera, (red, green, blue) = Camera((0, 0, 3), 3, 0, 0), np.c_[255 * np.eye(3), [255] * 3].astype(np.uint8)
    points_m = np.array([[0, 0, 2.0], [0, 0, 5], [0, 0, -1]])
    picture = splat(points_m, np.array([red, green, blue]), camera, 21, 11, size_px=3)
    assert (picture[4:7, 9:12] == red).all()
    assert np.count_nonzero(picture[..., 3]) == 9
