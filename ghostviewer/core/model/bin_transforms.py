"""Dropping and reversing a capture's bins, with its timing carried along."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.capture import EchoList, Frame, pixel_trials_of, with_pixel_trials
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.transforms import AnyCapture


def keep_bins(capture: AnyCapture, start: int, stop: int) -> AnyCapture:
    """Keep the bins from `start` to before `stop`. Time zero moves with them, so every range stays as it was."""
    sensor = capture.sensor
    if not 0 <= start < stop <= sensor.bins:
        raise InputError(f"bins {start}:{stop} are not a part of its {sensor.bins} bins")
    widths, time_zero_s = sensor.bin_widths, sensor.time_zero_s
    if start and time_zero_s is not None:
        dropped_bins = start if widths is None else float(widths[:start].sum())
        time_zero_s = sensor.bin_width_s and time_zero_s - dropped_bins * sensor.bin_width_s
    kept = replace(
        sensor, bins=stop - start, time_zero_s=time_zero_s, bin_widths=None if widths is None else widths[start:stop]
    )
    return replace(_rebinned(capture, slice(start, stop), lambda time: time - start, kept.bins), sensor=kept)


def reverse_bins(capture: AnyCapture) -> AnyCapture:
    """For a timer that a photon starts and the laser stops. The sensor describes time as it runs afterwards."""
    bins = capture.sensor.bins
    return _rebinned(capture, slice(None, None, -1), lambda time: bins - time, bins)


def _rebinned(capture: AnyCapture, chosen: slice, moved: Callable[[Floats], Floats], bins: int) -> AnyCapture:
    def read_frame(index: int) -> Frame:
        frame = capture.frame(index)
        if not isinstance(frame, EchoList):
            return with_pixel_trials(np.ascontiguousarray(frame[..., chosen]), pixel_trials_of(frame))
        time_bins = moved(frame.time_bins)
        stays = (frame.counts > 0) & (time_bins >= 0) & (time_bins <= bins)
        return EchoList(*(np.where(stays, part, 0) for part in (frame.counts, time_bins, frame.width_bins)))

    return replace(capture, read_frame=read_frame)
