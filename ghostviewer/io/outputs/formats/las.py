"""LAS 1.4, and its compressed form LAZ."""

import json
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import laspy
import numpy as np

from ghostviewer.core.model.result import Verdict
from ghostviewer.io.outputs.point_colours import point_colours
from ghostviewer.io.outputs.records import About, Record

_POINT_FORMAT_WITH_COLOUR = 7
_SCALE_M = 1e-4
_UNCLASSIFIED = 1
# 18 is the standard's high noise; classes from 64 are the user's. A point without an echo is a blinded pixel.
_CLASSES = {Verdict.GHOST: 18, Verdict.NONE: 64, Verdict.INFERRED: 65}


def write(path: Path, frames: Sequence[Record], about: About) -> None:
    points = frames[0]["points"]
    header = laspy.LasHeader(point_format=_POINT_FORMAT_WITH_COLOUR, version="1.4")
    header.scales, header.offsets = np.full(3, _SCALE_M), np.zeros(3)
    header.generating_software = about["software"]
    header.global_encoding.wkt = True
    header.vlrs.append(laspy.VLR("ghostviewer", 1, "Settings as JSON", json.dumps(about).encode()))
    # The standard's own intensity has only 16 bits.
    extras = {"counts" if name == "intensity" else name: points[name] for name in (points.dtype.names or ())[3:]}
    header.add_extra_dims([laspy.ExtraBytesParams(name, values.dtype) for name, values in extras.items()])
    cloud = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(points), header=header))
    pixel = points["row"].astype(np.int64) << 32 | points["col"]
    first, beyond = np.searchsorted(pixel, pixel), np.searchsorted(pixel, pixel, "right")
    classes = np.array([_CLASSES.get(verdict, _UNCLASSIFIED) for verdict in Verdict], np.uint8)
    standard = {axis: points[axis].astype(float) for axis in "xyz"} | {
        "intensity": np.clip(points["intensity"].round(), 0, 2**16 - 1).astype(np.uint16),
        "return_number": np.arange(len(points)) - first + 1,
        "number_of_returns": beyond - first,
        "classification": classes[points["verdict"]],
        "synthetic": np.isin(points["verdict"], (Verdict.NONE, Verdict.INFERRED)),
    }
    colours = {name: values.astype(np.uint16) * 257 for name, values in point_colours(points).items()}
    for name, values in (standard | colours | extras).items() if len(points) else ():
        setattr(cloud, name, values)
    # By way of memory, since the compressor would report a full disk as an error of its own.
    encoded = BytesIO()
    cloud.write(encoded, do_compress=path.suffix.lower() == ".laz")
    path.write_bytes(encoded.getbuffer())
