"""The answers that the user gave for earlier files."""

import hashlib
import json
from pathlib import Path

from ghostviewer.app.session.folders import preferences
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.stored import Contents

_MOST = 100


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def file_key(path: Path) -> str:
    """Stands for this very file, until it changes."""
    return _digest(path.absolute(), path.is_file() and (path.stat().st_size, path.stat().st_mtime_ns))


def likeness_key(path: Path, contents: Contents | None) -> str:
    """Stands for files of this format with these arrays, or for headerless ones of this size."""
    if contents is None or [array.name for array in contents.arrays] == ["headerless"]:
        return _digest(path.suffix.lower(), path.is_file() and path.stat().st_size)
    return _digest(contents.title, [(array.name, array.shape[-3:]) for array in contents.arrays])


def _answers() -> dict[str, dict[str, object]]:
    try:
        return dict(json.loads(str(preferences().value("imports", "{}"))))
    except (ValueError, TypeError):
        return {}


def recall(key: str) -> ImportOptions | None:
    try:
        return ImportOptions().changed(**_answers()[key])
    except (KeyError, TypeError, InputError):
        return None


def remember(options: ImportOptions, *keys: str) -> None:
    older = {key: answer for key, answer in _answers().items() if key not in keys}
    answers = older | dict.fromkeys(keys, options.model_dump(exclude_defaults=True))
    preferences().setValue("imports", json.dumps(dict(list(answers.items())[-_MOST:])))
