"""Every map that a result gives, declared once for the views, the statistics and the exports."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.capture import Label, Truth
from ghostviewer.core.model.result import Result, Status, Verdict, take_echo
from ghostviewer.display.colours import lookup_table, rgb

EchoChoice = Literal["best", "brightest", "all"] | int
"""Which echo of each pixel; a number is a slot, from 0 for the nearest."""

_LOG_DECADES = 5


class Category(NamedTuple):
    code: int
    title: str
    colour: str


STATUS_CATEGORIES = (
    Category(Status.CLEAR, "Clear", "#9aa5b1"),
    Category(Status.GHOST_REMOVED, "Ghost removed", "#0072b2"),
    Category(Status.RECOVERED, "Recovered under glare", "#009e73"),
    Category(Status.INFERRED, "Inferred", "#f0e442"),
    Category(Status.BLINDED, "Blinded", "#ff3dc8"),
    Category(Status.NO_RETURN, "No return", "#1c1f24"),
    Category(Status.BAD_PIXEL, "Bad pixel", "#8c510a"),
    Category(Status.DOUBTFUL, "Doubtful", "#e69f00"),
)
VERDICT_CATEGORIES = (
    Category(Verdict.NONE, "No echo", "#1c1f24"),
    Category(Verdict.REAL, "Real", "#56b4e9"),
    Category(Verdict.RECOVERED, "Recovered", "#009e73"),
    Category(Verdict.INFERRED, "Inferred", "#f0e442"),
    Category(Verdict.GHOST, "Ghost", "#f04e23"),
    Category(Verdict.AFTERPULSE, "Afterpulse", "#9a6fd0"),
    Category(Verdict.NOISE, "Noise", "#7b8490"),
    Category(Verdict.GATED, "Outside the gate", "#8c510a"),
    Category(Verdict.DOUBTFUL, "Doubtful", "#e69f00"),
    Category(Verdict.HAZE, "Haze", "#c7d3dd"),
    Category(Verdict.COVER_GLASS, "Cover glass", "#2f7f86"),
    Category(Verdict.CROSSTALK, "Crosstalk", "#b08ea2"),
)


@dataclass(frozen=True)
class Layer:
    name: str
    title: str
    unit: str
    help: str
    source: Callable[[Result], Array | None]
    """(rows, cols, echoes) or (rows, cols) values; None where the result lacks them."""
    echo: Literal["best", "brightest"] | None
    """The echo shown unless another is chosen; None for a layer of whole pixels."""
    colour_map: str = "viridis"
    scale: Literal["linear", "log", "diverging"] = "linear"
    categories: tuple[Category, ...] = ()
    """In order of their codes, from 0."""
    fixed_levels: tuple[float, float] | None = None
    needs_truth: bool = False

    def values(self, result: Result, echo: EchoChoice | None = None, truth: Truth | None = None) -> Floats | None:
        """(rows, cols) float32, or (rows, cols, echoes) for "all". NaN where a pixel has no such echo.

        None where the method, or the lack of a GSF or of truth, leaves the layer unknown.
        """
        source = self.source(result)
        if source is None or (self.needs_truth and truth is None):
            return None
        values = np.asarray(source, np.float32)
        if self.needs_truth and truth is not None:
            values = values - np.where(truth.label == Label.NOT_SCORED, np.nan, truth.range_m).astype("f4")[..., None]
        choice = self.echo if echo is None else echo
        if self.echo is None or choice is None:
            return np.broadcast_to(values[..., None], result.echo_verdict.shape) if choice == "all" else values
        if isinstance(choice, str) and choice != "all":
            return take_echo(values, result.best_echo if choice == "best" else result.brightest_echo)
        slots = slice(None) if choice == "all" else min(choice, values.shape[-1] - 1)
        present = (result.echo_verdict[..., slots] != Verdict.NONE) & (choice == "all" or choice == slots)
        return np.where(present, values[..., slots], np.float32(np.nan))

    def levels(self, values: Floats) -> tuple[float, float]:
        """The values at the two ends of the colour scale, in the layer's unit, ignoring a few outliers."""
        if self.categories or self.fixed_levels:
            return self.fixed_levels or (0, len(self.categories) - 1)
        shown = values[np.isfinite(values) & ((values > 0) | (self.scale != "log"))]
        if not shown.size:
            return {"linear": (0.0, 1.0), "log": (0.1, 1.0), "diverging": (-1.0, 1.0)}[self.scale]
        low, high = map(float, np.percentile(shown, [0.2, 99.8]))
        if self.scale == "diverging":
            reach = max(-low, high) or 1.0
            return -reach, reach
        if self.scale == "log":
            return min(max(low, high / 10**_LOG_DECADES), high / 2), high
        return low, high if high > low else low + 1

    def colours(self, values: Floats, levels: tuple[float, float] | None = None, colour_map: str = "") -> Array:
        """(..., 4) uint8 RGBA of each value; NaN is transparent."""
        if self.categories:
            table, index = np.array([rgb(category.colour) for category in self.categories], np.uint8), values
        else:
            low, high = levels or self.levels(values)
            shown = np.clip(values, low, high)
            if self.scale == "log" and low > 0:
                shown, low, high = np.log(shown), float(np.log(low)), float(np.log(high))
            table, index = lookup_table(colour_map or self.colour_map), (shown - low) * (255 / (high - low or 1)) + 0.5
        opaque = np.c_[table, np.full(len(table), 255, np.uint8)]
        with_blank = np.vstack([opaque, np.zeros(4, np.uint8)])
        return np.asarray(with_blank.take(np.where(np.isnan(values), len(table), index).astype(np.intp), axis=0))


def _range_walk_m(result: Result) -> Floats | None:
    return None if result.echo_flux is None else result.echo_measured_range_m - result.echo_range_m


def _glare_share(result: Result) -> Floats | None:
    if result.echo_flux is None or result.echo_glare is None:
        return None
    return np.asarray(np.clip(result.echo_glare / np.maximum(result.echo_flux, 1e-12), 0, 1))


def _residual(result: Result) -> Floats | None:
    return None if result.echo_flux is None or result.echo_glare is None else result.echo_flux - result.echo_glare


def _dimmest_seen_percent(result: Result) -> Floats | None:
    """The worst of the ghosts and doubtful echoes in front of the pixel's range."""
    if result.echo_dimmest_seen is None:
        return None
    best = result.best_echo[..., None]
    in_front = (best < 0) | (np.arange(result.echo_verdict.shape[-1]) < best)
    return np.asarray(100 * np.fmax.reduce(np.where(in_front, result.echo_dimmest_seen, np.nan), axis=-1))


_FLUX = "photons/trial"
_ALL = (
    Layer(
        "measured_range",
        "Measured range",
        "m",
        "The range as the sensor sees it, before any correction.",
        attrgetter("echo_measured_range_m"),
        "brightest",
        "depth",
    ),
    Layer("range", "Corrected range", "m", "The range along the ray.", attrgetter("echo_range_m"), "best", "depth"),
    Layer(
        "clear",
        "Known clear to",
        "m",
        "Up to here, a dark object (10 % reflectivity, over half the pixel) would have been seen.",
        attrgetter("clear_m"),
        None,
        "depth",
    ),
    Layer(
        "dimmest_seen",
        "Dimmest seen in glare",
        "%",
        "The least reflectivity that a surface would need to show through the ghosts in front of the pixel's range.",
        _dimmest_seen_percent,
        None,
        "magma",
        "log",
        fixed_levels=(1, 100),
    ),
    Layer(
        "intensity",
        "Intensity",
        "counts",
        "Detections in the echo, less the background.",
        attrgetter("echo_counts"),
        "brightest",
        "grey",
        "log",
    ),
    Layer(
        "flux",
        "Flux",
        _FLUX,
        "All of the echo's light, with pile-up undone.",
        attrgetter("echo_flux"),
        "brightest",
        "magma",
        "log",
    ),
    Layer(
        "range_walk",
        "Range walk",
        "m",
        "Measured less corrected range; pile-up makes it negative.",
        _range_walk_m,
        "best",
        "coolwarm",
        "diverging",
    ),
    Layer(
        "glare",
        "Predicted glare",
        _FLUX,
        "The light that other pixels scatter into the echo.",
        attrgetter("echo_glare"),
        "brightest",
        "inferno",
        "log",
    ),
    Layer(
        "glare_share",
        "Glare share",
        "",
        "The part of the echo that glare explains, from 0 to 1.",
        _glare_share,
        "brightest",
        "inferno",
        fixed_levels=(0, 1),
    ),
    Layer(
        "confidence",
        "Confidence",
        "sigma",
        "How far the echo stands above all else that could explain it.",
        attrgetter("echo_confidence"),
        "best",
        scale="log",
    ),
    Layer(
        "range_sigma",
        "Range uncertainty",
        "m",
        "The standard error of the corrected range.",
        attrgetter("echo_range_sigma_m"),
        "best",
        "cividis",
        "log",
    ),
    Layer(
        "status", "Status", "", "What became of the pixel.", attrgetter("status"), None, categories=STATUS_CATEGORIES
    ),
    Layer(
        "verdict",
        "Verdict",
        "",
        "What the echo was judged to be.",
        attrgetter("echo_verdict"),
        "brightest",
        categories=VERDICT_CATEGORIES,
    ),
    Layer(
        "background",
        "Background",
        "counts/bin",
        "Ambient light and dark counts.",
        attrgetter("background"),
        None,
        "grey",
    ),
    Layer("residual", "Residual", _FLUX, "Flux less predicted glare.", _residual, "brightest", "coolwarm", "diverging"),
    Layer(
        "error",
        "Error against truth",
        "m",
        "Corrected less true range.",
        attrgetter("echo_range_m"),
        "best",
        "coolwarm",
        "diverging",
        needs_truth=True,
    ),
)
LAYERS = {layer.name: layer for layer in _ALL}
