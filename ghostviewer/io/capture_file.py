"""The capture file: frames with their sensor, and optionally truth, times and a GSF."""

from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.capture import Capture, EchoList, Frame, Truth, pixel_trials_of, with_pixel_trials
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.pulse import Pulse
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.transforms import FLIPPED_NOTE
from ghostviewer.io import hdf5, hdf5_chunks
from ghostviewer.io.atomic import atomic_write
from ghostviewer.io.checks import as_counts, as_echo_list, require_frame_fits, shape_text
from ghostviewer.io.description import (
    SENSOR_FIELDS,
    SHAPE_FIELDS,
    Description,
    build_sensor,
    describe,
    parse_provenance,
    typed_value,
)
from ghostviewer.io.errors import PathLike
from ghostviewer.io.gsf_file import read_gsf, write_gsf

_ECHO_DATASETS = {field.name: f"echoes/{field.name}" for field in fields(EchoList)}
_ATTRIBUTES = [name for name in SENSOR_FIELDS if not name.startswith("pulse_")]
_SENSOR_DATASETS = {"range_offset_m": None, "bad_pixels": bool, "bin_widths": float}
_TRUTH_AXES = {"range_m": (), "label": (), "span_m": (2,), "nearest_m": (2,)}  # After frames, rows and columns.
_CHUNK_BYTES = 2**21


def load_capture_file(path: PathLike) -> Capture:
    """Read the header. The file is opened again for each frame, so nothing stays open."""
    path = Path(path)
    with hdf5.open_hdf5(path, "capture") as file:
        has_echoes = hdf5.find(file, "echoes") is not None
        stored = hdf5.dataset(file, _ECHO_DATASETS["counts"] if has_echoes else "histograms")
        if stored.ndim != 4 or not stored.shape[0]:
            raise InputError(f"{stored.name} is {shape_text(stored.shape)}, not (frames, rows, cols, bins)")
        require_frame_fits(stored.shape[1:], stored.dtype.itemsize)
        shape = dict(zip(SHAPE_FIELDS, stored.shape[1 : 3 if has_echoes else 4], strict=False))

        def has(name: str, axes: int, *further: int) -> bool:
            present, wanted = hdf5.find(file, name) is not None, (*stored.shape[:axes], *further)
            if present and (found := hdf5.dataset(file, name).shape) != wanted:
                raise InputError(f"{name} is {shape_text(found)}, not {shape_text(wanted)}")
            return present

        if has_echoes and not all(has(name, 4) for name in _ECHO_DATASETS.values()):
            raise InputError(f"a list of echoes needs {', '.join(_ECHO_DATASETS.values())}")
        if has("pixel_trials", 3) and has_echoes:
            raise InputError("pixel_trials goes with histograms, and this is a list of echoes")
        truths = [name for name, further in _TRUTH_AXES.items() if has(f"truth/{name}", 3, *further)]
        if ("span_m" in truths) != ("nearest_m" in truths):
            raise InputError("truth by echo needs both truth/span_m and truth/nearest_m")
        shifts_s = hdf5.read_array(file, "time_shifts_s") if has("time_shifts_s", 1) else None
        if shifts_s is not None and not np.isfinite(shifts_s).all():
            raise InputError("time_shifts_s must be finite")
        gsf, whole_path = hdf5.find(file, "gsf"), path.absolute()
        return Capture(
            build_sensor(read_description(hdf5.find(file, "sensor")), shape),
            stored.shape[0],
            partial(_read_frame, whole_path, has_echoes),
            read_truth=partial(_read_truth, whole_path, truths) if "range_m" in truths else None,
            read_firmware_range_m=partial(_read, whole_path, "firmware_range_m")
            if has("firmware_range_m", 3)
            else None,
            name=path.stem,
            simulated=hdf5.is_simulated(file),
            frame_times_s=hdf5.read_array(file, "frame_times_s") if has("frame_times_s", 1) else None,
            time_shifts_s=shifts_s,
            gsf=None if gsf is None else read_gsf(gsf),
            poses=_checked_poses(hdf5.read_optional(file, "poses"), stored.shape[0]),
        )


def _checked_poses(poses: Array | None, frames: int) -> Array | None:
    if poses is None:
        return None
    if poses.shape != (frames, 4, 4):
        raise InputError(f"poses is {shape_text(poses.shape)}, not {shape_text((frames, 4, 4))}")
    turns = poses[:, :3, :3]
    rigid = np.allclose(turns @ turns.swapaxes(1, 2), np.eye(3), atol=0.01) and np.allclose(poses[:, 3], [0, 0, 0, 1])
    if not (rigid and np.isfinite(poses).all()):
        raise InputError("each of the poses must be a rotation, a translation in its last column, and 0 0 0 1 below")
    return poses


def _read(path: Path, name: str, index: int) -> Array:
    with hdf5.open_hdf5(path) as file:
        return np.asarray(hdf5.dataset(file, name)[index])


def _read_frame(path: Path, has_echoes: bool, index: int) -> Frame:
    with hdf5.open_hdf5(path) as file:
        if has_echoes:
            return as_echo_list(*(hdf5.dataset(file, name)[index] for name in _ECHO_DATASETS.values()))
        counts = as_counts(hdf5_chunks.read_frame(hdf5.dataset(file, "histograms"), index))
        if hdf5.find(file, "pixel_trials") is None:
            return counts
        trials = hdf5.dataset(file, "pixel_trials")[index]
        if (wrong := ~(np.isfinite(trials) & (trials >= 0) & (trials == trials.round()))).any():
            raise InputError(f"pixel_trials must be whole numbers from 0, not {trials[wrong][0]:g}")
        return with_pixel_trials(counts, trials.astype(np.int64))


def _read_truth(path: Path, names: list[str], index: int) -> Truth:
    with hdf5.open_hdf5(path) as file:
        arrays = {name: np.asarray(hdf5.dataset(file, f"truth/{name}")[index]) for name in names}
    return Truth(**{"label": np.isfinite(arrays["range_m"]).astype(np.uint8)} | arrays)


def read_description(group: Any) -> Description:
    if group is None:
        return {}
    header = hdf5.attributes(group)
    description = {name: typed_value(name, value) for name, value in header.items() if name in _ATTRIBUTES}
    if (pulse := hdf5.find(group, "pulse")) is not None:
        if "step_s" not in pulse.attrs:
            raise InputError("sensor/pulse lacks its attribute step_s")
        description["pulse"] = Pulse(hdf5.read_array(group, "pulse"), float(pulse.attrs["step_s"]))
    for name, dtype in _SENSOR_DATASETS.items():
        if (image := hdf5.read_optional(group, name)) is not None:
            description[name] = np.asarray(image, dtype)
    if (marks := hdf5.find(group, "provenance")) is not None:
        description["provenance"] = parse_provenance(hdf5.attributes(marks))
    return description


def write_sensor(group: Any, sensor: Sensor) -> None:
    fields = {name: value for name, value in describe(sensor).items() if name not in _SENSOR_DATASETS}
    group.attrs.update({name: value for name, value in fields.items() if name in SENSOR_FIELDS})
    hdf5.write_arrays(group, **{name: getattr(sensor, name) for name in _SENSOR_DATASETS})
    if sensor.pulse:
        group.create_dataset("pulse", data=sensor.pulse.samples).attrs["step_s"] = sensor.pulse.step_s
    group.create_group("provenance").attrs.update({name: str(mark) for name, mark in sensor.provenance.items()})


def write_header(file: Any, sensor: Sensor, gsf: Gsf | None) -> None:
    write_sensor(file.create_group("sensor"), sensor)
    if gsf:
        # Whatever flips brought them here, the GSF lies as this file's frames do.
        notes = {name: text for name, text in gsf.notes.items() if name != FLIPPED_NOTE}
        write_gsf(file.create_group("gsf"), replace(gsf, notes=notes))


def frame_chunks(array: Array) -> tuple[int, ...]:
    """The chunks of a dataset that holds one such array for each frame."""
    return 1, min(max(_CHUNK_BYTES // array[0].nbytes, 1), len(array)), *array.shape[1:]


def save_capture(
    capture: Capture,
    path: PathLike,
    *,
    overwrite: bool = False,
    inputs: Iterable[PathLike] = (),
    on_frame: Callable[[int], object] | None = None,
) -> None:
    """Write a capture file, a frame at a time. `on_frame` hears of each frame written, and may raise Cancelled."""
    if any(
        times is not None and len(times) != len(capture) for times in (capture.frame_times_s, capture.time_shifts_s)
    ):
        raise InputError(f"a capture of {len(capture)} frames needs as many frame times and time shifts, or none")
    with (
        atomic_write(path, overwrite=overwrite, inputs=inputs) as temporary,
        hdf5.create_hdf5(temporary, "capture", simulated=capture.simulated) as file,
    ):
        write_header(file, capture.sensor, capture.gsf)
        hdf5.write_arrays(file, frame_times_s=capture.frame_times_s, time_shifts_s=capture.time_shifts_s)
        hdf5.write_arrays(file, poses=_checked_poses(capture.poses, len(capture)))
        for index in range(len(capture)):
            arrays = frame_arrays(capture, index)
            for name in ("pixel_trials", "truth/span_m"):
                if index and (name in arrays) != (name in file):
                    raise InputError(f"frames 0 and {index} cannot share a file, since only one of them has {name}")
            for name, array in arrays.items():
                if name not in file:
                    file.create_dataset(
                        name, (len(capture), *array.shape), array.dtype, chunks=frame_chunks(array), **hdf5.COMPRESSED
                    )
                hdf5_chunks.write_frame(file[name], index, array)
            if on_frame:
                on_frame(index)


def frame_arrays(capture: Capture, index: int) -> dict[str, Array]:
    frame = capture.frame(index)
    if isinstance(frame, EchoList):
        arrays = {stored: getattr(frame, name) for name, stored in _ECHO_DATASETS.items()}
    elif frame.shape == capture.sensor.shape:
        arrays = {"histograms": as_counts(frame)}
        if (trials := pixel_trials_of(frame)) is not None:
            arrays["pixel_trials"] = trials.astype(np.uint64)
    else:
        raise InputError(f"frame {index} is {shape_text(frame.shape)}, not {shape_text(capture.sensor.shape)}")
    if truth := capture.truth(index):
        arrays |= {f"truth/{name}": values for name, values in truth.arrays.items()}
        arrays["truth/label"] = truth.label.astype(np.uint8)
    if capture.read_firmware_range_m:
        arrays["firmware_range_m"] = capture.read_firmware_range_m(index)
    return arrays
