"""What a presenter has set up for a capture: a pixel, region and camera for each step, and a photo."""

import hashlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.model.errors import InputError
from ghostviewer.display.camera import Camera
from ghostviewer.io.atomic import atomic_write, writing
from ghostviewer.io.errors import reading

_FORMER_NAMES = {"limits": "wipe"}
"""A step takes over what was set up for the one that it replaced."""


class Bookmark(BaseModel):
    """An empty field leaves the choice to the tour."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    pixel: tuple[NonNegativeInt, NonNegativeInt] | None = None
    region: Region | None = None
    camera: Camera | None = None


class Bookmarks(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal["ghostviewer-tour"] = "ghostviewer-tour"
    version: Literal[1] = 1
    steps: dict[str, Bookmark] = {}
    photo: Path | None = None

    def of(self, step: str) -> Bookmark:
        return self.steps.get(step) or self.steps.get(_FORMER_NAMES.get(step, step)) or Bookmark()

    def without(self, step: str) -> dict[str, Bookmark]:
        return {name: mark for name, mark in self.steps.items() if name not in (step, _FORMER_NAMES.get(step))}


def bookmarks_path(folder: Path, capture_path: Path) -> Path:
    """Bookmarks are kept in a folder of the app's, since a capture may lie where nothing can be written."""
    digest = hashlib.sha256(bytes(capture_path.resolve())).hexdigest()[:12]
    return folder / f"{capture_path.stem[:40]}-{digest}.tour.json"


def load_bookmarks(path: Path) -> Bookmarks:
    if not path.exists():
        return Bookmarks()
    with reading(path):
        try:
            return Bookmarks.model_validate_json(path.read_text("utf-8-sig"))
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"it is not a tour that can be read ({' '.join(map(str, first['loc']))}: {first['msg']})"
            ) from None


def save_bookmarks(bookmarks: Bookmarks, path: Path) -> None:
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path, overwrite=True) as temporary:
        temporary.write_text(bookmarks.model_dump_json(indent=2), "utf-8")
