from dataclasses import replace

import numpy as np
import pytest
import tifffile

from ghostviewer.calibration.spots.pairing import Role, SpotFrame, frames_of, pair_frames
from ghostviewer.calibration.work import Work, fit_survey
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.calibration_file import load_work, save_work
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.workflows.calibrating.frames import FolderWatch, load_frames
from tests.calibration.checks import median_error, save_frames


def paired(few_spots, lit, darks):
    frames = [SpotFrame(name, few_spots.lit[index].astype(float)) for index, name in enumerate(lit)]
    frames += [SpotFrame(name, few_spots.dark[index, 0].astype(float)) for index, name in enumerate(darks)]
    return pair_frames(sorted(frames, key=lambda frame: frame.name))


@pytest.mark.parametrize(
    "expected",
    [
        {"s1_lit.npy": ("s1_dark_before.npy", "s1_dark_after.npy"), "s2_lit.npy": ("s2_dark_before.npy",)},
        {"lit_1.h5": ("dark_1_0.h5", "dark_1_1.h5"), "lit_10.h5": ("dark_10_0.h5", "dark_10_1.h5")},
        {"spot3.tif": ("dark1_spot3.tif", "dark2_spot3.tif"), "spot4.tif": ("dark1_spot4.tif", "dark2_spot4.tif")},
        {"lit/7.png": ("dark/7.png",), "lit/8.png": ("dark/8.png",)},
        {"a.npy": ("Background.npy",), "b.npy": ("Background.npy",)},
        {"frame_9.npy": ("frame_8.npy", "frame_10.npy"), "frame_11.npy": ("frame_10.npy", "frame_12.npy")},
        {"f2_on.npy": ("f1_off.npy", "f3_off.npy"), "f5_on.npy": ("f4_off.npy", "f6_off.npy")},
        {"pos1_lampon.npy": ("pos1_lampoff.npy",), "pos2_lampon.npy": ("pos2_lampoff.npy",)},
        {"pos1.npy": ("pos1_lampoff.npy",), "pos10.npy": ("pos10_lampoff.npy",)},
        {
            "laser_off_lamp_on_1.npy": ("laser_off_lamp_off_1.npy",),
            "laser_off_lamp_on_2.npy": ("laser_off_lamp_off_2.npy",),
        },
        {"off_axis_1.npy": ("off_axis_1_dunkel.npy",), "off_axis_2.npy": ("off_axis_2_dunkel.npy",)},
        {"dark_room/a1.npy": ("dark_room/a1_bg.npy",), "dark_room/a2.npy": ("dark_room/a2_bg.npy",)},
        {"diff_1.npz": (), "diff_2.npz": ()},
        {"darkroom_off_1.npy": (), "darkroom_off_2.npy": (), "darkroom_off_3.npy": ()},
    ],
)
def test_pairing(few_spots, expected):
    darks = list(dict.fromkeys(name for names in expected.values() for name in names))
    assert paired(few_spots, expected, darks).darks == expected


def test_the_user_overrules_roles_and_pairs(few_spots):
    work = Work(frames=paired(few_spots, ["lit1", "lit2"], ["dark1", "dark2"]).frames)
    work = work.with_frame_changed("lit1", darks=("dark2",)).with_frame_changed("lit2", role=Role.UNUSED)
    pairing = work.survey().pairing
    assert pairing.darks == {"lit1": ("dark2",)}
    np.testing.assert_array_equal(pairing.spots().dark[0, 0], few_spots.dark[1, 0])


def test_images_and_cubes_in_a_folder_give_the_same_spots(few_spots, tmp_path):
    folder = save_frames(few_spots, tmp_path / "frames")
    (folder / "notes.md").write_text("not a frame")
    (folder / "spot_2_lit.npy").unlink()
    tifffile.imwrite(folder / "spot_2_lit.TIF", few_spots.lit[1])
    half = few_spots.lit[2] // 2
    np.save(folder / "spot_3_lit.npy", np.stack([half, few_spots.lit[2] - half, *[0 * half] * 30]))
    spots = pair_frames(load_frames([folder], ImportOptions(shape="48x64"))).spots()
    np.testing.assert_array_equal(spots.lit, few_spots.lit)
    np.testing.assert_array_equal(spots.dark, few_spots.dark)


@pytest.mark.parametrize("together", [True, False])
def test_files_of_one_name_in_two_folders_are_kept_with_their_own_darks(few_spots, tmp_path, together):
    later = replace(few_spots, lit=few_spots.lit + 50, dark=few_spots.dark + 50)
    folders = [save_frames(few_spots, tmp_path / "day1"), save_frames(later, tmp_path / "day2")]
    work = Work()
    for paths in [folders, folders] if together else [folders[:1], folders[1:], folders[1:]]:
        work = work.with_frames(load_frames(paths))
    np.testing.assert_array_equal(work.survey().pairing.spots().dark, np.r_[few_spots.dark, later.dark])


def test_a_frame_of_another_size_is_refused_by_name(few_spots):
    with pytest.raises(InputError, match=r"odd\{1\} has 4 x 5 pixels, and this calibration has 48 x 64"):
        Work().with_frames([*frames_of(few_spots, "spots"), SpotFrame("odd{1}", np.zeros((4, 5)))])


def test_a_watched_file_appears_only_once_it_is_whole(few_spots, tmp_path):
    now = [0.0]
    watch, path = FolderWatch(tmp_path, clock=lambda: now[0]), tmp_path / "spot_1.npy"

    def after(seconds):
        now[0] += seconds
        return [frame.name for frame in watch.poll()]

    np.save(path, few_spots.lit[0])
    whole = path.read_bytes()
    path.write_bytes(whole[:1000])
    assert after(0) == after(5) == []
    assert "spot_1.npy" in watch.unreadable[path]
    path.write_bytes(whole)
    assert after(0) == after(0.5) == []
    assert watch.waiting
    assert after(0.6) == ["spot_1.npy"]
    assert (after(5), watch.unreadable, watch.waiting) == ([], {}, False)


def test_turning_the_frames_turns_their_fit(rig, few_spots):
    upside_down = [SpotFrame(frame.name, frame.image[::-1]) for frame in frames_of(few_spots, "spots")]
    work = Work().with_frames(upside_down)
    turned = work.with_fit(fit_survey(work.survey())).with_orientation("upside-down")
    assert [(spot.row, spot.col) for spot in turned.survey().spots[:2]] == [(8, 10), (8, 32)]
    assert not turned.fit.is_stale(turned.survey())
    assert median_error(turned.finished_gsf(), fit_survey(turned.survey()).gsf) < 0.005
    assert "upside-down" in turned.finished_gsf().notes["orientation"]


def test_saved_work_comes_back_whole(rig, few_spots, tmp_path):
    work = Work(serial="Ü-7", date="2026-03-01").with_sensor(rig.sensor).with_frames(frames_of(few_spots, "späts"))
    work = work.with_spot_changed("späts #2", included=False, position=(8, 32))
    work = work.with_fit(fit_survey(work.survey()))
    for each in (work, Work()):
        save_work(each, tmp_path / "a.calibration.h5", overwrite=True)
        back = load_work(tmp_path / "a.calibration.h5")
        assert (back.serial, back.date, back.chosen_fit) == (each.serial, each.date, each.chosen_fit)
        assert [(f.name, f.role, f.darks, f.edit) for f in back.frames] == [
            (f.name, f.role, f.darks, f.edit) for f in each.frames
        ]
        assert back.survey().key == each.survey().key
        if each.fit:
            np.testing.assert_array_equal(back.fit.gsf.kernels, each.fit.gsf.kernels)
            assert back.sensor.trials == rig.sensor.trials
