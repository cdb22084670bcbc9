"""One frame and what has been made of it. All of it is immutable."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.capture import Capture, EchoList, Frame, Truth
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.result import Result
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.workflows.session.comparing import Compared
from ghostviewer.workflows.session.documents import Document, OpenGsf, read_document, read_gsf


@dataclass(frozen=True, eq=False)
class LoadedFrame:
    index: int
    data: Frame
    total_counts: Floats
    """(rows, cols)"""
    truth: Truth | None


@dataclass(frozen=True, eq=False)
class Shown:
    """One frame and its correction, as the panels draw it."""

    document: Document
    frame: LoadedFrame
    result: Result | None = None
    problem: str = ""
    """Why there is no result, unless it is only still to come."""
    compared: Compared | None = None
    elapsed_s: float = 0.0

    @cached_property
    def sensor(self) -> Sensor:
        """The capture's, with the time zero of this frame."""
        sensor = self.document.capture.sensor
        shift_s = self.document.capture.time_shift_s(self.frame.index)
        if sensor.time_zero_s is None or not shift_s:
            return sensor
        return replace(sensor, time_zero_s=sensor.time_zero_s + shift_s)


def total_counts(data: Frame) -> Floats:
    if isinstance(data, EchoList):
        return np.asarray(np.nansum(data.counts, -1), np.float32)
    # Summing in 32 bits is four times as quick, and every live frame waits for it.
    fits = data.dtype.kind == "u" and int(data.max()) * data.shape[-1] < 2**32
    return np.asarray(data.sum(-1, dtype=np.uint32 if fits else None), np.float32)


def load_frame(capture: Capture, index: int) -> LoadedFrame:
    data = capture.frame(index)
    return LoadedFrame(index, data, total_counts(data), capture.truth(index))


@dataclass(frozen=True, eq=False)
class Opened:
    """All that must have been read before a capture may replace what is open."""

    document: Document
    gsf: OpenGsf | None
    frame: LoadedFrame


def read_opened(path: Path, options: ImportOptions | None, gsf_path: Path | None, frame: int = 0) -> Opened:
    document = read_document(path, options)
    if not 0 <= frame < len(document.capture):
        raise InputError(f"{path}: it has no frame {frame}; its last is {len(document.capture) - 1}")
    gsf = read_gsf(gsf_path, document.capture) if gsf_path else None
    return Opened(document, gsf, load_frame(document.capture, frame))
