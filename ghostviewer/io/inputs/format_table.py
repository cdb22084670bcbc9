"""The table of readers. A new format is one module in `inputs` and one row here."""

import re
from importlib import import_module
from pathlib import Path

from ghostviewer.core.model.errors import InputError
from ghostviewer.io.errors import PathLike, reading
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.stored import Contents

READERS = {
    "any_hdf5": (".h5", ".hdf5", ".hdf", ".he5"),
    "matlab": (".mat",),
    "numpy_files": (".npy", ".npz"),
    "tiff": (".tif", ".tiff"),
    "json_logs": (".json", ".gz"),
    "text_logs": (".txt", ".csv", ".tsv", ".log"),
    "binary": (".bin", ".raw", ".dat"),
    "picture": (".png",),
}
_READER_OF = {extension: module for module, extensions in READERS.items() for extension in extensions}
CAPTURE_EXTENSIONS = tuple(extension for extension, module in _READER_OF.items() if module != "picture")


def read_contents(path: PathLike, options: ImportOptions | None = None) -> Contents:
    """What one file holds, read no further than its headers where the format allows."""
    options = options or ImportOptions()
    with reading(path) as file:
        module = _READER_OF.get(file.suffix.lower(), "binary" if options.dtype else "")
        if not module:
            known = " ".join(CAPTURE_EXTENSIONS)
            raise InputError(f"its extension is not one of {known}; for headerless binary, give --dtype")
        contents: Contents = import_module(f"ghostviewer.io.inputs.formats.{module}").read(file.absolute(), options)
        return contents


def natural_order(path: Path) -> list[tuple[str, int]]:
    """A sort key that puts frame_2 before frame_10."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", path.name.lower())[:-1]]


def capture_files(folder: Path) -> list[Path]:
    """The files of a folder that may be captures, in natural order. Dumps, where there are any, are all that count."""
    from ghostviewer.io.inputs.formats.ads6311 import OFFSET_FILE, has_dump_name

    files = [
        file
        for file in sorted(folder.iterdir(), key=natural_order)
        if file.suffix.lower() in CAPTURE_EXTENSIONS
        and file.is_file()
        and not file.name.startswith(".")
        and not file.name.endswith((".summary.csv", ".about.json", ".log"))
    ]
    return list(filter(has_dump_name, files)) or [file for file in files if file.name.lower() != OFFSET_FILE]
