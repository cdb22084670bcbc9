"""A lot's certificate, as one web page that needs no other file."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from ghostviewer import __version__
from ghostviewer.calibration.qualifying.clearance import LEAST_ERROR, SIGMAS
from ghostviewer.calibration.qualifying.verdict import ASSUMED_FIELD_DEGREES, Qualification
from ghostviewer.io.atomic import atomic_write, require_extension
from ghostviewer.io.errors import PathLike
from ghostviewer.workflows.calibrating.line_chart import Line, line_chart
from ghostviewer.workflows.calibrating.lot import Lot, Unit
from ghostviewer.workflows.presenting.markup import Html, table, tag
from ghostviewer.workflows.samples import DATA_FOLDER

CERTIFICATE_EXTENSIONS = (".html", ".htm")
LOT_HEADINGS = ("Unit", "Serial", "Verdict", "Outscatter", "Remarks")
_PASS, _FAIL, _UNIT, _OTHER, _OUTLIER = "#15803d", "#c62828", "#1f6fd0", "#8a96a8", "#d97706"
_STYLE = """
.verdict { padding: 4px 22px; border-radius: 8px; font-size: 28px; font-weight: 700; color: #fff; }
h2 .verdict { float: right; font-size: 16px; padding: 2px 14px; }
.words td, .words th { text-align: left !important; }
.words td:last-child { white-space: normal; }
.sums td { font: 12px/1.9 monospace; }
section > * { margin-bottom: 18px; } section { break-before: page; }
header th, header td { border-color: #263246; }
"""


def save_certificate(lot: Lot, path: PathLike, *, overwrite: bool = False, inputs: Iterable[PathLike] = ()) -> None:
    """Write the verdicts, their plots, and the inputs with their checksums."""
    require_extension(path, *CERTIFICATE_EXTENSIONS)
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag(
            "meta", content="default-src 'none'; style-src 'unsafe-inline'", **{"http-equiv": "Content-Security-Policy"}
        ),
        Html('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", f"Glare certificate: {lot.summary}"),
        tag("style", Html((DATA_FOLDER / "report.css").read_text("utf-8") + _STYLE)),
    )
    units = (tag("section", *_unit(unit, lot)) for unit in lot.units)
    body = tag("body", tag("header", _summary(lot)), tag("main", *_whole_lot(lot), *units, *_method(lot)))
    with atomic_write(path, overwrite=overwrite, inputs=[*inputs, *lot.files]) as temporary:
        temporary.write_text(f"<!doctype html>\n{tag('html', head, body, lang='en')}\n", "utf-8", "replace")


def gap_text(gap_m: float) -> str:
    return f"{gap_m:.2f} m" if np.isfinite(gap_m) else "not seen"


def _verdict(passed: bool) -> Html:
    return tag("span.verdict", "PASS" if passed else "FAIL", style=f"background:{_PASS if passed else _FAIL}")


def _summary(lot: Lot) -> Html:
    title = tag(
        "div.title", tag("div", tag("h1", "Glare certificate"), tag("p.muted", lot.summary)), _verdict(lot.passed)
    )
    facts = {
        "Date": lot.date,
        "Operator": lot.operator or "not stated",
        "Conditions": lot.conditions or "not stated",
        "Sensor": (lot.sensor.name or "described") if lot.sensor else "not described",
        "Software": f"ghostviewer {__version__}",
    }
    return tag("div", title, table(facts.items()))


def _whole_lot(lot: Lot) -> Iterator[Html]:
    if len(lot.units) < 2:
        return
    yield tag("h2", "The lot")
    yield tag("div.words", table(lot.rows(), LOT_HEADINGS))
    measured = {unit: unit.qualification for unit in lot.units if unit.qualification}
    outliers = [unit.name for unit in lot.units if unit.outlier]
    yield tag(
        "p",
        f"Outliers: {', '.join(outliers)}."
        if outliers
        else "No unit stands apart from the others." * (len(measured) > 3),
    )
    lines = [
        Line(
            *(("Fails", _FAIL) if not unit.passed else ("Outlier", _OUTLIER) if unit.outlier else ("Passes", _OTHER)),
            each.envelope.degrees,
            each.envelope.db,
        )
        for unit, each in measured.items()
    ]
    yield tag("div", _glare_chart(lines, lot), style="max-width:720px")


def _glare_chart(lines: list[Line], lot: Lot) -> Html:
    if mask := lot.limits.mask:
        degrees = np.unique(np.r_[mask.degrees, np.geomspace(mask.degrees[-1] / 1000, mask.degrees[-1], 120)])
        shown = (degrees >= mask.degrees[0]) & (degrees >= min((line.x.min(initial=180) for line in lines), default=0))
        lines = [
            *lines,
            Line("Mask", "#17202c", degrees[shown], np.interp(degrees[shown], mask.degrees, mask.max_db), dashed=True),
        ]
    return line_chart(lines, "Angle from the source (degrees)", "Highest glare in a pixel (dB)", log_x=True)


def _unit(unit: Unit, lot: Lot) -> Iterator[Html]:
    yield tag("h2", unit.name + f", serial {unit.serial}" * (unit.serial not in ("", unit.name)), _verdict(unit.passed))
    if found := unit.qualification:
        checks = [(c.title, c.measured, c.limit, "pass" if c.passed else "FAIL", c.remark) for c in found.checks]
        yield tag("div.words", table(checks, ("Check", "Measured", "Limit", "Result", "Remark")))
        if found.lens_assumed:
            yield tag(
                "p.warning",
                f"No lens was given, so angles and gaps assume a field {ASSUMED_FIELD_DEGREES}° wide. No check does.",
            )
        glare = _glare_chart([Line("This unit", _UNIT, found.envelope.degrees, found.envelope.db)], lot)
        yield tag("div.grid", tag("div", tag("h3", "Glare against angle"), glare), _beside_the_sign(found, lot))
        yield _clearance_table(found)
    yield tag("p.warning" if not found or found.doubts else "p", " ".join(unit.facts))
    yield tag("h3", "Exclusions and flagged spots")
    yield (
        tag("ul", *(tag("li", text) for text in unit.exclusions))
        if unit.exclusions
        else tag("p.muted", "None is recorded.")
    )
    yield tag(
        "details",
        tag("summary", f"Inputs: {len(unit.checksums)}, with their SHA-256"),
        _checksums(unit.checksums),
        **({"open": ""} if len(unit.checksums) < 6 else {}),
    )


def _beside_the_sign(found: Qualification, lot: Lot) -> Html:
    range_m = np.array([each.range_m for each in found.clearances])
    lines = [
        Line("Uncorrected", _OTHER, range_m, np.array([each.raw_m for each in found.clearances])),
        Line("Corrected", _UNIT, range_m, np.array([each.corrected_m for each in found.clearances])),
    ]
    title = f"How close to a sign a {lot.limits.sign.target_reflectivity:.0%} target is still seen"
    return tag("div", tag("h3", title), line_chart(lines, "Range (m)", "Gap from the sign's edge (m)", from_zero=True))


def _clearance_table(found: Qualification) -> Html:
    rows = [
        ["Gap, uncorrected", *(gap_text(each.raw_m) for each in found.clearances)],
        ["Gap, corrected", *(gap_text(each.corrected_m) for each in found.clearances)],
    ]
    if any(each.hidden_in_ghost for each in found.clearances):
        rows.append(["In the lens ghost", *("hidden" if each.hidden_in_ghost else "seen" for each in found.clearances)])
    return table(rows, ["Range", *(f"{each.range_m:g} m" for each in found.clearances)])


def _checksums(sums: Mapping[Path, str]) -> Html:
    """A certificate is passed on, so a file is named with no more than its own folder."""
    names = [file.name for file in sums]
    unique = len(set(names)) == len(names)
    return tag(
        "div.sums", table((file.name if unique else "/".join(file.parts[-2:]), digest) for file, digest in sums.items())
    )


def _method(lot: Lot) -> Iterator[Html]:
    sign, sensor = lot.limits.sign, lot.sensor
    noisy = sensor and sensor.white_flux and sensor.trials
    yield tag("h2", "Method and limits")
    yield tag(
        "p",
        "Outscatter is the share of a source's light that lands on other pixels. It and the mask are judged at the "
        "worst of nine places in the field, without the scan. Each ± is a standard error. A difference between "
        "units is called real only if it exceeds the sum of their errors.",
    )
    yield tag(
        "p",
        f"The gap is computed from the GSF, and not measured. A round sign {sign.diameter_m:g} m across, of "
        f"{sign.retroreflection:g} cd/lx/m², faces the centre of the field. A matt target that fills a pixel stands "
        "beside it at the same range. Uncorrected, it is seen where it outshines the glare; corrected, where it "
        f"outshines {SIGMAS} errors of the predicted glare, that error being at least {LEAST_ERROR:.0%}. "
        + (
            "The sensor's scan is allowed for. "
            if sensor
            else "With no sensor described, all rows count as lit at once. "
        )
        + (
            "Photon noise is included, but not daylight."
            if noisy
            else "Photon noise and daylight are left out, and widen the gap."
        ),
    )
    yield tag("h3", "Files of the limits, with their SHA-256")
    yield _checksums(lot.checksums)
