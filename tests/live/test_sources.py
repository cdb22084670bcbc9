import subprocess
import sys
import threading
from itertools import count

import h5py
import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.cli.main import main
from ghostviewer.io.live import folder, ordered_file, serial_board
from ghostviewer.io.live.source import Arrival
from ghostviewer.simulation import simulated_sensor
from ghostviewer.workflows.live import stream
from ghostviewer.workflows.live.averaging import Averager
from tests.live.board import Board
from tests.live.logs import ramp_m, tmf_frames, tmf_lines

SENSOR = simulated_sensor(3, 4, 32)


def numbered(number):
    return np.full(SENSOR.shape, number, np.uint16)


def frames_in(path):
    capture = gv.load_capture(path)
    return np.array([capture.frame(index) for index in range(len(capture))])


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(serial_board, "SILENCE_S", 0.3)
    monkeypatch.setattr(serial_board, "RETRY_S", 0.02)
    monkeypatch.setattr(folder, "_SETTLE_S", 0.05)
    monkeypatch.setattr(folder, "_PATIENCE_S", 0.2)


@pytest.fixture
def deadline():
    stop = threading.Event()
    timer = threading.Timer(30, stop.set)
    timer.start()
    yield stop
    timer.cancel()


@pytest.fixture
def plug_in(tmp_path):
    boards = []
    yield lambda lines, **state: boards.append(Board(tmp_path / "tty", lines, **state)) or boards[-1]
    for board in boards:
        board.unplug()


@pytest.mark.parametrize(
    ("grid", "state", "histograms", "keys"),
    [((8, 8), "measure", 1, ""), ((3, 3), "disabled", 0, "ezm"), ((4, 4), "measure", 2, "szm")],
)
def test_a_board_is_recorded_whether_or_not_it_streams(tmp_path, plug_in, deadline, grid, state, histograms, keys):
    cubes, reference = tmf_frames(ramp_m(grid), frames=3)
    board = plug_in(tmf_lines(cubes, reference, ramp_m(grid)), state=state, histograms=histograms)
    gv.record(f"serial:{board.port}", tmp_path / "a.h5", frames=3, stop=deadline, on_event=board.hear)
    np.testing.assert_array_equal(frames_in(tmp_path / "a.h5"), cubes)
    np.testing.assert_allclose(gv.load_capture(tmp_path / "a.h5").read_firmware_range_m(2), ramp_m(grid), atol=1e-3)
    assert board.keys.rstrip("e") == keys  # A board that falls silent is asked for its state.


def test_a_garbled_line_and_a_pulled_cable_are_told_and_outlasted(tmp_path, plug_in, deadline):
    cubes, reference = tmf_frames(ramp_m((3, 3)), frames=6)
    lines = list(tmf_lines(cubes, reference, ramp_m((3, 3))))
    lines[40] = lines[40][:90] + "\xfe\x00" + lines[40][93:]
    board, news = plug_in(lines[: 4 * 31 + 9]), []

    def hear(event):
        board.hear(event)
        news.append(event if isinstance(event, str) else "frame")
        if news[-1] == "frame" and news.count("frame") == 3:
            board.unplug()
        elif "is lost" in news[-1]:
            board.plug(lines[4 * 31 + 20 :])

    gv.record(f"serial:{board.port}", tmp_path / "a.h5", frames=4, stop=deadline, on_event=hear)
    np.testing.assert_array_equal(frames_in(tmp_path / "a.h5"), cubes[[0, 2, 3, 5]])
    assert "garbled" in " ".join(news)


def test_the_measured_log_records_as_it_converts(tmp_path, plug_in, deadline, shared):
    log = shared / "vendor/tmf8828_arduino_log.csv"
    board = plug_in(log.read_text().splitlines())
    gv.record(f"serial:{board.port}", tmp_path / "a.h5", frames=4, stop=deadline, on_event=board.hear)
    np.testing.assert_array_equal(frames_in(tmp_path / "a.h5"), frames_in(log))
    assert gv.load_capture(tmp_path / "a.h5").sensor.bin_width_s == gv.load_capture(log).sensor.bin_width_s


@pytest.mark.parametrize("extension", [".npy", ".txt"])
def test_a_growing_folder_gives_each_file_once_it_is_whole(tmp_path, deadline, extension):
    def write(number, share=1.0):
        path = tmp_path / f"frame_{number}{extension}"
        np.save(path, numbered(number)) if extension == ".npy" else np.savetxt(
            path, numbered(number).reshape(12, -1), "%d"
        )
        path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])

    steps = iter([lambda: write(11, 0.5), lambda: (write(11), write(12))])
    news = []

    def hear(event):
        if isinstance(event, Arrival) and event.frame.max() == 10:
            next(steps)()
        elif isinstance(event, str) and "left out" in event:
            news.append(event)
            next(steps)()

    write(9), write(10)
    options = gv.ImportOptions(shape="3x4x32")
    gv.record(tmp_path, tmp_path / "a.h5", options=options, frames=4, stop=deadline, on_event=hear)
    assert frames_in(tmp_path / "a.h5")[:, 0, 0, 0].tolist() == [9, 10, 11, 12]
    assert "frame_11" in news[0]


def test_a_viewer_gets_a_folders_newest_file_and_the_count_of_those_before(tmp_path, deadline):
    def write(*numbers):
        for number in numbers:
            np.save(tmp_path / f"{number}.npy", numbered(number))

    write(1, 2)
    source = gv.open_source(tmp_path, options=gv.ImportOptions(shape="3x4x32"))
    source.newest_only = True
    arrivals = (event for event in source.events(deadline) if isinstance(event, Arrival))
    assert next(arrivals).frame.max() in (1, 2)
    write(*range(3, 10))
    assert [(each.frame.max(), each.passed_over > 5) for each in [next(arrivals)]] == [(9, True)]


def test_a_driver_may_reuse_its_buffer_fail_and_give_a_bad_frame(tmp_path):
    numbers, buffer, news = count(1), numbered(0), []

    def driver():
        for number in numbers:
            buffer[:] = number
            if number == 3:
                raise OSError(5, "gone")
            yield buffer[:2] if number == 5 else buffer

    gv.record(driver, tmp_path / "a.h5", sensor=SENSOR, frames=4, on_event=news.append)
    assert frames_in(tmp_path / "a.h5")[:, 0, 0, 0].tolist() == [1, 2, 4, 6]
    assert [event.frame.max() for event in news if isinstance(event, Arrival)] == [1, 2, 4, 6]
    assert [text[:17] for text in news if isinstance(text, str)] == ["the driver failed", "a frame is left o"]


def test_import_options_apply_to_live_frames(tmp_path):
    cube = np.random.default_rng(0).integers(0, 9, SENSOR.shape)
    options = gv.ImportOptions(axes="bins,rows,cols", flip="cols")
    gv.record((np.moveaxis(cube + n, 2, 0) for n in range(2)), tmp_path / "a.h5", sensor=SENSOR, options=options)
    np.testing.assert_array_equal(frames_in(tmp_path / "a.h5"), [cube[:, ::-1], cube[:, ::-1] + 1])


def test_a_recording_is_whole_after_every_single_write(tmp_path, monkeypatch):
    path, put, lengths, saved = tmp_path / "a.h5", ordered_file.OrderedFile._put, [], []

    def put_and_check(self, start, data):
        put(self, start, data)
        # HDF5 splits its index of frames at the 65th, and a part of that at the 122nd.
        if len(saved) in (1, 2, 63, 64, 65, 120, 121, 122):
            with h5py.File(path) as file:
                counts = file["histograms"][:, 0, 0, 0]
            assert counts.tolist() == list(range(1, len(counts) + 1))
            assert len(gv.load_capture(path)) == len(counts) >= len(saved)
            lengths.append(len(counts))

    monkeypatch.setattr(ordered_file.OrderedFile, "_put", put_and_check)
    gv.record(map(numbered, range(1, 125)), path, sensor=SENSOR, on_event=saved.append)
    assert len(lengths) > 24


def test_a_killed_recording_holds_every_frame_that_was_saved(tmp_path):
    script = (
        "import itertools, sys, numpy, ghostviewer\n"
        "frames = (numpy.full((3, 4, 32), n) for n in itertools.count())\n"
        "ghostviewer.record(frames, sys.argv[1], on_event=lambda _: print(flush=True))"
    )
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "a.h5"], stdout=subprocess.PIPE) as process:
        process.stdout.read(30)
        process.kill()
    numbers = frames_in(tmp_path / "a.h5")[:, 0, 0, 0].tolist()
    assert numbers == list(range(max(len(numbers), 30)))


def test_a_stream_keeps_a_bounded_past_and_records_all(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "MOST_KEPT_BYTES", 10 * numbered(0).nbytes)
    ended, errors = threading.Event(), []
    listener = stream.Listener(lambda: None, lambda _: ended.set(), errors.append)
    running = stream.Stream(gv.open_source(map(numbered, range(50)), sensor=SENSOR), listener)
    running.start_recording(tmp_path / "a.h5")
    running.start()
    assert ended.wait(30)
    total, kept = running.latest()
    assert (total, [each.frame.max() for each in kept], errors) == (50, list(range(40, 50)), [])
    assert len(frames_in(tmp_path / "a.h5")) == 50
    averager = Averager()
    (first, _), (second, frames) = averager.capture(kept[:-1], 4), averager.capture(kept, 4)
    assert (frames, len(second), second.frame(-1).max(), second.sensor.trials) == (4, 2, 190, 4 * SENSOR.trials)
    assert first.sensor is second.sensor


def test_the_command_records_the_simulator(tmp_path, capsys):
    assert main(["record", "simulated:stop_sign", "--frames", "2", "-o", str(tmp_path / "a.h5")]) == 0
    capture = gv.load_capture(tmp_path / "a.h5")
    assert (len(capture), capture.simulated, capture.gsf is not None) == (2, True, True)
    assert "Wrote 2 x 48 x 64" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("serial:no_such_port", "no such file"),
        ("serial:no_such_port@fast", "COM3@115200"),
        ("nowhere", "a live source is"),
        ("simulated:moon", "no scene"),
        (". --frames 0", "at least one"),
        (". --seconds 0.05", "no frame came"),
        (". --sum-frames 2", "for files"),
    ],
)
def test_the_command_refuses_and_writes_nothing(tmp_path, capsys, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    assert main(["record", *words.split(), "-o", "a.h5"]) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
