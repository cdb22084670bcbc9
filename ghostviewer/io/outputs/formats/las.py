"""LAS 1.4, and its compressed form LAZ."""

import json
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import laspy
import numpy as np

from ghostviewer.core.model.result import Verdict
from ghostviewer.io.outputs.points import SURFACES, point_colours
from ghostviewer.io.outputs.records import Record
from ghostviewer.io.outputs.stamps import NOMINAL_PERIOD_S
from ghostviewer.io.result_file import About

_POINT_FORMAT_WITH_COLOUR = 7
_SCALE_M = 1e-4
_UNCLASSIFIED = 1
# 18 is the standard's high noise; classes from 64 are the user's. A point without an echo is a blinded pixel.
_CLASSES = {Verdict.GHOST: 18, Verdict.NONE: 64, Verdict.INFERRED: 65, Verdict.DOUBTFUL: 66}
# This point format must have a coordinate system in WKT, and a sensor's own axes are a local one.
_AXES_WKT = 'LOCAL_CS["Sensor",LOCAL_DATUM["Sensor",10000],UNIT["metre",1],AXIS["X",OTHER],AXIS["Y",OTHER]]'
_HAS_MINIMUM_AND_MAXIMUM = 0b110
_UNIX_2017_S = 1_483_228_800
_UNIX_TO_ADJUSTED_GPS_S = -315_964_800 + 18 - 10**9
"""GPS time starts in 1980 and has been 18 leap seconds ahead since 2017. LAS takes 10^9 s off it."""


def write(path: Path, frames: Sequence[Record], about: About, part: str = SURFACES) -> None:
    points = frames[0][part]
    header = laspy.LasHeader(point_format=_POINT_FORMAT_WITH_COLOUR, version="1.4")
    header.scales, header.offsets = np.full(3, _SCALE_M), np.zeros(3)
    header.generating_software = about["software"]
    header.global_encoding.wkt = True
    header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(_AXES_WKT))
    time_s = float(frames[0]["time_s"])
    if np.isnan(time_s):
        time_s = int(frames[0]["source_frame"]) * NOMINAL_PERIOD_S
    elif time_s >= _UNIX_2017_S:
        time_s += _UNIX_TO_ADJUSTED_GPS_S
        header.global_encoding.gps_time_type = laspy.header.GpsTimeType.STANDARD
    header.vlrs.append(laspy.VLR("ghostviewer", 1, "Settings as JSON", json.dumps(about).encode()))
    # The standard's own intensity has only 16 bits.
    extras = {"counts" if name == "intensity" else name: points[name] for name in (points.dtype.names or ())[3:]}
    header.add_extra_dims([laspy.ExtraBytesParams(name, values.dtype) for name, values in extras.items()])
    # laspy would state the first point's values as each field's least and greatest. They are optional.
    for field in header.vlrs.get("ExtraBytesVlr")[0].extra_bytes_structs:
        field.options &= ~_HAS_MINIMUM_AND_MAXIMUM
    cloud = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(points), header=header))
    pixel = points["row"].astype(np.int64) << 32 | points["col"]
    first, beyond = np.searchsorted(pixel, pixel), np.searchsorted(pixel, pixel, "right")
    classes = np.array([_CLASSES.get(verdict, _UNCLASSIFIED) for verdict in Verdict], np.uint8)
    standard = {axis: points[axis].astype(float) for axis in "xyz"} | {
        "intensity": np.clip(points["intensity"].round(), 0, 2**16 - 1).astype(np.uint16),
        "return_number": np.arange(len(points)) - first + 1,
        "number_of_returns": beyond - first,
        "classification": classes[points["verdict"]],
        "gps_time": np.full(len(points), time_s),
        "withheld": points["verdict"] == Verdict.GHOST,
        "synthetic": np.isin(points["verdict"], (Verdict.NONE, Verdict.INFERRED)),
    }
    colours = {name: values.astype(np.uint16) * 257 for name, values in point_colours(points).items()}
    for name, values in (standard | colours | extras).items() if len(points) else ():
        setattr(cloud, name, values)
    # By way of memory, since the compressor would report a full disk as an error of its own.
    encoded = BytesIO()
    cloud.write(encoded, do_compress=path.suffix.lower() == ".laz")
    path.write_bytes(encoded.getbuffer())
