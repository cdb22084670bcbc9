"""One cube saved in every input format, as other programs would save it."""

import h5py
import numpy as np
import tifffile
from scipy.io import savemat

DUMP_NAME = "RawDataHistogramMap_frame_{}_1700000000.txt"


def save_text(path, cube, separator=" ", end="\n"):
    lines = cube.reshape(-1, cube.shape[-1]).tolist()
    path.write_bytes("".join(separator.join(map(str, line)) + end for line in lines).encode())


def save_matlab_73(path, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            if values.dtype == object:
                references = np.empty(values.shape, h5py.ref_dtype)
                for number, (at, times) in enumerate(np.ndenumerate(values)):
                    element = file.create_dataset(f"#refs#/{number}", data=times[None] if times.size else [0, 0])
                    if not times.size:
                        element.attrs["MATLAB_empty"] = 1
                    references[at] = element.ref
                values = references
            file.create_dataset(name, data=values.T).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_hdf5(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)


def photon_times(cube, first_bin=0):
    cell = np.empty(cube.shape[:2], object)
    for pixel in np.ndindex(cell.shape):
        cell[pixel] = np.repeat(np.arange(cube.shape[2], dtype=np.uint16) + first_bin, cube[pixel])
    return cell


def _save_pages(path, cube):
    for page in cube.transpose(2, 0, 1):
        tifffile.imwrite(path, page, append=True)


def _save_indexed_csv(path, cube):
    pixels = np.random.default_rng(0).permutation(list(np.ndindex(cube.shape[:2])))
    lines = [["row", "col", *(f"bin_{i}" for i in range(cube.shape[2]))], *([*p, *cube[*p]] for p in pixels)]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))


def _photograph(cube):
    return np.zeros((8 * cube.shape[0], 8 * cube.shape[1], 3), np.uint8)


# File name: how to save a (rows, cols, bins) cube, and the choices that it needs besides the sensor.
FORMATS = {
    DUMP_NAME.format(0): (lambda path, cube: save_text(path, cube, end=" \r\n"), {}),
    "plain.csv": (lambda path, cube: save_text(path, cube, ","), {}),
    "indexed.csv": (_save_indexed_csv, {}),
    "cube.npy": (np.save, {}),
    "time_first_floats.npy": (lambda path, cube: np.save(path, cube.transpose(2, 0, 1).astype(">f8")), {}),
    "transposed.npy": (lambda path, cube: np.save(path, cube.T), {}),
    "flattened.npy": (lambda path, cube: np.save(path, cube.reshape(-1, cube.shape[2])), {}),
    "with_photograph.npz": (lambda path, cube: np.savez_compressed(path, photo=_photograph(cube), arr=cube), {}),
    "v5.mat": (lambda path, cube: savemat(path, {"I": _photograph(cube), "h": cube * 1.0, "n": 3}), {}),
    "struct.mat": (lambda path, cube: savemat(path, {"run": {"h": cube, "note": "x"}}, do_compression=True), {}),
    "by_columns.mat": (
        lambda path, cube: savemat(path, {"h": cube.reshape(-1, cube.shape[2], order="F")}),
        {"axes": "cols*rows,bins"},
    ),
    "v73.mat": (lambda path, cube: save_matlab_73(path, meas=cube.transpose(2, 0, 1).astype("f4")), {}),
    "photons_v5.mat": (lambda path, cube: savemat(path, {"t": photon_times(cube, 1)}), {"time_unit": "bins-from-1"}),
    "photons_v73.mat": (lambda path, cube: save_matlab_73(path, t=photon_times(cube)), {"time_unit": "bins"}),
    "nested.hdf5": (lambda path, cube: save_hdf5(path, **{"run/1/data": cube[None], "run/gain": [1, 2]}), {}),
    "stack.tif": (lambda path, cube: tifffile.imwrite(path, cube.transpose(2, 0, 1), photometric="minisblack"), {}),
    "pages.TIFF": (_save_pages, {}),
    "raw.bin": (
        lambda path, cube: path.write_bytes(b"head" + cube.astype(">u4").tobytes()),
        {"dtype": ">u4", "header_bytes": 4, "axes": "rows,cols,bins"},
    ),
}
