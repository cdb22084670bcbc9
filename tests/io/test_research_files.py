"""Files as laboratories and other programs keep them, beyond the plain cube."""

import subprocess
import sys

import h5py
import numpy as np
import pytest
import tifffile
from scipy.io import savemat
from scipy.sparse import csc_array

import ghostviewer as gv
from ghostviewer.core.model.presets import SENSOR_PRESETS
from ghostviewer.io.inputs.readers import load_images
from tests.io.saving import DUMP_NAME, save_matlab_73, save_text


@pytest.fixture
def dump_with_offsets(tmp_path, monkeypatch):
    small = SENSOR_PRESETS["ads6311"]() | {"rows": 12, "cols": 16, "bins": 24}
    monkeypatch.setitem(SENSOR_PRESETS, "ads6311", small.copy)
    save_text(dump := tmp_path / DUMP_NAME.format(0), np.ones((12, 16, 24), int))

    def load(offsets, decimal="."):
        np.savetxt(file := tmp_path / "offset.txt", offsets, "%.4f")
        file.write_text(file.read_text().replace(".", decimal))
        return gv.load_capture(dump)

    return load


OFFSETS_M = np.random.default_rng(0).normal(0.1, 0.05, (12, 16)).round(4)


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("stored", [OFFSETS_M, OFFSETS_M.ravel(), OFFSETS_M.T])
def test_offsets_reach_their_own_pixels(stored, decimal, dump_with_offsets):
    capture = dump_with_offsets(stored, decimal)
    np.testing.assert_allclose(capture.sensor.range_offset_m, OFFSETS_M, atol=1e-6)
    assert bool(capture.cautions) == (stored.shape == (16, 12))


@pytest.mark.parametrize("stored", [OFFSETS_M * 1000, (OFFSETS_M - 0.1) * 50])
def test_offsets_in_another_unit_are_refused(stored, dump_with_offsets):
    with pytest.raises(gv.InputError, match=r"offset\.txt: .*cannot be metres"):
        dump_with_offsets(stored)


@pytest.mark.parametrize(
    ("axes", "how"), [("TCYX", "ome"), ("CTYX", "ome"), ("THYX", "ome"), ("TZYX", "imagej"), ("TYX", "ome")]
)
def test_a_tiff_that_names_its_axes_keeps_them(axes, how, tmp_path):
    frames = np.random.default_rng(0).poisson(9, (3, 10, 10, 24)).astype("u2")
    stored = {"CTYX": frames.swapaxes(0, 1), "TYX": frames[0]}.get(axes, frames)
    tifffile.imwrite(tmp_path / "a.tif", stored, metadata={"axes": axes}, photometric="minisblack", **{how: True})
    capture = gv.load_capture(tmp_path / "a.tif")
    assert (len(capture), capture.cautions) == (1 if axes == "TYX" else 3, ())
    for index in range(len(capture)):
        np.testing.assert_array_equal(capture.frame(index), frames[index].transpose(1, 2, 0))


def test_a_stack_of_flashlight_images_is_not_summed_as_if_it_were_time(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((9, 10, 24), "u2"), metadata={"axes": "TYX"}, ome=True)
    with pytest.raises(gv.InputError, match="--axes"):
        load_images(tmp_path / "a.tif")


@pytest.mark.parametrize("version", [5, 7.3])
def test_a_sparse_matlab_array_opens(version, cube, sensor, tmp_path):
    sparse = csc_array(cube.reshape(-1, 40, order="F").astype(float))
    if version == 5:
        savemat(tmp_path / "a.mat", {"hist": sparse, "gain": 2.0})
    else:
        save_matlab_73(tmp_path / "a.mat", gain=np.ones((1, 1)))
        with h5py.File(tmp_path / "a.mat", "r+") as file:
            group = file.create_group("hist")
            group.update(data=sparse.data, ir=sparse.indices.astype("u8"), jc=sparse.indptr.astype("u8"))
            group.attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=np.uint64(35))
    capture = gv.load_capture(tmp_path / "a.mat", sensor=sensor, axes="cols*rows,bins")
    np.testing.assert_array_equal(capture.frame(0), cube)


@pytest.mark.parametrize("version", [5, 7.3])
@pytest.mark.parametrize("each", ["frame", "pixel"])
def test_an_array_of_matlab_structs_opens(version, each, cube, sensor, tmp_path):
    frames = [cube, cube + 1] if each == "frame" else [cube]
    structs = np.empty((1, 2) if each == "frame" else (5, 7), [("hist", object), ("name", object)])
    for at in np.ndindex(structs.shape):
        structs[at] = frames[at[1]] if each == "frame" else cube[at][None], "run"
    if version == 5:
        savemat(tmp_path / "a.mat", {"scan": structs})
    else:
        save_matlab_73(tmp_path / "a.mat")
        with h5py.File(tmp_path / "a.mat", "r+") as file:
            parts = [file.create_dataset(f"#refs#/{n}", data=part.T).ref for n, part in enumerate(structs["hist"].flat)]
            file["scan/hist"] = np.array(parts, h5py.ref_dtype).reshape(structs.shape).T.copy()
            file["scan"].attrs["MATLAB_class"] = np.bytes_("struct")
    capture = gv.load_capture(tmp_path / "a.mat", sensor=sensor)
    np.testing.assert_array_equal([capture.frame(index) for index in range(len(capture))], frames)


def test_a_cube_of_counts_beside_its_axis_of_time_is_no_list_of_echoes(cube, sensor, tmp_path):
    np.savez(tmp_path / "a.npz", counts=cube, time=np.arange(40), width=7)
    np.testing.assert_array_equal(gv.load_capture(tmp_path / "a.npz", sensor=sensor).frame(0), cube)


def test_a_lacking_hdf5_filter_is_named(sensor, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        unknown = {"compression": 32999, "allow_unknown_filter": True}
        file.create_dataset("cube", sensor.shape, "u2", chunks=sensor.shape, **unknown)
        file["cube"].id.write_direct_chunk((0, 0, 0), b"compressed")
    with pytest.raises(gv.InputError, match="filter that is not installed, number 32999"):
        gv.load_capture(tmp_path / "a.h5", sensor=sensor).frame(0)


@pytest.mark.parametrize("writer", ["allows readers", "locks", "does not lock"])
def test_an_hdf5_file_that_is_being_written_is_read_or_said_to_be(writer, sensor, tmp_path):
    script = f"""
import h5py, sys
file = h5py.File(sys.argv[1], "w", libver="latest", locking={writer != "does not lock"})
file.create_dataset("cube", {sensor.shape}, "u2")[...] = 3
{"file.swmr_mode = True" if writer == "allows readers" else "file.flush()"}
print(flush=True), input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "a.h5"], **pipes) as process:
        process.stdout.readline()
        try:
            if writer == "allows readers":
                assert gv.load_capture(tmp_path / "a.h5", sensor=sensor).frame(0).min() == 3
            else:
                with pytest.raises(gv.InputError, match="another program has it open for writing"):
                    gv.load_capture(tmp_path / "a.h5", sensor=sensor)
        finally:
            process.communicate(b"\n")
