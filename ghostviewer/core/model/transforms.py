"""Flipping, cropping, summing and masking a capture, with all that describes it carried along."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats, Mask
from ghostviewer.core.model.capture import Capture, EchoList, Frame, Truth, pixel_trials_of, with_pixel_trials
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Sensor

AnyCapture = TypeVar("AnyCapture", bound=Capture)

FLIPPED_NOTE = "flipped"
"""The note in which a GSF says which of its axes run against the sensor's files."""


def _moved_sensor(sensor: Sensor, rows: range, cols: range) -> Sensor:
    """The sensor whose pixels are these rows and columns of `sensor`, in this order."""
    lens = sensor.lens and replace(
        sensor.lens,
        cx=(sensor.lens.cx - cols.start) * cols.step,
        cy=(sensor.lens.cy - rows.start) * rows.step,
        p1=sensor.lens.p1 * rows.step,
        p2=sensor.lens.p2 * cols.step,
    )
    above = rows.start + sensor.group_offset_rows
    return replace(
        sensor,
        rows=len(rows),
        cols=len(cols),
        lens=lens,
        group_offset_rows=(above if rows.step > 0 else -above - 1) % (sensor.rows_per_group or 1),
        range_offset_m=None if sensor.range_offset_m is None else _pixels(sensor.range_offset_m, rows, cols),
        bad_pixels=None if sensor.bad_pixels is None else _pixels(sensor.bad_pixels, rows, cols),
    )


def _pixels(image: Array, rows: range, cols: range) -> Array:
    return np.ascontiguousarray(image[np.ix_(rows, cols)])


def _moved_gsf(gsf: Gsf, rows: range, cols: range) -> Gsf:
    down, across = (
        range(size - len(kept), size + len(kept) - 1)[:: kept.step]
        for size, kept in zip(gsf.shape, (rows, cols), strict=True)
    )
    flipped = flipped_axes(gsf) ^ {name for name, kept in (("rows", rows), ("cols", cols)) if kept.step < 0}
    notes = {name: text for name, text in gsf.notes.items() if name != FLIPPED_NOTE}
    ghost = gsf.lens_ghost
    return replace(
        gsf,
        kernels=np.stack([_pixels(kernel, down, across) for kernel in gsf.kernels]),
        weights=np.stack([_pixels(weight, rows, cols) for weight in gsf.weights]),
        uncertainty=_pixels(np.asarray(gsf.uncertainty), rows, cols) if np.ndim(gsf.uncertainty) else gsf.uncertainty,
        lens_ghost=ghost
        and replace(
            ghost,
            image=np.ascontiguousarray(ghost.image[:: rows.step, :: cols.step]),
            centre_row=(ghost.centre_row - rows.start) * rows.step,
            centre_col=(ghost.centre_col - cols.start) * cols.step,
        ),
        notes=notes | ({FLIPPED_NOTE: " ".join(sorted(flipped))} if flipped else {}),
    )


def _moved(capture: AnyCapture, rows: range, cols: range) -> AnyCapture:
    def read_frame(index: int) -> Frame:
        frame = capture.frame(index)
        if isinstance(frame, EchoList):
            return EchoList(*(_pixels(part, rows, cols) for part in vars(frame).values()))
        trials = pixel_trials_of(frame)
        return with_pixel_trials(_pixels(frame, rows, cols), None if trials is None else _pixels(trials, rows, cols))

    def moved_truth(truth: Truth) -> Truth:
        return Truth(**{name: _pixels(values, rows, cols) for name, values in truth.arrays.items()})

    read_truth, read_firmware = capture.read_truth, capture.read_firmware_range_m
    return replace(
        capture,
        sensor=_moved_sensor(capture.sensor, rows, cols),
        gsf=capture.gsf and _moved_gsf(capture.gsf, rows, cols),
        poses=None if capture.poses is None else capture.poses * [cols.step, rows.step, 1, 1],
        read_frame=read_frame,
        read_truth=read_truth and (lambda index: moved_truth(read_truth(index))),
        read_firmware_range_m=read_firmware and (lambda index: _pixels(read_firmware(index), rows, cols)),
    )


def _reversed(shape: tuple[int, ...], rows: bool, cols: bool) -> tuple[range, range]:
    return range(shape[0])[:: -1 if rows else 1], range(shape[1])[:: -1 if cols else 1]


def _within(shape: tuple[int, ...], rows: tuple[int, int], cols: tuple[int, int]) -> tuple[range, range]:
    if not (0 <= rows[0] < rows[1] <= shape[0] and 0 <= cols[0] < cols[1] <= shape[1]):
        raise InputError(
            f"rows {rows[0]}:{rows[1]} and columns {cols[0]}:{cols[1]} are not a part of {shape[0]} x {shape[1]} pixels"
        )
    return range(*rows), range(*cols)


def flip(capture: AnyCapture, *, rows: bool = False, cols: bool = False) -> AnyCapture:
    """Turn a capture upside down (`rows`), mirror it (`cols`), or both."""
    return _moved(capture, *_reversed(capture.sensor.shape, rows, cols))


def crop(capture: AnyCapture, rows: tuple[int, int], cols: tuple[int, int]) -> AnyCapture:
    """Keep the pixels from each start to before each stop. Glare from the others can no longer be predicted."""
    return _moved(capture, *_within(capture.sensor.shape, rows, cols))


def flipped_axes(gsf: Gsf) -> set[str]:
    return set(gsf.notes.get(FLIPPED_NOTE, "").split())


def flip_gsf(gsf: Gsf, *, rows: bool = False, cols: bool = False) -> Gsf:
    return _moved_gsf(gsf, *_reversed(gsf.shape, rows, cols)) if rows or cols else gsf


def crop_gsf(gsf: Gsf, rows: tuple[int, int], cols: tuple[int, int]) -> Gsf:
    return _moved_gsf(gsf, *_within(gsf.shape, rows, cols))


def mask(capture: AnyCapture, ignored: Mask) -> AnyCapture:
    """Treat these (rows, cols) pixels as bad, besides those that are already."""
    masked = replace(capture.sensor, bad_pixels=ignored)
    if capture.sensor.bad_pixels is not None:
        masked = replace(masked, bad_pixels=ignored | capture.sensor.bad_pixels)
    return replace(capture, sensor=masked)


def histograms_of(frame: Frame, purpose: str) -> Array:
    if isinstance(frame, EchoList):
        raise InputError(f"{purpose} needs histograms, and this is a list of echoes")
    return frame


def sum_frames(capture: AnyCapture, count: int) -> AnyCapture:
    """Add each run of `count` frames into one of as many times the trials. A last, shorter run is left out."""
    if not 1 <= count <= len(capture):
        raise InputError(f"{count} frames cannot be summed in a capture of {len(capture)}")
    runs, sensor = len(capture) // count, capture.sensor

    def read_frame(run: int) -> Array:
        total, trials = np.zeros(sensor.shape, np.uint32), []
        for index in range(run * count, (run + 1) * count):
            counts = histograms_of(capture.frame(index), "summing frames")
            trials.append(pixel_trials_of(counts))
            np.add(total, counts, out=total, casting="unsafe")
            if (total < counts).any():
                raise InputError(f"the sum of {count} frames passes {2**32 - 1} counts in a bin; sum fewer")
        if all(each is None for each in trials):
            return total
        everywhere = np.full(sensor.shape[:2], sensor.trials or 0)
        return with_pixel_trials(total, np.sum([everywhere if each is None else each for each in trials], 0))

    return replace(
        _resampled(capture, np.arange(runs * count).reshape(runs, count)),
        sensor=replace(
            sensor,
            trials=sensor.trials and sensor.trials * count,
            count_limit=sensor.count_limit and sensor.count_limit * count,
        ),
        read_frame=read_frame,
    )


def select_frames(capture: AnyCapture, frames: range) -> AnyCapture:
    """Keep these frames only."""
    return _resampled(capture, np.array(frames)[:, None])


def _resampled(capture: AnyCapture, runs: Array) -> AnyCapture:
    """One frame for each row of `runs`: its middle frame, at its mean time."""
    Value = TypeVar("Value")

    def middle(read: Callable[[int], Value]) -> Callable[[int], Value]:
        return lambda run: read(int(runs[run, runs.shape[1] // 2]))

    def mean(times_s: Floats | None) -> Floats | None:
        return None if times_s is None else times_s[runs].mean(1)

    return replace(
        capture,
        frame_count=len(runs),
        read_frame=middle(capture.read_frame),
        read_truth=capture.read_truth and middle(capture.read_truth),
        read_firmware_range_m=capture.read_firmware_range_m and middle(capture.read_firmware_range_m),
        frame_times_s=mean(capture.frame_times_s),
        time_shifts_s=mean(capture.time_shifts_s),
        poses=None if capture.poses is None else capture.poses[runs[:, runs.shape[1] // 2]],
    )
