"""A GSF for firmware, as CSV or a C header; and one from the files of an optics design."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ghostviewer import __version__
from ghostviewer.calibration.exchange import FirmwareTable, ScatterUnit, TableForm, gsf_from_map, gsf_from_scatter
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.io.atomic import atomic_write, require_extension
from ghostviewer.io.errors import ChoiceNeeded, PathLike, about
from ghostviewer.io.inputs.images import load_image

TABLE_EXTENSIONS = (".csv", ".h")
_VERSION = 1
_MEANINGS = {
    TableForm.RADIAL: "Glare in one pixel over the direct light, by its rounded distance in pixels from the source.",
    TableForm.KERNEL: "Glare in one pixel over the direct light, by row and column. The source is in the middle.",
}


def save_firmware_table(
    table: FirmwareTable, path: PathLike, *, serial: str = "", overwrite: bool = False, inputs: Iterable[PathLike] = ()
) -> None:
    """Write CSV, whose lines of comment start with #, or a C header."""
    require_extension(path, *TABLE_EXTENSIONS)
    # Nothing in a serial number may end a comment or start a cell.
    plain = "".join(letter if letter.isascii() and (letter.isalnum() or letter in "-._") else "_" for letter in serial)
    heading = [
        f"GSF table version {_VERSION}; written by ghostviewer {__version__}"
        + f" for serial number {plain}" * bool(serial),
        _MEANINGS[table.form],
        table.summary,
    ]
    lines = _header(table, heading) if Path(path).suffix.lower() == ".h" else _csv(table, heading)
    with atomic_write(path, overwrite=overwrite, inputs=inputs) as temporary:
        temporary.write_text("\n".join([*lines, ""]), "ascii")


def load_design(
    path: PathLike, sensor: Sensor, *, oversampling: float | None = None, unit: str | None = None, variable: str = ""
) -> Gsf:
    """A ray-traced map, or two columns of degrees and scatter, in any format that holds an image."""
    values = load_image(path, variable=variable).astype(float)
    with about(path):
        if 2 not in values.shape:
            if unit:
                raise InputError(
                    f"it is a map of {values.shape[0]} x {values.shape[1]}, and only a table of two columns has a unit"
                )
            return gsf_from_map(
                values, sensor.rows, sensor.cols, oversampling=1 if oversampling is None else oversampling
            )
        if oversampling is not None:
            raise InputError("it is a table of two columns, and only a map is oversampled")
        if unit is None:
            message = f"say with --scatter-unit what its second column is: {', '.join(ScatterUnit)}"
            raise ChoiceNeeded(message, "scatter unit", list(ScatterUnit))
        degrees, scatter = values.T if values.shape[1] == 2 else values
        return gsf_from_scatter(degrees, scatter, sensor, unit)


def _csv(table: FirmwareTable, heading: list[str]) -> list[str]:
    comments = [f"# {line.replace(',', ';')}" for line in heading]
    if table.form is TableForm.RADIAL:
        return [*comments, "distance_px,glare", *(f"{at},{value:.6e}" for at, value in enumerate(table.values))]
    return [*comments, *(",".join(f"{value:.6e}" for value in row) for row in table.values)]


def _header(table: FirmwareTable, heading: list[str]) -> list[str]:
    name, radial = f"GSF_{table.form.upper()}", table.form is TableForm.RADIAL
    sizes = dict(zip(("LENGTH",) if radial else ("ROWS", "COLS"), table.values.shape, strict=True))
    # A compiler warns of a constant that is too small for a float.
    values = np.where(np.abs(table.values) < np.finfo(np.float32).tiny, 0, table.values)
    rows = [", ".join(f"{value:.6e}f" for value in np.atleast_1d(row)) for row in values]
    return [
        *(f"/* {line} */" for line in heading),
        f"#ifndef {name}_H",
        f"#define {name}_H",
        *(f"#define {name}_{word} {size}" for word, size in sizes.items()),
        f"#define {name}_ERROR {table.error:.4f}f",
        f"static const float {name.lower()}{''.join(f'[{name}_{word}]' for word in sizes)} = {{",
        *(f"    {row}," if radial else f"    {{{row}}}," for row in rows),
        "};",
        "#endif",
    ]
