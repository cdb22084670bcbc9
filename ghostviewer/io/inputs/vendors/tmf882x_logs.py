"""The TMF882x's two kinds of file: the serial lines as they came, and the JSON that research recordings use."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.checks import as_counts, require_memory, shape_text
from ghostviewer.io.errors import ChoiceNeeded
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.stored import Contents
from ghostviewer.io.inputs.vendors.tmf882x import BINS, Grid, Measurement, Stated, as_image, capture_of, mode_of
from ghostviewer.io.inputs.vendors.tmf882x_frames import GRIDS, Framer
from ghostviewer.io.inputs.vendors.tmf882x_lines import LineReader

_ZONES = 9


def chosen_grid(options: ImportOptions) -> Grid | None:
    """The grid that --shape asks for, if the chip has it."""
    asked = tuple(map(int, filter(None, options.shape.split("x"))))[:2]
    return next((grid for grid in GRIDS if grid == asked), None)


def chosen_address(options: ImportOptions) -> int | None:
    """Where a board has several sensors, --variable names one by its I2C address."""
    try:
        return int(options.variable, 0) if options.variable else None
    except ValueError:
        raise InputError(
            f"--variable takes a sensor's I2C address here, such as 65, not {options.variable!r}"
        ) from None


def read_serial_log(path: Path, options: ImportOptions) -> Contents:
    require_memory(2 * path.stat().st_size, "the log")
    faults: list[str] = []
    number = 0
    lines = LineReader(lambda fault: faults.append(f"line {number}: {fault}"), chosen_address(options))
    framer, by_mode = Framer(chosen_grid(options)), dict[Stated, list[Measurement]]()
    with path.open("rb") as file:
        encoding = "utf-16" if file.read(2) in (BOM_UTF16_LE, BOM_UTF16_BE) else "utf-8"
    # Noise on the wire is no text, and spoils only its own line.
    with path.open(encoding=encoding, errors="replace") as log:
        for number, line in enumerate(chain(log, [None]), 1):  # noqa: B007
            for reading in lines.finish() if line is None else lines.take(line):
                for frame in framer.take(reading):
                    by_mode.setdefault(framer.stated, []).append(frame)
    for frame in framer.finish():
        by_mode.setdefault(framer.stated, []).append(frame)
    addresses = [str(address) for address in sorted(lines.other_addresses)]
    if not by_mode and addresses:
        raise ChoiceNeeded(f"it has no frame from address {lines.address}; try {', '.join(addresses)}", "variable")
    if not by_mode:
        raise InputError(
            f"it holds no whole frame of histograms{f' ({faults[0]})' if faults else ''}: a frame is its #Raw lines "
            "and #Obj lines, and the driver sends #Raw lines once it has been sent z"
        )
    stated, frames = max(by_mode.items(), key=lambda item: len(item[1]))
    mode, others = mode_of(frames, stated), sum(map(len, by_mode.values())) - len(frames)
    cautions = list(mode.cautions)
    if framer.lost:
        cautions.append(f"frames that are cut short or damaged are left out: {framer.lost}")
    if faults:
        cautions.append(faults[0] + f" (and {len(faults) - 1} more faults)" * (len(faults) > 1))
    if others:
        cautions.append(f"the mode changes within the log; the {others} frames of other modes are left out")
    if addresses:
        cautions.append(f"this is the sensor at address {lines.address}; --variable chooses {', '.join(addresses)}")
    return Contents(f"ams {mode.sensor.name} serial log", capture_of(frames, mode), cautions=tuple(cautions))


def _numbers(frame: Any, key: str, shape: tuple[int, ...]) -> Floats:
    with suppress(KeyError, TypeError, ValueError):
        if (values := np.array(frame[key], float)).shape == shape:
            return values
    raise InputError(f"it has no {key!r} of {shape_text(shape)} numbers, as a TMF8820 gives")


def _recorded(frame: Any) -> Measurement:
    counts = as_counts(as_image(_numbers(frame, "hists", (_ZONES, BINS))))
    reference = _numbers(frame, "reference_hist", (BINS,)) if "reference_hist" in frame else None
    if not frame.get("distances"):
        return Measurement(counts, reference, None)
    returns = frame["distances"][0]
    first_mm = _numbers(returns, "depths_1", (_ZONES,))
    depth_mm = np.stack([first_mm, _numbers(returns, "depths_2", (_ZONES,)) if "depths_2" in returns else first_mm], -1)
    return Measurement(counts, reference, as_image(np.where(depth_mm > 0, depth_mm / 1000, np.nan).astype(np.float32)))


def read_recording(parsed: Any) -> Contents:
    frames = []
    for index, frame in enumerate(parsed if isinstance(parsed, list) else [parsed]):
        try:
            frames.append(_recorded(frame))
        except InputError as error:
            raise InputError(f"frame {index}: {error}") from None
    if not frames:
        raise InputError("it holds no frames")
    mode = mode_of(frames, Stated())
    return Contents("ams TMF8820 recording", capture_of(frames, mode), cautions=mode.cautions)
