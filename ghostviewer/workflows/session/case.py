"""A case: a workspace with the frames and all else that it needs, in one file that names no folder."""

import hashlib
import json
import re
import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ghostviewer import __version__
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.transforms import FLIPPED_NOTE, select_frames
from ghostviewer.io.atomic import atomic_write, require_extension
from ghostviewer.io.capture_file import save_capture
from ghostviewer.io.errors import PathLike, reading, wrong_version
from ghostviewer.io.gsf_file import save_gsf
from ghostviewer.workflows.session.documents import Document, OpenGsf
from ghostviewer.workflows.session.view_state import CASE_EXTENSION
from ghostviewer.workflows.session.workspace import Workspace, load_workspace, save_workspace

_FORMAT, _VERSION = "ghostviewer-case", 1
_MANIFEST, _WORKSPACE, _RANGES = "case.json", "workspace.gvw", "other_ranges.npy"
_CAPTURE, _OTHER_CAPTURE, _GSF, _OTHER_GSF = "capture.h5", "other.h5", "chosen.gsf.h5", "other.gsf.h5"
_PARTS = _WORKSPACE, _RANGES, _CAPTURE, _OTHER_CAPTURE, _GSF, _OTHER_GSF
_FOLDERS = re.compile(r"(?<![\w:/])(?:[A-Za-z]:|~)?[\\/](?=\S).*[\\/]|(?<!\S)[^\s:]*[\\/](?=[^\s\\/]+\.[A-Za-z]\w*)")
"""From the root of a path to its last separator, since folders may hold spaces; or the folders before a file's name."""


def save_case(
    workspace: Workspace,
    path: PathLike,
    *,
    frames: range | None = None,
    overwrite: bool = False,
    on_frame: Callable[[int], object] | None = None,
) -> None:
    """`frames` are by default all; see `frames_held`. `on_frame` hears of each one written, and may raise Cancelled."""
    require_extension(path, CASE_EXTENSION)
    count = len(workspace.document.capture)
    frames = range(count) if frames is None else frames
    if not frames or frames.step < 0 or frames[0] < 0 or frames[-1] >= count:
        raise InputError(f"a case needs some of the frames 0 to {count - 1} of {workspace.document.title}")
    with (
        atomic_write(path, overwrite=overwrite, inputs=workspace.files) as temporary,
        tempfile.TemporaryDirectory(".part", ".", temporary.parent) as name,
        zipfile.ZipFile(temporary, "w") as archive,
    ):
        folder = Path(name)
        shown, frames = workspace.frame if workspace.frame in frames else frames[0], frames_held(frames)
        titles = _stage(replace(workspace, frame=shown), frames, folder, on_frame)
        sums = {file.name: _sha256(file) for file in sorted(folder.iterdir())}
        about = {"format": _FORMAT, "version": _VERSION, "software": f"ghostviewer {__version__}"}
        manifest = about | {"frames": [frames.start, frames.stop, frames.step], "titles": titles, "sha256": sums}
        archive.writestr(_MANIFEST, json.dumps(manifest, indent=1))
        for part in sums:
            archive.write(folder / part, part)


def frames_held(frames: range) -> range:
    """A frame is corrected from what the key frame before it showed, so a case begins at a key frame too."""
    from ghostviewer.core.pipeline.corrector import KEY_FRAME_STEP

    key = frames[0] // KEY_FRAME_STEP * KEY_FRAME_STEP
    if len(frames) == 1:
        return range(key, frames[0] + 1, max(frames[0] - key, 1))
    return range(key, frames.stop) if frames.step == 1 else frames


def _stage(
    workspace: Workspace, frames: range, folder: Path, on_frame: Callable[[int], object] | None
) -> dict[str, str]:
    """Write the parts, as they are seen after any flip or crop. Gives what each was called."""
    titles = {}

    def staged(document: Document, name: str) -> Document:
        capture, last = document.capture, len(document.capture) - 1
        kept = range(min(frames.start, last), min(frames.stop, last + 1), frames.step)
        capture = replace(select_frames(capture, kept), gsf=capture.gsf and _without_folders(capture.gsf))
        save_capture(capture, folder / name, on_frame=on_frame)
        titles[name] = document.title + (f" ({_frames_text(kept)})" if len(kept) <= last else "")
        return Document(capture, folder / name)

    def staged_gsf(gsf: OpenGsf | None, name: str) -> OpenGsf | None:
        if gsf is None or gsf.with_capture:
            return gsf
        save_gsf(_without_folders(gsf.gsf), folder / name)
        titles[name] = gsf.title
        return OpenGsf(gsf.gsf, gsf.title, folder / name)

    if other := workspace.reference:
        if other.range_path:
            size = workspace.document.capture.sensor.shape[:2]
            np.save(folder / _RANGES, [other.read_range_m(size, frame) for frame in frames])
        other = replace(
            other,
            gsf=staged_gsf(other.gsf, _OTHER_GSF),
            twin=other.twin and staged(other.twin, _OTHER_CAPTURE),
            earlier=other.earlier and staged(other.earlier, _OTHER_CAPTURE),
            range_path=other.range_path and folder / _RANGES,
            is_temporary=False,
        )
    view, frame = workspace.view, frames.index(workspace.frame)
    if len(frames) < len(workspace.document.capture):  # Other frames have other tracks. The pixel stays selected.
        view = replace(view, selected_track=None)
    document, gsf = staged(workspace.document, _CAPTURE), staged_gsf(workspace.gsf, _GSF)
    file = folder / _WORKSPACE
    save_workspace(Workspace(document, gsf, workspace.settings, frame, other, view), file)
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"folder": ""}, indent=1))
    return titles


def _frames_text(frames: range) -> str:
    if len(frames) <= 2:
        return f"frame{'s' * (len(frames) - 1)} " + " and ".join(map(str, frames))
    return f"frames {frames[0]} to {frames[-1]}" + f" in steps of {frames.step}" * (frames.step > 1)


def _without_folders(gsf: Gsf) -> Gsf:
    return replace(
        gsf, notes={name: _FOLDERS.sub("", text) for name, text in gsf.notes.items() if name != FLIPPED_NOTE}
    )


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def load_case(path: PathLike) -> Workspace:
    """Its parts are checked and unpacked into a temporary folder, which lasts as long as its capture is held."""
    folder = Path(tempfile.mkdtemp(prefix="ghostviewer-case-")).resolve()
    try:
        with reading(path):
            titles = _unpack(Path(path), folder)
            try:
                workspace = load_workspace(folder / _WORKSPACE)
            except InputError as error:
                raise InputError(str(error).replace(str(folder / "_")[:-1], "")) from None
            if any(file.parent != folder for file in workspace.files):
                raise InputError("it names a file outside itself")
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(workspace.document.capture.read_frame, shutil.rmtree, folder, ignore_errors=True)

    # The folder will go, so nothing may take these for files that a command or a workspace can name.
    def in_memory(document: Document, name: str) -> Document:
        return Document(replace(document.capture, name=str(titles.get(name, name))))

    def gsf_in_memory(gsf: OpenGsf | None, name: str) -> OpenGsf | None:
        return gsf if gsf is None or gsf.with_capture else OpenGsf(gsf.gsf, str(titles.get(name, name)))

    if other := workspace.reference:
        other = replace(
            other,
            gsf=gsf_in_memory(other.gsf, _OTHER_GSF),
            twin=other.twin and in_memory(other.twin, _OTHER_CAPTURE),
            earlier=other.earlier and in_memory(other.earlier, _OTHER_CAPTURE),
            is_temporary=True,
        )
    document, gsf = in_memory(workspace.document, _CAPTURE), gsf_in_memory(workspace.gsf, _GSF)
    return replace(workspace, document=document, gsf=gsf, reference=other)


def _unpack(path: Path, folder: Path) -> dict[str, str]:
    with zipfile.ZipFile(path) as archive:
        # With nothing compressed and only these few names, a case cannot unpack to much more than its own size.
        if _MANIFEST not in archive.namelist() or any(each.compress_type for each in archive.infolist()):
            raise InputError("it is not a ghostviewer case, or it has been packed anew")
        manifest = json.loads(archive.read(_MANIFEST))
        if manifest["format"] != _FORMAT:
            raise InputError("it is not a ghostviewer case")
        if manifest["version"] != _VERSION:
            raise wrong_version(manifest["version"], _VERSION)
        for part, checksum in manifest["sha256"].items():
            if part not in _PARTS or part not in archive.namelist():
                raise InputError(f"its part {part} is unknown or missing")
            if _sha256(Path(archive.extract(part, folder))) != checksum:
                raise InputError(f"its part {part} has been changed or damaged: the checksum is wrong")
    return dict(manifest["titles"])


def load_session(path: Path) -> Workspace:
    """A case or a workspace, by its extension."""
    return load_case(path) if path.suffix.lower() == CASE_EXTENSION else load_workspace(path)
