"""Binary PCD, the Point Cloud Library's own format."""

from collections.abc import Sequence
from pathlib import Path

from ghostviewer.io.outputs.records import About, Record, about_lines


def write(path: Path, frames: Sequence[Record], about: About) -> None:
    points = frames[0]["points"]
    types = {name: points.dtype[name] for name in points.dtype.names or ()}
    header = [
        "# .PCD v0.7",
        *(f"# {line}" for line in about_lines(about)),
        "VERSION 0.7",
        f"FIELDS {' '.join(types)}",
        f"SIZE {' '.join(str(dtype.itemsize) for dtype in types.values())}",
        f"TYPE {' '.join(dtype.kind.upper() for dtype in types.values())}",
        f"COUNT{' 1' * len(types)}",
        f"WIDTH {len(points)}",
        "HEIGHT 1",
        "VIEWPOINT 0 0 0 1 0 0 0",
        f"POINTS {len(points)}",
        "DATA binary\n",
    ]
    path.write_bytes("\n".join(header).encode() + points.tobytes())
