"""Objects, tracks and the corridor, against scenes whose geometry is known."""

import csv
from dataclasses import replace

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.cli.main import main
from ghostviewer.core.analysis.counts import ghost_points
from ghostviewer.core.analysis.objects import (
    Corridor,
    Kind,
    Sighting,
    Tracker,
    check_corridor,
    find_ground,
    find_objects,
)
from ghostviewer.core.model.capture import Label
from ghostviewer.core.model.transforms import flip, select_frames
from ghostviewer.simulation import Rig, Scene, named_drive, props, simulate, simulated_sensor
from ghostviewer.simulation.shapes import Material


def corrected(*shapes, eye_height_m=1.1, method="joint"):
    rig = Rig()
    capture = simulate(Scene("test", (*props.ground(30, 40, 0.3), *shapes), 0.01, eye_height_m), rig)
    return gv.Corrector(capture.sensor, rig.gsf, method=method).correct_frame(capture, 0)


def of_kind(objects, kind):
    return sorted((seen for seen in objects.sightings if seen.kind == kind), key=lambda seen: seen.centre_m)


def test_poses_put_the_sign_at_one_place_in_the_world(drive):
    places = []
    for capture in (drive, flip(drive, cols=True)):
        for index in (1, 3):
            truth = capture.truth(index)
            points = (capture.sensor.rays * truth.range_m[..., None])[truth.label == Label.RETROREFLECTOR]
            world = points @ capture.poses[index, :3, :3].T + capture.poses[index, :3, 3]
            places.append(world[world[:, 0] > 2].mean(0))
    sign = named_drive()
    np.testing.assert_allclose(places, [[sign.sign_x_m, -sign.sign_height_m, sign.sign_z_m]] * 4, atol=0.2)


def test_poses_are_saved_and_checked(drive, tmp_path):
    two = select_frames(drive, range(2, 6, 2))
    gv.save_capture(two, tmp_path / "a.h5")
    np.testing.assert_array_equal(gv.load_capture(tmp_path / "a.h5").poses, drive.poses[[2, 4]])
    with pytest.raises(gv.InputError, match="translation in its last column"):
        gv.save_capture(replace(two, poses=two.poses.swapaxes(1, 2)), tmp_path / "b.h5")


@pytest.mark.parametrize("height_m", [0.4, 2.0])
def test_obstacles_stand_out_of_the_ground(height_m):
    result = corrected(
        *props.box(-1.5, 5, (1, 1, 0.2), 0.5), *props.box(2, 7, (2, 1.5, 0.2), 0.5), eye_height_m=height_m
    )
    objects = find_objects(result)
    assert objects.ground.sensor_height_m == pytest.approx(height_m, abs=0.05)
    left, right = of_kind(objects, Kind.OBSTACLE)
    assert (left.centre_m[0], left.centre_m[2], left.width_m) == pytest.approx((-1.5, 5, 1), abs=0.25)
    assert (right.centre_m[0], right.centre_m[2], right.width_m) == pytest.approx((2, 7, 2), abs=0.25)


def test_a_wall_that_fills_the_view_is_no_ground():
    result = corrected(*props.panel(0, 1.5, 0, 8, 6, Material(0.3)))
    assert find_ground(result) is None
    assert check_corridor(result).after_m == pytest.approx(1.5, abs=0.06)


def test_one_sheet_of_ghosts_is_split_between_two_signs_at_one_range():
    result = corrected(*props.sign(-2, 6, gain=400), *props.sign(2, 6, gain=400))
    objects = find_objects(result)
    phantoms = of_kind(objects, Kind.PHANTOM)
    assert [round(objects.sightings[each.source].centre_m[0]) for each in phantoms] == [-2, 2]
    assert phantoms[0].centre_m[0] < -1 < 1 < phantoms[1].centre_m[0]
    assert sum(each.pixels for each in phantoms) == pytest.approx(ghost_points(result).sum(), rel=0.02)


def test_the_corridor_before_and_after():
    scene = (*props.sign(2.5, 6, height=1.0, gain=400), *props.box(0.2, 11, (1, 1.5, 1), 0.5))
    result = corrected(*scene, *props.box(-2.2, 3, (1, 1, 1), 0.5))
    check = check_corridor(result)
    assert check.before_is_phantom
    assert (check.before_m, check.after_m) == pytest.approx((6, 11), abs=0.5)
    assert check.clear_m <= check.after_m
    beside = check_corridor(result, Corridor(width_m=0.5, offset_m=-2.2))
    assert beside.after_m == pytest.approx(3, abs=0.1)
    assert not beside.before_is_phantom
    assert check_corridor(corrected(*scene, method="raw")).after_m == pytest.approx(6, abs=0.5)


def test_clear_ends_where_the_rays_stop_being_known():
    result = corrected()
    free = replace(result, clear_m=np.where(np.isfinite(result.range_m), result.range_m, 15))
    assert (check_corridor(free, Corridor(length_m=8)).clear_m, check_corridor(free).after_m) == (8, np.inf)
    assert check_corridor(free).clear_m == pytest.approx(15, abs=0.2)
    short_m = free.clear_m.copy()
    short_m[20:24, 30:34] = 4
    check = check_corridor(replace(free, clear_m=short_m))
    assert (check.clear_m, check.clear_end) == (pytest.approx(4, abs=0.05), "blind")
    assert check_corridor(free, Corridor(offset_m=100)).clear_m == 0
    assert check_corridor(replace(free, status=np.full_like(free.status, gv.Status.BAD_PIXEL))).clear_m == 0
    assert check_corridor(free, Corridor(width_m=0.1)).clear_m < 5  # Beyond, it passes between the rays.


def test_the_sign_and_the_child_each_keep_a_track(drive, drive_results):
    tracker, children, signs = Tracker(drive), set(), set()
    for index, result in enumerate(drive_results[:5]):
        objects = find_objects(result)
        tracks, child = tracker.add(index, objects.sightings), drive.truth(index).label == Label.WEAK_OBJECT
        at_range = child[..., None] & (abs(result.echo_range_m - drive.truth(index).range_m[..., None]) < 0.5)
        children |= {
            track
            for at, track in enumerate(tracks)
            if track.kind == Kind.OBSTACLE and (objects.mask(at) & at_range).any()
        }
        signs |= {
            track
            for track in tracks
            if track.kind == Kind.SOURCE
            and track.sightings[index].reflective
            and track.sightings[index].centre_m[0] > 2
        }
    (sign,), (child,) = signs, children
    assert len(sign.sightings) == 5
    assert len(child.sightings) >= 3
    (phantom,) = (track for track in tracker.tracks if track.source_track == sign.number)
    assert (
        phantom.line(4)
        == f"phantom wall, {phantom.sightings[4].width_m:.1f} m wide, frames 0 to 4, cast by source {sign.number}"
    )


def thing(x, z):
    return Sighting(Kind.OBSTACLE, 20, (x, 0.0, z), 0.4, 1.2, float(np.hypot(x, z)), 0, 0, 0)


def test_tracks_cross_and_outlast_a_gap():
    tracker = Tracker()
    for frame in range(12):
        rightward, leftward = thing(-3 + 0.5 * frame, 10), thing(3.2 - 0.5 * frame, 10.3)
        tracker.add(frame, sorted([rightward] + [leftward] * (frame not in (8, 9)), key=lambda seen: seen.centre_m))
    assert [[track.sightings[frame].centre_m[2] for frame in (0, 11)] for track in tracker.tracks] == [
        [10, 10],
        [10.3, 10.3],
    ]


def test_poses_carry_tracks_over_a_swerve(drive):
    poses = np.array([np.eye(4)] * 4)
    poses[2:, 0, 3] = 3
    frames = [[thing(x - pose[0, 3], 10) for x in (-3, 0, 3)] for pose in poses]
    for capture, count in ((replace(drive, poses=poses), 3), (None, 4)):
        tracker = Tracker(capture)
        for index, sightings in enumerate(frames):
            tracker.add(index, sightings)
        assert len(tracker.tracks) == count


def test_the_command(drive, drive_results, tmp_path, capsys):
    gv.save_capture(drive, tmp_path / "drive.h5")
    words = ["objects", str(tmp_path / "drive.h5"), "-o", str(tmp_path / "o.csv")]
    assert main([*words, "--corridor", "2", "--summary", str(tmp_path / "s.csv")]) == 0
    rows, summary = (list(csv.DictReader((tmp_path / name).read_text().splitlines())) for name in ("o.csv", "s.csv"))
    assert {row["kind"] for row in rows} >= {"source", "phantom", "obstacle"}
    assert len({(row["frame"], row["track"]) for row in rows}) == len(rows)
    sources = {(row["frame"], row["track"]) for row in rows if row["kind"] == "source"}
    assert all(((row["frame"], row["source_track"]) in sources) == (row["kind"] == "phantom") for row in rows)
    counts = [int(ghost_points(result).sum()) for result in drive_results]
    assert [int(row["ghost_points"]) for row in summary] == counts
    assert capsys.readouterr().out.split("Cause\n")[1].split()[0] == str(np.argmax(counts))
    assert main(words) == 1
    assert main([*words, "--overwrite", "--frames", "40:50"]) == 1
    assert "its frames are 0 to 11" in capsys.readouterr().err


@pytest.mark.parametrize("method", ["raw", "photographic", "published", "joint"])
@pytest.mark.parametrize("size", [(1, 1), (1, 9), (3, 3)])
def test_few_zones_and_empty_frames(method, size):
    rig = Rig(simulated_sensor(*size))
    capture = simulate("stop_sign", rig)
    corrector = gv.Corrector(capture.sensor, rig.gsf, method=method)
    assert find_objects(corrector.correct_frame(capture, 0)).sightings
    empty = corrector.correct(np.zeros(capture.sensor.shape, np.uint32))
    assert not [seen for seen in find_objects(empty).sightings if seen.kind != Kind.BLIND]
    assert check_corridor(empty).after_m == np.inf
