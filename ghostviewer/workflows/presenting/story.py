"""One corrected frame told for a newcomer: three views in a few plain colours, and the headline figures."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, SupportsInt

import numpy as np

from ghostviewer.core.analysis.counts import counts_of
from ghostviewer.core.analysis.hiding import dimmest_seen, reflectivity_text
from ghostviewer.core.analysis.metrics import WRONG_M, score
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.explain.pixel import counted, telling_pixel
from ghostviewer.core.explain.sources import find_sources
from ghostviewer.core.model.arrays import Array, Floats, Mask
from ghostviewer.core.model.capture import Label, Truth
from ghostviewer.core.model.lens import points_from_ranges
from ghostviewer.core.model.result import Result, Status, Verdict, take_echo
from ghostviewer.display.camera import Camera, camera_showing
from ghostviewer.display.cloud import CloudStyle, sheets_of
from ghostviewer.display.colours import rgb
from ghostviewer.display.drawing import compile_drawing, draw_cloud, on_backdrop
from ghostviewer.display.layers import LAYERS, STATUS_CATEGORIES, Category
from ghostviewer.display.picture import Scale, paint, range_levels
from ghostviewer.display.points import OPAQUE, Cloud, RangeSheet, cloud_of_sheets

if TYPE_CHECKING:
    from PIL.Image import Image

BACKDROP = "#0b1018"
SURFACE = Category(0, "Surface", "#4f8fc0")
REFLECTOR = Category(0, "Reflector", "#ffffff")
DARK_OBJECT = Category(0, "Dark object", "#3cf0a0")
RECOVERED = STATUS_CATEGORIES[Status.RECOVERED]._replace(colour=DARK_OBJECT.colour)

_FEWEST_PIXELS_FOR_A_CLOUD = 256
_WIDEST_SCENE = 1.4  # Width over height; in a narrower picture the camera backs off.
_VIEWPOINT_DEG = (8.0, 11.0)
_FLAT_VEIL = 0.45  # In a map nothing lies behind a veil, so it is drawn at least this strongly.


@dataclass(frozen=True, eq=False)
class StoryView:
    """The same sheets as a map and as a cloud."""

    sheets: tuple[RangeSheet, ...]
    scale: Scale
    rays: Floats | None
    """None where a cloud cannot be drawn, or would be too sparse to read."""

    @property
    def range_m(self) -> Floats:
        return self.sheets[0].range_m

    @property
    def legend(self) -> tuple[Category, ...]:
        return self.scale.extras

    @cached_property
    def colours(self) -> Array:
        """(rows, cols, 4) uint8 map; transparent where there is no point."""
        colours = self.sheets[0].colours.copy()
        for sheet in self.sheets[1:]:
            at = np.isfinite(sheet.range_m)
            share = np.maximum(sheet.colours[at, 3:] / OPAQUE, _FLAT_VEIL)
            colours[at] = share * sheet.colours[at] + (1 - share) * colours[at] * (colours[at, 3:] > 0)
            colours[at, 3] = OPAQUE
        return colours

    @cached_property
    def cloud(self) -> Cloud:
        assert self.rays is not None
        return cloud_of_sheets(self.sheets, self.rays, self.scale)

    def drawing(self, camera: Camera, width: int, height: int) -> Array:
        """As `draw_cloud`, with the whole scene in view whatever the picture's shape."""
        return draw_cloud(self.cloud, fitted_camera(camera, width, height), width, height)

    def picture(self, camera: Camera, width: int, height: int) -> "Image":
        """For a still: on the backdrop, and with smooth edges."""
        from PIL import Image

        return Image.fromarray(on_backdrop(self.drawing(camera, 2 * width, 2 * height), BACKDROP)).reduce(2)

    def spotlit(self, region: Region | None) -> "StoryView":
        """The same view, dimmed outside the region."""
        if region is None:
            return self
        outside = ~region.mask(*self.range_m.shape)
        sheets = tuple(replace(sheet, colours=sheet.colours.copy()) for sheet in self.sheets)
        for sheet in sheets:
            sheet.colours[outside, :3] = 0.3 * sheet.colours[outside, :3] + 0.7 * np.array(rgb(BACKDROP))
        return replace(self, sheets=sheets)


def fitted_camera(camera: Camera, width: float, height: float) -> Camera:
    return camera.zoomed(min(max(width / height, 1) / _WIDEST_SCENE, 1))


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
    """The nearest and the farthest range of the colour scale; by default the frame's own."""

    @cached_property
    def phantom(self) -> Mask:
        """Pixels whose brightest echo is a ghost, or mostly glare. It is for drawing; `counts_of` does the counting."""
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
            return self.view_of(self.result, CloudStyle(ghosts="hidden"), {REFLECTOR: self.reflectors})
        label, range_m = self.truth.label, self.truth.range_m
        marks = {REFLECTOR: label == Label.RETROREFLECTOR, DARK_OBJECT: label == Label.WEAK_OBJECT}
        return self._marked([RangeSheet(range_m, self._scale.colours(range_m))], self._scale, marks)

    @cached_property
    def before(self) -> StoryView:
        return self.view_of(self.result, CloudStyle("before"), {REFLECTOR: self.reflectors & ~self.phantom})

    @cached_property
    def after(self) -> StoryView:
        marks = {REFLECTOR: self.reflectors, RECOVERED: self.result.status == Status.RECOVERED}
        return self.view_of(self.result, CloudStyle(ghosts="hidden"), marks)

    @cached_property
    def doubts(self) -> StoryView:
        """The corrected scene, with nothing marked but what is uncertain."""
        return self.view_of(self.result, CloudStyle(ghosts="hidden"), {})

    def view_of(self, result: Result, style: CloudStyle, marks: Mapping[Category, Mask]) -> StoryView:
        """The window's own cloud of a result, on this story's scale, with some of its points marked."""
        return self._marked(*sheets_of(result, style, levels=self._scale.levels), marks)

    @cached_property
    def camera(self) -> Camera:
        """From a little above and beside the sensor, aimed at the ghosts if there are any."""
        if self.before.rays is None or not len(self.before.cloud.points_m):
            return Camera()
        camera = camera_showing(self.before.cloud.points_m, "front").turned(*_VIEWPOINT_DEG)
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
        compile_drawing()
        for view in (self.scene, self.before, self.after, self.doubts):
            _ = view.colours, view.rays is None or view.cloud.lit_colours
        _ = self.camera
        return self

    def headlines(self, region: Region | None = None) -> tuple[Headline, ...]:
        """Against the truth where there is one; otherwise what the correction did."""
        result, within = self.result, self._within(region)
        counts = counts_of(result, within)
        blinded = _counted(counts.blinded, "pixel", "blinded", f"and {counts.doubtful:,} doubtful; none shown as empty")
        removed = _counted(counts.ghost_points, "ghost point", "removed", "pixels whose brightest echo was glare")
        if not counts.ghost_points:
            removed = _counted(counts.ghost_echoes, "ghost echo", "removed", "weaker echoes that were only glare")
        if self.truth is None:
            return removed, _counted(counts.recovered, "point", "recovered", "surfaces found inside glare"), blinded
        truth = Truth(self.truth.range_m, np.where(within, self.truth.label, Label.NOT_SCORED))
        before, after = (score(ranges, truth) for ranges in (result.measured_range_m, result.range_m))
        wrong = f"over {WRONG_M * 100:.0f} cm off, from glare or any other cause"
        headlines = [Headline(f"{after.false_points:,}", "false points", wrong, f"{before.false_points:,}")]
        if after.rmse_m is not None and before.rmse_m is not None:
            headlines.append(Headline(_length(after.rmse_m), "range error", "root mean square", _length(before.rmse_m)))
        if after.weak_kept is not None and before.weak_kept is not None:
            in_glare = self.phantom[truth.label == Label.WEAK_OBJECT].mean() > 0.5 and before.weak_kept > 0.5
            detail = "the phantom wall at its range scores too" if in_glare else "its pixels with the right range"
            kept, raw = (f"{share * 100:.1f} %".replace(".0", "") for share in (after.weak_kept, before.weak_kept))
            headlines.append(Headline(kept, "of the dark object kept", detail, raw))
        return (*[*headlines, removed][:3], blinded)

    def blind_headlines(self, region: Region | None = None) -> tuple[Headline, ...]:
        """What the correction could not tell."""
        result, within = self.result, self._within(region)
        counts, worst = counts_of(result, within), float(np.fmax.reduce(dimmest_seen(result)[within], initial=np.nan))
        hidden = "a dark object could stand in front of them"
        if worst <= 1:
            hidden = f"at worst, glare hides what reflects under {reflectivity_text(worst)}"
        return (
            _counted(counts.blinded, "pixel", "blinded", "no surface could have been seen there"),
            _counted(counts.doubtful, "point", "doubtful", "an echo in front may be glare or a surface"),
            _counted(counts.not_known_clear, "point", "not known clear", hidden),
        )

    def _within(self, region: Region | None) -> Mask:
        return region.mask(*self.phantom.shape) if region else np.ones(self.phantom.shape, bool)

    @cached_property
    def scale_m(self) -> tuple[float, float]:
        return self.levels_m or range_levels(self.result)

    @cached_property
    def _scale(self) -> Scale:
        """The far half of the scale for range: its near end is so light that white and green would not stand out."""
        near_m, far_m = self.scale_m
        return Scale(LAYERS["range"], (near_m - 0.8 * (far_m - near_m), far_m))

    def _marked(self, sheets: list[RangeSheet], scale: Scale, marks: Mapping[Category, Mask]) -> StoryView:
        first, sensor = sheets[0], self.result.sensor
        present = np.isfinite(first.range_m)
        legend = [shown for mark, where in marks.items() for shown in paint(first.colours, where & present, mark)]
        has_cloud = sensor.lens is not None and present.size >= _FEWEST_PIXELS_FOR_A_CLOUD
        scale = scale.with_extras((SURFACE, *legend, *scale.extras))
        return StoryView(tuple(sheets), scale, sensor.rays if has_cloud else None)


def _counted(count: SupportsInt, noun: str, fate: str, detail: str) -> Headline:
    number, nouns = counted(int(count), noun).split(" ", 1)
    return Headline(number, f"{nouns} {fate}", detail)


def _length(metres: float) -> str:
    return f"{metres:.2f} m" if metres >= 1 else f"{metres * 100:.{0 if metres >= 0.1 else 1}f} cm"
