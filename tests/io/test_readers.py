import json
import pickle
import sys

import h5py
import numpy as np
import pytest
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.io import savemat

import ghostviewer as gv
from ghostviewer.io import checks
from ghostviewer.io.errors import ChoiceNeeded
from ghostviewer.io.inputs.formats import numpy_files
from ghostviewer.io.inputs.readers import load_images
from tests.benchmarks.tmf8820 import plane_sweep, rms_mm
from tests.io.saving import DUMP_NAME, FORMATS, photon_times, save_hdf5, save_text

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))


def refusal(path, **choices):
    with pytest.raises(gv.InputError) as caught:
        gv.load_capture(path, **choices).frame(0)
    message = str(caught.value)
    assert message.count(path.name) == 1
    assert "\n" not in message
    return message


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_counts(name, tmp_path, sensor, cube):
    save, choices = FORMATS[name]
    folder = tmp_path / "données 測定"
    folder.mkdir()
    save(folder / name, cube)
    capture = gv.load_capture(folder / name, sensor=sensor, **choices)
    assert len(capture) == 1
    assert capture.frame(0).dtype == np.uint32
    np.testing.assert_array_equal(capture.frame(0), cube)


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_cut_short_or_empty_is_refused(name, tmp_path, sensor, cube):
    save, choices = FORMATS[name]
    save(path := tmp_path / name, cube)
    data = path.read_bytes()
    for share in (0.6, 0.1):
        path.write_bytes(data[: int(len(data) * share)])
        assert refusal(path, sensor=sensor, **choices)
    path.write_bytes(b"")
    assert "empty" in refusal(path, sensor=sensor, **choices)


@pytest.mark.parametrize("name", ["plain.csv", "indexed.csv", "cube.npy", "with_photograph.npz", "stack.tif"])
@settings(seeded, max_examples=40)
@given(damage=st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), min_size=1, max_size=4))
def test_damage_gives_a_frame_or_a_message(name, damage, tmp_path, sensor, cube):
    FORMATS[name][0](path := tmp_path / name, cube)
    data = bytearray(path.read_bytes())
    for place, byte in damage:
        data[int(place**3 * len(data))] = byte
    path.write_bytes(data)
    try:
        outcome = gv.load_capture(path, sensor=sensor).frame(0).shape == sensor.shape
    except gv.InputError as error:
        outcome = name in str(error)
    assert outcome


@seeded
@given(
    sizes=st.permutations([2, 3, 5, 9, 12]),
    order=st.permutations(["frames", "rows", "cols", "bins"]),
    dtype=st.sampled_from(["u1", ">u2", "i4", "u8", "f4"]),
    by_columns=st.booleans(),
)
def test_any_axis_order_is_undone(sizes, order, dtype, by_columns, tmp_path):
    frames = np.random.default_rng(0).integers(0, 200, sizes[:4])
    stored = frames.transpose([["frames", "rows", "cols", "bins"].index(name) for name in order]).astype(dtype)
    np.save(tmp_path / "a.npy", np.asarray(stored, order="F" if by_columns else "C"))
    capture = gv.load_capture(tmp_path / "a.npy", axes=",".join(order))
    np.testing.assert_array_equal([capture.frame(i) for i in range(len(capture))], frames)
    if "frames" in (order[0], order[-1]):
        by_sensor = gv.load_capture(tmp_path / "a.npy", sensor=gv.Sensor(*sizes[1:4]))
        np.testing.assert_array_equal(by_sensor.frame(1), frames[1])


def test_ambiguity_names_the_choices(tmp_path, cube, sensor):
    np.save(tmp_path / "a.npy", np.zeros((20, 30, 40)))
    np.save(tmp_path / "b.npy", np.zeros((40, 7, 40)))
    np.savez(tmp_path / "c.npz", lit=cube, dark=cube)
    savemat(tmp_path / "d.mat", {"h": cube.reshape(-1, 40)})
    savemat(tmp_path / "e.mat", {"t": photon_times(cube)})
    cube.tofile(tmp_path / "f.bin")
    for name, choices, option, some in [
        ("a.npy", {}, "axes", {"rows,cols,bins", "bins,rows,cols", "rows,bins,cols"}),
        ("b.npy", {"shape": "40x7x40"}, "axes", {"rows,cols,bins", "bins,cols,rows"}),
        ("c.npz", {"sensor": sensor}, "variable", {"lit", "dark"}),
        ("d.mat", {"sensor": sensor}, "axes", {"rows*cols,bins", "cols*rows,bins"}),
        ("e.mat", {"sensor": sensor}, "time_unit", {"bins", "ps"}),
        ("f.bin", {"sensor": sensor}, "dtype", {"uint16", "uint32"}),
        ("f.bin", {"sensor": sensor, "dtype": "uint32"}, "axes", {"rows*cols*bins", "bins*rows*cols"}),
    ]:
        with pytest.raises(ChoiceNeeded) as caught:
            gv.load_capture(tmp_path / name, **choices)
        assert caught.value.option == option
        assert some <= set(caught.value.choices)
        assert all(word in str(caught.value) for word in (name, *some))


def test_nothing_is_invented_about_the_sensor(tmp_path, cube):
    np.save(tmp_path / "a.npy", cube)
    capture = gv.load_capture(tmp_path / "a.npy")
    assert capture.sensor.missing == ("bin_width_s", "time_zero_s", "dead_time_s", "trials", "pulse")
    assert capture.sensor.lens is None
    np.testing.assert_array_equal(capture.frame(0), cube)


@pytest.mark.parametrize(
    ("value", "cause"), [(-1, "negative"), (np.nan, "finite"), (np.inf, "finite"), (0.25, "whole"), (5e9, "most")]
)
def test_values_that_are_no_counts_are_located(value, cause, tmp_path, cube):
    values = cube.astype(float)
    values[3, 4, 5] = value
    np.save(tmp_path / "a.npy", values)
    message = refusal(tmp_path / "a.npy")
    assert cause in message
    assert "row 3, column 4, bin 5" in message


def test_a_wrong_shape_and_a_file_without_a_cube_are_refused(tmp_path, sensor, cube):
    np.save(tmp_path / "a.npy", cube[:, :6])
    savemat(tmp_path / "b.mat", {"gain": 2.0, "curve": np.arange(50)})
    assert "5 x 7 x 40" in refusal(tmp_path / "a.npy", sensor=sensor)
    assert "no cube" in refusal(tmp_path / "b.mat")
    assert "no such file" in refusal(tmp_path / "c.npy")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return type(self.path).touch, (self.path,)


def test_no_pickle_is_loaded(tmp_path):
    trap = np.array([Trap(tmp_path / "sprung")] * 3)
    np.save(tmp_path / "a.npy", trap)
    np.savez(tmp_path / "b.npz", arr=trap)
    (tmp_path / "c.npy").write_bytes(pickle.dumps(trap))
    assert "pickled" in refusal(tmp_path / "a.npy")
    assert "pickled" in refusal(tmp_path / "b.npz")
    assert refusal(tmp_path / "c.npy")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("own_format", [False, True])
@pytest.mark.parametrize("link", ["external", "soft", "virtual", "storage"])
def test_hdf5_links_to_other_files_are_not_followed(link, own_format, tmp_path, cube):
    save_hdf5(other := tmp_path / "other.h5", data=cube[None])
    cube.tofile(tmp_path / "other.bin")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.attrs.update({"format": "ghostviewer-capture", "version": 1} if own_format else {})
        if link == "external":
            file["histograms"] = h5py.ExternalLink(other, "data")
        elif link == "soft":
            file["away"], file["histograms"] = h5py.ExternalLink(other, "/"), h5py.SoftLink("/away/data")
        elif link == "virtual":
            layout = h5py.VirtualLayout((1, *cube.shape), "u4")
            layout[:] = h5py.VirtualSource(other, "data", (1, *cube.shape))
            file.create_virtual_dataset("histograms", layout)
        else:
            file.create_dataset("histograms", (1, *cube.shape), "u4", external=[(tmp_path / "other.bin", 0, 5600)])
    assert "not followed" in refusal(tmp_path / "a.h5")


def test_a_huge_frame_is_refused_from_its_header(tmp_path, monkeypatch):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("h", (1024, 1025, 2048), "u2", chunks=True)
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file.create_dataset("h", (1024, 1024, 2048), "u2", chunks=True)
    assert "past the limit" in refusal(tmp_path / "a.h5")
    monkeypatch.setattr(checks.psutil, "virtual_memory", lambda: type("Memory", (), {"available": 2e9}))
    assert "12.9 GB of memory, and 2.0 GB is free" in refusal(tmp_path / "b.h5")


def test_sequences_are_read_a_frame_at_a_time(tmp_path, sensor, cube, monkeypatch):
    monkeypatch.setattr(numpy_files, "_STREAM_FROM_BYTES", 100)
    frames = np.array([cube + i for i in range(3)])
    np.savez_compressed(tmp_path / "a.npz", arr=frames)
    tifffile.imwrite(tmp_path / "a.tif", frames.transpose(0, 3, 1, 2), photometric="minisblack")
    frames.tofile(tmp_path / "a.raw")
    for name, choices in {"a.npz": {}, "a.tif": {}, "a.raw": {"dtype": "u4", "axes": "rows,cols,bins"}}.items():
        capture = gv.load_capture(tmp_path / name, sensor=sensor, **choices)
        np.testing.assert_array_equal([capture.frame(i) for i in (2, 0, 1)], frames[[2, 0, 1]])


def test_a_folder_of_dumps_is_a_sequence_in_natural_order_with_its_offsets(tmp_path):
    for number in (10, 2, 1):
        save_text(tmp_path / DUMP_NAME.format(number), np.full((192, 256, 8), number), end=" \n")
    offset_m = np.full(192 * 256, 0.25)
    offset_m[256 + 3] = 10.0
    np.savetxt(tmp_path / "offset.txt", offset_m)
    (tmp_path / "notes.txt").write_text("a sunny day")
    capture = gv.load_capture(tmp_path, fields={"bins": 8, "bin_width_s": 750e-12})
    assert [capture.frame(i).max() for i in range(len(capture))] == [1, 2, 10]
    assert np.argwhere(capture.sensor.bad_pixels).tolist() == [[1, 3]]
    assert capture.sensor.range_offset_m[0, 0] == 0.25
    assert capture.sensor.time_zero_s == pytest.approx(17.5 * 750e-12, abs=1e-15)
    assert capture.frame_times_s.tolist() == [1700.0] * 3
    assert capture.sensor.provenance_of("time_zero_s") == "assumed"
    assert capture.sensor.missing == ("dead_time_s", "trials", "pulse")


def test_echo_lists_from_text_and_arrays_agree(tmp_path, sensor):
    lines = ["frame,row,col,count,time_ns,fwhm_ns", "4,1,2,900,7.5,1.766", "4,1,2,30,15,3.532", "9,3,0,5,3,1.766"]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    listed = gv.load_capture(tmp_path / "a.csv", sensor=sensor)
    frame = listed.frame(0)
    assert (len(listed), frame.counts.shape, frame.counts.sum(), listed.frame(1).counts[3, 0, 0]) == (
        2,
        (5, 7, 2),
        930,
        5,
    )
    np.testing.assert_allclose([frame.time_bins[1, 2], frame.width_bins[1, 2]], [[10, 20], [1, 2]], rtol=1e-3)
    np.savez(tmp_path / "a.npz", **vars(frame))
    gv.save_capture(listed, tmp_path / "a.h5")
    for name in ("a.npz", "a.h5"):
        np.testing.assert_equal(vars(gv.load_capture(tmp_path / name, sensor=sensor).frame(0)), vars(frame))
    (tmp_path / "b.csv").write_text("\n".join(lines).replace("_ns", ""))
    assert "--time-unit" in refusal(tmp_path / "b.csv", sensor=sensor)
    assert "unit right" in refusal(tmp_path / "b.csv", sensor=sensor, time_unit="s")


def test_tmf8820_zones_and_firmware_ranges(tmp_path):
    frame = {"hists": [[zone] * 128 for zone in range(9)], "distances": [{"depths_1": list(range(0, 900, 100))}]}
    (tmp_path / "a.json").write_text(json.dumps([frame]))
    capture = gv.load_capture(tmp_path / "a.json")
    assert capture.frame(0)[..., 0].tolist() == [[8, 5, 2], [7, 4, 1], [6, 3, 0]]
    np.testing.assert_allclose(capture.read_firmware_range_m(0)[2], [0.6, 0.3, np.nan])
    assert capture.sensor.timing.first_photon
    (tmp_path / "a.json").write_text(json.dumps([frame, {"hists": [[1, 2]]}]))
    assert "frame 1" in refusal(tmp_path / "a.json")


def test_images_come_from_pictures_and_from_cubes(tmp_path, cube):
    np.savez(tmp_path / "diff_1.npz", arr=cube[..., 0] - 5.5)
    np.save(tmp_path / "cube.npy", cube)
    flipped = load_images(tmp_path / "diff_1.npz", options=gv.ImportOptions(flip="rows"))
    np.testing.assert_array_equal(flipped, [cube[::-1, :, 0] - 5.5])
    np.testing.assert_array_equal(load_images(tmp_path / "cube.npy"), [cube.sum(-1)])
    np.savez(tmp_path / "two.npz", counts=cube[..., 0], gain=cube[..., 1])
    with pytest.raises(ChoiceNeeded) as caught:
        load_images(tmp_path / "two.npz")
    assert (caught.value.option, caught.value.choices) == ("variable", ("counts", "gain"))


def test_the_measured_cones_open_the_right_way_round(shared):
    path = shared / "real/stanford_cdt/cones.mat"
    with h5py.File(path) as file:
        as_matlab_shows_it = file["meas"][()].T
    np.testing.assert_array_equal(gv.load_capture(path).frame(0), np.moveaxis(as_matlab_shows_it, 0, 2))


def test_the_tmf8820_preset_ranges_the_measured_plane(shared):
    _, true_m, range_m = plane_sweep(shared / "real/tmf8820_plane/distance_data.json")
    assert rms_mm((range_m - true_m)[1::2]) <= 0.8


def test_a_likely_time_axis_is_taken_but_never_silently(tmp_path):
    stack = np.random.default_rng(0).integers(0, 9, (40, 8, 8))
    np.save(path := tmp_path / "a.npy", stack)
    capture = gv.load_capture(path)
    np.testing.assert_array_equal(capture.frame(0), np.moveaxis(stack, 0, 2))
    assert all(word in capture.cautions[0] for word in ("taken as time", "rows,cols,bins (40 x 8 x 8)", "--axes"))
    assert gv.load_capture(path, axes="bins,rows,cols").cautions == gv.load_capture(path, shape="8x8x40").cautions == ()
    with pytest.raises(ChoiceNeeded, match="--axes"):
        load_images(path)


def test_a_folder_keeps_what_each_file_holds_besides_its_counts(tmp_path, sensor, cube):
    for index in range(3):
        capture = gv.Capture(
            sensor,
            1,
            lambda _: cube,
            read_truth=lambda _, at=index: gv.Truth(np.full((5, 7), float(at)), np.ones((5, 7), np.uint8)),
            read_firmware_range_m=lambda _, at=index: np.full((5, 7), at + 0.5),
            frame_times_s=np.array([10.0 + index]),
            time_shifts_s=np.array([index * 1e-9]),
        )
        gv.save_capture(capture, tmp_path / f"{index}.h5")
    (tmp_path / "1.h5").write_text("broken")
    sequence = gv.load_capture(tmp_path)
    assert (sequence.time_shift_s(2), sequence.frame_times_s[2]) == (2e-9, 12)
    assert (sequence.truth(2).range_m[0, 0], sequence.read_firmware_range_m(2)[0, 0]) == (2, 2.5)
    with pytest.raises(gv.InputError, match=r"1\.h5: it is not an HDF5"):
        sequence.frame(1)


def test_a_lacking_package_is_not_taken_for_damage(tmp_path, cube, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", cube, photometric="minisblack")
    monkeypatch.delitem(sys.modules, "ghostviewer.io.inputs.formats.tiff", raising=False)
    monkeypatch.setitem(sys.modules, "tifffile", None)
    message = refusal(tmp_path / "a.tif")
    assert "needs a Python package" in message
    assert "tifffile" in message
    assert "damaged" not in message


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("bad_pixels = [[1, 2, 3], [1, 2, 3]]", "pairs"),
        ("bad_pixels = [[1.5, 2]]", "pairs"),
        ("range_offset_m = [[1], [1, 2]]", "differ in length"),
        ("range_offset_m = [[nan]]", "finite"),
        ('provenance = "measured"', "a table"),
    ],
)
def test_a_fault_in_a_sensor_files_maps_is_named(line, cause, tmp_path):
    (tmp_path / "s.toml").write_text(f'preset = "tmf8820"\n{line}')
    with pytest.raises(gv.InputError, match=cause):
        gv.load_sensor(tmp_path / "s.toml")


def test_bad_pixels_may_be_added_to_a_preset(tmp_path):
    (tmp_path / "s.toml").write_text('preset = "tmf8820"\nbad_pixels = [[1, 2]]')
    assert np.argwhere(gv.load_sensor(tmp_path / "s.toml").bad_pixels).tolist() == [[1, 2]]
