"""Points to pixels: through OpenGL where there is any, and with NumPy until then or without.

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
from ghostviewer.display.camera import Camera
from ghostviewer.display.splat import splat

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
_FRAGMENT = "varying vec4 shade; void main() { gl_FragColor = shade; }"
_log = logging.getLogger(__name__)


class _OpenGl:
    """One context, and vispy's objects in it. Raises RuntimeError where there is no OpenGL."""

    def __init__(self, surface: QOffscreenSurface) -> None:
        self.surface, self.context = surface, QOpenGLContext()
        if not (self.context.create() and self.context.makeCurrent(surface)):
            raise RuntimeError("no OpenGL context could be made")
        from vispy import gloo

        self._gloo, self._canvas = gloo, gloo.context.FakeCanvas()
        self._program = gloo.Program(_VERTEX, _FRAGMENT)
        self._target = gloo.FrameBuffer(gloo.RenderBuffer((1, 1, 4)), gloo.RenderBuffer((1, 1)))
        self._positions, self._colours = gloo.VertexBuffer(), gloo.VertexBuffer()
        self._uploaded: tuple[Any, Any] = None, None

    def draw(self, points_m: Floats, colours: Array, camera: Camera, width: int, height: int, size_px: int) -> Array:
        gloo, gl = self._gloo, self._gloo.gl
        if not self.context.makeCurrent(self.surface):
            raise RuntimeError("the OpenGL context was lost")
        try:
            if points_m is not self._uploaded[0] or colours is not self._uploaded[1]:
                self._positions.set_data(points_m.astype(np.float32, copy=False))
                self._colours.set_data(colours.astype(np.float32))
                self._program["position"], self._program["colour"] = self._positions, self._colours
                self._uploaded = points_m, colours
            if self._target.shape != (height, width):
                self._target.resize((height, width))
            self._program["matrix"], self._program["size"] = camera.matrix(width, height).T, size_px
            with self._target:
                gloo.set_viewport(0, 0, width, height)
                gloo.set_state(depth_test=True, blend=False)
                gloo.clear(color=(0, 0, 0, 0), depth=True)
                self._program.draw("points")
                pixels = gl.glReadPixels(0, 0, width, height, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE)
            self._canvas.flush()
            return np.frombuffer(pixels, np.uint8).reshape(height, width, 4)
        finally:
            self.context.doneCurrent()


class PointRenderer:
    def __init__(self) -> None:
        self._opengl: _OpenGl | None = None
        self._surface: QOffscreenSurface | None = None
        self._lock = threading.Lock()

    @property
    def uses_opengl(self) -> bool:
        return self._opengl is not None

    def make_surface(self) -> None:
        """On the window's thread, before `start_opengl`."""
        if self._surface is None:
            self._surface = QOffscreenSurface()
            self._surface.create()

    def start_opengl(self) -> None:
        """On any thread: loading the driver and compiling the shader take too long for the window's."""
        with self._lock:
            app = QCoreApplication.instance()
            if self._opengl or self._surface is None or app is None:
                return
            try:
                opengl = _OpenGl(self._surface)
                trial = opengl.draw(np.array([Camera().target_m]), np.full((1, 4), 255, np.uint8), Camera(), 9, 9, 3)
                if not trial.any():
                    raise RuntimeError("a test point did not show")
            except Exception as error:  # Drivers fail in every way, and NumPy draws the same picture.
                _log.info("Drawing the cloud without OpenGL: %s", error)
            else:
                opengl.context.moveToThread(app.thread())
                self._opengl = opengl

    def stop_opengl(self) -> None:
        self._opengl = self._surface = None

    def draw(self, points_m: Floats, colours: Array, camera: Camera, width: int, height: int, size_px: int) -> Array:
        """(height, width, 4) uint8, transparent where there is no point."""
        if self._opengl and len(points_m):
            try:
                return self._opengl.draw(points_m, colours, camera, width, height, size_px)
            except RuntimeError as error:
                _log.warning("Drawing the cloud without OpenGL from now on: %s", error)
                self._opengl = None
        return splat(points_m, colours, camera, width, height, size_px=size_px)


renderer = PointRenderer()
"""Shared by every cloud."""
