"""One corrected frame told for a newcomer: three views in a few plain colours, and the headline figures."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import SupportsInt

import numpy as np

from ghostviewer.core.analysis.metrics import WRONG_M, score
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.explain.pixel import telling_pixel
from ghostviewer.core.explain.sources import find_sources
from ghostviewer.core.model.arrays import Array, Floats, Mask
from ghostviewer.core.model.capture import Label, Truth
from ghostviewer.core.model.lens import points_from_ranges
from ghostviewer.core.model.result import Result, Status, Verdict, take_echo
from ghostviewer.display.camera import Camera, camera_showing
from ghostviewer.display.cloud import as_a_net
from ghostviewer.display.colours import rgb
from ghostviewer.display.layers import LAYERS, STATUS_CATEGORIES, VERDICT_CATEGORIES, Category
from ghostviewer.display.picture import paint
from ghostviewer.display.splat import splat

BACKDROP = "#0b1018"
SURFACE = Category(0, "Surface", "#5b8fc7")
REFLECTOR = Category(0, "Reflector", "#ffffff")
GHOST = VERDICT_CATEGORIES[Verdict.GHOST]
DARK_OBJECT = Category(0, "Dark object", "#2fe0a0")
RECOVERED = STATUS_CATEGORIES[Status.RECOVERED]._replace(colour=DARK_OBJECT.colour)

_BLINDED = STATUS_CATEGORIES[Status.BLINDED]
_NEAR_TO_FAR = np.array([rgb("#a5d2f5"), rgb(SURFACE.colour), rgb("#27406b")])
_FEWEST_PIXELS_FOR_A_CLOUD = 256
_WIDEST_SCENE = 1.4  # Width over height; in a narrower picture the camera backs off.
_VIEWPOINT_DEG = (8.0, 11.0)


@dataclass(frozen=True, eq=False)
class StoryView:
    """One point a pixel."""

    range_m: Floats
    colours: Array
    """(rows, cols, 4) uint8; transparent where there is no point."""
    legend: tuple[Category, ...]
    rays: Floats | None
    """None where a cloud cannot be drawn, or would be too sparse to read."""
    blinded: Mask | None = None
    """Drawn in a cloud as a net, which cannot be taken for a surface."""

    @cached_property
    def _in_cloud(self) -> Mask:
        present = np.isfinite(self.range_m)
        return np.asarray(present if self.blinded is None else present & (~self.blinded | as_a_net(self.blinded)))

    @cached_property
    def points_m(self) -> Floats:
        assert self.rays is not None
        return points_from_ranges(self.range_m, self.rays)[self._in_cloud].astype(np.float32)

    @cached_property
    def _point_colours(self) -> Array:
        return self.colours[self._in_cloud]

    def picture(self, camera: Camera, width: int, height: int) -> Array:
        """(height, width, 4) cloud, with points as large as a pixel is at the camera's target."""
        assert self.rays is not None
        camera = camera.zoomed(min(max(width / height, 1) / _WIDEST_SCENE, 1))
        row, col = (side // 2 for side in self.range_m.shape)
        pitch = np.linalg.norm(self.rays[row, col] - self.rays[max(row - 1, 0), col - (not row)])
        step = np.array([[0, 0, 0], camera.axes[0] * pitch * np.linalg.norm(camera.target_m)]) + camera.target_m
        size_px = int(np.clip(np.nan_to_num(np.ptp(camera.project(step, width, height)[0])) + 0.9, 1, 12))
        return splat(self.points_m, self._point_colours, camera, width, height, size_px=size_px)

    def spotlit(self, region: Region | None) -> "StoryView":
        """The same view, dimmed outside the region."""
        if region is None:
            return self
        colours = self.colours.copy()
        colours[..., :3] = 0.3 * colours[..., :3] + 0.7 * np.array(rgb(BACKDROP))
        colours[region.window] = self.colours[region.window]
        return replace(self, colours=colours)


@dataclass(frozen=True)
class Headline:
    value: str
    title: str
    detail: str
    before: str = ""
    """The same figure without correction."""


@dataclass(frozen=True, eq=False)
class Story:
    result: Result
    truth: Truth | None = None
    levels_m: tuple[float, float] | None = None
    """The ranges that get the lightest and the darkest blue; by default the frame's own."""

    @cached_property
    def phantom(self) -> Mask:
        """Pixels whose brightest echo is mostly glare."""
        verdict = take_echo(self.result.echo_verdict, self.result.brightest_echo)
        return np.isin(verdict, (Verdict.GHOST, Verdict.RECOVERED, Verdict.INFERRED))

    @cached_property
    def reflectors(self) -> Mask:
        mask = np.zeros(self.result.echo_verdict.shape, bool)
        for source in find_sources(self.result):
            mask.flat[source.members] = source.kind == "reflector"
        return np.asarray(take_echo(mask, self.result.best_echo) == 1)

    @cached_property
    def scene(self) -> StoryView:
        """What is really there; without truth, the correction is the best that is known of it."""
        if self.truth is None:
            blinded = self.result.status == Status.BLINDED
            return self._view(self.after.range_m, {REFLECTOR: self.reflectors, _BLINDED: blinded})
        label = self.truth.label
        marks = {REFLECTOR: label == Label.RETROREFLECTOR, DARK_OBJECT: label == Label.WEAK_OBJECT}
        return self._view(self.truth.range_m, marks)

    @cached_property
    def before(self) -> StoryView:
        return self._view(self.result.measured_range_m, {REFLECTOR: self.reflectors, GHOST: self.phantom})

    @cached_property
    def after(self) -> StoryView:
        """Blinded pixels stand at the range of the light that blinded them, so that they never look empty."""
        status = self.result.status
        marks = {REFLECTOR: self.reflectors, RECOVERED: status == Status.RECOVERED}
        marks |= {STATUS_CATEGORIES[each]: status == each for each in (Status.INFERRED, Status.BLINDED)}
        blinded_m = np.nan_to_num(self.result.measured_range_m, nan=self.scale_m[0])
        return self._view(np.where(status == Status.BLINDED, blinded_m, self.result.range_m), marks)

    @cached_property
    def camera(self) -> Camera:
        """From a little above and beside the sensor, aimed at the ghosts if there are any."""
        if self.before.rays is None or not len(self.before.points_m):
            return Camera()
        camera = camera_showing(self.before.points_m, "front").turned(*_VIEWPOINT_DEG)
        if self.phantom.sum() < 0.02 * self.phantom.size:
            return camera
        ghosts_m = points_from_ranges(self.result.measured_range_m, self.before.rays)[self.phantom]
        target_m = np.nanmedian(ghosts_m, axis=0) * [0, 0, 1.2]
        return (
            Camera(distance_m=1.85 * float(np.linalg.norm(target_m)), azimuth_deg=0, elevation_deg=0)
            .turned(*_VIEWPOINT_DEG)
            .aimed_at(target_m)
        )

    @cached_property
    def telling_pixel(self) -> tuple[int, int]:
        """A ghost that outshines the surface behind it about threefold, so that both peaks are plain to see."""
        result = self.result
        rows, cols = np.nonzero(self.phantom & (result.status == Status.GHOST_REMOVED))
        if not rows.size:
            return telling_pixel(result)
        ghost, real = (
            result.echo_counts[rows, cols, slot[rows, cols]] for slot in (result.brightest_echo, result.best_echo)
        )
        crowded = result.echo_kept[rows, cols].sum(-1) + (result.echo_verdict[rows, cols] == Verdict.GHOST).sum(-1)
        off_centre = np.hypot(rows / result.sensor.rows - 0.5, cols / result.sensor.cols - 0.5)
        best = np.argmin(abs(np.log(np.maximum(ghost, 1) / np.maximum(3 * real, 1))) + 0.3 * crowded + off_centre)
        return int(rows[best]), int(cols[best])

    def prepared(self) -> "Story":
        """Itself, with its views worked out, so that the thread that draws them need not."""
        _ = self.scene, self.before, self.after, self.camera
        return self

    def headlines(self, region: Region | None = None) -> tuple[Headline, ...]:
        """Against the truth where there is one; otherwise what the correction did."""
        window = region.window if region else np.s_[:, :]
        status = self.result.status[window]
        blinded = _counted((status == Status.BLINDED).sum(), "pixel", "blinded", "flagged, and never shown as empty")
        removed = _counted(self.phantom[window].sum(), "ghost", "removed", "points that were mostly glare")
        if not self.phantom[window].any():
            echoes = (self.result.echo_verdict[window] == Verdict.GHOST).sum()
            removed = _counted(echoes, "ghost", "removed", "weaker echoes that were only glare")
        if self.truth is None:
            found = (self.phantom[window] & (status <= Status.RECOVERED)).sum()
            return removed, _counted(found, "point", "recovered", "surfaces found behind or inside glare"), blinded
        truth = Truth(self.truth.range_m[window], self.truth.label[window])
        before, after = (score(ranges[window], truth) for ranges in (self.result.measured_range_m, self.result.range_m))
        wrong = f"wrong by more than {WRONG_M * 100:.0f} cm"
        headlines = [Headline(f"{after.false_points:,}", "false points", wrong, f"{before.false_points:,}")]
        if after.rmse_m is not None and before.rmse_m is not None:
            headlines.append(Headline(_length(after.rmse_m), "range error", "root mean square", _length(before.rmse_m)))
        if after.weak_kept is not None:
            kept = f"{after.weak_kept * 100:.1f} %"
            headlines.append(Headline(kept, "of the dark object kept", "its pixels with the right range"))
        return (*[*headlines, removed][:3], blinded)

    @cached_property
    def scale_m(self) -> tuple[float, float]:
        return self.levels_m or LAYERS["range"].levels(self.result.measured_range_m)

    def _view(self, range_m: Floats, marks: Mapping[Category, Mask]) -> StoryView:
        present, stops_m = np.isfinite(range_m), np.linspace(*self.scale_m, len(_NEAR_TO_FAR))
        colours = np.zeros((*range_m.shape, 4), np.uint8)
        colours[..., 3] = 255 * present
        for channel, ramp in enumerate(_NEAR_TO_FAR.T):
            colours[present, channel] = np.interp(range_m[present], stops_m, ramp)
        legend = [shown for category, where in marks.items() for shown in paint(colours, where & present, category)]
        sensor = self.result.sensor
        has_cloud = sensor.lens is not None and range_m.size >= _FEWEST_PIXELS_FOR_A_CLOUD
        return StoryView(range_m, colours, (SURFACE, *legend), sensor.rays if has_cloud else None, marks.get(_BLINDED))


def _counted(count: SupportsInt, noun: str, fate: str, detail: str) -> Headline:
    return Headline(f"{int(count):,}", f"{noun}{'s' * (int(count) != 1)} {fate}", detail)


def _length(metres: float) -> str:
    return f"{metres:.2f} m" if metres >= 1 else f"{metres * 100:.{0 if metres >= 0.1 else 1}f} cm"
