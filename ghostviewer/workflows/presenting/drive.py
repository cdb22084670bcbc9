"""The drive that opens the demo: each frame through three methods, and what each makes of the lane and the child.

It is the simulator's standard drive, with every method at its defaults. Truth is used only to judge what they report.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf
from statistics import median_low
from typing import Literal

import numpy as np
from scipy import ndimage

from ghostviewer.core.analysis.objects.corridor import Corridor, CorridorCheck, check_corridor
from ghostviewer.core.analysis.objects.ground import CAMERA_UP, Ground
from ghostviewer.core.analysis.objects.grouping import pixel_pitch_rad
from ghostviewer.core.model.arrays import Floats, Mask
from ghostviewer.core.model.capture import Capture, Label, Truth
from ghostviewer.core.model.result import Result, Status, Verdict
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.display.camera import Camera
from ghostviewer.display.cloud import GHOST, UNCLEAR, CloudStyle
from ghostviewer.display.layers import Category
from ghostviewer.display.overlays import with_corridor, with_gate
from ghostviewer.display.points import Cloud, cloud_of_sheets
from ghostviewer.workflows.presenting.story import DARK_OBJECT, REFLECTOR, Headline, Story, StoryView

METHODS = {"raw": "Uncorrected", "published": "Published method", "joint": "ghostviewer (joint)"}
CAMERA = Camera((0.7, 0.0, 7.5), 11.5, -9.0, 12.0)
"""It rides behind and above the sensor."""
PHANTOM, CHILD = GHOST._replace(title="Phantom"), DARK_OBJECT._replace(title="Child")
Outcome = Literal["right", "phantom", "missed"]
ChildFate = Literal["seen", "partly seen", "buried", "flagged", "lost"]

_LEVELS_M = (0.0, 26.0)
_ELSEWHERE_M = 1.0  # Pile-up pulls a reflector nearer by less than this; an obstacle that is further off is another.
_LANE_EDGE_M = 0.1
_FEWEST_CHILD_PIXELS = 6
_AROUND_CHILD_PX = 2
_MOST, _SOME = 0.75, 0.25


@dataclass(frozen=True, eq=False)
class Sight:
    """What one method makes of one frame."""

    view: StoryView
    lane: CorridorCheck
    outcome: Outcome
    child: ChildFate | None
    """None while the child is out of view."""
    child_share: float
    """Of its pixels, those that are reported at about its range."""
    blinded_pixels: int
    blind_headlines: tuple[Headline, ...]

    @property
    def legend(self) -> tuple[Category, ...]:
        """With no figure in it, since that changes from frame to frame."""
        return tuple(UNCLEAR if mark.colour == UNCLEAR.colour else mark for mark in self.view.legend)

    def cloud(self) -> Cloud:
        """Made when it is drawn: kept for every frame, clouds would take several times the memory."""
        assert self.view.rays is not None
        cloud = with_corridor(cloud_of_sheets(self.view.sheets, self.view.rays, self.view.scale), self.lane)
        colour = PHANTOM.colour if self.outcome == "phantom" else REFLECTOR.colour
        return with_gate(cloud, self.lane, self.lane.after_m, colour) if self.lane.after_m < inf else cloud

    @property
    def lane_words(self) -> str:
        if self.outcome == "phantom":
            return f"Brakes for a phantom at {self.lane.after_m:.1f} m"
        if self.outcome == "missed":
            return "Misses a real obstacle"
        return f"Obstacle at {self.lane.after_m:.1f} m" if self.lane.after_m < inf else "Nothing in the lane"

    @property
    def child_words(self) -> str:
        share = f"{self.child_share * 100:.0f} %"
        return {
            None: "The child is out of view",
            "seen": f"Child seen, {share}",
            "partly seen": f"Child partly seen, {share}",
            "buried": "Child buried in a phantom wall",
            "flagged": "Child unseen, but flagged",
            "lost": f"Child lost unflagged, {share} left",
        }[self.child]


@dataclass(frozen=True, eq=False)
class DriveFrame:
    time_s: float
    sights: tuple[Sight, ...]
    """In the order of METHODS."""
    child_window: tuple[slice, slice] | None
    """The pixels of a close-up."""


def drive_frames(capture: Capture) -> Iterator[DriveFrame]:
    """The capture must have truth, times, poses over level ground, and a GSF."""
    assert capture.poses is not None
    assert capture.frame_times_s is not None
    first = Corrector(capture.sensor, capture.gsf)
    correctors = [first.with_settings(first.settings.changed(method=method)) for method in METHODS]
    for index, time_s in enumerate(capture.frame_times_s.tolist()):
        frame, truth = capture.frame(index), capture.truth(index)
        assert truth
        results = [corrector.correct_frame(capture, index, frame=frame) for corrector in correctors]
        # A vehicle knows how high its sensor is mounted.
        ground = Ground(CAMERA_UP, -float(capture.poses[index, 1, 3]), pixel_pitch_rad(capture.sensor) / 2)
        assert truth.nearest_m is not None
        # A thing at the very edge of the lane, or too thin to fill a pixel, is neither a phantom nor a miss.
        earliest_m = _lane_of(results[0], truth.nearest_m.mean(-1), ground, _LANE_EDGE_M).after_m
        true_m = earliest_m, _lane_of(results[0], truth.range_m, ground, -_LANE_EDGE_M).after_m
        sights = tuple(sight_of(result, truth, ground, true_m) for result in results)
        yield DriveFrame(time_s, sights, _close_up(truth.label == Label.WEAK_OBJECT))


def sight_of(result: Result, truth: Truth, ground: Ground, true_m: tuple[float, float]) -> Sight:
    """`true_m` is how far ahead the nearest obstacle in the lane really is, at the least and at the most."""
    assert truth.span_m is not None
    lane, phantom = _lane_of(result, result.range_m, ground), result.range_m < truth.span_m[..., 0] - _ELSEWHERE_M
    too_near, too_far = lane.after_m < true_m[0] - _ELSEWHERE_M, lane.after_m > true_m[1] + _ELSEWHERE_M
    outcome: Outcome = "phantom" if too_near else "missed" if too_far else "right"
    child = truth.label == Label.WEAK_OBJECT
    right = child & (abs(result.range_m - truth.range_m) <= _ELSEWHERE_M)
    fate = _child_fate(result, truth, right, phantom)
    marks = {REFLECTOR: (truth.label == Label.RETROREFLECTOR) & ~phantom}
    if fate:
        # The truth leaves out the child's edges and thin limbs.
        at_its_range = abs(result.range_m - _range_of(child, truth)) < _ELSEWHERE_M
        edges = ndimage.binary_dilation(child, iterations=_AROUND_CHILD_PX) & (truth.label == Label.NOT_SCORED)
        marks[CHILD] = right | (edges & at_its_range)
        if fate == "buried":  # Where the wall lies to both sides, nothing tells the child from it.
            across = np.ones((1, child.any(0).sum() + 4 * _AROUND_CHILD_PX))
            phantom |= ndimage.binary_closing(phantom, across) & at_its_range
    style = CloudStyle(ghosts="hidden")
    story = Story(result, levels_m=_LEVELS_M)
    view, share = story.view_of(result, style, marks | {PHANTOM: phantom}), right.sum() / max(child.sum(), 1)
    blinded = int((result.status == Status.BLINDED).sum())
    return Sight(view, lane, outcome, fate, share, blinded, story.blind_headlines())


def telling_frame(frames: list[DriveFrame]) -> int:
    """The middle one of those in which the child is in view and the uncorrected sensor brakes for a phantom.

    How the corrections do plays no part.
    """
    with_child = [index for index, frame in enumerate(frames) if frame.child_window] or [0]
    braking = [index for index in with_child if frames[index].sights[0].outcome == "phantom"]
    return median_low(braking or with_child)


def blindest_sight(frames: list[DriveFrame]) -> Sight:
    """That of `joint`, in the frame where it can tell least."""
    return max((frame.sights[-1] for frame in frames), key=lambda sight: sight.blinded_pixels)


def _lane_of(result: Result, range_m: Floats, ground: Ground, margin_m: float = 0.0) -> CorridorCheck:
    """The corridor as a driver would judge it from one range a pixel, so that every method is held to one rule."""
    ranges_m = range_m[..., None].astype(np.float32)
    one_echo = replace(
        result,
        best_echo=np.where(np.isfinite(range_m), 0, -1),
        echo_verdict=np.where(np.isfinite(ranges_m), Verdict.REAL, Verdict.NONE),
        echo_counts=np.ones_like(ranges_m),
        echo_range_m=ranges_m,
        echo_measured_range_m=ranges_m,
    )
    return check_corridor(one_echo, Corridor(Corridor().width_m + 2 * margin_m), ground=ground)


def _child_fate(result: Result, truth: Truth, right: Mask, phantom: Mask) -> ChildFate | None:
    child = truth.label == Label.WEAK_OBJECT
    if child.sum() < _FEWEST_CHILD_PIXELS:
        return None
    child_m, outline = _range_of(child, truth), ndimage.binary_dilation(child, np.ones((3, 3)))
    around = ndimage.binary_dilation(outline, iterations=_AROUND_CHILD_PX) & ~outline
    # A phantom at the child's range gives its pixels the right range, and still leaves nothing to tell it by.
    if (phantom & (abs(result.range_m - child_m) < _ELSEWHERE_M))[around].mean() > _SOME:
        return "buried"
    if (share := right[child].mean()) > _SOME:
        return "seen" if share > _MOST else "partly seen"
    flagged = (result.status == Status.BLINDED) | (result.clear_m <= child_m + _ELSEWHERE_M)
    return "flagged" if flagged[child].mean() > _MOST else "lost"


def _range_of(mask: Mask, truth: Truth) -> float:
    return float(np.median(truth.range_m[mask]))


def _close_up(child: Mask) -> tuple[slice, slice] | None:
    """Half as wide again as it is high, with room around the child."""
    if child.sum() < _FEWEST_CHILD_PIXELS:
        return None
    places = np.argwhere(child)
    middle, height = (places.min(0) + places.max(0) + 1) // 2, 1.3 * (np.ptp(places[:, 0]) + 1)
    size = np.minimum(np.rint([height, 1.5 * height]), child.shape).astype(int)
    top, left = np.clip(middle - size // 2, 0, child.shape - size).tolist()
    return slice(top, top + int(size[0])), slice(left, left + int(size[1]))
