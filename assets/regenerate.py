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
from ghostviewer.workflows.presenting.sandbox import FULL_SIZE, Knobs, sandbox_capture
from ghostviewer.workflows.presenting.story import BACKDROP, Story
from ghostviewer.workflows.presenting.tour import STEPS
from ghostviewer.workflows.presenting.video import before_and_after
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
        cloud = Image.fromarray(story.before.picture(story.camera.zoomed(1.05), *size))
        picture = Image.alpha_composite(Image.new("RGBA", size, BACKDROP), cloud)
        small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3)
        save(small, ELSEWHERE / f"{name}.png" if ELSEWHERE else thumbnail_path(name))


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
    tour.resize(1280, 720)
    tour.go_to(STEPS.index("reported"))
    photograph(tour, "tour", lambda: tour.width() == 1280)
    story = tour.tour.story
    save(before_and_after(story, story.camera, simulated=True), FOLDER / "before-after.png")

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
