"""Commands that take numbers and commands out of the window."""

from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication

from ghostviewer.app.commands.workspaces import workspace_of
from ghostviewer.app.context import Context
from ghostviewer.app.session.folders import app_folder
from ghostviewer.app.session.jobs import Job
from ghostviewer.app.views.histogram import HistogramPanel
from ghostviewer.app.widgets.choosing import ask_save_file
from ghostviewer.core.analysis.traces import axis_units, on_axis
from ghostviewer.io.atomic import atomic_write
from ghostviewer.io.outputs.spreadsheet import write_csv
from ghostviewer.workflows.session.command_line import commands_for, shell_line

_AXIS_COLUMNS = {"ns": "time_ns", "m": "range_m"}


def copy_command(context: Context) -> None:
    """Whatever has no file yet gets one in the app's data folder, so that the command is exact."""
    state, workspace = context.state, workspace_of(context)

    def write(job: Job) -> str:
        return "\n".join(map(shell_line, commands_for(workspace, app_folder("data") / "copied")))

    def copy(command: str) -> None:
        QApplication.clipboard().setText(command)
        state.said.emit(f"Copied: {command.splitlines()[-1]}")

    state.jobs.submit("Writing the command", write, copy)


def copy_histogram(context: Context) -> None:
    if rows := _histogram_rows(context):
        QApplication.clipboard().setText("".join(",".join(map(str, row)) + "\n" for row in rows))
        context.state.said.emit(f"Copied {len(rows) - 1} bins as CSV.")


def save_histogram(context: Context) -> None:
    rows, document = _histogram_rows(context), context.state.document.value
    assert document
    name = f"{Path(document.title).stem}-histogram.csv"
    if rows and (path := ask_save_file(context.window, "Save the histogram", name, "CSV (*.csv)")):

        def write(job: Job) -> None:
            with atomic_write(path, overwrite=True, inputs=document.files) as temporary:
                write_csv(temporary, rows)

        context.state.jobs.submit(f"Saving {path.name}", write, lambda _: context.state.said.emit(f"Saved {path}"))


def _histogram_rows(context: Context) -> list[list[object]]:
    """A heading, and then a row a bin. Times and ranges are those of the bins' middles."""
    panel = context.show_panel("histogram")
    assert isinstance(panel, HistogramPanel)
    if (plotted := panel.plotted) is None:
        return []
    shown, pixel = plotted.shown, plotted.pixel
    sensor, at = shown.sensor, (pixel.row, pixel.col) if pixel else None
    bins = np.arange(sensor.bins)
    columns = {"bin": bins.astype(float)}
    columns |= {_AXIS_COLUMNS[unit]: on_axis(bins + 0.5, sensor, unit, at) for unit in axis_units(sensor)[-2::-1]}
    columns |= plotted.traces.named()
    columns |= {f"row_{pin.row}_column_{pin.col}": counts for pin, counts, _ in plotted.pinned}
    table = np.column_stack(list(columns.values())).round(4).tolist()
    return [list(columns), *([int(value) if value.is_integer() else value for value in line] for line in table)]
