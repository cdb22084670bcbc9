"""The part of a report that says what the correction could not tell."""

from collections.abc import Iterator
from dataclasses import asdict

from ghostviewer.core.analysis.counts import MEANINGS, counts_of
from ghostviewer.core.analysis.hiding import hiding_zones, reflectivity_text
from ghostviewer.core.model.result import Result
from ghostviewer.workflows.presenting.markup import Html, table, tag

_MOST_ZONES = 8
_HEADING = "Zone", "Pixels", "Row, column", "Known clear to", "Dimmest surface seen"


def counts_table(result: Result) -> Html:
    counts = asdict(counts_of(result)).items()
    return table((name.replace("_", " ").capitalize(), f"{count:,}", MEANINGS[name]) for name, count in counts)


def hiding_section(result: Result) -> Iterator[Html]:
    yield tag("h2", "What could be hidden")
    if result.echo_glare is None:
        yield tag("p", "Glare was not predicted, so nothing is known of what it could hide.")
    elif zones := hiding_zones(result, most=_MOST_ZONES):
        rows = (
            (z.kind, f"{z.pixels:,}", f"{z.row}, {z.col}", f"{z.clear_m:.2f} m", reflectivity_text(z.dimmest_seen))
            for z in zones
        )
        yield table(rows, _HEADING)
        explanation = (
            f"The largest zones, up to {_MOST_ZONES}, each with the figures of its worst pixel. Up to the clear range, "
            "an object of 10 % reflectivity over half a pixel would have been seen. Inside the glare, a surface needs "
            "the reflectivity in the last column; dark clothing has about 10 %."
        )
        yield tag("p", tag("small", explanation))
    else:
        yield tag("p", "No pixel is blinded or doubtful, and glare ends no ray's clear range.")
