"""A report of one corrected frame, as a single HTML file that needs nothing else."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from datetime import UTC, datetime

import numpy as np

from ghostviewer import __version__
from ghostviewer.core.analysis.change import Change
from ghostviewer.core.analysis.metrics import score
from ghostviewer.core.analysis.objects import Corridor
from ghostviewer.core.analysis.obstacles import score_obstacles
from ghostviewer.core.analysis.regions import Region, ignored_pixels
from ghostviewer.core.analysis.score_figures import (
    OBSTACLE_FIGURES,
    RANGE_FIGURES,
    RANGE_MAP_CAVEAT,
    Scored,
    ScoreFigure,
)
from ghostviewer.core.explain.fit import explain_fit
from ghostviewer.core.explain.pixel import explain_pixel
from ghostviewer.core.model.capture import Capture, EchoList, Frame
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.progress import Progress, unreported
from ghostviewer.core.model.result import Verdict
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.settings import SETTING_INFO
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.display.picture import MapChoice, picture_of
from ghostviewer.io.atomic import atomic_write, require_extension
from ghostviewer.io.description import require_timing
from ghostviewer.io.errors import PathLike
from ghostviewer.workflows.drives.diffing import diff_workspace
from ghostviewer.workflows.presenting.histogram_svg import HISTOGRAM_LEGEND, histogram_svg
from ghostviewer.workflows.presenting.markup import Html, colour_bar, data_url, image, legend, table, tag
from ghostviewer.workflows.presenting.report_hiding import counts_table, hiding_section
from ghostviewer.workflows.presenting.report_proof import comparison_section, objects_section, regions_section
from ghostviewer.workflows.presenting.story import Story, StoryView
from ghostviewer.workflows.samples import DATA_FOLDER, ICON
from ghostviewer.workflows.session.comparing import Compared, compared_side
from ghostviewer.workflows.session.workspace import Workspace

_MAPS = ("measured_range", "range", "status", "clear", "dimmest_seen", "intensity", "glare", "confidence")
_CLOUD_SIZE = (1100, 760)
REPORT_EXTENSIONS = (".html", ".htm")
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


@dataclass(frozen=True, eq=False)
class Report:
    story: Story
    capture: Capture
    frame_index: int
    frame: Frame
    title: str
    """The capture's file name, without its folder: a report is made to be passed on."""
    gsf: Gsf | None = None
    gsf_title: str = ""
    pins: Sequence[tuple[int, int]] = ()
    """Rows and columns of the pixels to explain; with none, a typical ghost is picked."""
    notes: str = ""
    regions: Sequence[Region] = ()
    corridor: Corridor | None = None
    compared: Compared | None = None
    change: Change | None = None
    """From the earlier capture, where that is what is compared."""


def report_of(workspace: Workspace, progress: Progress = unreported) -> Report:
    """Corrects its frame, and carries all that is marked and compared. The selected pixel comes first."""
    document, view, index, reference = workspace.document, workspace.view, workspace.frame, workspace.reference
    capture = document.capture
    gsf, gsf_title = (workspace.gsf.gsf, workspace.gsf.title) if workspace.gsf else (None, "")
    frame = capture.frame(index)
    require_timing(capture.sensor)
    result = Corrector(capture.sensor, gsf, settings=workspace.settings).correct_frame(capture, index, frame=frame)
    pixels = list(dict.fromkeys((pixel.row, pixel.col) for pixel in (view.selected, *view.pins) if pixel))
    return Report(
        Story(result, capture.truth(index)),
        capture,
        index,
        frame,
        document.title,
        gsf,
        gsf_title,
        pixels,
        notes=view.notes,
        regions=view.regions,
        corridor=view.corridor,
        compared=compared_side(reference, result, capture, index, workspace.gsf) if reference else None,
        change=diff_workspace(workspace, progress),
    )


def save_report(report: Report, path: PathLike, *, overwrite: bool = False, inputs: Iterable[PathLike] = ()) -> None:
    require_extension(path, *REPORT_EXTENSIONS)
    page = report_html(report)
    with atomic_write(path, overwrite=overwrite, inputs=inputs) as temporary:
        temporary.write_text(page, "utf-8", "replace")


def report_html(report: Report) -> str:
    rows, cols = report.story.phantom.shape
    for row, col in report.pins:
        if not (0 <= row < rows and 0 <= col < cols):
            raise InputError(f"row {row}, column {col} is outside its {rows} x {cols} pixels")
    icon = data_url(ICON.read_bytes(), "image/svg+xml")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", content=_POLICY, **{"http-equiv": "Content-Security-Policy"}),
        Html('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", f"Glare report: {report.title}"),
        tag("link", rel="icon", href=icon),
        tag("style", Html((DATA_FOLDER / "report.css").read_text("utf-8"))),
    )
    body = tag("body", tag("header", _summary(report, icon)), tag("main", *_sections(report)))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _summary(report: Report, icon: str) -> Html:
    story, capture = report.story, report.capture
    frame = f", frame {report.frame_index} of {len(capture)}" if len(capture) > 1 else ""
    subtitle = f"{report.title}{frame}, corrected by the {story.result.settings.method} method"
    title = tag(
        "div.title",
        tag("img", src=icon, alt=""),
        tag("div", tag("h1", "Glare report"), tag("span.muted", subtitle)),
        tag("span.badge", "Simulated data") if capture.simulated else "",
    )
    views = _view(story, story.before, "What the sensor reports"), _view(story, story.after, "After correction")
    headlines = (
        tag(
            "div",
            tag("b", each.value),
            each.title,
            tag("small", each.detail),
            tag("small.before", f"{each.before} without correction") if each.before else "",
        )
        for each in story.headlines()
    )
    return tag("div", title, tag("div.grid", *views), tag("div.grid.headlines", *headlines))


def _view(story: Story, view: StoryView, title: str) -> Html:
    if view.rays is None:
        picture = image(view.colours, title, "img.map")
    else:
        picture = image(np.asarray(view.picture(story.camera, *_CLOUD_SIZE)), title)
    return tag("figure", tag("h3", title), picture, legend(view.legend))


def _sections(report: Report) -> Iterator[str]:
    story = report.story
    if report.gsf is None:
        yield tag("h2", "No GSF")
        yield tag("p.warning", "No GSF was given, so glare was neither predicted nor removed.")
    elif doubt := report.gsf.serial_doubt(report.capture.sensor):
        yield tag("p.warning", f"Note: {doubt}.")
    if report.notes.strip():
        yield from (tag("h2", "Notes"), *(tag("p", line) for line in report.notes.splitlines()))
    if report.compared:
        ignored = ignored_pixels(report.regions, *story.result.status.shape)
        yield from comparison_section(story.result, report.compared, story.truth, ignored, report.change)
    yield from regions_section(story.result, report.regions)
    yield from objects_section(story.result, report.corridor)
    yield from hiding_section(story.result)
    yield from (tag("h2", "Maps"), tag("div.grid.maps", *_maps(story)))
    yield tag("h2", "Chosen pixels" if report.pins else "One pixel")
    yield from (_pixel(report, *pin) for pin in report.pins or [story.telling_pixel])
    yield from (tag("h2", "Metrics"), *_metrics(report))
    settings = tag("div", tag("h2", "Settings"), table(_settings(story)))
    yield tag("div.grid", settings, tag("div", tag("h2", "Provenance"), table(_provenance(report))))


def _maps(story: Story) -> Iterator[Html]:
    for name in _MAPS:
        if picture := picture_of(story.result, MapChoice(name)):
            layer = picture.scale.layer
            drawn = image(picture.colours, layer.title, "img.map")
            yield tag("figure", tag("h3", layer.title), drawn, colour_bar(picture.scale), tag("small", layer.help))


def _pixel(report: Report, row: int, col: int) -> Html:
    result = report.story.result
    pixel = explain_pixel(result, row, col)
    echoes = (
        tag("li", tag("b", f"{echo.measured_range_m:.2f} m, {echo.counts:,.0f} counts. "), echo.sentence)
        for echo in pixel.echoes
        if echo.verdict != Verdict.NOISE
    )
    place = report.story.before.colours.copy()
    from_pixel = np.hypot(*np.ogrid[-row : len(place) - row, -col : place.shape[1] - col]) / max(place.shape[:2])
    place[from_pixel > 0.04, :3] //= 2
    place[(abs(from_pixel - 0.04) < 0.006) | (from_pixel == 0)] = 255
    words = tag("h3", f"Row {row}, column {col}"), tag("p", pixel.summary), tag("ul", *echoes)
    drawing = tag("figure", Html(histogram_svg(result, report.frame, pixel)), legend(HISTOGRAM_LEGEND))
    return tag("div.grid.pixel", drawing, tag("div", *words, image(place, "Where the pixel lies", "img.map")))


def _metrics(report: Report) -> Iterator[Html]:
    result, truth = report.story.result, report.story.truth
    if truth is None:
        yield tag("p", "This capture has no truth, so its ranges cannot be scored.")
    else:
        against = "simulated truth" if report.capture.simulated else "truth"
        before_m = result.measured_range_m
        obstacles = score_obstacles(before_m, truth), score_obstacles(result, truth)
        yield from _score_table(f"Obstacles, against {against}", OBSTACLE_FIGURES, *obstacles)
        if not obstacles[1].by_echo:
            yield tag("p.warning", RANGE_MAP_CAVEAT)
        ranges = score(before_m, truth), score(result.range_m, truth)
        yield from _score_table(f"Ranges, against {against}", RANGE_FIGURES, *ranges)
    yield tag("p", counts_table(result))
    fit = explain_fit(result)
    yield tag("p", fit.sentence if fit.grade == "unknown" else f"The GSF's fit is {fit.grade}. {fit.sentence}")
    yield from (tag("p.warning", warning) for warning in fit.warnings)


def _score_table(title: str, figures: Sequence[ScoreFigure[Scored]], before: Scored, after: Scored) -> Iterator[Html]:
    sides = {"Uncorrected": before, "Corrected": after}
    rows = [[name, *(figure.cell(found) for figure in figures)] for name, found in sides.items()]
    yield table(rows, [title, *(figure.title for figure in figures)])
    yield tag("p", tag("small", " ".join(f"{figure.title}: {figure.help}" for figure in figures)))


def _settings(story: Story) -> Iterator[tuple[str, str]]:
    settings = story.result.settings
    for info in SETTING_INFO:
        if settings.method in info.methods:
            value = getattr(settings, info.name)
            text = ("off", "on")[value] if isinstance(value, bool) else f"{value:g}" if info.limits else value
            yield info.title, f"{text} {info.unit}" + ("" if value == info.default else " (not the default)")


def _provenance(report: Report) -> Iterator[tuple[str, str]]:
    digest = hashlib.sha256()
    for array in astuple(report.frame) if isinstance(report.frame, EchoList) else (report.frame,):
        digest.update(np.ascontiguousarray(array).data)
    yield "Capture", f"{report.title}, frame {report.frame_index}"
    yield "Origin", "simulated" if report.capture.simulated else "not marked as simulated"
    yield "SHA-256", digest.hexdigest()
    yield from _sensor_facts(report.capture.sensor)
    yield "GSF", report.gsf_title if report.gsf else "none"
    yield from ((f"GSF's {name}", text) for name, text in (report.gsf.notes if report.gsf else {}).items())
    yield "Made", f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC by ghostviewer {__version__}"


def _sensor_facts(sensor: Sensor) -> Iterator[tuple[str, str]]:
    timing = sensor.timing
    yield "Sensor", ", ".join(filter(None, (sensor.name, sensor.serial))) or "unnamed"
    yield "Frame", f"{sensor.rows} x {sensor.cols} pixels, {sensor.bins} bins"
    yield "Scan", f"groups of {sensor.rows_per_group} rows" if sensor.rows_per_group else "flash"
    for field, title, text in (
        ("bin_width_s", "Bin width", f"{timing.bin_width_s * 1e12:.4g} ps"),
        ("dead_time_s", "Dead time", "first photon" if timing.first_photon else f"{timing.dead_time_s * 1e9:.4g} ns"),
        ("pulse", "Pulse width", f"{timing.pulse.width_s * 1e9:.3g} ns"),
        ("trials", "Trials", f"{timing.trials:,}"),
    ):
        mark = sensor.provenance.get(field)
        yield title, f"{text} ({mark})" if mark and mark != "measured" else text
