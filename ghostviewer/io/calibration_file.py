"""The file of an unfinished calibration. It holds its frames and fits, so it needs no other file."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from ghostviewer.calibration.spots.finding import Flag, SpotEdit
from ghostviewer.calibration.spots.pairing import Role, SpotFrame
from ghostviewer.calibration.work import ORIENTATIONS, Fit, Work
from ghostviewer.core.model.errors import InputError
from ghostviewer.io import hdf5
from ghostviewer.io.atomic import atomic_write
from ghostviewer.io.capture_file import read_description, write_sensor
from ghostviewer.io.description import build_sensor
from ghostviewer.io.errors import PathLike
from ghostviewer.io.gsf_file import read_gsf, write_gsf


class _FrameHeader(BaseModel):
    name: str
    role: Role | None
    darks: tuple[str, ...] | None
    edit: SpotEdit
    exposure_s: float | None
    count_limit: float | None
    simulated: bool
    serial: str = ""
    flags: dict[Flag, str] = {}


class _Header(BaseModel):
    frames: list[_FrameHeader]
    spots_keys: list[str]
    chosen_fit: int
    orientation: str
    serial: str
    date: str


def save_work(work: Work, path: PathLike, *, overwrite: bool = False, inputs: Iterable[PathLike] = ()) -> None:
    frames = [_FrameHeader.model_validate(frame, from_attributes=True) for frame in work.frames]
    header = _Header.model_validate(vars(work) | {"frames": frames, "spots_keys": [fit.spots_key for fit in work.fits]})
    with (
        atomic_write(path, overwrite=overwrite, inputs=inputs) as temporary,
        hdf5.create_hdf5(temporary, "calibration") as file,
    ):
        file.attrs["header"] = header.model_dump_json()
        hdf5.write_arrays(file, images=np.array([frame.image for frame in work.frames]))
        if work.sensor:
            write_sensor(file.create_group("sensor"), work.sensor)
        for index, fit in enumerate(work.fits):
            group = file.create_group(f"fits/{index}")
            write_gsf(group, fit.gsf)
            hdf5.write_arrays(group, spot_positions=fit.spot_positions, spot_errors=fit.spot_errors)
            group.attrs["file_name"] = fit.file_name


def load_work(path: PathLike) -> Work:
    with hdf5.open_hdf5(path, "calibration") as file:
        try:
            header = _Header.model_validate_json(hdf5.attributes(file).get("header", ""))
        except ValidationError:
            raise InputError("its header is damaged") from None
        images, sensor = hdf5.read_array(file, "images"), hdf5.find(file, "sensor")
        chosen_exists = -1 <= header.chosen_fit < len(header.spots_keys)
        if header.orientation not in ORIENTATIONS or not chosen_exists or (header.frames and images.ndim != 3):
            raise InputError("its header does not fit its contents")
        work = Work(
            None if sensor is None else build_sensor(read_description(sensor)),
            tuple(SpotFrame(image=image, **dict(frame)) for frame, image in zip(header.frames, images, strict=True)),
            header.orientation,
            serial=header.serial,
            date=header.date,
        )
        for index, key in enumerate(header.spots_keys):
            work = work.with_fit(_read_fit(hdf5.find(file, f"fits/{index}"), key))
        return replace(work, chosen_fit=header.chosen_fit)


def _read_fit(group: Any, spots_key: str) -> Fit:
    positions, errors = (hdf5.read_array(group, name) for name in ("spot_positions", "spot_errors"))
    return Fit(read_gsf(group), positions, errors, spots_key, str(hdf5.attributes(group).get("file_name", "")))
