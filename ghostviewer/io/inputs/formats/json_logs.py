"""JSON, plain or gzipped: a TMF8829's log or a TMF8820's recording."""

import gzip
import json
from pathlib import Path

from ghostviewer.core.model.errors import InputError
from ghostviewer.io.checks import require_memory
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.stored import Contents
from ghostviewer.io.inputs.vendors import tmf882x_logs, tmf8829

_PARSED_BYTES_PER_BYTE = 12
_CHUNK_BYTES = 2**24


def read(path: Path, options: ImportOptions) -> Contents:
    gzipped = path.suffix.lower() == ".gz"
    if gzipped and Path(path.stem).suffix.lower() not in (".json", ""):
        raise InputError("only JSON is read gzipped; unpack it first")
    text = bytearray()
    with gzip.open(path) if gzipped else path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            text += chunk
            require_memory(len(text) * _PARSED_BYTES_PER_BYTE, "the recording")
    parsed = json.loads(text)
    is_tmf8829 = isinstance(parsed, dict) and "Result_Set" in parsed
    return tmf8829.read_log(parsed) if is_tmf8829 else tmf882x_logs.read_recording(parsed)
