"""The commands that reproduce a result and what was looked at in it, and the words that they use for that."""

import os
import re
import shlex
from dataclasses import astuple, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ghostviewer.core.analysis.regions import Region, polygon
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.settings import METHOD_NAMES, Settings
from ghostviewer.io.errors import PathLike
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.workflows.session.documents import (
    ComparisonReference,
    Document,
    options_beside,
    read_earlier,
    read_gsf,
    read_range_reference,
    read_twin,
)
from ghostviewer.workflows.session.sidecars import stored_document, stored_gsf, stored_ranges
from ghostviewer.workflows.session.view_state import WORKSPACE_EXTENSION
from ghostviewer.workflows.session.workspace import Workspace, save_workspace

COMPARE_FORMS = "a method, firmware, settings:NAME=VALUE,..., gsf:FILE, twin:FILE, earlier:FILE or ranges:FILE"


def setting_arguments(settings: Settings) -> list[str]:
    """The words for the method, and for every setting that is not at its default."""
    words = ["--method", settings.method]
    for name, value in settings.model_dump(exclude_defaults=True, exclude={"method"}).items():
        flag = name.replace("_", "-")
        words.append(f"--{'' if value else 'no-'}{flag}" if isinstance(value, bool) else f"--{flag}={value}")
    return words


def correct_command(
    capture: PathLike,
    settings: Settings,
    *,
    options: ImportOptions | None = None,
    gsf: PathLike = "",
    frame: int | None = None,
    output: PathLike = "corrected.npz",
) -> list[str]:
    """The words of a `ghostviewer correct` command. `gsf` is a file, or text such as parametric:0.03."""
    return [
        "ghostviewer",
        "correct",
        f"./{capture}" if str(capture).startswith("-") else str(capture),
        *(options or ImportOptions()).arguments(),
        *(["--gsf", str(gsf)] if gsf else []),
        *setting_arguments(settings),
        *([] if frame is None else ["--frames", str(frame)]),
        *("-o", str(output)),
    ]


def commands_for(workspace: Workspace, stem: Path) -> list[list[str]]:
    """The command that corrects its frame and, if anything is marked or compared, one that reports on that.

    Whatever has no file yet gets one named after `stem`, so that they are exact.
    """
    document, view, reference = workspace.document, workspace.view, workspace.reference
    (path, options), gsf = stored_document(document, stem), stored_gsf(workspace.gsf, document, stem)
    frame = workspace.frame if len(document.capture) > 1 else None
    correct = correct_command(path, workspace.settings, options=options, gsf=gsf, frame=frame)
    marks = [word for pin in view.pins for word in ("--pin", str(pin.row), str(pin.col))]
    marks[:0] = ["--pixel", str(view.selected.row), str(view.selected.col)] if view.selected else []
    marks += [f"--{'ignore' if each.ignored else 'region'}={_region_text(each)}" for each in view.regions]
    marks += [f"--corridor={','.join(f'{size:g}' for size in astuple(view.corridor))}"] if view.corridor else []
    compared = _reference_words(reference, Document(document.capture, path, options), stem) if reference else []
    if compared is None:
        numbered = (stem.with_name(f"{stem.name}-{number}{WORKSPACE_EXTENSION}") for number in count(1))
        stem.parent.mkdir(parents=True, exist_ok=True)
        save_workspace(workspace, file := next(name for name in numbered if not name.exists()))
        return [correct, ["ghostviewer", "report", str(file), "-o", "report.html"]]
    if not marks + compared:
        return [correct]
    shared = ["--frame" if word == "--frames" else word for word in correct[2:-2]]
    return [
        correct,
        ["ghostviewer", "report", *shared, *marks, *(f"--compare={each}" for each in compared), "-o", "report.html"],
    ]


def _region_text(region: Region) -> str:
    corners = region.corners or ((region.top, region.left), (region.bottom, region.right))
    return f"{region.name}=" + ",".join(f"{number:.10g}" for corner in corners for number in corner)


def region_from(text: str, sensor: Sensor, usual_name: str) -> Region:
    """From [NAME=]ROW,COL,ROW,COL for a rectangle, or more corners for a polygon."""
    name, _, numbers = text.rpartition("=")
    try:
        corners = np.array(numbers.split(","), float).reshape(-1, 2)
    except ValueError:
        corners = np.empty((0, 2))
    if len(corners) < 2 or not np.isfinite(corners).all():
        raise InputError(f"a region is the rows and columns of two or more corners, as in 10,20,30,40, not {text!r}")
    if (corners.min(0) > np.array(sensor.shape[:2]) - 0.5).any() or (corners.max(0) < -0.5).any():
        raise InputError(f"the region {text!r} is outside its {sensor.rows} x {sensor.cols} pixels")
    region = replace(polygon(corners.tolist(), sensor.rows, sensor.cols), name=name or usual_name)
    return region if len(corners) > 2 else replace(region, corners=())


def _reference_words(reference: ComparisonReference, document: Document, stem: Path) -> list[str] | None:
    """None if another capture is read in a way that words cannot say."""
    words: list[str] = [reference.method] if reference.method else ["firmware"] * reference.firmware
    if reference.settings:
        fields = {"method": reference.settings.method} | reference.settings.model_dump(exclude_defaults=True)
        words.append("settings:" + ",".join(f"{name}={value}" for name, value in fields.items()))
    if reference.gsf:
        words.append(f"gsf:{stored_gsf(reference.gsf, document, stem)}")
    if reference.range_path:
        words.append(f"ranges:{stored_ranges(reference, stem)}")
    if reference.document:
        path, options = stored_document(reference.document, stem)
        if options != options_beside(path, document):
            return None
        words.append(f"{'twin' if reference.twin else 'earlier'}:{path}")
    return words


def reference_from(words: list[str], document: Document) -> ComparisonReference:
    """From one of COMPARE_FORMS, or from several that correct the same frame otherwise."""
    readers = {"twin": read_twin, "earlier": read_earlier, "ranges": read_range_reference}
    fields: dict[str, Any] = {}
    titles = []
    for word in words:
        kind, _, rest = word.partition(":")
        if (kind in readers and rest) or word == "firmware":
            if len(words) > 1:
                raise InputError(f"--compare {word} cannot be combined with another")
            if word == "firmware" and document.capture.read_firmware_range_m is None:
                raise InputError(f"{document.title}: it does not hold the firmware's ranges")
            return readers[kind](Path(rest), document) if rest else ComparisonReference("Firmware", firmware=True)
        if word in METHOD_NAMES:
            fields["method"], title = word, word.capitalize()
        elif kind == "settings":
            values = dict(part.partition("=")[::2] for part in rest.split(","))
            fields["settings"], title = Settings().changed(**values), "Kept parameters"
        elif kind == "gsf" and (gsf := read_gsf(rest, document.capture) if rest else document.own_gsf):
            fields["gsf"], title = gsf, gsf.title
        else:
            raise InputError(f"--compare takes {COMPARE_FORMS}, not {word!r}")
        titles.append(title)
    return ComparisonReference(titles[0], **fields)


def shell_line(words: list[str], *, windows: bool = os.name == "nt") -> str:
    """Quoted for this system's shell."""
    return " ".join(map(_quoted_for_windows, words)) if windows else shlex.join(words)


def _quoted_for_windows(word: str) -> str:
    """Double quotes suit PowerShell and cmd alike. Where one would still expand something, PowerShell's way wins."""
    if re.fullmatch(r"-o|(--)?\w[\w.:=/\\-]*", word):
        return word
    # PowerShell takes curly quotes for straight ones.
    if not re.search(r'[$`%!"\u201c-\u201e]|\\$', word):
        return f'"{word}"'
    return "'" + re.sub(r"['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
