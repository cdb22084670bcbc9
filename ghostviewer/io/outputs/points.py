"""A result as two tables of points: its surfaces, and the places where one could not be ruled out."""

import numpy as np

from ghostviewer.core.model.arrays import Array, Mask
from ghostviewer.core.model.result import Result, Status, Verdict
from ghostviewer.display.colours import rgb
from ghostviewer.display.layers import STATUS_CATEGORIES, VERDICT_CATEGORIES
from ghostviewer.io.outputs.records import ExportChoices, Record, highest_dimmest_seen

SURFACES, BLIND = "points", "blind"
VERSION = 2
"""In version 1 the blind zones lay among the surfaces, and a reader of that would now take them for free space."""


def tables_of_points(result: Result, choices: ExportChoices) -> Record:
    """The chosen echoes; and apart from them each doubtful echo, and a point for each blinded pixel."""
    blinded = result.status == Status.BLINDED
    return {
        SURFACES: _table(result, _chosen_echoes(result, choices), np.zeros_like(blinded), choices.z_up),
        BLIND: _table(result, result.echo_verdict == Verdict.DOUBTFUL, blinded, choices.z_up),
    }


def _chosen_echoes(result: Result, choices: ExportChoices) -> Mask:
    slots = np.arange(result.echo_verdict.shape[-1])
    chosen = result.echo_kept if choices.echoes == "all" else slots == result.best_echo[..., None]
    if choices.ghosts:
        ghosts = result.echo_verdict == Verdict.GHOST
        chosen = chosen | (ghosts if choices.echoes == "all" else ghosts & (slots == result.brightest_echo[..., None]))
    return np.asarray(chosen)


def _table(result: Result, echoes: Mask, blinded: Mask, z_up: bool) -> Array:
    """A column that the result lacks is left out, and so are x, y and z if the sensor has no lens."""
    row, col, slot = np.nonzero(np.dstack([echoes, blinded]))
    is_echo = slot < echoes.shape[-1]
    at = row, col, np.where(is_echo, slot, 0)

    def of_echo(values: Array) -> Array:
        return np.where(is_echo, values[at], 0)

    verdict = of_echo(result.echo_verdict)
    range_m = np.where(np.isnan(result.echo_range_m[at]), result.echo_measured_range_m[at], result.echo_range_m[at])
    if not is_echo.all():
        # Sight ends at the light that blinded the pixel, or else right in front of the sensor.
        range_m = np.where(is_echo, range_m, np.fmax(result.measured_range_m[row, col], result.timing.metres_per_bin))
    floats: dict[str, Array] = {}
    if result.sensor.lens:
        right, down, forward = (result.sensor.rays[row, col] * range_m[:, None]).T
        floats |= zip("xyz", (forward, -right, -down) if z_up else (right, down, forward), strict=True)
    own_share = np.where(verdict == Verdict.INFERRED, 0.0, 1.0)
    if result.echo_glare is not None and result.echo_flux is not None:
        glare_share = result.echo_glare[at] / np.maximum(result.echo_flux[at], np.finfo(np.float32).tiny, dtype=float)
        own_share *= np.where(result.echo_kept[at], np.fmax(1 - glare_share, 0), 1)
    floats["intensity"] = of_echo(result.echo_counts) * own_share
    measures = {
        "confidence": result.echo_confidence,
        "glare": result.echo_glare,
        "range_sigma": result.echo_range_sigma_m,
    }
    floats |= {name: of_echo(values) for name, values in measures.items() if values is not None}
    columns: dict[str, Array] = {name: values.astype(np.float32) for name, values in floats.items()}
    columns |= {
        "range": range_m.astype(np.float32),
        "row": row.astype(np.uint32),
        "col": col.astype(np.uint32),
        "verdict": verdict.astype(np.uint8),
        "status": result.status[row, col].astype(np.uint8),
        "echo": np.where(is_echo, slot + 1, 0).astype(np.uint8),
        "best": (slot == result.best_echo[row, col]).astype(np.uint8),
        "clear": result.clear_m[row, col].astype(np.float32),
    }
    if result.echo_dimmest_seen is not None:
        own = np.where(is_echo, result.echo_dimmest_seen[at], np.nan)
        columns["dimmest_seen"] = np.where(np.isnan(own), highest_dimmest_seen(result)[row, col], own).astype(
            np.float32
        )
    return interleaved(columns)


def interleaved(columns: dict[str, Array]) -> Array:
    """Columns as one array of packed rows."""
    rows = np.empty(len(next(iter(columns.values()))), [(name, values.dtype) for name, values in columns.items()])
    for name, values in columns.items():
        rows[name] = values
    return rows


def as_floats(points: Array) -> Array:
    """Every field as float32, the only type that the Point Cloud Library's filters read."""
    return points.astype([(name, "<f4") for name in points.dtype.names or ()])


def point_colours(points: Array) -> dict[str, Array]:
    """uint8 red, green and blue of each point, which show its verdict in any viewer."""
    table = np.array([rgb(category.colour) for category in VERDICT_CATEGORIES], np.uint8)
    # A point without an echo stands for a blinded pixel.
    table[Verdict.NONE] = rgb(STATUS_CATEGORIES[Status.BLINDED].colour)
    return dict(zip(("red", "green", "blue"), table[points["verdict"]].T, strict=True))
