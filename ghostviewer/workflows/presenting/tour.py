"""The steps of the presentation, worded from the open capture."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ghostviewer.core.analysis.counts import counts_of
from ghostviewer.core.explain.pixel import PixelExplanation, explain_pixel
from ghostviewer.core.model.capture import Frame, Label
from ghostviewer.core.model.result import Status, Verdict
from ghostviewer.display.layers import LAYERS, Category
from ghostviewer.display.picture import picture_of_values
from ghostviewer.display.points import RangeSheet
from ghostviewer.workflows.presenting.bookmarks import Bookmark
from ghostviewer.workflows.presenting.drive import DriveFrame, blindest_sight
from ghostviewer.workflows.presenting.histogram_svg import HISTOGRAM_LEGEND, histogram_svg
from ghostviewer.workflows.presenting.story import REFLECTOR, Headline, Story, StoryView

STEPS = ("scene", "reported", "pixel", "glare", "reveal", "numbers", "limits")
DRIVE_STEPS = {"scene": "drive", "limits": "drive limits"}
"""With a drive, the first and the last step are about it."""
_PARTLY_HIDDEN, _HIDDEN = 0.3, 0.8


@dataclass(frozen=True, eq=False)
class Slide:
    title: str
    text: str
    stage: Literal["drive", "cloud", "fade", "map", "histogram", "numbers", "limits"]
    view: StoryView
    """On the stage, and as the small map beside it."""
    earlier: StoryView | None = None
    """What fades away."""
    legend: tuple[Category, ...] = ()
    pixel: tuple[int, int] | None = None
    svg: str = ""
    headlines: tuple[Headline, ...] = ()
    subject: str = "This frame"
    """What the headlines are about."""


@dataclass(frozen=True, eq=False)
class Tour:
    story: Story
    frame: Frame
    name: str
    simulated: bool

    def slide(self, step: str, bookmark: Bookmark | None = None) -> Slide:
        """One of STEPS, about the bookmark's pixel and region."""
        bookmark, (rows, cols) = bookmark or Bookmark(), self.story.phantom.shape
        pixel = bookmark.pixel if bookmark.pixel and bookmark.pixel[0] < rows and bookmark.pixel[1] < cols else None
        if step == "pixel":
            slide = self._pixel(pixel or self.story.telling_pixel)
        elif step == "numbers":
            slide = self._numbers(bookmark)
        elif step == "limits":
            slide = self._limits(bookmark)
        else:
            make = {"scene": self._scene, "reported": self._reported, "glare": self._glare, "reveal": self._reveal}
            slide = make[step]()
        views = [view for view in (slide.earlier, slide.view) if view]
        return replace(
            slide,
            view=slide.view.spotlit(bookmark.region),
            earlier=slide.earlier and slide.earlier.spotlit(bookmark.region),
            legend=slide.legend or tuple(dict.fromkeys(category for view in views for category in view.legend)),
            pixel=slide.pixel or pixel,
        )

    def drive_slide(self, step: str, frames: list[DriveFrame]) -> Slide:
        """One of DRIVE_STEPS, from the frames that are ready."""
        if step == "drive":
            text = (
                "A laser scanner drives past a sign with a child beside it, and closes up on a lorry with reflective "
                "tape. All three get the same photons. Both corrections run at their defaults, exactly calibrated."
            )
            return Slide("Would the car brake for nothing?", text, "drive", frames[0].sights[0].view)
        sight, slide = blindest_sight(frames), self._limits(Bookmark())
        return replace(
            slide, view=sight.view, legend=sight.legend, headlines=sight.blind_headlines, subject="The drive at worst"
        )

    @property
    def _hidden_share(self) -> float:
        """How much of the truth's dark object the glare covers."""
        hidden = self.story.phantom[self.story.truth.label == Label.WEAK_OBJECT] if self.story.truth else np.zeros(0)
        return float(hidden.mean()) if hidden.size else 0.0

    def _scene(self) -> Slide:
        text = "A laser scanner measures distance by timing light."
        if self.story.scene.rays is not None:
            text += " It cannot see into the shadows behind things."
        if REFLECTOR in self.story.scene.legend:
            text += " Reflectors, such as signs, send back far more light than the rest."
        if self._hidden_share > _PARTLY_HIDDEN:
            text += " Keep your eye on the dark object, shown in green."
        if self.story.truth is None:
            text += " This is the scene as best we can measure it."
        return Slide("The scene", text, "cloud", self.story.scene)

    def _reported(self) -> Slide:
        counts = counts_of(self.story.result)
        if not counts.ghost_points:
            text = "No ghosts were found in this frame."
            if count := counts.ghost_echoes:
                text = f"No pixel's brightest echo is a ghost, but glare adds {count:,} weaker ghost echoes."
            elif self.story.result.echo_glare is None:
                text = (
                    "Ghosts were not looked for: that needs the lens's calibration (a GSF), and a method that uses it."
                )
            return Slide("What the sensor reports", text, "cloud", self.story.before)
        text = (
            "A reflector's light scatters inside the lens, as the sun does on a windscreen. "
            f"The sensor takes that glare for a surface, and reports {counts.ghost_points:,} ghost points."
        )
        if self._hidden_share > _PARTLY_HIDDEN:
            text += f" The glare hides {'the' if self._hidden_share > _HIDDEN else 'part of the'} dark object."
        return Slide("The sensor sees a wall that is not there", text, "cloud", self.story.before)

    def _pixel(self, pixel: tuple[int, int]) -> Slide:
        explanation = explain_pixel(self.story.result, *pixel)
        text = f"Each pixel counts the light that comes back from every distance. {_reading(explanation)}"
        svg = histogram_svg(self.story.result, self.frame, explanation)
        return Slide(
            "Inside one pixel", text, "histogram", self.story.before, legend=HISTOGRAM_LEGEND, pixel=pixel, svg=svg
        )

    def _glare(self) -> Slide:
        glare = self.story.result.echo_glare
        if glare is None or not (glare > 0).any():
            text = "No glare was predicted: that needs the lens's calibration (a GSF), and a method that uses it."
            return Slide("Predicting the glare", text, "map", self.story.before)
        strongest = glare.max(-1)
        # Every surface glares a little, so the scale starts at what a typical pixel gets.
        usual, most = np.percentile(strongest[strongest > 0], (40, 99.5))
        picture = picture_of_values(strongest, LAYERS["glare"], (float(usual), float(max(most, 2 * usual))))
        colours = picture.colours.copy()
        colours[self.story.reflectors] = 255
        faint, strong = picture.scale.colours(picture.scale.value_at(np.array([0.25, 0.85])))
        legend = (
            *(
                Category(0, title, "#" + bytes(rgba[:3]).hex())
                for title, rgba in (("Faint glare", faint), ("Strong glare", strong))
            ),
            *([REFLECTOR] if self.story.reflectors.any() else []),
        )
        text = (
            "A lens always scatters light in the same way, so it can be measured once. "
            "From the bright objects in view, we then work out how much glare each pixel must get."
        )
        view = StoryView((RangeSheet(picture.values, colours),), picture.scale.with_extras(legend), None)
        return Slide("Glare can be predicted", text, "map", view)

    def _reveal(self) -> Slide:
        text = "Whatever the prediction explains is taken out. The light that is left came from real surfaces"
        found = (self.story.result.status == Status.RECOVERED).any()
        text += ", even those that stood inside the glare." if found else "."
        return Slide("Remove the glare", text, "fade", self.story.after, self.story.before)

    def _limits(self, bookmark: Bookmark) -> Slide:
        text = (
            "On a real sensor every method errs, and a lost surface is worse than a ghost. "
            "Strong glare can still hide something dark. Where it might, the result says so, and the space is not free."
        )
        headlines = self.story.blind_headlines(bookmark.region)
        return Slide("Measured, and still blind", text, "limits", self.story.doubts, headlines=headlines)

    def _numbers(self, bookmark: Bookmark) -> Slide:
        where = "the marked region" if bookmark.region else "this frame"
        if self.story.truth is None:
            text = f"What the correction did in {where}. This capture has no truth to check it against."
        else:
            truth = "simulated" if self.simulated else "known"
            text = f"Before and after, in {where}, checked against the {truth} scene."
        return Slide("The numbers", text, "numbers", self.story.after, headlines=self.story.headlines(bookmark.region))


def _reading(pixel: PixelExplanation) -> str:
    tallest = max(pixel.echoes, key=lambda echo: echo.counts, default=None)
    real = next((echo for echo in pixel.echoes if echo.reported), None)
    if tallest and real and tallest.verdict == Verdict.GHOST:
        where = f"{real.range_m:.2f}\N{NO-BREAK SPACE}m"
        return f"The sensor trusts the tallest peak, but that is glare. The real surface is the smaller, at {where}."
    return pixel.summary
