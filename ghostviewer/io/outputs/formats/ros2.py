"""A ROS 2 bag in MCAP: for each frame, one sensor_msgs/PointCloud2 of surfaces and one of blind zones."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mcap.writer import Writer
from rosbags.typesys import Stores, get_typestore

from ghostviewer.core.model.arrays import Array
from ghostviewer.io.outputs.points import BLIND, SURFACES, as_floats
from ghostviewer.io.outputs.records import Record
from ghostviewer.io.outputs.stamps import stamps_s
from ghostviewer.io.result_file import About

TOPICS, FRAME_ID = {SURFACES: "/ghostviewer/points", BLIND: "/ghostviewer/blind"}, "lidar"
_MESSAGE = "sensor_msgs/msg/PointCloud2"
_FLOAT32 = 7


def _message(types: dict[str, Any], points: Array, time_ns: int) -> Any:
    return types["PointCloud2"](
        header=types["Header"](types["Time"](*divmod(time_ns, 10**9)), FRAME_ID),
        height=1,
        width=len(points),
        fields=[
            types["PointField"](name, field[1], _FLOAT32, 1) for name, field in (points.dtype.fields or {}).items()
        ],
        is_bigendian=False,
        point_step=points.itemsize,
        row_step=points.nbytes,
        data=np.frombuffer(points.tobytes(), np.uint8),
        is_dense=True,
    )


def write(path: Path, frames: Sequence[Record], about: About) -> None:
    store = get_typestore(Stores.ROS2_HUMBLE)
    types: dict[str, Any] = {name.rsplit("/")[-1]: kind for name, kind in store.types.items()}
    with path.open("wb") as file:
        bag = Writer(file)
        bag.start("ros2", about["software"])
        bag.add_metadata("ghostviewer", {"about": json.dumps(about)})
        schema = bag.register_schema(_MESSAGE, "ros2msg", store.generate_msgdef(_MESSAGE, ros_version=2)[0].encode())
        channels = {
            part: bag.register_channel(topic, "cdr", schema, {"offered_qos_profiles": ""})
            for part, topic in TOPICS.items()
        }
        logged_ns = 0
        for index, time_s in enumerate(stamps_s(np.array([frame["time_s"] for frame in frames]))):
            time_ns = round(time_s * 1e9)
            # A player goes by the log's time, which must keep the frames in their order.
            logged_ns = max(logged_ns, time_ns)
            for part, channel in channels.items():
                message = _message(types, as_floats(frames[index][part]), time_ns)
                bag.add_message(channel, logged_ns, bytes(store.serialize_cdr(message, _MESSAGE)), time_ns, index)
        bag.finish()
