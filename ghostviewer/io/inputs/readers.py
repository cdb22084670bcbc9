"""A capture from any file or folder, with the user's choices applied."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ghostviewer.core.model import bin_transforms, transforms
from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.capture import Capture, Frame
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Provenance, Sensor
from ghostviewer.io.checks import as_counts, require_frame_fits, require_numbers, shape_text
from ghostviewer.io.description import (
    SHAPE_FIELDS,
    Description,
    build_sensor,
    describe,
    overlaid,
    parse_provenance,
)
from ghostviewer.io.errors import ChoiceNeeded, NotACapture, PathLike, about, reading
from ghostviewer.io.inputs.echo_lists import WITHOUT_WIDTHS, echo_arrays, echo_capture, photon_capture
from ghostviewer.io.inputs.format_table import capture_files, read_contents
from ghostviewer.io.inputs.formats import ads6311
from ghostviewer.io.inputs.images import load_image, only_array
from ghostviewer.io.inputs.layout import choose_array, choose_layout, named
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.sequences import sequence_of
from ghostviewer.io.inputs.stored import Contents
from ghostviewer.io.inputs.vendors import tmf882x
from ghostviewer.io.sensor_file import files_of_sensor, load_description, parse_description

_FLASH_AND_NOT_PARALYSABLE = {"rows_per_group": 0, "paralysable": False}
_UNLESS_TOLD = {
    **_FLASH_AND_NOT_PARALYSABLE,
    "provenance": dict.fromkeys(_FLASH_AND_NOT_PARALYSABLE, Provenance.ASSUMED),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class LoadedCapture(Capture):
    """A capture that knows where it came from."""

    reading: str
    """Which variable was read and how, where the format leaves that open."""
    stored_sensor: Sensor
    """The sensor before any sum, crop or flip."""
    files: tuple[Path, ...]
    """Every file that it depends on. No output may replace one."""
    options: ImportOptions = field(default_factory=ImportOptions)
    cautions: tuple[str, ...] = ()
    """What was assumed or left out in reading it, for the user to be told."""

    def carry_gsf(self, gsf: Gsf) -> Gsf:
        """A GSF of the sensor as its files are stored, cropped and flipped as this capture was."""

        def turned(gsf: Gsf, axes: set[str]) -> Gsf:
            return transforms.flip_gsf(gsf, rows="rows" in axes, cols="cols" in axes)

        if self.options.crop and gsf.shape == self.stored_sensor.shape[:2]:
            gsf = transforms.crop_gsf(turned(gsf, transforms.flipped_axes(gsf)), *self.options.crop_spans)
        return turned(gsf, transforms.flipped_axes(gsf) ^ self.options.flipped_axes)


def load_capture(
    path: PathLike, *, sensor: Sensor | PathLike | None = None, options: ImportOptions | None = None, **choices: Any
) -> LoadedCapture:
    """Open a file of any readable format, or a folder of files that hold one frame each. Frames are read on demand.

    `sensor` is a Sensor, a preset's name, a TOML file or another capture; it overrides what the file says.
    `choices` are fields of ImportOptions, such as variable="meas" or flip="rows".
    Raises ChoiceNeeded where the file is ambiguous, and InputError for any other fault. Only a cube with two equal
    axes and a much longer one opens undecided, with that one as time, and then the capture's `cautions` say so.
    """
    options = (options or ImportOptions()).changed(**choices)
    if sensor is not None and not isinstance(sensor, Sensor):
        options = options.changed(sensor=str(sensor))
    with reading(path) as source:
        files = sequence_files(source)
        given = given_descriptions(options, sensor if isinstance(sensor, Sensor) else None)
        return assemble(source, files, read_contents(files[0], options), given, options)


def sequence_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = capture_files(path)
    if len(kinds := sorted({file.suffix.lower() for file in files})) != 1:
        holds = f"it mixes {', '.join(kinds)}" if kinds else "it holds none that can be read"
        raise InputError(f"a folder opens as a sequence of files of one format, and {holds}")
    return files


def given_descriptions(options: ImportOptions, sensor: Sensor | None = None) -> list[Description]:
    """What the user says of the sensor, the weightiest last."""
    base = describe(sensor) if sensor else load_description(options.sensor) if options.sensor else {}
    shape = dict(zip(SHAPE_FIELDS, filter(None, options.shape.split("x")), strict=False))
    return [base, parse_description(shape | options.fields) | {"provenance": parse_provenance(options.marks)}]


def assemble(
    path: Path, files: list[Path], first: Contents, given: list[Description], options: ImportOptions
) -> LoadedCapture:
    """The capture of files whose first has been read already."""
    with about(files[0]):
        if first.about:
            raise NotACapture("result")
        capture, how, doubt, cautions = _interpret(first, given, options)
    capture = replace(capture, read_frame=_naming(files[0].absolute(), capture.read_frame, len(capture)))
    if len(files) > 1:
        capture = sequence_of(
            [file.absolute() for file in files],
            capture,
            lambda file: _interpret(read_contents(file, options), given, options).capture,
        )
    if capture.frame_times_s is None and len(capture) == len(files):
        capture = replace(capture, frame_times_s=ads6311.frame_times_s(files))
    cautions += (f"the longest axis is taken as time, but {doubt.args[0]}",) if doubt else ()
    inputs = *files, *first.side_files, *map(Path, options.paths), *files_of_sensor(options.sensor)
    loaded = LoadedCapture(
        **vars(replace(capture, name=path.resolve().name if path.is_dir() else path.stem)),
        reading=how,
        stored_sensor=capture.sensor,
        files=tuple(dict.fromkeys(inputs)),
        options=options,
        cautions=(*first.cautions, *cautions),
    )
    return _transformed(loaded, given, options)


def assemble_unfiled(name: str, contents: Contents, options: ImportOptions, sensor: Sensor | None) -> LoadedCapture:
    """The capture of contents that are in no file, such as a live source's."""
    given = given_descriptions(options, sensor)
    capture, how, doubt, cautions = _interpret(contents, given, options)
    if doubt:
        raise doubt
    loaded = LoadedCapture(
        **vars(replace(capture, name=name)),
        reading=how,
        stored_sensor=capture.sensor,
        files=(*map(Path, options.paths), *files_of_sensor(options.sensor)),
        options=options,
        cautions=(*contents.cautions, *cautions),
    )
    return _transformed(loaded, given, options)


def _naming(path: Path, read_frame: Callable[[int], Frame], frame_count: int) -> Callable[[int], Frame]:
    def read(index: int) -> Frame:
        with reading(path, f", frame {index}" if frame_count > 1 else ""):
            return read_frame(index)

    return read


class _Reading(NamedTuple):
    capture: Capture
    how: str = ""
    doubt: ChoiceNeeded | None = None
    cautions: tuple[str, ...] = ()


def _interpret(contents: Contents, given: list[Description], options: ImportOptions) -> _Reading:
    if capture := contents.capture:
        if options.sensor.lower() == "tmf8820" and capture.sensor.name.startswith("TMF882"):
            given = given[1:]  # The preset is one of the chip's modes, and the file shows which it was in.
        return _Reading(replace(capture, sensor=redescribed(capture.sensor, given)))
    description = overlaid(_UNLESS_TOLD, contents.description, *given)
    if not options.variable and (arrays := echo_arrays(contents.arrays)):
        how, cautions = f"{', '.join(array.name for array in arrays)} as echoes", (WITHOUT_WIDTHS,) * (len(arrays) < 3)
        return _Reading(echo_capture(arrays, description, options), how, cautions=cautions)
    known = {name: description[name] for name in SHAPE_FIELDS if name in description}
    if min(known.values(), default=1) < 1:
        raise InputError(f"a frame cannot be {shape_text(list(known.values()))}")
    array = choose_array(contents.arrays, options.variable, known)
    if array.is_cell:
        return _Reading(photon_capture(array, description, options), f"{array} as photon times")
    require_numbers(array.dtype, array.name)
    if len(array.long_axes) == 3 and not options.axes and not known:
        require_frame_fits(array.long_axes, array.dtype.itemsize)
    layout = choose_layout(array, options.axes, known)
    require_frame_fits(layout.frame_shape, array.dtype.itemsize)
    sensor = build_sensor(description, dict(zip(SHAPE_FIELDS, layout.frame_shape, strict=True)))
    start, stop = options.kept_span(sensor.bins)

    def read_frame(index: int) -> Array:
        values = layout.read_frame(index)
        if options.keep_bins:  # The others need not hold counts.
            values = np.pad(values[..., start:stop], ((0, 0), (0, 0), (start, sensor.bins - stop)))
        if sensor.name == "TMF8820" and "rows*cols" in layout.order and values.shape[:2] == (3, 3):
            values = tmf882x.as_image(values.reshape(9, -1))  # A list of zones is in the chip's own order.
        return as_counts(np.rint(values.clip(0) / sensor.rate_per_count) if sensor.rate_per_count else values)

    return _Reading(Capture(sensor, layout.sizes["frames"], read_frame), f"{array} as {layout.order}", layout.doubt)


def redescribed(sensor: Sensor, given: list[Description]) -> Sensor:
    described = overlaid(describe(sensor), *given)
    if (shape := tuple(described.get(name, 0) for name in SHAPE_FIELDS)) != sensor.shape:
        raise InputError(f"its frames are {shape_text(sensor.shape)}, and the given sensor's are {shape_text(shape)}")
    return build_sensor(described)


def _transformed(capture: LoadedCapture, given: list[Description], options: ImportOptions) -> LoadedCapture:
    bins = capture.sensor.bins
    start, stop = options.kept_span(bins)
    if options.flips_bins:
        capture, start, stop = bin_transforms.reverse_bins(capture), bins - stop, bins - start
    if options.keep_bins:
        capture = bin_transforms.keep_bins(capture, start, stop)
    if options.subtract:
        from ghostviewer.core.model.stray_light import subtract_stray_light

        same_way = options.changed(
            subtract="", mask="", sum_frames=1, crop="", flip="bins" if options.flips_bins else None
        )
        with reading(options.subtract) as path:
            files = sequence_files(path)
            reference = assemble(path, files, read_contents(files[0], same_way), given, same_way)
            capture = replace(subtract_stray_light(capture, reference), files=(*capture.files, *reference.files))
    if options.mask:
        capture = transforms.mask(capture, load_image(options.mask, capture.sensor.shape[:2]) != 0)
    if options.sum_frames > 1:
        left = len(capture) % options.sum_frames
        unused = [f"the last {left} of its {len(capture)} frames make no whole sum, and are left out"] * bool(left)
        capture = replace(transforms.sum_frames(capture, options.sum_frames), cautions=(*capture.cautions, *unused))
    if options.crop:
        capture = transforms.crop(capture, *options.crop_spans)
    if axes := options.flipped_axes:
        capture = transforms.flip(capture, rows="rows" in axes, cols="cols" in axes)
    return capture


def load_images(
    path: PathLike, *, options: ImportOptions | None = None, summed: Callable[[Array, Capture], Floats] | None = None
) -> Floats:
    """(frames, rows, cols) from a file of one 2-D image, whose values may be anything, or of cubes summed over time.

    `summed` takes the place of the plain sum.
    """
    options = options or ImportOptions()
    with reading(path) as file:
        contents, given = read_contents(file, options), given_descriptions(options)
        described = overlaid(contents.description, *given)
        arrays = [named(contents.arrays, options.variable)] if options.variable else contents.arrays
        arrays = [array for array in arrays if len(array.long_axes) > 1]
        size = (described.get("rows"), described.get("cols"))
        images = [a for a in arrays if len(a.long_axes) == 2 and (None in size or size == a.long_axes)]
        if images and images == arrays:
            image = only_array(images, contents.arrays, "image").squeeze()[None].astype(np.float64)
            return np.flip(image, tuple(1 if axis == "rows" else 2 for axis in options.flipped_axes))
        # A stack of images, taken for a cube, would be summed into one.
        if contents.title == "TIFF":
            contents = replace(contents, arrays=tuple(replace(array, axes="") for array in contents.arrays))
        if not contents.about and (doubt := _interpret(contents, given, options).doubt):
            raise doubt
        capture = assemble(file, [file], contents, given, options)
        frames = (transforms.histograms_of(capture.frame(index), "an image") for index in range(len(capture)))
        return np.array([summed(frame, capture) if summed else frame.sum(-1, dtype=np.float64) for frame in frames])
