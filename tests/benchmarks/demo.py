"""The simulator, evaluate, the report, video, the tour and the sandbox. Windows are drawn off screen."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

from ghostviewer.app.demo.presentation import Presentation
from ghostviewer.app.demo.sandbox import Sandbox
from ghostviewer.app.demo.snapshots import picture_of_widget, png_of
from ghostviewer.app.shell.launch import Start, open_window
from ghostviewer.app.shell.system import start_qt
from ghostviewer.io.capture_file import save_capture
from ghostviewer.simulation import Rig, simulate, simulated_sensor
from ghostviewer.workflows.presenting import video
from ghostviewer.workflows.presenting.tour import STEPS
from ghostviewer.workflows.samples import SAMPLE_CAPTURE
from tests.app.driving import settle, wait_until
from tests.benchmarks.timing import command_s, seconds

SIZES = ((48, 64, 200), (192, 256, 672))


def _of_size(size, folder):
    name, rig, path = " x ".join(map(str, size)), Rig(simulated_sensor(*size)), folder / f"{size[0]}.h5"
    capture = replace(simulate("child", rig), gsf=rig.gsf)
    yield f"Simulate a frame, {name}", seconds(lambda: capture.frame(0)), "s"
    save_capture(capture, path)
    window = open_window(Start(path))
    settle(window)
    yield f"F11 to the tour, {name}", seconds(lambda: (window.run("present"), settle(window))), "s"
    tour = window.findChild(Presentation)
    tour.showNormal()
    tour.resize(1920, 1080)
    settle(window)
    steps = [seconds(lambda step=step: (tour.go_to(step), tour.repaint())) for step in range(len(STEPS))]
    yield f"Slowest change of step at 1920 x 1080, {name}", 1e3 * max(steps), "ms"
    tour.go_to(STEPS.index("reported"))
    yield f"A picture of the tour at 1920 x 1080, {name}", 1e3 * seconds(tour.repaint, 20), "ms"
    pictures = video.orbit_pictures(tour.tour.story, simulated=True, count=30)
    tour.close()
    yield f"A second of video, {name}", seconds(lambda: video.save_video(pictures, path.with_suffix(".mp4"), 30)), "s"
    cloud = window.panel("cloud")
    share = lambda: png_of(picture_of_widget(cloud, cloud.size() * 3, simulated=True))  # noqa: E731
    yield f"The cloud as a PNG at three times its size, {name}", 1e3 * seconds(share), "ms"
    window.close()
    yield f"`report`, {name}", command_s("report", path, "-o", path.with_suffix(".html")), "s"
    yield f"`evaluate`, four methods, {name}", command_s("evaluate", path), "s"


def _sandbox(path):
    window = open_window(Start(path))
    window.run("sandbox")
    sandbox = window.findChild(Sandbox)
    wait_until(lambda: sandbox.settled and window.settled)
    for title, knob in (("sign", sandbox.sign), ("sunlight", sandbox.sun), ("dirt", sandbox.dirt)):

        def nudge(slider=knob.slider):
            slider.setValue(slider.value() + 15)
            wait_until(lambda: sandbox.settled)
            sandbox.repaint()

        yield f"Sandbox, {title} slider to picture", seconds(nudge, 5), "s"
    window.close()


def _drive():
    for run in ("first run", "later runs"):
        window = open_window(Start(SAMPLE_CAPTURE))
        settle(window)
        yield f"F11 to the drive, {run}", seconds(lambda w=window: (w.run("present"), settle(w))), "s"
        tour = window.findChild(Presentation)
        tour.showNormal()
        tour.resize(1920, 1080)
        player = tour.player
        ready_s = seconds(lambda player=player: wait_until(lambda: player.complete))
        yield f"All {player.count} frames of the drive ready while it plays, {run}", ready_s, "s"
        frame_s = seconds(lambda p=player, tour=tour: (p.go_to((p.index + 1) % p.count), tour.repaint()), player.count)
        window.close()
    yield "A frame of the drive at 1920 x 1080", 1e3 * frame_s, "ms"


def measure():
    _app = start_qt(headless=True)
    simulate("child").frame(0)  # Compiles.
    with tempfile.TemporaryDirectory() as name:
        os.environ["GHOSTVIEWER_HOME"] = name
        for size in SIZES:
            yield from _of_size(size, Path(name))
        yield from _drive()
        yield from _sandbox(Path(name, f"{SIZES[0][0]}.h5"))
