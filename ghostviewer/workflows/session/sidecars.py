"""Files for what exists only in memory, so that a command or a workspace can name it."""

import shutil
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from weakref import WeakKeyDictionary

from ghostviewer.core.model.transforms import flip
from ghostviewer.io.atomic import writing
from ghostviewer.io.capture_file import save_capture
from ghostviewer.io.gsf_file import save_gsf
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.sensor_file import save_sensor
from ghostviewer.workflows.session.documents import ComparisonReference, Document, OpenGsf

_written: WeakKeyDictionary[object, Path] = WeakKeyDictionary()


def stored_document(document: Document, stem: Path) -> tuple[Path, ImportOptions]:
    """A path and options that give this very capture. New files are named after `stem`, and replace none."""
    options, capture = document.options, document.capture
    if document.path and not document.sensor_edited:
        return document.path, options
    reshaped = options.crop or options.flip or options.sum_frames > 1 or options.subtract or options.keep_bins
    if document.path and not reshaped:
        sensor = _sidecar(capture.sensor, stem, ".sensor.toml", partial(save_sensor, capture.sensor))
        return document.path, options.changed(sensor=str(sensor), fields={}, marks={})
    # A GSF file describes the sensor as its files are stored, so the frames are saved that way round.
    axes = options.flipped_axes
    stored = flip(capture, rows="rows" in axes, cols="cols" in axes) if axes else capture
    path = _sidecar(capture, stem, ".capture.h5", partial(save_capture, stored))
    return path, ImportOptions().changed(flip=options.pixel_flip)


def stored_gsf(gsf: OpenGsf | None, document: Document, stem: Path) -> Path | str:
    """Its file or its recipe; "" if there is none, or if it is the capture's own."""
    if gsf is None or gsf.with_capture:
        return ""
    # A capture that is stored already cropped no longer fits the file or the recipe of the whole sensor.
    named = "" if document.sensor_edited and document.options.crop else gsf.path or gsf.recipe
    return named or _sidecar(gsf.gsf, stem, ".gsf.h5", partial(save_gsf, gsf.gsf))


def stored_ranges(reference: ComparisonReference, stem: Path) -> Path:
    path = reference.range_path
    assert path
    return _sidecar(reference, stem, path.suffix, partial(shutil.copyfile, path)) if reference.is_temporary else path


def _sidecar(thing: object, stem: Path, extension: str, save: Callable[[Path], object]) -> Path:
    path, stem = _written.get(thing), stem.absolute()
    if path is None or path.parent != stem.parent or not path.exists():
        names = (stem.with_name(f"{stem.name}-{number}{extension}") for number in count(1))
        path = next(name for name in names if not name.exists())
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        save(path)
        _written[thing] = path
    return path
