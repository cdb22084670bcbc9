"""The parts of a report that hold what the user marked and compared: regions, the comparison, objects, the corridor."""

from collections.abc import Iterator, Sequence

import numpy as np

from ghostviewer.core.analysis.change import HEADINGS, Change
from ghostviewer.core.analysis.counts import counts_of
from ghostviewer.core.analysis.objects import Corridor, Tracker, by_importance, check_corridor, find_objects, metres
from ghostviewer.core.analysis.regions import Region, ignored_pixels, statistics
from ghostviewer.core.analysis.score_figures import OBSTACLE_FIGURES, RANGE_FIGURES, Scored, ScoreFigure
from ghostviewer.core.model.arrays import Mask
from ghostviewer.core.model.capture import Truth
from ghostviewer.core.model.result import Result
from ghostviewer.display.picture import MapChoice, picture_of, picture_of_values
from ghostviewer.workflows.presenting.markup import Html, colour_bar, image, table, tag
from ghostviewer.workflows.session.comparing import Compared, judged

_MOST_OBJECTS = 12
_MOST_REGION_MAPS = 24


def objects_section(result: Result, corridor: Corridor | None) -> Iterator[Html]:
    if result.sensor.lens is None:
        return
    objects = find_objects(result)
    tracks = by_importance(Tracker().add(0, objects.sightings))
    rows = [[each.line(frames=False), f"{each.peak.pixels:,}", metres(each.peak.range_m)] for each in tracks]
    if rows:
        heading = "Numbered within this frame" + f"; the first {_MOST_OBJECTS} of {len(rows)}" * (
            len(rows) > _MOST_OBJECTS
        )
        yield from (tag("h2", "Objects"), table(rows[:_MOST_OBJECTS], [heading, "Pixels", "Range"]))
    if corridor:
        size = f"{corridor.width_m:g} m wide, {corridor.height_m:g} m high and {corridor.length_m:g} m long"
        yield tag("p", f"In a corridor {size}. {check_corridor(result, corridor, ground=objects.ground).sentence}")


def regions_section(result: Result, regions: Sequence[Region]) -> Iterator[Html]:
    picture = picture_of(result, MapChoice("measured_range"))
    if not (regions and picture):
        return
    counted, rows = ~ignored_pixels(regions, *result.status.shape), []
    figures: list[Html] = []
    for region in regions:
        mask, name = (
            region.mask(*counted.shape) & (counted | region.ignored),
            region.name + " (ignored)" * region.ignored,
        )
        counts, ranges = counts_of(result, mask), statistics(result.range_m[mask])
        ghosts = [f"{count:,}" for count in (counts.ghost_points, counts.ghost_echoes, counts.blinded)]
        place = f"{region.top} to {region.bottom}", f"{region.left} to {region.right}", f"{mask.sum():,}"
        spread = (f"{ranges.median:.3f} m", f"{ranges.deviation:.3f} m") if ranges else ("-", "-")
        rows.append([name, *place, *(ghosts if result.echo_glare is not None else ["-"] * 3), *spread])
        if len(figures) < _MOST_REGION_MAPS:
            colours = picture.colours.copy()
            colours[~mask, :3] //= 3
            figures.append(tag("figure", tag("h3", name), image(colours, f"Where {name} lies", "img.map")))
    headings = "Region", "Rows", "Columns", "Pixels", "Ghost points", "Ghost echoes", "Blinded", "Median range", "SD"
    yield from (tag("h2", "Regions"), tag("div.grid.maps", *figures), table(rows, headings))


def comparison_section(
    result: Result, compared: Compared, truth: Truth | None, ignored: Mask, change: Change | None
) -> Iterator[Html]:
    title, ours = compared.reference.title, picture_of(result, MapChoice("range"))
    yield tag("h2", f"Compared with {title}")
    if compared.range_m is None or ours is None:
        yield tag("p.warning", compared.problem)
        return
    theirs = picture_of_values(np.asarray(compared.range_m), ours.scale.layer, ours.scale.levels)
    if compared.result:
        theirs = picture_of(compared.result, MapChoice("range", levels=ours.scale.levels)) or theirs
    figures = (
        tag("figure", tag("h3", name), image(picture.colours, name, "img.map"), colour_bar(picture.scale))
        for name, picture in ((title, theirs), ("This result", ours))
    )
    yield tag("div.grid", *figures)
    if change:
        yield tag("p", f"From {title} to this capture, over all their frames: ", tag("b", change.sentence))
        yield table([measure.cells for measure in change.measures], list(HEADINGS))
        yield from (tag("p.warning", f"Note: {caution}.") for caution in change.cautions)
        return
    found = judged(result, compared, truth, ignored)
    names, comparison = (found.title, "This result"), found.comparison
    yield tag("p", found.sentence)
    if comparison.obstacles and comparison.scores:
        yield _scores(names, OBSTACLE_FIGURES, comparison.obstacles)
        yield _scores(names, RANGE_FIGURES, comparison.scores)


def _scores(names: Sequence[str], figures: Sequence[ScoreFigure[Scored]], scores: Sequence[Scored]) -> Html:
    rows = [[name, *(figure.cell(score) for figure in figures)] for name, score in zip(names, scores, strict=True)]
    return table(rows, ["", *(figure.title for figure in figures)])
