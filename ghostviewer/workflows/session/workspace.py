"""A workspace: the open files, the settings and the view, saved so that a colleague can open them elsewhere."""

import json
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.settings import MethodName, Settings
from ghostviewer.io.atomic import atomic_write
from ghostviewer.io.errors import reading
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.workflows.samples import SAMPLE_CAPTURE
from ghostviewer.workflows.session.documents import (
    ComparisonReference,
    Document,
    OpenGsf,
    earlier_reference,
    is_recipe,
    read_document,
    read_gsf,
    read_range_reference,
    twin_reference,
)
from ghostviewer.workflows.session.sidecars import stored_document, stored_gsf, stored_ranges
from ghostviewer.workflows.session.view_state import View

_FORMAT, _VERSION = "ghostviewer-workspace", 1
_MOST_BYTES = 10_000_000
_SAMPLE = "<sample>"


@dataclass(frozen=True, eq=False)
class Workspace:
    document: Document
    gsf: OpenGsf | None
    settings: Settings
    frame: int = 0
    reference: ComparisonReference | None = None
    view: View = field(default_factory=View)

    @property
    def files(self) -> list[Path]:
        """Those that it is read from."""
        other = self.reference or ComparisonReference("")
        paths = [self.gsf.path if self.gsf else None, other.gsf.path if other.gsf else None, other.range_path]
        return [*self.document.files, *(other.document.files if other.document else ()), *filter(None, paths)]


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _StoredCapture(_Model):
    path: str
    options: ImportOptions = ImportOptions()


class _StoredReference(_Model):
    title: str
    method: MethodName | None = None
    settings: Settings | None = None
    gsf: str | Literal[True] | None = None
    twin: _StoredCapture | None = None
    range_map: str | None = None
    firmware: bool = False
    earlier: _StoredCapture | None = None


class _Stored(_Model):
    """Paths are relative to the workspace's folder. A GSF of `true` is the capture's own."""

    format: str
    version: int
    folder: str
    """Where it was saved, for when it is moved without its files."""
    capture: _StoredCapture
    gsf: str | Literal[True] | None = None
    frame: int = Field(0, ge=0)
    settings: Settings = Settings()
    reference: _StoredReference | None = None
    view: View = View()


def save_workspace(workspace: Workspace, path: Path, *, overwrite: bool = False) -> None:
    """A GSF, sensor or capture that has no file yet is saved beside it."""
    folder, stem = path.absolute().parent, path.with_suffix("")

    def name_of(file: Path | str) -> str:
        if Path(file) == SAMPLE_CAPTURE:
            return _SAMPLE
        return Path(os.path.relpath(file, folder) if Path(file).drive == folder.drive else file).as_posix()

    def capture_entry(document: Document) -> _StoredCapture:
        file, options = stored_document(document, stem)
        return _StoredCapture(path=name_of(file), options=options.with_paths(name_of))

    def gsf_entry(gsf: OpenGsf | None) -> str | Literal[True] | None:
        file = stored_gsf(gsf, workspace.document, stem)
        return name_of(file) if isinstance(file, Path) else file or (True if gsf else None)

    with atomic_write(path, overwrite=overwrite, inputs=workspace.files) as temporary:
        stored = _Stored(
            format=_FORMAT,
            version=_VERSION,
            folder=folder.as_posix(),
            capture=capture_entry(workspace.document),
            gsf=gsf_entry(workspace.gsf),
            frame=workspace.frame,
            settings=workspace.settings,
            view=workspace.view,
        )
        if other := workspace.reference:
            stored.reference = _StoredReference(
                title=other.title,
                method=other.method,
                settings=other.settings,
                gsf=gsf_entry(other.gsf),
                twin=capture_entry(other.twin) if other.twin else None,
                range_map=name_of(stored_ranges(other, stem)) if other.range_path else None,
                firmware=other.firmware,
                earlier=capture_entry(other.earlier) if other.earlier else None,
            )
        temporary.write_text(stored.model_dump_json(indent=1), encoding="utf-8")


def load_workspace(path: Path) -> Workspace:
    """Each file is sought relative to the workspace, then beside it, then where it was when this was saved."""
    with reading(path):
        stored = _parse(path)

        def locate(name: str) -> Path:
            if name == _SAMPLE:
                return SAMPLE_CAPTURE
            places = path.parent / name, path.parent / Path(name).name, Path(stored.folder, name)
            if found := next((place for place in places if place.exists()), None):
                return found.resolve()
            raise InputError(f"it needs {name}, which is missing; put {Path(name).name} beside it")

        def document_of(entry: _StoredCapture) -> Document:
            return read_document(locate(entry.path), entry.options.with_paths(lambda name: str(locate(name))))

        document = document_of(stored.capture)
        capture = document.capture

        def gsf_of(entry: str | bool | None) -> OpenGsf | None:
            if isinstance(entry, str):
                return read_gsf(entry if is_recipe(entry) else locate(entry), capture)
            return document.own_gsf if entry else None

        if stored.frame >= len(capture):
            raise InputError(f"it shows frame {stored.frame}, but {document.title} has only {len(capture)}")
        stored.view.require_fit(capture.sensor)
        other, reference = stored.reference, None
        if other and other.twin:
            reference = twin_reference(document_of(other.twin), document)
        elif other and other.earlier:
            reference = earlier_reference(document_of(other.earlier), document)
        elif other and other.range_map:
            reference = read_range_reference(locate(other.range_map), document)
        elif other:
            reference = ComparisonReference(
                other.title, other.method, other.settings, gsf_of(other.gsf), firmware=other.firmware
            )
        if other and reference:
            reference = replace(reference, title=other.title)
        return Workspace(document, gsf_of(stored.gsf), stored.settings, stored.frame, reference, stored.view)


def _parse(path: Path) -> _Stored:
    if path.stat().st_size > _MOST_BYTES:
        raise InputError("it is too large to be a workspace")
    values = json.loads(path.read_text(encoding="utf-8-sig"))
    if not isinstance(values, dict) or values.get("format") != _FORMAT:
        raise InputError("it is not a ghostviewer workspace")
    if values.get("version") != _VERSION:
        raise InputError(f"it is a workspace of version {values.get('version')}, and this program reads {_VERSION}")
    try:
        return _Stored.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
