"""Checking a frame, and putting its counts in the form that the kernels read."""

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.capture import EchoList, Frame, pixel_trials_of
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.sensor import Sensor

MOST_COUNTS = 2**31 - 1


def checked_frame(frame: Frame, sensor: Sensor) -> Frame:
    """The frame, once its shape is known to be the sensor's."""
    if not isinstance(frame, EchoList):
        frame = np.asarray(frame)
        if frame.shape != sensor.shape:
            raise InputError(f"the frame is {frame.shape}, but the sensor gives {sensor.shape} (rows, cols, bins)")
        return frame
    shapes = {frame.counts.shape, frame.time_bins.shape, frame.width_bins.shape}
    if len(shapes) > 1 or frame.counts.shape[:-1] != sensor.shape[:2]:
        raise InputError(f"the echo list is {sorted(shapes)}, but the sensor has {sensor.rows} x {sensor.cols} pixels")
    if not (np.isfinite(frame.counts) & (frame.counts >= 0)).all():
        raise InputError("the echo list holds counts that are negative or not finite")
    times = frame.time_bins[frame.counts > 0]
    if not ((times >= 0) & (times <= sensor.bins)).all():
        raise InputError(f"the echo list holds times outside the sensor's {sensor.bins} bins")
    return frame


def trials_of(frame: Frame, sensor: Sensor) -> tuple[int, Floats | None]:
    """The most trials of any pixel, and (pixels,) that over each pixel's own; None where no pixel stops early."""
    own = pixel_trials_of(frame)
    if own is None:
        return sensor.timing.trials, None
    if own.shape != sensor.shape[:2] or not own.max() >= 1:
        raise InputError(f"pixel_trials must be {sensor.shape[:2]} counts of trials, not all 0")
    return int(own.max()), (own.max() / np.maximum(own, 1)).astype(np.float32).ravel()


def countable(cube: Array, merged_bins: int = 1, scale: Floats | None = None) -> Array:
    """C-ordered uint16 or uint32 counts, with `merged_bins` bins added into each, times each pixel's `scale`. Fractions
    are rounded.
    """
    if cube.dtype.kind not in "buif":
        raise InputError(f"a frame must hold counts, not values of type {cube.dtype}")
    if scale is not None:
        cube = cube * scale.reshape(*cube.shape[:2], 1)
    if cube.dtype not in (np.uint16, np.uint32):
        lowest, highest = cube.min(), cube.max()
        if not (float(lowest) >= 0 and float(highest) <= MOST_COUNTS):
            raise InputError(
                f"counts must lie from 0 to {MOST_COUNTS}, but this frame's run from {lowest} to {highest}"
            )
        cube = (np.rint(cube) if cube.dtype.kind == "f" else cube).astype(np.uint32, order="C")
    if merged_bins > 1:
        end = cube.shape[2] // merged_bins * merged_bins
        merged = cube[..., 0:end:merged_bins].astype(np.uint32)
        for offset in range(1, merged_bins):
            merged += cube[..., offset:end:merged_bins]
        cube = merged
    return np.ascontiguousarray(cube)
