"""Makers' logs, recording, and the live window. Run it under xvfb-run. All frames are simulated."""

import os
import tempfile
import time
from dataclasses import replace
from itertools import chain, cycle, islice
from pathlib import Path
from threading import Event

import numpy as np
import psutil

import ghostviewer as gv
from ghostviewer.workflows.samples import SAMPLE_CAPTURE
from tests.benchmarks.timing import command_s, seconds
from tests.live.logs import ramp_m, tmf_frames, tmf_lines

HOUR_OF_FRAMES = 108_000
"""At the 30 frames a second of a TMF8820."""


def memory_mb():
    return psutil.Process().memory_info().rss / 1e6


def logs(folder):
    cubes, reference = tmf_frames(ramp_m((8, 8)), frames=20)
    text = "\n".join(tmf_lines(cubes, reference, ramp_m((8, 8)))) + "\n"
    for repeats in (1, 10):
        (folder / "log.csv").write_text(text * repeats)
        yield f"Open a TMF8828 log of {20 * repeats} frames", seconds(lambda: gv.load_capture(folder / "log.csv")), "s"
    yield "`correct` that log", command_s("correct", folder / "log.csv", "-o", folder / "log.npz"), "s"
    yield (
        "`record` one simulated frame",
        command_s("record", "simulated:plain", "--frames", 1, "-o", folder / "a.h5"),
        "s",
    )


def recordings(folder, small, large, sensor):
    for frames in (1000, 10_000):
        path = folder / f"{frames}.h5"
        taken_s = seconds(lambda n=frames, to=path: gv.record(cycle(small), to, sensor="tmf8820", frames=n))
        yield f"Record {frames:,} frames of 3 x 3 x 128", frames / taken_s, "frames/s"
    taken_s = seconds(lambda: gv.record([large] * 5, folder / "large.h5", sensor=sensor))
    yield "Record 192 x 256 x 672", 5 / taken_s, "frames/s"


def open_live(frames, sensor, gsf):
    from ghostviewer.app.shell.launch import Start, open_window
    from ghostviewer.app.shell.liveness import Liveness
    from ghostviewer.app.shell.system import start_qt
    from ghostviewer.workflows.session.documents import OpenGsf

    start_qt(headless=not os.environ.get("DISPLAY"))
    source = gv.open_source(frames, sensor=sensor)
    window = open_window(Start(Path(), size=(1366, 768), source=source, gsf_for=lambda _: OpenGsf(gsf, "GSF")))
    Liveness(window)
    return window


def run_until(condition):
    from PySide6.QtCore import QEventLoop, QTimer

    loop, timer = QEventLoop(), QTimer(interval=100)
    timer.timeout.connect(lambda: loop.quit() if condition() else None)
    timer.start()
    loop.exec()
    timer.stop()


def latency(large, sensor, gsf, frames=40, interval_s=0.2):
    """From the driver's handing over a frame that it will overwrite, to the end of the repaint of its range map."""
    from PySide6.QtCore import QEvent, QObject, QTimer

    def driver():
        for _ in range(frames):
            yield large
            time.sleep(interval_s)
            ready.wait()

    class Watcher(QObject):
        def eventFilter(self, watched, event):
            if event.type() == QEvent.Type.Paint and arrivals and panel.settled:
                since_s = arrivals.pop()
                QTimer.singleShot(0, lambda: taken_ms.append(1000 * (time.monotonic() - since_s)))
            return False

    ready, arrivals, taken_ms, watcher = Event(), [], [], Watcher()
    window = open_live(driver(), sensor, gsf)
    run_until(lambda: window.state.result and window.settled)
    live, panel = window.state.live.value, window.panel("maps")
    panel.cells[1].view.viewport().installEventFilter(watcher)
    window.state.shown.changed.connect(lambda: arrivals.append(live.on_show.arrived_s))
    ready.set()
    run_until(lambda: live.stream.ended and window.settled)
    window.shut_down()
    window.hide()
    what = "Live 192 x 256 x 672, from arrival to screen"
    yield f"{what}, median", np.median(taken_ms), "ms"
    yield f"{what}, worst of the first 10, whose memory is new", max(taken_ms[:10]), "ms"
    yield f"{what}, worst of the rest", max(taken_ms[10:]), "ms"


def an_hour(folder, small, frames=HOUR_OF_FRAMES):
    """Shown and recorded, as fast as the frames can be written."""
    used_mb = []

    def driver():
        ready.wait()
        for number, frame in enumerate(islice(cycle(small), frames), 1):
            yield frame
            if number % (frames // 10) == 0:
                used_mb.append(memory_mb())

    ready = Event()
    window = open_live(chain([small[0]], driver()), "tmf8820", gv.parametric_gsf(3, 3, outscatter=0.05))
    run_until(lambda: window.state.result and window.settled)
    live = window.state.live.value
    live.start_recording(folder / "hour.h5")
    ready.set()
    run_until(lambda: live.stream.ended)
    window.shut_down()
    window.hide()
    assert len(gv.load_capture(folder / "hour.h5")) == frames
    yield f"Memory after a tenth of {frames:,} small frames, shown and recorded", used_mb[0], "MB"
    yield "Memory after half of them", used_mb[4], "MB"
    yield "Memory after all of them", used_mb[-1], "MB"
    yield "Of those, shown", frames - live.skipped, "frames"


def measure():
    small = tmf_frames(ramp_m((3, 3)), frames=8, bin_s=93.84e-12, trials=4_000_000, ambient=1e-4)[0].astype(np.uint32)
    sample = gv.load_capture(SAMPLE_CAPTURE)
    scene = np.array(sample.frame(0))
    background = np.random.default_rng(0).poisson(
        np.median(scene, -1, keepdims=True), (192, 256, 672 - scene.shape[-1])
    )
    large, sensor = (
        np.concatenate([scene, background], -1, dtype=np.uint32, casting="unsafe"),
        replace(sample.sensor, bins=672),
    )
    with tempfile.TemporaryDirectory() as name:
        os.environ["GHOSTVIEWER_HOME"] = name
        yield from logs(Path(name))
        yield from recordings(Path(name), small, large, sensor)
        yield from an_hour(Path(name), small)
        yield from latency(large, sensor, sample.gsf)
