"""Points to pixels: on a graphics card where there is one, and with our own loops until then or without.

The picture is drawn off screen and copied into an ordinary widget. An OpenGL widget would make every repaint of
its window pass through OpenGL, and blacks the window out where that fails.
"""

import logging
import threading
from typing import Any

import numpy as np
from PySide6.QtCore import QCoreApplication
from PySide6.QtGui import QOffscreenSurface, QOpenGLContext

from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.display.camera import DEPTH_SPAN, NEARNESS_AT_TARGET, Camera
from ghostviewer.display.drawing import DrawBatch, Look, compile_drawing, draw_cloud, fill_in_software
from ghostviewer.display.points import Cloud

_VERTEX = """
uniform mat4 matrix;
uniform float size;
attribute vec3 position;
attribute vec4 colour;
varying vec4 shade;
void main() {
    gl_Position = matrix * vec4(position, 1.0);
    gl_PointSize = size;
    shade = colour / 255.0;
}
"""
# It writes the canvases that display/raster.py describes.
_FRAGMENT = f"""
varying vec4 shade;
void main() {{
    float depth = (2.0 * gl_FragCoord.z - 1.0) * {DEPTH_SPAN};
    float nearness = clamp({NEARNESS_AT_TARGET} * (1.0 - depth) + 1.0, 1.0, 255.0) / 255.0;
    gl_FragColor = shade.a > 0.999 ? vec4(shade.rgb, nearness) : vec4(shade.rgb * shade.a, shade.a);
}}
"""
_TWO_TRIANGLES = [0, 1, 2, 0, 2, 3]
_SOFTWARE_DRIVERS = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render", "gdi generic")
_log = logging.getLogger(__name__)


class _OpenGl:
    """One context, and vispy's objects in it. Raises RuntimeError where there is no OpenGL."""

    def __init__(self, surface: QOffscreenSurface) -> None:
        self.surface, self.context = surface, QOpenGLContext()
        if not (self.context.create() and self.context.makeCurrent(surface)):
            raise RuntimeError("no OpenGL context could be made")
        from vispy import gloo

        self.driver = str(gloo.gl.glGetParameter(gloo.gl.GL_RENDERER))
        self.context.doneCurrent()
        self._gloo, self._canvas = gloo, gloo.context.FakeCanvas()
        self._program = gloo.Program(_VERTEX, _FRAGMENT)
        self._target = gloo.FrameBuffer(gloo.RenderBuffer((1, 1, 4)), gloo.RenderBuffer((1, 1)))
        self._buffers = [(gloo.VertexBuffer(), gloo.VertexBuffer()) for _ in range(4)]
        self._uploaded: tuple[DrawBatch, DrawBatch] | None = None

    def fill(
        self, batches: tuple[DrawBatch, DrawBatch], matrix: Floats, dot_px: int, width: int, height: int
    ) -> tuple[Array, Array]:
        gloo, gl = self._gloo, self._gloo.gl
        if not self.context.makeCurrent(self.surface):
            raise RuntimeError("the OpenGL context was lost")
        try:
            if self._target.shape != (height, width):
                self._target.resize((height, width))
            self._program["matrix"], self._program["size"] = matrix.T, dot_px
            canvases = []
            with self._target:
                gloo.set_viewport(0, 0, width, height)
                for index, batch in enumerate(batches):
                    opaque = index == 0
                    gloo.set_state(depth_test=True, depth_mask=opaque, blend=not opaque)
                    gloo.set_blend_func("one", "one_minus_src_alpha")
                    gloo.clear(color=(0, 0, 0, 0), depth=opaque)
                    self._draw(batch, self._buffers[2 * index :], is_new=batches is not self._uploaded)
                    self._canvas.flush()
                    pixels = gl.glReadPixels(0, 0, width, height, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE)
                    canvases.append(np.frombuffer(pixels, np.uint32).reshape(height, width).copy())
            self._canvas.flush()
            self._uploaded = batches
            return canvases[0], canvases[1]
        finally:
            self.context.doneCurrent()

    def _draw(self, batch: DrawBatch, buffers: list[tuple[Any, Any]], *, is_new: bool) -> None:
        shapes = ("triangles", batch.patches_m, _TWO_TRIANGLES), ("points", batch.points_m[:, None], [0])
        for (mode, corners_m, order), (positions, colours) in zip(shapes, buffers, strict=False):
            if len(corners_m):
                if is_new:
                    positions.set_data(corners_m.take(order, axis=1).reshape(-1, 3))
                    colours.set_data(batch.colours.repeat(len(order)).view(np.uint8).reshape(-1, 4).astype(np.float32))
                self._program["position"], self._program["colour"] = positions, colours
                self._program.draw(mode)


class PointRenderer:
    def __init__(self) -> None:
        self._opengl: _OpenGl | None = None
        self._surface: QOffscreenSurface | None = None
        self._lock = threading.Lock()
        self.prepared = False

    def prepare(self) -> None:
        """On any thread. Without it, the first picture would wait for the compiler."""
        compile_drawing()
        self.prepared = True

    @property
    def uses_opengl(self) -> bool:
        return self._opengl is not None

    def make_surface(self) -> None:
        """On the window's thread, before `start_opengl`."""
        if self._surface is None:
            self._surface = QOffscreenSurface()
            self._surface.create()

    def start_opengl(self, *, even_in_software: bool = False) -> None:
        """On any thread: loading the driver and compiling the shader take too long for the window's.

        A driver with no card behind it is passed over, since our own loops are several times as fast.
        """
        with self._lock:
            app = QCoreApplication.instance()
            if self._opengl or self._surface is None or app is None:
                return
            try:
                opengl = _OpenGl(self._surface)
                if not even_in_software and any(name in opengl.driver.lower() for name in _SOFTWARE_DRIVERS):
                    raise RuntimeError(f"{opengl.driver} draws in software")
                dot = DrawBatch(np.array([Camera().target_m], "f4"), np.zeros((0, 4, 3), "f4"), ~np.zeros(1, np.uint32))
                if not opengl.fill((dot, dot), Camera().matrix(9, 9), 3, 9, 9)[0].any():
                    raise RuntimeError("a test point did not show")
            except Exception as error:  # Drivers fail in every way, and our own loops draw the same picture.
                _log.info("Drawing the cloud without OpenGL: %s", error)
            else:
                opengl.context.moveToThread(app.thread())
                self._opengl = opengl

    def stop_opengl(self) -> None:
        self._opengl = self._surface = None

    def draw(self, cloud: Cloud, camera: Camera, width: int, height: int, look: Look) -> Array:
        """As `draw_cloud`."""
        if self._opengl:
            try:
                return draw_cloud(cloud, camera, width, height, look, self._opengl.fill)
            except RuntimeError as error:
                _log.warning("Drawing the cloud without OpenGL from now on: %s", error)
                self._opengl = None
        return draw_cloud(cloud, camera, width, height, look, fill_in_software)


renderer = PointRenderer()
"""Shared by every cloud."""
