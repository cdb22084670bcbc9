"""Building, drawing and picking a cloud. The OpenGL rows need a display: run it under xvfb-run where there is none."""

import os
from itertools import product

from ghostviewer.app.shell.system import start_qt
from ghostviewer.app.widgets.cloud.point_renderer import renderer
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.display.camera import camera_showing
from ghostviewer.display.cloud import cloud_of
from ghostviewer.display.drawing import Look, draw_cloud, point_at
from ghostviewer.simulation import Rig, simulate, simulated_sensor
from tests.benchmarks.timing import seconds

SENSORS, PICTURES = ((48, 64), (192, 256)), ((520, 420), (1920, 1080))


def _of_size(size):
    rig, name = Rig(simulated_sensor(*size, 200)), "{} x {}".format(*size)
    result = Corrector(rig.sensor, rig.gsf).correct(simulate("child", rig).frame(0))
    cloud = cloud_of(result)
    camera = camera_showing(cloud.points_m)
    yield f"Build a cloud, {name}", 1e3 * seconds(lambda: cloud_of(result), 9), "ms"
    yield f"Pick a point, {name}", 1e3 * seconds(lambda: point_at(cloud, camera, 520, 420, Look(), 260, 210), 9), "ms"
    ways = {"our own loops": draw_cloud} | ({"OpenGL": renderer.draw} if renderer.uses_opengl else {})
    for (way, draw), picture in product(ways.items(), PICTURES):
        time_s = seconds(lambda draw=draw, picture=picture: draw(cloud, camera, *picture, Look(2)), 9)
        yield "Draw it at {} x {} with {}, {}".format(*picture, way, name), 1e3 * time_s, "ms"


def measure():
    _app = start_qt(headless=not os.environ.get("DISPLAY"))
    renderer.make_surface()
    renderer.start_opengl(even_in_software=True)
    for size in SENSORS:
        yield from _of_size(size)
    renderer.stop_opengl()
