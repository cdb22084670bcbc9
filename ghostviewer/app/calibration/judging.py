"""The verdict on the work in hand, or on a lot, kept up to date. It knows no widget."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject

from ghostviewer.app.session.cell import Cell
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.errors import describe
from ghostviewer.calibration.steps import Step
from ghostviewer.calibration.work import Survey, Work
from ghostviewer.core.model.progress import Progress
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.workflows.calibrating.lot import Lot, qualify_lot, qualify_work


class Judging(QObject):
    def __init__(self, app: AppState, run: Callable[..., None], parent: QObject) -> None:
        super().__init__(parent)
        self._app, self._run = app, run
        self.limits: Cell[Path | None] = Cell(None, self)
        self.units: Cell[tuple[Path, ...]] = Cell((), self)
        """A lot's files; with none, the work in hand is judged."""
        self.lot: Cell[Lot | None] = Cell(None, self)
        """None while it is out of date."""
        self.trouble = Cell("", self)
        self._judged: tuple[Any, ...] = ()

    def choose_limits(self, path: Path) -> None:
        """The same file is read again, since it may have been edited."""
        self.limits.set(None)
        self.limits.set(path)

    def step(self, work: Work) -> Step:
        if lot := self.lot.value:
            need = "" if lot.passed else lot.summary
            return Step("Qualify", "Pass" if lot.passed else "Fail", need, wrong=not lot.passed)
        if self.limits.value is None:
            return Step("Qualify", "No limits", "Choose a file of limits, to get a pass or a fail.")
        if self.trouble.value:
            return Step("Qualify", "No verdict", self.trouble.value, wrong=True)
        if work.fit is None and not self.units.value:
            return Step("Qualify", "Needs a fit", "Fit a GSF first, or choose a lot.")
        return Step("Qualify", "Judging…", "The verdict is being worked out.")

    def update(self, work: Work, survey: Survey | None, files: list[Path], options: ImportOptions) -> None:
        """`survey` is None while the frames are being looked at."""
        limits, units = self.limits.value, self.units.value
        judged = (limits, units, work.sensor, *(() if units else (work.fit, survey, work.serial, work.date)))
        if judged == self._judged:
            return
        self._judged = judged
        self.lot.set(None)
        self.trouble.set("")
        for queue in (self._app.jobs, self._app.analysis):
            queue.cancel("calibration.verdict")
        if limits is None or not (units or (work.fit and survey)):
            return

        def judge(told: Progress) -> Lot:
            if units:
                return qualify_lot(units, limits, sensor=work.sensor, options=options, progress=told)
            return qualify_work(work, survey, limits, files)

        queue = self._app.jobs if units else self._app.analysis
        self._run(
            "Qualifying",
            judge,
            self.lot.set,
            queue=queue,
            key="verdict",
            on_error=lambda error: self.trouble.set(describe(error)),
        )
