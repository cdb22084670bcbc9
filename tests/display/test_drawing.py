"""Patches, shading and picking, on range maps that are made by hand."""

import numpy as np
import pytest
from scipy import ndimage

from ghostviewer.core.model.lens import Lens
from ghostviewer.display.camera import Camera, camera_showing
from ghostviewer.display.drawing import Look, draw_cloud, on_backdrop, point_at
from ghostviewer.display.layers import LAYERS
from ghostviewer.display.picture import Scale
from ghostviewer.display.points import RangeSheet, cloud_of_sheets

RAYS = Lens(60, 60, 31.5, 23.5).rays(48, 64)
GREY, RED = (200, 200, 200, 255), (255, 0, 0, 255)
FRONT = Camera((0, 0, 4), 8, 0, 0)


def wall(z_m, where=np.s_[:, :]):
    range_m = np.full(RAYS.shape[:2], np.nan, np.float32)
    range_m[where] = (z_m / RAYS[..., 2])[where]
    return range_m


def level(y_m):
    return np.where(RAYS[..., 1] / y_m > 0.04, y_m / RAYS[..., 1], np.nan)


def cloud(*sheets):
    sheets = [RangeSheet(range_m, np.full((48, 64, 4), colour, np.uint8)) for range_m, colour in sheets]
    return cloud_of_sheets(sheets, RAYS, Scale(LAYERS["range"], (0, 1)))


def holes(picture):
    drawn = picture[..., 3] > 0
    return int((ndimage.binary_fill_holes(ndimage.binary_closing(drawn, iterations=6)) & ~drawn)[8:-8, 8:-8].sum())


@pytest.mark.parametrize("view", ["oblique", "top"])
def test_a_noisy_floor_has_no_gaps_where_dots_leave_many(view):
    floor = cloud((level(1.2) + np.random.default_rng(0).normal(0, 0.01, (48, 64)), GREY))
    camera = camera_showing(floor.points_m, view)
    solid, dots = (draw_cloud(floor, camera, 600, 500, Look(2, solid)) for solid in (True, False))
    drawn = solid[..., 3] > 0
    assert (ndimage.binary_fill_holes(drawn) & ~drawn).sum() < 0.001 * drawn.sum()
    assert holes(dots) > 0.02 * drawn.sum()


def test_an_object_is_not_joined_to_the_wall_behind_it():
    patches_m = cloud((np.fmin(wall(6), wall(4, np.s_[10:30, 20:23])), GREY)).patches_m
    assert np.minimum(abs(patches_m[..., 2] - 4), abs(patches_m[..., 2] - 6)).max() < 0.03
    assert np.ptp(patches_m[..., 2], axis=1).max() < 0.05


def test_shapes_read_in_one_colour():
    scene = cloud((np.fmin(wall(6), level(1.2)), GREY), (wall(4, np.s_[14:26, 26:38]), GREY))
    flat, shaded = (draw_cloud(scene, FRONT, 400, 300, Look(shaded=each)) for each in (False, True))
    assert set(flat[flat[..., 3] > 0, 0]) == {200}
    across = shaded[130, 120:200, 0].astype(int)
    assert across.min() < 0.85 * across[0]  # The wall darkens beside the board,
    assert abs(across[-1] - across[0]) <= 2  # which faces the same way;
    assert abs(int(shaded[245, 200, 0]) - across[0]) > 10  # the floor does not.


def test_a_veil_shows_in_front_of_a_surface_and_not_behind_it():
    def middle(veil_m):
        scene = cloud((wall(4), GREY), (wall(veil_m), (255, 0, 0, 64)))
        return on_backdrop(draw_cloud(scene, FRONT, 200, 200, Look(shaded=False)), "#000000")[90:110, 90:110]

    assert (middle(5) == 200).all()
    assert abs(middle(3) - np.array([214, 150, 150])).max() <= 2


def test_a_lone_point_shows_however_far_away_and_none_shows_from_behind():
    lone = cloud((wall(4, np.s_[24, 32]), RED))
    assert np.count_nonzero(draw_cloud(lone, Camera((0, 0, 4), 5000), 21, 11, Look(3))[..., 3]) == 9
    assert not draw_cloud(lone, Camera((0, 0, 9), 3, 0, 0), 21, 11).any()


def test_a_click_finds_the_nearest_patch_under_it():
    scene = cloud((wall(6), GREY), (wall(4, np.s_[24, 32]), RED))
    camera = FRONT.zoomed(8).aimed_at(scene.points_m[-1])
    picture = draw_cloud(scene, camera, 400, 400, Look(shaded=False))
    for x in (200, 205, 260, 300):
        assert tuple(scene.colours[point_at(scene, camera, 400, 400, Look(), x + 0.5, 200.5)]) == tuple(picture[200, x])
    assert {tuple(picture[200, x]) for x in (205, 300)} == {RED, GREY}


def test_from_above_the_ceiling_is_left_out_and_nothing_else():
    room = cloud((np.fmin(wall(6), np.fmin(level(1.2), level(-1.5))), GREY))
    assert room.plan.points_m[:, 1].min() > -1.4
    assert (room.plan.points_m[:, 1] > -1.3).sum() == (room.points_m[:, 1] > -1.3).sum()
    outdoors = cloud((np.fmin(wall(6), level(1.2)), GREY))
    assert len(outdoors.plan.points_m) == len(outdoors.points_m)
