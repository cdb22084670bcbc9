"""Step 4: the leave-one-out error by position, and the open capture before and after."""

import numpy as np

from ghostviewer.app.calibration.page import MARGINS, ListTable, Page
from ghostviewer.app.calibration.state import CalibrationState, completed
from ghostviewer.app.panels.linked_map import TitledMap
from ghostviewer.app.widgets.basic import column, label, row
from ghostviewer.app.widgets.errors import describe
from ghostviewer.app.widgets.maps.map_view import Marks
from ghostviewer.calibration.work import Fit
from ghostviewer.core.analysis.regions import Region
from ghostviewer.display.picture import MapChoice, picture_of, picture_of_values, plain_layer
from ghostviewer.workflows.calibrating.steps import Trial, try_on
from ghostviewer.workflows.session.view_state import Pixel

_ERROR = plain_layer("Error of the predicted glare", "%", "inferno", "linear")
_HEADINGS = {
    "Spot": "Worst first.",
    "Left-out error": "How far the other spots miss this one's glare, summed over small patches.",
}


class ValidatePage(Page):
    def __init__(self, state: CalibrationState) -> None:
        super().__init__(state)
        self._tried: tuple[object, ...] = ()
        self._worst_first: list[Pixel] = []
        self.error_map, self.before, self.after = TitledMap(), TitledMap(), TitledMap()
        for one, other in ((self.before, self.after), (self.after, self.before)):
            one.view.viewport_changed.connect(other.view.show_viewport)
            one.view.hovered.connect(other.read_out)
        self.table = ListTable(_HEADINGS, numbers=(1,))
        self.table.itemSelectionChanged.connect(self._mark_spots)
        self.subject = label(role="heading")
        self.subject.setMinimumWidth(1)
        self.facts, self.findings = label(wrap=True), label(wrap=True)
        own = column(label("The GSF's own error", "heading"), self.facts, self.error_map, self.table, spacing=8)
        own.setStretch(2, 3)
        own.setStretch(3, 2)
        tried = column(self.subject, self.findings, self.before, self.after, spacing=8)
        layout = row(own, tried, margins=MARGINS, spacing=24)
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.follow(state.app.frame_index, state.app.settings)

    def draw(self) -> None:
        fit, sensor = self.state.work.value.fit, self.state.work.value.sensor
        self._draw_errors(fit)
        app = self.state.app
        capture, frame, settings = app.capture, app.frame_index.value, app.settings.value
        self.subject.setText(f"On {app.document.value.title if app.document.value else 'the open capture'}")
        if self._tried == (fit, sensor, capture, frame, settings):
            return
        self._tried = fit, sensor, capture, frame, settings
        app.analysis.cancel("calibration.trial")
        if fit is None or capture is None:
            return self._draw_trial(None, "Open a capture in the main window to try the GSF on it." if fit else "")
        self._draw_trial(None, "Correcting…")
        self.state.run(
            "Trying the GSF",
            lambda _: try_on(completed(capture, sensor), fit.gsf, frame=frame, settings=settings),
            self._draw_trial,
            queue=app.analysis,
            key="trial",
            on_error=lambda error: self._draw_trial(None, f"It cannot be corrected: {describe(error)}"),
        )

    def _draw_errors(self, fit: Fit | None) -> None:
        self.facts.setText(" ".join(fit.facts()[1:]) if fit else "")
        order = np.argsort(-fit.spot_errors) if fit and fit.validated else np.zeros(0, int)
        self._worst_first = [Pixel(*fit.spot_positions[index].tolist()) for index in order] if fit else []
        errors = fit.spot_errors[order] if fit else ()
        rows = [
            [f"Row {at.row}, column {at.col}", f"{error:.1%}"]
            for at, error in zip(self._worst_first, errors, strict=True)
        ]
        self.table.show_rows(rows, -1)
        if fit is None:
            return self.error_map.show_picture(None, "No GSF has been fitted yet.", _ERROR.title)
        error = 100 * np.broadcast_to(fit.gsf.uncertainty, fit.gsf.shape)
        self.error_map.show_picture(picture_of_values(error, _ERROR, (0, max(float(error.max()), 5))))
        self._mark_spots()

    def _mark_spots(self) -> None:
        selected = self._worst_first[self.table.currentRow()] if self.table.currentRow() >= 0 else None
        spots = tuple(Region(at.row, at.col, at.row, at.col) for at in self._worst_first)
        self.error_map.view.show_marks(Marks(selected, regions=spots))

    def _draw_trial(self, trial: Trial | None, message: str = "") -> None:
        self.findings.setText(" ".join(trial.findings) if trial else message)
        for view, layer, title in ((self.before, "measured_range", "Before"), (self.after, "range", "After")):
            view.show_picture(picture_of(trial.result, MapChoice(layer)) if trial else None, title=f"{title}: range")
