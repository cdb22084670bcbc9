"""The spot file: flashlight frames and their darks."""

from collections.abc import Iterable

import numpy as np

from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.spots import Spots
from ghostviewer.io import hdf5
from ghostviewer.io.atomic import atomic_write
from ghostviewer.io.errors import PathLike


def load_spots(path: PathLike) -> Spots:
    """Read a spot file."""
    with hdf5.open_hdf5(path, "spots") as file:
        limit = hdf5.attributes(file).get("count_limit")
        spots = Spots(
            hdf5.read_array(file, "lit"),
            hdf5.read_optional(file, "dark"),
            exposure_s=hdf5.read_optional(file, "exposure_s"),
            count_limit=None if limit is None else float(limit),
            simulated=hdf5.is_simulated(file),
        )
        if not all(np.isfinite(frames).all() for frames in (spots.lit, spots.dark) if frames is not None):
            raise InputError("its frames must hold finite numbers only")
        if spots.dark is not None and ((spots.lit < 0).any() or (spots.dark < 0).any()):
            raise InputError("its counts cannot be negative before the darks are subtracted")
        exposure_s = spots.exposure_s
        if exposure_s is not None and not (exposure_s.shape == spots.lit.shape[:1] and (exposure_s > 0).all()):
            raise InputError("exposure_s must hold one positive time a spot")
        return spots


def save_spots(spots: Spots, path: PathLike, *, overwrite: bool = False, inputs: Iterable[PathLike] = ()) -> None:
    """Write a spot file."""
    with (
        atomic_write(path, overwrite=overwrite, inputs=inputs) as temporary,
        hdf5.create_hdf5(temporary, "spots", simulated=spots.simulated) as file,
    ):
        hdf5.write_arrays(file, lit=spots.lit, dark=spots.dark, exposure_s=spots.exposure_s)
        if spots.count_limit is not None:
            file.attrs["count_limit"] = spots.count_limit
