"""An orbit of one frame, or a whole sequence, as a video of before beside after."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from math import sin, tau
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.display.camera import Camera
from ghostviewer.display.drawing import on_backdrop
from ghostviewer.io.atomic import atomic_write, require_extension
from ghostviewer.io.errors import PathLike, importing
from ghostviewer.workflows.presenting.story import BACKDROP, Story, StoryView

SIZE = (1600, 720)
ORBIT_PICTURES, ORBIT_RATE_HZ = 180, 30.0
_SWING_DEG = 35
_MARGIN = 70
_SIMULATED = "Simulated data"
# Neither encoder is under the GPL. VP9 plays in browsers, and MPEG-4 in slide programs and desktop players.
_ENCODERS = {
    ".mp4": ("mpeg4", {"qmin": "2", "qmax": "12", "b": "16M"}),
    ".webm": ("libvpx-vp9", {"crf": "34", "b": "0", "deadline": "realtime", "cpu-used": "8"}),
}


def before_and_after(story: Story, camera: Camera, *, simulated: bool, size: tuple[int, int] = SIZE) -> Image.Image:
    width, height = size[0] // 2, size[1] - 2 * _MARGIN
    picture = Image.new("RGB", size, BACKDROP)
    pen = ImageDraw.Draw(picture)
    large, small = (ImageFont.load_default(size[0] / across) for across in (54, 80))
    for left, title, view in ((0, "What the sensor reports", story.before), (width, "After correction", story.after)):
        drawn = _drawn(view, camera, width - 20, height)
        picture.paste(drawn, (left + (width - drawn.width) // 2, _MARGIN + (height - drawn.height) // 2), drawn)
        pen.text((left + width / 2, _MARGIN / 2), title, "#f2f6fb", large, "mm")
    x, y, legend_end = 30.0, size[1] - _MARGIN * 0.7, size[0] - large.getlength(_SIMULATED) - 48
    for category in dict.fromkeys(story.before.legend + story.after.legend):
        if x + 16 + small.getlength(category.title) > legend_end:
            x, y = 30.0, y + _MARGIN * 0.4
        pen.ellipse((x - 7, y - 7, x + 7, y + 7), category.colour)
        pen.text((x + 16, y), category.title, "#a9b6c8", small, "lm")
        x += small.getlength(category.title) + size[0] / 32
    if simulated:
        pen.text((size[0] - 24, size[1] - _MARGIN / 2), _SIMULATED, "#f0b84d", large, "rm")
    return picture


def orbit_pictures(
    story: Story, *, simulated: bool, count: int = ORBIT_PICTURES, size: tuple[int, int] = SIZE
) -> Iterator[Image.Image]:
    """A swing to each side and back, so that the video loops."""
    if story.before.rays is None:
        raise InputError("an orbit needs a point cloud, and so a sensor with a lens and more than a few pixels")
    for index in range(count):
        camera = story.camera.turned(_SWING_DEG * sin(tau * index / count) - story.camera.azimuth_deg)
        yield before_and_after(story, camera, simulated=simulated, size=size)


def sequence_pictures(
    capture: Capture, gsf: Gsf | None, settings: Settings, *, size: tuple[int, int] = SIZE
) -> Iterator[Image.Image]:
    """Every frame, from the first frame's camera and on its colour scale."""
    corrector = Corrector(capture.sensor, gsf, settings=settings)
    first: Story | None = None
    for index in range(len(capture)):
        result = corrector.correct_frame(capture, index)
        story = Story(result, levels_m=first.scale_m if first else None)
        first = first or story
        yield before_and_after(story, first.camera, simulated=capture.simulated, size=size)


def sequence_rate_hz(capture: Capture) -> float:
    """The capture's own rate, within what can be watched; 10 if it has none."""
    steps_s = np.diff(capture.frame_times_s if capture.frame_times_s is not None else [])
    return float(np.clip(1 / np.median(steps_s), 1, 60)) if steps_s.size and np.median(steps_s) > 0 else 10.0


def save_video(
    pictures: Iterable[Image.Image],
    path: PathLike,
    rate_hz: float,
    *,
    overwrite: bool = False,
    inputs: Iterable[PathLike] = (),
) -> None:
    """Write .mp4 or .webm. An error from `pictures`, such as Cancelled, leaves no file."""
    require_extension(path, *_ENCODERS)
    with importing("a video", "video"):
        import av
    codec, options = _ENCODERS[Path(path).suffix.lower()]
    with atomic_write(path, overwrite=overwrite, inputs=inputs) as temporary, av.open(str(temporary), "w") as file:
        stream = file.add_stream(codec, Fraction(rate_hz).limit_denominator(100), options)
        assert isinstance(stream, av.VideoStream)
        for index, picture in enumerate(pictures):
            if not index:
                stream.width, stream.height = picture.size
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24")))
        file.mux(stream.encode())


def _drawn(view: StoryView, camera: Camera, width: int, height: int) -> Image.Image:
    if view.rays is None:
        return ImageOps.contain(Image.fromarray(view.colours), (width, height), Image.Resampling.NEAREST)
    return Image.fromarray(on_backdrop(view.drawing(camera, width, height), BACKDROP)).convert("RGBA")
