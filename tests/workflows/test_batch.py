import csv
import json
import os
import subprocess
import sys
import time
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.core.model.errors import Cancelled
from ghostviewer.core.model.transforms import select_frames
from ghostviewer.simulation import Rig, moving_scene, simulate, simulated_sensor
from ghostviewer.workflows.batch import frame as batch_frame
from ghostviewer.workflows.batch.frame import FrameWorker
from ghostviewer.workflows.batch.plan import Batch
from ghostviewer.workflows.batch.run import run_batch
from ghostviewer.workflows.batch.sources import OpenedSource, find_sources

FRAMES = 6


@pytest.fixture(scope="module")
def capture():
    rig = Rig(simulated_sensor(12, 16, 120))
    moving = simulate(moving_scene("child", FRAMES), rig)
    return replace(
        moving, read_frame=[moving.frame(i) for i in range(FRAMES)].__getitem__, read_truth=None, gsf=rig.gsf
    )


@pytest.fixture(scope="module")
def ranges_m(capture):
    corrector = gv.Corrector(capture.sensor, capture.gsf)
    return np.array([corrector.correct_frame(capture, i).range_m for i in range(FRAMES)])


@pytest.fixture
def drive(capture, tmp_path):
    (folder := tmp_path / "drive").mkdir()
    for name in ("run10", "run2"):
        gv.save_capture(capture, folder / f"{name}.h5")
    return folder


@pytest.fixture
def corrected(monkeypatch):
    frames, run = [], FrameWorker.run
    monkeypatch.setattr(FrameWorker, "run", lambda self, task, read: frames.append(task.frame) or run(self, task, read))
    return frames


def batch_of(paths, output, **how):
    return Batch(find_sources(paths, gv.ImportOptions()), output, **how)


def interrupt(batch, after):
    def stop(text, done):
        if text.startswith(f"{after} of "):
            raise Cancelled

    with pytest.raises(Cancelled):
        run_batch(batch, stop)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if "summary" not in file.name}


def test_a_folder_goes_into_one_file_in_natural_order_past_a_bad_file(drive, capture, ranges_m, tmp_path):
    (drive / "=run5.h5").write_bytes(b"broken")
    gv.save_gsf(capture.gsf, drive / "lens.gsf.h5")
    report = run_batch(batch_of([drive], tmp_path / "all.npz"))
    with np.load(tmp_path / "all.npz") as out:
        np.testing.assert_array_equal(out["range_m"], np.r_[ranges_m, ranges_m])
        assert out["source"].tolist() == ["run2"] * FRAMES + ["run10"] * FRAMES
    assert ["=run5.h5" in error for error in report.errors] == [True]
    assert any("lens.gsf.h5" in note for note in report.notes)
    lines = list(csv.DictReader(report.summary.read_text().splitlines()))
    assert [int(line["points"]) for line in lines[:FRAMES]] == np.isfinite(ranges_m).sum((1, 2)).tolist()
    assert "not an HDF5 file" in lines[-1]["error"]
    assert sorted(file.name for file in tmp_path.iterdir()) == ["all.npz", "all.npz.summary.csv", "drive"]


def test_names_in_the_summary_do_not_run_as_formulas(drive, monkeypatch):
    monkeypatch.chdir(drive)
    (drive / "run2.h5").rename("=1+1.h5")
    report = run_batch(batch_of(["=1+1.h5"], drive / "a.npz"))
    assert report.summary.read_text().splitlines()[1].startswith("'=1+1.h5,")


def test_a_bad_frame_is_left_out_and_listed(capture, ranges_m, tmp_path):
    frames = np.array([capture.frame(i) for i in range(3)], float)
    frames[1, 0, 0, 0] = np.nan
    np.save(tmp_path / "a.npy", frames)
    gv.save_capture(capture, tmp_path / "like.h5")
    sources = find_sources(
        [tmp_path / "a.npy"], gv.ImportOptions(sensor=str(tmp_path / "like.h5")), str(tmp_path / "like.h5")
    )
    report = run_batch(Batch(sources, tmp_path / "out.npz"))
    assert "frame 1" in report.errors[0]
    with np.load(tmp_path / "out.npz") as out:
        np.testing.assert_array_equal(out["range_m"], ranges_m[[0, 2]])
        assert out["source_frame"].tolist() == [0, 2]


@pytest.mark.parametrize(
    ("output", "names"),
    [
        ("a.ply", ["a_run2_000001.ply", "a_run2_000002.ply", "a_run10_000001.ply", "a_run10_000002.ply"]),
        ("{name}.h5", ["run2.h5", "run10.h5"]),
        ("{name}/{frame}.npz", ["run2/000001.npz", "run2/000002.npz", "run10/000001.npz", "run10/000002.npz"]),
    ],
)
def test_output_names(output, names, drive, tmp_path):
    report = run_batch(batch_of([drive], tmp_path / "out" / output, frames=slice(1, 3)))
    assert report.outputs == [tmp_path / "out" / name for name in names]
    assert all(path.is_file() for path in report.outputs)


@pytest.mark.parametrize("output", ["a.npz", "{name}.h5", "a.png", "a.mcap", "a.csv"])
def test_an_interrupted_batch_resumes_to_the_same_files(output, drive, corrected, tmp_path):
    run_batch(batch_of([drive], tmp_path / "whole" / output))
    interrupt(batch := batch_of([drive], tmp_path / "resumed" / output), after=8)
    corrected.clear()
    if "{" not in output:
        (left := tmp_path / "resumed" / f".a.0123abcd.part{output[1:]}").write_text("left by a kill, long ago")
        os.utime(left, (0, 0))
    assert run_batch(batch).resumed == 8
    assert corrected == [2, 3, 4, 5]
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")


def test_nothing_stale_is_resumed(drive, capture, corrected, tmp_path):
    interrupt(batch := batch_of([drive], tmp_path / "a.npz"), after=8)
    gv.save_capture(select_frames(capture, range(5)), drive / "run2.h5", overwrite=True)
    assert run_batch(batch).resumed == 2
    interrupt(batch := batch_of([drive], tmp_path / "b.npz"), after=8)
    assert run_batch(replace(batch, settings=gv.Settings(balance=0.1))).resumed == 0


@pytest.mark.parametrize(("most_bins", "ahead"), [(12 * 16 * 120, 1), (12 * 16 * 120 - 1, 0)])
def test_one_frame_is_read_ahead_unless_frames_are_huge(most_bins, ahead, capture, tmp_path, monkeypatch):
    monkeypatch.setattr(batch_frame, "_MOST_BINS_READ_AHEAD", most_bins)
    read = []
    source = OpenedSource(replace(capture, read_frame=lambda index: read.append(index) or capture.frame(index)), None)
    interrupt(Batch([source], tmp_path / "a.npz"), after=2)
    assert read == list(range(3 + ahead)), "two are written, and the third is being corrected"


def test_a_batch_resumed_with_other_settings_replaces_its_own_files_and_no_others(drive, tmp_path):
    interrupt(batch := batch_of([drive / "run2.h5"], tmp_path / "out/a.png"), after=3)
    changed = replace(batch, settings=gv.Settings(balance=0.1))
    interrupt(changed, after=2)
    (mine := tmp_path / "out/a_000005.png").write_text("mine")
    with pytest.raises(gv.InputError, match=r"a_000005\.png: it exists already"):
        run_batch(changed)
    mine.unlink()
    assert run_batch(changed).resumed == 2
    run_batch(replace(changed, output=tmp_path / "whole/a.png"))
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_two_batches_that_write_into_one_folder_leave_each_other_alone(drive, tmp_path):
    first, second = (batch_of([drive / name], tmp_path / "out/{name}.npz") for name in ("run2.h5", "run10.h5"))
    reports = []
    reports.append(run_batch(first, lambda text, _: text.startswith("3 of ") and reports.append(run_batch(second))))
    assert [report.summary.name for report in reports] == ["run10.npz.summary.csv", "run2.npz.summary.csv"]
    for report in reports:
        with np.load(report.outputs[0]) as out:
            assert len(out["range_m"]) == FRAMES
    assert len(list((tmp_path / "out").iterdir())) == 4


@pytest.mark.parametrize("frames", [1, 2])
@pytest.mark.parametrize("output", ["a_{frame}.ply", "{name}/{frame}.ply", "{name}.ply"])
def test_a_shorter_rerun_removes_the_old_frames_and_nothing_else(output, frames, drive, tmp_path):
    out = tmp_path / "out"
    old = run_batch(batch := batch_of([drive / "run2.h5"], out / output)).outputs
    mine = old[0].with_name(old[0].name.replace("000000", "202401"))
    mine.write_text("mine")
    if "{name}" in output:
        run_batch(batch_of([drive / "run10.h5"], out / output))
    others = {file for file in out.rglob("*.ply") if "run10" in str(file.relative_to(out))}
    report = run_batch(replace(batch, frames=slice(frames), overwrite=True))
    new = {each for path in report.outputs for each in (path, path.with_suffix(".blind.ply"))}
    assert set(out.rglob("*.ply")) == {mine, *others, *new}
    assert len(report.summary.read_text().splitlines()) == 1 + frames


def test_one_file_records_the_gsf_of_each_capture(drive, capture, tmp_path):
    dirty = replace(capture.gsf, kernels=capture.gsf.kernels * 2, notes={"origin": "dirty"})
    gv.save_capture(replace(capture, gsf=dirty), drive / "run10.h5", overwrite=True)
    run_batch(batch_of([drive], tmp_path / "a.npz", frames=slice(1)))
    with np.load(tmp_path / "a.npz") as out:
        about = json.loads(str(out["about"]))
    first, second = about["sources"]
    assert (about["gsf"], first["name"], second["name"], second["gsf"]) == (None, "run2", "run10", dirty.notes)
    assert first["gsf_digest"] != second["gsf_digest"]


def test_files_in_the_way_stop_a_batch_before_any_work(drive, corrected, tmp_path):
    before = contents(drive)
    with pytest.raises(gv.InputError, match="is an input"):
        run_batch(batch_of([drive], drive / "{name}.h5", overwrite=True))
    (tmp_path / "a_000003.status.png").write_text("mine")
    with pytest.raises(gv.InputError, match="exists already"):
        run_batch(batch_of([drive / "run2.h5"], tmp_path / "a.png"))
    with pytest.raises(gv.InputError, match="would be written there"):
        run_batch(batch_of([drive / "run2.h5"] * 2, tmp_path / "{name}.npz"))
    assert (corrected, contents(drive)) == ([], before)


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address and two worker processes, on loopback."""
    pytest.importorskip("distributed")
    where = ["--scheduler-file", tmp_path / "scheduler.json", "--host", "127.0.0.1", "--no-dashboard"]
    where += ["--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", "0"], *[["worker", "--no-nanny", "--nthreads", "1"]] * 2]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *c, *where], stderr=subprocess.DEVNULL) for c in commands
    ]
    try:
        for _ in range(600):
            time.sleep(0.1)
            if (tmp_path / "scheduler.json").is_file() and (text := (tmp_path / "scheduler.json").read_text()):
                break
        yield json.loads(text)["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_writes_the_same_file(cluster, drive, corrected, tmp_path):
    import distributed

    address, workers = cluster
    with distributed.Client(address) as client:
        client.wait_for_workers(2, timeout=60)
    report = run_batch(
        batch_of([drive], tmp_path / "cluster/a.npz", scheduler=address),
        lambda text, _: text.startswith("2 of ") and workers[0].kill(),
    )
    assert (workers[0].wait(10) != 0, workers[1].poll(), report.errors, corrected) == (True, None, [], [])
    run_batch(batch_of([drive], tmp_path / "local/a.npz"))
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")


def test_frames_that_finish_in_any_order_make_a_sound_archive(drive, tmp_path, monkeypatch):
    run_batch(batch_of([drive], tmp_path / "in order/a.npz"))
    outcomes = FrameWorker.outcomes
    monkeypatch.setattr(FrameWorker, "outcomes", lambda self, tasks: outcomes(self, [*tasks[:2], *tasks[:1:-1]]))
    run_batch(batch_of([drive], tmp_path / "mixed/a.npz"))
    assert contents(tmp_path / "mixed") == contents(tmp_path / "in order")
    with zipfile.ZipFile(tmp_path / "mixed/a.npz") as archive:
        assert archive.testzip() is None


def test_frames_with_fewer_arrays_than_the_first_share_its_file(drive, capture, ranges_m, tmp_path):
    gv.save_capture(replace(capture, gsf=None), drive / "run10.h5", overwrite=True)
    run_batch(batch_of([drive], tmp_path / "a.npz"))
    with np.load(tmp_path / "a.npz") as out:
        np.testing.assert_array_equal(out["range_m"][:FRAMES], ranges_m)
        assert (len(out["range_m"]), "echo_glare" in out) == (2 * FRAMES, False)
