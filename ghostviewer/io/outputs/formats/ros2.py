"""A ROS 2 bag in MCAP: one sensor_msgs/PointCloud2 a frame."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mcap.writer import Writer
from rosbags.typesys import Stores, get_typestore

from ghostviewer.io.outputs.records import About, Record

TOPIC, FRAME_ID = "/ghostviewer/points", "lidar"
_MESSAGE = "sensor_msgs/msg/PointCloud2"
_FIELD_TYPES = {"uint8": 2, "uint32": 6, "float32": 7}
_NOMINAL_PERIOD_S = 0.1


def _times_ns(frames: Sequence[Record]) -> list[int]:
    """The frames' own times if they all have one and run forward; else a nominal rate."""
    times_s = np.array([frame["time_s"] for frame in frames])
    if not (((times_s >= 0) & (times_s < 2**31)).all() and (np.diff(times_s) > 0).all()):
        times_s = np.arange(len(frames)) * _NOMINAL_PERIOD_S
    return [round(time_s * 1e9) for time_s in times_s]


def write(path: Path, frames: Sequence[Record], about: About) -> None:
    store = get_typestore(Stores.ROS2_HUMBLE)
    types: dict[str, Any] = {name.rsplit("/")[-1]: kind for name, kind in store.types.items()}
    with path.open("wb") as file:
        bag = Writer(file)
        bag.start("ros2", about["software"])
        bag.add_metadata("ghostviewer", {"about": json.dumps(about)})
        schema = bag.register_schema(_MESSAGE, "ros2msg", store.generate_msgdef(_MESSAGE, ros_version=2)[0].encode())
        channel = bag.register_channel(TOPIC, "cdr", schema, {"offered_qos_profiles": ""})
        for index, (frame, time_ns) in enumerate(zip(frames, _times_ns(frames), strict=True)):
            points = frame["points"]
            message = types["PointCloud2"](
                header=types["Header"](types["Time"](*divmod(time_ns, 10**9)), FRAME_ID),
                height=1,
                width=len(points),
                fields=[
                    types["PointField"](name, field[1], _FIELD_TYPES[field[0].name], 1)
                    for name, field in (points.dtype.fields or {}).items()
                ],
                is_bigendian=False,
                point_step=points.itemsize,
                row_step=points.nbytes,
                data=np.frombuffer(points.tobytes(), np.uint8),
                is_dense=True,
            )
            bag.add_message(channel, time_ns, bytes(store.serialize_cdr(message, _MESSAGE)), time_ns, index)
        bag.finish()
