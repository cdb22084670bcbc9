"""CSV with one point a line. It holds numbers only, so that any program reads it; the rest goes beside it."""

import json
from collections.abc import Sequence
from pathlib import Path

from ghostviewer.io.outputs.points import SURFACES
from ghostviewer.io.outputs.records import Record, shared_names
from ghostviewer.io.result_file import About


def write(path: Path, frames: Sequence[Record], about: About, part: str = SURFACES) -> None:
    if part == "about":
        sources = [[str(frame["source"]), int(frame["source_frame"])] for frame in frames]
        path.write_text(json.dumps({**about, "frames": sources}, indent=1) + "\n", encoding="ascii")
        return
    names = shared_names([list(frame[part].dtype.names or ()) for frame in frames])
    with path.open("w", encoding="ascii") as file:
        file.write(",".join([*names, "frame"]) + "\n")
        for index, frame in enumerate(frames):
            points = frame[part]
            formats = ["%.7g" if points.dtype[name].kind == "f" else "%d" for name in names]
            line = ",".join([*formats, f"{index}\n"])
            file.writelines(map(line.__mod__, points[names].tolist()))
