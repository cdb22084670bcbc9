"""Binary PLY."""

from collections.abc import Sequence
from pathlib import Path

from ghostviewer.io.outputs.points import SURFACES, as_floats, interleaved, point_colours
from ghostviewer.io.outputs.records import Record, about_lines
from ghostviewer.io.result_file import About

_TYPES = {"float32": "float", "uint8": "uchar"}
# CloudCompare loads a property named scalar_* as a scalar field. PCL knows these four by name.
_PLAIN_NAMES = ("x", "y", "z", "intensity")


def write(path: Path, frames: Sequence[Record], about: About, part: str = SURFACES) -> None:
    points = as_floats(frames[0][part])
    columns = {name if name in _PLAIN_NAMES else f"scalar_{name}": points[name] for name in points.dtype.names or ()}
    columns |= point_colours(frames[0][part])
    header = [
        "ply",
        "format binary_little_endian 1.0",
        *(f"comment {line}" for line in about_lines(about)),
        f"element vertex {len(points)}",
        *(f"property {_TYPES[values.dtype.name]} {name}" for name, values in columns.items()),
        "end_header\n",
    ]
    path.write_bytes("\n".join(header).encode() + interleaved(columns).tobytes())
