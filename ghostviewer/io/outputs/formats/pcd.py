"""Binary PCD, the Point Cloud Library's own format."""

from collections.abc import Sequence
from pathlib import Path

from ghostviewer.io.outputs.points import SURFACES, as_floats
from ghostviewer.io.outputs.records import Record, about_lines
from ghostviewer.io.result_file import About


def write(path: Path, frames: Sequence[Record], about: About, part: str = SURFACES) -> None:
    points = as_floats(frames[0][part])
    names = points.dtype.names or ()
    header = [
        "# .PCD v0.7",
        *(f"# {line}" for line in about_lines(about)),
        "VERSION 0.7",
        f"FIELDS {' '.join(names)}",
        f"SIZE{' 4' * len(names)}",
        f"TYPE{' F' * len(names)}",
        f"COUNT{' 1' * len(names)}",
        f"WIDTH {len(points)}",
        "HEIGHT 1",
        "VIEWPOINT 0 0 0 1 0 0 0",
        f"POINTS {len(points)}",
        "DATA binary\n",
    ]
    path.write_bytes("\n".join(header).encode() + points.tobytes())
