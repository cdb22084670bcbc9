"""Each format is read back by a reader that shares no code with its writer."""

import csv
import json
import shutil
import struct
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import h5py
import numpy as np
import pytest
import trimesh
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from PIL import Image
from pypcd4 import PointCloud
from PySide6.QtGui import QImage

import ghostviewer as gv
from ghostviewer import Status, Verdict
from ghostviewer.io.inputs.images import load_range_map
from ghostviewer.io.outputs.stamps import stamp_cautions
from ghostviewer.io.outputs.writers import RESULT_EXTENSIONS, about_export, writer_for
from ghostviewer.simulation import simulated_sensor

nan = np.nan
# One pixel a column: two real echoes, a ghost before a wall, an inferred surface, blinded, empty, and a doubtful
# echo before a surface that is three quarters glare.
RANGE_M = [[2.0, 7.0], [3.0, 9.0], [3.1, nan], [3.0, nan], [nan, nan], [4.0, 5.0]]
VERDICT = [[1, 1], [4, 1], [3, 0], [4, 0], [0, 0], [8, 2]]
GLARE_SHARE = [[0, 0], [1, 0], [0.9, nan], [1, nan], [nan, nan], [0.6, 0.75]]
DIMMEST_SEEN = [[nan, nan], [0.25, nan], [nan, nan], [8, nan], [nan, nan], [0.5, nan]]
STATUS = [Status.CLEAR, Status.GHOST_REMOVED, Status.INFERRED, Status.BLINDED, Status.NO_RETURN, Status.DOUBTFUL]
CLEAR_M = [2.0, 2.5, 3.0, 0.0, np.inf, 4.0]


@pytest.fixture
def result():
    sensor, range_m, verdict = simulated_sensor(1, 6, 100), np.array([RANGE_M], "f4"), np.array([VERDICT])
    return gv.Result(
        sensor,
        gv.Settings(balance=0.25),
        sensor.timing,
        status=np.array([STATUS]),
        best_echo=np.array([[0, 1, 0, -1, -1, 1]]),
        background=np.ones((1, 6)),
        echo_verdict=verdict,
        echo_counts=300_000 / range_m,
        echo_window_start=verdict * 0,
        window_bins=5,
        echo_measured_range_m=range_m,
        echo_range_m=range_m,
        echo_confidence=range_m * 10,
        clear_m=np.array([CLEAR_M]),
        echo_flux=range_m / 100,
        echo_glare=range_m / 100 * GLARE_SHARE,
        echo_dimmest_seen=np.array([DIMMEST_SEEN]),
    )


def read_ply(path):
    data = trimesh.load(path, process=False).metadata["_ply_raw"]["vertex"]["data"]
    header = path.read_bytes().split(b"end_header")[0].decode().splitlines()
    about = "".join(line.removeprefix("comment ") for line in header if line.startswith("comment"))
    return {name.removeprefix("scalar_"): data[name] for name in data.dtype.names}, about


def read_pcd(path):
    data, header = PointCloud.from_path(path).pc_data, path.read_bytes().split(b"\nVERSION")[0].decode()
    return {name: data[name] for name in data.dtype.names}, "".join(line[2:] for line in header.splitlines()[1:])


def read_las(path):
    """By the LAS 1.4 specification."""
    data = path.read_bytes()
    at, start, record_count, point_format, length = struct.unpack_from("<HIIBH", data, 94)
    records = {}
    for _ in range(record_count):
        record_id, size = struct.unpack_from("<HH", data, at + 18)
        records[record_id], at = data[at + 54 : at + 54 + size], at + 54 + size
    extras = [records[4][i : i + 192] for i in range(0, len(records[4]), 192)]
    dtype = [("xyz", "<i4", 3), ("", "V3"), ("flags", "u1"), ("class", "u1"), ("rest", "V5"), ("gps_time", "<f8")]
    dtype += [("colour", "V6")]
    dtype += [(extra[4:36].rstrip(b"\0").decode(), {1: "u1", 5: "<u4", 9: "<f4"}[extra[2]]) for extra in extras]
    points = np.frombuffer(data, dtype, struct.unpack_from("<Q", data, 247)[0], start)
    assert (point_format, length) == (7, points.itemsize)
    assert points["class"].tolist() == [{0: 64, 3: 65, 4: 18, 8: 66}.get(v, 1) for v in points["verdict"]]
    assert ((points["flags"] & 0b100) > 0).tolist() == (points["verdict"] == Verdict.GHOST).tolist(), "withheld"
    assert data[6] & 0b10000
    assert records[2112].startswith(b"LOCAL_CS[")
    assert not any(extra[3] & 0b110 for extra in extras), "a minimum or maximum is claimed"
    xyz = points["xyz"] * struct.unpack_from("<3d", data, 131) + struct.unpack_from("<3d", data, 155)
    columns = {name: points[name] for name in points.dtype.names} | dict(zip("xyz", xyz.T, strict=True))
    return columns | {"intensity": points["counts"]}, records[1]


def read_laz(path):
    import laspy

    assert path.read_bytes()[104] & 0x80, "the points are not compressed"
    laspy.read(path).write(path.with_suffix(".las"))
    return read_las(path.with_suffix(".las"))


def read_csv(path):
    lines = list(csv.DictReader(path.read_text().splitlines()))
    columns = {name: np.array([float(line[name]) for line in lines]) for name in lines[0]}
    return columns, path.with_name("a.about.json").read_text()


def read_mcap(path):
    topic = "/ghostviewer/blind" if ".blind" in path.name else "/ghostviewer/points"
    with path.with_name("a.mcap").open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        ((schema, _, _, cloud),) = reader.iter_decoded_messages(topic)
        about = next(reader.iter_metadata()).metadata["about"]
    assert (schema.name, cloud.row_step) == ("sensor_msgs/msg/PointCloud2", len(cloud.data))
    types = {7: "<f4"}
    data = {
        f.name: np.ndarray(cloud.width, types[f.datatype], cloud.data, f.offset, cloud.point_step) for f in cloud.fields
    }
    return data | {"x": -data["y"], "y": -data["z"], "z": data["x"]}, about


POINT_READERS = {"ply": read_ply, "pcd": read_pcd, "las": read_las, "laz": read_laz, "csv": read_csv, "mcap": read_mcap}


@pytest.mark.parametrize("extension", POINT_READERS)
@pytest.mark.parametrize(
    ("name", "echoes", "ghosts", "expected"),
    [
        ("a", "best", False, [(0, 2, 1), (1, 9, 1), (2, 3.1, 3), (5, 5, 2)]),
        ("a", "all", False, [(0, 2, 1), (0, 7, 1), (1, 9, 1), (2, 3.1, 3), (5, 5, 2)]),
        ("a", "best", True, [(0, 2, 1), (1, 3, 4), (1, 9, 1), (2, 3.1, 3), (3, 3, 4), (5, 5, 2)]),
        ("a.blind", "best", False, [(3, 3, 0), (5, 4, 8)]),
    ],
)
def test_points_read_back(extension, name, echoes, ghosts, expected, result, tmp_path):
    gv.save_result(result, tmp_path / f"a.{extension}", gv.ExportChoices(echoes, ghosts), simulated=True)
    points, about = POINT_READERS[extension](tmp_path / f"{name}.{extension}")
    col, range_m, verdict = map(np.array, zip(*expected, strict=True))
    ray = np.c_[(col - 2.5) / 4.5, 0 * col, 1 + 0 * col]
    xyz = ray / np.linalg.norm(ray, axis=1, keepdims=True) * range_m[:, None]
    np.testing.assert_allclose(np.c_[points["x"], points["y"], points["z"]], xyz, atol=1e-4)
    own_share = np.choose(verdict, [0, 1, 0.25, 0, 1, 0, 0, 0, 1])
    glare_share = np.choose(verdict, [0, 0, 0.75, 0.9, 1, 0, 0, 0, 0.6])
    for field, values in {
        "verdict": verdict,
        "status": np.take(STATUS, col),
        "confidence": range_m * 10 * (verdict != Verdict.NONE),
        "glare": range_m / 100 * glare_share,
        "intensity": 3e5 / range_m * own_share,
        "clear": np.take(CLEAR_M, col),
        "dimmest_seen": np.array(DIMMEST_SEEN)[col, 0],
    }.items():
        np.testing.assert_allclose(points[field], values, rtol=1e-5, err_msg=field)
    about = json.loads(about)
    assert (about["software"], about["origin"], about["version"]) == (f"ghostviewer {gv.__version__}", "simulated", 2)
    assert gv.Settings(**about["settings"]) == result.settings


@pytest.mark.parametrize("extension", ["ply", "pcd"])
def test_every_field_has_the_type_that_pcl_filters_on(extension, result, tmp_path):
    gv.save_result(result, tmp_path / f"a.{extension}")
    points = POINT_READERS[extension](tmp_path / f"a.{extension}")[0]
    assert {name for name, values in points.items() if values.dtype != "f4"} <= {"red", "green", "blue"}


@pytest.mark.parametrize(("extension", "field"), [("ply", "scalar_verdict"), ("pcd", "verdict")])
def test_the_point_cloud_library_reads_and_filters_them(extension, field, result, tmp_path):
    if not shutil.which("pcl_passthrough_filter"):
        pytest.skip("PCL's tools are not installed")
    gv.save_result(result, tmp_path / f"a.{extension}")
    commands = ["pcl_ply2pcd a.ply a.pcd"] * (extension == "ply")
    for command in [*commands, f"pcl_passthrough_filter a.pcd b.pcd -field {field} -min 1 -max 2 -keep 0"]:
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    points = PointCloud.from_path(tmp_path / "b.pcd").numpy(("x", "y", "z", "intensity"))
    np.testing.assert_allclose(np.linalg.norm(points[:, :3], axis=1), [2, 9, 5], rtol=1e-5)
    assert points[0, 3] == 150_000


def save_frames(result, path, times_s):
    writer, choices = writer_for(path), gv.ExportChoices()
    frames = [writer.record(result, choices, "", 3 + index, time_s) for index, time_s in enumerate(times_s)]
    writer.save(path, frames, about_export(result.sensor, result.settings, choices, simulated=True))


@pytest.mark.parametrize(
    ("time_s", "gps_time", "is_standard"), [(12.5, 12.5, 0), (nan, 0.3, 0), (1_700_000_000.25, 384_035_218.25, 1)]
)
def test_a_las_point_has_its_frames_time(time_s, gps_time, is_standard, result, tmp_path):
    save_frames(result, tmp_path / "a.las", [time_s])
    np.testing.assert_allclose(read_las(tmp_path / "a.las")[0]["gps_time"], gps_time, rtol=1e-12)
    assert (tmp_path / "a.las").read_bytes()[6] & 1 == is_standard


@pytest.mark.parametrize(
    ("times_s", "stamps_s", "odd"),
    [
        ([50, 51, 51, 52], [50, 51, 51, 52], "1 of the bag's 4 frames are no later"),
        ([50, 51, 7, 8], [50, 51, 7, 8], "1 of the bag's 4 frames are no later"),
        ([50, nan, 1e12, 52], [50, 50.1, 50.2, 52], "2 of the bag's 4 frames have no time"),
        ([nan, nan], [0, 0.1], ""),
    ],
)
def test_a_bag_keeps_the_times_that_its_frames_have(times_s, stamps_s, odd, result, tmp_path):
    save_frames(result, tmp_path / "a.mcap", times_s)
    with (tmp_path / "a.mcap").open("rb") as file:
        messages = make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages("/ghostviewer/points")
        stamps = [message.decoded_message.header.stamp for message in messages]
    assert [stamp.sec + stamp.nanosec / 1e9 for stamp in stamps] == pytest.approx(stamps_s)
    assert [odd in caution for caution in stamp_cautions(np.array(times_s))] == [True] * bool(odd)


@pytest.mark.parametrize(("extension", "opener"), [("npz", np.load), ("h5", h5py.File)])
def test_arrays_read_back(extension, opener, result, tmp_path):
    gv.save_result(result, tmp_path / f"a.{extension}")
    with opener(tmp_path / f"a.{extension}") as file:
        for name in ("range_m", "status", "echo_range_m", "echo_confidence", "echo_kept", "echo_flux", "echo_verdict"):
            np.testing.assert_array_equal(file[name], [getattr(result, name)])
        for name in ("clear_m", "echo_dimmest_seen"):
            np.testing.assert_array_equal(file[name], [getattr(result, name)])
        assert "echo_range_sigma_m" not in file
        about = json.loads(str(file["about"]) if extension == "npz" else file.attrs["about"])
    assert about["status_codes"]["blinded"] == Status.BLINDED


def test_a_png_tells_blinded_from_empty(result, tmp_path):
    gv.save_result(result, tmp_path / "a.png")
    depth, status = QImage(tmp_path / "a.png"), QImage(tmp_path / "a.status.png")
    assert depth.format() == QImage.Format.Format_Grayscale16
    assert np.frombuffer(depth.constBits(), np.uint16, 6).tolist() == [2000, 9000, 3100, 1, 0, 5000]
    clear = QImage(tmp_path / "a.clear.png")
    assert np.frombuffer(clear.constBits(), np.uint16, 6).tolist() == [2000, 2500, 3000, 0, 65535, 4000]
    assert [status.pixelIndex(col, 0) for col in range(6)] == STATUS
    assert json.loads(depth.text("ghostviewer"))["settings"]["balance"] == 0.25
    with pytest.raises(gv.InputError, match=r"9.0 m does not fit"):
        gv.save_result(result, tmp_path / "b.png", gv.ExportChoices(png_unit_mm=0.1))
    with pytest.raises(gv.InputError, match="one range a pixel"):
        gv.save_result(result, tmp_path / "b.png", gv.ExportChoices(ghosts=True))


def test_a_tiff_tells_blinded_from_empty(result, tmp_path):
    gv.save_result(result, tmp_path / "a.tiff")
    with Image.open(tmp_path / "a.tiff") as file:
        pages = {file.seek(page) or file.tag_v2[285]: np.array(file)[0] for page in range(file.n_frames)}
    assert list(pages)[:5] == ["range_m", "status", "confidence", "glare", "verdict"]
    np.testing.assert_array_equal(pages["clear_m"], CLEAR_M)
    np.testing.assert_array_equal(pages["doubtful_m"], [*[nan] * 5, 4])
    np.testing.assert_array_equal(pages["dimmest_seen"], [nan, 0.25, nan, 8, nan, 0.5])
    np.testing.assert_allclose(pages["range_m"], [2, 9, 3.1, -np.inf, nan, 5])
    assert pages["status"].tolist() == STATUS


@pytest.mark.parametrize("extension", ["png", "tiff", "npz", "h5"])
def test_range_maps_open_for_comparison(extension, result, tmp_path):
    gv.save_result(result, tmp_path / f"a.{extension}", gv.ExportChoices(png_unit_mm=2))
    np.testing.assert_allclose(load_range_map(tmp_path / f"a.{extension}", (1, 6)), result.range_m, atol=1e-3)


@pytest.mark.parametrize("extension", RESULT_EXTENSIONS)
def test_a_frame_without_returns_can_be_written(extension, result, tmp_path):
    nothing = {"status": np.full((1, 6), 5), "best_echo": np.full((1, 6), -1), "echo_verdict": result.echo_verdict * 0}
    gv.save_result(replace(result, **nothing), tmp_path / f"a{extension}")
    assert (tmp_path / f"a{extension}").stat().st_size


def test_points_need_a_lens_but_a_table_does_not(result, tmp_path):
    result = replace(result, sensor=replace(result.sensor, lens=None))
    with pytest.raises(gv.InputError, match="lens"):
        gv.save_result(result, tmp_path / "a.ply")
    gv.save_result(result, tmp_path / "a.csv")
    assert "x" not in read_csv(tmp_path / "a.csv")[0]


@contextmanager
def disk_full_after(size_bytes):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("extension", RESULT_EXTENSIONS)
def test_a_full_disk_leaves_the_old_file_whole(extension, result, tmp_path):
    gv.save_result(result, path := tmp_path / f"a{extension}")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(gv.InputError, match="cannot write"), disk_full_after(200):
        gv.save_result(replace(result, settings=gv.Settings()), path, overwrite=True)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_disk_that_fills_anywhere_in_an_hdf5_file_is_an_error_and_no_crash(tmp_path):
    pytest.importorskip("resource")
    script = """
import resource, sys, numpy as np, ghostviewer as gv
from pathlib import Path
from ghostviewer.io.outputs.writers import writer_for
path, noise = Path(sys.argv[1]), np.random.default_rng(0).random((48, 64, 4), "f4")
frames = [{"source": np.array("a"), **{f"array{n}": noise for n in range(12)}}] * 2
for limit in (2**power for power in range(7, 20)):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    try:
        writer_for(path).save(path, frames, {})
    except gv.InputError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "a.h5"], capture_output=True, text=True)
    assert (done.returncode, done.stderr, done.stdout.count("cannot write it (file too large)")) == (0, "", 13)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("extension", ["las", "laz"])
def test_pdal_reads_them(extension, result, tmp_path):
    if not shutil.which("pdal"):
        pytest.skip("PDAL is not installed")
    gv.save_result(result, tmp_path / f"a.{extension}")
    subprocess.run(["pdal", "translate", f"a.{extension}", "b.csv"], cwd=tmp_path, check=True)
    points = np.genfromtxt(tmp_path / "b.csv", delimiter=",", names=True)
    np.testing.assert_allclose(np.linalg.norm([points[axis] for axis in "XYZ"], axis=0), [2, 9, 3.1, 5], atol=2e-3)
    assert (points["Classification"].tolist(), points["confidence"].tolist()) == ([1, 1, 65, 1], [20, 90, 31, 50])
