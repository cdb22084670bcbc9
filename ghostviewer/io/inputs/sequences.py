"""Files that hold one frame each, as one capture."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.errors import reading
from ghostviewer.io.inputs.vendors.clues import same_mode

Part = TypeVar("Part")


def _outline(capture: Capture) -> tuple[object, ...]:
    sensor = capture.sensor
    return sensor.shape, sensor.bin_width_s, sensor.time_zero_s, sensor.dead_time_s, sensor.trials, sensor.serial


def _alike(first: Capture, other: Capture) -> bool:
    """A maker's log has its mode worked out from its own frames, so each file's comes out a little different."""
    ours, theirs = first.sensor, other.sensor
    estimated = ours.name.startswith(("TMF88", "VL53")) and (ours.name, ours.serial) == (theirs.name, theirs.serial)
    return _outline(first) == _outline(other) or (estimated and same_mode(ours, theirs))


def sequence_of(files: list[Path], first: Capture, open_file: Callable[[Path], Capture]) -> Capture:
    """The first file has been opened already. It decides the sensor, and what is held besides the counts."""

    def opened(index: int) -> Capture:
        with reading(files[index]) as file:
            capture = open_file(file) if index else first
            if len(capture) > 1:
                raise InputError(f"it holds {len(capture)} frames, and each file of a folder must hold one")
            if not _alike(first, capture):
                raise InputError(f"its size, timing or serial number differs from that of {files[0].name}")
            return capture

    def each(what: str, reader_of: Callable[[Capture], Callable[[int], Part] | None]) -> Callable[[int], Part]:
        def read(index: int) -> Part:
            with reading(files[index]):
                if (reader := reader_of(opened(index))) is None:
                    raise InputError(f"it holds no {what}, and {files[0].name} does")
                return reader(0)

        return read

    def no_ranges(_: int) -> Floats:
        return np.full(first.sensor.shape[:2], np.nan, np.float32)

    sequence = replace(
        opened(0),
        frame_count=len(files),
        read_frame=each("frame", lambda capture: capture.read_frame),
        read_truth=first.read_truth and each("truth", lambda capture: capture.read_truth),
        read_firmware_range_m=first.read_firmware_range_m
        and each("ranges", lambda c: c.read_firmware_range_m or no_ranges),
    )
    if first.frame_times_s is None and first.time_shifts_s is None and first.poses is None:
        return sequence
    times_s, shifts_s = np.full(len(files), np.nan), np.zeros(len(files))
    poses = []
    for index in range(len(files)):
        with suppress(InputError):  # Reading that frame will say what is wrong.
            capture = opened(index)
            shifts_s[index] = capture.time_shift_s(0)
            times_s[index] = np.nan if capture.frame_times_s is None else capture.frame_times_s[0]
            poses += [] if capture.poses is None else [capture.poses[0]]
    return replace(
        sequence,
        frame_times_s=None if first.frame_times_s is None else times_s,
        time_shifts_s=shifts_s,
        poses=np.array(poses) if len(poses) == len(files) else None,
    )
