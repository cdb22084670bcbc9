"""The import dialog, for a file that cannot be opened without answers and for the capture that is open."""

from dataclasses import replace
from pathlib import Path

from ghostviewer.app.commands.opening import import_file, open_capture
from ghostviewer.app.context import Context
from ghostviewer.app.importing.dialog import ImportDialog
from ghostviewer.app.widgets.choosing import ask_file, capture_filter
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.workflows.session.import_trial import Attempt, ImportTrial, frame_choices


def choose_and_import(context: Context) -> None:
    if path := ask_file(context.window, "Import a capture", capture_filter()):
        import_file(context, path)


def edit_sensor(context: Context) -> None:
    """The window follows each change of the sensor at once. Cancel puts the old one back."""
    state, before = context.state, context.state.document.value
    assert before
    trial = ImportTrial(before.path, before)
    options = before.options if trial.path else ImportOptions()
    recall = bool(before.capture.sensor.missing) and options == ImportOptions()
    dialog = ImportDialog(context.window, f"Sensor and import: {before.title}", trial, options, recall=recall)

    def has_same_frames(attempt: Attempt | None) -> bool:
        return bool(attempt and attempt.document and frame_choices(attempt.document) == frame_choices(before))

    def follow(attempt: Attempt) -> None:
        if attempt.options == options:
            state.document.set(before)
        elif attempt.document and has_same_frames(attempt):
            # With the same reader, the frame on show need not be read again.
            capture = replace(attempt.document.capture, read_frame=before.capture.read_frame)
            state.document.set(replace(attempt.document, capture=capture))

    def reopen() -> None:
        if trial.path and not has_same_frames(dialog.attempt):
            gsf = state.gsf.value
            turned = dialog.attempt and dialog.attempt.document and dialog.attempt.document.capture.sensor.shape[:2]
            same_sensor = turned == before.capture.sensor.shape[:2] or dialog.options.crop != options.crop
            gsf_path = (gsf.path or (Path(gsf.recipe) if gsf.recipe else None)) if gsf and same_sensor else None
            open_capture(context, trial.path, dialog.options, gsf_path=gsf_path, ask=False)

    dialog.tried.connect(follow)
    dialog.accepted.connect(reopen)
    dialog.rejected.connect(lambda: state.document.set(before))
    dialog.open()
