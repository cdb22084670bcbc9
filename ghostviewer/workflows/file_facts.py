"""What a file holds, and what is needed to open it, as named lines of text."""

from collections.abc import Iterator
from math import prod
from pathlib import Path

import numpy as np

from ghostviewer.core.model.capture import EchoList
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.presets import SENSOR_PRESETS
from ghostviewer.core.model.pulse import Pulse
from ghostviewer.core.model.sensor import TIMING_FIELDS, Provenance
from ghostviewer.io.checks import shape_text
from ghostviewer.io.description import SHAPE_FIELDS, Description, describe, how_to_give, provenance_key
from ghostviewer.io.errors import ChoiceNeeded, NotACapture, reading
from ghostviewer.io.gsf_file import load_gsf
from ghostviewer.io.inputs.format_table import capture_files, read_contents
from ghostviewer.io.inputs.layout import named
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.readers import LoadedCapture, assemble, given_descriptions, sequence_files
from ghostviewer.io.result_file import About
from ghostviewer.io.sensor_file import load_description
from ghostviewer.io.spots_file import load_spots
from ghostviewer.workflows.session.case import load_case
from ghostviewer.workflows.session.view_state import CASE_EXTENSION

Facts = Iterator[tuple[str, str]]
_MOST_VARIABLES = 40


def _value_text(value: object) -> str:
    if isinstance(value, Pulse):
        return f"{value.width_s:.3g} s wide at half maximum"
    if isinstance(value, np.ndarray):
        return f"{value.sum()} pixels" if value.dtype == bool else f"{value.min():.3g} to {value.max():.3g}"
    if isinstance(value, tuple):
        return ", ".join(map(_value_text, value))
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _sensor_facts(description: Description, with_shape: bool = False) -> Facts:
    marks = description.get("provenance", {})
    for name, value in description.items():
        unset = np.size(value) == 0 or (
            np.isscalar(value) and not value and name not in ("rows_per_group", *TIMING_FIELDS)
        )
        if name != "provenance" and not unset and (with_shape or name not in SHAPE_FIELDS):
            mark = "" if isinstance(value, str) else f" ({marks.get(provenance_key(name), Provenance.MEASURED)})"
            yield f"  {name}", _value_text(value) + mark
    known = set(map(provenance_key, description))
    yield from ((f"  {name}", Provenance.UNKNOWN) for name in (*TIMING_FIELDS, "lens") if name not in known)


def _gsf_facts(gsf: Gsf) -> Facts:
    rows, cols = gsf.shape
    yield "GSF", f"{rows} x {cols} pixels, {len(gsf.kernels)} components"
    yield "  outscatter", f"{gsf.outscatter_ratio(rows // 2, cols // 2):.1%} at the centre"
    yield "  uncertainty", f"{np.median(gsf.uncertainty):.1%}"
    details = {"serial": gsf.serial, "beam_spill": gsf.beam_spill, "delay_step_s": gsf.delay_step_s, **gsf.notes}
    yield from ((f"  {name}", _value_text(value)) for name, value in details.items() if value)


def _capture_facts(capture: LoadedCapture) -> Facts:
    sensor, frame = capture.sensor, capture.frame(0)
    if capture.reading:
        yield "Read", capture.reading
    yield from (("Note", caution) for caution in capture.cautions)
    yield (
        "Frames",
        f"{len(capture)} of {shape_text(sensor.shape)} (rows x columns x bins)" + ", simulated" * capture.simulated,
    )
    if isinstance(frame, EchoList):
        yield "First frame", f"{np.count_nonzero(frame.counts):,} echoes"
    else:
        yield "First frame", f"{frame.sum(dtype=np.uint64):,} counts, at most {frame.max():,} in a bin"
    extras = {"truth": capture.read_truth, "the firmware's ranges": capture.read_firmware_range_m}
    by_frame = {"frame times": capture.frame_times_s, "poses": capture.poses}
    if held := [name for name, value in (extras | by_frame).items() if value is not None]:
        yield "Also holds", ", ".join(held)
    yield "Sensor", ""
    yield from _sensor_facts(describe(sensor))
    if capture.gsf:
        yield from _gsf_facts(capture.gsf)
    if sensor.missing:
        yield "To correct it", how_to_give(sensor.missing)
    if not capture.gsf:
        yield "To remove ghosts", "give --gsf, from `ghostviewer calibrate`"


def _result_facts(about: About, shape: tuple[int, ...]) -> Facts:
    yield "Format", f"result of {about['software']}" + ", simulated" * ("origin" in about)
    yield "Frames", f"{prod(shape[:-2])} of {shape_text(shape[-2:])}"
    yield from ((f"  {name}", _value_text(value)) for name, value in about["settings"].items())


def _other_facts(path: Path, kind: str) -> Facts:
    if kind == "gsf":
        yield from _gsf_facts(load_gsf(path))
    elif kind == "spots":
        spots = load_spots(path)
        yield "Spots", f"{len(spots.lit)} of {shape_text(spots.lit.shape[1:])} pixels" + ", simulated" * spots.simulated
        yield "Darks", "subtracted already" if spots.dark is None else f"{spots.dark.shape[1]} a spot"
        yield "To make a GSF", "give it to `ghostviewer calibrate`"
    else:
        yield "Format", f"ghostviewer {kind} file"


def _case_facts(path: Path) -> Facts:
    case = load_case(path)
    yield from (("File", str(path)), ("Format", "ghostviewer case; its checksums are right"))
    yield "Capture", case.document.title + ", simulated" * case.document.capture.simulated
    yield "Frames", f"{len(case.document.capture)} of {shape_text(case.document.capture.sensor.shape)}"
    yield from (("GSF", case.gsf.title if case.gsf else "none"), ("Method", case.settings.method))
    yield "Compared with", case.reference.title if case.reference else "nothing"
    yield "Marked", f"pins: {len(case.view.pins)}, regions: {len(case.view.regions)}"
    yield from (("Notes", line) for line in case.view.notes.splitlines())


def facts_of(path: Path, options: ImportOptions) -> Facts:
    """A file that only needs a choice is described. One that is damaged raises InputError."""
    if path.suffix.lower() == ".toml" or (str(path).lower() in SENSOR_PRESETS and not path.exists()):
        yield "Sensor", str(path)
        yield from _sensor_facts(load_description(path), with_shape=True)
        return
    if path.suffix.lower() == CASE_EXTENSION:
        yield from _case_facts(path)
        return
    with reading(path):
        yield "File", str(path)
        if path.is_dir() and len({file.suffix.lower() for file in capture_files(path)}) > 1:
            yield from (("Holds", file.name) for file in capture_files(path))
            yield "To open it", "it mixes formats, so it is no sequence; `correct` takes its files one by one"
            return
        try:
            files = sequence_files(path)
            contents = read_contents(files[0], options)
            if contents.about:
                yield from _result_facts(contents.about, named(contents.arrays, "range_m").shape)
                return
            yield "Format", contents.title + f", {len(files)} files" * (len(files) > 1)
            yield from (("Variable", str(array)) for array in contents.arrays[:_MOST_VARIABLES])
            yield from _capture_facts(assemble(path, files, contents, given_descriptions(options), options))
        except NotACapture as other:
            yield from _other_facts(sequence_files(path)[0], other.kind)
        except ChoiceNeeded as choice:
            yield "To open it", choice.args[0]
