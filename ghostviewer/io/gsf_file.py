"""The GSF file, and the same group inside a capture file."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf, LensGhost, parametric_gsf
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.io import hdf5
from ghostviewer.io.atomic import atomic_write
from ghostviewer.io.errors import PathLike

PARAMETRIC = "parametric:"
WORK_SUFFIX = ".calibration.h5"
"""Of a calibration in progress. It stands here so that telling such a file does not load the fits."""
_GHOST_ATTRIBUTES = ("centre_row", "centre_col", "magnification")


def load_gsf(path: PathLike) -> Gsf:
    """Read a GSF file, or the GSF that a capture file carries."""
    with hdf5.open_hdf5(path) as file:
        embedded = hdf5.kind_of(file) == "capture" and hdf5.find(file, "gsf") is not None
    with hdf5.open_hdf5(path, "capture" if embedded else "gsf") as file:
        return read_gsf(hdf5.find(file, "gsf") if embedded else file)


def gsf_for(name: str, sensor: Sensor) -> Gsf:
    """The GSF in a file, or the one that text such as parametric:OUTSCATTER[,CORE_PX[,FALLOFF]] describes."""
    if not name.startswith(PARAMETRIC):
        return load_gsf(name)
    words = name.removeprefix(PARAMETRIC).split(",")
    try:
        shape = dict(zip(("outscatter", "core_px", "falloff")[: len(words)], map(float, words), strict=True))
    except ValueError:
        raise InputError(
            f"a parametric GSF is given as {PARAMETRIC}OUTSCATTER[,CORE_PX[,FALLOFF]], not {name}"
        ) from None
    return parametric_gsf(sensor.rows, sensor.cols, **shape)


def save_gsf(gsf: Gsf, path: PathLike, *, overwrite: bool = False, inputs: Iterable[PathLike] = ()) -> None:
    """Write a GSF file, without loss."""
    with (
        atomic_write(path, overwrite=overwrite, inputs=inputs) as temporary,
        hdf5.create_hdf5(temporary, "gsf") as file,
    ):
        write_gsf(file, gsf)


def read_gsf(group: Any) -> Gsf:
    header, notes = hdf5.attributes(group), hdf5.find(group, "notes")
    uncertainty, spill = hdf5.read_array(group, "uncertainty"), header.get("beam_spill")
    return Gsf(
        hdf5.read_array(group, "kernels"),
        hdf5.read_array(group, "weights"),
        uncertainty=uncertainty if uncertainty.ndim else float(uncertainty),
        beam_spill=None if spill is None else tuple(map(float, spill)),
        delay_shares=hdf5.read_optional(group, "delay_shares"),
        delay_step_s=float(header.get("delay_step_s", 0)),
        serial=str(header.get("serial", "")),
        notes={} if notes is None else {name: str(text) for name, text in hdf5.attributes(notes).items()},
        lens_ghost=_read_lens_ghost(group),
        core_px=float(header.get("core_px", 0)),
    )


def _read_lens_ghost(group: Any) -> LensGhost | None:
    if (image := hdf5.read_optional(group, "lens_ghost")) is None:
        return None
    header = hdf5.attributes(hdf5.find(group, "lens_ghost"))
    if lacking := [name for name in _GHOST_ATTRIBUTES if not isinstance(header.get(name), int | float)]:
        raise InputError(f"its lens ghost has no number for {lacking[0]}")
    return LensGhost(image, *(float(header[name]) for name in _GHOST_ATTRIBUTES))


def write_gsf(group: Any, gsf: Gsf) -> None:
    group.create_dataset("kernels", data=gsf.kernels, chunks=(1, *gsf.kernels.shape[1:]), **hdf5.COMPRESSED)
    hdf5.write_arrays(
        group, weights=gsf.weights, uncertainty=np.asarray(gsf.uncertainty), delay_shares=gsf.delay_shares
    )
    group.attrs.update(delay_step_s=gsf.delay_step_s, serial=gsf.serial, core_px=gsf.core_px)
    if ghost := gsf.lens_ghost:
        hdf5.write_arrays(group, lens_ghost=ghost.image)
        group["lens_ghost"].attrs.update({name: getattr(ghost, name) for name in _GHOST_ATTRIBUTES})
        group.file.attrs["version"] = hdf5.LENS_GHOST_VERSION
    if gsf.beam_spill is not None:
        group.attrs["beam_spill"] = np.array(gsf.beam_spill, float)
    group.create_group("notes", track_order=True).attrs.update(gsf.notes)
