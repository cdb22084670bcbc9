"""Did it help? The open capture against an earlier one, over all their frames."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from ghostviewer.app.session.jobs import Job
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import Table, column, label, set_role
from ghostviewer.core.analysis.change import HEADINGS, Change
from ghostviewer.workflows.session.view_state import View
from ghostviewer.workflows.session.workspace import Workspace

_ROLES = {"worse": "warning", "better": "good", "same": ""}


class ChangeTable(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._subject: tuple[object, ...] = ()
        self.change: Change | None = None
        self.verdict, self.table = label(wrap=True), Table(HEADINGS)
        self.table.setSelectionMode(Table.SelectionMode.NoSelection)
        self.table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setLayout(column(self.verdict, self.table, spacing=4))

    def refresh(self) -> None:
        """Measure anew if anything but the frame has changed. It hides unless an earlier capture is compared."""
        state, request = self._state, self._state.request
        reference = request.reference if request and request.reference and request.reference.earlier else None
        self.setVisible(reference is not None)
        ignored = tuple(region for region in state.regions.value if region.ignored)
        subject = (request.document, request.gsf, request.settings, reference, ignored) if request and reference else ()
        # Live frames come faster than they are measured. The last verdict stays until the next is ready.
        goes_on = state.live.value is not None and subject and subject[1:] == self._subject[1:]
        if subject == self._subject or (goes_on and not state.diffing.idle):
            return
        self._subject = subject
        if not goes_on:
            state.diffing.cancel()
            self._say("Measuring both recordings…")
        if request and reference:
            workspace = Workspace(request.document, request.gsf, request.settings, 0, reference, View(regions=ignored))
            work = partial(self._measure, workspace)
            state.diffing.submit("Comparing", work, self._show, on_error=lambda error: self._say(str(error), "warning"))

    def _measure(self, workspace: Workspace, job: Job) -> Change | None:
        from ghostviewer.workflows.drives.diffing import diff_workspace

        def tell(_: str, done: float) -> None:
            job.progress()
            if self.change is None:
                job.post(partial(self.verdict.setText, f"Measuring both recordings: {100 * done:.0f} %"))

        return diff_workspace(workspace, tell)

    def _say(self, text: str, role: str = "muted") -> None:
        self.change = None
        self.verdict.setText(text)
        set_role(self.verdict, role)
        self.table.hide()

    def _show(self, change: Change | None) -> None:
        assert change
        self._say(" ".join([change.sentence, *(f"Note: {each}." for each in change.cautions)]), _ROLES[change.verdict])
        self.change = change
        self.table.fill([measure.cells for measure in change.measures])
        self.table.fit_height()
        self.table.show()
