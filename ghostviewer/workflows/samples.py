"""The files that come with the package."""

from pathlib import Path

DATA_FOLDER = Path(__file__).parents[1] / "data"
ICON = DATA_FOLDER / "icon.svg"
SAMPLE_SCENE = "child"
SAMPLE_CAPTURE = DATA_FOLDER / f"{SAMPLE_SCENE}.h5"
"""Simulated. It carries its own GSF."""


def thumbnail_path(scene: str) -> Path:
    return DATA_FOLDER / "thumbnails" / f"{scene}.png"
