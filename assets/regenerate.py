"""Take the screenshots and the start screen's thumbnails again: python assets/regenerate.py [FOLDER]

It needs no display. With FOLDER, every picture goes there instead.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

from ghostviewer.app.demo.presentation import Presentation
from ghostviewer.app.demo.sandbox import Sandbox
from ghostviewer.app.shell.launch import Start, open_window
from ghostviewer.app.shell.system import start_qt
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.simulation import SCENES
from ghostviewer.workflows.presenting.drive import telling_frame
from ghostviewer.workflows.presenting.sandbox import FULL_SIZE, Knobs, sandbox_capture
from ghostviewer.workflows.presenting.story import Story
from ghostviewer.workflows.presenting.tour import STEPS
from ghostviewer.workflows.samples import SAMPLE_CAPTURE, thumbnail_path
from ghostviewer.workflows.session.view_state import Pixel

ELSEWHERE = Path(sys.argv[1]) if sys.argv[1:] else None
FOLDER = ELSEWHERE or Path(__file__).parent


def save(picture, path):
    path.parent.mkdir(exist_ok=True)
    picture.save(path, optimize=True)


def wait(ready):
    for _ in range(2):
        app.processEvents()
        while not ready():
            time.sleep(0.005)
            app.processEvents()


def photograph(widget, name, ready):
    wait(ready)
    save(Image.fromqpixmap(widget.grab()), FOLDER / f"{name}.png")


def save_thumbnails():
    for name in SCENES:
        capture, size = sandbox_capture(Knobs(name), FULL_SIZE), (480, 300)
        story = Story(Corrector(capture.sensor, capture.gsf).correct(capture.frame(0)))
        picture = story.before.picture(story.camera.zoomed(1.05), *size)
        small = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3)
        save(small, ELSEWHERE / f"{name}.png" if ELSEWHERE else thumbnail_path(name))


def save_drive(tour):
    """The drive's telling frame, drawn at twice the size for smooth edges, and without the presenter's line."""
    tour.resize(3200, 1800)
    wait(lambda: tour.player.complete and tour.width() == 3200)
    tour.player.go_to(telling_frame(tour.player.frames))
    picture = Image.fromqpixmap(tour.grab()).convert("RGB").reduce(2)
    save(picture.crop((0, 0, 1600, 838)), FOLDER / "drive.png")


def save_screenshots():
    window = open_window(Start(SAMPLE_CAPTURE, size=(1440, 860), theme="dark"))
    wait(lambda: window.settled)
    window.state.selected.set(Pixel(*Story(window.state.result).telling_pixel))
    photograph(window, "window", lambda: window.settled)

    window.run("present")
    window.run("start")
    photograph(window, "start", lambda: window.settled)
    tour = window.findChild(Presentation)
    tour.showNormal()
    save_drive(tour)
    tour.resize(1280, 720)
    tour.go_to(STEPS.index("limits"))
    photograph(tour, "tour", lambda: tour.width() == 1280)
    tour.close()

    window.run("sandbox")
    sandbox = window.findChild(Sandbox)
    sandbox.resize(1280, 660)
    photograph(sandbox, "sandbox", lambda: sandbox.settled)
    window.close()


with tempfile.TemporaryDirectory() as home:
    os.environ["GHOSTVIEWER_HOME"] = home  # Keeps your recent files and bookmarks out of the pictures.
    app = start_qt(headless=True)
    save_thumbnails()
    save_screenshots()
